//! `ingest`, and the options and report that `import` shares with it.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::console::{Console, dim};
use super::{context, extract, join};
use crate::base::files;
use crate::base::progress::Progress;
use crate::base::text::{count, headline};
use crate::memory::ingest::{Ingest, Report};
use crate::model::{Channel, Group, Scope};
use crate::sources::{email, folder, git, magento, sessions, slack, tickets};

#[derive(clap::Subcommand)]
pub enum Source {
    /// Markdown, reStructuredText and text files, by section
    Folder(With<folder::Options>),
    /// The commits of a checkout that explain something
    Git(With<git::Options>),
    /// A Slack export, by channel and day
    Slack(With<slack::Options>),
    /// GitHub issues and pull requests, through gh
    Tickets(With<tickets::Options>),
    /// Mail from IMAP or from files, by thread
    Email(Box<With<email::Options>>),
    /// The documented modules of a Magento 2 project
    MagentoModules(With<magento::Options>),
    /// The transcripts of Claude Code, Codex and Gemini CLI, each into its project
    Sessions(With<sessions::Options>),
}

/// A source's options, and those that every source has.
#[derive(clap::Args)]
#[command(args_override_self = true)]
pub struct With<T: clap::Args> {
    #[command(flatten)]
    options: T,
    /// The group to write to [default: this project]
    #[arg(long, value_name = "GROUP")]
    group_id: Option<Group>,
    /// The Graphiti server to send it to [default: the one that is set]
    #[arg(long)]
    url: Option<String>,
    /// Show the plan and what each filter dropped, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Read everything again, whatever earlier runs got to. Nothing is stored twice
    #[arg(long)]
    reingest: bool,
    /// Then extract entities and facts, after a quote of the cost
    #[arg(long)]
    extract: bool,
    /// Accept that quote
    #[arg(long, short)]
    yes: bool,
    #[arg(long, hide = true)]
    state_file: Option<PathBuf>,
}

impl Source {
    pub fn run(self, console: &Console) -> Result<()> {
        match self {
            Self::Folder(with) => with.run(console, &[Channel::FolderDoc], folder::read),
            Self::Git(mut with) => {
                if let Some(path) = with.options.path.as_ref().filter(|_| with.group_id.is_none()) {
                    with.group_id = Some(context::project_at(&files::existing(Some(path))?)?);
                }
                with.run(console, &[Channel::Git], git::read)
            }
            Self::Slack(with) => with.run(console, &[Channel::SlackPermalinked, Channel::SlackOpaque], slack::read),
            Self::Tickets(with) => with.run(console, &[Channel::Tickets], tickets::read),
            Self::MagentoModules(with) => with.run(console, &[Channel::MagentoModule], magento::read),
            Self::Email(mut with) => {
                with.options.suggestions_in =
                    files::folder_of(with.state_file.as_deref().unwrap_or(".".as_ref())).to_owned();
                with.run(console, &[Channel::Email], email::read)
            }
            Self::Sessions(mut with) => {
                with.options.share |= with.url.is_some();
                with.run(console, &[Channel::Sessions], |ingest, options| {
                    let ask = |doubt: &_| join::ask(console, with.yes || with.dry_run, doubt);
                    sessions::read_asking(ingest, options, with.group_id.is_some(), &ask)
                })
            }
        }
    }
}

impl<T: clap::Args> With<T> {
    fn run(
        &self,
        console: &Console,
        channels: &[Channel],
        read: impl FnOnce(&mut Ingest, &T) -> Result<()>,
    ) -> Result<()> {
        let workspace = context::workspace_at(self.url.as_deref())?;
        if self.state_file.is_some() {
            console.say("--state-file is no longer needed: the store itself knows what has been ingested.");
        }
        let mut ingest = Ingest::new(&workspace, self.group_id.clone(), self.dry_run, console)?;
        ingest.from_scratch = self.reingest;
        let scope = if channels == [Channel::Sessions] && self.group_id.is_none() {
            Scope::All
        } else {
            Scope::one(&ingest.group)
        };
        let report = ingest.run(|ingest| read(ingest, &self.options))?;
        let outcome = summarise(console, &report);
        if channels == [Channel::Email] && !console.json && !self.dry_run {
            // The Python plugin's cron wrapper reads this line.
            console.tell(&(), format!("WRITTEN={}", report.added + report.updated))?;
        }
        if self.extract && !self.dry_run {
            console.fail_on(&extract::after_ingest(console, &workspace, &scope, channels, self.yes)?)?;
        }
        outcome
    }
}

/// Prints a report, and fails if any item did.
pub fn summarise(console: &Console, report: &Report) -> Result<()> {
    report.notices.iter().for_each(|notice| console.say(notice));
    report.failures.iter().for_each(|failure| console.say(&format!("Failed: {failure}")));
    console.report(report, || {
        let planned = report.plan.iter().filter(|_| report.dry_run);
        let mut lines: Vec<_> = planned
            .map(|one| format!("  {}  {}", headline(&one.name, 80), dim(format!("{} · {}", one.group_id, one.source))))
            .collect();
        let more = (report.added + report.updated).saturating_sub(report.plan.len());
        if report.dry_run && more > 0 {
            lines.push(format!("  and {more} more"));
        }
        lines.extend(report.dropped.iter().map(|(reason, number)| format!("Left out, {reason}: {number}")));
        lines.push(report.to_string());
        lines
    })?;
    ensure!(
        report.failed == 0,
        "{} failed; the rest was {}",
        count(report.failed, "item"),
        if report.dry_run { "read" } else { "stored" }
    );
    Ok(())
}
