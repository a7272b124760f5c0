//! The commit that explains a file.

use anyhow::{Context, Result};

use super::excerpt::Excerpt;
use super::situation::Situation;
use crate::base::text;
use crate::lang::{prose, spans};
use crate::model::{COMMIT_FILES, Episode};
use crate::search::Hit;
use crate::store::Store;

/// In characters: how much of a message is said, and what that takes with its id and source.
const LONGEST_MESSAGE: usize = 1200;
pub const ROOM: usize = LONGEST_MESSAGE + 300;

/// A commit of more files explains a change, and no one file.
const MOST_FILES: usize = 4;

/// How many of a file's latest commits compete.
const CONTENDERS: usize = 5;

/// A message without a reason in so many words must be this long to be worth saying unasked.
const TELLING_WORDS: usize = 30;

/// The file's latest commit that gives a reason or is thorough. Claude reads many files, so commits
/// leave the second half of the budget to the other hooks.
pub fn explaining(situation: &Situation, path: &str) -> Result<Option<Excerpt>> {
    if 2 * situation.room_with_reserve() < situation.config.settings.recall.budget {
        return Ok(None);
    }
    for commit in situation.store.commits_on(&situation.project, path, MOST_FILES, CONTENDERS)? {
        let file_changed_since = situation.store.changed_after(&commit, path)?;
        let excerpt = Excerpt { file_changed_since, ..message(situation.store, commit)? };
        if spans::gives_reason(&excerpt.text()) || prose::word_count(&excerpt.text()) >= TELLING_WORDS {
            return Ok(Some(excerpt));
        }
    }
    Ok(None)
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
