//! Begins and ends a pairing. The caller holds the worker's lock.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::file::{self, Flaw, Key};
use super::git::{self, Mirror};
use super::state::{self, Pairing, Target};
use super::target;
use crate::base::files;
use crate::base::usage::require;
use crate::config::Config;
use crate::store::Store;

/// Saves the target and the key. `passphrase` is told whether the target is new, and so whether a slip would go unseen.
pub fn pair(config: &Config, given: &str, passphrase: impl FnOnce(bool) -> Result<String>) -> Result<()> {
    let target = target_of(config, given)?;
    let folder = match &target {
        Target::Folder(folder) => folder.clone(),
        Target::Git(url) => Mirror::fetch(config, url)?.folder,
    };
    let mut names = if folder.exists() { target::names_in(&folder)? } else { Vec::new() };
    names.retain(|name| file::is_own_name(name));
    let written = Key::derived_from(&passphrase(names.is_empty())?)?;
    let key = Key::parse(&written)?;
    let (mut is_refused, mut is_opened) = (false, false);
    for name in &names {
        match key.examine(&folder.join(name)) {
            Ok(_) | Err(Flaw::Newer) => is_opened = true,
            Err(flaw) => is_refused |= flaw == Flaw::OtherKey,
        }
        if is_opened {
            break;
        }
    }
    ensure!(
        is_opened || !is_refused,
        "the passphrase is wrong for {target}, so nothing was changed: give the one that the first machine was paired with"
    );
    fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
    let birthmark = state::birthmark(config);
    let known = Pairing::of(config).ok().flatten().filter(|known| known.birthmark == birthmark);
    let machine = known.map_or_else(file::random_id, |known| Ok(known.machine))?;
    Pairing { target, key: written, machine, birthmark }.save(config)
}

/// A URL, an scp-like address or a bare repository is git's. Any other path is a folder.
fn target_of(config: &Config, given: &str) -> Result<Target> {
    let given = given.trim();
    require!(!given.is_empty() && !given.starts_with('-'), "give a folder or a git URL to pair through");
    let path = config.environment.expand(given);
    let is_address = given.split_once(':').is_some_and(|(host, _)| host.len() > 1 && !host.contains(['/', '\\']));
    if is_address && !path.exists() {
        return Ok(Target::Git(given.into()));
    }
    let above = dunce::canonicalize(files::folder_of(&path));
    require!(above.is_ok(), "there is no folder {}: check the path", files::folder_of(&path).display());
    let path = dunce::canonicalize(&path).unwrap_or(above?.join(path.file_name().unwrap_or_default()));
    if is_bare_repository(&path) || (files::has_extension(&path, "git") && !path.exists()) {
        return Ok(Target::Git(path.to_string_lossy().into_owned()));
    }
    require!(!path.is_file(), "{} is a file: give a folder or a git URL", path.display());
    let home = dunce::canonicalize(config.home.root())?;
    require!(
        !path.starts_with(&home) && !home.starts_with(&path),
        "pbg's own folder must not be synced: give a folder apart from {}",
        home.display()
    );
    Ok(Target::Folder(path))
}

fn is_bare_repository(path: &Path) -> bool {
    path.join("HEAD").is_file() && path.join("objects").is_dir()
}

/// The memory stays here, and the target stays as it is. Says whether it was paired.
pub fn unpair(config: &Config, store: &Store) -> Result<bool> {
    let was_paired = config.home.pairing().exists();
    files::remove(&config.home.pairing())?;
    if git::folder(config).exists() {
        fs::remove_dir_all(git::folder(config))?;
    }
    store.drop_pairing().map(|()| was_paired)
}

/// Leaves the remote's branch with one commit, which has today's files.
pub fn drop_history(config: &Config) -> Result<()> {
    let pairing = Pairing::of(config)?.context("this machine is not paired: run `pbg pair TARGET`")?;
    let Target::Git(url) = &pairing.target else {
        bail!("{} is a folder, which has no history but its sync tool's", pairing.target)
    };
    let mirror = Mirror::fetch(config, url)?;
    ensure!(mirror.push(false)?, "another machine has just pushed, so nothing was dropped: run this again");
    mirror.prune()
}
