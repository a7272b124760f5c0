//! What the model is asked, and what its answer means.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::base::text;
use crate::base::time::{DAY, HOUR, Time};
use crate::lang::gist;
use crate::llm::Prompt;
use crate::memory::Writer;
use crate::memory::pause::Pauses;
use crate::model::{ASSISTANT, Part, Role, USER};
use crate::recall::cues::Cue;
use crate::recall::line::Line;
use crate::recall::select::{self, Limits};
use crate::recall::situation::Situation;
use crate::search::{Hit, refrain, target};

/// It keeps `claude` from reading the input as a slash command.
const OPENING: &str = "The material:\n";

/// In characters: how much is shown of the prompt's two ends, of each recent turn, and of each line told before.
const PROMPT_HEAD: usize = 1000;
const PROMPT_TAIL: usize = 300;
const TURN: usize = 280;
const TOLD_LINE: usize = 70;

const RECENT_TURNS: usize = 4;
const TOLD_LINES: usize = 14;

/// In bytes: about what JSON adds to each line, and to each passage.
const FOR_A_LINE: usize = 19;
const FOR_A_PASSAGE: usize = 36;

/// A line that is much like another may still have the one detail that matters, and the model can tell.
const NEAR_COPY: f32 = 0.9;

const MOST_PICKS: usize = 8;

/// How much a picked line matters, as `instructions.md` defines it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Worth {
    Completes,
    SavesDigging,
    PreventsMistake,
}

pub struct Request {
    pub prompt: Prompt,
    /// The first has the number 1.
    pub shortlist: Vec<Line>,
}

impl Request {
    /// Asks about as many of the `ranked` lines as keep the input within `bytes`.
    pub fn new(situation: &Situation, cue: &Cue, ranked: &[Line], bytes: usize) -> Result<Self> {
        // The prompt and the latest turns come straight from the conversation, and have not been redacted yet.
        let writer = Writer::new(situation.store)?;
        let mut material = json!({
            "branch": writer.clean_branch(situation.branch.clone()),
            "conversation": recent_turns(situation, &writer)?,
            "told": told_lines(situation)?,
            "prompt": both_ends(&writer.clean_label(&cue.text)),
            "lines": [],
        });
        let room = bytes.saturating_sub(input(&material).len());
        let limits = Limits {
            bytes: room,
            passages: usize::MAX,
            for_a_line: FOR_A_LINE,
            for_a_passage: FOR_A_PASSAGE,
            near_copy: NEAR_COPY,
        };
        let mut best_first = select::fill(ranked, limits);
        // Escapes and long names make some lines dearer than they were reckoned.
        let shortlist = loop {
            let mut shortlist = best_first.clone();
            shortlist.sort_by_key(|line| (line.moment(), line.nth));
            material["lines"] = numbered(situation, &shortlist);
            if input(&material).len() <= bytes || best_first.pop().is_none() {
                break shortlist;
            }
        };
        let instructions = include_str!("instructions.md").to_owned();
        Ok(Self { prompt: Prompt { instructions, input: input(&material), schema: schema() }, shortlist })
    }

    /// The lines that an answer picks, in its order. A number that names no line is passed over.
    pub fn picked(&self, answer: &Value) -> Result<Vec<(Line, Worth)>> {
        let picks = answer["picks"].as_array().context("the model's answer has no list of picks")?;
        let mut picked: Vec<(Line, Worth)> = Vec::new();
        for pick in picks {
            let place = number(&pick["n"]).and_then(|n| n.checked_sub(1));
            let Some(line) = place.and_then(|place| self.shortlist.get(place)) else { continue };
            let worth = match number(&pick["worth"]) {
                Some(0 | 1) => Worth::Completes,
                Some(2) => Worth::SavesDigging,
                _ => Worth::PreventsMistake,
            };
            if picked.len() < MOST_PICKS && !picked.iter().any(|(known, _)| known.is(line)) {
                picked.push((line.clone(), worth));
            }
        }
        Ok(picked)
    }
}

/// A server that does not enforce the schema may give a number as text.
fn number(value: &Value) -> Option<usize> {
    let number = value.as_u64().or_else(|| value.as_str()?.trim().parse().ok())?;
    usize::try_from(number).ok()
}

