//! `pack` and `unpack`.

use std::path::PathBuf;

use anyhow::Result;

use super::console::Console;
use super::context;
use super::transfer::passphrase;
use crate::base::files;
use crate::base::progress::Progress;
use crate::base::text::count;
use crate::base::usage::require;
use crate::transfer::envelope::{Keys, Lock};
use crate::transfer::pack;

/// Write the memory, the settings and the pauses into one file, for a new machine
#[derive(clap::Args)]
pub struct Pack {
    /// The file to write
    #[arg(default_value = "memory.pbg")]
    file: PathBuf,
    /// Encrypt it, by a passphrase that is asked for or taken from PB_GRAPHITI_PASSPHRASE. Only then does the env file come along
    #[arg(long)]
    encrypt: bool,
}

impl Pack {
    pub fn run(self, console: &Console) -> Result<()> {
        require!(!self.file.exists(), "{} is there already: remove it, or give another file", self.file.display());
        let workspace = context::unconfined()?;
        let config = &workspace.config;
        let encrypt = self.encrypt || files::has_extension(&self.file, "age");
        let lock = if encrypt { Lock::Passphrase(passphrase(config, true)?) } else { Lock::None };
        let packed = pack::pack(&workspace, &self.file, lock, console)?;
        if !encrypt {
            console.say("The file is not encrypted, and holds your conversations word for word. --encrypt locks it.");
            if config.graphiti.as_ref().is_some_and(|server| server.request_url.contains(['@', '?'])) {
                console.say("The Graphiti URL in its settings may hold a password or a token.");
            }
        }
        if let Some(file) = &packed.left_behind {
            console
                .say(&format!("{} may hold tokens and passwords, so only --encrypt takes it along.", file.display()));
        }
        let (episodes, file) = (count(packed.episodes, "episode"), self.file.display());
        console
            .tell(&packed, format!("Wrote {episodes} and the settings to {file}. On the new machine, `pbg unpack` it."))
    }
}

/// Take in the file that `pack` wrote on another machine
#[derive(clap::Args)]
pub struct Unpack {
    /// The file to read
    file: PathBuf,
    /// What lay under OLD lies under NEW here; may be repeated. The home folder follows by itself
    #[arg(long = "map", value_name = "OLD=NEW", value_parser = folders)]
    maps: Vec<(String, String)>,
    /// Replace this machine's store and settings without asking
    #[arg(long, short)]
    yes: bool,
}

fn folders(given: &str) -> Result<(String, String), &'static str> {
    let pair = given.split_once('=').filter(|(old, new)| !old.is_empty() && !new.is_empty());
    pair.map(|(old, new)| (old.into(), new.into())).ok_or("write it like /Users/ana/code=/home/ana/src")
}

impl Unpack {
    pub fn run(self, console: &Console) -> Result<()> {
        let config = context::unconfined_config()?;
        let is_new = !config.home.database().exists() && !config.home.config_file().exists();
        let keys = Keys { identity: None, passphrase: &|| passphrase(&config, false) };
        let opened = pack::open(&config.home, &self.file, &keys)?;
        let question = format!(
            "Replace this machine's store and settings by the pack's, with {}? They are saved first.",
            count(opened.episodes, "episode")
        );
        if !console.confirm(self.yes || is_new, &question)? {
            return Ok(());
        }
        let moves: Vec<_> = self.maps.iter().map(|(old, new)| (old.into(), config.environment.expand(new))).collect();
        let unpacked = opened.unpack(&config, &moves, console)?;
        for file in unpacked.store.previous.iter().chain(&unpacked.previous_settings) {
            console.say(&format!("What was here is saved in {}.", file.display()));
        }
        for pack::Expected { group_id, folder } in &unpacked.not_found {
            console.say(&format!(
                "{group_id} is expected in {}. If you put it elsewhere, run `pbg scope --set {group_id}` there.",
                folder.display()
            ));
        }
        let episodes = count(unpacked.store.episodes, "episode");
        console.tell(
            &unpacked,
            format!("The store now holds {episodes}. Next run `pbg setup`, and `pbg automate` if you had a schedule."),
        )
    }
}
