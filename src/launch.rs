//! Starting the worker, and keeping it out.

use std::fs::File;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use crate::base::progress::Progress;
use crate::base::{files, process};
use crate::config::{Config, SERVER_VARIABLES};

/// Starts a worker in the background, in the project at `folder`.
pub fn start(config: &Config, folder: &Path) -> Result<()> {
    if !config.background_worker {
        return Ok(());
    }
    let mut command = Command::new(std::env::current_exe()?);
    command.arg("worker").env("PB_GRAPHITI_HOME", config.home.root());
    for name in SERVER_VARIABLES.iter().filter(|name| config.environment.get(name).is_none()) {
        command.env_remove(name);
    }
    if folder.is_dir() {
        command.current_dir(folder);
    }
    process::detach(&mut command).context("cannot start the worker")
}

/// Has the next worker exchange with the paired machines, however lately that was done.
pub fn wish_to_exchange(config: &Config) {
    if config.home.pairing().exists() {
        let _ = files::append_private(&config.home.state("exchange"));
    }
}

pub fn take_wish_to_exchange(config: &Config) -> bool {
    std::fs::remove_file(config.home.state("exchange")).is_ok()
}

pub fn lock_file(config: &Config) -> Result<File> {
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

/// Whether a command waits for the worker to end.
pub fn is_awaited(config: &Config) -> bool {
    config.home.state("awaited").exists()
}
