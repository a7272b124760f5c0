//! What each conversation has been told, kept as one line per injection in a file of its own.
//! Appending needs no lock and no sync; the worker copies the lines into the store.

use std::collections::HashSet;
use std::fs;
use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::base::time::{DAY, HOUR, Moment, Time};
use crate::base::{files, text};
use crate::config::Home;
use crate::model::{Occasion, Said};
use crate::store::{Injection, Store};

/// As long as Claude Code keeps a transcript that could be resumed.
const KEPT: i64 = 30 * DAY;

/// A task that is this much older than the next one never got its subagent.
const TASK_PATIENCE_MS: i64 = 5000;

/// Stands in place of a hook's name for what Claude asked for itself.
pub const RECALL_TOOL: &str = "recall tool";

/// The same for a guard's reason, which the model does not always get.
pub const GUARD: &str = "guard";

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Note {
    pub session: String,
    pub moment: Moment,
    pub hook: String,
    /// Empty for the main conversation. A subagent has a context of its own.
    pub agent: String,
    pub ids: Vec<String>,
    pub characters: usize,
    /// The context was emptied before these ids entered it.
    pub compacted: bool,
    /// The conversations that this one is a fork of.
    pub ancestors: Vec<String>,
    /// What bears on a task that is about to be given to a subagent of this type.
    pub task: Option<(String, Vec<String>)>,
    /// This subagent took the oldest waiting task of this type.
    pub took: Option<String>,
    /// Hashes of the files or commands that this was said of.
    pub subjects: Vec<i64>,
    /// The instruction files that the client loads with the file that this was said of.
    pub loaded: Vec<PathBuf>,
    pub occasion: Occasion,
}

fn folder(home: &Home) -> PathBuf {
    home.context().join("told")
}

fn file(home: &Home, session: &str) -> PathBuf {
    folder(home).join(text::fingerprint(&[session]))
}

/// Best effort: at worst a memory is shown twice.
pub fn add(home: &Home, session: &str, note: &Note) {
    let note = Note { session: session.to_owned(), moment: Moment::now(), ..note.clone() };
    if let (false, Ok(json)) = (session.is_empty(), serde_json::to_string(&note)) {
        let _ =
            files::append_private(&file(home, session)).map(|mut file| file.write_all(format!("{json}\n").as_bytes()));
    }
}

