//! All worktrees of a repository share one memory of its commits. This works out what each of them lacks of that.

use std::path::Path;

use anyhow::Result;

use super::{log, message};
use crate::repository::git::Git;
use crate::store::{Divergence, Viewpoint};

const MOST_WORKTREES: usize = 30;
const MOST_COMMITS: &str = "--max-count=3000";

/// `tips` are the commits up to which history has been read.
pub fn divergences(git: &Git, tips: &[String]) -> Result<Vec<Divergence>> {
    let mut found = Vec::new();
    for entry in git.ask(["worktree", "list", "--porcelain"])?.split("\n\n").take(MOST_WORKTREES) {
        let field = |name: &str| entry.lines().find_map(|line| line.strip_prefix(name));
        let (Some(top), Some(head)) = (field("worktree "), field("HEAD ")) else { continue };
        let from = Viewpoint::of(Path::new(top), field("branch refs/heads/"));
        let mut divergence = Divergence { from, lacking: Vec::new(), unreverted: Vec::new() };
        log::each(git, &[tips, &[format!("^{head}"), MOST_COMMITS.into()]].concat(), |commit| {
            divergence.unreverted.extend(message::reverted(&commit).into_iter().map(String::from));
            divergence.lacking.push(commit.id);
            Ok(())
        })?;
        found.push(divergence);
    }
    Ok(found)
}
