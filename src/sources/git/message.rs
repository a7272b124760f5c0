//! What a commit's message says, and whether that explains anything.

use super::log::Commit;
use crate::base::text;
use crate::lang::{prose, spans};

/// A shorter body only says the subject again.
const LEAST_WORDS: usize = 8;

/// Nobody searches for "wip" or "fix typo".
const FEWEST_WORDS: usize = 3;

const BOTS: [&str; 7] =
    ["[bot]", "dependabot", "renovate", "github-actions", "semantic-release", "weblate", "pre-commit-ci"];

/// Lines that tools add.
const STAMPS: [&str; 7] = [
    "This reverts commit",
    "(cherry picked from",
    "git-svn-id:",
    "🤖 Generated with",
    "See merge request",
    "# ",
    "Conflicts:",
];

/// A rebase keeps these, so they tell a commit from others whatever its id.
pub fn key(commit: &Commit) -> String {
    format!("commit:{}:{}:{}", commit.address.to_lowercase(), commit.time.map_or(0, |time| time.0), subject(commit))
}

pub fn subject(commit: &Commit) -> &str {
    commit.message.trim_start().lines().next().unwrap_or("").trim()
}

/// The ids of the commits that this one undoes.
pub fn reverted(commit: &Commit) -> Vec<&str> {
    let said = commit.message.lines().filter_map(|line| line.strip_prefix("This reverts commit "));
    said.filter_map(|rest| rest.split(|c: char| !c.is_ascii_hexdigit()).next()).filter(|id| id.len() >= 7).collect()
}

/// What is kept of a message.
pub struct Kept {
    /// It has no trailers.
    pub text: String,
    /// Otherwise it only says what was done, and is found by a search alone.
    pub explains: bool,
}

/// The error says why a commit is not worth keeping.
pub fn kept(commit: &Commit) -> Result<Kept, &'static str> {
    let who = format!("{} {}", commit.author, commit.address).to_lowercase();
    if BOTS.iter().any(|bot| who.contains(bot)) || commit.author.to_lowercase().rsplit([' ', '-']).next() == Some("bot")
    {
        return Err("written by a bot");
    }
    let is_own = |line: &&str| {
        !is_trailer(line) && !STAMPS.iter().any(|stamp| line.starts_with(stamp)) && !line.starts_with("#\t")
    };
    let body = commit.message.trim_start().lines().skip(1).filter(is_own).collect::<Vec<_>>().join("\n");
    let (subject, body) = (subject(commit), body.trim());
    let is_merge = commit.parents > 1;
    let gives_reason = prose::word_count(subject) >= 6 && spans::gives_reason(subject) && !is_merge;
    let whole = format!("{}\n\n{body}", spans::closed(subject)).trim().to_owned();
    match () {
        () if subject.is_empty() || ["fixup!", "squash!"].iter().any(|start| subject.starts_with(start)) => {
            Err("no explanation")
        }
        // That something was undone is worth knowing even without the reason.
        () if subject.starts_with("Revert ") => Ok(Kept { text: whole, explains: true }),
        // A merge's body often holds only the title of its pull request.
        () if is_merge && prose::word_count(body) < 2 * LEAST_WORDS && !spans::gives_reason(body) => {
            Err("a merge with no text")
        }
        () if is_merge && subject.starts_with("Merge ") => Ok(Kept { text: body.to_owned(), explains: true }),
        () if prose::word_count(body) >= LEAST_WORDS || gives_reason || spans::gives_reason(body) => {
            Ok(Kept { text: whole, explains: true })
        }
        () if prose::word_count(&whole) < FEWEST_WORDS => Err("no explanation"),
        () => Ok(Kept { text: whole, explains: false }),
    }
}

/// Such as `Signed-off-by: …` or `Change-Id: …`.
fn is_trailer(line: &str) -> bool {
    let Some((name, value)) = line.split_once(": ") else { return false };
    let is_token = name.contains('-') && name.chars().all(|c| c.is_ascii_alphabetic() || c == '-');
    is_token && (name.to_lowercase().ends_with("-by") || !text::one_line(value).contains(' '))
}
