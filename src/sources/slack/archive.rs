//! A Slack export's files, from a zip or a folder. A zip is read in place, never extracted.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;
use zip::ZipArchive;

use crate::base::input;
use crate::base::usage::{BadInput, require};

const INDEXES: [&str; 5] = ["org_users.json", "channels.json", "groups.json", "mpims.json", "dms.json"];

enum Location {
    Entry(usize),
    File(PathBuf),
}

pub struct Archive {
    zip: Option<ZipArchive<File>>,
    /// By path from the export's root, in composed form and with forward slashes.
    files: BTreeMap<String, Location>,
    /// The folder of the workspace that is being read, with its slash. Empty for the export itself.
    pub workspace: String,
}

pub fn normal(name: &str) -> String {
    name.replace('\\', "/").nfc().collect()
}

/// The folder of a file that lists conversations or a Grid's people, with its slash.
fn indexed_folder(path: &str) -> Option<&str> {
    let (folder, file) = path.split_at(path.rfind('/').map_or(0, |at| at + 1));
    INDEXES.iter().any(|index| file.eq_ignore_ascii_case(index)).then_some(folder)
}

impl Archive {
    pub fn open(path: &Path) -> Result<Self> {
        let (mut zip, mut found) = (None, Vec::new());
        if path.is_dir() {
            for entry in walkdir::WalkDir::new(path)
                .max_depth(5)
                .into_iter()
                .flatten()
                .filter(|entry| entry.file_type().is_file())
            {
                found.push((
                    normal(&entry.path().strip_prefix(path)?.to_string_lossy()),
                    Location::File(entry.into_path()),
                ));
            }
        } else {
            let refuse = |error| {
                BadInput(format!(
                    "{} is not a zip ({error}): give the export that Slack made, or its folder",
                    path.display()
                ))
            };
            let archive = zip.insert(ZipArchive::new(File::open(path)?).map_err(refuse)?);
            found.extend(
                archive
                    .file_names()
                    .enumerate()
                    .filter_map(|(index, name)| Some((normal(&name.ok()?), Location::Entry(index)))),
            );
        }
        found.retain(|(name, _)| !name.split('/').any(|part| part == "__MACOSX" || part.starts_with("._")));
        let folders: Vec<_> = found.iter().filter_map(|(name, _)| indexed_folder(name)).collect();
        // With several workspaces, the export begins at the folder that holds them all.
        let root = folders.first().and_then(|first| {
            let mut above = first.rmatch_indices('/').map(|(at, _)| &first[..=at]).chain([""]);
            above.find(|root| folders.iter().all(|folder| folder.starts_with(root))).map(String::from)
        });
        let in_text = found.iter().any(|(name, _)| name.to_lowercase().ends_with(".txt"));
        require!(
            root.is_some() || !in_text,
            "this export is in TXT form, which has no ids or threads: ask Slack for the JSON export"
        );
        require!(root.is_some(), "{} has no channels.json, so it is no Slack export", path.display());
        let inside = |(name, location): (String, Location)| {
            let name = name.strip_prefix(root.as_ref()?)?;
            let (folder, file) = name.split_at(name.rfind('/').map_or(0, |at| at + 1));
            Some((format!("{folder}{}", file.to_lowercase()), location))
        };
        Ok(Self { zip, files: found.into_iter().filter_map(inside).collect(), workspace: String::new() })
    }

    /// The export itself, and the workspaces that one of Enterprise Grid has in folders of their own.
    pub fn workspaces(&self) -> BTreeSet<String> {
        self.files.keys().filter_map(|name| indexed_folder(name)).map(String::from).collect()
    }

    /// Each conversation's folder, with the dates of its day files in order.
    pub fn days(&self) -> BTreeMap<String, Vec<chrono::NaiveDate>> {
        let mut days = BTreeMap::<_, Vec<_>>::new();
        for (folder, file) in self.files.keys().filter_map(|name| name.strip_prefix(&self.workspace)?.split_once('/')) {
            if let Some(day) = file.strip_suffix(".json").filter(|day| day.len() == 10).and_then(|day| day.parse().ok())
            {
                days.entry(folder.to_owned()).or_default().push(day);
            }
        }
        days
    }

    /// The items of a file that holds one JSON array. A file that is not there has none.
    pub fn list(&mut self, name: &str) -> Result<Vec<Value>> {
        let mut bytes = Vec::new();
        let own = self.files.get(&format!("{}{name}", self.workspace));
        match (own.or(self.files.get(name).filter(|_| name.ends_with("users.json"))), &mut self.zip) {
            (Some(Location::Entry(index)), Some(zip)) => {
                zip.by_index(*index)?.take(input::MAX_TEXT_BYTES + 1).read_to_end(&mut bytes)?
            }
            (Some(Location::File(path)), _) => {
                File::open(path)?.take(input::MAX_TEXT_BYTES + 1).read_to_end(&mut bytes)?
            }
            _ => return Ok(Vec::new()),
        };
        ensure!(
            bytes.len() as u64 <= input::MAX_TEXT_BYTES,
            "it unpacks to more than the limit of {} MiB",
            input::MAX_TEXT_BYTES >> 20
        );
        let text = input::decode(&std::mem::take(&mut bytes)).context("it is not text")?;
        input::check_value_count(text.as_bytes())?;
        input::parse_json(text.as_bytes()).context("it is not a JSON list")
    }
}
