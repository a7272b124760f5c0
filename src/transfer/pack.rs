//! One file that takes the store and the settings to another machine: a zip archive, encrypted if asked.

use std::fs::{self, File};
use std::io::{self, Seek};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use super::backup::{self, Replaced};
use super::envelope::{self, Keys, Lock};
use crate::base::files;
use crate::base::progress::Progress;
use crate::base::scratch::Scratch;
use crate::base::time::Time;
use crate::base::usage::BadInput;
use crate::capture;
use crate::config::{self, Config, Home, Settings};
use crate::launch;
use crate::memory::project;
use crate::memory::workspace::Workspace;
use crate::model::{Claim, Group};
use crate::store::Store;

const FORMAT: u32 = 1;

const MANIFEST: &str = "pack.json";

const STORE: &str = "memory.db";

const SETTINGS: &str = "config.toml";

const VARIABLES: &str = "env";

#[derive(Serialize, Deserialize)]
struct Manifest {
    format: u32,
    user_home: PathBuf,
}

#[derive(Serialize)]
pub struct Packed {
    pub path: PathBuf,
    pub episodes: usize,
    pub encrypted: bool,
    /// The file of tokens and passwords, which only an encrypted pack takes.
    pub left_behind: Option<PathBuf>,
}

pub fn pack(workspace: &Workspace, path: &Path, lock: Lock, progress: &dyn Progress) -> Result<Packed> {
    let Workspace { config, store, .. } = workspace;
    let no_worker = launch::exclude(config, progress)?;
    capture::drain(config, store)?.iter().for_each(|problem| progress.say(&format!("Warning: {problem}")));
    let scratch = Scratch::within(&config.home.scratch())?;
    let staged = |name: &str| scratch.path().join(name);
    store.copy_to(&staged(STORE))?;
    drop(no_worker);
    let episodes = backup::check(&staged(STORE))?;
    let manifest = Manifest { format: FORMAT, user_home: real(&config.environment.user_home) };
    fs::write(staged(MANIFEST), serde_json::to_vec(&manifest)?)?;
    stage_settings(config, &staged(SETTINGS))?;
    let (encrypted, variables) = (!matches!(lock, Lock::None), variables_file(config));
    if encrypted && variables.is_file() {
        fs::copy(&variables, staged(VARIABLES))?;
    }
    let mut archive = ZipWriter::new(tempfile::tempfile_in(scratch.path())?);
    for name in [MANIFEST, STORE, SETTINGS, VARIABLES].into_iter().filter(|name| staged(name).exists()) {
        archive.start_file(name, SimpleFileOptions::default().large_file(true).unix_permissions(0o600))?;
        io::copy(&mut File::open(staged(name))?, &mut archive)?;
    }
    let mut archive = archive.finish()?;
    archive.rewind()?;
    files::publish_with(path, true, |out| envelope::wrap(out, false, lock, |out| Ok(io::copy(&mut archive, out)?)))?;
    let left_behind = Some(variables).filter(|file| !encrypted && file.is_file());
    Ok(Packed { path: path.to_owned(), episodes, encrypted, left_behind })
}

fn real(folder: &Path) -> PathBuf {
    folder.canonicalize().unwrap_or_else(|_| folder.to_owned())
}

fn variables_file(config: &Config) -> PathBuf {
    config.environment.path("PB_GRAPHITI_ENV").unwrap_or_else(|| config.home.root().join(VARIABLES))
}

/// The plugin's options are kept by Claude Code, so they travel as the settings that they stand for.
fn stage_settings(config: &Config, staged: &Path) -> Result<()> {
    if config.home.config_file().exists() {
        fs::copy(config.home.config_file(), staged)?;
    }
    for (option, value) in config::saved_plugin_options(&config.claude_dir) {
        if let Some((table, key)) = option.split_once('_').filter(|_| config::PLUGIN_OPTIONS.contains(&option.as_str()))
        {
            config::set(staged, table, key, value)?;
        }
    }
    Ok(())
}

/// A pack that has been taken apart and checked. Nothing has been changed yet.
pub struct Opened {
    scratch: Scratch,
    manifest: Manifest,
    pub episodes: usize,
}

