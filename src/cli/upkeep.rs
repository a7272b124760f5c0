//! `sync`, `status`, `scope`, `pause`, `resume` and `curate`.

use anyhow::Result;
use serde_json::json;

use super::Within;
use super::console::{Console, bold, dim, plain};
use crate::capture::pause;
use crate::extract;
use crate::graphiti::delivery;
use crate::memory::curate::{self, Finding};
use crate::progress::Progress;
use crate::scope::{self, Group, Scope};
use crate::status::Status;
use crate::text::{count, headline};
use crate::time::Time;
use crate::worker;
use crate::workspace::Workspace;

/// Do all pending work now: capture, distil, deliver, pull, embed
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
}

impl Sync {
    pub fn run(self, console: &Console) -> Result<()> {
        let workspace = super::workspace()?;
        let (config, store) = (&workspace.config, &workspace.store);
        if self.retry || self.drop_parked {
            extract::unpark(config, store, self.retry)?;
        }
        if !self.send.is_empty() {
            store.transaction(|| delivery::send_stored(config, &workspace.writer()?, &self.send, self.resend))?;
        }
        let problems = worker::sync(config, self.resend, console)?;
        let status = crate::status::status(&workspace)?;
        let line = match status.undelivered {
            0 if problems.is_empty() => "Everything is up to date.".to_owned(),
            0 => "Not everything could be done.".to_owned(),
            left => format!("Graphiti does not list {} yet; the next sync looks again.", count(left, "episode")),
        };
        let Status { pending_jobs, undelivered, unconfirmed, unembedded, .. } = status;
        let summary = json!({"pending_jobs": pending_jobs, "undelivered": undelivered, "unconfirmed": unconfirmed, "unembedded": unembedded, "problems": problems});
        console.tell(&summary, line)?;
        console.fail_on(&problems)
    }
}

pub fn status(console: &Console) -> Result<()> {
    let status = crate::status::status(&super::workspace()?)?;
    let Status { llm, .. } = &status;
    let server = status.graphiti_url.as_deref().unwrap_or("none");
    let mut rows = vec![
        ("Project", status.group_id.to_string()),
        (
            "Stored",
            [
                (status.episodes, "episode"),
                (status.passages as usize, "passage"),
                (status.entities, "entity"),
                (status.facts, "fact"),
            ]
            .map(|(n, noun)| count(n, noun))
            .join(", "),
        ),
        ("Pending", format!("{}, {} to embed", count(status.pending_jobs, "job"), count(status.unembedded, "passage"))),
        ("Search", status.embedder.as_ref().map_or("keywords only".into(), |name| format!("keywords and {name}"))),
        (
            "Distiller",
            format!(
                "{}; today {} of {} calls, {} of {} tokens",
                llm.provider, llm.today.calls, llm.daily_calls, llm.today.tokens, llm.daily_tokens
            ),
        ),
    ];
    rows.extend(llm.ledger.iter().map(|day| {
        ("", format!("{}: {}, {}", day.date, count(day.spent.calls, "call"), count(day.spent.tokens, "token")))
    }));
    rows.extend(status.parked_jobs.iter().map(|job| {
        ("Parked", format!("job {}: {}. Run `pbg sync --retry`", job.number, job.error.as_deref().unwrap_or("")))
    }));
    rows.push((
        "Graphiti",
        match status.undelivered + status.pending_removals {
            0 => server.to_owned(),
            _ => format!(
                "{server}; {} undelivered ({} unconfirmed), {} to remove",
                status.undelivered, status.unconfirmed, status.pending_removals
            ),
        },
    ));
    rows.extend(status.unsent.iter().map(|(group, number)| {
        ("", format!("{} of {group} stayed here; `pbg sync --send {group}` shares them", count(*number, "episode")))
    }));
    rows.extend(status.paused.iter().map(|place| ("Paused", place.clone())));
    let width = status.counts.iter().map(|one| one.group_id.as_str().len()).max().unwrap_or(0);
    let counts =
        status.counts.iter().map(|one| format!("  {:width$}  {:19} {:>7}", one.group_id, one.channel, one.episodes));
    let rows =
        rows.iter().map(|(name, value)| format!("{}{} {}", bold(name), " ".repeat(10 - name.len()), plain(value)));
    console.report(&status, || {
        rows.chain((width > 0).then(|| format!("\n{}", bold("Episodes by group and channel")))).chain(counts).collect()
    })
}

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
        let Workspace { config, store, project: before, .. } = super::workspace()?;
        let place = config.place(None);
        if self.set.is_some() || self.reset {
            scope::assign(&store, &place, self.set)?;
        }
        let project = scope::project_of(&store, &place)?;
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
        let Workspace { store, project, .. } = super::workspace()?;
        let group = self.group_id.or(self.project.then_some(project));
        if paused {
            store.begin_pause(group.as_ref(), pause::now())?
        } else {
            store.end_pause(group.as_ref(), pause::now())?
        }
        let places = pause::places(&store)?;
        let line = if places.is_empty() {
            "pbg is running.".into()
        } else {
            format!("Paused: {}. What is said until `pbg resume` is never captured.", places.join(", "))
        };
        console.tell(&json!({"paused": places}), line)
    }
}

/// Merge clear duplicates, archive cold memories and flag contradictions. The worker does this daily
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
        let workspace = super::workspace()?;
        let (store, settings) = (&workspace.store, &workspace.config.settings);
        let findings = curate::plan(store, &self.within.scope(&workspace), settings, Time(i64::MIN), usize::MAX)?;
        if !self.dry_run {
            curate::apply(store, &findings, settings)?;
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
            _ => "`pbg restore ID` undoes a step, and `pbg conflicts` shows the contradictions.",
        };
        console.report(&json!({"findings": findings, "dry_run": self.dry_run}), || {
            findings.iter().map(line).chain([ending.into()]).collect()
        })
    }
}
