//! One shared memory as a file.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::base::time::Time;
use crate::base::{files, input, text};
use crate::lang::front;
use crate::model::{Category, Guard, Verdict};
use crate::repository::checkout;

pub const FOLDER: &str = ".pbg/memory";

/// In bytes.
const LARGEST: u64 = 20_000;

const MOST_FILES: usize = 2000;

pub struct Page {
    /// That of the memory which it was made of, on its author's machine.
    pub id: Option<String>,
    pub category: Option<Category>,
    pub date: Option<Time>,
    /// It is only ever proposed.
    pub guard: Option<Guard>,
    pub text: String,
}

/// The files of the checkout at `top`. No link is followed, since anyone can commit one.
pub fn files_in(top: &Path) -> Vec<PathBuf> {
    let folder = top.join(FOLDER);
    if !folder.is_dir() || checkout::check_within(top, &folder).is_err() {
        return Vec::new();
    }
    let walk = walkdir::WalkDir::new(folder).max_depth(4).sort_by_file_name().into_iter().flatten();
    let is_page = |entry: &walkdir::DirEntry| {
        entry.file_type().is_file()
            && files::has_extension(entry.path(), "md")
            && !entry.file_name().eq_ignore_ascii_case("README.md")
    };
    walk.filter(is_page).take(MOST_FILES).map(walkdir::DirEntry::into_path).collect()
}

impl Page {
    pub fn read(file: &Path) -> Result<Self> {
        ensure!(
            file.metadata()?.len() <= LARGEST,
            "it is longer than the limit of 20 KB: split it, or use `pbg ingest folder`"
        );
        let content = input::read_text(file)?.context("it is not text: save it as UTF-8")?;
        ensure!(
            !content.lines().any(|line| line.starts_with("<<<<<<< ")),
            "it has an unresolved merge conflict: resolve it"
        );
        let (front, body) = front::split(&content);
        let word =
            |name: &str| front.text(name).map(|value| value.split(" #").next().unwrap_or("").trim().to_lowercase());
        let category = word("category").map(|name| name.parse::<Category>()).transpose()?;
        let action = word("action").map(|name| name.parse::<Verdict>()).transpose()?;
        Ok(Self {
            id: front.text("id"),
            // A stranger must not speak as a handoff, or advise a command as a fix.
            category: category.filter(|category| !category.stays_here()),
            date: word("date").map(|date| date.to_uppercase().parse()).transpose()?,
            guard: Guard::of(front.list("commands"), front.list("paths"), action == Some(Verdict::Deny))?,
            text: body.trim().to_owned(),
        })
    }

    /// Tells this version of the file at `path` from any other.
    pub fn key(&self, path: &str) -> String {
        text::fingerprint(&[path, &self.written()])
    }

    pub fn written(&self) -> String {
        let mut lines = vec!["---".to_owned()];
        lines.extend(self.category.map(|category| format!("category: {category}")));
        lines.extend(self.date.map(|date| format!("date: {}", date.date())));
        lines.extend(self.id.as_ref().map(|id| format!("id: \"{id}\"")));
        if let Some(Guard { commands, paths, action }) = &self.guard {
            for (name, list) in
                [("commands", commands), ("paths", paths)].into_iter().filter(|(_, list)| !list.is_empty())
            {
                lines.push(format!("{name}: {}", serde_json::json!(list)));
            }
            lines.push(format!("action: {action}"));
        }
        format!("{}\n---\n\n{}\n", lines.join("\n"), self.text)
    }
}

/// How a file is cited, which is the same in every clone.
pub fn path_from(top: &Path, file: &Path) -> String {
    file.strip_prefix(top).unwrap_or(file).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}
