//! One call to a model, within the daily cap.

use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use crate::base::time::Time;
use crate::config::Config;
use crate::llm::{Model, Prompt};
use crate::store::Store;

/// What an answer is reckoned at before its real size is known.
const USUAL_ANSWER_TOKENS: usize = 600;

/// A model, and the folder whose settings choose its account.
pub struct Caller<'a> {
    pub config: &'a Config,
    pub store: &'a Store,
    pub model: &'a Model,
    pub folder: &'a Path,
}

pub fn estimate(prompt: &Prompt) -> usize {
    prompt.estimated_tokens() + USUAL_ANSWER_TOKENS
}

impl Caller<'_> {
    /// `None` if the call would pass the cap. Work that `is_secondary` leaves half of that to the conversations which
    /// the user has yet to hold.
    pub fn ask(&self, prompt: &Prompt, is_secondary: bool) -> Result<Option<Value>> {
        let Self { config, store, model, folder } = self;
        let (estimate, llm) = (estimate(prompt), &config.settings.llm);
        let shares = if is_secondary { 2 } else { 1 };
        let spent = store.spent_on(Time::midnight(Time::now().date()))?;
        if spent.calls * shares >= llm.daily_calls || spent.tokens * shares + estimate > llm.daily_tokens {
            return Ok(None);
        }
        let call = store.book_call(model.provider().as_str(), estimate)?;
        let reply = model.ask(config, prompt, folder)?;
        store.correct_call(call, reply.tokens.unwrap_or(estimate))?;
        reply.answer.map(Some)
    }
}
