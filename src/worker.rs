//! Does all pending work, then exits. One worker at a time holds the lock, and nothing stays resident.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::config::Config;
use crate::graphiti::delivery::{self, Effort};
use crate::progress::{Progress, Unwatched};
use crate::recall::told;
use crate::search::embed;
use crate::store::{Store, explain};
use crate::{capture, extract, failures, files, process, scope};

/// A large history is embedded over many runs, so that no run keeps a core busy for long.
const EMBEDDING_PER_RUN: Duration = Duration::from_secs(45);

/// Starts a worker in the background, in the project at `folder`.
pub fn start(config: &Config, folder: &Path) -> Result<()> {
    if !config.background_worker {
        return Ok(());
    }
    let mut command = Command::new(std::env::current_exe()?);
    command.arg("worker").env("PB_GRAPHITI_HOME", config.home.root());
    if folder.is_dir() {
        command.current_dir(folder);
    }
    process::detach(&mut command).context("cannot start the worker")
}

fn lock_file(config: &Config) -> Result<File> {
    files::append_private(&config.home.state("worker.lock"))
}

/// Waits for a running worker, and keeps the next one out until the file is dropped.
pub fn exclude(config: &Config, progress: &dyn Progress) -> Result<File> {
    let lock = lock_file(config)?;
    if lock.try_lock().is_err() {
        progress.say("Waiting for the running worker to finish.");
        files::append_private(&config.home.state("awaited"))?;
        lock.lock()?;
    }
    files::remove(&config.home.state("awaited"))?;
    Ok(lock)
}

/// The background worker. If another is running, it asks that one for a further round and leaves.
pub fn run(config: &Config) -> Result<()> {
    process::lower_priority();
    let (lock, wanted) = (lock_file(config)?, config.home.state("wanted"));
    let mut embedding_left = EMBEDDING_PER_RUN;
    files::append_private(&wanted)?;
    // The marker is looked at after the lock is let go, so no request falls between two workers.
    while wanted.exists() {
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => break,
            outcome => outcome?,
        }
        files::remove(&wanted)?;
        for problem in round(config, Effort::Background, &mut embedding_left, &Unwatched)? {
            failures::record(&config.home, "worker", &problem);
        }
        lock.unlock()?;
    }
    Ok(())
}

/// Does everything now, in the foreground. Returns what could not be done.
pub fn sync(config: &Config, resend: bool, progress: &dyn Progress) -> Result<Vec<String>> {
    let lock = exclude(config, progress)?;
    files::remove(&config.home.state("wanted"))?;
    let (effort, mut unlimited) = (if resend { Effort::Resend } else { Effort::Now }, Duration::MAX);
    let problems = round(config, effort, &mut unlimited, progress)?;
    drop(lock);
    if config.home.state("wanted").exists() {
        start(config, &config.environment.working_dir)?;
    }
    Ok(problems)
}

/// A stage that fails does not keep the others from running.
fn round(
    config: &Config,
    effort: Effort,
    embedding_left: &mut Duration,
    progress: &dyn Progress,
) -> Result<Vec<String>> {
    let (store, eager) = (&Store::open(&config.home)?, effort != Effort::Background);
    let mut problems = Vec::new();
    let mut stage =
        |outcome: Result<Vec<String>>| problems.extend(outcome.unwrap_or_else(|error| vec![explain(&error)]));
    stage(crate::memory::erase::finish(&config.home, store).map(|()| Vec::new()));
    stage(capture::reread::reread(config, store).map(|()| Vec::new()));
    stage(capture::drain(config, store));
    // A failure in here leaves its job in the spool, where the next round reports it.
    let mut keep_capturing = || {
        if capture::spool::count(&config.home) > 0 {
            let _ = capture::drain(config, store);
        }
    };
    stage(extract::run_jobs(config, store, eager, progress, &mut keep_capturing));
    let project = scope::project_of(store, &config.place(None))?.group;
    stage(delivery::exchange(config, store, &project, effort, progress));
    stage(
        told::gather(&config.home, store)
            .and_then(|()| crate::memory::curate::daily(config, store))
            .map(|()| Vec::new()),
    );
    stage(embed_some(config, store, eager, embedding_left, progress).map(|()| Vec::new()));
    Ok(problems)
}

fn embed_some(config: &Config, store: &Store, eager: bool, left: &mut Duration, progress: &dyn Progress) -> Result<()> {
    let began = Instant::now();
    let others_wait = || config.home.state("wanted").exists() || config.home.state("awaited").exists();
    progress.begin("Embedding", Some(embed::pending(config, store)? as u64));
    let outcome = embed::embed_backlog(config, store, |done| {
        progress.advance(done as u64);
        began.elapsed() < *left && (eager || !others_wait())
    });
    progress.end();
    *left = left.saturating_sub(began.elapsed());
    outcome
}
