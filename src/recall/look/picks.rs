//! What a second look has picked. It names lines and holds no text, so what is forgotten, erased or corrected while
//! the model is thinking is not said after all.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::base::{files, text};
use crate::config::Home;
use crate::lang::gist;
use crate::memory::Writer;
use crate::model::{Occasion, Reason};
use crate::recall::cues::Cue;
use crate::recall::line::{self, Line};
use crate::recall::present::{Present, Speech};
use crate::recall::situation::Situation;
use crate::recall::{frame, prompt};
use crate::search::{Query, briefing, refrain, target};

/// In characters: how much of its prompt a note quotes.
const QUOTED: usize = 60;

#[derive(Serialize, Deserialize)]
pub struct Picks {
    /// The hash of the prompt that they answer.
    prompt: i64,
    lines: Vec<Pick>,
    /// They may use the budget's reserve.
    are_urgent: bool,
}

#[derive(Serialize, Deserialize)]
struct Pick {
    id: String,
    /// The hash of the line's text.
    line: i64,
    /// Which statements of its passage the line had. They serve if the passage is now cut in another way.
    statements: Vec<usize>,
    is_overturned: bool,
}

impl Picks {
    pub(super) fn of(cue: &Cue, lines: &[Line], are_urgent: bool) -> Self {
        let pick = |line: &Line| Pick {
            id: line.hit.id(),
            line: text::mark(&line.text),
            statements: gist::numbers_of(&line.text, &line.hit.passage.text),
            is_overturned: line.is_overturned,
        };
        Self { prompt: cue.mark, lines: lines.iter().map(pick).collect(), are_urgent }
    }

    /// Leaves them for the conversation's next hook, in place of any that nobody has taken.
    pub fn leave(&self, home: &Home, session: &str) -> Result<()> {
        files::publish(&file(home, session), &serde_json::to_vec(self)?)
    }

    /// Of two hooks that run at once, only one gets them.
    pub fn take(home: &Home, session: &str) -> Option<Self> {
        let json = fs::read(file(home, session)).ok()?;
        fs::remove_file(file(home, session)).ok()?;
        serde_json::from_slice(&json).ok()
    }
}

fn file(home: &Home, session: &str) -> PathBuf {
    home.picks().join(text::fingerprint(&[session]))
}

/// They may arrive a turn late, so the note names their prompt. If that is not given, it is looked for.
pub fn tell(situation: &Situation, picks: &Picks, prompt: Option<&str>) -> Result<Speech> {
    let store = situation.store;
    let prompt = prompt.or_else(|| {
        let mut prompts = situation.talk().turns.iter().filter(|turn| turn.is_prompt).map(|turn| turn.text.as_str());
        prompts.find(|prompt| Occasion::mark_of(prompt) == picks.prompt)
    });
    let prompt = refrain::without_in_new(store, prompt.unwrap_or(""))?;
    let query = Query::plain(&prompt);

    let mut lines = Vec::new();
    for pick in &picks.lines {
        let Ok(target) = target::find(store, &pick.id) else { continue };
        let Some(hit) = briefing::shown(store, target)? else { continue };
        if !situation.scope.allows(&hit.episode.group) {
            continue;
        }
        let cut = line::cut(store, hit, &query.terms)?;
        let line = match cut.iter().find(|line| text::mark(&line.text) == pick.line) {
            Some(line) => line.clone(),
            None => {
                let Some(note) = cut.first().filter(|line| !line.is_turn()) else { continue };
                Line::unscored(note.hit.clone(), 0, gist::numbered(&note.hit.passage.text, &pick.statements))
            }
        };
        lines.push(Line { is_overturned: pick.is_overturned, ..line });
    }

    let quoted = text::headline(&Writer::new(store)?.clean_label(&prompt), QUOTED);
    let heading = if quoted.is_empty() {
        "On a second look, for a recent prompt".to_owned()
    } else {
        format!("On a second look, for the prompt “{}”", frame::inert(&quoted))
    };
    let mut present = Present::to(situation);
    if picks.are_urgent {
        present.open_reserve();
    }
    present.section_under(&heading, Reason::Look, line::by_passage(&lines), prompt::ROOM)?;
    let mut speech = present.finish();
    speech.occasion.prompt = Some(picks.prompt);
    Ok(speech)
}
