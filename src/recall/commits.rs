//! The commit that explains a file.

use anyhow::{Context, Result};

use super::excerpt::Excerpt;
use super::situation::Situation;
use crate::base::text;
use crate::lang::{prose, spans};
use crate::model::{COMMIT_FILES, Episode, State};
use crate::repository::checkout::top_of;
use crate::search::Hit;
use crate::store::{Store, Viewpoint};

/// In characters: how much of a message is said, and what that takes with its id and source.
const LONGEST_MESSAGE: usize = 1200;
pub const ROOM: usize = LONGEST_MESSAGE + 300;

/// A commit of more files explains a change, and no one file.
const MOST_FILES: usize = 4;

/// How many of a file's latest commits compete.
const CONTENDERS: usize = 12;

/// A message without a reason in so many words must be this long to be worth saying unasked.
const TELLING_WORDS: usize = 30;

/// The file's latest commit in this checkout that gives a reason or is thorough. Claude reads many files, so commits
/// leave the second half of the budget to the other hooks.
pub fn explaining(situation: &Situation, path: &str) -> Result<Option<Excerpt>> {
    if 2 * situation.room_with_reserve() < situation.config.settings.recall.budget {
        return Ok(None);
    }
    let store = situation.store;
    let here = Viewpoint::of(top_of(&situation.folder), situation.branch.as_deref());
    let mut commits = Vec::new();
    for commit in store.commits_on(&situation.project, path, here, MOST_FILES, CONTENDERS)? {
        if !store.is_lacking(&commit, here)? || was_squashed(store, &commit)? {
            commits.push(commit);
        }
    }
    if commits.is_empty() {
        return Ok(None);
    }
    let last = store.last_commit_on(&situation.project, path, here)?;
    let is_not_last = |commit: &Episode| last.as_ref().is_some_and(|last| !commit.source.ends_with(last));
    // Several can be of one second, and a rebase leaves their times out of order.
    commits.sort_by_key(is_not_last);
    for mut commit in commits {
        let file_changed_since = is_not_last(&commit);
        let is_reverted_elsewhere = commit.standing.state == State::Expired;
        (commit.standing.state, commit.standing.invalid_at) = (State::Current, None);
        let excerpt = Excerpt { file_changed_since, is_reverted_elsewhere, ..message(store, commit)? };
        if spans::gives_reason(&excerpt.text()) || prose::word_count(&excerpt.text()) >= TELLING_WORDS {
            return Ok(Some(excerpt));
        }
    }
    Ok(None)
}

/// The trunk has the work of a merged branch, even if it has none of its commits.
fn was_squashed(store: &Store, commit: &Episode) -> Result<bool> {
    let Some(branch) = &commit.branch else { return Ok(false) };
    Ok(store.merge_verdict(&commit.group, branch)?.is_some_and(|verdict| verdict.is_merged))
}

/// A message is an argument, so it is said from its start, and not in spans.
pub fn message(store: &Store, commit: Episode) -> Result<Excerpt> {
    let passages = store.passages(&commit)?;
    let whole = passages.iter().map(|passage| passage.text.as_str()).collect::<Vec<_>>().join(" ");
    let said =
        text::headline(whole.rsplit_once(COMMIT_FILES).map_or(whole.as_str(), |(message, _)| message), LONGEST_MESSAGE);
    let first = passages.into_iter().next().context("a commit has no text")?;
    Ok(Excerpt::of(Hit::unasked(Episode { serials: 1, ..commit }, first, 0.0), vec![(0, said)]))
}
