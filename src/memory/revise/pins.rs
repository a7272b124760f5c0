//! Pinning and unpinning, which mean the same for a note and for one turn or passage.

use anyhow::{Result, ensure};

use super::edit::{self, Note};
use super::relocate::relocate;
use crate::memory::Outcome;
use crate::memory::story::Shown;
use crate::memory::workspace::{Actor, Workspace};
use crate::memory::write::{outbox, takeout};
use crate::model::{Change, Channel, Departure, Draft, Episode, Group, Role, Scope, Support, Trust};
use crate::search::lineage;
use crate::search::target::{Target, find};
use crate::store::Store;

/// Pins a memory for the projects that read `group`, or with `None` for all. Returns the pin.
pub fn pin(workspace: &Workspace, id: &str, group: Option<&Group>) -> Result<Episode> {
    let (store, group) = (&workspace.store, group.cloned().unwrap_or_else(Group::pins));
    store.transaction(|| {
        let target = find(store, id)?;
        let shown = Shown::of(store, target.clone())?;
        ensure!(
            shown.episode.stands() && shown.corrected.is_empty(),
            "{id} no longer holds: pin what replaced it, which `pbg why {id}` shows"
        );
        ensure!(
            shown.episode.trust > Trust::External,
            "{id} is external text, which cannot be pinned: `pbg remember --pin` it in your own words"
        );
        let Target { episode, passage: Some(passage) } = target else {
            ensure!(
                shown.episode.role != Role::Conversation,
                "{id} is a whole conversation: pin one turn, or what it settled"
            );
            let from = &shown.episode.group;
            workspace.notice_if_unread(&group)?;
            if !group.is_pins() && !store.read_by(from)?.contains(&group) {
                workspace.notice(format!("It has left {from} for {group}: `pbg move {id} --to {from}` takes it back."));
            }
            // A teammate pins it for the team, so it does not become this machine's own.
            if matches!(workspace.actor, Actor::Remote) {
                store.log(&shown.episode, &Change::Published)?;
            }
            relocate(workspace, &[shown.episode], &group)?;
            return set_pinned(workspace, id, !group.is_pins());
        };
        // A passage cannot leave its episode. Its pin rests on it, and so goes or is corrected with it.
        let note = Note { text: passage.text.clone(), group: Some(group), pinned: true, ..Note::default() };
        // The words may be the agent's, so they are not told as an instruction of the user's.
        let remembered = edit::remember_as(workspace, note, |draft| Ok(Draft { channel: Channel::Other, ..draft }))?;
        let pin = find(store, &remembered.id)?.episode;
        if remembered.outcome == Outcome::Added {
            store.log(&pin, &Change::PinnedFor(episode.passage_id(passage.serial)))?;
        }
        store.add_support(&Support {
            memory: pin.row,
            episode: Some(episode.row),
            serial: passage.serial,
            quote: passage.text,
        })?;
        Ok(pin)
    })
}

/// Makes a pin an ordinary memory. One that was pinned for all goes back to where it came from.
pub fn unpin(workspace: &Workspace, id: &str) -> Result<Episode> {
    let store = &workspace.store;
    store.transaction(|| {
        let target = find(store, id)?;
        let of_turn = target.derived(store)?.into_iter().map(|(memory, _)| memory).find(Episode::is_pin);
        let pin = of_turn.unwrap_or(target.episode);
        ensure!(pin.is_pin(), "{id} is not pinned: `pbg recall` lists the pins first");
        workspace.spare_users_notes(std::slice::from_ref(&pin))?;
        if let Some(turn) = pinned_turn(store, &pin)? {
            takeout::take_out(store, &pin, Departure::Removed)?;
            return Ok(Episode { id: turn.id(), name: pin.name, ..turn.episode });
        }
        if pin.group.is_pins() {
            let home = home_of(store, &pin)?;
            relocate(workspace, std::slice::from_ref(&pin), home.as_ref().unwrap_or(&workspace.project))?;
            // It is gone if that group had the same memory already.
            if store.episode_at(&Scope::All, pin.row)?.is_none() {
                return Ok(Episode { group: home.unwrap_or_else(|| workspace.project.clone()), ..pin });
            }
        }
        set_pinned(workspace, &pin.id, false)
    })
}

/// The passage that a pin is only a copy of, if that is still stored.
fn pinned_turn(store: &Store, pin: &Episode) -> Result<Option<Target>> {
    for change in store.changes_of(pin)? {
        if let Change::PinnedFor(id) = change
            && pin.standing.lineage.is_none()
        {
            return Ok(find(store, &id).ok());
        }
    }
    Ok(None)
}

/// The group that a pin, or the latest that it has corrected, was in before.
fn home_of(store: &Store, pin: &Episode) -> Result<Option<Group>> {
    for one in lineage::history(store, pin)?.iter().rev() {
        let left = store.groups_left(one)?.pop();
        let source = store.supports_of(one)?.first().and_then(|support| support.episode);
        let source = store.episode_at(&Scope::All, source.unwrap_or_default())?.map(|source| source.group);
        let groups = [Some(one.group.clone()), left, source];
        if let Some(home) = groups.into_iter().flatten().find(|group| !group.is_pins()) {
            return Ok(Some(home));
        }
    }
    Ok(None)
}

fn set_pinned(workspace: &Workspace, id: &str, pinned: bool) -> Result<Episode> {
    let mut memory = find(&workspace.store, id)?.episode;
    if memory.pinned != pinned {
        let was_the_teams = !workspace.store.deliveries_of(&memory)?.is_empty();
        memory.pinned = pinned;
        if was_the_teams {
            outbox::publish(&workspace.store, &memory)?;
        }
        workspace.store.log(&memory, if pinned { &Change::Pinned } else { &Change::Unpinned })?;
    }
    memory.adopt_if_pin(workspace.actor.trust());
    workspace.store.save_episode(&mut memory)?;
    Ok(memory)
}
