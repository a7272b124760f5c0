//! Judges whether a vanished folder belongs to a project. No one kind of evidence is enough: clients have
//! folders of one name, frameworks give them the same files, and a conversation may cite a library's commit.

use std::path::Path;

use super::layout::are_like_rivals;
use super::site::{Folder, Site};
use crate::base::text::count;

/// What the paths suggest, from the least to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kinship {
    None,
    /// `shop-fix` or `shop/fix`, somewhere else than `shop`.
    Derived,
    Namesake,
    Inside,
    /// Both lie in one folder of worktrees.
    Sibling,
    /// It lies in a folder of worktrees that has the project's name.
    Worktree,
    /// The same folder, or a worktree whose layout gives the project's very path.
    Same,
}

pub struct Verdict {
    pub sure: bool,
    /// They have a commit or a telling branch in common.
    pub shares_history: bool,
    pub is_sibling: bool,
    /// The paths speak for it too.
    pub by_path: bool,
    /// Orders the candidates.
    pub weight: usize,
    pub reasons: String,
}

fn kinship(gone: &Folder, other: &Folder, project: &Site) -> Kinship {
    let (name, other_name) = (gone.name.as_str(), other.name.as_str());
    let is_derived = || {
        name.strip_prefix(other_name).is_some_and(|rest| rest.starts_with(['-', '.', '_']))
            || gone.path.parent().is_some_and(|above| above.ends_with(other_name))
    };
    match (&gone.nest, &other.nest) {
        _ if gone.path == other.path => Kinship::Same,
        (Some(nest), _) if nest.main.as_ref() == Some(&other.path) && project.traces.is_in_git() => Kinship::Same,
        (Some(nest), _) if nest.repository == other_name => Kinship::Worktree,
        _ if gone.path.starts_with(&other.path) && project.traces.is_in_git() => Kinship::Inside,
        (Some(nest), Some(other)) if nest.folder == other.folder => Kinship::Sibling,
        (_, Some(nest)) if nest.repository == name => Kinship::Namesake,
        (Some(nest), Some(other)) if nest.repository == other.repository => Kinship::Namesake,
        // Tools give the worktrees of every repository the same few names.
        _ if name == other_name && (gone.nest.is_none() || other.nest.is_none()) => Kinship::Namesake,
        _ if is_derived() => Kinship::Derived,
        _ => Kinship::None,
    }
}

/// `None` if nothing speaks for it.
pub fn judge(gone: &Site, project: &Site, user_home: &Path) -> Option<Verdict> {
    let pairs = || gone.folders.iter().flat_map(|one| project.folders.iter().map(move |other| (one, other)));
    let mut kins = pairs().map(|(one, other)| kinship(one, other, project));
    let first = kins.next()?;
    let kin = if first == Kinship::Same { first } else { kins.fold(first, Kinship::max) };
    let (ours, theirs) = (&gone.traces, &project.traces);
    let (commits, files) = (ours.commits_in(theirs), ours.files_in(theirs));
    let branches = ours.branches_in(theirs, if kin == Kinship::Worktree { 1 } else { 3 });
    let history = commits.found + branches.found > 0;
    let contradicted = theirs.complete && files.of >= 3 && !files.reaches(1, 20);
    // Conversations name few of a project's files, so less of a match is expected with them than with a checkout.
    let files_fit = |least| files.reaches(least, if theirs.complete { 50 } else { 25 });
    let rivals = || pairs().any(|(one, other)| are_like_rivals(&one.path, &other.path, user_home));
    let much_history = (theirs.complete && history) || commits.reaches(1, 50) || branches.reaches(1, 50);
    // Others from its folder of worktrees have been shown to be this project's.
    let follows_nest = || {
        let fellows = pairs().filter(|(one, other)| kinship(one, other, project) == Kinship::Sibling).count();
        ours.is_like_a_worktree() && fellows >= gone.folders.len() * if kin == Kinship::Worktree { 1 } else { 2 }
    };
    let sure = match kin {
        Kinship::Same => true,
        _ if contradicted => kin >= Kinship::Namesake && commits.found > 1,
        Kinship::Worktree => history || files_fit(1) || follows_nest(),
        Kinship::Sibling if ours.is_like_a_worktree() => history || files_fit(2) || files.found >= 3 || follows_nest(),
        Kinship::Sibling => much_history && files_fit(1),
        Kinship::Inside => history || files_fit(2),
        Kinship::Namesake if rivals() => commits.found > 0 && much_history && files_fit(1),
        Kinship::Namesake => {
            commits.found > 0
                || branches.found > 1
                || (history && files_fit(2))
                || (theirs.complete && files.reaches(4, 80))
        }
        Kinship::Derived if ours.is_like_a_worktree() => history && (files_fit(1) || files.of == 0),
        Kinship::Derived | Kinship::None => {
            much_history && !rivals() && ((commits.found > 0 && (branches.found > 0 || files_fit(1))) || files_fit(3))
        }
    };
    let path = match kin {
        Kinship::None => None,
        Kinship::Derived => Some("a name like its own"),
        Kinship::Namesake => Some("the same name"),
        Kinship::Inside => Some("a path inside it"),
        Kinship::Sibling | Kinship::Worktree | Kinship::Same => Some("a path like its worktrees'"),
    };
    let counted = [(commits, "commit"), (branches, "branch name"), (files, "file")];
    let shared = counted.iter().filter(|(share, _)| share.found > 0);
    let reasons = shared.map(|(share, noun)| format!("{} of its {}", share.found, count(share.of, noun)));
    let worth_asking =
        !contradicted && (kin >= Kinship::Namesake || (history && files.found > 0) || files.reaches(3, 50));
    (sure || worth_asking).then(|| Verdict {
        sure,
        shares_history: history,
        by_path: kin >= Kinship::Namesake,
        is_sibling: kin == Kinship::Sibling,
        weight: 10 * (commits.found + branches.found) + files.found + kin as usize,
        reasons: path.map(String::from).into_iter().chain(reasons).collect::<Vec<_>>().join(", "),
    })
}