fn read(file: &std::path::Path) -> Vec<Note> {
    fs::read_to_string(file).unwrap_or_default().lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

#[derive(Default)]
pub struct Notes(Vec<Note>);

impl Notes {
    pub fn of(home: &Home, session: &str) -> Self {
        Self(read(&file(home, session)))
    }

    /// The notes of an agent since its context was last emptied.
    fn current(&self, agent: &str) -> Vec<&Note> {
        let mut own: Vec<_> = self.0.iter().filter(|note| note.agent == agent && note.hook != GUARD).collect();
        let emptied = own.iter().rposition(|note| note.compacted).unwrap_or(0);
        own.split_off(emptied)
    }

    /// The ids that are still in an agent's context.
    pub fn in_context(&self, agent: &str) -> HashSet<String> {
        self.current(agent).iter().flat_map(|note| note.ids.iter().cloned()).collect()
    }

    /// The lines that hooks have put into an agent's context, in order.
    pub fn lines(&self, agent: &str) -> Vec<&Said> {
        self.current(agent).iter().flat_map(|note| &note.occasion.lines).collect()
    }

    /// How many characters the hooks have put into an agent's context.
    pub fn spent(&self, agent: &str) -> usize {
        self.current(agent).iter().filter(|note| note.hook != RECALL_TOOL).map(|note| note.characters).sum()
    }

    /// Whether a tool hook has spoken to an agent of this file, command or fix.
    pub fn has_covered(&self, agent: &str, subject: i64) -> bool {
        self.current(agent).iter().any(|note| note.subjects.contains(&subject))
    }

    pub fn loaded(&self, agent: &str) -> Vec<PathBuf> {
        self.current(agent).iter().flat_map(|note| note.loaded.iter().cloned()).collect()
    }

    /// When the main context was last emptied.
    pub fn compacted(&self) -> Option<Time> {
        self.0.iter().rfind(|note| note.compacted).map(|note| note.moment.time())
    }

    pub fn ancestors(&self) -> impl Iterator<Item = &str> {
        self.0.iter().flat_map(|note| &note.ancestors).map(String::as_str)
    }

    /// The ids found for the oldest task of this type that no subagent has taken. A task whose
    /// subagent was refused is never taken, so only recent ones count.
    pub fn waiting_task(&self, agent_type: &str) -> Vec<String> {
        let suits = |kind: &str, agent_type: &str| kind.is_empty() || kind == agent_type;
        let mut waiting = Vec::new();
        for note in &self.0 {
            waiting.extend(note.task.iter().map(|(kind, ids)| (note.moment, kind, ids)));
            waiting.retain(|(moment, ..)| {
                note.task.is_none() || note.moment.milliseconds_since(*moment) < TASK_PATIENCE_MS
            });
            if let Some(at) = note.took.as_ref().and_then(|took| waiting.iter().position(|task| suits(task.1, took))) {
                waiting.remove(at);
            }
        }
        waiting.into_iter().find(|task| suits(task.1, agent_type)).map(|(.., ids)| ids.clone()).unwrap_or_default()
    }
}

/// Who calls one of pbg's tools, and from where.
#[derive(Serialize, Deserialize)]
pub struct Caller {
    pub session: String,
    pub agent: String,
    pub folder: Option<PathBuf>,
}

/// The MCP server outlives `/clear` and `/cd`, so it learns of the caller from the hook before each call.
pub fn announce_call(home: &Home, tool_use: &str, caller: &Caller) {
    let _ = serde_json::to_vec(caller).map(|json| files::publish(&call_file(home, tool_use), &json));
}

pub fn caller(home: &Home, tool_use: &str) -> Option<Caller> {
    let file = call_file(home, tool_use);
    let caller = serde_json::from_slice(&fs::read(&file).ok()?).ok();
    let _ = fs::remove_file(file);
    caller
}

fn call_file(home: &Home, tool_use: &str) -> PathBuf {
    home.context().join("calls").join(text::fingerprint(&[tool_use]))
}

/// Copies new injections into the store, and clears away old files.
pub fn gather(home: &Home, store: &Store) -> Result<()> {
    let (now, last) = (Time::now(), store.last_gathered()?);
    let since = last.filter(|last| *last <= now).unwrap_or_default();
    let changed =
        files::entries(&folder(home)).into_iter().filter(|file| files::modified(file).is_some_and(|at| at >= since));
    let notes: Vec<_> = changed
        .flat_map(|file| read(&file))
        .filter(|note| note.characters > 0 && note.moment >= since.plus(-60).into())
        .collect();
    if !notes.is_empty() {
        store.transaction(|| {
            for Note { session, moment, hook, ids, characters, occasion, .. } in notes {
                store.add_injection(&Injection { session, moment, hook, ids, characters, occasion })?;
            }
            store.drop_injections_before(now.plus(-365 * DAY))?;
            store.drop_looks_before(now.plus(-365 * DAY))?;
            store.note_gathered(now)
        })?;
    }
    // A file from the future, after the clock was set back, may be that of a running conversation.
    let calls = home.context().join("calls");
    for (folder, kept) in [(folder(home), KEPT), (home.remote_results(), 7 * DAY), (home.picks(), DAY), (calls, HOUR)] {
        for file in
            files::entries(&folder).iter().filter(|file| files::modified(file).is_some_and(|at| now.since(at) > kept))
        {
            files::remove(file)?;
        }
    }
    Ok(())
}
