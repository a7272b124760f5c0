//! A git remote as a target. Its files lie on a branch of their own, which is checked out in pbg's home.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use crate::base::process::{self, Finished};
use crate::base::{files, text};
use crate::config::Config;
use crate::lang::redact;

const BRANCH: &str = "refs/heads/pbg-memory";

/// Where the remote's branch is noted here.
const FETCHED: &str = "refs/remotes/target/pbg-memory";

const TIME_LIMIT: Duration = Duration::from_secs(600);

/// Whatever the user's own settings say, git runs no hook, signs nothing, changes no file and names nobody.
const SETTINGS: [&str; 12] = [
    "core.hooksPath=/dev/null",
    "core.autocrlf=false",
    "core.symlinks=false",
    "core.fsmonitor=false",
    "core.askPass=",
    "core.logAllRefUpdates=false",
    "core.bigFileThreshold=1",
    "commit.gpgSign=false",
    "push.gpgSign=false",
    "gc.autoDetach=false",
    "http.lowSpeedLimit=1",
    "http.lowSpeedTime=30",
];

/// Nothing may ask for a password, since nobody may be there to see it.
const VARIABLES: [(&str, &str); 9] = [
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_ASKPASS", ""),
    ("SSH_ASKPASS_REQUIRE", "never"),
    ("GCM_INTERACTIVE", "never"),
    ("GIT_AUTHOR_NAME", "pbg"),
    ("GIT_AUTHOR_EMAIL", "pbg@localhost"),
    ("GIT_COMMITTER_NAME", "pbg"),
    ("GIT_COMMITTER_EMAIL", "pbg@localhost"),
    ("LC_ALL", "C"),
];

pub struct Mirror<'a> {
    program: PathBuf,
    url: &'a str,
    pub folder: PathBuf,
    /// The commit that the remote had, unless it had no such branch.
    tip: Option<String>,
}

pub fn folder(config: &Config) -> PathBuf {
    config.home.state("pairing-mirror")
}

impl<'a> Mirror<'a> {
    /// Makes the checkout what the remote has. Whatever was not pushed is dropped, and so written again.
    pub fn fetch(config: &Config, url: &'a str) -> Result<Self> {
        let program =
            config.environment.find_program("git").context("`git` is not on the PATH: install it, or add it there")?;
        let mut mirror = Self { program, url, folder: folder(config), tip: None };
        mirror.update().map(|()| mirror)
    }

    fn update(&mut self) -> Result<()> {
        // A git that was killed leaves its locks, or half a repository.
        let mut inner = walkdir::WalkDir::new(self.folder.join(".git")).max_depth(4).into_iter().flatten();
        let is_broken =
            inner.any(|entry| files::has_extension(entry.path(), "lock")) || !self.folder.join(".git/objects").exists();
        if is_broken && self.folder.exists() {
            fs::remove_dir_all(&self.folder)?;
        }
        if !self.folder.exists() {
            files::create_private_dir(&self.folder)?;
            self.ask(&["init", "--quiet", "--template="])?;
        }
        let listed = self.ask(&["ls-remote", "--", self.url, BRANCH])?;
        let fetched = || self.ask(&["rev-parse", "--quiet", "--verify", FETCHED]);
        if !listed.is_empty() && !fetched().is_ok_and(|commit| listed.starts_with(&commit)) {
            let wanted = format!("+{BRANCH}:{FETCHED}");
            self.ask(&["fetch", "--quiet", "--no-tags", "--depth=1", "--", self.url, &wanted])?;
        }
        self.tip = (!listed.is_empty()).then(fetched).transpose()?;
        match &self.tip {
            Some(tip) => self.ask(&["read-tree", "--reset", "-u", tip])?,
            None => self.ask(&["read-tree", "--empty"])?,
        };
        self.ask(&["clean", "-qfdx"]).map(drop)
    }

    /// Pushes the folder as it is now. False if another machine was quicker.
    pub fn push(&self, keeps_history: bool) -> Result<bool> {
        self.ask(&["add", "--all", "--force"])?;
        let tree = self.ask(&["write-tree"])?;
        let mut arguments = vec!["commit-tree", "-m", "Exchange", &tree];
        arguments.extend(self.tip.iter().filter(|_| keeps_history).flat_map(|tip| ["-p", tip]));
        let commit = self.ask(&arguments)?;
        let lease = format!("--force-with-lease={BRANCH}:{}", self.tip.as_deref().unwrap_or(""));
        let done =
            self.run(&["push", "--porcelain", "--no-verify", &lease, "--", self.url, &format!("{commit}:{BRANCH}")])?;
        let said = String::from_utf8_lossy(&done.stdout);
        if !done.status.success()
            && ["[rejected]", "failed to update ref", "cannot lock ref", "incorrect old value"]
                .iter()
                .any(|sign| said.contains(sign))
        {
            return Ok(false);
        }
        self.check(done)?;
        self.ask(&["update-ref", FETCHED, &commit]).map(|_| true)
    }

    /// Removes the old files from this machine's copy of the history.
    pub fn prune(&self) -> Result<()> {
        let tip = self.ask(&["rev-parse", "--verify", FETCHED])?;
        files::publish(&self.folder.join(".git/shallow"), format!("{tip}\n").as_bytes())?;
        files::remove(&self.folder.join(".git/FETCH_HEAD"))?;
        self.ask(&["gc", "--quiet", "--prune=now"]).map(drop)
    }

    fn run(&self, arguments: &[&str]) -> Result<Finished> {
        let mut command = Command::new(&self.program);
        command
            .current_dir(&self.folder)
            .args(SETTINGS.iter().flat_map(|setting| ["-c", setting]))
            .args(arguments)
            .envs(VARIABLES);
        command.env("GIT_DIR", Path::new(".git")).env("GIT_WORK_TREE", ".").env_remove("GIT_INDEX_FILE");
        process::without_terminal(&mut command);
        process::run(&mut command, b"", TIME_LIMIT)
    }

    fn ask(&self, arguments: &[&str]) -> Result<String> {
        self.check(self.run(arguments)?)
    }

    fn check(&self, done: Finished) -> Result<String> {
        if !done.status.success() {
            let said = text::headline(&redact::clean(&done.stderr.replace(self.url, "the remote")), 300);
            bail!("git failed: {said} Check the URL, and that git reaches it without asking for a password");
        }
        Ok(String::from_utf8_lossy(&done.stdout).trim().to_owned())
    }
}
