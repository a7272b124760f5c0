//! The dashboard: its files, and the changes that it can ask for. Whoever uses it acts as the user.

mod views;

use anyhow::{Result, bail, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

pub use views::look;

use crate::config::Config;
use crate::graphiti::delivery;
use crate::memory::remove::forget;
use crate::memory::revise::edit::{self, Change, Note};
use crate::memory::revise::{conflicts, relocate};
use crate::memory::workspace::{Actor, Workspace};
use crate::model::{Group, Trust};
use crate::search::target;

macro_rules! assets {
    ($($name:literal),+ $(,)?) => {
        &[$(($name, include_str!(concat!("assets/", $name)))),+]
    };
}

const ASSETS: &[(&str, &str)] = assets![
    "index.html",
    "icon.svg",
    "style.css",
    "app.js",
    "parts.js",
    "memories.js",
    "graph.js",
    "activity.js",
    "vendor/cytoscape.min.js",
];

/// A file's type and content. They hold no data, so they need no token.
pub fn asset(path: &str) -> Option<(&'static str, &'static str)> {
    let wanted = if path == "/" { "index.html" } else { path.strip_prefix('/')? };
    let (name, content) = ASSETS.iter().find(|(name, _)| *name == wanted)?;
    let kind = match name.rsplit('.').next()? {
        "html" => "text/html; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "svg" => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    Some((kind, content))
}

#[derive(Deserialize)]
struct Arguments {
    id: String,
    #[serde(default)]
    text: String,
    #[serde(default)]
    group_id: String,
}

/// Answers with the id of the memory to show next, and what the servers said.
pub fn change(config: &Config, action: &str, arguments: Value) -> Result<Value> {
    let (Arguments { id, text, group_id }, workspace) =
        (serde_json::from_value(arguments)?, Workspace::open(config.clone(), Actor::User)?);
    let target = target::find(&workspace.store, &id)?;
    ensure!(action != "pin" || target.episode.stands(), "only a memory that holds can be pinned");
    let next = match action {
        "correct" => Some(edit::remember(&workspace, Note { text, supersedes: vec![id], ..Note::default() })?.id),
        // One passage cannot leave its episode, so it is pinned as a note.
        "pin" if target.passage.is_some() && target.episode.trust > Trust::External => Some(
            edit::remember(
                &workspace,
                Note { text: target.text(&workspace.store)?, group: Some(Group::pins()), ..Note::default() },
            )?
            .id,
        ),
        "pin" | "move" => {
            let to = if action == "pin" { Group::pins() } else { group_id.trim().parse()? };
            relocate::relocate(&workspace, &[target.episode], &to)?;
            Some(id)
        }
        "restore" => Some(edit::change(&workspace, &id, Change::Restore, None)?.id),
        "resolve" => Some(conflicts::resolve(&workspace, &id)?),
        "forget" => forget::forget(&workspace.writer()?, &id).map(|_| None)?,
        _ => bail!("there is no such change"),
    };
    let notices = delivery::remove_now(config, &workspace.store)?;
    workspace.wake_worker();
    Ok(json!({"id": next, "notices": notices}))
}
