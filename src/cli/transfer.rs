//! `export`, `import` and `snapshot`.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::json;

use super::console::{Console, bold, dim, plain};
use super::{context, ingest, recall};
use crate::base::files;
use crate::base::progress::Progress;
use crate::base::text::{count, headline};
use crate::base::usage::{BadInput, require};
use crate::config::Config;
use crate::memory::ingest::Ingest;
use crate::model::{self, Group, Scope};
use crate::recall::frame;
use crate::recall::snapshot;
use crate::search::Query;
use crate::transfer::envelope::{self, Keys, Lock};
use crate::transfer::export::{self, Format};
use crate::transfer::{graphml, import, markdown};

/// Write out the memory, as JSON Lines that `import` restores exactly or in another format
#[derive(clap::Args)]
pub struct Export {
    /// jsonl, markdown (a folder for Obsidian), graphml, profile or events
    #[arg(long, default_value = "jsonl")]
    format: Format,
    /// The file or, for markdown, the new folder [default: standard output]
    #[arg(long, short, value_name = "PATH")]
    output: Option<PathBuf>,
    /// Only this group; may be repeated [default: all]
    #[arg(long = "group-id", value_name = "GROUP")]
    groups: Vec<Group>,
    /// Compress it. An output named .gz or .gz.age always is
    #[arg(long)]
    gzip: bool,
    /// Encrypt it with age, by a passphrase that is asked for or taken from PB_GRAPHITI_PASSPHRASE
    #[arg(long, conflicts_with = "recipients")]
    encrypt: bool,
    /// Encrypt it with age, to this public key; may be repeated
    #[arg(long = "recipient", value_name = "KEY")]
    recipients: Vec<String>,
}

pub(super) fn passphrase(config: &Config, repeat: bool) -> Result<String> {
    if let Some(passphrase) = config.environment.get("PB_GRAPHITI_PASSPHRASE") {
        return Ok(passphrase.to_owned());
    }
    let terminal = ::console::Term::stderr();
    require!(terminal.is_term(), "there is no terminal to ask for the passphrase: set PB_GRAPHITI_PASSPHRASE");
    let ask = |question: &str| terminal.write_str(question).and_then(|()| terminal.read_secure_line());
    let passphrase = ask("Passphrase: ")?;
    require!(
        !passphrase.is_empty() && (!repeat || ask("Once more: ")? == passphrase),
        "the passphrase was empty or mistyped: try again"
    );
    Ok(passphrase)
}

impl Export {
    pub fn run(self, console: &Console) -> Result<()> {
        let workspace = context::workspace()?;
        let (store, format) = (&workspace.store, self.format);
        let known = store.groups(&Scope::All)?;
        for group in self.groups.iter().filter(|group| !known.contains(group)) {
            console.say(&format!("The group {group} holds nothing: `pbg status` lists the groups."));
        }
        self.groups.iter().try_for_each(|group| store.check_reach(group))?;
        let scope =
            if self.groups.is_empty() && !workspace.is_confined() { Scope::All } else { workspace.scope(&self.groups) };
        let name = self.output.as_ref().map(|path| path.to_string_lossy().to_lowercase()).unwrap_or_default();
        let gzip = self.gzip || name.trim_end_matches(".age").ends_with(".gz");
        let lock = match self.recipients {
            keys if !keys.is_empty() => Lock::Recipients(keys),
            _ if self.encrypt || name.ends_with(".age") => Lock::Passphrase(passphrase(&workspace.config, true)?),
            _ => Lock::None,
        };
        let real = |path: &Path| path.canonicalize().ok();
        require!(
            self.output.as_deref().and_then(real) != real(&workspace.config.home.database()),
            "that is the store itself: give another --output"
        );
        let is_text = !gzip && matches!(lock, Lock::None);
        let write = |out: &mut dyn Write| {
            envelope::wrap(out, gzip, lock, |out| match format {
                Format::GraphMl => graphml::write(store, &scope, out),
                _ => export::write(store, &scope, format, out),
            })
        };
        let written = match self.output.as_ref().filter(|path| path.as_os_str() != "-") {
            folder if format == Format::Markdown => {
                require!(is_text, "a folder of Markdown cannot be compressed or encrypted: leave those flags out");
                markdown::write(
                    store,
                    &scope,
                    folder.ok_or_else(|| BadInput("Markdown needs a folder: give --output".into()))?,
                )?
            }
            Some(file) => files::publish_with(file, true, write)?,
            None => {
                require!(
                    is_text || !io::stdout().is_terminal(),
                    "this output is not text: give --output, or redirect it"
                );
                return write(&mut io::stdout().lock()).map(drop);
            }
        };
        let noun = match format {
            Format::GraphMl => "entity",
            Format::Events => "event",
            _ => "episode",
        };
        let path = self.output.unwrap_or_default();
        console.tell(
            &json!({"path": path, "written": written}),
            format!("Wrote {} to {}.", count(written, noun), path.display()),
        )
    }
}

