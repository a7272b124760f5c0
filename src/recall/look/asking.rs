//! Shortlists, asks the model within the cap and the deadline, and decides whether its picks are worth saying.

use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result};

use super::picks::Picks;
use super::readiness::Readiness;
use super::request::{Request, Worth};
use crate::config::failures;
use crate::llm::{self, Model, Reply};
use crate::model::LookOutcome;
use crate::recall::cues::Cue;
use crate::recall::gather::Reach;
use crate::recall::line::Line;
use crate::recall::score::Ranking;
use crate::recall::select::{Limits, Manner};
use crate::recall::situation::Situation;
use crate::recall::{last_word, prompt, score};
use crate::store::explain;

/// In bytes: the most that the model is given. About half of all needs arise at a conversation's first prompt.
const FIRST_REQUEST: usize = 20_000;
const LATER_REQUEST: usize = 14_000;

/// In characters: what a note of one short line takes, with its frame and heading.
const SMALLEST_NOTE: usize = 400;

/// Nobody waits for this hook, so it can wait a little for a writer.
const WRITER_PATIENCE: Duration = Duration::from_secs(3);

/// A model that is stopped at its deadline has this long to report that.
const GRACE: Duration = Duration::from_secs(1);

/// What to tell the conversation of this prompt, if anything.
pub fn pick(situation: &mut Situation, cue: &Cue, model: Model) -> Result<Option<Picks>> {
    if cue.query.is_chatter() || situation.store.is_left_out(&situation.project)? {
        return Ok(None);
    }
    let readiness = Readiness::of(situation.config, situation.store, &situation.project)?;
    if !readiness.may_ask() || situation.room_with_reserve() < SMALLEST_NOTE {
        return Ok(None);
    }
    let mut ranking = score::rank(situation, &cue.query, &Reach::WIDE)?;
    // The prompt hook was started along with this one, and has probably spoken by now.
    situation.catch_up();
    ranking.known.extend(ranking.lines.extract_if(.., |line| situation.has_told(&line.hit)));

    let bytes = if situation.talk().prompts == 0 { FIRST_REQUEST } else { LATER_REQUEST };
    let request = Request::new(situation, cue, &ranking.lines, bytes.min(llm::window(situation.config)))?;
    if request.shortlist.is_empty() {
        return Ok(None);
    }
    match ask(situation, model, &request) {
        Ok(picked) => worth_saying(situation, cue, picked, &ranking),
        Err(error) => {
            failures::record(&situation.config.home, "second look", &explain(&error));
            if readiness == Readiness::Reliable { held_back(situation, cue) } else { Ok(None) }
        }
    }
}

/// The call is entered before it is made, so that one that dies is still counted. At the cap nothing is picked.
fn ask(situation: &Situation, model: Model, request: &Request) -> Result<Vec<(Line, Worth)>> {
    let Situation { config, store, project, listener, .. } = situation;
    store.wait_for_writers(WRITER_PATIENCE)?;
    let estimate = request.prompt.estimated_tokens();
    let booked = store.book_look(listener.session, project, config.agent, estimate, config.settings.llm.daily_looks)?;
    let Some(look) = booked else { return Ok(Vec::new()) };

    let reply = reply_in_time(situation, model, request);
    let tokens = reply.as_ref().ok().and_then(|reply| reply.tokens).unwrap_or(estimate);
    let picked = reply.and_then(|reply| request.picked(&reply.answer?));
    match &picked {
        Ok(picked) => store.close_look(look, LookOutcome::Answered, picked.len(), tokens)?,
        Err(_) => store.close_look(look, LookOutcome::Failed, 0, tokens)?,
    }
    picked
}

/// A provider keeps the deadline for each step, and some take several.
fn reply_in_time(situation: &Situation, model: Model, request: &Request) -> Result<Reply> {
    let config = situation.config.clone();
    let prompt = request.prompt.clone();
    let folder = situation.folder.clone();
    let limit = config.settings.llm.look_limit();
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || sender.send(model.ask_at_once(&config, &prompt, &folder, limit)));
    receiver.recv_timeout(limit + GRACE).ok().with_context(|| {
        format!("the model did not answer within {} s: raise look_seconds under [llm]", limit.as_secs())
    })?
}

/// A new conversation lacks everything. One that is under way is interrupted to prevent a mistake, or for several
/// lines, but not for a single one that would only save some digging.
fn worth_saying(
    situation: &Situation,
    cue: &Cue,
    picked: Vec<(Line, Worth)>,
    ranking: &Ranking,
) -> Result<Option<Picks>> {
    let best = picked.iter().map(|(_, worth)| *worth).max().unwrap_or(Worth::Completes);
    let is_enough = match best {
        Worth::Completes => false,
        Worth::SavesDigging => situation.talk().prompts == 0 || picked.len() > 1,
        Worth::PreventsMistake => true,
    };
    if !is_enough {
        return Ok(None);
    }
    let picked = picked.into_iter().map(|(line, _)| line).collect();
    let lines = last_word::lead(situation.store, &cue.query, picked, ranking)?;
    Ok(Some(Picks::of(cue, &lines, best == Worth::PreventsMistake)))
}

/// What the prompt hook would have said if it had not counted on this look.
fn held_back(situation: &Situation, cue: &Cue) -> Result<Option<Picks>> {
    let ranking = prompt::rank(situation, &cue.query)?;
    let limits = Limits::spoken(prompt::ROOM, situation.config.settings.recall.user_prompt);
    let lines = prompt::choose(situation, &cue.query, &ranking, Manner::WithCompany, limits)?;
    Ok((!lines.is_empty()).then(|| Picks::of(cue, &lines, false)))
}
