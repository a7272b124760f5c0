//! `remember`, and the commands that change a memory.

use std::io::Read;

use anyhow::{Context, Result};
use serde_json::json;

use super::console::{Console, bold, dim, labels};
use super::context::{self, Within};
use super::rows::{self, report_remembered};
use crate::base::input;
use crate::base::progress::Progress;
use crate::base::text::{count, headline};
use crate::base::time::Time;
use crate::base::usage::require;
use crate::graphiti::delivery;
use crate::memory::revise::conflicts::{Conflict, Side};
use crate::memory::revise::edit::{self, Edit, Note};
use crate::memory::revise::{conflicts, pins, relocate};
use crate::memory::story::{Listed, Shown};
use crate::memory::workspace::Workspace;
use crate::model::{Category, Channels, Episode, Group, Scope};
use crate::search::target;
use crate::store::Selection;

/// Keep a note
#[derive(clap::Args)]
pub struct Remember {
    /// The note, or - to read it from standard input
    #[arg(required = true)]
    text: Vec<String>,
    /// A title [default: its first words]
    #[arg(long)]
    name: Option<String>,
    /// The group to keep it in [default: this project]
    #[arg(long, value_name = "GROUP")]
    group_id: Option<Group>,
    /// Show it at the start of every conversation: in every project, or with --group-id in that one
    #[arg(long)]
    pin: bool,
    /// The id of a memory that it corrects; may be repeated
    #[arg(long, value_name = "ID")]
    supersedes: Vec<String>,
    /// From 1 to 10
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=10))]
    importance: Option<u8>,
    /// When it became true [default: now]
    #[arg(long, value_name = "DATE")]
    at: Option<Time>,
    /// What it is for: decision, cause, preference, quirk, howto, rejected, open, handoff or fix
    #[arg(long)]
    category: Option<Category>,
    /// The git branch that it belongs to [default for a handoff: the current one]
    #[arg(long)]
    branch: Option<String>,
}

impl Remember {
    pub fn run(self, console: &Console) -> Result<()> {
        let mut text = self.text.join(" ");
        if text == "-" {
            let mut bytes = Vec::new();
            std::io::stdin().take(65 << 20).read_to_end(&mut bytes)?;
            text = input::decode(&bytes).context("standard input is not text")?.trim().to_owned();
        }
        require!(!text.trim().is_empty(), "the note is empty: say what to remember");
        let group = self.group_id.or(self.pin.then(Group::pins));
        remember(
            console,
            Note {
                text,
                name: self.name,
                group,
                supersedes: self.supersedes,
                importance: self.importance,
                time: self.at,
                category: self.category,
                branch: self.branch,
                pinned: self.pin,
            },
        )
    }
}

/// Correct a memory. The old text is retired, and kept in its history
#[derive(clap::Args)]
pub struct Update {
    id: String,
    text: String,
    /// A title [default: its first words]
    #[arg(long)]
    name: Option<String>,
}

impl Update {
    pub fn run(self, console: &Console) -> Result<()> {
        let workspace = context::workspace()?;
        let stored = edit::correct(&workspace, &self.id, self.text, self.name)?;
        finish(console, &workspace);
        report_remembered(console, &stored)
    }
}

fn remember(console: &Console, note: Note) -> Result<()> {
    let workspace = context::workspace()?;
    let stored = edit::remember(&workspace, note)?;
    finish(console, &workspace);
    report_remembered(console, &stored)
}

fn finish(console: &Console, workspace: &Workspace) {
    workspace.take_notices().iter().for_each(|notice| console.say(notice));
    workspace.wake_worker();
}

fn report_changed(console: &Console, episode: &Episode) -> Result<()> {
    console.tell(&Listed::from(episode), rows::row(episode))
}

/// With --json, one memory is given as itself, and several as a list.
fn report_all(console: &Console, episodes: &[Episode]) -> Result<()> {
    if let [one] = episodes {
        return report_changed(console, one);
    }
    console.report(&json!({"episodes": episodes.iter().map(Listed::from).collect::<Vec<_>>()}), || {
        episodes.iter().map(rows::row).collect()
    })
}

pub fn change(console: &Console, ids: &[String], change: Edit, at: Option<Time>) -> Result<()> {
    report_all(console, &edit::change_all(&context::workspace()?, ids, change, at)?)?;
    if change == Edit::Unhelpful && !console.json {
        console.say("The hooks no longer volunteer this. A search still finds it, and --undo takes the mark off.");
    }
    Ok(())
}

/// Show a memory or a turn at the start of every conversation
#[derive(clap::Args)]
pub struct Pin {
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
    /// Only in this project, instead of everywhere
    #[arg(long)]
    project: bool,
    /// Only in the projects that read this group
    #[arg(long, value_name = "GROUP", conflicts_with = "project")]
    group_id: Option<Group>,
}

impl Pin {
    pub fn run(self, console: &Console) -> Result<()> {
        for_each(console, &self.ids, |workspace, id| {
            pins::pin(workspace, id, self.group_id.as_ref().or(self.project.then_some(&workspace.project)))
        })
    }
}

