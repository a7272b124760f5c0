//! The job files that capture hooks leave for the worker. They name transcripts and hold no text.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::{Deserialize, Serialize};

use crate::base::time::{HOUR, Moment};
use crate::base::{files, text};
use crate::config::Home;
use crate::llm::Account;
use crate::model::{Agent, Place};

const UNSAFE_IN_NAMES: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Trigger {
    Stop,
    Precompact,
    SessionEnd,
    TaskCompleted { task: String },
    SubagentStop { agent: String, transcript: PathBuf },
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Capture {
    pub trigger: Trigger,
    pub session: String,
    pub transcript: PathBuf,
    /// The transcript's length at `moment`.
    pub size: u64,
    pub moment: Moment,
    /// Where the conversation began. The worker follows each `/cd` from there.
    pub place: Place,
    /// Where a `/cd` has taken it by `moment`.
    #[serde(default)]
    pub moved_to: Option<PathBuf>,
    pub destination: Option<String>,
    /// The main checkout, if `place` was in one. A worktree may be gone before the worker runs.
    #[serde(default)]
    pub checkout: Option<PathBuf>,
    #[serde(default)]
    pub agent: Agent,
    /// The branch at `moment`, for an agent whose transcript does not say.
    #[serde(default)]
    pub branch: Option<String>,
    /// `None` if the hook could not leave it.
    #[serde(default)]
    pub account: Option<Account>,
}

impl Capture {
    /// Where the conversation is held at `moment`, wherever its shell is.
    pub fn folder(&self) -> &Path {
        self.moved_to.as_ref().unwrap_or(&self.place.folder)
    }

    pub fn lasting_place(&self) -> Place {
        let folder = self.checkout.clone().filter(|_| !self.place.folder.exists());
        Place { folder: folder.unwrap_or_else(|| self.place.folder.clone()), ..self.place.clone() }
    }
}

pub fn drop_job(home: &Home, job: &Capture) -> Result<()> {
    let order = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos();
    files::publish(&home.spool().join(format!("{order:020}-{}.json", std::process::id())), &serde_json::to_vec(job)?)
}

/// Names a conversation in an empty file, for which even a full disk has room.
pub fn note_missed(home: &Home, job: &Capture) -> Result<()> {
    let named = format!("{}\n{}", job.session, job.transcript.display());
    files::append_private(&missed_folder(home).join(utf8_percent_encode(&named, UNSAFE_IN_NAMES).to_string())).map(drop)
}

/// The file, session and transcript of each conversation that was named so.
pub fn missed(home: &Home) -> Vec<(PathBuf, String, PathBuf)> {
    // Making the folder takes room, so it is made while there is some.
    let _ = files::create_private_dir(&missed_folder(home));
    let read = |file: PathBuf| {
        let named = percent_decode_str(file.file_name()?.to_str()?).decode_utf8().ok()?.into_owned();
        named.split_once('\n').map(|(session, transcript)| (file, session.to_owned(), transcript.into()))
    };
    files::entries(&missed_folder(home)).into_iter().filter_map(read).collect()
}

fn missed_folder(home: &Home) -> PathBuf {
    home.context().join("missed")
}

pub fn count(home: &Home) -> usize {
    files::entries(&home.spool()).iter().filter(|file| files::has_extension(file, "json")).count()
}

/// The jobs in the order they were left, and a line for each file that was no job. Such a file is
/// removed: the conversation is read from its cursor by the next job, so nothing is lost with it.
pub fn waiting(home: &Home) -> (Vec<(PathBuf, Capture)>, Vec<String>) {
    let (mut jobs, mut problems) = (Vec::new(), Vec::new());
    for file in files::entries(&home.spool()) {
        if !files::has_extension(&file, "json") {
            // What a hook left when it was killed while writing.
            let _ = files::modified(&file)
                .filter(|at| crate::base::time::Time::now().since(*at) > HOUR)
                .map(|_| files::remove(&file));
        } else if let Some(job) = read(&file) {
            jobs.push((file, job));
        } else {
            problems.push(format!("{} was no readable job and has been dropped", file.display()));
            let _ = files::remove(&file);
        }
    }
    (jobs, problems)
}

fn read(file: &Path) -> Option<Capture> {
    serde_json::from_slice(&fs::read(file).ok()?).ok()
}

fn marker(home: &Home, session: &str) -> PathBuf {
    home.context().join("open").join(text::fingerprint(&[session]))
}

/// Notes a conversation as running, so that it is captured even if no further hook fires.
pub fn open(home: &Home, job: &Capture) -> Result<()> {
    let marker = marker(home, &job.session);
    // Gemini CLI names another transcript while it resumes than afterwards.
    if read(&marker).is_some_and(|noted| noted.transcript == job.transcript) {
        Ok(())
    } else {
        files::publish(&marker, &serde_json::to_vec(job)?)
    }
}

/// The same for a job that has been worked off, whose account is now the conversation's.
pub fn keep_open(home: &Home, job: &Capture) -> Result<()> {
    if opening_of(home, &job.session).is_some_and(|noted| noted.account != job.account) {
        return files::publish(&marker(home, &job.session), &serde_json::to_vec(job)?);
    }
    open(home, job)
}

/// The job that noted a conversation as running.
pub fn opening_of(home: &Home, session: &str) -> Option<Capture> {
    read(&marker(home, session))
}

/// Leaves the job that the last hook of each running conversation would.
pub fn end_all(home: &Home) -> Result<()> {
    let mut seen = HashSet::new();
    let latest_first = waiting(home).0.into_iter().rev().map(|(_, job)| job).chain(opened(home));
    for job in latest_first.filter(|job| seen.insert(job.session.clone())) {
        let Ok(transcript) = job.transcript.metadata() else { continue };
        drop_job(
            home,
            &Capture { trigger: Trigger::SessionEnd, size: transcript.len(), moment: Moment::now(), ..job },
        )?;
    }
    Ok(())
}

pub fn close(home: &Home, session: &str) -> Result<()> {
    files::remove(&marker(home, session))
}

pub fn opened(home: &Home) -> Vec<Capture> {
    files::entries(&home.context().join("open")).iter().filter_map(|marker| read(marker)).collect()
}

/// The conversations that hooks have seen and the worker has not finished with.
pub fn sessions(home: &Home) -> HashSet<String> {
    let waiting = files::entries(&home.spool()).into_iter().filter_map(|file| read(&file));
    waiting.chain(opened(home)).map(|job| job.session).collect()
}
