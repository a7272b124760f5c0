//! What conversations and checkouts show of a repository: its branches, commits and files.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use anyhow::Result;

use crate::model::Passage;
use crate::repository::checkout::is_trunk;
use crate::repository::git::Git;
use crate::transcript::Record;

/// Frameworks and habit give unrelated repositories files of these names.
const USUAL_FILES: &str = "__init__ _app admin api app application application_controller auth base button changelog \
    claude client common config conftest constants controller database db default di docker-compose dockerfile env \
    error events footer form functions global globals header helpers home index init layout lib login main makefile \
    middleware mod model models module package page readme registration route router routes schema server settings \
    setup skill style styles system test tests types urls user users util utils views web";

/// How many characters of a commit's hash are compared.
const SHORT_HASH: usize = 7;

#[derive(Default)]
pub struct Traces {
    /// Without the trunks.
    branches: BTreeSet<String>,
    pub on_trunk: bool,
    commits: BTreeSet<String>,
    /// Each path backwards, as `tax.rs/billing/src/`, since often only its end is known.
    files: BTreeSet<String>,
    /// The files are all that a checkout has, so one that is missing counts against it.
    pub complete: bool,
}

/// How many of one side's items the other has too.
#[derive(Clone, Copy)]
pub struct Share {
    pub found: usize,
    pub of: usize,
}

impl Share {
    fn count<T>(items: impl Iterator<Item = T>, is_found: impl Fn(T) -> bool) -> Self {
        items.fold(Self { found: 0, of: 0 }, |sum, item| Self {
            found: sum.found + usize::from(is_found(item)),
            of: sum.of + 1,
        })
    }

    pub fn reaches(self, least: usize, percent: usize) -> bool {
        self.found >= least && self.found * 100 >= self.of * percent
    }
}

impl Traces {
    /// Takes in a record of a conversation that began in `folder`.
    pub fn note_record(&mut self, folder: &Path, record: &Record) {
        self.note_words(record.branch.as_deref(), &record.text);
        for tool in &record.tools {
            self.note_words(None, tool.command.as_deref().unwrap_or(""));
            let within = tool.file.as_deref().and_then(|file| file.strip_prefix(folder.to_str()?));
            self.note_file(within.and_then(|file| file.strip_prefix(['/', '\\'])).unwrap_or(""));
        }
    }

    /// Takes in a stored turn, whose marker names the last two parts of each file's path.
    pub fn note_turn(&mut self, folder: Option<&Path>, turn: &Passage) {
        self.note_words(turn.branch.as_deref(), &turn.text);
        let listed = turn.tools().split_once("files: ").and_then(|(_, rest)| rest.split([';', ']']).next());
        let top = folder.and_then(Path::file_name).unwrap_or_default();
        for file in listed.unwrap_or("").split(", ").filter(|file| !Path::new(file).starts_with(top) || top.is_empty())
        {
            self.note_file(file);
        }
    }

    /// Takes in a checkout's files, and those of `sought`'s branches and commits that it has or had.
    pub fn note_checkout(&mut self, git: &Git, sought: &Self) -> Result<()> {
        git.ask(["ls-files", "-z"])?.split('\0').for_each(|file| self.note_file(file));
        (self.complete, self.on_trunk) = (true, true);
        let asked: String = sought.commits.iter().map(|hash| format!("{hash}\n")).collect();
        let kinds = git.feed(["cat-file", "--batch-check=%(objecttype)"], &asked)?;
        let found = sought.commits.iter().zip(kinds.lines()).filter(|(_, kind)| *kind == "commit");
        self.commits.extend(found.map(|(hash, _)| hash.clone()));
        // A deleted branch lives on in the subject of its merge, and in the reflog.
        let named = [
            git.ask(["for-each-ref", "--format=%(refname)"])?,
            git.ask(["log", "--merges", "--max-count=5000", "--format=%s", "HEAD", "--"])?,
            git.ask(["log", "--walk-reflogs", "--max-count=5000", "--format=%gs", "HEAD", "--"]).unwrap_or_default(),
        ];
        let words = named.iter().flat_map(|text| text.split([' ', '\n', '\'', ':']));
        let names: HashSet<_> =
            words.flat_map(|word| word.match_indices('/').map(|(at, _)| &word[at + 1..]).chain([word])).collect();
        self.branches.extend(sought.branches.iter().filter(|branch| names.contains(branch.as_str())).cloned());
        Ok(())
    }

    fn note_words(&mut self, branch: Option<&str>, text: &str) {
        match branch.filter(|branch| !["", "HEAD"].contains(branch)) {
            Some(branch) if is_trunk(branch) => self.on_trunk = true,
            Some(branch) => drop(self.branches.insert(branch.to_owned())),
            None => {}
        }
        // A hyphen stays within its word, so that the parts of a UUID are not taken.
        let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
        self.commits.extend(words.filter(|word| is_hash(word)).map(|hash| hash[..SHORT_HASH].to_owned()));
    }

    /// Only a file whose path could tell one repository from another is kept.
    fn note_file(&mut self, path: &str) {
        let parts: Vec<_> = path.rsplit(['/', '\\']).collect();
        let stem = parts[0].split('.').next().unwrap_or("").to_lowercase();
        let is_borrowed = |part: &&str| part.starts_with('.') || ["vendor", "node_modules"].contains(part);
        if parts.len() > 1 && !parts.iter().any(is_borrowed) && USUAL_FILES.split(' ').all(|usual| usual != stem) {
            self.files.insert(parts.join("/") + "/");
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.branches.extend(other.branches.iter().cloned());
        self.commits.extend(other.commits.iter().cloned());
        self.files.extend(other.files.iter().cloned());
        self.on_trunk |= other.on_trunk;
    }

    /// Its commits, its branches, and the names of its files.
    pub fn clues(&self) -> impl Iterator<Item = &str> {
        let files = self.files.iter().filter_map(|file| file.split('/').next());
        self.commits.iter().chain(&self.branches).map(String::as_str).chain(files)
    }

    pub fn is_in_git(&self) -> bool {
        self.on_trunk || !self.branches.is_empty()
    }

    /// Git lets only one worktree be on a branch, and the trunk is the main checkout's.
    pub fn is_like_a_worktree(&self) -> bool {
        self.is_in_git() && !self.on_trunk
    }

    pub fn commits_in(&self, other: &Self) -> Share {
        Share::count(self.commits.iter(), |hash| other.commits.contains(hash))
    }

    /// Of the branches whose names have at least so many words. Any repository may have a `fix/login`.
    pub fn branches_in(&self, other: &Self, words: usize) -> Share {
        let is_telling = |branch: &&String| {
            branch.split(['/', '-', '_']).count() >= words
                && !["release", "dependabot", "renovate"].iter().any(|usual| branch.starts_with(usual))
        };
        Share::count(self.branches.iter().filter(is_telling), |branch| other.branches.contains(branch))
    }

    pub fn files_in(&self, other: &Self) -> Share {
        Share::count(self.files.iter(), |file| {
            other.files.range::<String, _>(file..).next().is_some_and(|longer| longer.starts_with(file))
                || file.match_indices('/').any(|(at, _)| other.files.contains(&file[..=at]))
        })
    }
}

fn is_hash(word: &str) -> bool {
    let is_example = || ["abc123", "a1b2c3", "def456", "123456", "012345"].iter().any(|usual| word.starts_with(usual));
    matches!(word.len(), SHORT_HASH..=12 | 40)
        && word.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
        && word.contains(|c: char| c.is_ascii_digit())
        && word.contains(|c: char| c.is_ascii_alphabetic())
        && !is_example()
}
