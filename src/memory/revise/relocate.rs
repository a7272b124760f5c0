//! Moves episodes to another group, with their facts, entities and copies on servers.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};

use crate::config::Config;
use crate::memory::graph::entities::{self, Mention};
use crate::memory::workspace::Workspace;
use crate::memory::write::writer::Writer;
use crate::memory::write::{outbox, standing, takeout, tombstones};
use crate::model::{Change, Channel, Departure, Episode, EpisodeRow, Group, Item, Role, Scope, State, Trust};
use crate::search::lineage;
use crate::store::{self, Totals};

/// Returns how many were moved. Each keeps its id.
pub fn relocate(workspace: &Workspace, episodes: &[Episode], to: &Group) -> Result<usize> {
    workspace.store.check_reach(to)?;
    workspace
        .spare_users_notes(&Vec::from_iter(episodes.iter().filter(|one| one.is_pin() && one.group != *to).cloned()))?;
    let (writer, trust) = (workspace.writer()?, workspace.actor.trust());
    let episodes: Vec<_> = episodes.iter().filter(|episode| episode.group != *to).collect();
    for episode in &episodes {
        let Episode { id, channel, trust: own, role, .. } = episode;
        let may_be_pinned = to.is_pins() && workspace.store.guard(episode, true)?.is_none();
        let widens = to.is_pins() || (to.is_fleet() && trust < Trust::User);
        ensure!(*channel != Channel::Profile, "{id} is part of the user profile, which stays in fleet");
        ensure!(
            !(widens && *own == Trust::External),
            "{id} is external text, which cannot be given a wider scope: `pbg remember` it in your own words"
        );
        ensure!(
            !(to.is_pins() && *role == Role::Conversation),
            "{id} is a whole conversation: pin what it settled with `pbg remember --pin`"
        );
        ensure!(
            trust >= *own || may_be_pinned,
            "{id} is the user's own word, so only the user can move it, with pbg in a terminal"
        );
    }
    workspace.store.transaction(|| {
        move_all(&workspace.config, &writer, &episodes, to)?;
        for row in episodes.iter().filter(|_| to.is_pins()).map(|episode| episode.row) {
            let Some(mut pin) = workspace.store.episode_at(&Scope::All, row)? else { continue };
            pin.adopt_if_pin(trust);
            workspace.store.save_episode(&mut pin)?;
        }
        Ok(())
    })?;
    Ok(episodes.len())
}

/// Takes a conversation and its memories out of `host`, once its folder has become a project.
/// What the user has put there stays.
pub fn adopt(config: &Config, writer: &Writer, session: &str, project: &Group) -> Result<()> {
    if *project == Group::host() {
        return Ok(());
    }
    let (store, mut episodes) = (writer.store, Vec::new());
    for episode in store.episodes_of_session(&Scope::one(&Group::host()), session)? {
        if store.groups_left(&episode)?.is_empty() {
            episodes.push(episode);
        }
    }
    store.transaction(|| move_all(config, writer, &episodes.iter().collect::<Vec<_>>(), project))
}

fn move_all(config: &Config, writer: &Writer, episodes: &[&Episode], to: &Group) -> Result<()> {
    // What was forgotten of a source must stay out when the source is read into its new group.
    let left: BTreeSet<_> = episodes.iter().filter(|one| !one.role.is_statement()).map(|one| &one.group).collect();
    left.into_iter().try_for_each(|group| writer.store.copy_tombstones(group, to))?;
    episodes.iter().try_for_each(|episode| move_one(config, writer, episode.row, to))
}

