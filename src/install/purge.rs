//! Deletes pbg's data, and nothing else that shares a folder with it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use globset::GlobBuilder;

use crate::base::files;
use crate::base::progress::Progress;
use crate::config::{Config, Settings};
use crate::embed::choice;
use crate::embed::install::PINNED;
use crate::launch;
use crate::pairing::Pairing;
use crate::store::{Store, backups};

/// In the default home, whatever has one of these names is pbg's.
const NAMES: [&str; 10] =
    ["spool", "context", "run", "logs", "backups", "models", "plugin", "config.toml", "env", "token"];

/// In a home that the user chose, a folder called `logs` or `backups` may hold their own files too.
const PATTERNS: [(&str, &str); 7] = [
    ("models", "*.int8-[0-9]*.packed"),
    ("", "{memory.db{,-wal,-shm,-journal},pairing.json,server-token.json}"),
    ("spool", "????????????????????-[0-9]*.json"),
    ("context", "{calls,missed,open,remote,told}"),
    ("logs", "{failures,backup,ingest-tickets,ingest-email,ingest-sessions}.log{,.1}"),
    ("backups", "{{memory,before-restore,damaged}-????????T??????Z*.db*,format-[0-9]*.db,before-unpack-*}"),
    (
        "run",
        "{{worker,migration,scratch,tickets-*,email-*,sessions-*,backup-*}.lock,down-????????????,\
         allowed-tools,arrived,awaited,checkouts,claude-path,distilling,exchange,pairing-mirror,reported,scratch,tickets,\
         unreported,unwanted-model,uses-{claude,codex,gemini},wanted}",
    ),
];

/// Of the token that the dashboard makes for itself.
const TOKEN_LENGTH: usize = 32;

#[derive(Default)]
pub struct Holdings {
    /// `None` if there is no store that can be read.
    pub episodes: Option<usize>,
    /// Those outside the home's own folder for them, which a purge leaves.
    pub backups: Vec<PathBuf>,
    pub servers: Vec<String>,
    /// Where it is paired through.
    pub target: Option<String>,
}

/// A damaged store says less, and can still be deleted.
pub fn holdings(config: &Config) -> Holdings {
    let mut holdings = Holdings::default();
    if let Some(Ok(store)) = config.home.database().exists().then(|| Store::open(&config.home)) {
        holdings.episodes = store.count_episodes().ok();
        holdings.backups = backups::all(&config.home, &store).unwrap_or_default();
        holdings.backups.retain(|file| !file.starts_with(config.home.backups()));
        holdings.servers = store.servers_with_copies().unwrap_or_default();
    }
    holdings.servers.extend(config.graphiti.as_ref().map(|server| server.url.clone()));
    holdings.servers.sort();
    holdings.servers.dedup();
    holdings.target = Pairing::of(config).ok().flatten().map(|pairing| pairing.target.to_string());
    holdings
}

/// Returns what has one of pbg's names and was left all the same.
pub fn delete(config: &Config, progress: &dyn Progress) -> Result<Vec<PathBuf>> {
    let root = config.home.root();
    if !root.exists() {
        return Ok(Vec::new());
    }
    let no_worker = launch::exclude(config, progress)?;
    let (lock, named) = (config.home.state("worker.lock"), NAMES.map(|name| root.join(name)));
    let own = own_files(config)?;
    own.iter().filter(|path| **path != lock).try_for_each(|path| remove(path))?;
    drop(no_worker);
    remove(&lock)?;
    if root == config.environment.user_home.join(".pb-graphiti") {
        named.iter().try_for_each(|path| remove(path))?;
    }
    // Only an empty folder goes.
    named.iter().map(PathBuf::as_path).chain([root]).for_each(|folder| drop(fs::remove_dir(folder)));
    Ok(named.into_iter().filter(|path| path.exists()).collect())
}

fn own_files(config: &Config) -> Result<Vec<PathBuf>> {
    let (root, mut own) = (config.home.root(), Vec::new());
    for (folder, pattern) in PATTERNS {
        let glob = GlobBuilder::new(pattern).empty_alternates(true).build()?.compile_matcher();
        let entries = files::entries(&root.join(folder)).into_iter();
        own.extend(entries.filter(|path| path.file_name().is_some_and(|name| glob.is_match(name))));
    }
    let downloaded = PINNED.map(|[name, ..]| name).into_iter().chain(config.settings.embedder.model.as_deref());
    let downloaded =
        downloaded.map(|name| choice::locate(config, name)).filter(|(name, folder)| folder != Path::new(name));
    own.extend(downloaded.map(|(_, folder)| folder).filter(|folder| folder.starts_with(root.join("models"))));
    let text = |name: &str| fs::read_to_string(root.join(name)).unwrap_or_default();
    let token = text("token");
    // Another program's settings have tables that pbg does not know.
    let settings = Settings::read(&config.home.config_file());
    let recognised = [
        ("config.toml", settings.is_ok_and(|settings| settings.unknown.iter().all(|key| key.contains('.')))),
        ("env", text("env").starts_with("# Variables for scheduled runs.")),
        ("token", token.trim().len() == TOKEN_LENGTH && token.trim().bytes().all(|byte| byte.is_ascii_hexdigit())),
    ];
    own.extend(recognised.iter().filter(|(_, is_ours)| *is_ours).map(|(name, _)| root.join(name)));
    Ok(own)
}

/// A link goes, and what it leads to stays.
fn remove(path: &Path) -> Result<()> {
    if path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        fs::remove_dir_all(path).with_context(|| format!("cannot remove {}", path.display()))
    } else {
        files::remove(path)
    }
}
