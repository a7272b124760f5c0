//! What a prompt, or a subagent's task, is told.
//!
//! Notes and documents were each put there by someone, so a close match is reason enough to say one.
//! Conversations hold everything that was ever said, so their spans have to earn it by many signals.

use std::sync::mpsc::RecvTimeoutError;
use std::time::Duration;

use anyhow::Result;

use super::candidates::Candidates;
use super::choose::{self, Judge, Scored};
use super::cues::Cue;
use super::lessons::{self, Lessons};
use super::present::{Present, Saying, Speech};
use super::situation::Situation;
use super::{commits, features, start};
use crate::base::time;
use crate::config::failures;
use crate::embed::embedder::Purpose;
use crate::lang::terms;
use crate::model::{Channel, Reason, Role};
use crate::search::weights::gate;
use crate::search::{Found, Hit, Search, briefing, select, target, vectors};

/// Past this, the prompt is answered by keywords alone.
const MODEL_DEADLINE: Duration = time::limit(500);

/// All that was weighed for one prompt.
pub struct Weighing {
    /// The notes and documents that pass the gate.
    pub curated: Vec<Hit>,
    pub candidates: Vec<Hit>,
    /// The spans of `candidates` that could be said, the best first.
    pub spans: Vec<Scored>,
    pub judge: Judge,
}

pub fn respond(situation: &Situation, cue: &Cue) -> Result<Speech> {
    let mut present = Present::to(situation);
    let lines = situation.config.settings.recall.user_prompt;
    if situation.room() > 0 && lines > 0 {
        let sayings = sayings(situation, cue, &present, lines)?;
        present.section(Reason::Prompt, sayings, choose::ROOM)?;
        let lesson = Lessons::open_to(situation)?.map_or(Ok(None), |lessons| lessons.bearing_on(cue))?;
        present.plain_section(Reason::Lesson, Vec::from_iter(lesson), lessons::ROOM);
    }
    Ok(present.finish())
}

/// The ids of what bears on a task that a subagent is about to be given.
pub fn for_task(situation: &Situation, cue: &Cue) -> Result<Vec<String>> {
    let sayings = sayings(situation, cue, &Present::to(situation), situation.config.settings.recall.subagent_start)?;
    Ok(sayings.iter().map(|saying| saying.hit.id()).collect())
}

/// What a subagent starts with: the pins, and the memories that [`for_task`] found.
pub fn for_subagent(situation: &Situation, ids: &[String]) -> Result<Speech> {
    let (store, mut present, mut bearing) = (situation.store, Present::to(situation), Vec::new());
    for target in ids.iter().filter_map(|id| target::find(store, id).ok()) {
        for hit in briefing::shown(store, target)?.into_iter().filter(|hit| situation.scope.allows(&hit.episode.group))
        {
            bearing.push(present.excerpt(hit, &[])?);
        }
    }
    let reserve = bearing.iter().map(Saying::size).sum::<usize>().min(choose::ROOM);
    present.pins(
        briefing::pins(store, &situation.scope, &situation.config.settings)?.iter().map(Into::into).collect(),
        reserve,
    );
    present.section(Reason::Task, bearing, choose::ROOM)?;
    Ok(present.finish())
}

fn sayings(situation: &Situation, cue: &Cue, present: &Present, lines: usize) -> Result<Vec<Saying>> {
    let weighing = weigh(situation, cue, present, lines)?;
    let mut sayings = if cue.resumes && situation.talk().prompts == 0 {
        start::to_resume(situation, &cue.query)?
    } else {
        Vec::new()
    };
    for hit in weighing.curated.iter().filter(|hit| !present.has_told(hit)) {
        sayings.push(match hit.episode.channel {
            Channel::Git => commits::message(situation.store, hit.episode.clone())?,
            _ => present.excerpt(hit.clone(), &cue.query.terms)?,
        });
    }
    let room = choose::ROOM.min(situation.room()).saturating_sub(sayings.iter().map(Saying::size).sum());
    if weighing.judge.relevance(&weighing.spans) >= weighing.judge.threshold {
        let picked = choose::pick(weighing.spans, room, lines.saturating_sub(sayings.len()));
        sayings.extend(by_passage(&weighing.candidates, picked));
    }
    sayings.truncate(lines);
    Ok(sayings)
}

