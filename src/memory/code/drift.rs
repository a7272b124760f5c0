//! Anchors each note to the files and symbols that it names, and notices when they change.
//! Without evidence, as for a file that git never knew, nothing is marked.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::named::{self, is_same_file};
use crate::base::text;
use crate::base::time::{DAY, Time};
use crate::memory::write::writer::Writer;
use crate::model::{Anchor, Drift, Episode, Group};
use crate::repository::git::Git;
use crate::store::Store;

/// A file or function is rewritten once it has lost this share of the lines that it had.
const REWRITTEN: f32 = 0.7;

/// A name in more files than this is a word of the language or of a library.
const MOST_HOLDERS: usize = 12;

/// A note is often written before its code is committed, so what it names is looked for this long.
const AWAITED: i64 = 14 * DAY;

/// Looks at the notes that have not been held against the commit that is checked out, until `limit` has passed.
pub fn check(store: &Store, git: &Git, project: &Group, limit: Duration) -> Result<()> {
    let (began, head, writer) = (Instant::now(), text::mark(&git.head), Writer::new(store)?);
    store.note_checkout(project, &git.top, head)?;
    let mut history = History { git, commits: None, trees: HashMap::new(), changes: HashMap::new() };
    for batch in store.unchecked_notes(project, head)?.chunks(20).take_while(|_| began.elapsed() < limit) {
        // What git cannot answer, as in a partial clone, is no evidence.
        let found = batch
            .iter()
            .map(|note| history.anchors(store, note).or_else(|_| store.anchors(note)))
            .collect::<Result<Vec<_>>>()?;
        store.transaction(|| {
            for (note, anchors) in batch.iter().zip(found) {
                if store
                    .episode_keyed(project, &note.key)?
                    .is_some_and(|now| (now.row, &now.hash) == (note.row, &note.hash))
                {
                    store.put_drift(note, anchors.iter().find_map(|anchor| anchor.drift), head)?;
                    writer.anchor(note, anchors)?;
                }
            }
            Ok(())
        })?;
    }
    Ok(())
}

/// What has happened to a file since a commit.
struct Change {
    /// `None` if it was deleted.
    path: Option<String>,
    is_rewritten: Option<bool>,
}

/// What has been asked of git so far.
struct History<'a> {
    git: &'a Git,
    /// The commits of this line of history with their times, the newest first.
    commits: Option<Vec<(Time, String)>>,
    trees: HashMap<String, Vec<String>>,
    /// By commit and path. `None` for a commit that is not behind this one.
    changes: HashMap<String, Option<HashMap<String, Change>>>,
}

