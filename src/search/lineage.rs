//! Memories that replace one another share a lineage. Each member's state follows from the members'
//! dates and trust, so the order of ingestion cannot matter, and a loop of replacements cannot exist.
//!
//! Two members are rivals if one was said to replace the other, directly or through a third, or if
//! they have a subject in common. Two corrections of one memory both stand only if each takes up a
//! different subject of it.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::lang::similar;
use crate::lang::terms::Term;
use crate::model::{Episode, Scope, State, Trust};
use crate::store::Store;

pub struct Lineage {
    /// Oldest first.
    pub members: Vec<Episode>,
    /// For each member, the places of all that it replaces.
    replaced: Vec<BTreeSet<usize>>,
    subjects: Vec<BTreeSet<Term>>,
}

impl Lineage {
    pub fn of(store: &Store, members: Vec<Episode>) -> Result<Self> {
        let (mut replaced, mut subjects) = (Vec::<BTreeSet<usize>>::new(), Vec::new());
        for (at, member) in members.iter().enumerate() {
            let names = |a: &Episode, b: &Episode| a.standing.replaces.contains(&b.id);
            let direct =
                (0..at).filter(|earlier| names(member, &members[*earlier]) || names(&members[*earlier], member));
            replaced.push(direct.flat_map(|earlier| replaced[earlier].iter().copied().chain([earlier])).collect());
            subjects.push(similar::subjects(&store.body(member)?));
        }
        Ok(Self { members, replaced, subjects })
    }

    fn are_rivals(&self, earlier: usize, later: usize) -> bool {
        let overlap = |a: usize, b: usize| !self.subjects[a].is_disjoint(&self.subjects[b]);
        let replace_all_of = |parent: usize| {
            let names_it = |at: &usize| self.members[*at].standing.replaces.contains(&self.members[parent].id);
            [earlier, later].iter().all(names_it) && !(overlap(parent, earlier) && overlap(parent, later))
        };
        self.replaced[later].contains(&earlier) || overlap(earlier, later) || (0..earlier).any(replace_all_of)
    }

    /// The first later rival with the standing to retire a member. Only the user can reach across groups.
    pub fn successor(&self, at: usize) -> Option<&Episode> {
        let older = &self.members[at];
        let outranks =
            |newer: &&Episode| newer.trust >= older.trust && (newer.group == older.group || newer.trust == Trust::User);
        (at + 1..self.members.len())
            .filter(|later| self.are_rivals(at, *later))
            .map(|later| &self.members[later])
            .find(outranks)
    }

    /// The earlier rival that still stands against a member.
    pub fn rule_against(&self, at: usize) -> Option<&Episode> {
        let stands = |earlier: &usize| {
            self.successor(*earlier).is_none() && self.members[*earlier].standing.state != State::Expired
        };
        (0..at).filter(|earlier| self.are_rivals(*earlier, at)).find(stands).map(|earlier| &self.members[earlier])
    }
}

/// A memory with all that it replaced and all that replaced it, oldest first.
pub fn history(store: &Store, memory: &Episode) -> Result<Vec<Episode>> {
    let Some(now) = store.episode_at(&Scope::All, memory.row)? else { return Ok(Vec::new()) };
    now.standing.lineage.clone().map_or(Ok(vec![now]), |lineage| store.lineage(&Scope::All, &lineage))
}

/// The memory that a disputed claim is set against.
pub fn rule_against(store: &Store, claim: &Episode) -> Result<Option<Episode>> {
    let lineage = Lineage::of(store, history(store, claim)?)?;
    let at = lineage.members.iter().position(|member| member.row == claim.row);
    Ok(at.and_then(|at| lineage.rule_against(at)).filter(|rule| rule.standing.state == State::Current).cloned())
}

/// The memory that holds in place of a superseded one.
pub fn correction_of(store: &Store, memory: &Episode) -> Result<Option<Episode>> {
    let (lineage, mut newest) = (Lineage::of(store, history(store, memory)?)?, None);
    let place = |episode: &Episode| lineage.members.iter().position(|member| member.row == episode.row);
    while let Some(next) = place(newest.unwrap_or(memory)).and_then(|at| lineage.successor(at)) {
        newest = Some(next);
    }
    Ok(newest.filter(|new| new.role.is_statement() && new.holds(None)).cloned())
}
