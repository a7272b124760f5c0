//! What each page of the dashboard shows.

use std::collections::BTreeSet;
use std::fs;

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::view::View;
use super::{graph, history, lists, project, story};
use crate::base::text;
use crate::config::{Config, failures};
use crate::health::status;
use crate::memory::told;
use crate::memory::workspace::{Actor, Workspace};
use crate::model::{Category, Change, Channel, Scope, State};
use crate::schedule::run;
use crate::store::Event;

/// How many of each group's branches are suggested.
const BRANCHES: usize = 200;

pub fn look(config: &Config, page: &str, query: &str) -> Result<Value> {
    let mut config = config.clone();
    // The caps may have been changed since the server started.
    if let Some(Ok(latest)) = (page == "health").then(|| Config::load(config.environment.clone())) {
        config.settings.llm = latest.settings.llm;
    }
    let workspace = Workspace::open(config, Actor::User)?;
    let config = &workspace.config;
    let (view, store) = (&View::new(&workspace, query)?, &workspace.store);
    Ok(match page {
        "version" => json!({"version": version(&workspace)}),
        "health" => json!({
            "status": status::status(&workspace)?,
            "runs": run::last_runs(&config.home),
            "failures": failures::recent(&config.home, 10),
        }),
        "overview" => json!({"counts": store.counts()?, "feed": feed(view)?}),
        "groups" => json!({
            "groups": store.groups(&Scope::All)?, "channels": Channel::ALL, "categories": Category::ALL, "states": State::ALL,
        }),
        "branches" => json!({"branches": branches(view)?}),
        "brief" => project::brief(view)?,
        "rules" => project::rules(view)?,
        "search" => lists::search(view)?,
        "written" => lists::written(view)?,
        "stale" => lists::stale(view)?,
        "review" => lists::review(view)?,
        "memory" => story::page(view)?,
        "graph" => graph::picture(view)?,
        "entity" => graph::entity(view)?,
        "timeline" => graph::timeline(view)?,
        "log" => history::conversations(view)?,
        "told" => history::lines(view)?,
        "injections" => history::injections(view)?,
        "conflicts" => lists::conflicts(view)?,
        _ => bail!("there is no such page"),
    })
}

/// Changes whenever the store does, so that an open page need not repeat its search to find out.
fn version(Workspace { config, store, .. }: &Workspace) -> String {
    // A store that cannot be written to still has a version.
    let _ = told::gather(&config.home, store);
    // Readers too make a write-ahead log, but theirs stays empty.
    let mark = |ending: &str| {
        let mut path = config.home.database().into_os_string();
        path.push(ending);
        let found = fs::metadata(path).ok().filter(|found| found.len() > 0);
        format!("{:?}", found.map(|found| (found.len(), found.modified().ok())))
    };
    text::fingerprint(&[&mark(""), &mark("-wal")])
}

/// The branches that were last worked on.
fn branches(view: &View) -> Result<BTreeSet<String>> {
    let mut names = BTreeSet::new();
    for group in view.store.groups(&view.scope)? {
        names.extend(view.store.branches_of(&group, BRANCHES)?);
    }
    Ok(names)
}

fn feed(view: &View) -> Result<Vec<Value>> {
    let describe = |event: &Event| {
        let is_of_a_part = matches!(event.change(), Some(Change::Removed(_, Some(_))));
        json!({"event": event, "name": view.name_of(&event.subject), "is_of_a_part": is_of_a_part})
    };
    Ok(view.store.latest_events(&view.scope, 25)?.iter().rev().map(describe).collect())
}
