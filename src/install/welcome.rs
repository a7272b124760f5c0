//! What setup ends with: something that pbg now knows of the user's own work.

use anyhow::Result;
use serde::Serialize;

use crate::base::text::headline;
use crate::memory::handoff::Handoff;
use crate::memory::rules::suggestions::{self, History, Suggestion};
use crate::memory::workspace::Workspace;
use crate::model::{Episode, Group, Role, Scope};
use crate::store::{Selection, Store};

/// How many of the latest conversations are looked through for one that left its work somewhere.
const LOOKED_AT: usize = 10;

const HABITS: usize = 3;

/// Of this project if it has anything, else of any. Every word of it is quoted from the store.
pub fn something_known(workspace: &Workspace) -> Result<Option<String>> {
    let store = &workspace.store;
    for scope in [Scope::one(&workspace.project), Scope::All] {
        for conversation in store.episodes(&scope, &Selection::of(&[Role::Conversation]).first(LOOKED_AT))? {
            if let Some(left) = where_it_was_left(store, &conversation)? {
                return Ok(Some(left));
            }
        }
        if let Some(newest) = store.episodes(&scope, &Selection::listed().first(1))?.first() {
            let Episode { group, time, name, id, .. } = newest;
            let (date, name) = (time.date(), headline(name, 200));
            return Ok(Some(format!(
                "pbg now knows this of {group}, from {date}:\n  {name}\n`pbg show {id}` has the rest."
            )));
        }
    }
    Ok(None)
}

/// Something that the user keeps saying in one project.
#[derive(Serialize)]
pub struct Habit {
    group_id: Group,
    #[serde(flatten)]
    suggestion: Suggestion,
}

impl std::fmt::Display for Habit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Suggestion { quotes, conversations, .. } = &self.suggestion;
        write!(f, "  “{}”, in {conversations} conversations of {}", headline(&quotes[0].text, 120), self.group_id)
    }
}

/// The best three, of this project first and then of those with the latest conversations. No model is called.
pub fn habits(workspace: &Workspace) -> Result<Vec<Habit>> {
    let store = &workspace.store;
    let latest = store.episodes(&Scope::All, &Selection::of(&[Role::Conversation]).first(LOOKED_AT))?;
    let (mut habits, mut read) = (Vec::new(), Vec::new());
    for project in [workspace.project.clone()].into_iter().chain(latest.into_iter().map(|one| one.group)) {
        if habits.len() < HABITS && !read.contains(&project) {
            let open = suggestions::open(store, &project, &History::of(store, &project)?)?;
            habits.extend(open.into_iter().map(|suggestion| Habit { group_id: project.clone(), suggestion }));
            read.push(project);
        }
    }
    habits.truncate(HABITS);
    Ok(habits)
}

fn where_it_was_left(store: &Store, conversation: &Episode) -> Result<Option<String>> {
    let Episode { group, branch, id, .. } = conversation;
    Ok(Handoff::of(store, conversation, branch.as_deref())?.map(|handoff| {
        let on = branch.as_ref().map(|branch| format!(", on {branch}")).unwrap_or_default();
        format!(
            "pbg now knows what you were doing in {group} on {}{on}:\n  Task: {}\n  Left at: \
             {}\n`pbg show {id}` has that conversation.",
            handoff.reply.time.date(),
            handoff.task,
            headline(&handoff.closing.join(" "), 240)
        )
    }))
}