#[derive(Serialize)]
pub struct Unpacked {
    #[serde(flatten)]
    pub store: Replaced,
    /// Where the settings that were replaced are kept.
    pub previous_settings: Vec<PathBuf>,
    /// The projects without an origin that are not where they are expected.
    pub not_found: Vec<Expected>,
}

#[derive(Serialize)]
pub struct Expected {
    pub group_id: Group,
    pub folder: PathBuf,
}

pub fn open(home: &Home, path: &Path, keys: &Keys) -> Result<Opened> {
    let source = File::open(path)
        .map_err(|error| BadInput(format!("cannot read {}: {error}. Check the path", path.display())))?;
    let mut source = envelope::unwrap(source, keys)?;
    let scratch = Scratch::within(&home.scratch())?;
    let mut extract = || -> Result<Manifest> {
        let mut plain = tempfile::tempfile_in(scratch.path())?;
        io::copy(&mut source, &mut plain)?;
        let mut archive = ZipArchive::new(plain)?;
        for name in [MANIFEST, STORE, SETTINGS, VARIABLES] {
            if archive.index_for_name(name).is_some() {
                io::copy(&mut archive.by_name(name)?, &mut File::create(scratch.path().join(name))?)?;
            }
        }
        Ok(serde_json::from_slice(&fs::read(scratch.path().join(MANIFEST))?)?)
    };
    let manifest = extract().with_context(|| {
        format!(
            "cannot unpack {}: give the whole file that `pbg pack` wrote. A backup is for `pbg restore`",
            path.display()
        )
    })?;
    ensure!(manifest.format <= FORMAT, "a newer pbg made this pack: upgrade this one");
    Settings::read(&scratch.path().join(SETTINGS))?;
    Ok(Opened { episodes: backup::check(&scratch.path().join(STORE))?, scratch, manifest })
}

impl Opened {
    /// `moves` gives folders of the old machine with their places on this one. The home folder follows by itself.
    pub fn unpack(self, config: &Config, moves: &[(PathBuf, PathBuf)], progress: &dyn Progress) -> Result<Unpacked> {
        let old_home = &self.manifest.user_home;
        let spelt_out = |old: &Path| old.strip_prefix("~").map_or_else(|_| old.to_owned(), |rest| old_home.join(rest));
        let mut all = vec![(old_home.clone(), config.environment.user_home.clone())];
        all.extend(moves.iter().map(|(old, new)| (spelt_out(old), new.clone())));
        let staged = Home::at(self.scratch.path());
        let not_found = rehome(&Store::open(&staged)?, &all)?;
        let store = backup::restore(config, &staged.database(), progress)?;
        let mut previous_settings = Vec::new();
        for (name, file) in [(SETTINGS, config.home.config_file()), (VARIABLES, variables_file(config))] {
            let Ok(content) = fs::read(self.scratch.path().join(name)) else { continue };
            if let Some(before) = fs::read(&file).ok().filter(|before| *before != content) {
                let kept = config.home.backups().join(format!("before-unpack-{}-{name}", Time::now().0));
                files::publish_durably(&kept, &before)?;
                previous_settings.push(kept);
            }
            files::publish_durably(&file, &content)?;
        }
        Ok(Unpacked { store, previous_settings, not_found })
    }
}

/// Points each claim at its folder on this machine. A checkout with an origin is recognised wherever it is.
fn rehome(store: &Store, moves: &[(PathBuf, PathBuf)]) -> Result<Vec<Expected>> {
    store.transaction(|| {
        let (claims, mut not_found) = (store.claims()?, Vec::new());
        claims.iter().try_for_each(|claim| store.drop_claim(&claim.root))?;
        for claim in &claims {
            let within = |old: &Path| dunce::simplified(&claim.root).strip_prefix(dunce::simplified(old)).ok();
            let moved = moves.iter().filter_map(|(old, new)| Some((old, new, within(old)?)));
            let root = moved.max_by_key(|(old, ..)| *old).map_or(claim.root.clone(), |(_, new, rest)| new.join(rest));
            let root: PathBuf = real(&root).components().collect();
            project::move_claim(store, claim, &root)?;
            let has_origin = |other: &Claim| other.group == claim.group && other.origin.is_some();
            if !root.exists() && !claims.iter().any(has_origin) {
                not_found.push(Expected { group_id: claim.group.clone(), folder: root });
            }
        }
        store.drop_backup_folders()?;
        Ok(not_found)
    })
}
