//! `brief` and `promote`.

use anyhow::Result;
use serde_json::json;

use super::console::{Console, plain};
use super::{context, editor};
use crate::base::progress::Progress;
use crate::base::text::{count, headline};
use crate::extract::tidy;
use crate::memory::brief::{self, editing};
use crate::memory::builtin::promote;
use crate::memory::workspace::Workspace;
use crate::model::Group;

/// Show this project on one page: rules, decisions, what was turned down, quirks and open work
#[derive(clap::Args)]
pub struct Brief {
    /// Open the page in your editor, to correct, archive and add memories
    #[arg(long)]
    edit: bool,
    /// Make the edit's changes without asking
    #[arg(long, short, requires = "edit")]
    yes: bool,
    /// Have the model merge repeats and retire what is over now. It does so daily
    #[arg(long, conflicts_with_all = ["edit", "group_id"])]
    tidy: bool,
    /// Another project's page
    #[arg(long, value_name = "GROUP")]
    group_id: Option<Group>,
}

impl Brief {
    pub fn run(self, console: &Console) -> Result<()> {
        let workspace = context::workspace()?;
        if self.group_id.is_none() {
            workspace.keep_to_this_folder()?;
        }
        let project = self.group_id.unwrap_or_else(|| workspace.project.clone());
        workspace.store.check_reach(&project)?;
        if self.tidy {
            return tidy_now(console, &workspace);
        }
        let page = brief::Brief::of(&workspace, &project)?;
        if self.edit {
            return edit(console, &workspace, &page, self.yes);
        }
        console.tell(&page, plain(page.markdown().trim_end()))?;
        if page.is_empty() {
            console.say("Nothing is settled here yet. It fills as you talk, or with `pbg brief --edit`.");
        }
        if !page.tidied.is_empty() && !console.json {
            let ids: Vec<_> = page.tidied.iter().map(|line| line.id.as_str()).collect();
            console.say(&format!(
                "\nPut away this week: {}. `pbg why ID` says why, and `pbg restore ID` undoes it.",
                headline(&ids.join(" "), 100)
            ));
        }
        Ok(())
    }
}

fn tidy_now(console: &Console, workspace: &Workspace) -> Result<()> {
    let steps = tidy::now(workspace, &workspace.project, &workspace.config.place(None).folder)?;
    workspace.wake_worker();
    let lines = steps
        .iter()
        .map(|step| format!("{:6}  {}  for {}: “{}”", step.action, step.id, step.by, headline(&step.quote, 120)));
    let ending = format!("{} put away. `pbg restore ID` undoes each.", count(steps.len(), "note"));
    console.report(&json!({"changes": steps}), || lines.chain([ending]).collect())
}

fn edit(console: &Console, workspace: &Workspace, page: &brief::Brief, yes: bool) -> Result<()> {
    let opened = page.for_editing();
    let mut saved = opened.clone();
    let steps = loop {
        saved = editor::edit(&workspace.config, &saved)?;
        let error = match review(console, workspace, &page.group_id, editing::plan(&opened, &saved), yes) {
            Ok(steps) => break steps,
            Err(error) => error,
        };
        if yes || !console.agrees(false, &format!("{error:#}. Edit it again?")).unwrap_or(false) {
            let typed: Vec<_> = saved.lines().filter(|line| !opened.lines().any(|old| old == *line)).collect();
            console.say(&format!("\nWhat you typed:\n{}", typed.join("\n")));
            return Err(error);
        }
    };
    workspace.take_notices().iter().for_each(|notice| console.say(notice));
    workspace.wake_worker();
    console.tell(&json!({"changes": steps}), format!("{} made.", count(steps.len(), "change")))
}

/// Shows the changes, and makes them after a yes. Returns those that were made.
fn review(
    console: &Console,
    workspace: &Workspace,
    project: &Group,
    steps: Result<Vec<editing::Step>>,
    yes: bool,
) -> Result<Vec<editing::Step>> {
    let steps = steps?;
    steps.iter().for_each(|step| console.say(&step.to_string()));
    if steps.is_empty() || !console.agrees(yes, "Make these changes?")? {
        return Ok(Vec::new());
    }
    editing::apply(workspace, project, &steps).map(|()| steps)
}

/// Write a memory into CLAUDE.md, or into a rule file for some paths
#[derive(clap::Args)]
pub struct Promote {
    id: String,
    /// Put it into a file under .claude/rules that is loaded for this glob; may be repeated
    #[arg(long, value_name = "GLOB")]
    path: Vec<String>,
    /// Only show the diff
    #[arg(long)]
    dry_run: bool,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
}

impl Promote {
    pub fn run(self, console: &Console) -> Result<()> {
        let workspace = context::workspace()?;
        let promotion = promote::plan(&workspace, &self.id, &self.path, &workspace.config.place(None).folder)?;
        let file = promotion.file.display();
        if promotion.diff.is_empty() {
            return console.tell(&promotion, format!("{file} says that already."));
        }
        console.tell(&promotion, plain(promotion.diff.trim_end()))?;
        if !self.dry_run && console.confirm(self.yes, "Write this?")? {
            promotion.apply()?;
            console.say(&format!("Written to {file}. The hooks no longer say it where that file is loaded."));
        }
        Ok(())
    }
}
