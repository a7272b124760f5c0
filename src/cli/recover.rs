//! `backup`, `restore`, `verify` and `salvage`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use serde_json::json;

use super::console::Console;
use super::{context, edit};
use crate::base::progress::Progress;
use crate::base::text::{count, headline};
use crate::base::usage::require;
use crate::memory::revise::edit::Edit;
use crate::memory::verify;
use crate::model::Fence;
use crate::store::Store;
use crate::transfer::backup::{self, Replaced};

/// Write a checked copy of the store, while hooks go on working
#[derive(clap::Args)]
pub struct Backup {
    /// The folder for it [default: backups in pbg's home]
    #[arg(long, value_name = "FOLDER")]
    to: Option<PathBuf>,
    /// Remove that folder's backups after so many days, apart from the last three; 0 keeps all
    #[arg(long, value_name = "N", default_value_t = backup::KEPT_DAYS)]
    keep_days: u32,
}

impl Backup {
    pub fn run(self, console: &Console) -> Result<()> {
        let home = context::config()?.home;
        ensure!(
            !Store::is_emptied(&home),
            "{} is an empty file, so no backup was made: `pbg restore` an earlier one, or remove the file to start anew",
            home.database().display()
        );
        let workspace = if self.to.is_some() { context::unconfined()? } else { context::workspace()? };
        let made = backup::create(&workspace, self.to.as_deref(), self.keep_days)?;
        made.removed.iter().for_each(|file| console.say(&format!("Removed {}.", file.display())));
        console.tell(&made, format!("Wrote {} to {}.", count(made.episodes, "episode"), made.path.display()))
    }
}

/// Go back to a backup, or bring back one archived, expired or superseded memory
#[derive(clap::Args)]
pub struct Restore {
    /// A backup's path, or a memory's id
    #[arg(value_name = "FILE|ID")]
    what: String,
    /// Replace the store without asking
    #[arg(long, short)]
    yes: bool,
}

impl Restore {
    pub fn run(self, console: &Console) -> Result<()> {
        let file = Path::new(&self.what);
        if !file.is_file() {
            require!(
                !self.what.contains(['/', '\\']) && !self.what.ends_with(".db"),
                "there is no file {}: check the path",
                self.what
            );
            return edit::change(console, &[self.what], Edit::Restore, None);
        }
        let question = format!(
            "Replace the store by this backup of {}? The store is saved first.",
            count(backup::check(file)?, "episode")
        );
        if console.confirm(self.yes, &question)? {
            report(console, &backup::restore(&context::unconfined_config()?, file, console)?)?;
        }
        Ok(())
    }
}

pub fn salvage(console: &Console, yes: bool) -> Result<()> {
    if console.confirm(yes, "Rebuild the store from what can still be read? The damaged file is kept.")? {
        report(console, &backup::salvage(&context::unconfined_config()?, console)?)?;
    }
    Ok(())
}

fn report(console: &Console, replaced: &Replaced) -> Result<()> {
    let previous = replaced.previous.as_ref().map(|path| format!(" What it replaces is in {}.", path.display()));
    console.tell(
        replaced,
        format!("The store now holds {}.{}", count(replaced.episodes, "episode"), previous.unwrap_or_default()),
    )
}

pub fn verify(console: &Console, repair: bool) -> Result<()> {
    let store = context::workspace()?.store;
    // It names only ids and groups, and an index must be rebuilt whole.
    store.fence(Fence::default());
    let mut findings = verify::check(&store)?;
    let repaired = repair && findings.damage.is_empty();
    if repaired {
        verify::rebuild(&store, false)?;
        findings = verify::check(&store)?;
    }
    let problems: Vec<_> =
        (findings.damage.iter().map(|damage| format!("The file is damaged: {}", headline(damage, 200))))
            .chain(findings.altered.iter().map(|id| format!("The text of {id} does not match its hash.")))
            .chain(findings.misindexed.iter().map(|group| format!("The index of {group} does not match its text.")))
            .collect();
    let mut json = json!(findings);
    (json["ok"], json["repaired"]) = (problems.is_empty().into(), repaired.into());
    let sound = format!(
        "{}Checked {}: hashes and indexes agree.",
        if repaired { "Rebuilt the indexes. " } else { "" },
        count(findings.episodes, "episode")
    );
    console.report(&json, || if problems.is_empty() { vec![sound] } else { problems })?;
    ensure!(findings.damage.is_empty(), "run `pbg doctor` for the ways to recover");
    if !findings.misindexed.is_empty() {
        bail!("run `pbg verify --repair` to rebuild the index");
    }
    ensure!(findings.altered.is_empty(), "text cannot be rebuilt: restore a backup, or `pbg forget` these");
    Ok(())
}