pub fn unpin(console: &Console, ids: &[String]) -> Result<()> {
    for_each(console, ids, pins::unpin)
}

fn for_each(console: &Console, ids: &[String], change: impl Fn(&Workspace, &str) -> Result<Episode>) -> Result<()> {
    let workspace = context::workspace()?;
    let changed =
        workspace.store.transaction(|| ids.iter().map(|id| change(&workspace, id)).collect::<Result<Vec<_>>>())?;
    finish(console, &workspace);
    report_all(console, &changed)
}

pub fn merge(console: &Console, ids: &[String]) -> Result<()> {
    report_changed(console, &edit::merge(&context::workspace()?, ids)?)
}

pub fn split(console: &Console, id: &str, parts: &[String]) -> Result<()> {
    let workspace = context::workspace()?;
    let stored = edit::split(&workspace, id, parts)?;
    workspace.wake_worker();
    report_all(console, &stored)
}

pub fn conflicts(console: &Console, within: &Within) -> Result<()> {
    let workspace = context::workspace()?;
    let conflicts = conflicts::all(&workspace, &within.scope(&workspace)?)?;
    let side = |one: &Shown| {
        let about = dim(format!("{} {} {}", one.episode.time.date(), one.episode.group, one.episode.source));
        let marks = [one.labels(), Vec::from_iter(one.episode.is_pin().then_some("pinned"))].concat();
        format!("  {}  {}{}  {about}", one.id, headline(&one.text, 300), labels(&marks))
    };
    let ending = if conflicts.is_empty() {
        "There are no conflicts."
    } else {
        "`pbg resolve ID` says which one holds, and `pbg resolve ID --and ID` that both do."
    };
    let pair = |one: &Conflict| {
        let standing = match &one.standing {
            Side::Memory(memory) => side(memory),
            Side::Line(line) => {
                let advice = format!("{}: edit it, or `pbg expire {}`", line.name, one.claim.id);
                format!("  {}  {}  {}", line.id, headline(&line.text, 300), dim(advice))
            }
        };
        format!("{}\n{standing}\n{}\n", bold(one.kind.as_str()), side(&one.claim))
    };
    console.report(&json!({"conflicts": conflicts}), || conflicts.iter().map(pair).chain([ending.into()]).collect())
}

/// Settle a conflict in favour of one memory
#[derive(clap::Args)]
pub struct Resolve {
    /// The memory that holds
    id: String,
    /// The one that it retires, if it is in conflict with several; may be repeated
    #[arg(long, value_name = "ID")]
    over: Vec<String>,
    /// Retire neither: this one holds too
    #[arg(long, value_name = "ID", conflicts_with = "over")]
    and: Option<String>,
}

impl Resolve {
    pub fn run(self, console: &Console) -> Result<()> {
        let workspace = context::workspace()?;
        if let Some(other) = &self.and {
            conflicts::reconcile(&workspace, &self.id, other)?;
            finish(console, &workspace);
            return console.tell(&json!({"id": self.id, "retired": []}), format!("{} and {other} both hold.", self.id));
        }
        let settled = conflicts::resolve(&workspace, &self.id, &self.over)?;
        finish(console, &workspace);
        console.tell(&settled, format!("{} holds, and retires {}.", settled.id, settled.retired.join(", ")))
    }
}

/// Move episodes to another group
#[derive(clap::Args)]
pub struct Move {
    /// The episodes to move
    #[arg(required_unless_present = "from")]
    ids: Vec<String>,
    /// Move all of this group instead
    #[arg(long, value_name = "GROUP", conflicts_with = "ids")]
    from: Option<Group>,
    /// With --from, only what came by this channel
    #[arg(long, requires = "from")]
    channel: Option<Channels>,
    /// The group to move them to; initial_ingest pins them
    #[arg(long, alias = "group-id", value_name = "GROUP")]
    to: Group,
    /// Move a whole group without asking
    #[arg(long, short)]
    yes: bool,
}

impl Move {
    pub fn run(self, console: &Console) -> Result<()> {
        let workspace = context::workspace()?;
        let store = &workspace.store;
        let episodes = match &self.from {
            Some(from) => store.episodes(
                &Scope::one(from),
                &Selection { channels: self.channel.unwrap_or_default().0, ..Selection::listed() },
            )?,
            None => self.ids.iter().map(|id| Ok(target::find(store, id)?.episode)).collect::<Result<_>>()?,
        };
        let question = format!("Move {} to {}?", count(episodes.len(), "episode"), self.to);
        if !console.confirm(self.yes || self.from.is_none() || episodes.is_empty(), &question)? {
            return Ok(());
        }
        let moved = relocate::relocate(&workspace, &episodes, &self.to)?;
        delivery::remove_now(&workspace.config, store)?.iter().for_each(|notice| console.say(notice));
        workspace.wake_worker();
        console.tell(&json!({"moved": moved}), format!("Moved {} to {}.", count(moved, "episode"), self.to))
    }
}
