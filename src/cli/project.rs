//! `scope`, `pause` and `resume`.

use anyhow::Result;
use serde_json::json;

use super::console::Console;
use super::context;
use crate::base::progress::Progress;
use crate::capture;
use crate::memory::workspace::Workspace;
use crate::memory::{pause, project};
use crate::model::{Group, Scope};

/// Show this project's id, or choose another
#[derive(clap::Args)]
pub struct ScopeId {
    /// Use this id for this checkout from now on
    #[arg(long, value_name = "ID")]
    set: Option<Group>,
    /// Go back to the id that the checkout's name gives
    #[arg(long, conflicts_with = "set")]
    reset: bool,
}

impl ScopeId {
    pub fn run(self, console: &Console) -> Result<()> {
        let Workspace { config, store, project: before, .. } = context::workspace()?;
        let place = config.place(None);
        if self.set.is_some() || self.reset {
            project::assign(&store, &place, self.set)?;
        }
        let project = project::project_of(&store, &place)?;
        if project.group != before && !store.groups(&Scope::one(&before))?.is_empty() {
            console.say(&format!(
                "What {before} holds stays there; `pbg move --from {before} --to {}` brings it along.",
                project.group
            ));
        }
        console.tell(&project, project.group.as_str())
    }
}

#[derive(clap::Args)]
pub struct Where {
    /// Only in this project, instead of everywhere
    #[arg(long, alias = "here")]
    project: bool,
    /// Only in the project with this id
    #[arg(long, value_name = "GROUP", conflicts_with = "project")]
    group_id: Option<Group>,
}

impl Where {
    pub fn set_paused(self, console: &Console, paused: bool) -> Result<()> {
        let Workspace { config, store, project, .. } = context::workspace()?;
        capture::set_paused(&config, &store, self.group_id.or(self.project.then_some(project)).as_ref(), paused)?;
        let places = pause::places(&store)?;
        let line = if places.is_empty() {
            "pbg is running.".into()
        } else {
            format!("Paused: {}. What is said until `pbg resume` is never captured.", places.join(", "))
        };
        console.tell(&json!({"paused": places}), line)
    }
}
