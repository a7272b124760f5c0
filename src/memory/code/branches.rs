//! Which of the branches that something was settled on have not been merged.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::base::text;
use crate::model::{Category, Episode, Group};
use crate::repository::checkout::is_trunk;
use crate::repository::git::Git;
use crate::store::{MergeVerdict, Store};

pub const LABEL: &str = "unmerged";

/// How many of a project's latest branches are followed, and how many commits of the trunk are searched for each.
const FOLLOWED: usize = 60;
const SEARCHED: &str = "--max-count=2000";

/// A branch is merged once the trunk has this share of its new lines.
const ARRIVED: f32 = 0.8;

/// Whether something of this episode that was said on `branch` never reached the trunk. A preference belongs to no branch.
pub fn is_unmerged(store: &Store, episode: &Episode, branch: &str) -> Result<bool> {
    let verdict = store.merge_verdict(&episode.group, branch)?;
    Ok(episode.category != Some(Category::Preference) && verdict.is_some_and(|verdict| !verdict.is_merged))
}

pub fn check(store: &Store, git: &Git, project: &Group, limit: Duration) -> Result<()> {
    let (began, mut branches) = (Instant::now(), store.branches_of(project, FOLLOWED)?);
    branches.retain(|branch| !is_trunk(branch));
    let trunks = if branches.is_empty() { Vec::new() } else { git.trunks() };
    if trunks.is_empty() {
        return Ok(());
    }
    let refs = git.ask(["for-each-ref", "--format=%(refname) %(objectname)", "refs/heads", "refs/remotes/origin"])?;
    let tip_of = |name: String| refs.lines().find_map(|line| line.strip_prefix(&name)?.strip_prefix(' '));
    let trunks_hash = text::fingerprint(&[&trunks.concat()]);
    for branch in branches.iter().take_while(|_| began.elapsed() < limit) {
        let known = store.merge_verdict(project, branch)?;
        // A branch that is deleted is judged by where it was last seen.
        let tip = tip_of(format!("refs/heads/{branch}"))
            .or(tip_of(format!("refs/remotes/origin/{branch}")))
            .or(known.as_ref().map(|known| known.tip.as_str()));
        let Some(tip) = tip else { continue };
        let still_holds =
            |known: &MergeVerdict| known.tip == tip && (known.is_merged || known.trunks_hash == trunks_hash);
        if known.as_ref().is_some_and(still_holds) {
            continue;
        }
        // What git can no longer tell stays as it was.
        if let Ok(verdicts) = trunks.iter().map(|trunk| is_merged(git, tip, trunk)).collect::<Result<Vec<_>>>() {
            let verdict = MergeVerdict {
                is_merged: verdicts.contains(&true),
                tip: tip.to_owned(),
                trunks_hash: trunks_hash.clone(),
            };
            store.put_merge_verdict(project, branch, &verdict)?;
        }
    }
    Ok(())
}

pub fn is_merged(git: &Git, tip: &str, trunk: &str) -> Result<bool> {
    let base = git.ask(["merge-base", tip, trunk])?;
    // With no commit in common, as in a shallow clone, there is no evidence.
    if base == tip || base.is_empty() {
        return Ok(true);
    }
    let changed = git.ask(["diff-tree", "-r", "--no-renames", &base, tip])?;
    let paths: Vec<_> = changed.lines().filter_map(|line| Some(line.split_once('\t')?.1)).take(200).collect();
    let since = format!("{base}..{trunk}");
    let log = |form: &[&str]| {
        git.ask(
            [&["log", SEARCHED, "--no-renames", "--no-ext-diff", "--no-textconv"], form, &[&since, "--"], &paths]
                .concat(),
        )
    };
    // A squash or a rebase leaves most files just as the branch had them.
    let version =
        |line: &str| line.split_once('\t').and_then(|(ids, path)| Some(format!("{} {path}", ids.split(' ').nth(3)?)));
    let reached: HashSet<_> = log(&["--format=", "--raw", "--no-abbrev"])?.lines().filter_map(version).collect();
    let arrived =
        changed.lines().filter_map(version).take(paths.len()).filter(|version| reached.contains(version)).count();
    if paths.is_empty() || 2 * arrived > paths.len() {
        return Ok(true);
    }
    if reached.is_empty() {
        return Ok(false);
    }
    // Where the trunk has changed those files too, it still has the branch's patch, whole or commit by commit.
    let ids = |patches: String| git.feed(["patch-id", "--stable"], &(patches + "\n"));
    let patch =
        |to: &str| git.ask([&["diff-tree", "-p", "-U0", "--no-renames", &base, to, "--"], paths.as_slice()].concat());
    let own = patch(tip)?;
    if has_most_lines(&patch(trunk)?, &own) {
        return Ok(true);
    }
    let own = ids(own)?;
    let theirs = ids(log(&["--format=commit %H", "-p", "-U0"])?)?;
    Ok(own.split(' ').next().is_some_and(|id| !id.is_empty() && theirs.contains(id))
        || !git.ask(["cherry", trunk, tip])?.contains('+'))
}

/// Whether one patch adds most of the lines that another does, as after a review's last changes.
fn has_most_lines(patch: &str, other: &str) -> bool {
    let added = |patch: &str| -> HashSet<String> {
        let lines = patch.lines().filter(|line| line.starts_with('+') && !line.starts_with("+++"));
        lines.map(text::letters).filter(|line| !line.is_empty()).collect()
    };
    let (theirs, own) = (added(patch), added(other));
    !own.is_empty() && own.intersection(&theirs).count() as f32 >= ARRIVED * own.len() as f32
}
