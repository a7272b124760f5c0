//! The messages that the user types while Claude is at work. Some versions of the client record them only as
//! operations on a queue, and others as a prompt too.

use std::collections::VecDeque;

use super::record::{Record, Voice};
use super::typed::typed_part;

#[derive(Default)]
pub struct Queued {
    /// What was typed of each message, and how many records came before it.
    waiting: VecDeque<(String, usize)>,
    /// The marks of the records that were made of such messages.
    made: Vec<i64>,
}

impl Queued {
    /// Returns a message that Claude has taken up in mid-turn, if none of the `records` holds it.
    pub fn follow(&mut self, operation: &str, content: Option<&str>, records: &[Record]) -> Option<String> {
        // The client queues notices of its own there, as JSON.
        let typed = content.map(|content| if content.starts_with('{') { String::new() } else { typed_part(content) });
        match operation {
            "enqueue" => self.waiting.push_back((typed.unwrap_or_default(), records.len())),
            // It becomes an ordinary prompt.
            "dequeue" => drop(self.waiting.pop_front()),
            "remove" => {
                let named = self.waiting.iter().position(|(text, _)| Some(text) == typed.as_ref());
                let (text, from) = self.waiting.remove(named.unwrap_or(0))?;
                let is_held = records.iter().skip(from).any(|record| record.text == text);
                return (!text.is_empty() && !is_held).then_some(text);
            }
            // The user has taken them back to edit them.
            _ => self.waiting.clear(),
        }
        None
    }

    pub fn has_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    pub fn note_made(&mut self, mark: i64) {
        self.made.push(mark);
    }

    /// Takes out the record that was made of a message, once the client's own record of it comes.
    pub fn give_way_to(&self, prompt: &str, records: &mut Vec<Record>) {
        let since_the_agent =
            records.iter().rposition(|record| record.voice == Voice::Assistant).map_or(0, |at| at + 1);
        let is_twin = |record: &Record| record.text == prompt && self.made.contains(&record.mark);
        if let Some(at) = records[since_the_agent..].iter().position(is_twin) {
            records.remove(since_the_agent + at);
        }
    }
}
