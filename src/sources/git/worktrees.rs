//! All worktrees of a repository share one memory of its commits. This works out what each of them lacks of that.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;

use super::log::{self, Commit};
use super::message;
use crate::memory::code::branches::is_merged;
use crate::memory::ingest::Ingest;
use crate::repository::git::Git;
use crate::store::{Divergence, Viewpoint};

const MOST_WORKTREES: usize = 30;
const MOST_REVERTS: usize = 5;
const MOST_COMMITS: &str = "--max-count=3000";

/// `tips` are the commits up to which the history of the repository at `root` has been read.
pub fn compare(ingest: &Ingest, git: &Git, root: &str, tips: &[String]) -> Result<()> {
    // What is still kept of the commits that no branch has was squashed into the trunk, and so is not lacking.
    let listing = ["rev-list", "--ignore-missing"].into_iter().chain(tips.iter().map(String::as_str));
    let on_no_branch = git.ask(listing.chain(["--not", "--all"]))?;
    let on_no_branch: HashSet<_> = on_no_branch.lines().collect();

    let mut found = Vec::new();
    for entry in git.ask(["worktree", "list", "--porcelain"])?.split("\n\n").take(MOST_WORKTREES) {
        let field = |name: &str| entry.lines().find_map(|line| line.strip_prefix(name));
        let (Some(top), Some(head)) = (field("worktree "), field("HEAD ")) else { continue };
        let mut lacking = lacking_at(git, head, tips)?;
        lacking.retain(|commit| !on_no_branch.contains(commit.id.as_str()));
        found.push(Divergence {
            from: Viewpoint::of(Path::new(top), field("branch refs/heads/")),
            unreverted: unreverted_at(git, head, &lacking),
            lacking: lacking.into_iter().map(|commit| commit.id).collect(),
        });
    }
    ingest.in_store(|writer| writer.store.put_divergences(root, &found))
}

/// A commit that was picked or rebased is one memory under two ids, so `head` must have neither.
fn lacking_at(git: &Git, head: &str, tips: &[String]) -> Result<Vec<Commit>> {
    let mut lacking = Vec::new();
    log::each(git, &[tips, &[format!("^{head}"), MOST_COMMITS.into()]].concat(), |commit| {
        lacking.push(commit);
        Ok(())
    })?;
    let Some(oldest) = lacking.iter().filter_map(|commit| commit.time).min() else { return Ok(lacking) };
    let mut own = HashSet::new();
    log::each(git, &[head.into(), format!("--max-age={}", oldest.0.max(0)), MOST_COMMITS.into()], |commit| {
        own.insert(message::key(&commit));
        Ok(())
    })?;
    lacking.retain(|commit| !own.contains(&message::key(commit)));
    Ok(lacking)
}

/// What the `lacking` commits revert, unless a squash has brought `head` the same change.
fn unreverted_at(git: &Git, head: &str, lacking: &[Commit]) -> Vec<String> {
    let reverts = lacking.iter().filter(|commit| !message::reverted(commit).is_empty()).take(MOST_REVERTS);
    let unmerged = reverts.filter(|revert| !is_merged(git, &revert.id, head).unwrap_or(true));
    unmerged.flat_map(message::reverted).map(String::from).collect()
}
