//! `automate`, and the command that its cron lines run.

use anyhow::Result;
use serde_json::json;

use super::console::Console;
use super::context;
use crate::base::progress::Progress;
use crate::config::Environment;
use crate::model::Group;
use crate::schedule::{Schedule, Task, run};

/// Show and install a schedule: tickets every 6 hours, mail at 02:00, sessions at 02:30
#[derive(clap::Args)]
pub struct Automate {
    /// tickets, email, sessions, or backup (at 03:00) [default: the first three]
    tasks: Vec<Task>,
    /// The group for tickets and mail [default: this project]
    #[arg(long, value_name = "GROUP")]
    group_id: Option<Group>,
    /// Remove these tasks' lines instead [default: all of this project's, and with the last project the rest]
    #[arg(long)]
    remove: bool,
    /// Only show the lines
    #[arg(long)]
    dry_run: bool,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
}

impl Automate {
    pub fn run(self, console: &Console) -> Result<()> {
        let workspace = context::workspace()?;
        let config = &workspace.config;
        self.group_id.iter().try_for_each(|group| workspace.store.check_reach(group))?;
        let usual = if self.remove { Task::ALL } else { &Task::USUAL };
        let schedule = Schedule::plan(
            config,
            self.group_id.as_ref().unwrap_or(&workspace.project),
            if self.tasks.is_empty() { usual } else { &self.tasks },
        )?;
        let place = schedule.place(config);
        console.report(&schedule, || schedule.lines.clone())?;
        if !self.remove {
            console.say(&format!("Tokens, the IMAP password and PB_ADDRESSES go in {}.", schedule.env_file.display()));
            if config.environment.get("GRAPHITI_URL").is_some() {
                console.say("A scheduled run does not see this shell's GRAPHITI_URL: put it in that file too.");
            }
        }
        let question = if self.remove {
            format!("Remove these lines from {place}?")
        } else {
            format!("Add these lines to {place}?")
        };
        if self.dry_run || !console.confirm(self.yes, &question)? {
            return Ok(());
        }
        if self.remove {
            schedule.remove(config, self.tasks.is_empty() && self.group_id.is_none())?;
        } else {
            schedule.install(config)?;
        }
        console.say(&format!("Updated {place}."));
        if schedule.file.is_some() && !self.remove {
            console.say("On the host, run `ddev add-on get ddev/ddev-cron` and `ddev restart`. pbg itself must be installed where a restart keeps it.");
        }
        if schedule.home != config.home.root() && !self.remove {
            console.say(&format!(
                "From then on hooks and cron share {}, on a volume. To bring today's memory along, run `pbg backup \
                 --to .ddev/pb-graphiti` now and `pbg restore` on that file afterwards.",
                schedule.home.display()
            ));
        }
        Ok(())
    }
}

/// Run one scheduled task now, as cron does
#[derive(clap::Args)]
pub struct Scheduled {
    /// tickets, email, sessions or backup
    task: Task,
    /// The group for tickets and mail [default: PB_GRAPHITI_GROUP_ID, else this project]
    #[arg(long, value_name = "GROUP")]
    group_id: Option<Group>,
}

impl Scheduled {
    pub fn run(self, console: &Console) -> Result<()> {
        let lines = run::run(Environment::of_this_process(), self.task, self.group_id)?;
        console.report(&json!({"log": lines}), || lines.clone())
    }
}
