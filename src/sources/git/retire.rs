//! Retires the commits that were reverted, and removes those that no branch has any more.

use anyhow::Result;

use super::log::{self, Commit};
use super::message;
use crate::base::time::Time;
use crate::config::git::Git;
use crate::memory::ingest::Ingest;
use crate::memory::write::{standing, takeout};
use crate::model::{Channel, Episode, State};

/// How many reverts of a revert are followed.
const DEEPEST: usize = 8;

pub struct Revert {
    undone: String,
    /// The subject of the commit that it undoes, by which that is found once a rebase has changed its id.
    subject: Option<String>,
    time: Time,
}

impl Revert {
    pub fn of(commit: &Commit, undone: &str) -> Self {
        let quoted = message::subject(commit).strip_prefix("Revert \"").and_then(|rest| rest.rsplit_once('"'));
        let time = commit.time.map_or_else(Time::now, |time| time.min(Time::now()));
        Self { undone: undone.into(), subject: quoted.map(|(subject, _)| subject.into()), time }
    }
}

/// `reverts` has the newest first. Undoing a revert brings back what that had retired.
pub fn reverted(ingest: &Ingest, git: &Git, reverts: Vec<Revert>) -> Result<()> {
    let (store, group) = (ingest.writer.store, &ingest.group);
    for revert in reverts.into_iter().rev() {
        let mut next = Some(revert.undone);
        for depth in 0..DEEPEST {
            let (Some(id), mut undone) = (next.take(), None) else { break };
            log::each(git, &["--no-walk".into(), id], |commit| {
                next = message::reverted(&commit).map(String::from);
                store.episode_keyed(group, &Episode::key_for(&message::key(&commit))).map(|found| undone = Some(found))
            })?;
            let by_subject = |subject: &String| store.documents_named(group, subject, Time(i64::MIN), revert.time);
            let named =
                revert.subject.as_ref().filter(|_| undone.is_none() && depth == 0).map(by_subject).transpose()?;
            let undone = undone.flatten().or(named.into_iter().flatten().find(|one| one.channel == Channel::Git));
            let (from, to) =
                if depth % 2 == 0 { (State::Current, State::Expired) } else { (State::Expired, State::Current) };
            if let Some(mut undone) = undone.filter(|undone| undone.standing.state == from) {
                let end = (to == State::Expired).then_some(revert.time);
                ingest.in_store(|writer| standing::set(writer.store, &mut undone, to, end, "reverted"))?;
            }
        }
    }
    Ok(())
}

/// A rebased commit has been given its new id by now, so only what was amended or dropped still cites the old one.
pub fn abandoned(ingest: &mut Ingest, git: &Git, tips: &[String]) -> Result<()> {
    if tips.is_empty() {
        return Ok(());
    }
    let (store, mut gone) = (ingest.writer.store, Vec::new());
    log::each(git, &[tips, &["--not".into(), "--all".into()]].concat(), |commit| {
        let stored = store.episode_keyed(&ingest.group, &Episode::key_for(&message::key(&commit)))?;
        gone.extend(stored.filter(|stored| stored.source.ends_with(&commit.id)));
        Ok(())
    })?;
    ingest.report.removed += gone.len();
    ingest.in_store(|writer| gone.iter().try_for_each(|commit| takeout::take_out(writer.store, commit, "removed")))
}
