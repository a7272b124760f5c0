//! One scheduled run: it reads the `env` file, catches up on what was missed, and logs.

use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, ensure};
use serde::Serialize;

use super::Task;
use crate::base::progress::Unwatched;
use crate::base::time::{DAY, Time};
use crate::base::{files, input, text};
use crate::config::{Config, Environment, Home, failures};
use crate::lang::redact;
use crate::memory::ingest::{Ingest, Report};
use crate::memory::workspace::{Actor, Workspace};
use crate::model::Agent;
use crate::model::{Channel, Group};
use crate::sources::{defaults, email, sessions, tickets};
use crate::store::explain;
use crate::transfer::backup;

fn log_name(task: Task) -> String {
    if task == Task::Backup { "backup.log".into() } else { format!("ingest-{task}.log") }
}

#[derive(Serialize)]
pub struct LastRuns {
    pub task: Task,
    pub log: Vec<String>,
}

/// The last lines that each task has logged.
pub fn last_runs(home: &Home) -> Vec<LastRuns> {
    let tail = |task: &Task| {
        let log = std::fs::read_to_string(home.logs().join(log_name(*task))).ok()?;
        let lines: Vec<_> = log.lines().map(String::from).collect();
        Some(LastRuns { task: *task, log: lines[lines.len().saturating_sub(8)..].to_vec() })
    };
    Task::ALL.iter().filter_map(tail).collect()
}

/// The variables of the `env` file win, as they did when a shell read it.
fn with_env_file(environment: Environment, home: &Home) -> Result<Environment> {
    let file = environment.path("PB_GRAPHITI_ENV").unwrap_or_else(|| home.root().join("env"));
    let text = if file.exists() { input::read_text(&file)?.unwrap_or_default() } else { String::new() };
    // The parser's own message would repeat the line, and with it a password.
    let unreadable = |_| {
        anyhow!("{} has a line that is not NAME=value: correct it, quoting values that hold spaces", file.display())
    };
    Ok(environment.with(dotenvy::from_read_iter(text.as_bytes()).collect::<Result<Vec<_>, _>>().map_err(unreadable)?))
}

/// Returns the lines that it logged.
pub fn run(environment: Environment, task: Task, group: Option<Group>) -> Result<Vec<String>> {
    let mut config = Config::bare(environment.clone())?;
    let lock = files::append_private(
        &config.home.state(&format!("{task}-{}.lock", group.as_ref().map_or("", Group::as_str))),
    )?;
    if lock.try_lock().is_err() {
        return Ok(vec!["The last run is still going.".into()]);
    }
    let (mut lines, mut group) = (Vec::new(), group);
    let mut attempt = || {
        config = Config::load(with_env_file(environment.clone(), &config.home)?)?;
        let workspace = Workspace::open(config.clone(), Actor::User)?;
        let named = config.environment.get("PB_GRAPHITI_GROUP_ID").map(str::parse).transpose()?;
        let group = group.insert(named.or(group.clone()).unwrap_or_else(|| workspace.project.clone()));
        Run { workspace: &workspace, group, lines: &mut lines }.task(task)
    };
    let outcome = attempt();
    if let Err(error) = &outcome {
        lines.push(format!("failed: {}", explain(error)));
        failures::record(&config.home, &format!("scheduled {task}"), &explain(error));
    }
    let group = group.unwrap_or_else(Group::host);
    let fleet_log = config
        .environment
        .path("PB_GRAPHITI_FLEET_LOGS")
        .map(|folder| folder.join(group.as_str()).join(log_name(task)));
    for log in [config.home.logs().join(log_name(task))].into_iter().chain(fleet_log) {
        lines.iter().try_for_each(|line| {
            failures::append_rotating(
                &log,
                &format!("{} {group}: {}", Time::now(), text::one_line(&redact::clean(line))),
            )
        })?;
    }
    outcome.map(|()| lines)
}

struct Run<'a> {
    workspace: &'a Workspace,
    group: &'a Group,
    lines: &'a mut Vec<String>,
}

