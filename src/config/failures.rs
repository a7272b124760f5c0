//! The record of what went wrong where nobody was watching: in hooks and in the worker.

use std::fs;
use std::io::Write;
use std::path::Path;

use anyhow::Result;

use super::home::Home;
use crate::base::time::{DAY, Time};
use crate::base::{files, text};
use crate::lang::redact;

const MAX_LOG_BYTES: u64 = 256 << 10;

/// Logs a failure and leaves it for the next session start to mention. It never fails itself.
pub fn record(home: &Home, place: &str, cause: &str) {
    log(home, place, cause);
    let _ = files::publish(&home.state("unreported"), format!("{place}: {}", brief(cause)).as_bytes());
}

/// The same for a failure that the user is told of at once.
pub fn log(home: &Home, place: &str, cause: &str) {
    let _ = append_rotating(&home.failure_log(), &format!("{} {place}: {}", Time::now(), brief(cause)));
}

/// A cause as one line without secrets.
pub fn brief(cause: &str) -> String {
    text::headline(&redact::clean(text::cut(cause, 20_000)), 600)
}

/// Appends a line to a log, keeping one full predecessor as `.1`.
pub fn append_rotating(log: &Path, line: &str) -> Result<()> {
    if fs::metadata(log).is_ok_and(|found| found.len() > MAX_LOG_BYTES) {
        fs::rename(log, log.with_extension("log.1"))?;
    }
    Ok(files::append_private(log)?.write_all(format!("{line}\n").as_bytes())?)
}

/// The newest failure that the user has not been told of. One that keeps happening is told
/// once a day.
pub fn take_unreported(home: &Home) -> Option<String> {
    let (unreported, reported) = (home.state("unreported"), home.state("reported"));
    let failure = fs::read_to_string(&unreported).ok()?;
    let told_today = files::modified(&reported).is_some_and(|at| at.is_within(DAY));
    if told_today && fs::read_to_string(&reported).is_ok_and(|told| told == failure) {
        let _ = fs::remove_file(&unreported);
        return None;
    }
    fs::rename(&unreported, &reported).ok()?;
    Some(failure)
}

/// The last `limit` failures of the past week, oldest first.
pub fn recent(home: &Home, limit: usize) -> Vec<String> {
    let log = fs::read_to_string(home.failure_log()).unwrap_or_default();
    let this_week = |line: &&str| {
        line.split(' ').next().and_then(|at| at.parse::<Time>().ok()).is_some_and(|at| at.is_within(7 * DAY))
    };
    let mut lines: Vec<_> = log.lines().rev().take(limit).filter(this_week).map(str::to_owned).collect();
    lines.reverse();
    lines
}
