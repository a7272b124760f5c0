//! `join`, and the question about a vanished folder that setup and `ingest sessions` ask too.

use std::io::IsTerminal;

use anyhow::Result;
use serde_json::json;

use super::console::Console;
use super::context;
use crate::base::progress::Progress;
use crate::base::text::count;
use crate::base::usage::require;
use crate::graphiti::delivery;
use crate::memory::joining::{Answer, Doubt, orphans};
use crate::memory::pause::Pauses;
use crate::memory::workspace::Workspace;
use crate::model::{Group, Scope};

/// How often a question is put to input that never gives a usable answer.
const TRIES: usize = 5;

/// Merge the groups of deleted worktrees and old folders into their projects
#[derive(clap::Args)]
pub struct Join {
    /// Join these groups, whatever the evidence [default: those that the evidence shows]
    #[arg(value_name = "GROUP", requires = "to")]
    groups: Vec<Group>,
    /// The project that they join
    #[arg(long, value_name = "ID", requires = "groups")]
    to: Option<Group>,
    /// Show the plan, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Join what is clear without asking, and leave the rest apart
    #[arg(long, short)]
    yes: bool,
}

impl Join {
    pub fn run(self, console: &Console) -> Result<()> {
        let workspace = context::unconfined()?;
        if let Some(to) = self.to.clone() {
            let known = workspace.store.groups(&Scope::All)?;
            for group in &self.groups {
                require!(known.contains(group), "there is no group {group}: `pbg status` lists the groups");
            }
            let is_claimed = workspace.store.claims()?.iter().any(|claim| claim.group == to);
            require!(
                is_claimed || known.contains(&to) || to == workspace.project || to.is_reserved(),
                "there is no project {to}: `pbg status` lists the groups"
            );
            let join = orphans::Join { from: self.groups.clone(), to };
            return self
                .finish(&workspace, console, std::slice::from_ref(&join), &[], || orphans::join(&workspace, &join));
        }
        let plan = orphans::plan(&workspace, &|doubt| ask(console, self.yes || self.dry_run, doubt))?;
        self.finish(&workspace, console, &plan.joins(&workspace)?, &plan.unclear, || plan.carry_out(&workspace))
    }

    fn finish(
        &self,
        workspace: &Workspace,
        console: &Console,
        joins: &[orphans::Join],
        unclear: &[Doubt],
        carry_out: impl FnOnce() -> Result<usize>,
    ) -> Result<()> {
        for orphans::Join { from, to } in joins {
            console.say(&format!("Into {to}: {}", from.iter().map(Group::as_str).collect::<Vec<_>>().join(", ")));
        }
        unclear.iter().for_each(|doubt| console.say(&doubt.to_string()));
        let groups = count(joins.iter().map(|join| join.from.len()).sum(), "group");
        if !console.confirm(self.yes || self.dry_run || joins.is_empty(), &format!("Join {groups}?"))? {
            return Ok(());
        }
        let moved = if self.dry_run { 0 } else { carry_out()? };
        for to in joins.iter().map(|join| &join.to).filter(|_| !self.dry_run) {
            if Pauses::of(&workspace.store, to)?.in_force() || workspace.store.is_left_out(to)? {
                console
                    .say(&format!("Note: {to} is paused or left out, as a part of it was. `pbg status` says which."));
            }
        }
        if moved > 0 {
            delivery::remove_now(&workspace.config, &workspace.store)?.iter().for_each(|notice| console.say(notice));
            workspace.wake_worker();
        }
        let line = match joins {
            [] => "Nothing was joined.".into(),
            _ if self.dry_run => format!("Dry run: {groups} would be joined."),
            _ => format!("Joined {groups}, with {}.", count(moved, "episode")),
        };
        console.tell(&json!({"joins": joins, "unclear": unclear, "moved": moved, "dry_run": self.dry_run}), line)
    }
}

/// Only a person at a terminal is asked: a script's answers were not written for this question.
pub fn ask(console: &Console, unasked: bool, doubt: &Doubt) -> Result<Answer> {
    if unasked || !std::io::stdin().is_terminal() {
        return Ok(Answer::Open);
    }
    let Doubt { folder, conversations, candidates } = doubt;
    console.say(&format!(
        "{} is gone, and had {}. It may be part of:",
        folder.display(),
        count(*conversations, "conversation")
    ));
    for (nth, one) in candidates.iter().enumerate() {
        console.say(&format!("  {}. {} in {}: {}", nth + 1, one.name, one.folder.display(), one.evidence));
    }
    let answer =
        until_understood(console, "Type its number, or Enter to keep it apart:", |answer| match answer.parse() {
            Ok(number) if (1..=candidates.len()).contains(&number) => Ok(Answer::Join(number - 1)),
            _ if ["", "n", "no"].contains(&answer) => Ok(Answer::Apart),
            _ => anyhow::bail!("that is none of the numbers"),
        })?;
    Ok(answer.unwrap_or(Answer::Open))
}

/// Asks again after an answer that `read` refuses. `None` if no usable one came.
pub fn until_understood<T>(console: &Console, question: &str, read: impl Fn(&str) -> Result<T>) -> Result<Option<T>> {
    for _ in 0..TRIES {
        let Some(answer) = console.ask(question)? else { break };
        match read(&answer) {
            Ok(value) => return Ok(Some(value)),
            Err(error) => console.say(&format!("Sorry, {error}.")),
        }
    }
    console.say("");
    Ok(None)
}