/// One saying for each passage, with its spans in their own order. Distilled memories go first,
/// and the turns follow in the order in which they were said, so that the last word comes last.
fn by_passage(candidates: &[Hit], picked: Vec<Scored>) -> Vec<Saying> {
    let mut lines: Vec<(usize, Vec<Scored>)> = Vec::new();
    for span in picked {
        match lines.iter_mut().find(|(candidate, _)| *candidate == span.candidate) {
            Some((_, spans)) => spans.push(span),
            None => lines.push((span.candidate, vec![span])),
        }
    }
    lines.sort_by_key(|(candidate, _)| {
        let Hit { episode, passage, .. } = &candidates[*candidate];
        (!episode.role.is_statement()).then_some((passage.time, episode.row, passage.position))
    });
    let saying = |(candidate, spans): (usize, Vec<Scored>)| {
        Saying::of(candidates[candidate].clone(), spans.into_iter().map(|span| (span.nth, span.text)).collect())
    };
    lines.into_iter().map(saying).collect()
}

pub fn weigh(situation: &Situation, cue: &Cue, present: &Present, lines: usize) -> Result<Weighing> {
    let Situation { config, store, scope, .. } = situation;
    let thinking = vectors::begin(config, store, scope, &cue.query, Purpose::Prompt)?;
    let threshold = config.settings.recall.threshold;
    let curated_threshold = threshold * if situation.talk().prompts == 0 { 1.0 } else { choose::CURATED_LATER };
    let search = Search {
        without: &situation.own,
        threshold: Some(gate::COMPANY * curated_threshold),
        curated_only: true,
        ..Search::new(&cue.query, scope, choose::CURATED + 10, &config.settings)
    };
    let meaning = || {
        let meaning = thinking?.wait(MODEL_DEADLINE.saturating_sub(situation.began.elapsed()));
        // A busy machine is no fault that the user could mend.
        let is_fault = |error: &anyhow::Error| {
            config.settings.embedder.url.is_some() || error.downcast_ref() != Some(&RecvTimeoutError::Timeout)
        };
        if let Some(error) = meaning.as_ref().err().filter(|error| is_fault(error)) {
            failures::record(&config.home, "embedding", &format!("{error:#}"));
        }
        meaning.ok().filter(|meaning| meaning.is_sound)
    };
    store.reading(|| {
        let mut found = search.find(store, meaning)?;
        let mut ranked = search.rank(store, &mut found)?;
        ranked.retain(|hit| {
            hit.episode.channel != Channel::Git || hit.evidence.relevance >= choose::COMMIT * curated_threshold
        });
        let curated = select::select(ranked, lines.min(choose::CURATED), curated_threshold);
        let judge = Judge { with_meaning: found.has_meaning(), threshold };
        let candidates = Candidates::gather(situation, cue, &found)?;
        let spans = spans_of(situation, cue, &found, &candidates, present, judge)?;
        Ok(Weighing {
            curated,
            candidates: candidates.list.into_iter().map(|candidate| candidate.hit).collect(),
            spans,
            judge,
        })
    })
}

/// Cuts the most promising passages into spans, and scores those that the conversation lacks.
fn spans_of(
    situation: &Situation,
    cue: &Cue,
    found: &Found,
    candidates: &Candidates,
    present: &Present,
    judge: Judge,
) -> Result<Vec<Scored>> {
    let prompt = features::of_prompt(cue, found, situation.talk());
    let mut passages: Vec<_> =
        features::of_passages(situation, cue, found, candidates, prompt)?.into_iter().enumerate().collect();
    passages.retain(|(at, features)| judge.is_related(features) && !present.has_told(&candidates.list[*at].hit));
    passages.sort_by(|a, b| judge.score(&b.1).total_cmp(&judge.score(&a.1)));
    let mut spans = Vec::new();
    let promising = passages
        .into_iter()
        .enumerate()
        .filter(|(rank, (at, _))| *rank < choose::PASSAGES_CUT || candidates.list[*at].concludes);
    for (_, (at, passage)) in promising {
        let candidate = &candidates.list[at];
        let (episode, turn) = (&candidate.hit.episode, &candidate.hit.passage);
        let in_opening = episode.role == Role::Conversation && candidate.opener == episode.passage_key(0);
        let origin = choose::Origin {
            row: episode.row,
            time: turn.time,
            in_opening,
            is_opening: in_opening && turn.position == 0,
        };
        for (nth, text) in present.spans_of(&candidate.hit)?.into_iter().enumerate() {
            let terms = terms::asked(&text).into_iter().collect();
            if !present.is_known(&terms) && !present.is_asked(&candidate.hit, &terms, cue) {
                let features = features::of_span(cue, found, candidate, passage, nth, &text, &terms);
                let score = judge.score(&features) - episode.drift.map_or(0.0, |_| choose::STALE);
                spans.push(Scored { candidate: at, nth, origin, text, terms, score, features });
            }
        }
    }
    spans.sort_by(|a, b| b.score.total_cmp(&a.score));
    Ok(spans)
}
