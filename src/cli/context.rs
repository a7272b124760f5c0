//! What every command starts from: the settings, the workspace, and the groups to read.

use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;

use super::console::Console;
use crate::base::progress::Progress;
use crate::base::time::Time;
use crate::base::usage::BadInput;
use crate::config::{Config, Environment};
use crate::memory::upgraded;
use crate::memory::workspace::{Actor, Workspace};
use crate::model::{Filter, Group, Scope};

static DRY_RUN: AtomicBool = AtomicBool::new(false);

/// Looks for `--dry-run` once for all commands, so that none can forget that opening the workspace writes too.
pub(super) fn note_dry_run(matches: &clap::ArgMatches) {
    DRY_RUN.fetch_or(matches!(matches.try_get_one("dry_run"), Ok(Some(true))), Ordering::Relaxed);
    matches.subcommand().inspect(|(_, inner)| note_dry_run(inner));
}

/// The groups that a command reads.
#[derive(clap::Args)]
pub(super) struct Within {
    /// Read this group instead of the project, fleet and the pins; may be repeated
    #[arg(long = "group-id", value_name = "GROUP")]
    pub groups: Vec<Group>,
    /// Read every group
    #[arg(long, conflicts_with = "groups")]
    pub all_groups: bool,
}

impl Within {
    pub fn scope(&self, workspace: &Workspace) -> Result<Scope> {
        if !self.all_groups && self.groups.is_empty() {
            workspace.keep_to_this_folder()?;
        }
        self.groups.iter().try_for_each(|group| workspace.store.check_reach(group))?;
        Ok(if self.all_groups && !workspace.is_confined() { Scope::All } else { workspace.scope(&self.groups) })
    }
}

/// Narrows by date and branch.
#[derive(clap::Args)]
pub(super) struct Narrowed {
    /// From this day on: a date, today, yesterday, 7d or 2w
    #[arg(long, value_name = "DATE", value_parser = Filter::start)]
    since: Option<Time>,
    /// Up to the end of this day
    #[arg(long, value_name = "DATE", value_parser = Filter::end)]
    until: Option<Time>,
    /// Only what was said on this git branch
    #[arg(long)]
    branch: Option<String>,
}

impl From<Narrowed> for Filter {
    fn from(Narrowed { since, until, branch }: Narrowed) -> Self {
        Self { since, until, branch, utc_offset: 0 }
    }
}

/// For a command that takes in every project at once.
pub(super) fn unconfined() -> Result<Workspace> {
    let workspace = workspace()?;
    workspace.refuse_if_confined()?;
    Ok(workspace)
}

/// The same for one that must work without a sound store.
pub(super) fn unconfined_config() -> Result<Config> {
    let config = config()?;
    Actor::of(&config).refuse_if_confined(&config)?;
    Ok(config)
}

pub(super) fn config() -> Result<Config> {
    Ok(Config { dry_run: DRY_RUN.load(Ordering::Relaxed), ..Config::load(Environment::of_this_process())? })
}

pub(super) fn workspace() -> Result<Workspace> {
    workspace_at(None)
}

/// With `url`, that Graphiti server is used instead of the configured one.
pub(super) fn workspace_at(url: Option<&str>) -> Result<Workspace> {
    let mut config = config()?;
    config.use_graphiti(url).map_err(|error| BadInput(error.to_string()))?;
    let actor = Actor::of(&config);
    let workspace = Workspace::open(config, actor)?;
    workspace.refuse_if_strayed()?;
    if matches!(workspace.actor, Actor::User)
        && let Some(notice) = upgraded::untold(&workspace.config.home, &workspace.store)?
    {
        Console::new(false).say(&notice);
    }
    Ok(workspace)
}

/// The project that a folder belongs to.
pub fn project_at(folder: &std::path::Path) -> Result<Group> {
    let workspace = workspace()?;
    crate::memory::project::project_of_past(&workspace.store, folder)
}