/// Brings `there` up to date with another version of its item: the newer text, or all mails of both.
fn merge(writer: &Writer, moving: &Episode, there: &Episode) -> Result<()> {
    let store = writer.store;
    let (mut passages, held) = (store.passages(moving)?, store.passages(there)?);
    passages.iter_mut().for_each(|passage| passage.serial = 0);
    let (mut merged, is_thread) = (there.clone(), moving.channel.traits().item == Item::Thread);
    if passages.len() > held.len() || !is_thread {
        merged.name = moving.name.clone();
    }
    if is_thread {
        passages.retain(|mail| held.iter().all(|other| (&other.link, other.time) != (&mail.link, mail.time)));
        passages.extend(held);
        passages.sort_by(|a, b| (a.time, &a.link).cmp(&(b.time, &b.link)));
    } else if (moving.updated, moving.row) > (there.updated, there.row) {
        merged.time = moving.time;
    } else {
        return Ok(());
    }
    let thinned = tombstones::leave_out_forgotten(store, &there.group, &there.key, &mut passages)?;
    let body = Some(store.body(moving)?).filter(|_| !thinned && !is_thread);
    if passages.is_empty() { Ok(()) } else { writer.revise(there, &mut merged, passages, body.as_deref()) }
}

fn move_one(config: &Config, writer: &Writer, row: EpisodeRow, to: &Group) -> Result<()> {
    let store = writer.store;
    let Some(before) = store.episode_at(&Scope::All, row)?.filter(|episode| episode.group != *to) else {
        return Ok(());
    };
    if let Some(there) = store.episode_keyed(to, &before.key)? {
        if there.hash != before.hash {
            merge(writer, &before, &there)?;
        }
        super::lifecycle::pass_on_guard(store, &before, &there)?;
        return takeout::take_out(writer.store, &before, Departure::Moved);
    }
    let (entities, facts) = (store.entities_in(&before)?, store.facts_of(&before)?);
    store.disconnect(&before)?;
    outbox::replace_copies(writer.store, &before)?;
    let mut episode = Episode { group: to.clone(), ..before.clone() };
    writer.revise(&before, &mut episode, store.passages(&before)?, Some(&store.body(&before)?))?;
    store.tally(&before.group, Totals { episodes: -1, ..Totals::default() });
    store.tally(to, Totals { episodes: 1, ..Totals::default() });
    store.log(&episode, &Change::Moved { from: before.group.clone() })?;
    if config.is_local(to) || store.is_kept_home(&episode)? {
        store.deliveries_of(&episode)?.iter().try_for_each(|delivery| store.drop_delivery(delivery))?;
    }
    let mut moved = Vec::new();
    for entity in &entities {
        moved.extend(entities::mention(writer, &episode, &Mention::from(entity))?.map(|new| (&entity.id, new)));
    }
    let end = |id: &Option<String>| moved.iter().find(|(old, _)| Some(*old) == id.as_ref()).map(|(_, new)| new);
    for fact in &facts {
        match (end(&fact.source), &fact.relation, end(&fact.target)) {
            (Some(source), Some(relation), Some(target)) => {
                drop(entities::add_edge(store, &episode, source, relation, target)?)
            }
            _ => entities::add_statement(store, &episode)?,
        }
    }
    let session = episode.session.as_deref().filter(|_| episode.role == Role::Conversation);
    if let Some(conversation) = session.map(|session| store.conversation(session)).transpose()?.flatten() {
        store.put_conversation(&store::Conversation { group: to.clone(), ..conversation })?;
    }
    for support in store.supports_from(&episode, None)? {
        if store.episode_at(&Scope::one(&before.group), support.memory)?.is_some_and(|memory| memory.role == Role::Fact)
        {
            move_one(config, writer, support.memory, to)?;
        }
    }
    // Left behind, a correction would retire the old text in a group that cannot see the new.
    if before.standing.state == State::Superseded {
        let members = lineage::history(store, &episode)?;
        let corrects_it = |member: &&Episode| member.standing.replaces.contains(&episode.id);
        for correction in members.iter().filter(corrects_it).filter(|member| member.group == before.group) {
            move_one(config, writer, correction.row, to)?;
        }
    }
    episode.standing.lineage.map_or(Ok(()), |lineage| standing::settle(store, &lineage))
}
