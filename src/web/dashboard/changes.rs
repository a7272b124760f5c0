//! The changes that the dashboard can ask for.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use super::project;
use crate::capture;
use crate::config::Config;
use crate::graphiti::delivery;
use crate::memory::remove::{forget, preview, traces};
use crate::memory::revise::edit::{self, Edit};
use crate::memory::revise::{conflicts, pins, relocate};
use crate::memory::workspace::{Actor, Workspace};
use crate::model::Group;
use crate::search::target;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    id: Option<String>,
    /// In place of `id`, to change several at once.
    ids: Vec<String>,
    text: String,
    /// In place of `text`, the correction of each id.
    texts: BTreeMap<String, String>,
    group_id: String,
    /// The other side of a conflict.
    rival: Option<String>,
}

/// Changes all that are named, or none. Answers with the id of the memory to show next, and what the servers said.
pub fn change(config: &Config, action: &str, arguments: Value) -> Result<Value> {
    if let Some(answer) = project::change(config, action, &arguments)? {
        return Ok(answer);
    }
    let (arguments, workspace): (Arguments, _) =
        (serde_json::from_value(arguments)?, Workspace::open(config.clone(), Actor::User)?);
    let (store, ids) = (&workspace.store, arguments.id.iter().chain(&arguments.ids));
    ensure!(ids.clone().next().is_some(), "name a memory by its id");
    ids.clone().try_for_each(|id| target::find(store, id).map(drop))?;
    if action.starts_with("forget") {
        capture::catch_up(config, store)?;
    }
    // It changes nothing, but its ids may be too many for an address.
    if action == "forgetting" {
        return Ok(json!(preview::of(&workspace, &ids.cloned().collect::<Vec<_>>())?));
    }
    let mut next = store.transaction(|| {
        ids.clone().map(|id| change_one(&workspace, action, id, &arguments)).collect::<Result<Vec<_>>>()
    })?;
    traces::clear(&config.home, store, traces::BRIEFLY)?;
    let notices = [workspace.take_notices(), delivery::remove_now(config, store)?].concat();
    workspace.wake_worker();
    Ok(json!({"id": next.pop().flatten(), "notices": notices}))
}

fn change_one(workspace: &Workspace, action: &str, id: &str, arguments: &Arguments) -> Result<Option<String>> {
    let (store, group) = (&workspace.store, arguments.group_id.trim());
    Ok(Some(match action {
        "correct" => {
            let text = arguments.texts.get(id).unwrap_or(&arguments.text).clone();
            ensure!(!text.trim().is_empty(), "the correction is empty: say what is true now");
            edit::correct(workspace, id, text, None)?.id
        }
        "pin" => {
            let group: Option<Group> = (!group.is_empty()).then(|| group.parse()).transpose()?;
            pins::pin(workspace, id, group.as_ref())?.id
        }
        "unpin" => pins::unpin(workspace, id)?.id,
        "move" => {
            relocate::relocate(workspace, &[target::find(store, id)?.episode], &group.parse()?)?;
            id.into()
        }
        "archive" | "restore" | "unhelpful" | "helpful" => {
            edit::change(workspace, id, action.parse::<Edit>()?, None)?.id
        }
        "resolve" => conflicts::resolve(workspace, id, arguments.rival.as_slice())?.id,
        "reconcile" => {
            conflicts::reconcile(workspace, id, arguments.rival.as_deref().unwrap_or(""))?;
            id.into()
        }
        // It may have gone with an earlier one.
        "forget" if target::find(store, id).is_err() => return Ok(None),
        "forget" => return forget::forget(workspace, id).map(|_| None),
        _ => bail!("there is no such change"),
    }))
}
