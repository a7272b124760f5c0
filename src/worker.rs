//! Does all pending work, then exits. One worker at a time holds the lock, and nothing stays resident.

use std::fs::TryLockError;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::base::progress::{Progress, Unwatched};
use crate::base::time::DAY;
use crate::base::{files, process, scratch, text};
use crate::capture::{self, reread, spool};
use crate::config::{Config, failures};
use crate::graphiti::delivery;
use crate::graphiti::route::Effort;
use crate::launch::{exclude, is_awaited, lock_file, start};
use crate::memory::builtin::auto;
use crate::memory::code::{branches, drift};
use crate::memory::ingest::Ingest;
use crate::memory::pause::Pauses;
use crate::memory::remove::traces;
use crate::memory::revise::curate;
use crate::memory::workspace::{Actor, Workspace};
use crate::memory::{project, team, told};
use crate::model::Group;
use crate::repository::checkout::{self, Checkout};
use crate::repository::git::Git;
use crate::search::vectors;
use crate::store::{Store, backups, explain};
use crate::{extract, pairing, sources};

/// A large history is embedded over many runs, so that no run keeps a core busy for long.
const EMBEDDING_PER_RUN: Duration = Duration::from_secs(45);

/// The same for holding memories, and branches, against the checkout.
const CHECKING_PER_ROUND: Duration = Duration::from_secs(5);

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
        // Whoever waited has had their turn, or was interrupted.
        files::remove(&config.home.state("awaited"))?;
        for problem in round(config, Effort::Background, &mut embedding_left, &Unwatched)? {
            failures::record(&config.home, "worker", &problem);
        }
        lock.unlock()?;
        if is_awaited(config) {
            break;
        }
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
    stage(scratch::sweep(&config.home.scratch()).map(|()| Vec::new()));
    stage(traces::clear(&config.home, store, Duration::MAX).map(|()| Vec::new()));
    stage(backups::drop_old_formats(&config.home).map(|()| Vec::new()));
    stage(reread::reread(config, store).map(|()| Vec::new()));
    stage(capture::drain(config, store));
    // A conversation that has just begun wants its handoff, and distilling may take minutes.
    let exchanges = eager || pairing::is_due(config, store).unwrap_or(true);
    let exchanges_first = exchanges && !eager;
    if exchanges_first {
        stage(exchange(config, store, eager, progress));
    }
    // A failure in here leaves its job in the spool, where the next round reports it.
    let mut keep_capturing = || {
        if spool::count(&config.home) > 0 {
            let _ = capture::drain(config, store);
        }
    };
    stage(extract::run_jobs(config, store, eager, progress, &mut keep_capturing));
    let project = project::project_of(store, &config.place(None))?.group;
    stage(delivery::exchange(config, store, &project, effort, progress));
    stage(told::gather(&config.home, store).and_then(|()| curate::daily(config, store)).map(|()| Vec::new()));
    if exchanges && (!exchanges_first || store.count_unexchanged()? > 0) {
        stage(exchange(config, store, eager, progress));
    }
    let unread = follow_files(config, store, &project);
    stage(unread.map(|unread| {
        unread.iter().for_each(|file| progress.say(&format!("Warning: {file}.")));
        Vec::new()
    }));
    stage(follow_checkout(config, store, &project, eager).map(|()| Vec::new()));
    stage(embed_some(config, store, eager, embedding_left, progress).map(|()| Vec::new()));
    Ok(problems)
}

/// A laptop is often offline, so in the background a problem counts only once it has lasted a day.
fn exchange(config: &Config, store: &Store, eager: bool, progress: &dyn Progress) -> Result<Vec<String>> {
    let Some(report) = pairing::exchange(config, store, progress)? else { return Ok(Vec::new()) };
    traces::clear(&config.home, store, Duration::MAX)?;
    report.notices.iter().for_each(|notice| progress.say(&format!("Note: {notice}.")));
    if report.received > 0 {
        files::publish(&config.home.arrival_marker(), b"")?;
    }
    let last = pairing::summary(config, store)?.and_then(|summary| summary.exchanged);
    let counts = eager || last.is_none_or(|at| !at.is_within(DAY));
    Ok(report.problems.into_iter().filter(|_| counts).map(|problem| format!("pairing: {problem}")).collect())
}

/// Reads what Claude Code has noted of the project that it was started in, and what its team has shared.
fn follow_files(config: &Config, store: &Store, project: &Group) -> Result<Vec<String>> {
    let folder = config.place(None).folder;
    if Pauses::at(store, project, &folder)?.in_force() || store.is_left_out(project)? {
        return Ok(Vec::new());
    }
    let workspace = Workspace::open(config.clone(), Actor::User)?;
    let mut ingest = Ingest::new(&workspace, Some(project.clone()), false, &Unwatched)?;
    auto::follow(&mut ingest, &folder)?;
    team::follow(&mut ingest, &folder)?;
    Ok(ingest.report.failures)
}

/// Reads the new commits of the checkout that it was started in, and holds the memories against them.
fn follow_checkout(config: &Config, store: &Store, project: &Group, eager: bool) -> Result<()> {
    let folder = config.place(None).folder;
    if Checkout::around(&folder).is_none() || config.environment.find_program("git").is_none() {
        return Ok(());
    }
    // Most turns change neither the checkout nor a memory, and each question to git costs a process.
    let (began, references) = (Instant::now(), checkout::stamp(&folder));
    let marker =
        config.home.state("checkouts").join(text::fingerprint(&[&checkout::top_of(&folder).to_string_lossy()]));
    let unchecked = format!("{project} {references} {}", store.last_event()?);
    if !eager && std::fs::read_to_string(&marker).is_ok_and(|checked| checked == unchecked) {
        return Ok(());
    }
    let workspace = Workspace::open(config.clone(), Actor::User)?;
    let mut ingest = Ingest::new(&workspace, Some(project.clone()), false, &Unwatched)?;
    let git = match Git::at(&config.environment, &folder) {
        Ok(git) if !git.head.is_empty() => git,
        // The user counts on its commits arriving.
        Err(refusal) if sources::git::is_followed(&ingest, &folder)? => return Err(refusal),
        _ => return Ok(()),
    };
    if !Pauses::at(store, project, &folder)?.in_force() && !store.is_left_out(project)? {
        sources::git::catch_up(&mut ingest, &git)?;
    }
    let limit = if eager { Duration::MAX } else { CHECKING_PER_ROUND };
    drift::check(store, &git, project, limit)?;
    branches::check(store, &git, project, limit)?;
    if began.elapsed() < limit { files::publish(&marker, unchecked.as_bytes()) } else { Ok(()) }
}

fn embed_some(config: &Config, store: &Store, eager: bool, left: &mut Duration, progress: &dyn Progress) -> Result<()> {
    let began = Instant::now();
    let others_wait = || config.home.state("wanted").exists() || is_awaited(config);
    progress.begin("Embedding", Some(vectors::pending(config, store)? as u64));
    let outcome = vectors::embed_backlog(config, store, |done| {
        progress.advance(done as u64);
        began.elapsed() < *left && (eager || !others_wait())
    });
    progress.end();
    *left = left.saturating_sub(began.elapsed());
    outcome
}
