//! `log` and `told`: what was worked on, and what the hooks said meanwhile.

use anyhow::Result;
use serde_json::json;

use super::console::{Console, bold, dim, labels, wrapped};
use super::context::{self, Narrowed, Within};
use crate::base::progress::Progress;
use crate::base::text::{count, headline, one_line};
use crate::memory::{heard, log};
use crate::model::Filter;

const HANDOFF_CHARACTERS: usize = 360;

/// List conversations, the latest first, with where each left its work
#[derive(clap::Args)]
pub struct Log {
    #[command(flatten)]
    narrowed: Narrowed,
    #[command(flatten)]
    within: Within,
    /// At most this many; 0 is all [default: 10, or all with a filter or --json]
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,
}

impl Log {
    pub fn run(self, console: &Console) -> Result<()> {
        let (workspace, filter) = (context::workspace()?, Filter::from(self.narrowed));
        let limit = self.limit.unwrap_or(if filter.narrows() || console.json { 0 } else { 10 });
        let entries = log::conversations(
            &workspace,
            &self.within.scope(&workspace)?,
            &filter,
            if limit == 0 { usize::MAX } else { limit },
        )?;
        if entries.is_empty() && !console.json {
            let hint = if self.within.all_groups { "" } else { " --all-groups also lists the other projects'." };
            let none =
                if filter.narrows() { "There is no such conversation." } else { "No conversation is kept here yet." };
            console.say(&format!("{none}{hint}"));
        }
        let entry = |entry: &log::Entry| {
            let project = Some(entry.group_id.to_string()).filter(|_| entry.group_id != workspace.project);
            let about: Vec<_> = project.into_iter().chain(entry.branch.clone()).chain([entry.id.clone()]).collect();
            // Its name is its task already.
            let left =
                entry.handoff.as_deref().map(|text| text.split_once(" Left at: ").map_or(text, |(_, left)| left));
            let left =
                left.map(|text| format!("{}\n", wrapped(&headline(text, HANDOFF_CHARACTERS)))).unwrap_or_default();
            format!(
                "{}  {}  {}\n{left}  {}\n",
                entry.time.date(),
                bold(&entry.name),
                dim(about.join(" · ")),
                dim(&entry.resume)
            )
        };
        console.report(&json!({"conversations": entries}), || entries.iter().map(entry).collect())
    }
}

/// Show what the hooks told a conversation, and why
#[derive(clap::Args)]
pub struct Told {
    /// A session id, its beginning, or the id that `pbg log` shows [default: this project's newest]
    #[arg(long, value_name = "ID")]
    session: Option<String>,
}

impl Told {
    pub fn run(self, console: &Console) -> Result<()> {
        let workspace = context::workspace()?;
        let Some(listener) = heard::chosen(&workspace, self.session.as_deref())? else {
            let whom = if self.session.is_some() { "No such conversation has" } else { "No conversation here has" };
            return console.tell(&json!({"told": []}), format!("{whom} been told anything."));
        };
        let lines = heard::of(&workspace, &listener.session)?;
        console.report(&json!({"told": lines, "second_look": listener.looks}), || {
            let mut about = format!(
                "{} · {} · {}",
                listener.session,
                count(listener.lines, "line"),
                count(listener.characters, "character")
            );
            if listener.looks.calls > 0 {
                let looks = listener.looks;
                about += &format!(" · {} with {}", count(looks.calls, "second look"), count(looks.picks, "pick"));
            }
            let mut out =
                vec![format!("{}  {}", bold(listener.name.as_deref().unwrap_or("A running conversation")), dim(about))];
            for same in lines.chunk_by(|a, b| (a.time, &a.event) == (b.time, &b.event)) {
                let prompt = match &same[0].prompt {
                    Some(prompt) => format!("  “{}”", one_line(prompt)),
                    None if ["user-prompt", "second-look"].contains(&same[0].event.as_str()) => {
                        dim("  (the prompt shows once its turn has been captured)")
                    }
                    None => String::new(),
                };
                out.push(format!("\n{}{prompt}", dim(format!("{} {}", same[0].time, same[0].event))));
                out.extend(same.iter().map(|line| {
                    format!(
                        "{}\n    {}{}",
                        wrapped(&format!("[{}] {}", line.id, line.text)),
                        dim(format!("because {}", line.reason)),
                        labels(&line.labels)
                    )
                }));
            }
            out.push(String::new());
            out.push(dim(
                "`pbg update ID TEXT` corrects a line, `pbg unhelpful ID` silences it, and `pbg forget ID` removes it.",
            ));
            out
        })
    }
}
