//! The pages and changes that concern one project: its brief and its rules.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use super::view::View;
use crate::config::Config;
use crate::extract;
use crate::llm::Account;
use crate::memory::brief::{Brief, editing};
use crate::memory::builtin::promote;
use crate::memory::rules::book;
use crate::memory::rules::suggestions::{self, History, Suggestion};
use crate::memory::workspace::{Actor, Workspace};
use crate::model::{Group, Guard};
use crate::search::target;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    group_id: Option<Group>,
    id: String,
    text: String,
    /// The brief as it was when `text` was begun.
    opened: String,
    commands: Vec<String>,
    paths: Vec<String>,
    deny: bool,
}

fn project_of(view: &View) -> Result<Group> {
    view.given("group").map_or_else(|| Ok(view.workspace.project.clone()), str::parse)
}

pub fn brief(view: &View) -> Result<Value> {
    let page = Brief::of(view.workspace, &project_of(view)?)?;
    let mut json = json!(page);
    json["editable"] = page.for_editing().into();
    Ok(json)
}

pub fn rules(view: &View) -> Result<Value> {
    let (store, project) = (view.store, project_of(view)?);
    let mut json = json!(book::list(view.workspace, &store.scope_of(&project)?)?);
    json["suggestions"] = json!(suggestions::open(store, &project, &History::of(store, &project)?)?);
    json["group_id"] = json!(project);
    Ok(json)
}

/// `None` if the action is none of these. Those whose names end in "preview" change nothing.
pub fn change(config: &Config, action: &str, arguments: &Value) -> Result<Option<Value>> {
    if !["brief-", "rule-", "promote"].iter().any(|start| action.starts_with(start)) {
        return Ok(None);
    }
    let Arguments { group_id, id, text, opened, commands, paths, deny } = Arguments::deserialize(arguments)?;
    let mut workspace = Workspace::open(config.clone(), Actor::User)?;
    let served = workspace.project.clone();
    workspace.project = group_id.unwrap_or_else(|| served.clone());
    let (workspace, project) = (&workspace, &workspace.project);
    let guard = || Guard::of(commands.clone(), paths.clone(), deny);
    let promotion = || {
        let group = target::find(&workspace.store, &id)?.episode.group;
        promote::plan(
            workspace,
            &id,
            &paths,
            &checkout_of(workspace, if group.is_reserved() { project } else { &group })?,
        )
    };
    let result = match action {
        "brief-preview" => json!(editing::plan(&opened, &text)?.iter().map(ToString::to_string).collect::<Vec<_>>()),
        "brief-edit" => json!(editing::apply(workspace, project, &editing::plan(&opened, &text)?)?),
        "rule-preview" if id.is_empty() => {
            json!(workspace.store.rehearse(|| book::add(workspace, &text, guard()?, None))?)
        }
        "rule-preview" => json!(book::proposal(workspace, &id)?),
        "rule-add" => json!(book::add(workspace, &text, guard()?, None)?),
        "rule-accept" if Suggestion::is_id(&id) => {
            json!(Suggestion::find(workspace, &id)?.accept(workspace, Some(&text))?)
        }
        "rule-accept" => json!(book::accept(workspace, &id, guard()?.as_ref())?),
        "rule-dismiss" if Suggestion::is_id(&id) => json!(Suggestion::find(workspace, &id)?.dismiss(workspace)?),
        "rule-dismiss" => json!(book::dismiss(workspace, &id)?),
        "rule-lift" => json!(book::lift(workspace, &id)?),
        "rule-suggest" => {
            // The variables of the terminal that serves this page may choose an account for its own project alone.
            ensure!(
                *project == served || !Account::is_chosen_by_variables(config),
                "this page is served from another project, whose account may differ: run `pbg rule suggest` in {project}"
            );
            let history = History::of(&workspace.store, project)?;
            json!(extract::suggest::refresh(workspace, project, &checkout_of(workspace, project)?, &history)?)
        }
        "promote-preview" => json!(promotion()?),
        "promote" => json!(promotion()?.apply()?),
        _ => return Ok(None),
    };
    if !action.ends_with("preview") {
        workspace.wake_worker();
    }
    Ok(Some(json!({"result": result, "notices": workspace.take_notices()})))
}

fn checkout_of(workspace: &Workspace, project: &Group) -> Result<PathBuf> {
    let claim = workspace.store.claims()?.into_iter().find(|claim| claim.group == *project && claim.root.is_dir());
    claim.map(|claim| claim.root).with_context(|| format!("{project} has no checkout on this machine: run pbg in one"))
}
