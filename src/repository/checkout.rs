//! Finds the git checkout around a folder by reading `.git`, since starting git costs more than a
//! whole hook may take.

use std::fs;
use std::path::{Path, PathBuf};

use crate::base::files;

#[derive(Clone, Debug)]
pub struct Checkout {
    /// The main checkout's top folder, also when seen from a worktree.
    pub root: PathBuf,
    /// `host/owner/name`, the same for every way of writing one remote.
    pub origin: Option<String>,
    /// Tells this `.git` from another one, and survives a rename or a move within a disk.
    pub mark: String,
}

impl Checkout {
    pub fn around(folder: &Path) -> Option<Self> {
        let folder = folder.ancestors().find_map(|existing| fs::canonicalize(existing).ok())?;
        let (top, own) = folder.ancestors().find_map(|top| Some((top, git_dir(top)?)))?;
        let shared = fs::read_to_string(own.join("commondir"))
            .ok()
            .and_then(|path| fs::canonicalize(own.join(path.trim())).ok());
        let root = match &shared {
            Some(shared) if shared.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".")) => {
                shared.parent()?
            }
            Some(bare) => bare,
            None => top,
        };
        let git = shared.as_deref().unwrap_or(&own);
        let config = fs::read(git.join("config")).unwrap_or_default();
        let origin = origin_url(&String::from_utf8_lossy(&config)).map(real_origin);
        Some(Self { root: root.to_owned(), origin, mark: files::identity(git) })
    }

    /// The folder above it, if a checkout there has it as a submodule.
    pub fn above_if_submodule(&self) -> Option<&Path> {
        let above = self.root.parent()?;
        let top = top_of(above);
        let listed = fs::read_to_string(top.join(".gitmodules")).ok()?;
        let mut paths = listed.lines().filter_map(|line| line.split_once('=')).filter(|(key, _)| key.trim() == "path");
        paths.any(|(_, path)| top.join(path.trim().trim_matches('"')) == self.root).then_some(above)
    }

    /// The folders of its other worktrees, also those that were deleted without git being told.
    pub fn worktrees(root: &Path) -> Vec<PathBuf> {
        let folder = |entry: PathBuf| {
            let link = fs::read_to_string(entry.join("gitdir")).ok()?;
            Some(entry.join(link.trim()).parent()?.to_owned())
        };
        files::entries(&root.join(".git/worktrees")).into_iter().filter_map(folder).collect()
    }

    pub fn name(&self) -> String {
        let name = self.root.file_name().unwrap_or_default().to_string_lossy();
        name.strip_suffix(".git").unwrap_or(&name).to_owned()
    }
}

/// All work passes through such a branch, so it is never merged, and sharing it says nothing of the subject.
pub fn is_trunk(branch: &str) -> bool {
    ["main", "master", "trunk", "develop", "dev"].contains(&branch)
}

/// The branch that is checked out at `folder`. `None` outside git, or with a detached HEAD.
pub fn branch_at(folder: &Path) -> Option<String> {
    let head = fs::read_to_string(folder.ancestors().find_map(git_dir)?.join("HEAD")).ok()?;
    // A repository that keeps its references in a reftable has only this placeholder there.
    head.trim().strip_prefix("ref: refs/heads/").filter(|name| *name != ".invalid").map(String::from)
}

/// The top of the checkout or worktree that `folder` lies in, or else the folder itself.
pub fn top_of(folder: &Path) -> &Path {
    folder.ancestors().find(|top| git_dir(top).is_some()).unwrap_or(folder)
}

/// A file's path as git knows it, if it lies in the checkout around `folder` or in another worktree of that.
pub fn path_within(folder: &Path, file: &str) -> String {
    let named = folder.join(file);
    let through = |above: &Path| Some(fs::canonicalize(above).ok()?.join(named.strip_prefix(above).ok()?));
    let real = named.ancestors().skip(1).find_map(through);
    let mark_at = |folder: &Path| Checkout::around(folder).map(|checkout| checkout.mark);
    let within_own = real.as_deref().and_then(|real| {
        let top = top_of(files::folder_of(real));
        let is_own = top == top_of(folder) || mark_at(top).is_some_and(|mark| Some(mark) == mark_at(folder));
        real.strip_prefix(top).ok().filter(|_| is_own)
    });
    within_own.or_else(|| named.strip_prefix(top_of(folder)).ok()).unwrap_or(&named).to_string_lossy().into_owned()
}

