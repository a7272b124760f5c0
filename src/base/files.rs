//! Files that only their owner can read, and that are replaced in one step.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

use super::text;
use super::time::Time;
use super::usage::BadInput;

pub fn create_private_dir(path: &Path) -> Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path).with_context(|| format!("cannot create {}", path.display()))
}

/// Opens a file for appending, creating it and its folder for the owner alone.
pub fn append_private(path: &Path) -> Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true).read(true).append(true);
    if let Ok(file) = options.open(path) {
        return Ok(file);
    }
    create_private_dir(folder_of(path))?;
    options.open(path).with_context(|| format!("cannot write {}", path.display()))
}

/// Replaces a file in one step, so that no reader sees half of it. It does not wait for the disk.
pub fn publish(path: &Path, content: &[u8]) -> Result<()> {
    publish_with(path, false, |file| Ok(file.write_all(content)?))
}

/// Like [`publish`], and the content is on the disk when this returns.
pub fn publish_durably(path: &Path, content: &[u8]) -> Result<()> {
    publish_with(path, true, |file| Ok(file.write_all(content)?))
}

/// Like [`publish_durably`], for another program's file. It keeps its permissions, and a link to it stays a link.
pub fn rewrite(path: &Path, content: &[u8]) -> Result<()> {
    let real = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let permissions = real.metadata().map(|found| found.permissions());
    publish_durably(&real, content)?;
    Ok(permissions.map_or(Ok(()), |permissions| fs::set_permissions(&real, permissions))?)
}

/// Like [`publish`], for content that is streamed.
pub fn publish_with<T>(path: &Path, durable: bool, write: impl FnOnce(&mut dyn Write) -> Result<T>) -> Result<T> {
    create_private_dir(folder_of(path))?;
    let replace = || -> Result<T> {
        // A device or a pipe, such as /dev/stdout, must not be replaced by a file.
        if path.metadata().is_ok_and(|found| !found.is_file()) {
            return write(&mut OpenOptions::new().write(true).open(path)?);
        }
        let mut draft = tempfile::NamedTempFile::new_in(folder_of(path))?;
        let value = write(&mut draft)?;
        if durable {
            draft.as_file().sync_all()?;
        }
        draft.persist(path).map_err(|failed| failed.error)?;
        Ok(value)
    };
    replace().with_context(|| format!("cannot write {}", path.display()))
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Removes a file; one that is already gone is no failure.
pub fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            Err(error).with_context(|| format!("cannot remove {}", path.display()))
        }
        _ => Ok(()),
    }
}

pub fn modified(path: &Path) -> Option<Time> {
    Some(fs::metadata(path).ok()?.modified().ok()?.into())
}

/// What a folder holds, in name order; nothing if it cannot be read.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

pub fn sha256_of(path: &Path) -> io::Result<String> {
    let (mut reader, mut hasher) = (BufReader::with_capacity(1 << 20, File::open(path)?), Sha256::new());
    while !reader.fill_buf()?.is_empty() {
        hasher.update(reader.buffer());
        reader.consume(reader.buffer().len());
    }
    Ok(text::hex(&hasher.finalize()))
}

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

/// The full form of a path that the user gave.
pub fn existing(path: Option<&PathBuf>) -> Result<PathBuf> {
    let path = path.cloned().unwrap_or_default();
    Ok(dunce::canonicalize(&path)
        .map_err(|error| BadInput(format!("cannot read {}: {error}. Check the path", path.display())))?)
}

/// Changes whenever one of these files does.
pub fn stamp(paths: &[PathBuf]) -> String {
    let states: Vec<_> = paths
        .iter()
        .map(|path| (path, path.metadata().ok().map(|found| (found.len(), found.modified().ok()))))
        .collect();
    text::fingerprint(&[&format!("{states:?}")])
}

/// Tells a folder from any other, and survives a rename or a move within a disk. Empty if it is gone.
pub fn identity(folder: &Path) -> String {
    let Ok(found) = fs::metadata(folder) else { return String::new() };
    let born = found.created().ok().and_then(|at| at.duration_since(std::time::UNIX_EPOCH).ok()).unwrap_or_default();
    #[cfg(unix)]
    let inode = std::os::unix::fs::MetadataExt::ino(&found);
    #[cfg(windows)]
    let inode = winapi_util::Handle::from_path_any(folder)
        .and_then(winapi_util::file::information)
        .map_or(0, |information| information.file_index());
    format!("{inode}:{}", born.as_nanos())
}
