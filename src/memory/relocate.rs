//! Moves episodes to another group, with their facts, entities and copies on servers.

use anyhow::{Result, ensure};

use super::graph::{self, Mention};
use super::{Channel, Episode, Role, Trust, Writer, lineage, remove};
use crate::scope::{Group, Scope};
use crate::store::Totals;
use crate::workspace::Workspace;

/// Returns how many were moved. Each keeps its id.
pub fn relocate(workspace: &Workspace, episodes: &[Episode], to: &Group) -> Result<usize> {
    let (writer, trust) = (workspace.writer()?, workspace.actor.trust());
    let episodes: Vec<_> = episodes.iter().filter(|episode| episode.group != *to).collect();
    for Episode { id, channel, trust: own, role, .. } in &episodes {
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
            trust >= *own || to.is_pins(),
            "{id} is the user's own word, so only the user can move it, with pbg in a terminal"
        );
    }
    workspace
        .store
        .transaction(|| episodes.iter().try_for_each(|episode| move_one(workspace, &writer, episode.row, to)))?;
    Ok(episodes.len())
}

fn move_one(workspace: &Workspace, writer: &Writer, row: i64, to: &Group) -> Result<()> {
    let store = writer.store;
    let Some(before) = store.episode_at(&Scope::All, row)?.filter(|episode| episode.group != *to) else {
        return Ok(());
    };
    if store.episode_keyed(to, &before.key)?.is_some() {
        return remove::take_out(writer, &before, "moved");
    }
    let (entities, facts) = (store.entities_in(&before)?, store.facts_of(&before)?);
    store.disconnect(&before)?;
    writer.replace_copies(&before)?;
    let mut episode = Episode { group: to.clone(), ..before.clone() };
    writer.revise(&before, &mut episode, store.passages(&before)?, Some(&store.body(&before)?))?;
    store.tally(&before.group, Totals { episodes: -1, ..Totals::default() });
    store.tally(to, Totals { episodes: 1, ..Totals::default() });
    store.log("moved", &episode, before.group.as_str())?;
    if workspace.config.is_local(to) {
        store.deliveries_of(&episode)?.iter().try_for_each(|delivery| store.drop_delivery(delivery))?;
    }
    let mut moved = Vec::new();
    for entity in &entities {
        moved.extend(graph::mention(writer, &episode, &Mention::from(entity))?.map(|new| (&entity.id, new)));
    }
    let end = |id: &Option<String>| moved.iter().find(|(old, _)| Some(*old) == id.as_ref()).map(|(_, new)| new);
    for fact in &facts {
        match (end(&fact.source), &fact.relation, end(&fact.target)) {
            (Some(source), Some(relation), Some(target)) => {
                drop(graph::add_edge(store, &episode, source, relation, target)?)
            }
            _ => graph::add_statement(store, &episode)?,
        }
    }
    let session = episode.session.as_deref().filter(|_| episode.role == Role::Conversation);
    if let Some(conversation) = session.map(|session| store.conversation(session)).transpose()?.flatten() {
        store.put_conversation(&crate::store::Conversation { group: to.clone(), ..conversation })?;
    }
    for support in store.supports_from(&episode, None)? {
        if store.episode_at(&Scope::one(&before.group), support.memory)?.is_some_and(|memory| memory.role == Role::Fact)
        {
            move_one(workspace, writer, support.memory, to)?;
        }
    }
    episode.standing.lineage.map_or(Ok(()), |lineage| lineage::settle(store, &lineage))
}