/// Refuses a path that a link leads out of the checkout. Anyone can commit such a link.
pub fn check_within(top: &Path, path: &Path) -> anyhow::Result<()> {
    let nearest = path.ancestors().find(|above| above.symlink_metadata().is_ok());
    let real = nearest.and_then(|nearest| fs::canonicalize(nearest).ok());
    let is_within = real
        .zip(fs::canonicalize(top).ok())
        .is_some_and(|(real, top)| real.starts_with(&top) && !real.starts_with(top.join(".git")));
    anyhow::ensure!(
        is_within,
        "a link leads {} out of the checkout, so it was left alone: remove the link",
        path.display()
    );
    Ok(())
}

/// Changes whenever the commit that is checked out at `folder` does, or any branch.
pub fn stamp(folder: &Path) -> String {
    let Some(own) = folder.ancestors().find_map(git_dir) else { return String::new() };
    let shared = own.join(fs::read_to_string(own.join("commondir")).unwrap_or_default().trim());
    let mut watched = vec![own.join("HEAD"), own.join("reftable")];
    watched.extend(["packed-refs", "config", "shallow", "reftable"].map(|name| shared.join(name)));
    // Git writes a reference by renaming a file, which changes the date of its folder.
    let references = walkdir::WalkDir::new(shared.join("refs")).sort_by_file_name().into_iter();
    watched.extend(
        references.filter_entry(|entry| entry.file_type().is_dir()).flatten().map(walkdir::DirEntry::into_path),
    );
    files::stamp(&watched)
}

fn git_dir(top: &Path) -> Option<PathBuf> {
    let entry = top.join(".git");
    let kind = fs::metadata(&entry).ok()?;
    if kind.is_file() {
        return Some(top.join(fs::read_to_string(&entry).ok()?.strip_prefix("gitdir:")?.trim()));
    }
    kind.is_dir().then_some(entry)
}

fn origin_url(config: &str) -> Option<&str> {
    let section = config.lines().map(str::trim).skip_while(|line| *line != "[remote \"origin\"]").skip(1);
    section.take_while(|line| !line.starts_with('[')).find_map(|line| {
        let (key, value) = line.split_once('=')?;
        key.trim().eq_ignore_ascii_case("url").then(|| value.trim().trim_matches('"'))
    })
}

/// The same as [`normalise_origin`], with the host that an ssh alias stands for.
fn real_origin(url: &str) -> String {
    let origin = normalise_origin(url);
    let (host, path) = origin.split_once('/').unwrap_or((&origin, ""));
    // A real name ends in letters, and may have an entry only to be reached by another address.
    let is_real = host.rsplit_once('.').is_some_and(|(_, top)| top.chars().all(char::is_alphabetic));
    let ssh_config = || fs::read_to_string(std::env::home_dir()?.join(".ssh/config")).ok();
    let aliased = (!is_real && !url.starts_with("http")).then(ssh_config).flatten();
    aliased.and_then(|config| host_name(&config, host)).map_or(origin.clone(), |host| format!("{host}/{path}"))
}

fn host_name(ssh_config: &str, alias: &str) -> Option<String> {
    let mut applies = false;
    for line in ssh_config.to_lowercase().lines() {
        let mut words = line.split([' ', '\t', '=', '"']).filter(|word| !word.is_empty());
        match words.next() {
            Some("host" | "match") => applies = words.any(|name| name == alias),
            Some("hostname") if applies => return words.next().map(|host| host.trim_start_matches("ssh.").to_owned()),
            _ => {}
        }
    }
    None
}

/// Drops the scheme, credentials, port and `.git` of an https, ssh or scp-style remote.
pub fn normalise_origin(url: &str) -> String {
    let (authority, path) = match url.split_once("://") {
        Some((_, rest)) => rest.split_once('/').unwrap_or((rest, "")),
        None => url.split_once(':').unwrap_or(("", url)),
    };
    let host = authority.rsplit('@').next().and_then(|host| host.split(':').next()).unwrap_or("");
    let path = path.trim_matches('/');
    format!("{host}/{}", path.strip_suffix(".git").unwrap_or(path)).to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_remote_is_one_origin() {
        for url in [
            "https://github.com/Acme/shop.git",
            "https://bot:s3cret@github.com/acme/shop/",
            "git@github.com:acme/shop.git",
            "ssh://git@github.com:22/acme/shop",
        ] {
            assert_eq!(normalise_origin(url), "github.com/acme/shop");
        }
    }
}
