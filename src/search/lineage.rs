//! Memories that replace one another share a lineage. Each member's state follows from the members'
//! dates and trust, so the order of ingestion cannot matter, and a loop of replacements cannot exist.
//!
//! Two members are rivals only if one was said to replace the other. That does not spread to a third.

use anyhow::Result;

use crate::model::{Episode, Scope, State, Trust};
use crate::store::Store;

/// The members, oldest first.
pub struct Lineage(pub Vec<Episode>);

impl Lineage {
    pub fn of(store: &Store, memory: &Episode) -> Result<Self> {
        history(store, memory).map(Self)
    }

    /// The first later rival with the standing to retire a member.
    pub fn successor(&self, member: &Episode) -> Option<&Episode> {
        let mut later = self.0.iter().skip_while(|other| other.row != member.row).skip(1);
        later.find(|newer| are_rivals(member, newer) && outranks(newer, member))
    }

    /// Its successor, the successor of that, and so on.
    pub fn successors(&self, member: &Episode) -> impl Iterator<Item = &Episode> {
        std::iter::successors(self.successor(member), |next| self.successor(next))
    }

    /// The earlier rivals that still stand against a member.
    pub fn rules_against(&self, member: &Episode) -> impl Iterator<Item = &Episode> {
        let earlier = self.0.iter().take_while(move |other| other.row != member.row);
        earlier.filter(move |rule| {
            are_rivals(rule, member) && self.successor(rule).is_none() && rule.standing.state != State::Expired
        })
    }
}

fn are_rivals(a: &Episode, b: &Episode) -> bool {
    a.standing.replaces.contains(&b.id) || b.standing.replaces.contains(&a.id)
}

/// Lower trust never retires higher, and only the user can reach across groups.
pub fn outranks(newer: &Episode, older: &Episode) -> bool {
    newer.trust >= older.trust && (newer.group == older.group || newer.trust == Trust::User)
}

/// A memory with all that it replaced and all that replaced it, oldest first.
pub fn history(store: &Store, memory: &Episode) -> Result<Vec<Episode>> {
    let Some(now) = store.episode_at(&Scope::All, memory.row)? else { return Ok(Vec::new()) };
    match &now.standing.lineage {
        Some(lineage) => store.lineage(&Scope::All, lineage),
        None => Ok(vec![now]),
    }
}

/// The memories that a disputed claim is set against.
pub fn rules_against(store: &Store, claim: &Episode) -> Result<Vec<Episode>> {
    let lineage = Lineage::of(store, claim)?;
    Ok(lineage.rules_against(claim).filter(|rule| rule.standing.state == State::Current).cloned().collect())
}

/// The memory that holds in place of a superseded one.
pub fn correction_of(store: &Store, memory: &Episode) -> Result<Option<Episode>> {
    let lineage = Lineage::of(store, memory)?;
    let newest = lineage.successors(memory).last();
    Ok(newest.filter(|newest| newest.role.is_statement() && newest.holds(None)).cloned())
}
