//! What forgetting would do. It is found by forgetting and then undoing that, so it cannot differ from what happens.

use anyhow::Result;
use serde::Serialize;

use super::forget::forget;
use crate::base::text;
use crate::memory::workspace::Workspace;
use crate::model::{Change, Role, Scope, State};
use crate::search::target;

/// In characters.
const QUOTED: usize = 200;

#[derive(Default, Serialize)]
pub struct Preview {
    /// What goes beyond the memories that were named, whole or in part.
    pub also: Vec<Affected>,
    /// What one of them had replaced, and holds again.
    pub revived: Vec<Affected>,
    /// One is a conversation, whose later turns will not be kept either.
    pub ends_capture: bool,
}

#[derive(Serialize)]
pub struct Affected {
    pub id: String,
    /// Such as `turn` or `handoff`.
    pub kind: &'static str,
    pub text: String,
}

pub fn of(workspace: &Workspace, ids: &[String]) -> Result<Preview> {
    let store = &workspace.store;
    let mut preview = Preview::default();
    let mut seen = Vec::new();
    for id in ids {
        let target = target::find(store, id)?;
        preview.ends_capture |= target.passage.is_none() && target.episode.role == Role::Conversation;
        seen.push(target.id());
    }
    let events = store.rehearse(|| {
        let last = store.last_event()?;
        // One may have gone with an earlier one.
        for id in ids.iter().filter(|id| target::find(store, id).is_ok()) {
            forget(workspace, id)?;
        }
        store.events(&Scope::All, last, i64::MAX as usize)
    })?;

    // Only what happened to a memory last counts.
    for event in events.into_iter().rev() {
        let (id, list) = match event.change() {
            Some(Change::Removed(_, passage)) => (passage.unwrap_or(event.subject), &mut preview.also),
            Some(Change::Became(State::Current, _)) => (event.subject, &mut preview.revived),
            _ => continue,
        };
        // What lies beyond the fence is not shown.
        let Some(target) = target::find(store, &id).ok().filter(|_| !seen.contains(&id)) else { continue };
        let kind = match target.episode.category {
            _ if target.passage.is_some() || target.episode.role == Role::Conversation => "turn",
            Some(category) => category.as_str(),
            None => target.episode.role.as_str(),
        };
        seen.push(id.clone());
        list.insert(0, Affected { id, kind, text: text::headline(&target.text(store)?, QUOTED) });
    }
    Ok(preview)
}
