//! The commits of a checkout that explain something.

pub mod log;
mod message;
mod retire;
mod worktrees;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use self::log::Commit;
use crate::base::time::Time;
use crate::base::{files, text};
use crate::memory::ingest::Ingest;
use crate::model::{Anchor, COMMIT_FILES, Channel, Content, Draft, Part, Trust, Turn};
use crate::repository::checkout::Checkout;
use crate::repository::git::Git;
use crate::store::MergeVerdict;

/// A commit of more files is about none of them in particular.
const MOST_ANCHORS: usize = 20;
const FILES_NAMED: usize = 6;

/// How many of the commits that were last checked out are remembered, so that a change of branch reads nothing twice.
const TIPS: usize = 20;

#[derive(clap::Args, Clone, Default)]
pub struct Options {
    /// A checkout [default: the current one]
    #[arg(value_name = "PATH")]
    pub path: Option<PathBuf>,
    /// Only commits made on or after this date
    #[arg(long, value_name = "DATE")]
    pub since: Option<Time>,
}

#[derive(Default, Deserialize, Serialize)]
struct Cursor {
    /// All before these has been read, the latest first.
    tips: Vec<String>,
    since: Option<Time>,
    /// A hash of where a shallow clone ended.
    depth: String,
    /// The reverts that no trunk had when they were read.
    #[serde(default)]
    branch_reverts: Vec<String>,
}

fn cursor(ingest: &Ingest, folder: &Path) -> Result<(String, Option<Cursor>)> {
    let root = Checkout::around(folder)
        .map_or_else(|| folder.to_owned(), |checkout| checkout.root)
        .to_string_lossy()
        .into_owned();
    let stored = ingest.cursor(Channel::Git, &[&root])?;
    Ok((root, stored.and_then(|json| serde_json::from_str(&json).ok())))
}

/// Whether the user has had this checkout's history read.
pub fn is_followed(ingest: &Ingest, folder: &Path) -> Result<bool> {
    Ok(cursor(ingest, folder)?.1.is_some())
}

/// Reads what is new in a checkout whose history the user has had read before.
pub fn catch_up(ingest: &mut Ingest, git: &Git) -> Result<()> {
    let (root, known) = cursor(ingest, &git.top)?;
    match known {
        Some(known) if known.tips.first() != Some(&git.head) || known.depth != text::fingerprint(&[&edge(git)?]) => {
            read_from(ingest, git, known.since)
        }
        // Its commits may have been read in another worktree, before this one had them.
        Some(known) => worktrees::compare(ingest, git, &root, &known.tips),
        None => Ok(()),
    }
}

pub fn read(ingest: &mut Ingest, options: &Options) -> Result<()> {
    let config = &ingest.workspace.config;
    let folder = options.path.clone().unwrap_or_else(|| config.environment.working_dir.clone());
    let git = Git::at(&config.environment, &files::existing(Some(&folder))?)?;
    if git.head.is_empty() {
        ingest.report.notices.push(format!("{} has no commit yet.", git.top.display()));
        return Ok(());
    }
    read_from(ingest, &git, options.since)
}

/// The commits at which a shallow clone ends.
fn edge(git: &Git) -> Result<String> {
    Ok(std::fs::read_to_string(git.top.join(git.ask(["rev-parse", "--git-path", "shallow"])?)).unwrap_or_default())
}

