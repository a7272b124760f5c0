//! Memories that contradict each other, and how the user settles that.

use anyhow::{Result, ensure};
use serde::Serialize;

use super::edit::{Change, Note, change, remember_as};
use crate::memory::graph::entities;
use crate::memory::story;
use crate::memory::workspace::Workspace;
use crate::model::{Draft, Episode, Scope, State, Trust};
use crate::search::lineage;
use crate::search::target::find;

/// Two memories that cannot both hold.
#[derive(Serialize)]
pub struct Conflict {
    /// `disputed` when lower trust claims to replace higher, else `contradiction`.
    pub kind: &'static str,
    pub standing: story::Shown,
    pub claim: story::Shown,
}

pub fn all(workspace: &Workspace, scope: &Scope) -> Result<Vec<Conflict>> {
    let store = &workspace.store;
    let mut pairs = Vec::new();
    for claim in store.episodes_in_state(scope, State::Disputed)? {
        let rule = lineage::rule_against(store, &claim)?;
        pairs.extend(rule.map(|rule| ("disputed", rule, claim)));
    }
    for (newer, older) in store.flagged()? {
        let current = |id: &str| {
            Ok::<_, anyhow::Error>(store.episode(scope, id)?.filter(|memory| memory.standing.state == State::Current))
        };
        pairs.extend(current(&older)?.zip(current(&newer)?).map(|(older, newer)| ("contradiction", older, newer)));
    }
    let show = |episode| story::Shown::whole(store, episode);
    pairs
        .into_iter()
        .map(|(kind, standing, claim)| Ok(Conflict { kind, standing: show(standing)?, claim: show(claim)? }))
        .collect()
}

/// Settles every conflict that `id` is part of in its favour. Returns the id that now holds.
pub fn resolve(workspace: &Workspace, id: &str) -> Result<String> {
    ensure!(
        workspace.actor.trust() == Trust::User,
        "only the user can settle a conflict: run `pbg resolve {id}` in a terminal"
    );
    let store = &workspace.store;
    store.transaction(|| {
        let mut winner = find(store, id)?.episode.id;
        let own: Vec<_> = all(workspace, &Scope::All)?
            .into_iter()
            .filter(|one| one.standing.id == winner || one.claim.id == winner)
            .collect();
        ensure!(!own.is_empty(), "{id} is in no conflict: `pbg conflicts` lists them");
        for Conflict { kind, standing, claim } in own {
            let (loser, chosen) = if standing.id == winner { (&claim, &standing) } else { (&standing, &claim) };
            let (loser, group) = (loser.episode.clone(), chosen.episode.group.clone());
            if standing.id == winner {
                change(workspace, &claim.id, Change::Expire, Some(claim.episode.time))?;
            } else if kind == "contradiction" {
                change(workspace, &standing.id, Change::Expire, Some(claim.episode.time.max(standing.episode.time)))?;
            } else {
                // The user's word goes into a note of its own, which the claim's author cannot edit later.
                let Episode { name, group, time, category, .. } = claim.episode.clone();
                let note = Note {
                    text: claim.text,
                    name: Some(name),
                    group: Some(group),
                    time: Some(time),
                    category,
                    supersedes: vec![standing.id],
                    ..Note::default()
                };
                winner = remember_as(workspace, note, |draft| Ok(Draft { pinned: false, ..draft }))?.id;
                let heir = find(store, &winner)?.episode;
                store
                    .entities_in(&claim.episode)?
                    .iter()
                    .try_for_each(|entity| store.add_mention(&entity.id, &heir))?;
                entities::pass_on_edges(store, &claim.episode, &heir)?;
            }
            let is_retired = find(store, &loser.id)?.episode.standing.state != loser.standing.state;
            if is_retired && loser.group != group && (loser.is_pin() || loser.group.is_reserved()) {
                workspace.notice(format!(
                    "Warning: {0} held in other projects too, and is now retired for all of them. \
                     `pbg restore {0}` undoes that.",
                    loser.id
                ));
            }
        }
        Ok(winner)
    })
}