/// Read an export, JSON Lines of add_memory arguments, Claude Code's memory folders, or the graph of CORE or the MCP memory server
#[derive(clap::Args)]
pub struct Import {
    /// A file, a folder of Markdown notes, or - for standard input
    file: PathBuf,
    /// The group for what names none [default: this project]
    #[arg(long, value_name = "GROUP")]
    group_id: Option<Group>,
    /// The age key for a file that was encrypted to one
    #[arg(long, value_name = "FILE")]
    identity: Option<PathBuf>,
    /// Show the plan, and write nothing
    #[arg(long)]
    dry_run: bool,
}

impl Import {
    pub fn run(self, console: &Console) -> Result<()> {
        let workspace = context::workspace()?;
        let keys = Keys { identity: self.identity.as_deref(), passphrase: &|| passphrase(&workspace.config, false) };
        let mut ingest = Ingest::new(&workspace, self.group_id.clone(), self.dry_run, console)?;
        ingest.code_entities = true;
        let report = ingest.run(|ingest| import::read(ingest, &self.file, &keys, self.group_id.is_some()))?;
        ingest::summarise(console, &report)
    }
}

/// Keep a named checkpoint of a group's working context, and resume from it
#[derive(clap::Args)]
pub struct Snapshot {
    #[command(subcommand)]
    action: Action,
    /// [default: this project]
    #[arg(long, global = true, value_name = "GROUP")]
    group_id: Option<Group>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Keep the briefing, the last conversation's end and what was recalled in the last day
    Create {
        name: String,
        /// What you were doing
        #[arg(long, default_value = "", hide_default_value = true)]
        note: String,
    },
    /// List the snapshots, the newest first
    List,
    /// Print a snapshot's memories. Have Claude run this to resume from it
    Load { name: String },
    /// Remove a snapshot, and none of its memories
    Delete { name: String },
}

impl Snapshot {
    pub fn run(self, console: &Console) -> Result<()> {
        let workspace = context::workspace()?;
        let group = self.group_id.as_ref().unwrap_or(&workspace.project);
        workspace.store.check_reach(group)?;
        let title = |one: &model::Snapshot| {
            format!("{}  {}", bold(&one.name), dim(format!("{} · {}", one.created, count(one.ids.len(), "memory"))))
        };
        match self.action {
            Action::Create { name, note } => {
                let made = snapshot::create(&workspace, group, &name, &note)?;
                console.tell(&made, title(&made))
            }
            Action::List => {
                let snapshots = workspace.store.snapshots(&Scope::one(group))?;
                console.report(&json!({"snapshots": snapshots}), || {
                    snapshots.iter().map(|one| format!("{}  {}", title(one), headline(&one.note, 60))).collect()
                })
            }
            Action::Load { name } => {
                let loaded = snapshot::load(&workspace, group, &name)?;
                let opening = format!("{}\n{}\n", title(&loaded.snapshot), plain(&loaded.snapshot.note));
                let entries = loaded.results.iter().map(|result| recall::entry(result, &Query::plain(""), true));
                // The slash command puts this straight into a prompt.
                let inert = |entry: String| entry.split('\n').map(frame::inert_line).collect::<Vec<_>>().join("\n");
                console.report(&loaded, || [opening].into_iter().chain(entries).map(inert).collect())
            }
            Action::Delete { name } => {
                let snapshot = snapshot::load(&workspace, group, &name)?.snapshot;
                workspace.store.drop_snapshot(&snapshot).context("cannot remove the snapshot")?;
                console
                    .tell(&json!({"deleted": snapshot.name}), format!("Removed the snapshot {}.", bold(&snapshot.name)))
            }
        }
    }
}