fn read_from(ingest: &mut Ingest, git: &Git, since: Option<Time>) -> Result<()> {
    let edge = edge(git)?;
    let (depth, (root, known)) = (text::fingerprint(&[&edge]), cursor(ingest, &git.top)?);
    let known = known.unwrap_or_default();
    let goes_on = known.depth == depth && known.since <= since;
    let since = if goes_on { known.since } else { since };
    let read_before = if goes_on { known.tips.as_slice() } else { &[] };
    let mut range = Vec::from_iter(read_before.iter().map(|tip| format!("^{tip}")).chain([git.head.clone()]));
    range.extend(since.map(|since| format!("--max-age={}", since.0.max(0))));
    // Telling similar files apart takes their contents, which a partial clone would have to fetch.
    let is_partial = !git.ask(["config", "--get-regexp", r"^remote\..*\.promisor$"])?.is_empty();
    let with_files = ["--name-status", if is_partial { "-M100%" } else { "-M" }].map(String::from);
    // Without its trees a clone cannot even name them.
    let has_trees = !git.ask(["config", "--get-regexp", r"^remote\..*\.partialclonefilter$"])?.contains("tree:");
    range.extend(with_files.iter().filter(|_| has_trees).cloned());
    let mut reader = Reader::new(git, edge)?;
    ingest.progress.begin("Reading commits", None);
    if let Some(last) = read_before.first().filter(|_| has_trees) {
        // Stored paths are those of the last commit that was checked out, which may be on another branch.
        let renames = |from: &str, to: &str| {
            [&[format!("^{from}"), to.into(), "--diff-filter=R".into()], &with_files[..]].concat()
        };
        log::each(git, &renames(&git.head, last), |commit| follow(ingest, &commit, true))?;
        let onward = [renames(last, &git.head), vec!["--reverse".into()]].concat();
        log::each(git, &onward, |commit| follow(ingest, &commit, false))?;
    }
    let mut reverts = Vec::new();
    let mut last_commits = HashMap::new();
    log::each(git, &range, |commit| {
        ingest.progress.advance(1);
        // The newest come first. A file that is only renamed says what it said before.
        for change in commit.changes.iter().filter(|change| change.renamed_from.is_none()) {
            last_commits.entry(reader.today(&change.path)).or_insert_with(|| commit.id.clone());
        }
        reverts.extend(retire::Revert::of(&commit).map(|revert| (commit.id.clone(), revert)));
        match reader.draft(ingest, &commit) {
            Ok(draft) if since.is_none_or(|since| draft.time >= since) => ingest.add(draft)?,
            Ok(_) => ingest.skip("before --since"),
            Err(reason) => ingest.skip(reason),
        }
        reader.note_renames(commit);
        Ok(())
    })?;
    ingest.flush()?;
    ingest.in_store(|writer| {
        last_commits.iter().try_for_each(|(path, commit)| writer.store.note_last_commit(&ingest.group, path, commit))
    })?;
    retire::abandoned(ingest, git, &known.tips)?;
    ingest.in_store(|writer| writer.store.note_checkout(&ingest.group, &git.top, text::mark(&git.head)))?;
    let checked_out = reader.branch.as_deref().unwrap_or("");
    let mut branch_reverts = retire::apply_waiting(ingest, git, known.branch_reverts, checked_out)?;
    for (id, revert) in reverts.into_iter().rev() {
        let branch = reader.branch.as_deref().filter(|_| reader.unmerged.contains(&id));
        revert.apply(ingest, git, 0, branch)?;
        branch_reverts.extend(branch.map(|_| id));
    }
    if let Some(name) = reader.branch.as_ref().filter(|_| git.branch().is_none()) {
        // No reference leads to this work, so its tip is noted as that of a deleted branch would be.
        let verdict = MergeVerdict { is_merged: false, tip: git.head.clone(), trunks_hash: String::new() };
        ingest.in_store(|writer| writer.store.put_merge_verdict(&ingest.group, name, &verdict))?;
    }
    let earlier = known.tips.into_iter().filter(|tip| goes_on && *tip != git.head);
    let tips: Vec<_> = [git.head.clone()].into_iter().chain(earlier).take(TIPS).collect();
    worktrees::compare(ingest, git, &root, &tips)?;
    let cursor = Cursor { tips, since, depth, branch_reverts };
    ingest.advance(Channel::Git, &[&root], &serde_json::to_string(&cursor)?)
}

/// Has the commits that are stored already follow the files that another one renames, or `back` to their old names.
fn follow(ingest: &Ingest, commit: &Commit, back: bool) -> Result<()> {
    ingest.in_store(|writer| {
        let renames = commit.changes.iter().filter_map(|change| Some((change.renamed_from.as_ref()?, &change.path)));
        renames
            .map(|(from, to)| if back { (to, from) } else { (from, to) })
            .filter(|(_, to)| writer.clean_label(to) == **to)
            .try_for_each(|(from, to)| writer.store.follow_rename(&ingest.group, from, to))
    })
}

