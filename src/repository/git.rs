//! Asks git about a checkout, and changes nothing in it. Hooks never come here.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::checkout::top_of;
use crate::base::process;
use crate::config::Environment;

const TIME_LIMIT: Duration = Duration::from_secs(60);

/// Whatever the repository's own settings say, git starts no other program and keeps its memory small.
const SETTINGS: [&str; 11] = [
    "core.fsmonitor=false",
    "core.quotePath=false",
    "log.showSignature=false",
    "log.showRoot=true",
    "color.ui=false",
    "color.grep=false",
    "color.diff=false",
    "diff.relative=false",
    "diff.renameLimit=400",
    "core.deltaBaseCacheLimit=16m",
    "core.packedGitLimit=64m",
];

const TRUNKS: [&str; 5] = ["origin/HEAD", "main", "master", "trunk", "develop"];

pub struct Git {
    program: PathBuf,
    pub top: PathBuf,
    pub head: String,
}

impl Git {
    pub fn at(environment: &Environment, folder: &Path) -> Result<Self> {
        let top = top_of(folder).to_owned();
        ensure!(top.join(".git").exists(), "{} is not in a git checkout: give the path of one", folder.display());
        let program =
            environment.find_program("git").context("`git` is not on the PATH: install it, or add it there")?;
        let git = Self { program, top, head: String::new() };
        git.ask(["rev-parse", "--git-dir"])?;
        Ok(Self { head: git.resolve("HEAD").unwrap_or_default(), ..git })
    }

    /// `None` without git, a checkout or a first commit.
    pub fn if_any(environment: &Environment, folder: &Path) -> Option<Self> {
        Self::at(environment, folder).ok().filter(|git| !git.head.is_empty())
    }

    pub fn command(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        let mut command = Command::new(&self.program);
        command.current_dir(&self.top).args(["--no-pager", "--literal-pathspecs", "--no-optional-locks"]);
        command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting])).args(args).env("GIT_NO_LAZY_FETCH", "1");
        for inherited in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"] {
            command.env_remove(inherited);
        }
        command
    }

    pub fn ask(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<String> {
        self.feed(args, "")
    }

    pub fn feed(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>, input: &str) -> Result<String> {
        let done = process::run(&mut self.command(args), input.as_bytes(), TIME_LIMIT)?;
        // Silence with the code 1 is git's way to say "none".
        ensure!(
            done.status.success() || (done.status.code() == Some(1) && done.stderr.is_empty()),
            "git failed in {}: {}",
            self.top.display(),
            done.stderr
        );
        Ok(String::from_utf8_lossy(&done.stdout).trim_end_matches('\n').to_owned())
    }

    /// The commit that a name stands for.
    pub fn resolve(&self, name: &str) -> Option<String> {
        let found = self.ask(["rev-parse", "--quiet", "--verify", "--end-of-options", &format!("{name}^{{commit}}")]);
        found.ok().filter(|commit| !commit.is_empty())
    }

    /// The tips of the branch that work is merged into, on the remote and here.
    pub fn trunks(&self) -> Vec<String> {
        let local = TRUNKS[1..].iter().find_map(|name| self.resolve(&format!("refs/heads/{name}")));
        let remote = || ["origin/main", "origin/master"].iter().find_map(|name| self.resolve(name));
        let mut tips = Vec::from_iter(self.resolve(TRUNKS[0]).or_else(remote).into_iter().chain(local));
        // With git-flow, work is merged into `develop` beside the trunk.
        tips.extend(["refs/heads/develop", "refs/remotes/origin/develop"].iter().filter_map(|name| self.resolve(name)));
        tips.dedup();
        tips
    }

    /// `None` with a detached HEAD.
    pub fn branch(&self) -> Option<String> {
        self.ask(["symbolic-ref", "--quiet", "HEAD"]).ok()?.strip_prefix("refs/heads/").map(String::from)
    }

    pub fn is_ancestor(&self, earlier: &str, later: &str) -> bool {
        self.ask(["merge-base", earlier, later]).is_ok_and(|base| base == earlier)
    }
}
