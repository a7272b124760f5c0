//! `sync` and `curate`.

use anyhow::Result;
use serde_json::json;

use super::console::{Console, dim};
use super::context::{self, Within};
use crate::base::text::{count, headline};
use crate::base::time::Time;
use crate::capture::spool;
use crate::graphiti::delivery;
use crate::health::status::{self, Status};
use crate::memory::builtin::proofread::{self, StaleLine};
use crate::memory::code::drift;
use crate::memory::revise::curate::{self, Action, Finding};
use crate::model::Group;
use crate::repository::git::Git;
use crate::{extract, worker};

/// Do all pending work now: capture, distil, deliver, pull, exchange, embed
#[derive(clap::Args)]
pub struct Sync {
    /// Send again what Graphiti took but does not list
    #[arg(long)]
    resend: bool,
    /// Also send what this group held before a Graphiti URL was set and, with --resend, what the server has lost; may be repeated
    #[arg(long, value_name = "GROUP")]
    send: Vec<Group>,
    /// Try the parked jobs again
    #[arg(long)]
    retry: bool,
    /// Give up on the parked jobs. Their text stays searchable
    #[arg(long, conflicts_with = "retry")]
    drop_parked: bool,
    /// This machine is about to go: take its running conversations as ended, so that their handoffs are sent too
    #[arg(long)]
    last: bool,
}

impl Sync {
    pub fn run(self, console: &Console) -> Result<()> {
        let workspace = context::workspace()?;
        let (config, store) = (&workspace.config, &workspace.store);
        if self.retry || self.drop_parked {
            extract::unpark(config, store, self.retry)?;
        }
        if !self.send.is_empty() {
            store.transaction(|| delivery::send_stored(config, &workspace.writer()?, &self.send, self.resend))?;
        }
        if self.last {
            spool::end_all(&config.home)?;
        }
        let mut problems = worker::sync(config, self.resend, console)?;
        if self.last && !store.jobs()?.is_empty() {
            extract::tide_over(config, store, true)?;
            problems = worker::sync(config, false, console)?;
        }
        let status = status::status(&workspace)?;
        let line = match status.undelivered {
            0 if problems.is_empty() && status.pending_removals > 0 => format!(
                "Graphiti does not show the removal of {} yet; the next sync looks again.",
                count(status.pending_removals, "episode")
            ),
            0 if problems.is_empty() => "Everything is up to date.".to_owned(),
            0 => "Not everything could be done.".to_owned(),
            left => format!("Graphiti does not list {} yet; the next sync looks again.", count(left, "episode")),
        };
        let Status { pending_jobs, undelivered, unconfirmed, unembedded, .. } = status;
        let summary = json!({
            "pending_jobs": pending_jobs,
            "undelivered": undelivered,
            "unconfirmed": unconfirmed,
            "unembedded": unembedded,
            "problems": problems,
        });
        console.tell(&summary, line)?;
        console.fail_on(&problems)
    }
}

/// Merge word-for-word repeats, archive cold memories and flag contradictions. The worker does this daily
#[derive(clap::Args)]
pub struct Curate {
    #[command(flatten)]
    within: Within,
    /// Only show what would be done
    #[arg(long)]
    dry_run: bool,
}

impl Curate {
    pub fn run(self, console: &Console) -> Result<()> {
        let workspace = context::workspace()?;
        let (store, settings) = (&workspace.store, &workspace.config.settings);
        if !self.dry_run
            && let Some(git) = Git::if_any(&workspace.config.environment, &workspace.config.place(None).folder)
        {
            drift::check(store, &git, &workspace.project, std::time::Duration::MAX)?;
        }
        let scope = self.within.scope(&workspace)?;
        let mut findings =
            store.reading(|| curate::plan(store, &scope, settings, Time(i64::MIN), usize::MAX, console))?;
        if !self.dry_run {
            curate::apply(store, &findings, settings)?;
        }
        for StaleLine { line, removed } in proofread::stale_lines(&workspace, &scope)? {
            findings.push(Finding { action: Action::Stale, id: line.name, name: line.text, other: Some(removed) });
        }
        let line = |one: &Finding| {
            format!(
                "{:13}  {}  {}  {}",
                one.action,
                one.id,
                headline(&one.name, 70),
                dim(one.other.as_ref().map(|other| format!("with {other}")).unwrap_or_default())
            )
        };
        let ending = match (findings.is_empty(), self.dry_run) {
            (true, _) => "There is nothing to do.",
            (_, true) => "Nothing was changed.",
            _ => {
                "`pbg restore ID` undoes a step, `pbg conflicts` shows the contradictions, and `pbg why ID` what made \
                 a memory stale."
            }
        };
        console.report(&json!({"findings": findings, "dry_run": self.dry_run}), || {
            findings.iter().map(line).chain([ending.into()]).collect()
        })
    }
}
