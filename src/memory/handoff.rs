//! Where a conversation left its work, put together without a model from its task and its closing reply.

use anyhow::Result;

use crate::base::text;
use crate::lang::{prose, spans, terms, voice};
use crate::model::{Episode, Part, Passage};
use crate::search::refrain;
use crate::store::Store;

/// How many passages are looked through at each end of a conversation.
const WINDOW: usize = 60;

const TASK_CHARACTERS: usize = 180;

const CLOSING_CHARACTERS: usize = 480;

/// A shorter reply does not say enough alone, so those before it are added, up to `MOST_REPLIES`.
const TELLING_REPLY: usize = 120;

const MOST_REPLIES: usize = 4;
const WORKING_TOOLS: [&str; 4] = ["Edit", "Write", "Bash", "PowerShell"];

pub struct Handoff {
    pub task: String,
    /// The reply that `closing` is taken from.
    pub reply: Passage,
    pub closing: Vec<String>,
    /// It edited a file or ran a command.
    pub used_tools: bool,
}

impl Handoff {
    /// Of the turns on `branch`. `None` if the conversation only talked there, or closed with nothing to tell.
    pub fn of(store: &Store, conversation: &Episode, branch: Option<&str>) -> Result<Option<Self>> {
        let latest = store.turns_on(conversation, branch, WINDOW, true)?;
        let used_tools = latest.iter().any(|turn| WORKING_TOOLS.iter().any(|tool| turn.tools().contains(tool)));
        let on_branch = task(store, &store.turns_on(conversation, branch, WINDOW, false)?)?;
        // A branch is often made after the task has been given.
        let task = on_branch.map_or_else(
            || task(store, &store.first_of_part(conversation, Part::Prompt, WINDOW)?),
            |task| Ok(Some(task)),
        )?;
        let moved_on = conversation.branch.as_deref() != branch;
        let Some(task) = task.filter(|task| used_tools || !(moved_on || spans::is_question(task))) else {
            return Ok(None);
        };
        let turns = latest.chunk_by(|a, b| a.record.is_some() && a.record == b.record);
        let (mut closing, mut last) = (Vec::<String>::new(), None);
        for turn in turns.filter(|turn| turn[0].part() == Part::Reply).take(MOST_REPLIES) {
            let mut spans = spans::of_closing(&turn.iter().rev().map(Passage::prose).collect::<Vec<_>>().join("\n\n"));
            // What an earlier reply left open, a later one may have done.
            spans.retain(|span| closing.is_empty() || !spans::tells_of_open_work(span));
            let said: usize = closing.iter().map(String::len).sum();
            closing.splice(..0, best(spans, CLOSING_CHARACTERS.saturating_sub(said)));
            last = last.or(turn.last().filter(|_| !closing.is_empty()));
            if closing.iter().map(String::len).sum::<usize>() >= TELLING_REPLY {
                break;
            }
        }
        // A few words that the task is done are still where it was left.
        let is_verdict = |turn: &&Passage| turn.prose().len() < TELLING_REPLY && prose::word_count(turn.prose()) >= 4;
        if let Some(reply) =
            latest.first().filter(|turn| last.is_none() && turn.part() == Part::Reply).filter(is_verdict)
        {
            (closing, last) = (vec![text::one_line(reply.prose())], Some(reply));
        }
        Ok(last.map(|reply| Self { task, reply: reply.clone(), closing, used_tools }))
    }

    /// A part for the task, then those of the closing reply.
    pub fn parts(&self) -> Vec<String> {
        let labelled = |(at, span): (usize, &String)| if at == 0 { format!("Left at: {span}") } else { span.clone() };
        let task = spans::closed(&format!("Task: {}", self.task));
        [task].into_iter().chain(self.closing.iter().enumerate().map(labelled)).collect()
    }

    /// The key of the one handoff that is stored for a conversation.
    pub fn key(session: &str) -> String {
        format!("handoff:{session}")
    }
}

/// The first prompt that names a subject.
fn task(store: &Store, opening: &[Passage]) -> Result<Option<String>> {
    for prompt in opening.iter().filter(|turn| turn.part() == Part::Prompt).take(6) {
        let own = refrain::without(store, &voice::untagged(&prompt.text))?;
        let gist = text::headline(&spans::gist(&own), TASK_CHARACTERS);
        if terms::asked(&gist).iter().any(|term| !terms::is_routine(term)) && prose::word_count(&gist) >= 3 {
            return Ok(Some(gist));
        }
    }
    Ok(None)
}

/// The opening span, any that tell of open work, and then the others in order while there is room.
fn best(spans: Vec<String>, room: usize) -> Vec<String> {
    let mut order: Vec<_> = (0..spans.len()).collect();
    order.sort_by_cached_key(|at| (*at > 0, !spans::tells_of_open_work(&spans[*at])));
    let mut room = room.max(spans.first().map_or(0, String::len));
    order.retain(|at| room.checked_sub(spans[*at].len()).map(|left| room = left).is_some());
    order.sort_unstable();
    order.into_iter().map(|at| spans::closed(&spans[at])).collect()
}
