//! Looks through the files of a target.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::file::{self, Flaw, Key};
use super::record::Header;
use crate::base::files;
use crate::base::time::HOUR;
use crate::store::Store;

/// What is known of a file that has been taken in, or was written here.
#[derive(Clone, Serialize, Deserialize)]
pub struct Taken {
    /// The name that its writer gave it.
    pub name: String,
    pub bytes: u64,
    /// Changes when the file does.
    pub stamp: String,
    pub replaces: Vec<String>,
    /// It has something that this store has not, and so no file of this machine can replace it.
    pub is_withheld: bool,
    #[serde(skip)]
    pub is_suspect: bool,
}

#[derive(Default)]
pub struct Survey {
    /// The sound files that this store has, by their names in the folder.
    pub taken: BTreeMap<String, Taken>,
    /// Those that it had, and that are missing or damaged now.
    pub lost: BTreeMap<String, Taken>,
    /// The sound ones that it has not, those that replace others first and then the oldest.
    pub fresh: Vec<(String, Header)>,
    pub flawed: Vec<(String, Flaw)>,
    /// A damaged file is so new that it is likely to be still on its way.
    pub is_arriving: bool,
}

impl Taken {
    pub fn of(path: &Path, header: &Header, is_withheld: bool) -> Self {
        let bytes = path.metadata().map_or(0, |found| found.len());
        Self {
            name: header.name.clone(),
            bytes,
            stamp: files::stamp(&[path.to_owned()]),
            replaces: header.replaces.clone(),
            is_withheld,
            is_suspect: false,
        }
    }
}

/// Each file's name, but for those that a system or a sync tool keeps for itself.
pub fn names_in(folder: &Path) -> Result<Vec<String>> {
    let listing = folder.read_dir().with_context(|| {
        format!(
            "cannot read {}. Is its disk there? If it has moved, run `pbg pair` with its new path",
            folder.display()
        )
    })?;
    let mut names = Vec::new();
    for entry in listing {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        // iCloud leaves this in place of a file that it has not downloaded.
        let awaited =
            name.strip_prefix('.').and_then(|name| name.strip_suffix(".icloud")).filter(|name| file::is_own_name(name));
        let is_tools = name.starts_with(['.', '~'])
            || name.starts_with("README")
            || ["desktop.ini", "Thumbs.db", "Icon\r"].contains(&&*name);
        match awaited {
            Some(awaited) => names.push(awaited.to_owned()),
            None if !is_tools && entry.file_type()?.is_file() => names.push(name),
            None => {}
        }
    }
    names.sort();
    Ok(names)
}

impl Survey {
    pub fn of(store: &Store, key: &Key, folder: &Path) -> Result<Self> {
        let mut survey = Self::default();
        for (name, taken, is_suspect) in store.paired_files::<Taken>()? {
            survey.lost.insert(name, Taken { is_suspect, ..taken });
        }
        for name in names_in(folder)? {
            let path: PathBuf = folder.join(&name);
            let is_as_it_was =
                |taken: &Taken| !path.exists() || taken.stamp == files::stamp(std::slice::from_ref(&path));
            if survey.lost.get(&name).is_some_and(is_as_it_was) {
                survey.taken.extend(survey.lost.remove_entry(&name));
                continue;
            }
            match key.examine(&path) {
                Ok(header) => match survey.lost.remove(&name).filter(|known| known.name == header.name) {
                    Some(known) => {
                        let taken =
                            Taken { is_suspect: known.is_suspect, ..Taken::of(&path, &header, known.is_withheld) };
                        store.put_paired_file(&name, &taken, false)?;
                        survey.taken.insert(name, taken);
                    }
                    None => survey.fresh.push((name, header)),
                },
                Err(flaw) => {
                    let is_recent = files::modified(&path).is_none_or(|at| at.is_within(HOUR));
                    survey.is_arriving |= flaw == Flaw::Damaged && is_recent && !survey.lost.contains_key(&name);
                    survey.flawed.push((name, flaw));
                }
            }
        }
        survey.fresh.sort_by_key(|(_, header)| {
            (header.replaces.is_empty(), if header.replaces.is_empty() { header.written.0 } else { -header.written.0 })
        });
        Ok(survey)
    }

    /// The names of the files that one which this store has makes needless.
    pub fn replaced(&self) -> BTreeSet<String> {
        self.taken.values().flat_map(|taken| taken.replaces.iter().cloned()).collect()
    }
}

impl Flaw {
    /// Whether it will not pass without the user.
    pub fn is_a_problem(self) -> bool {
        matches!(self, Self::OtherKey | Self::Newer)
    }

    pub fn explained(self) -> &'static str {
        match self {
            Self::Foreign => "is no file of pbg's, and was left alone",
            Self::Damaged => {
                "is half-copied, not downloaded or damaged. It is tried again, and a machine that has what it held writes that anew"
            }
            Self::OtherKey => {
                "was written with another passphrase, and cannot be read: run `pbg pair` with the same one on each machine"
            }
            Self::Newer => "was written by a newer pbg, and waits: upgrade pbg on this machine",
        }
    }
}
