//! Copies of the whole store: making them, going back to one, and salvaging a damaged file.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Serialize;

use crate::base::files;
use crate::base::progress::Progress;
use crate::base::scratch::Scratch;
use crate::base::time::{DAY, Time};
use crate::config::{Config, Home};
use crate::launch;
use crate::memory::remove::traces;
use crate::memory::verify;
use crate::memory::workspace::{Actor, Workspace};
use crate::model::Scope;
use crate::store::backups::{copies_in, made_at};
use crate::store::{Store, is_damage};

pub const KEPT_DAYS: u32 = 30;

/// How many of the stores that restores have replaced are kept.
const REPLACED_KEPT: usize = 3;

#[derive(Serialize)]
pub struct Made {
    pub path: PathBuf,
    pub episodes: usize,
    /// Earlier backups that had passed their time.
    pub removed: Vec<PathBuf>,
}

#[derive(Serialize)]
pub struct Replaced {
    pub episodes: usize,
    /// Where the store that was replaced is kept.
    pub previous: Option<PathBuf>,
}

fn unused_name(folder: &Path, kind: &str) -> PathBuf {
    let stem = format!("{kind}-{}", Time::now().utc().format("%Y%m%dT%H%M%SZ"));
    let names = (1..).map(|nth| folder.join(if nth == 1 { format!("{stem}.db") } else { format!("{stem}-{nth}.db") }));
    names.into_iter().find(|name| !name.exists()).unwrap_or_default()
}

/// Writes and checks a backup, and only then removes those older than `days`; 0 keeps all.
pub fn create(workspace: &Workspace, folder: Option<&Path>, days: u32) -> Result<Made> {
    let Workspace { config, store, .. } = workspace;
    let folder = folder.map_or_else(|| config.home.backups(), |folder| config.environment.working_dir.join(folder));
    let holds_more = |file: &PathBuf| made_at(file).is_some() && examine(file).is_ok_and(|episodes| episodes > 0);
    if store.last_event()? == 0
        && store.count_episodes()? == 0
        && let Some(earlier) = copies_in(&folder).chain(copies_in(&config.home.backups())).filter(holds_more).max()
    {
        bail!(
            "the store is empty, although {} is not, so no backup was made: `pbg restore` that file, or move it away",
            earlier.display()
        );
    }
    // A store that cannot be written is the one that most needs a backup.
    if folder != config.home.backups() {
        let _ = store.add_backup_folder(&folder);
    }
    // What has been remembered again since it was forgotten must not be forgotten by a restore.
    let _ = store.save_exclusions(&config.home);
    let path = unused_name(&folder, "memory");
    store.copy_to(&path)?;
    let episodes = examine(&path).map_err(|error| {
        let _ = files::remove(&path);
        anyhow!("the copy failed its check ({}), so no backup was made: run `pbg verify`", error.root_cause())
    })?;

    // The last few always stay, so that a clock that jumps ahead cannot take them all.
    let mut earlier: Vec<_> =
        copies_in(&folder).filter(|file| *file != path).filter_map(|file| Some((made_at(&file)?, file))).collect();
    earlier.sort();
    earlier.truncate(earlier.len().saturating_sub(2));
    let expired = |at: Time| days > 0 && Time::now().since(at) > i64::from(days) * DAY;
    let removed: Vec<_> = earlier.into_iter().filter(|(at, _)| expired(*at)).map(|(_, file)| file).collect();
    removed.iter().try_for_each(|file| files::remove(file))?;
    Ok(Made { path, episodes, removed })
}

/// How many episodes a backup holds, if it is sound.
pub fn check(path: &Path) -> Result<usize> {
    examine(path)
        .map_err(|error| anyhow!("{} is no sound backup ({}): choose another", path.display(), error.root_cause()))
}

fn examine(path: &Path) -> Result<usize> {
    let copy = Store::open_copy(path)?;
    let damage = copy.damage()?;
    ensure!(damage.is_empty(), "{}", damage.join("; "));
    let scratch = tempfile::tempdir()?;
    let copy = if copy.is_of_this_format()? { copy } else { Store::open_scratch_copy(path, scratch.path())? };
    if let Some(id) = copy.reading(|| verify::altered(&copy))?.first() {
        bail!("the text of {id} does not match its hash");
    }
    copy.count_episodes()
}

/// The store, unless it is damaged.
fn open_sound(home: &Home) -> Result<Option<Store>> {
    match Store::open(home).and_then(|store| Ok((store.damage()?, store))) {
        Ok((damage, store)) => Ok(damage.is_empty().then_some(store)),
        Err(error) if is_damage(&error) => Ok(None),
        Err(error) => Err(error),
    }
}

