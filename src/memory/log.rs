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
use crate::model::{Agent, Episode, Filter, Group, Role, Scope};
use crate::search::refrain;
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
            resume: format!("{} {} {}", episode.agent(), episode.agent().traits().resume, shell_word(&session)),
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
    let is_current = |one: &Episode| {
        let is_late = made.as_ref().is_none_or(|made| one.time >= made.reply.time);
        one.is_handoff() && one.holds(None) && is_late && one.branch.as_deref() == branch
    };
    let stored = store.episodes_of_session(&Scope::one(&conversation.group), session)?.into_iter().rfind(is_current);
    let stored = stored.map(|one| store.body(&one)).transpose()?.filter(|text| !Handoff::is_made_of_turns(text));
    let is_forgotten = store.is_buried(&conversation.group, &Episode::key_for(&Handoff::key(session)))?;
    Ok(stored.or(made.filter(|_| !is_forgotten).map(|made| made.parts().join(" "))))
}
