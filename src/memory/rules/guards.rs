//! Holds a tool call against the guards.

use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use walkdir::{DirEntry, WalkDir};

use super::pushes;
use crate::base::files;
use crate::base::text::is_among;
use crate::config::Environment;
use crate::lang::glob;
use crate::lang::invocation::{self, Effects, Write};
use crate::model::{Episode, Group, Guard};
use crate::repository::checkout;
use crate::store::Store;

const MOST_MATCHES: usize = 200;
const MOST_FOLDERS: usize = 1000;

/// What an agent is about to do.
pub enum Deed<'a> {
    Run(&'a str),
    Write(Vec<&'a str>),
}

pub struct Scene<'a> {
    pub environment: &'a Environment,
    pub project: &'a Group,
    /// A folder of the project's checkout.
    pub folder: &'a Path,
    /// Where relative paths start.
    pub working_folder: &'a Path,
}

pub struct Stop {
    pub rule: Episode,
    pub guard: Guard,
    /// The command or glob that matched.
    pub pattern: String,
}

/// A path that is written, in each form that a glob may name.
struct Written {
    /// From the top of the checkout, if it lies in that.
    inner: Option<String>,
    whole: String,
    removes: bool,
}

/// The strictest guard that the deed runs into.
pub fn check(store: &Store, scene: &Scene, deed: &Deed) -> Result<Option<Stop>> {
    let mut guards = store.guards(&store.scope_of(scene.project)?, true)?;
    guards.retain(|(rule, _)| rule.stands());
    if guards.is_empty() {
        return Ok(None);
    }
    guards.sort_by_key(|(_, guard)| std::cmp::Reverse(guard.action));
    let mut effects = match deed {
        Deed::Run(script) => invocation::effects(script),
        Deed::Write(paths) => {
            let writes = paths.iter().map(|path| Write { path: (*path).to_owned(), removes: false });
            Effects { invocations: Vec::new(), writes: writes.collect() }
        }
    };
    pushes::name_branches(&mut effects.invocations, |folder| locate(scene, folder));
    let mut written = Vec::new();
    if guards.iter().any(|(_, guard)| !guard.paths.is_empty()) {
        written.extend(effects.writes.iter().flat_map(|write| forms_of(scene, write)));
    }
    for (rule, guard) in guards {
        let path = || guard.paths.iter().find(|glob| written.iter().any(|path| is_named(scene, glob, path)));
        if let Some(pattern) = guard.command_in(&effects.invocations).or_else(path).cloned() {
            return Ok(Some(Stop { rule, guard, pattern }));
        }
    }
    Ok(None)
}

fn is_named(scene: &Scene, glob: &str, path: &Written) -> bool {
    let reaches =
        |glob: &str, named: &str| glob::covers(glob, named) || (path.removes && glob::lies_within(glob, named));
    let outer = (glob.starts_with(['~', '/']) || Path::new(glob).is_absolute()).then(|| scene.environment.expand(glob));
    path.inner.as_ref().is_some_and(|inner| reaches(glob, inner))
        || outer.is_some_and(|outer| reaches(&with_slashes(&outer), &path.whole))
}

/// The whole path of what a script names.
fn locate(scene: &Scene, path: &str) -> PathBuf {
    let path = path.replace("${HOME}", "~").replace("$HOME", "~").replace("$PWD", ".");
    without_dots(&if path.starts_with('~') { scene.environment.expand(&path) } else { scene.working_folder.join(path) })
}

/// The path as it is named, and the file that a link leads to.
fn forms_of(scene: &Scene, write: &Write) -> Vec<Written> {
    let named = locate(scene, &write.path);
    let real = dunce::canonicalize(&named).ok().filter(|real| *real != named);
    let written = |path: PathBuf| {
        let inner = checkout::path_within(scene.folder, &path.to_string_lossy());
        let inner = Some(Path::new(&inner)).filter(|inner| inner.is_relative()).map(with_slashes);
        Written { inner, whole: with_slashes(&path), removes: write.removes }
    };
    real.into_iter().chain(matches_of(&named)).chain([named]).map(written).collect()
}

/// The files that the shell would put in place of a pattern such as `.env*`.
fn matches_of(pattern: &Path) -> Vec<PathBuf> {
    let is_pattern = |text: &str| text.contains(['*', '?', '{']);
    let mut found = Vec::from_iter(is_pattern(&pattern.to_string_lossy()).then(PathBuf::new));
    for part in pattern {
        let wanted = part.to_string_lossy();
        if !is_pattern(&wanted) {
            found.iter_mut().for_each(|path| path.push(part));
            continue;
        }
        if wanted == "**" {
            let below = found.iter().flat_map(|folder| folders_in(folder));
            found = below.take(MOST_FOLDERS).collect();
            continue;
        }
        let fits =
            |name: &str| fast_glob::glob_match(&*wanted, name) && (wanted.starts_with('.') || !name.starts_with('.'));
        let inside = found.iter().flat_map(|folder| files::entries(folder));
        found = inside
            .filter(|path| fits(&path.file_name().unwrap_or_default().to_string_lossy()))
            .take(MOST_MATCHES)
            .collect();
    }
    found
}

/// A folder and those below it, without git's own and the installed packages.
fn folders_in(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let is_searched = |entry: &DirEntry| {
        entry.file_type().is_dir() && !is_among(&entry.file_name().to_string_lossy(), ".git node_modules")
    };
    WalkDir::new(folder).into_iter().filter_entry(is_searched).flatten().map(DirEntry::into_path)
}

fn with_slashes(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

/// The folders on the way may not exist yet, so the disk cannot be asked.
fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(plain.pop()),
            Component::CurDir => {}
            _ => plain.push(part),
        }
    }
    plain
}
