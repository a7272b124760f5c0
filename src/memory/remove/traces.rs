//! Clears what a removal leaves behind: the free pages of the store, the logs, and pbg's own backups.
//!
//! The removal notes in its own transaction that this is due, so after an interruption the worker does it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::{erase, forget};
use crate::base::files;
use crate::base::scratch::Scratch;
use crate::config::{Home, failures};
use crate::memory::verify;
use crate::memory::write::writer::Writer;
use crate::store::{Exclusions, Store, backups};

/// How long someone who forgets is kept waiting for backups. The worker rewrites the rest.
pub const BRIEFLY: Duration = Duration::from_secs(5);

/// Does nothing unless something is due. No further backup is begun once `patience` has passed.
pub fn clear(home: &Home, store: &Store, patience: Duration) -> Result<()> {
    let Some(traces) = store.traces()? else { return Ok(()) };
    let clear = || {
        store.save_exclusions(home)?;
        clear_logs(home, &Writer::new(store)?, traces.group_erased)?;
        store.scrub()?;

        let exclusions = store.exclusions()?;
        let began = Instant::now();
        for backup in backups::copies_in(&home.backups()) {
            if began.elapsed() >= patience {
                return Ok(());
            }
            // A damaged one cannot be rewritten, and must not hold up the others.
            if let Err(error) = clear_backup(home, &backup, &exclusions, store) {
                failures::log(
                    home,
                    "backup",
                    &format!("{} may still hold what was removed: {error:#}", backup.display()),
                );
            }
        }
        store.note_cleared(traces)
    };
    clear().context("it is removed, but traces of it remain until `pbg sync` has run")
}

fn clear_logs(home: &Home, writer: &Writer, group_erased: bool) -> Result<()> {
    for log in files::entries(&home.logs()).into_iter().filter(|log| log.is_file()) {
        let lines = String::from_utf8_lossy(&fs::read(&log)?).into_owned();
        // A line may hold only part of a group's text, with nothing to tell whose it is.
        let kept: String =
            lines.split_inclusive('\n').filter(|line| !group_erased && !writer.holds_erased(line)).collect();
        if kept != lines {
            files::publish(&log, kept.as_bytes())?;
        }
    }
    let messages = ["unreported", "reported"].map(|name| home.state(name));
    files::entries(&home.remote_results()).into_iter().chain(messages).try_for_each(|file| files::remove(&file))
}

/// Removes from a store that has been put back to an earlier state all that has been ruled out since.
/// The `latest` store tells what is left of a turn that lost only some words.
pub fn remove_again(store: &Store, exclusions: &Exclusions, latest: &Store) -> Result<()> {
    verify::reindex(store)?;
    store.transaction(|| {
        forget::again(&Writer::new(store)?, &exclusions.tombstones, latest)?;
        erase::again(store, &exclusions.erasures)?;
        store.add_exclusions(exclusions)
    })
}

/// The backups that may still hold something that was removed: damaged ones, and those in other folders.
pub fn uncleared_backups(home: &Home, store: &Store) -> Result<Vec<PathBuf>> {
    let exclusions = store.exclusions()?;
    let mut all = backups::all(home, store)?;
    all.retain(|backup| !is_clear(backup, &exclusions).unwrap_or(false));
    Ok(all)
}

/// Whether a backup was made, or has been rewritten, after the last removal.
fn is_clear(backup: &Path, exclusions: &Exclusions) -> Result<bool> {
    let copy = Store::open_copy(backup)?;
    for (group, hash) in &exclusions.tombstones {
        if !copy.is_buried(group, hash)? {
            return Ok(false);
        }
    }
    let known = copy.erasures()?;
    Ok(exclusions.erasures.iter().all(|erasure| known.iter().any(|known| known.digest == erasure.digest)))
}

fn clear_backup(home: &Home, backup: &Path, exclusions: &Exclusions, latest: &Store) -> Result<()> {
    if is_clear(backup, exclusions)? {
        return Ok(());
    }
    let scratch = Scratch::within(&home.scratch())?;
    let copy = Store::open_scratch_copy(backup, scratch.path())?;
    let before = copy.last_event()?;
    remove_again(&copy, exclusions, latest)?;
    // One of an earlier format is the way back to an earlier release, so it is converted only if it must be.
    if copy.last_event()? == before && !Store::open_copy(backup)?.is_of_this_format()? {
        return Ok(());
    }
    let made = backup.metadata()?.modified()?;
    copy.copy_to(backup)?;
    Ok(File::options().write(true).open(backup)?.set_modified(made)?)
}
