//! Copies of the whole store: making them, going back to one, and salvaging a damaged file.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Serialize;

use crate::base::files;
use crate::base::progress::Progress;
use crate::base::time::{DAY, Time};
use crate::config::{Config, Home, background};
use crate::memory::remove::{erase, forget};
use crate::memory::workspace::{Actor, Workspace};
use crate::memory::{Writer, verify};
use crate::model::{Erasure, Group, Scope};
use crate::store::backups::{FOLDERS, copies_in, made_at, other_folders};
use crate::store::{Pause, Store, is_damage};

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
    let mut known = other_folders(store)?;
    if folder != config.home.backups() && !known.contains(&folder) {
        known.push(folder.clone());
        // A store that cannot be written is the one that most needs a backup.
        let _ = store.put_setting(FOLDERS, &serde_json::to_string(&known)?);
    }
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

/// What must stay out of a store, whichever backup it goes back to.
#[derive(Default)]
struct RuledOut {
    erasures: Vec<Erasure>,
    tombstones: Vec<(Group, String)>,
    pauses: Vec<Pause>,
    records: Vec<i64>,
}

impl RuledOut {
    fn in_store(store: &Store) -> Result<Self> {
        Ok(Self {
            erasures: store.erasures()?,
            tombstones: store.tombstones(&Scope::All).unwrap_or_default(),
            pauses: store.pauses().unwrap_or_default(),
            records: store.records_left_out().unwrap_or_default(),
        })
    }

    fn and(mut self, other: Self) -> Self {
        self.erasures.extend(other.erasures);
        self.tombstones.extend(other.tombstones);
        self.pauses.splice(..0, other.pauses);
        self.records.extend(other.records);
        self
    }

    /// What the newest backup knows, if that is later than this one. It stands in for a store that is lost.
    fn after(home: &Home, backup: &Path) -> Option<Self> {
        let made = made_at(backup)?;
        let (_, newest) = copies_in(&home.backups())
            .filter_map(|file| Some((made_at(&file).filter(|at| *at >= made)?, file)))
            .max_by_key(|(at, file)| (*at, file.as_os_str().len(), file.clone()))?;
        Self::in_store(&Store::open_copy(&newest).ok()?).ok()
    }
}

/// Refuses an agent that would go back to before one of the user's pins.
fn spare_pins(config: &Config, backup: &Path) -> Result<()> {
    let actor = Actor::of(config);
    if matches!(actor, Actor::User) || open_sound(&config.home)?.is_none() {
        return Ok(());
    }
    let (workspace, copy, mut lost) = (Workspace::open(config.clone(), actor)?, Store::open_copy(backup)?, Vec::new());
    let is_kept = |id: &str| copy.episode(&Scope::All, id).is_ok_and(|kept| kept.is_some_and(|kept| kept.is_pin()));
    workspace.store.each_episode(&Scope::All, |episode| {
        lost.extend((episode.is_pin() && !is_kept(&episode.id)).then_some(episode));
        Ok(())
    })?;
    workspace.spare_pins(&lost)
}

/// Puts a backup in the store's place. What was erased, forgotten or paused since then stays so.
pub fn restore(config: &Config, backup: &Path, progress: &dyn Progress) -> Result<Replaced> {
    let home = &config.home;
    check(backup)?;
    let _no_worker = background::exclude(config, progress)?;
    let existed = home.database().exists();
    spare_pins(config, backup)?;

    let (ruled_out, previous) = match open_sound(home)? {
        Some(mut store) => {
            let (previous, reader) =
                (existed.then(|| unused_name(&home.backups(), "before-restore")), Store::open(home)?);
            let keep =
                || previous.iter().try_for_each(|path| reader.copy_to(path)).and_then(|()| RuledOut::in_store(&reader));
            let lost = if store.last_event()? == 0 { RuledOut::after(home, backup) } else { None };
            (store.replace_with(backup, keep)?.and(lost.unwrap_or_default()), previous)
        }
        None => {
            // Even a damaged store may still know.
            let known = Store::open(home).and_then(|store| RuledOut::in_store(&store)).unwrap_or_else(|_| {
                progress
                    .say("The damaged store cannot say what was erased since this backup: run those erasures again.");
                RuledOut::after(home, backup).unwrap_or_default()
            });
            let kept = set_aside(home)?;
            (Store::open(home)?.replace_with(backup, || Ok(known))?, Some(kept))
        }
    };
    let (store, RuledOut { erasures, tombstones, pauses, records }) = (Store::open(home)?, ruled_out);
    store.transaction(|| {
        pauses.iter().try_for_each(|pause| store.put_pause(pause))?;
        records.iter().try_for_each(|mark| store.take_record(*mark, None).map(drop))?;
        forget::again(&Writer::new(&store)?, &tombstones)
    })?;
    store.scrub()?;
    erase::again(home, &store, &erasures)?;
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
    let _no_worker = background::exclude(config, progress)?;
    ensure!(
        open_sound(home)?.is_none(),
        "the store is not damaged, so it was left as it is: `pbg verify` checks what it holds"
    );
    let scratch = tempfile::tempdir_in(home.root())?;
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
