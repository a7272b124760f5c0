//! Memories that contradict each other, and how the user settles that, one pair at a time.

use anyhow::{Result, bail, ensure};
use serde::Serialize;

use super::edit::{self, Edit, Note};
use crate::base::text::named_enum;
use crate::memory::builtin::proofread::{self, Contradiction, Line};
use crate::memory::graph::entities;
use crate::memory::story::Shown;
use crate::memory::workspace::{Actor, Workspace};
use crate::memory::write::{outbox, standing};
use crate::model::{Change, Channel, Draft, Episode, Role, Scope, State, Trust};
use crate::search::lineage;
use crate::search::target::find;
use crate::store::Store;

named_enum!(Kind, "a kind of conflict" {
    /// Lower trust claims to replace higher.
    Disputed = "disputed",
    /// The two only seem to be at odds, by their wording.
    Contradiction = "contradiction",
    /// The same for a memory and a line of an instruction file.
    Instructions = "instructions",
});

/// Two memories that may not both hold.
#[derive(Serialize)]
pub struct Conflict {
    pub kind: Kind,
    pub standing: Side,
    pub claim: Shown,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Side {
    Memory(Box<Shown>),
    Line(Line),
}

impl Side {
    pub fn text(&self) -> &str {
        match self {
            Self::Memory(memory) => &memory.text,
            Self::Line(line) => &line.text,
        }
    }
}

struct Pair {
    kind: Kind,
    standing: Episode,
    claim: Episode,
}

impl Pair {
    /// The side that does not have this id, if the other has.
    fn rival_of(&self, id: &str) -> Option<&Episode> {
        if self.standing.id == id { Some(&self.claim) } else { (self.claim.id == id).then_some(&self.standing) }
    }
}

/// Disputes first, and of each kind the newest first.
pub fn all(workspace: &Workspace, scope: &Scope) -> Result<Vec<Conflict>> {
    let store = &workspace.store;
    let mut conflicts = Vec::new();
    for Pair { kind, standing, claim } in pairs(store, scope)? {
        let standing = Side::Memory(Shown::whole(store, standing)?.into());
        conflicts.push(Conflict { kind, standing, claim: Shown::whole(store, claim)? });
    }
    // The files are this machine's own.
    if !matches!(workspace.actor, Actor::Remote) {
        for Contradiction { line, memory } in proofread::contradictions(workspace, scope)? {
            conflicts.push(Conflict { kind: Kind::Instructions, standing: Side::Line(line), claim: memory });
        }
    }
    Ok(conflicts)
}

fn pairs(store: &Store, scope: &Scope) -> Result<Vec<Pair>> {
    let mut pairs = Vec::new();
    for claim in store.episodes_in_state(scope, State::Disputed)? {
        for standing in lineage::rules_against(store, &claim)? {
            pairs.push(Pair { kind: Kind::Disputed, standing, claim: claim.clone() });
        }
    }
    let current = |id: &str| anyhow::Ok(store.episode(scope, id)?.filter(|one| one.standing.state == State::Current));
    for (newer, older) in store.flagged()? {
        if let Some((standing, claim)) = current(&older)?.zip(current(&newer)?)
            && !entities::are_about_different_things(store, &standing, &claim)?
        {
            pairs.push(Pair { kind: Kind::Contradiction, standing, claim });
        }
    }
    pairs.sort_by_key(|pair| (pair.kind, std::cmp::Reverse((pair.claim.time, pair.claim.row))));
    Ok(pairs)
}

/// The conflicts of a memory with the `rivals` that are named. Without any, it must have only one.
fn chosen(workspace: &Workspace, id: &str, rivals: &[String]) -> Result<Vec<Pair>> {
    ensure!(
        workspace.actor.trust() == Trust::User,
        "only the user can settle a conflict: run `pbg resolve {id}` in a terminal"
    );
    let mut own = pairs(&workspace.store, &Scope::All)?;
    own.retain(|pair| pair.rival_of(id).is_some());
    ensure!(!own.is_empty(), "{id} is in no conflict: `pbg conflicts` lists them");
    let all: Vec<_> = own.iter().filter_map(|pair| pair.rival_of(id)).map(|rival| rival.id.clone()).collect();
    if rivals.is_empty() && all.len() > 1 {
        bail!("{id} is in conflict with {}: name each that it is to retire with --over", all.join(" and "));
    }
    let named = rivals.iter().map(|rival| Ok(find(&workspace.store, rival)?.episode.id)).collect::<Result<Vec<_>>>()?;
    if let Some(stranger) = named.iter().find(|rival| !all.contains(rival)) {
        bail!("{id} is in no conflict with {stranger}: `pbg conflicts` lists them");
    }
    own.retain(|pair| named.is_empty() || pair.rival_of(id).is_some_and(|rival| named.contains(&rival.id)));
    Ok(own)
}

#[derive(Serialize)]
pub struct Settled {
    /// The id of the memory that now holds.
    pub id: String,
    pub retired: Vec<String>,
}

/// Settles a memory's conflicts with `rivals` in its favour.
pub fn resolve(workspace: &Workspace, id: &str, rivals: &[String]) -> Result<Settled> {
    let store = &workspace.store;
    store.transaction(|| {
        let mut winner = find(store, id)?.episode;
        let mut retired = Vec::new();
        let mut overruled = Vec::new();
        for pair in chosen(workspace, &winner.id, rivals)? {
            let Some(loser) = pair.rival_of(&winner.id) else { continue };
            if pair.kind == Kind::Disputed && loser.row == pair.standing.row {
                overruled.push(loser.id.clone());
            } else {
                edit::change(workspace, &loser.id, Edit::Expire, Some(loser.time.max(pair.claim.time)))?;
            }
            if loser.group != winner.group && (loser.is_pin() || loser.group.is_reserved()) {
                workspace.notice(format!(
                    "Warning: {0} held in other projects too, and is now retired for all of them. \
                     `pbg restore {0}` undoes that.",
                    loser.id
                ));
            }
            retired.push(loser.id.clone());
        }
        if !overruled.is_empty() {
            winner = vouch_for(workspace, &winner, overruled)?;
        }
        Ok(Settled { id: winner.id, retired })
    })
}

/// Records that two memories both hold.
pub fn reconcile(workspace: &Workspace, id: &str, other: &str) -> Result<()> {
    let store = &workspace.store;
    if other.starts_with("line-") && workspace.actor.trust() == Trust::User {
        return store.log(&find(store, id)?.episode, &Change::Reconciled(other.to_owned()));
    }
    store.transaction(|| {
        for Pair { standing, claim, .. } in chosen(workspace, &find(store, id)?.episode.id, &[other.to_owned()])? {
            standing::unlink(store, &claim, &standing)?;
            store.log(&claim, &Change::Reconciled(standing.id))?;
        }
        Ok(())
    })
}

/// Makes a claim the user's own word, which keeps its citation and replaces the rules with these ids.
fn vouch_for(workspace: &Workspace, claim: &Episode, mut overruled: Vec<String>) -> Result<Episode> {
    let store = &workspace.store;
    // With the user's trust it would also retire those that it disputes, and that the user has not named.
    for rule in lineage::rules_against(store, claim)?.iter().filter(|rule| !overruled.contains(&rule.id)) {
        standing::unlink(store, claim, rule)?;
        store.log(claim, &Change::Flagged(rule.id.clone()))?;
    }
    let claim = find(store, &claim.id)?.episode;
    if claim.role.is_statement() && !claim.shared && (claim.role == Role::Fact || !claim.channel.is_source()) {
        let mut note = Episode { trust: Trust::User, role: Role::Note, channel: Channel::Manual, ..claim };
        store.save_episode(&mut note)?;
        store.log(&note, &Change::Reinforced)?;
        if let Some(destination) = workspace.config.destination(&note.group) {
            outbox::send(store, &note, &destination)?;
        }
        note.standing.lineage.iter().try_for_each(|lineage| standing::settle(store, lineage))?;
        return Ok(note);
    }

    // Its author can still edit it, so the user's word goes into a note of its own.
    overruled.push(claim.id.clone());
    let note = Note {
        text: store.body(&claim)?,
        name: Some(claim.name.clone()),
        group: Some(claim.group.clone()),
        time: Some(claim.time),
        category: claim.category,
        supersedes: overruled,
        ..Note::default()
    };
    let key = Some(format!("vouched {}", claim.id));
    let cited = |draft| Ok(Draft { key, source: claim.source.clone(), pinned: false, ..draft });
    let heir = find(store, &edit::remember_as(workspace, note, cited)?.id)?.episode;
    for entity in store.entities_in(&claim)? {
        store.add_mention(&entity.id, &heir)?;
    }
    entities::pass_on_edges(store, &claim, &heir)?;
    Ok(heir)
}
