//! Backups.

use std::path::{Path, PathBuf};

use crate::files;

pub fn newest(folder: &Path) -> Option<PathBuf> {
    files::entries(folder)
        .into_iter()
        .filter(|file| files::has_extension(file, "db"))
        .max_by_key(|file| files::modified(file))
}
