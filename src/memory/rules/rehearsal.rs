//! Where a guard would have stepped in, had it been there. The store has only the first few commands and files of each
//! turn, so the count is a lower bound.

use anyhow::Result;
use serde::Serialize;

use crate::base::time::Time;
use crate::lang::{glob, invocation};
use crate::model::{Group, Guard, Role, Scope, TOOLS_MARKER};
use crate::store::{Selection, Store};

const CONVERSATIONS: usize = 500;
const EXAMPLES: usize = 5;
const WRITING_TOOLS: [&str; 5] = ["Edit", "Write", "apply_patch", "replace", "write_file"];

#[derive(Default, Serialize)]
pub struct Rehearsal {
    pub times: usize,
    pub conversations: usize,
    /// The latest, each with another command or file.
    pub examples: Vec<Example>,
}

#[derive(Serialize)]
pub struct Example {
    /// The turn's.
    pub id: String,
    pub time: Time,
    pub text: String,
}

/// For a rule of `group`, in the conversations of `project` or, if all projects read that group, of all.
pub fn of(store: &Store, guard: &Guard, group: &Group, project: &Group) -> Result<Rehearsal> {
    let scope = if group.is_fleet() || group.is_pins() {
        Scope::All
    } else {
        Scope::Only(vec![group.clone(), project.clone()])
    };
    let mut rehearsal = Rehearsal::default();
    for conversation in store.episodes(&scope, &Selection::of(&[Role::Conversation]).first(CONVERSATIONS))? {
        let before = rehearsal.times;
        for turn in store.passages(&conversation)?.iter().rev() {
            for text in matches_in(guard, turn.tools()) {
                rehearsal.times += 1;
                if rehearsal.examples.len() < EXAMPLES && rehearsal.examples.iter().all(|known| known.text != text) {
                    let id = conversation.passage_id(turn.serial);
                    rehearsal.examples.push(Example { id, time: turn.time, text: text.to_owned() });
                }
            }
        }
        rehearsal.conversations += usize::from(rehearsal.times > before);
    }
    Ok(rehearsal)
}

/// The commands and files in a turn's marker of its tools that the guard names.
fn matches_in<'a>(guard: &Guard, marker: &'a str) -> Vec<&'a str> {
    let lists = marker.strip_prefix(TOOLS_MARKER).and_then(|rest| rest.strip_suffix(']')).unwrap_or("");
    let (lists, commands) = lists.split_once("; ran: ").unwrap_or((lists, ""));
    let (tools, files) = lists.split_once("; files: ").unwrap_or((lists, ""));
    // Of a file, the marker has only the name and the folder.
    let is_named = |file: &str| {
        let tails = guard.paths.iter().flat_map(|glob| [glob.as_str(), tail(glob)]);
        !file.is_empty() && tails.into_iter().any(|glob| glob::covers(glob, file))
    };
    let is_stopped = |command: &&str| {
        let effects = invocation::effects(command);
        guard.command_in(&effects.invocations).is_some() || effects.writes.iter().any(|write| is_named(&write.path))
    };
    let mut found: Vec<_> = commands.split(", ").filter(is_stopped).collect();
    if WRITING_TOOLS.iter().any(|tool| tools.split(", ").any(|used| used == *tool)) {
        found.extend(files.split(", ").filter(|file| is_named(file)));
    }
    found
}

/// The last two parts of a glob.
fn tail(glob: &str) -> &str {
    glob.rmatch_indices('/').nth(1).map_or(glob, |(at, _)| &glob[at + 1..])
}