fn with_suffix(database: &Path, suffix: &str) -> PathBuf {
    let mut name = database.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Moves a damaged store among the backups, as it is.
fn set_aside(home: &Home) -> Result<PathBuf> {
    let kept = unused_name(&home.backups(), "damaged");
    files::create_private_dir(&home.backups())?;
    // The log goes first: left behind, it would be replayed into the next store.
    for suffix in ["-shm", "-wal", ""] {
        let file = with_suffix(&home.database(), suffix);
        if file.exists() {
            fs::rename(&file, with_suffix(&kept, suffix)).with_context(|| format!("cannot move {}", file.display()))?;
        }
    }
    Ok(kept)
}

/// Refuses an agent that would go back to before one of the user's notes.
fn spare_users_notes(config: &Config, backup: &Path) -> Result<()> {
    let actor = Actor::of(config);
    if matches!(actor, Actor::User) || open_sound(&config.home)?.is_none() {
        return Ok(());
    }
    let workspace = Workspace::open(config.clone(), actor)?;
    let copy = Store::open_copy(backup)?;
    let mut lost = workspace.guarded_notes()?;
    lost.retain(|note| {
        let kept = copy.episode(&Scope::All, &note.id).ok().flatten();
        kept.is_none_or(|kept| note.is_pin() && !kept.is_pin())
    });
    workspace.spare_users_notes(&lost)
}

/// Puts a backup in the store's place. What was erased, forgotten, paused or left out since then stays so.
pub fn restore(config: &Config, backup: &Path, progress: &dyn Progress) -> Result<Replaced> {
    let home = &config.home;
    check(backup)?;
    let _no_worker = launch::exclude(config, progress)?;
    spare_users_notes(config, backup)?;

    let existed = home.database().exists();
    let (mut store, previous) = match open_sound(home)? {
        Some(store) => (store, existed.then(|| unused_name(&home.backups(), "before-restore"))),
        None => {
            // A damaged store may still know more than the copy beside it, with which the next one starts.
            let _ = Store::open(home).and_then(|damaged| damaged.save_exclusions(home));
            let damaged = set_aside(home)?;
            (Store::open(home)?, Some(damaged))
        }
    };

    // It is cleared before it goes in, so that an interruption cannot leave removed text in the store.
    let scratch = Scratch::within(&home.scratch())?;
    let staged = Store::open_scratch_copy(backup, scratch.path())?;
    traces::remove_again(&staged, &store.exclusions()?, &store)?;
    staged.note_traces(false)?;
    drop(staged);

    let reader = Store::open(home)?;
    let latest = store.replace_with(&Home::at(scratch.path()).database(), || {
        previous.iter().filter(|path| !path.exists()).try_for_each(|path| reader.copy_to(path))?;
        reader.exclusions()
    })?;
    drop((store, reader));
    let store = Store::open(home)?;
    traces::remove_again(&store, &latest, &store)?;
    traces::clear(home, &store, traces::BRIEFLY)?;

    let is_replaced =
        |file: &PathBuf| file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"before-restore-"));
    let mut replaced: Vec<_> = copies_in(&home.backups()).filter(|file| is_replaced(file) && file != backup).collect();
    replaced.sort_by_cached_key(|file| std::cmp::Reverse(file.metadata().and_then(|found| found.modified()).ok()));
    replaced.iter().skip(REPLACED_KEPT).try_for_each(|file| files::remove(file))?;
    Ok(Replaced { episodes: store.count_episodes()?, previous })
}

/// Builds a new store from what can be read of a damaged one, which is kept.
pub fn salvage(config: &Config, progress: &dyn Progress) -> Result<Replaced> {
    let home = &config.home;
    let _no_worker = launch::exclude(config, progress)?;
    ensure!(
        open_sound(home)?.is_none(),
        "the store is not damaged, so it was left as it is: `pbg verify` checks what it holds"
    );
    let scratch = Scratch::within(&home.scratch())?;
    let (wreck, rebuilt) = (scratch.path().join("wreck.db"), Home::at(scratch.path()));
    for suffix in ["", "-wal"].into_iter().filter(|suffix| with_suffix(&home.database(), suffix).exists()) {
        fs::copy(with_suffix(&home.database(), suffix), with_suffix(&wreck, suffix))
            .context("cannot copy the store: free some room")?;
    }
    // Closed once, so that the empty store is whole in its own file.
    drop(Store::open(&rebuilt)?);
    let store = Store::open(&rebuilt)?;
    store.salvage(&wreck, &rebuilt.database())?;
    verify::rebuild(&store, true)?;
    let episodes = store.count_episodes()?;
    drop(store);
    let previous = set_aside(home)?;
    fs::rename(rebuilt.database(), home.database())?;
    Ok(Replaced { episodes, previous: Some(previous) })
}
