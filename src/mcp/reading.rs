//! The two tools with which Claude searches for itself.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::tool::{Call, Effect, Groups, Narrowed, Tool, as_of};
use crate::model::Channels;
use crate::recall::digest::{self, Digest, Extent};
use crate::recall::{Answer, Ask};

/// The most passages that `read_around` gives on each side.
const MOST_NEIGHBOURS: u32 = 20;

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Format {
    Lines,
    Json,
}

/// Searches this project's long-term memory, and what is kept for every project: decisions, earlier
/// conversations, docs, chat, tickets and mail. Each line has an id, a date and a source to cite.
#[derive(Deserialize, JsonSchema)]
pub struct Recall {
    /// In plain words. Without it, the pins, the most useful memories and this branch's handoff, or with a filter what was worked on.
    query: Option<String>,
    /// Other groups to search instead.
    #[serde(default, alias = "group_id")]
    group_ids: Groups,
    /// How many results. Without it, as many as fit in about 3,000 characters.
    limit: Option<usize>,
    /// `auto`, `semantic`, or `keyword`, which takes AND, OR, NOT and quoted phrases.
    mode: Option<String>,
    /// Answers for a past date.
    as_of: Option<String>,
    /// Such as `slack`, `email`, `github-tickets`, `folder-doc` or `sessions`.
    channel: Option<String>,
    #[serde(flatten)]
    narrowed: Narrowed,
    /// Gives each text whole, instead of the part that matches.
    #[serde(default)]
    full: bool,
    /// `lines`, or `json` for every field of each result.
    format: Option<Format>,
}

impl Tool for Recall {
    const NAME: &str = "recall";
    const EFFECT: Effect = Effect::Reads;

    fn run(self, call: &Call) -> Result<Value> {
        let workspace = call.workspace;
        let ask = Ask {
            filter: self.narrowed.filter()?,
            limit: self.limit.map(|limit| limit.clamp(1, 200)),
            mode: self.mode.as_deref().unwrap_or("auto").parse()?,
            as_of: as_of(&self.as_of)?,
            channels: self.channel.map(|name| name.parse::<Channels>()).transpose()?.unwrap_or_default().0,
            ..Ask::new(self.query, workspace.project.clone(), self.group_ids.scope(call)?)
        };
        let answer = ask.answer(&workspace.config, &workspace.store)?;
        // Over HTTP the caller is another program.
        let format = self.format.unwrap_or(if call.remote { Format::Json } else { Format::Lines });
        if format == Format::Json {
            return Ok(as_json(call, answer, self.full || call.remote));
        }
        let is_bounded = self.limit.is_none() && !self.full;
        let extent = Extent { characters: if is_bounded { digest::ROOM } else { usize::MAX }, whole: self.full };
        Ok(as_text(call, digest::of_answer(&workspace.store, answer, ask.query.is_some(), &extent)?))
    }
}

fn as_json(call: &Call, mut answer: Answer, whole: bool) -> Value {
    let mut is_cut = false;
    for result in &mut answer.results {
        let span = std::mem::take(&mut result.span);
        if !whole && span != result.text {
            result.text = span;
            is_cut = true;
        }
        call.shown.borrow_mut().push(result.id.clone());
    }
    let mut payload = json!(answer);
    if is_cut {
        payload["message"] = "Texts with … are shortened. `full`, or get_history with an id, gives them whole".into();
    }
    payload
}

fn as_text(call: &Call, digest: Digest) -> Value {
    call.shown.borrow_mut().extend(digest.ids);
    digest.text.trim_end().into()
}

/// Reads around an id from recall or from a hook: its whole text, and what was said just before and after it.
#[derive(Deserialize, JsonSchema)]
pub struct ReadAround {
    id: String,
    /// How many passages before it. Defaults to 2.
    before: Option<u32>,
    /// How many after it. Defaults to 3.
    after: Option<u32>,
}

impl Tool for ReadAround {
    const NAME: &str = "read_around";
    const EFFECT: Effect = Effect::Reads;

    fn run(self, call: &Call) -> Result<Value> {
        let before = self.before.unwrap_or(2).min(MOST_NEIGHBOURS);
        let after = self.after.unwrap_or(3).min(MOST_NEIGHBOURS);
        Ok(as_text(call, digest::around(&call.workspace.store, &self.id, before, after)?))
    }
}