impl Run<'_> {
    fn variable<T: FromStr>(&self, name: &str) -> Result<Option<T>> {
        self.workspace
            .config
            .environment
            .get(name)
            .map(|value| value.trim().parse().ok().with_context(|| format!("{name} cannot be {value:?}")))
            .transpose()
    }

    fn task(&mut self, task: Task) -> Result<()> {
        match task {
            Task::Tickets => self.catching_up(Channel::Tickets, "TICKETS", 2, |run, since| {
                let mut options: tickets::Options = defaults()?;
                (options.repo, options.since) = (run.variable("PB_REPO")?, Some(since));
                run.ingest("tickets", |ingest| tickets::read(ingest, &options)).map(drop)
            }),
            Task::Email if self.workspace.config.settings.imap.host.is_none() => {
                self.lines.push("skipped: IMAP_HOST is not set".into());
                Ok(())
            }
            Task::Email => self.catching_up(Channel::Email, "EMAIL", 7, Self::email),
            Task::Sessions => {
                // Nobody is there to agree to the history of an agent that pbg was not set up for.
                let is_set_up = |agent: &Agent| *agent == Agent::default() || self.workspace.config.is_in_use(*agent);
                let agent = Agent::ALL.iter().copied().filter(is_set_up).collect();
                let options =
                    sessions::Options { project: self.variable("PB_SESSIONS_PROJECT")?, agent, ..defaults()? };
                self.ingest("sessions", |ingest| sessions::read(ingest, &options, false)).map(drop)
            }
            Task::Backup => {
                let (folder, days) = (self.variable::<PathBuf>("BACKUP_DIR")?, self.variable("RETENTION_DAYS")?);
                let made = backup::create(self.workspace, folder.as_deref(), days.unwrap_or(backup::KEPT_DAYS))?;
                self.lines.push(format!("wrote {}", made.path.display()));
                Ok(())
            }
        }
    }

    /// Looks back as usual, or as far as the last run that succeeded if that is further.
    fn catching_up(
        &mut self,
        channel: Channel,
        prefix: &str,
        usual: u32,
        work: impl FnOnce(&mut Self, Time) -> Result<()>,
    ) -> Result<()> {
        let (store, group, began) = (&self.workspace.store, self.group, Time::now());
        let days: u32 =
            self.variable(&format!("{prefix}_LOOKBACK_DAYS"))?.or(self.variable("LOOKBACK_DAYS")?).unwrap_or(usual);
        let since = began.plus(-i64::from(days) * DAY);
        let last = store.cursor(group, channel, "scheduled")?.and_then(|at| at.parse::<Time>().ok());
        let since = last.map_or(since, |last| last.min(since));
        // Kept first, so that runs which all fail do not let the window slide past unread items.
        store.put_cursor(group, channel, "scheduled", &since.to_string())?;
        work(self, since)?;
        store.put_cursor(group, channel, "scheduled", &began.plus(-DAY).to_string())
    }

    fn email(&mut self, since: Time) -> Result<()> {
        let mut options: email::Options = defaults()?;
        (options.since, options.addresses, options.include_keywords) =
            (Some(since), self.variable("PB_ADDRESSES")?, self.variable("PB_KEYWORDS")?);
        ensure!(
            options.addresses.is_some() || options.include_keywords.is_some(),
            "set PB_ADDRESSES or PB_KEYWORDS in the env file, so that not all mail is stored"
        );
        (options.ca_file, options.exclude_list_file) =
            (self.variable("IMAP_CA_FILE")?, self.variable("PB_EXCLUDE_LIST_FILE")?);
        options.xoauth2 = self.variable::<String>("IMAP_XOAUTH2")?.as_deref() == Some("1");
        (options.batch_days, options.parallel_workers) = (
            self.variable("PB_BATCH_DAYS")?.unwrap_or(7).max(1),
            self.variable("PB_PARALLEL")?.unwrap_or(2).clamp(1, 32),
        );
        let forward = self.ingest("mail", |ingest| email::read(ingest, &options))?;
        if forward.added + forward.updated == 0
            && self.variable::<String>("PB_BACKLOG_DISABLE")?.as_deref() != Some("1")
        {
            (options.backlog_mode, options.max_threads) = (true, self.variable("PB_BACKLOG_PER_DAY")?.unwrap_or(20));
            options.backlog_window_days = self.variable("PB_BACKLOG_WINDOW_DAYS")?.unwrap_or(30).max(1);
            self.ingest("backlog", |ingest| email::read(ingest, &options))?;
        }
        Ok(())
    }

    fn ingest(&mut self, what: &str, source: impl FnOnce(&mut Ingest) -> Result<()>) -> Result<Report> {
        let report = Ingest::new(self.workspace, Some(self.group.clone()), false, &Unwatched)?.run(source)?;
        self.lines.push(format!("{what}: {report}"));
        self.lines.extend(report.notices.iter().chain(&report.failures).cloned());
        ensure!(report.failed == 0, "{} could not be read", text::count(report.failed, "item"));
        Ok(report)
    }
}
