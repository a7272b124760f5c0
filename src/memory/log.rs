//! The conversations by date and branch, each with where it left its work.

use anyhow::Result;
use serde::Serialize;

use super::handoff::Handoff;
use super::review;
use super::workspace::Workspace;
use crate::base::process::shell_word;
use crate::base::text;
use crate::base::time::Time;
use crate::lang::spans;
use crate::model::{Agent, DELEGATED, Episode, Filter, Group, Role, Scope};
use crate::search::target::Target;
use crate::search::{lineage, refrain};
use crate::store::{Selection, Store};

const NAME_CHARACTERS: usize = 70;

#[derive(Serialize)]
pub struct Entry {
    pub id: String,
    pub session: String,
    pub agent: Agent,
    pub branch: Option<String>,
    pub name: String,
    /// That of its last turn, or of the last that the filter admits.
    pub time: Time,
    pub handoff: Option<String>,
    pub group_id: Group,
    /// The command that goes on with it.
    pub resume: String,
    #[serde(skip)]
    pub episode: Episode,
}

/// The latest first.
pub fn conversations(workspace: &Workspace, scope: &Scope, filter: &Filter, limit: usize) -> Result<Vec<Entry>> {
    of_store(&workspace.store, scope, filter, limit)
}

pub fn of_store(store: &Store, scope: &Scope, filter: &Filter, limit: usize) -> Result<Vec<Entry>> {
    let all = store.episodes(scope, &Selection::of(&[Role::Conversation]))?;
    let entry = |(episode, time): (Episode, Time)| {
        let (session, branch) =
            (episode.session.clone().unwrap_or_default(), filter.branch.clone().or(episode.branch.clone()));
        let made = Handoff::of(store, &episode, branch.as_deref())?;
        // An opening such as "hi" or "continue" tells nothing, while the task does.
        let opening = spans::gist(&refrain::without(store, &episode.name)?);
        let task = made.as_ref().map(|made| text::headline(&made.task, NAME_CHARACTERS));
        Ok(Entry {
            id: episode.id.clone(),
            agent: episode.agent(),
            name: task.unwrap_or(if opening.is_empty() { episode.name.clone() } else { opening }),
            time,
            handoff: handoff(store, &episode, branch.as_deref(), made)?,
            group_id: episode.group.clone(),
            resume: format!(
                "{} {} {}",
                episode.agent(),
                episode.agent().traits().resume,
                shell_word(session.trim_start_matches(DELEGATED))
            ),
            session,
            branch,
            episode,
        })
    };
    review::admitted(store, scope, all, filter)?.into_iter().take(limit).map(entry).collect()
}

/// The distiller's or the user's handoff if it is up to date, else one that is made of the turns.
fn handoff(
    store: &Store,
    conversation: &Episode,
    branch: Option<&str>,
    made: Option<Handoff>,
) -> Result<Option<String>> {
    let session = conversation.session.as_deref().unwrap_or("");
    let is_latest = |one: &Episode| {
        let is_late = made.as_ref().is_none_or(|made| one.time >= made.reply.time);
        one.is_handoff() && is_late && one.branch.as_deref() == branch
    };
    let mut stored = store.episodes_of_session(&Scope::one(&conversation.group), session)?;
    stored.retain(is_latest);
    let holding = stored.iter().rfind(|one| one.holds(None)).cloned();
    if let Some(written) = &holding
        && !store.is_made_of_turns(written)?
    {
        return store.body(written).map(Some);
    }
    // What the user has corrected or put away must not come back from the turns.
    let closing = made.as_ref().map(|made| Target { episode: conversation.clone(), passage: Some(made.reply.clone()) });
    let closing = closing.map_or(Ok(None), |turn| turn.statement(store))?;
    if let Some(retired) = closing.filter(|one| !one.holds(None)).or(stored.pop().filter(|_| holding.is_none())) {
        return lineage::correction_of(store, &retired)?.map(|correction| store.body(&correction)).transpose();
    }
    let is_forgotten = store.is_buried(&conversation.group, &Episode::key_for(&Handoff::key(session)))?;
    Ok(made.filter(|_| !is_forgotten).map(|made| made.parts().join(" ")))
}
