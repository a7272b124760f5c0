//! Finds a model's packed file, and makes it when there is none.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use memmap2::{Mmap, MmapMut};

use super::convert::convert;
use super::source::WEIGHTS;
use crate::base::{files, text};

/// A release that packs in another way uses another name.
const PACKED: &str = "int8-1.packed";

#[derive(Clone)]
pub struct Files {
    pub folder: PathBuf,
    /// pbg downloaded it. Any other folder is the user's, which may change and is never written to.
    pub is_downloaded: bool,
    /// Where the packed file goes if it cannot lie in the model's folder.
    pub spare: PathBuf,
}

#[allow(unsafe_code)]
fn map(path: &Path) -> Result<Mmap> {
    // SAFETY: only packed files are mapped. pbg alone writes them, and replaces them by a rename.
    Ok(unsafe { Mmap::map(&File::open(path)?)? })
}

impl Files {
    pub fn exist(&self) -> bool {
        self.folder.join(WEIGHTS).exists()
    }

    fn places(&self) -> impl Iterator<Item = PathBuf> {
        let spare = self.spare.join(format!("{}.{PACKED}", text::fingerprint(&[&self.folder.to_string_lossy()])));
        self.is_downloaded.then(|| self.folder.join(PACKED)).into_iter().chain([spare])
    }

    /// Changes when the weights do.
    pub(super) fn origin(&self) -> Result<String> {
        let found = self.folder.join(WEIGHTS).metadata().with_context(|| format!("cannot read {WEIGHTS}"))?;
        Ok(format!("{} {:?}", found.len(), found.modified().ok().filter(|_| !self.is_downloaded)))
    }

    /// The packed files that there are, whole or not.
    pub(super) fn packed(&self) -> impl Iterator<Item = Mmap> {
        self.places().filter_map(|path| map(&path).ok())
    }

    /// Where nothing can be written, the packed model lasts only as long as this process.
    pub(super) fn pack(&self) -> Result<Mmap> {
        let origin = self.origin()?;
        // They may be the user's own, which can change at any time, so they are read and not mapped.
        let weights = std::fs::read(self.folder.join(WEIGHTS)).with_context(|| format!("cannot read {WEIGHTS}"))?;
        let bytes = convert(&self.folder, &weights, origin)?;
        if let Some(path) = self.places().find(|path| files::publish_durably(path, &bytes).is_ok()) {
            return map(&path);
        }
        let mut memory = MmapMut::map_anon(bytes.len())?;
        memory.copy_from_slice(&bytes);
        Ok(memory.make_read_only()?)
    }
}