impl History<'_> {
    fn anchors(&mut self, store: &Store, note: &Episode) -> Result<Vec<Anchor>> {
        let (known, mut anchors) = (store.anchors(note)?, Vec::new());
        // A note that was confirmed is about the code as it was then.
        let time = note.time.max(note.standing.confirmed);
        let is_awaited = note.updated.max(time).is_within(AWAITED) || !store.was_checked(note)?;
        // After a rebase, or on another branch, an anchor's commit says nothing of this one.
        for anchor in &known {
            anchors.extend(self.changes(&anchor.commit)?.is_some().then(|| anchor.clone()));
        }
        if is_awaited || anchors.len() < known.len() {
            let text = store.body(note)?;
            let files = named::files(&text).into_iter().map(|name| (name, false));
            for (name, is_symbol) in files.chain(named::symbols(&text).into_iter().map(|name| (name, true))) {
                if !anchors.iter().any(|anchor| is_same_file(&anchor.name, name)) {
                    anchors.extend(self.find(name, is_symbol, time)?);
                }
            }
        }
        let mut anchors = anchors.into_iter().map(|anchor| self.follow(anchor)).collect::<Result<Vec<_>>>()?;
        if anchors.iter().any(|anchor| anchor.drift.is_some()) {
            let text = store.body(note)?;
            anchors.retain(|anchor| {
                matches!(anchor.drift, None | Some(Drift::Rewritten)) || !named::tells_of_removal(&text, &anchor.name)
            });
        }
        Ok(anchors)
    }

    /// In the commit that was the latest at `time`, or else in today's.
    fn find(&mut self, name: &str, is_symbol: bool, time: Time) -> Result<Option<Anchor>> {
        let git = self.git;
        if self.commits.is_none() {
            let listed = git.ask(["rev-list", "--first-parent", "--timestamp", "--max-count=20000", &git.head])?;
            let dated = |line: &str| {
                line.split_once(' ').and_then(|(time, id)| Some((Time(time.parse().ok()?), id.to_owned())))
            };
            self.commits = Some(listed.lines().filter_map(dated).collect());
        }
        // Times are in seconds, so a commit of the same second may have come before the note or after it.
        let commits = self.commits.iter().flatten();
        let same_second = commits.clone().filter(|(made, _)| *made == time).take(3);
        let mut then: Vec<_> =
            same_second.chain(commits.clone().find(|(made, _)| *made < time)).map(|(_, id)| id.clone()).collect();
        then.extend((!then.contains(&git.head)).then(|| git.head.clone()));
        for commit in then {
            let holders = if is_symbol { self.holders(name, &commit)? } else { self.files_called(name, &commit)? };
            let holders = if holders.len() <= if is_symbol { MOST_HOLDERS } else { 1 } { holders } else { Vec::new() };
            let defines =
                |path: &&String| holders.len() > 1 && named::definition(&content(git, &commit, path), name).is_some();
            if let Some(path) = holders.iter().find(defines).or(holders.first()) {
                let name = if is_symbol { name } else { path }.to_owned();
                return Ok(Some(Anchor { name, is_symbol, path: path.clone(), commit, drift: None }));
            }
        }
        Ok(None)
    }

    fn files_called(&mut self, name: &str, commit: &str) -> Result<Vec<String>> {
        // The trees of a large repository are large, and notes come in order of time.
        if self.trees.len() > 8 {
            self.trees.clear();
        }
        let tree = match self.trees.entry(commit.to_owned()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(
                fields(&self.git.ask(["ls-tree", "-r", "-z", "--name-only", commit])?).map(String::from).collect(),
            ),
        };
        let name =
            name.strip_prefix(&*self.git.top.to_string_lossy()).map_or(name, |within| within.trim_start_matches('/'));
        let exact = tree.iter().find(|path| *path == name && name.contains('/'));
        Ok(exact.map_or_else(
            || tree.iter().filter(|path| is_same_file(path, name)).cloned().collect(),
            |path| vec![path.clone()],
        ))
    }

    /// The files of code that have a symbol. A changelog keeps the names of what is long gone.
    fn holders(&self, symbol: &str, commit: &str) -> Result<Vec<String>> {
        let found = self.git.ask(["grep", "-I", "-l", "-z", "-w", "-F", "-e", symbol, commit, "--"])?;
        let paths = fields(&found).filter_map(|field| Some(field.split_once(':')?.1));
        Ok(paths
            .filter(|path| ![".md", ".rst", ".txt"].iter().any(|prose| path.ends_with(prose)))
            .map(String::from)
            .collect())
    }

    fn changes(&mut self, commit: &str) -> Result<Option<&mut HashMap<String, Change>>> {
        let git = self.git;
        let read = || -> Result<HashMap<String, Change>> {
            let listed = git.ask(["diff-tree", "-r", "-z", "-M", "--name-status", commit, &git.head])?;
            let (mut fields, mut changes) = (fields(&listed), HashMap::new());
            while let (Some(status), Some(old)) = (fields.next(), fields.next()) {
                let path = if status.starts_with('R') { fields.next() } else { Some(old).filter(|_| status != "D") };
                changes.insert(old.to_owned(), Change { path: path.map(String::from), is_rewritten: None });
            }
            Ok(changes)
        };
        Ok(match self.changes.entry(commit.to_owned()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(git.is_ancestor(commit, &git.head).then(read).transpose()?),
        }
        .as_mut())
    }

    fn follow(&mut self, anchor: Anchor) -> Result<Anchor> {
        let (git, then) = (self.git, if anchor.is_symbol { &anchor.path } else { &anchor.name }.clone());
        let Some(change) = self.changes(&anchor.commit)?.and_then(|changes| changes.get_mut(&then)) else {
            return Ok(Anchor { path: then, drift: None, ..anchor });
        };
        let (drift, path) = match change.path.clone() {
            _ if anchor.is_symbol => {
                let [before, after] = [&anchor.commit, &git.head].map(|commit| content(git, commit, &then));
                let bodies = named::definition(&before, &anchor.name).zip(named::definition(&after, &anchor.name));
                let rewritten = bodies.filter(|(before, after)| has_lost(before, after)).map(|_| Drift::Rewritten);
                (self.holders(&anchor.name, &git.head)?.is_empty().then_some(Drift::Deleted).or(rewritten), then)
            }
            None => (Some(Drift::Deleted), then),
            Some(now) if now != then => (Some(Drift::Renamed), now),
            Some(_) => {
                let is_rewritten = *change.is_rewritten.get_or_insert_with(|| is_rewritten(git, &anchor.commit, &then));
                (is_rewritten.then_some(Drift::Rewritten), then)
            }
        };
        Ok(Anchor { path, drift, ..anchor })
    }
}

/// Empty if git cannot give it.
fn content(git: &Git, commit: &str, path: &str) -> String {
    git.ask(["cat-file", "blob", &format!("{commit}:{path}")]).unwrap_or_default()
}

fn is_rewritten(git: &Git, commit: &str, path: &str) -> bool {
    let [before, after] = [commit, &git.head].map(|commit| content(git, commit, path));
    !after.is_empty()
        && !before.contains('\0')
        && has_lost(&Vec::from_iter(before.lines()), &Vec::from_iter(after.lines()))
}

/// Lines that were only moved or indented still count as there.
fn has_lost(before: &[&str], after: &[&str]) -> bool {
    let kept: foldhash::HashSet<_> = after.iter().map(|line| text::letters(line)).collect();
    let had: Vec<_> = before.iter().map(|line| text::letters(line)).filter(|line| !line.is_empty()).collect();
    let lost = had.iter().filter(|line| !kept.contains(*line)).count();
    lost > 1 && lost as f32 >= REWRITTEN * had.len() as f32
}

fn fields(listed: &str) -> impl Iterator<Item = &str> {
    listed.split('\0').filter(|field| !field.is_empty())
}
