//! `scope`, `pause` and `resume`.

use anyhow::{Result, ensure};
use serde_json::json;

use super::console::Console;
use super::context;
use crate::base::progress::Progress;
use crate::memory::workspace::{Actor, Workspace};
use crate::memory::{pause, project};
use crate::model::{Group, Scope};
use crate::repository::checkout::top_of;
use crate::{capture, config};

/// Show this project's id, or choose another
#[derive(clap::Args)]
pub struct ScopeId {
    /// Use this id for this checkout, or this folder without git, from now on
    #[arg(long, value_name = "ID")]
    set: Option<Group>,
    /// Go back to the id that the checkout's name gives
    #[arg(long, conflicts_with = "set")]
    reset: bool,
    /// Make this project one of a client's: it then also reads the group of this name
    #[arg(long, value_name = "NAME")]
    client: Option<Group>,
    /// Make it nobody's again
    #[arg(long, conflicts_with = "client")]
    no_client: bool,
    /// Keep this project to this machine: no server and no paired machine gets any more of it
    #[arg(long)]
    local: bool,
    /// Let it travel again
    #[arg(long, conflicts_with = "local")]
    no_local: bool,
}

impl ScopeId {
    pub fn run(self, console: &Console) -> Result<()> {
        let workspace = context::workspace()?;
        let changes = self.set.is_some() || self.reset;
        ensure!(
            !changes
                || matches!(workspace.actor, Actor::User)
                || !(workspace.is_confined() || workspace.store.has_guards()?),
            "only the user can change what this project reads: run this in a terminal"
        );
        let Workspace { config, store, project: before, actor, .. } = workspace;
        let place = config.place(None);
        if changes {
            project::assign(&store, &place, self.set)?;
        }
        let project = project::project_of(&store, &place)?;
        // `host` also holds what every other folder without git has.
        if project.group != before && before != Group::host() && !store.groups(&Scope::one(&before))?.is_empty() {
            console.say(&format!(
                "What {before} holds stays there; `pbg move --from {before} --to {}` brings it along.",
                project.group
            ));
        }
        if self.client.is_some() || self.no_client {
            context::workspace()?.set_client(self.client.as_ref())?;
        } else if changes && store.client_of(&project.group)?.is_none() && !project.group.is_reserved() {
            store.set_client(&project.group, store.client_of(&before)?.as_ref())?;
        }
        if self.local || self.no_local {
            ensure!(
                matches!(actor, Actor::User),
                "only the user can change where a project goes: run this in a terminal"
            );
            let mut kept = config.settings.graphiti.local_groups.clone();
            kept.retain(|group| *group != project.group);
            kept.extend(self.local.then(|| project.group.clone()));
            let kept: toml_edit::Array = kept.iter().map(Group::as_str).collect();
            config::set(&config.home.config_file(), "graphiti", "local_groups", kept)?;
            console.say(if self.local {
                "It stays on this machine from now on. What has left already stays where it is."
            } else {
                "It travels again."
            });
        }
        let (mut json, client) = (json!(project), store.client_of(&project.group)?);
        if let Some(client) = client.as_ref().filter(|_| !console.json) {
            console
                .say(&format!("It also reads its client's group, which `pbg remember --group-id {client}` writes to."));
        }
        json["client"] = json!(client);
        console.tell(&json, project.group.as_str())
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
        let Workspace { config, store, project, actor, .. } = context::workspace()?;
        ensure!(
            paused || matches!(actor, Actor::User),
            "only the user can end a pause: run `pbg resume` in a terminal"
        );
        self.group_id.iter().try_for_each(|group| store.check_reach(group))?;
        let folder = pause::FolderId::of(top_of(&config.place(None).folder));
        let groups: Vec<Option<Group>> = match self.group_id {
            Some(group) => vec![Some(group)],
            None if !self.project => vec![None],
            None if !paused => folder.paused_as(&store)?.into_iter().chain([project]).map(Some).collect(),
            None if project == Group::host() => vec![Some(folder.group())],
            None => vec![Some(project)],
        };
        store.unfenced(|| capture::set_paused(&config, &store, &groups, paused))?;
        for project in groups.iter().flatten().filter(|_| !paused) {
            store.set_left_out(project, false)?;
        }
        store.save_exclusions(&config.home)?;
        let places = pause::places(&store)?;
        let line = if places.is_empty() {
            "pbg is running.".into()
        } else {
            format!("Paused: {}. What is said until `pbg resume` is never captured.", places.join(", "))
        };
        console.tell(&json!({"paused": places}), line)
    }
}
