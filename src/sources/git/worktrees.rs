//! All worktrees of a repository share one memory of its commits. This works out what each of them lacks of that.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;

use super::{log, message};
use crate::memory::code::branches::is_merged;
use crate::repository::git::Git;
use crate::store::{Divergence, Viewpoint};

const MOST_WORKTREES: usize = 30;
const MOST_REVERTS: usize = 5;
const MOST_COMMITS: &str = "--max-count=3000";

/// `tips` are the commits up to which history has been read.
pub fn divergences(git: &Git, tips: &[String]) -> Result<Vec<Divergence>> {
    let mut found = Vec::new();
    // What is still kept of the commits that no branch has was squashed into the trunk, and so is not lacking.
    let on_no_branch =
        git.ask([&["rev-list".into(), "--ignore-missing".into()], tips, &["--not".into(), "--all".into()]].concat())?;
    let on_no_branch: HashSet<_> = on_no_branch.lines().collect();
    for entry in git.ask(["worktree", "list", "--porcelain"])?.split("\n\n").take(MOST_WORKTREES) {
        let field = |name: &str| entry.lines().find_map(|line| line.strip_prefix(name));
        let (Some(top), Some(head)) = (field("worktree "), field("HEAD ")) else { continue };
        let from = Viewpoint::of(Path::new(top), field("branch refs/heads/"));
        let mut divergence = Divergence { from, lacking: Vec::new(), unreverted: Vec::new() };
        let mut reverts = 0;
        log::each(git, &[tips, &[format!("^{head}"), MOST_COMMITS.into()]].concat(), |commit| {
            if on_no_branch.contains(commit.id.as_str()) {
                return Ok(());
            }
            let undone = message::reverted(&commit);
            reverts += usize::from(!undone.is_empty());
            // A revert can have arrived under another id.
            if !undone.is_empty() && reverts <= MOST_REVERTS && !is_merged(git, &commit.id, head).unwrap_or(true) {
                divergence.unreverted.extend(undone.into_iter().map(String::from));
            }
            divergence.lacking.push(commit.id);
            Ok(())
        })?;
        found.push(divergence);
    }
    Ok(found)
}
