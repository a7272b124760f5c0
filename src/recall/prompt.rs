//! What a prompt is told at once.

use anyhow::Result;

use super::cues::Cue;
use super::gather::Reach;
use super::lessons::{self, Lessons};
use super::line::{self, Line};
use super::present::{Present, Speech};
use super::score::{self, Ranking};
use super::select::{self, Limits, Manner};
use super::situation::Situation;
use super::{frame, handoffs, last_word, missed};
use crate::model::Reason;
use crate::search::Query;

/// The most characters that one prompt brings.
pub const ROOM: usize = 2800;

/// A plain hit has this many times the relevance at which the hook speaks, and no more passages than this.
const PLAIN: f32 = 1.3;
const PASSAGES_OF_A_PLAIN_HIT: usize = 2;

/// `will_look` says whether a second look at this prompt can be relied on. It is asked only if that matters.
pub fn respond(situation: &Situation, cue: &Cue, will_look: impl FnOnce() -> Result<bool>) -> Result<Speech> {
    let mut present = Present::to(situation);
    if situation.room_with_reserve() == 0 || situation.config.settings.recall.user_prompt == 0 {
        return Ok(present.finish());
    }
    if cue.resumes && situation.talk().prompts == 0 {
        present.open_reserve();
        present.section(Reason::Prompt, Vec::from_iter(handoffs::to_resume(situation, &cue.query)?), ROOM)?;
    }

    present.section(Reason::Missed, missed::for_prompt(situation, cue)?, missed::ROOM)?;
    let ranking = rank(situation, &cue.query)?;
    let threshold = situation.config.settings.recall.threshold;
    if ranking.relevance() >= threshold {
        let manner = if will_look()? { Manner::OnlyIfSure } else { Manner::WithCompany };
        say_best(situation, &cue.query, &ranking, manner, &mut present)?;
    }

    if let Some(lessons) = Lessons::open_to(situation)? {
        present.plain_section(Reason::Lesson, Vec::from_iter(lessons.bearing_on(cue)?), lessons::ROOM);
    }
    Ok(present.finish())
}

/// Only a plain hit may use the budget's reserve.
fn say_best(
    situation: &Situation,
    query: &Query,
    ranking: &Ranking,
    manner: Manner,
    present: &mut Present,
) -> Result<()> {
    let settings = &situation.config.settings.recall;
    let within = |bytes: usize| {
        let lines = choose(situation, query, ranking, manner, Limits::spoken(bytes, settings.user_prompt))?;
        anyhow::Ok(line::by_passage(&lines))
    };
    let mut excerpts = within(ROOM)?;
    let mut room = situation.room();
    if ranking.relevance() >= PLAIN * settings.threshold && excerpts.len() <= PASSAGES_OF_A_PLAIN_HIT {
        present.open_reserve();
        room = situation.room_with_reserve();
    }
    if room < ROOM + frame::EMPTY {
        excerpts = within(room.saturating_sub(frame::EMPTY))?;
    }
    excerpts.truncate(settings.user_prompt);
    present.section(Reason::Prompt, excerpts, ROOM + frame::EMPTY)
}

/// The ranking from which a hook speaks without a model's help.
pub fn rank(situation: &Situation, query: &Query) -> Result<Ranking> {
    Ok(select::without_requests(score::rank(situation, query, &Reach::NEAR)?, query))
}

/// What to say of a ranking, if anything.
pub fn choose(
    situation: &Situation,
    query: &Query,
    ranking: &Ranking,
    manner: Manner,
    limits: Limits,
) -> Result<Vec<Line>> {
    let best = select::best(ranking, situation.config.settings.recall.threshold, manner, limits);
    last_word::lead(situation.store, query, best, ranking)
}