struct Reader {
    /// What a commit's id is put after to cite it.
    citing: String,
    own_address: String,
    /// The commits at which a shallow clone ends. Each seems to add every file.
    edge: String,
    branch: Option<String>,
    /// The commits that are on that branch and not on the trunk.
    unmerged: HashSet<String>,
    /// Today's path of each file that has been renamed since the commit at hand.
    paths: HashMap<String, String>,
}

impl Reader {
    fn new(git: &Git, edge: String) -> Result<Self> {
        let origin = Checkout::around(&git.top).and_then(|checkout| checkout.origin);
        let origin = origin.filter(|origin| origin.split('/').next().is_some_and(|host| host.contains('.')));
        let page = |origin: String| {
            format!("https://{origin}/{}/", if origin.starts_with("bitbucket.org") { "commits" } else { "commit" })
        };
        let trunks = git.trunks();
        let beyond = ["rev-list", &git.head, "--not"].into_iter().chain(trunks.iter().map(String::as_str));
        let unmerged = if trunks.is_empty() { String::new() } else { git.ask(beyond)? };
        let detached = || Some(format!("detached-{}", text::cut(unmerged.lines().last()?, 7)));
        Ok(Self {
            citing: origin.map_or("git-commit:".into(), page),
            own_address: git.ask(["config", "user.email"])?,
            edge,
            branch: git.branch().or_else(detached),
            unmerged: unmerged.lines().map(String::from).collect(),
            paths: HashMap::new(),
        })
    }

    fn today(&self, path: &str) -> String {
        self.paths.get(path).map_or(path, String::as_str).to_owned()
    }

    fn note_renames(&mut self, commit: Commit) {
        let renamed =
            commit.changes.into_iter().filter_map(|change| Some((change.renamed_from?, self.today(&change.path))));
        let renamed: Vec<_> = renamed.collect();
        self.paths.extend(renamed);
    }

    fn draft(&self, ingest: &Ingest, commit: &Commit) -> Result<Draft, &'static str> {
        let message::Kept { mut text, explains } = message::kept(commit)?;
        let name = text::headline(text.lines().next().unwrap_or(""), 120);
        let changes = if self.edge.contains(&commit.id) { &[] } else { commit.changes.as_slice() };
        if !changes.is_empty() {
            let named: Vec<_> = changes.iter().take(FILES_NAMED).map(|change| change.path.as_str()).collect();
            let more =
                Some(changes.len() - named.len()).filter(|more| *more > 0).map(|more| format!(" and {more} more"));
            text += &format!("\n\n{COMMIT_FILES}{}{}", named.join(", "), more.unwrap_or_default());
        }
        let anchor = |change: &log::Change| Anchor {
            name: change.path.clone(),
            is_symbol: false,
            path: self.today(&change.path),
            commit: commit.id.clone(),
            drift: None,
        };
        // Like an agent's narration, a bare subject is never volunteered.
        let (speaker, part) = (Some(commit.author.clone()), (!explains).then_some(Part::Work));
        let content = Content::Turns(vec![Turn { speaker, text, part, ..Turn::default() }]);
        let source = format!("{}{}", self.citing, commit.id);
        let plain = Draft::document(&ingest.group, Channel::Git, message::key(commit), name, source, content);
        // Anyone can sign with any address, so even the user's own commit is not their word.
        let is_own = !self.own_address.is_empty() && commit.address.eq_ignore_ascii_case(&self.own_address);
        Ok(Draft {
            trust: if is_own { Trust::Agent } else { plain.trust },
            time: commit.time.map_or(plain.time, |time| time.min(plain.time)),
            branch: self.branch.clone().filter(|_| self.unmerged.contains(&commit.id)),
            anchors: changes.iter().filter(|_| explains && changes.len() <= MOST_ANCHORS).map(anchor).collect(),
            ..plain
        })
    }
}
