//! Folders for copies of the store that are being worked on. None outlives Ctrl-C, and after a crash the worker clears up.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, Once};

use anyhow::Result;
use tempfile::TempDir;

use super::files;

/// What a shell reports of a program that Ctrl-C has ended.
const INTERRUPTED: i32 = 130;

static MADE: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

pub struct Scratch {
    folder: TempDir,
    /// Every user of the place holds it, so that `sweep` keeps away.
    _lock: File,
}

impl Scratch {
    pub fn within(place: &Path) -> Result<Self> {
        static WATCHING: Once = Once::new();
        WATCHING.call_once(|| drop(ctrlc::set_handler(remove_all_and_exit)));
        files::create_private_dir(place)?;
        let lock = lock_of(place)?;
        lock.lock_shared()?;
        let folder = tempfile::tempdir_in(place)?;
        if let Ok(mut made) = MADE.lock() {
            made.push(folder.path().to_owned());
        }
        Ok(Self { folder, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

fn lock_of(place: &Path) -> Result<File> {
    files::append_private(&place.with_extension("lock"))
}

fn remove_all_and_exit() {
    for folder in MADE.lock().iter().flat_map(|made| made.iter()) {
        let _ = fs::remove_dir_all(folder);
    }
    std::process::exit(INTERRUPTED);
}

/// Removes what a process that was killed has left in a place, unless a running one is using that.
pub fn sweep(place: &Path) -> Result<()> {
    if place.exists() {
        let lock = lock_of(place)?;
        if lock.try_lock().is_ok() {
            files::entries(place).iter().try_for_each(fs::remove_dir_all)?;
        }
    }
    Ok(())
}