fn input(material: &Value) -> String {
    format!("{OPENING}{material}")
}

fn schema() -> Value {
    let pick = json!({
        "type": "object",
        "properties": {"n": {"type": "integer"}, "worth": {"type": "integer", "enum": [1, 2, 3]}},
        "required": ["n", "worth"],
        "additionalProperties": false,
    });
    json!({
        "type": "object",
        "properties": {"picks": {"type": "array", "items": pick, "maxItems": MOST_PICKS}},
        "required": ["picks"],
        "additionalProperties": false,
    })
}

/// The last prompts, each with the last thing that was said to it. What was said during a pause stays here.
fn recent_turns(situation: &Situation, writer: &Writer) -> Result<Vec<Value>> {
    // A conversation can be resumed in another project than the one that it began in.
    let began_in = situation.store.conversation(situation.listener.session)?.map(|conversation| conversation.group);
    let pauses = Pauses::of(situation.store, began_in.as_ref().unwrap_or(&situation.project))?
        .and_at(situation.store, Some(&situation.folder))?
        .and_at(situation.store, situation.talk().folder.as_deref())?;
    let mut turns = Vec::new();
    let mut wants_reply = true;
    for turn in &situation.talk().turns {
        let was_paused = turn.moment.is_some_and(|moment| pauses.cover(moment));
        if was_paused || turns.len() == RECENT_TURNS || !(turn.is_prompt || wants_reply) {
            continue;
        }
        wants_reply = turn.is_prompt;
        let mut text = writer.clean_label(&turn.text);
        if turn.is_prompt {
            text = refrain::without(situation.store, &text)?;
        }
        let speaker = if turn.is_prompt { USER } else { ASSISTANT };
        turns.push(json!({speaker: text::headline(&text, TURN)}));
    }
    turns.reverse();
    Ok(turns)
}

fn told_lines(situation: &Situation) -> Result<Vec<String>> {
    let told = situation.notes.lines(situation.listener.agent);
    let mut lines = Vec::new();
    for said in &told[told.len().saturating_sub(TOLD_LINES)..] {
        // What came from a server, or has been removed since, is not found.
        if let Ok(target) = target::find(situation.store, &said.id) {
            let words = gist::numbered(&target.text(situation.store)?, &said.statements);
            lines.push(text::headline(&words, TOLD_LINE));
        }
    }
    Ok(lines)
}

fn both_ends(prompt: &str) -> String {
    let length = prompt.chars().count();
    if length <= PROMPT_HEAD + PROMPT_TAIL {
        return prompt.to_owned();
    }
    let tail: String = prompt.chars().skip(length - PROMPT_TAIL).collect();
    format!("{} … {tail}", text::cut(prompt, PROMPT_HEAD))
}

fn numbered(situation: &Situation, shortlist: &[Line]) -> Value {
    let mut lines = Vec::new();
    for (place, line) in shortlist.iter().enumerate() {
        let mut entry = json!({"n": place + 1});
        if place == 0 || !shortlist[place - 1].shares_passage(line) {
            entry["from"] = origin(situation, &line.hit).into();
        }
        entry["text"] = line.text.as_str().into();
        lines.push(entry);
    }
    lines.into()
}

/// What kind of thing it is and how old, as in "user, 3d ago, this branch".
fn origin(situation: &Situation, hit: &Hit) -> String {
    let Hit { episode, passage, .. } = hit;
    let is_turn = episode.role == Role::Conversation;
    let kind = match episode.category {
        _ if is_turn && passage.part() == Part::Plan => "plan",
        _ if is_turn && passage.part().is_users() => USER,
        _ if is_turn => ASSISTANT,
        Some(category) => category.as_str(),
        None if episode.role == Role::Document => episode.channel.as_str(),
        None => "note",
    };
    let seconds = Time::now().since(passage.time).max(0);
    let age = if seconds < DAY { format!("{}h ago", seconds / HOUR) } else { format!("{}d ago", seconds / DAY) };
    let mut parts = vec![kind, &age];
    if situation.shares_branch(if is_turn { &passage.branch } else { &episode.branch }.as_deref()) {
        parts.push("this branch");
    }
    parts.extend(episode.labels());
    parts.join(", ")
}
