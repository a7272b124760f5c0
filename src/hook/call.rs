//! One call of a hook, and its answer.

use std::cell::OnceCell;
use std::time::Instant;

use anyhow::Result;

use super::wire::Payload;
use crate::config::Config;
use crate::memory::told::Note;
use crate::model::{Event, Place, Verdict};
use crate::recall::{Cue, Listener, Situation, Speech};
use crate::store::Store;

pub(super) struct Call<'a> {
    pub config: &'a Config,
    pub event: Event,
    pub payload: &'a Payload,
    pub place: Place,
    pub began: Instant,
    pub store: &'a OnceCell<Option<Store>>,
}

#[derive(Default)]
pub(super) struct Reply {
    /// For the model.
    pub context: String,
    /// For the user.
    pub message: Option<String>,
    /// They are kept only once the context has really been given.
    pub notes: Vec<Note>,
    /// It is about a command that the client takes to have succeeded, which is another event there.
    pub follows_success: bool,
    /// A guard stops the tool, for this reason. Nothing else is said then.
    pub decision: Option<(Verdict, String)>,
}

impl Call<'_> {
    pub fn prompt(&self) -> &str {
        self.payload.prompt.as_deref().unwrap_or("")
    }

    /// It is opened once, when it is first needed. `None` if there is none yet.
    pub fn store(&self) -> Result<Option<&Store>> {
        if self.store.get().is_none() {
            let _ = self.store.set(Store::open_quickly(self.config)?);
        }
        Ok(self.store.get().and_then(Option::as_ref))
    }

    /// A note of this call that records nothing yet.
    pub fn note(&self) -> Note {
        Note { hook: self.event.to_string(), agent: self.payload.agent_id.clone(), ..Note::default() }
    }

    pub fn reply(&self, speech: Speech) -> Reply {
        if speech.context.is_empty() {
            return Reply::default();
        }
        let ids = speech.ids();
        let more = if ids.len() > 1 { format!(" and {} more", ids.len() - 1) } else { String::new() };
        let message = format!("pbg recalled “{}”{more} · pbg told", speech.opening);
        let note = Note { ids, characters: speech.context.chars().count(), occasion: speech.occasion, ..self.note() };
        Reply {
            context: speech.context,
            message: self.config.settings.recall.announce.then_some(message),
            notes: vec![note],
            ..Reply::default()
        }
    }

    /// The same for a call that must be noted even if it says nothing.
    pub fn noted_reply(&self, speech: Speech, amend: impl FnOnce(&mut Note)) -> Reply {
        let mut reply = self.reply(speech);
        let mut note = reply.notes.pop().unwrap_or_else(|| self.note());
        amend(&mut note);
        reply.notes.push(note);
        reply
    }

    /// Answers from the conversation's situation. With no store yet, or during a pause, there is no answer.
    pub fn situated<T: Default>(&self, answer: impl FnOnce(Situation) -> Result<T>) -> Result<T> {
        let Some(store) = self.store()? else { return Ok(T::default()) };
        let listener = Listener {
            session: &self.payload.session_id,
            agent: &self.payload.agent_id,
            transcript: self.payload.transcript_path.as_deref(),
        };
        let Some(mut situation) = Situation::at(self.config, store, &self.place, listener)? else {
            return Ok(T::default());
        };
        situation.began = self.began;
        answer(situation)
    }

    /// The same, if a text calls for anything.
    pub fn cued<T: Default>(&self, text: &str, answer: impl FnOnce(Situation, Cue) -> Result<T>) -> Result<T> {
        let Some(words) = Cue::words(text) else { return Ok(T::default()) };
        self.situated(|situation| match Cue::of(situation.store, &words)? {
            Some(cue) => answer(situation.answering(cue.mark), cue),
            None => Ok(T::default()),
        })
    }
}

impl Reply {
    pub fn append(&mut self, more: Self) {
        self.add_context(&more.context);
        self.message = self.message.take().or(more.message);
        self.notes.extend(more.notes);
    }

    pub fn add_context(&mut self, more: &str) {
        if !self.context.is_empty() && !more.is_empty() {
            self.context.push('\n');
        }
        self.context.push_str(more);
    }
}
