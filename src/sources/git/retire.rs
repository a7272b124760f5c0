//! Retires the commits that were reverted, and removes those that no branch has any more.

use anyhow::Result;

use super::log::{self, Commit};
use super::message;
use crate::base::text;
use crate::base::time::Time;
use crate::memory::code::branches;
use crate::memory::ingest::Ingest;
use crate::memory::write::{standing, takeout};
use crate::model::{Cause, Channel, Departure, Episode, State};
use crate::repository::git::Git;

/// How many reverts of a revert are followed.
const DEEPEST: usize = 8;

/// How many reverts on branches are watched for being merged.
const MOST_WAITING: usize = 30;

/// A stash keeps the commit that it was made on alive, although no branch has it.
const NO_STASH: &str = "--exclude=refs/stash";

pub struct Revert {
    undone: Vec<String>,
    /// The subject of the commit that it undoes, by which that is found after a rebase or a squash.
    subject: Option<String>,
    time: Time,
}

/// The X of `Revert "X"`, which a pull request's number may follow. Other words may mean that only a part is undone.
fn quoted(subject: &str) -> Option<String> {
    let (inner, rest) = subject.strip_prefix("Revert \"")?.rsplit_once('"')?;
    rest.chars().all(|c| c.is_ascii_digit() || " (#!).".contains(c)).then(|| inner.to_owned())
}

impl Revert {
    pub fn of(commit: &Commit) -> Option<Self> {
        let undone: Vec<_> = message::reverted(commit).into_iter().map(String::from).collect();
        let subject = quoted(message::subject(commit)).filter(|subject| !subject.is_empty());
        let time = commit.time.map_or_else(Time::now, |time| time.min(Time::now()));
        (!undone.is_empty() || subject.is_some()).then_some(Self { undone, subject, time })
    }

    /// Retires what it undoes, or at an odd `depth` brings that back. Undoing a revert does the opposite in turn.
    /// A revert that the trunk lacks is given with the `branch` that is checked out, and counts only for this head.
    pub fn apply(&self, ingest: &Ingest, git: &Git, depth: usize, branch: Option<&str>) -> Result<()> {
        let (store, group) = (ingest.writer.store, &ingest.group);
        let (mut stored, mut inner, mut is_known) = (Vec::new(), Vec::new(), false);
        for id in &self.undone {
            // Of a merge, that is all that it brought in.
            log::each(git, &[format!("^{id}^1"), id.clone()], |commit| {
                is_known = true;
                inner.extend(Self::of(&commit).map(|revert| Self { time: self.time, ..revert }));
                stored.extend(store.episode_keyed(group, &Episode::key_for(&message::key(&commit)))?);
                Ok(())
            })?;
        }
        if let Some(subject) = self.subject.as_ref().filter(|_| !is_known) {
            let named = store.documents_named(group, subject, Time(i64::MIN), self.time)?;
            stored.extend(named.into_iter().find(|one| one.channel == Channel::Git));
            inner.extend(quoted(subject).map(|first| Self {
                undone: Vec::new(),
                subject: Some(first),
                time: self.time,
            }));
        }
        let (from, to, end) = if depth.is_multiple_of(2) {
            (State::Current, State::Expired, Some(self.time))
        } else {
            (State::Expired, State::Current, None)
        };
        for undone in &mut stored {
            // What a branch has both made and reverted holds nowhere.
            let only_on = branch.filter(|branch| undone.branch.as_deref() != Some(branch));
            ingest.in_store(|writer| match only_on {
                Some(_) if to == State::Expired => writer.store.note_revert_at(undone, text::mark(&git.head)),
                Some(_) => writer.store.drop_reverts(undone, Some(text::mark(&git.head))),
                None if undone.standing.state == from => {
                    writer.store.drop_reverts(undone, None)?;
                    standing::set(writer.store, undone, to, end, Cause::Reverted)
                }
                None => writer.store.drop_reverts(undone, None),
            })?;
        }
        inner.iter().filter(|_| depth < DEEPEST).try_for_each(|revert| revert.apply(ingest, git, depth + 1, branch))
    }

    /// Whether some branch has a commit that does the same.
    fn lives_on(&self, git: &Git) -> Result<bool> {
        let signs = self.undone.iter().cloned().chain(self.subject.iter().map(|subject| format!("Revert \"{subject}")));
        let search = ["log", NO_STASH, "--all", "-1", "--format=%H", "-F"].map(String::from);
        Ok(!git.ask(search.into_iter().chain(signs.map(|sign| format!("--grep={sign}"))))?.is_empty())
    }
}

/// Applies the branches' reverts that a trunk has by now everywhere, and those behind this head here. Returns those
/// that no trunk has.
pub fn apply_waiting(ingest: &Ingest, git: &Git, reverts: Vec<String>, branch: &str) -> Result<Vec<String>> {
    let trunks = if reverts.is_empty() { Vec::new() } else { git.trunks() };
    let mut waiting = Vec::new();
    for id in reverts {
        let is_merged = trunks.iter().any(|trunk| branches::is_merged(git, &id, trunk).unwrap_or(false));
        if is_merged || git.is_ancestor(&id, &git.head) {
            let only_on = (!is_merged).then_some(branch);
            log::each(git, &["-1".into(), id.clone()], |commit| {
                Revert::of(&commit).map_or(Ok(()), |revert| revert.apply(ingest, git, 0, only_on))
            })?;
        }
        waiting.extend((!is_merged).then_some(id));
    }
    waiting.drain(..waiting.len().saturating_sub(MOST_WAITING));
    Ok(waiting)
}

/// A rebased commit has been given its new id by now, so only what was amended or dropped still cites the old one.
pub fn abandoned(ingest: &mut Ingest, git: &Git, tips: &[String]) -> Result<()> {
    if tips.is_empty() {
        return Ok(());
    }
    let (store, mut gone, mut reverts) = (ingest.writer.store, Vec::new(), Vec::new());
    log::each(git, &[tips, &["--not".into(), NO_STASH.into(), "--all".into()]].concat(), |commit| {
        let stored = store.episode_keyed(&ingest.group, &Episode::key_for(&message::key(&commit)))?;
        reverts.extend(Revert::of(&commit));
        gone.extend(stored.filter(|stored| stored.source.ends_with(&commit.id)));
        Ok(())
    })?;
    for revert in reverts {
        if !revert.lives_on(git)? {
            revert.apply(ingest, git, 1, None)?;
        }
    }
    if gone.iter().any(|commit| commit.branch.is_some()) {
        let squashed = squashed(git, tips)?;
        gone.retain(|commit| commit.branch.is_none() || !squashed.lines().any(|id| commit.source.ends_with(id)));
    }
    ingest.report.removed += gone.len();
    ingest.in_store(|writer| {
        gone.iter().try_for_each(|commit| takeout::take_out(writer.store, commit, Departure::Removed))
    })
}

/// The ids of the commits that are on no branch any more, but whose work the trunk has. They still explain it.
fn squashed(git: &Git, tips: &[String]) -> Result<String> {
    let trunks = git.trunks();
    let is_merged = |tip: &&String| trunks.iter().any(|trunk| branches::is_merged(git, tip, trunk).unwrap_or(false));
    let merged = tips.iter().filter(is_merged).map(String::as_str);
    git.ask(["rev-list", "--ignore-missing"].into_iter().chain(merged).chain(["--not", NO_STASH, "--all"]))
}
