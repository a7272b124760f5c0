//! The weights and thresholds by which the prompt hook decides what to say of earlier conversations.
//! The signals that they weigh are defined in `features.rs`, each with its own bounds.
//!
//! A span's score is the log-odds that the prompt needs it. `benches/fit.py` fits the weights on real
//! histories, and `docs/benchmarks.md` has the method.

use std::collections::{BTreeMap, BTreeSet};

use super::features::{Features, Signal};
use super::situation::Terms;
use crate::base::time::Time;
use crate::lang::{spans, terms};
use crate::model::EpisodeRow;

/// Each signal's weight with an embedding model, and with keywords only.
const fn weights(signal: Signal) -> [f32; 2] {
    match signal {
        Signal::Base => [-10.45, -8.83],
        Signal::FirstPrompt => [0.3, 0.19],
        Signal::Prompts => [-0.26, -0.33],
        Signal::PromptLength => [-0.28, -0.31],
        Signal::Novelty => [1.26, 0.92],
        Signal::Chore => [-0.8, -0.61],
        Signal::Keywords => [0.52, 0.79],
        Signal::Likeness => [1.09, 0.0],
        Signal::OpenerKeywords => [0.45, 0.87],
        Signal::OpenerLikeness => [1.33, 0.0],
        Signal::ConversationKeywords => [1.08, 1.51],
        Signal::ConversationLikeness => [1.24, 0.0],
        Signal::ConversationEvidence => [-0.1, 0.06],
        Signal::Age => [-0.13, -0.11],
        Signal::Exact => [1.5, 1.5],
        Signal::Answer => [2.5, 2.5],
        Signal::KindredBranch => [0.3, 0.24],
        Signal::Aside => [0.71, 0.44],
        Signal::Remark => [-0.77, -0.51],
        Signal::Conclusion => [0.68, 0.47],
        Signal::Distilled => [0.5, 0.5],
        Signal::Preference => [2.0, 2.0],
        Signal::SpanRarity => [0.64, 0.66],
        Signal::Position => [-0.3, -0.25],
        Signal::Length => [0.39, 0.23],
    }
}

/// What a memory loses when the code that it names has changed.
pub const STALE: f32 = 0.8;

/// The hook speaks when its best few spans together reach these log-odds.
const BAR: [f32; 2] = [-2.5, -2.8];

/// How many spans those are.
const BEST_FEW: usize = 5;

/// A preference is worth saying along with others, but this much less of a reason to speak.
const PREFERENCE_ALONE: f32 = 1.0;

/// Doubling the `threshold` setting raises the bar by this much, times ln 2.
const STEEPNESS: f32 = 2.0;

/// Once it speaks, a span gets a line if it is within this of the best, and joins a line if within this.
const COMPANY: f32 = 2.4;

const COMPANY_IN_LINE: f32 = 2.8;

/// A conversation is related to a prompt by this much likeness, or by keywords that are beyond chance by
/// so much for each step in the prompt's length, up to a limit.
const LEAST_LIKENESS: f32 = 0.3;

const EVIDENCE_PER_LENGTH: f32 = 0.42;

const MOST_EVIDENCE: f32 = 1.45;

/// A preference is related by its own words or likeness, whatever its conversation was about.
const PREFERENCE_LIKENESS: f32 = 0.22;

/// Or by a branch that has more than this share of its words in the prompt or in this branch's name.
const KINDRED: f32 = 0.5;
/// How many passages are cut into spans.
pub const PASSAGES_CUT: usize = 24;

/// A conversation had the same task if a span of its opening is within this of the best.
const SAME_TASK: f32 = 1.5;

/// Its conclusion is still about that task with this much likeness, or this share of the best keywords.
const ON_TASK: f32 = 0.3;

/// In bytes: how much of that conclusion is given.
const CONCLUSION: usize = 760;

/// A conclusion amends an earlier one if it has this share of that one's telling terms.
const AMENDS: f32 = 0.4;

/// The most spans of one passage.
const SPANS_EACH: usize = 4;

/// A span joins a line that is being said anyway for less than a line of its own costs.
const SAME_PASSAGE: f32 = 0.3;

/// A span adds nothing once this share of its terms stands in one that was chosen.
const ALIKE: f32 = 0.6;

/// The most characters that one prompt brings, and what a line's id, date and source take of them.
pub const ROOM: usize = 3200;

const LINE: usize = 75;

/// The most notes and documents that one prompt brings.
pub const CURATED: usize = 5;

/// After a conversation's first prompt, a note or document needs this much more relevance.
pub const CURATED_LATER: f32 = 1.15;

/// Nobody chose a commit for the memory, and there are thousands, so one needs this much more than a note.
pub const COMMIT: f32 = 1.5;

/// A span that may be said.
pub struct Scored {
    /// The place of its candidate, and its own place in that.
    pub candidate: usize,
    pub nth: usize,
    pub origin: Origin,
    pub text: String,
    pub terms: Terms,
    pub features: Features,
    pub score: f32,
}

/// Where a span lies in its episode.
#[derive(Clone, Copy)]
pub struct Origin {
    pub row: EpisodeRow,
    pub time: Time,
    /// It is of the prompt that opened its conversation, or of the answer to that.
    pub in_opening: bool,
    pub is_opening: bool,
}

/// The table's column, and the user's `threshold`.
#[derive(Clone, Copy)]
pub struct Judge {
    pub with_meaning: bool,
    pub threshold: f32,
}

impl Judge {
    fn column(self) -> usize {
        usize::from(!self.with_meaning)
    }

    pub fn score(self, features: &Features) -> f32 {
        Signal::ALL.iter().map(|signal| weights(*signal)[self.column()] * features.of(*signal)).sum()
    }

    /// Whether a passage has anything to do with the prompt. Something always scores best, and a long
    /// prompt shares a few words with any conversation.
    pub fn is_related(self, features: &Features) -> bool {
        let beyond_chance = features.of(Signal::ConversationEvidence)
            >= (EVIDENCE_PER_LENGTH * features.of(Signal::PromptLength)).min(MOST_EVIDENCE);
        let is_near = |signal: Signal, least: f32| features.of(signal) >= least;
        if features.of(Signal::Preference) > 0.0 {
            return is_near(Signal::Likeness, PREFERENCE_LIKENESS) || is_near(Signal::Keywords, ON_TASK);
        }
        beyond_chance
            || is_near(Signal::ConversationLikeness, LEAST_LIKENESS)
            || features.of(Signal::KindredBranch) > KINDRED
    }

    /// How strongly these spans, the best first, call for speaking. `threshold` is enough.
    pub fn relevance(self, spans: &[Scored]) -> f32 {
        let odds: f32 = spans
            .iter()
            .take(BEST_FEW)
            .map(|span| (span.score - PREFERENCE_ALONE * span.features.of(Signal::Preference)).exp())
            .sum();
        ((odds.ln() - BAR[self.column()]) / STEEPNESS).exp()
    }
}

/// A conversation that began with the same task is told by how it ended, since what it first proposed
/// may have been turned down. Of two that ended on the same matter, only the later is told.
fn conclude(spans: &mut Vec<Scored>, top: f32) {
    let same_task: Vec<_> = spans
        .iter()
        .filter(|span| span.origin.in_opening && span.score >= top - SAME_TASK)
        .map(|span| span.origin.row)
        .collect();
    let concludes = |span: &Scored| {
        let on_task = span.features.of(Signal::Likeness).max(span.features.of(Signal::Keywords)) >= ON_TASK;
        span.features.of(Signal::Conclusion) > 0.0 && on_task
    };
    let mut endings = BTreeMap::<(Time, EpisodeRow), Terms>::new();
    for span in spans.iter().filter(|span| concludes(span)) {
        let telling = span.terms.iter().filter(|term| !terms::is_everyday(term)).cloned();
        endings.entry((span.origin.time, span.origin.row)).or_default().extend(telling);
    }
    let mut seen = BTreeSet::new();
    for row in same_task.into_iter().filter(|row| seen.insert(*row)).take(2) {
        let mut later = endings.iter().skip_while(|((_, other), _)| *other != row);
        let Some((_, own)) = later.next() else { continue };
        let amending =
            later.filter(|(_, terms)| terms.intersection(own).count() as f32 >= AMENDS * own.len() as f32).last();
        let last = amending.map_or(row, |((_, row), _)| *row);
        spans.retain(|span| {
            (last == row || span.origin.row != row)
                && !(span.origin.row == last && span.origin.is_opening && !spans::is_rule(&span.text))
        });
        let mut ending: Vec<_> = spans.iter_mut().filter(|span| span.origin.row == last && concludes(span)).collect();
        ending.sort_by_key(|span| span.nth);
        let mut bytes = 0;
        for span in ending {
            bytes += span.text.len();
            span.score = if bytes <= CONCLUSION { top.max(span.score) } else { span.score };
        }
    }
    spans.sort_by(|a, b| b.score.total_cmp(&a.score));
}

/// The spans to say once the hook speaks: at most `room` characters on at most `lines` lines.
pub fn pick(mut spans: Vec<Scored>, mut room: usize, mut lines: usize) -> Vec<Scored> {
    let top = spans.first().map_or(0.0, |best| best.score);
    conclude(&mut spans, top);
    spans.retain(|span| span.score >= top - COMPANY_IN_LINE);
    let mut picked: Vec<Scored> = Vec::new();
    loop {
        let beside = |span: &Scored| picked.iter().filter(|other| other.candidate == span.candidate).count();
        let worth = |span: &Scored| span.score + if beside(span) > 0 { SAME_PASSAGE } else { 0.0 };
        let Some(best) = (0..spans.len()).rev().max_by(|a, b| worth(&spans[*a]).total_cmp(&worth(&spans[*b]))) else {
            return picked;
        };
        let span = spans.remove(best);
        let opens_line = beside(&span) == 0;
        let cost = span.text.len() + if opens_line { LINE } else { 3 };
        let repeats =
            |other: &Scored| span.terms.intersection(&other.terms).count() as f32 > ALIKE * span.terms.len() as f32;
        if cost <= room
            && (!opens_line || (lines > 0 && span.score >= top - COMPANY))
            && beside(&span) < SPANS_EACH
            && !picked.iter().any(repeats)
        {
            (room, lines) = (room - cost, lines - usize::from(opens_line));
            picked.push(span);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn span(candidate: usize, text: &str, score: f32) -> Scored {
        let origin = Origin { row: EpisodeRow(1), time: Time(0), in_opening: false, is_opening: false };
        let terms = terms::asked(text).into_iter().collect();
        Scored { candidate, nth: 0, origin, text: text.into(), terms, features: Features::default(), score }
    }

    fn picked(spans: Vec<Scored>, room: usize) -> Vec<String> {
        pick(spans, room, 10).into_iter().map(|span| span.text).collect()
    }

    #[test]
    fn company_is_near_the_best_unlike_it_and_within_the_room() {
        let spans = || {
            vec![
                span(0, "DHL collects parcels", 0.0),
                span(1, "parcels that DHL collects", -0.1),
                span(2, "Solr heap", -1.0),
                span(3, "Adyen keys", -9.0),
            ]
        };
        assert_eq!(picked(spans(), ROOM), ["DHL collects parcels", "Solr heap"]);
        assert_eq!(picked(spans(), LINE + 30), ["DHL collects parcels"]);
    }

    #[test]
    fn the_same_task_is_told_by_its_last_conclusion() {
        let ending = |row: i64, text: &str| Scored {
            origin: Origin { row: EpisodeRow(row), time: Time(row), in_opening: false, is_opening: false },
            features: Features::default().with([(Signal::Conclusion, 1.0), (Signal::Likeness, 0.5)]),
            ..span(row as usize, text, -8.0)
        };
        let mut asked = span(0, "contacts come twice", 0.0);
        (asked.origin.in_opening, asked.origin.is_opening) = (true, true);
        let spans = vec![
            asked,
            ending(1, "Of duplicate contacts the latest wins"),
            ending(2, "Of duplicate contacts the fullest wins"),
        ];
        assert_eq!(picked(spans, ROOM), ["Of duplicate contacts the fullest wins"]);
    }

    #[test]
    fn a_long_prompt_needs_more_evidence_than_a_short_one() {
        let judge = Judge { with_meaning: false, threshold: 1.0 };
        let with_terms = |terms: f32| {
            Features::default().with([(Signal::ConversationEvidence, 1.0), (Signal::PromptLength, terms.ln_1p())])
        };
        assert!(judge.is_related(&with_terms(4.0)) && !judge.is_related(&with_terms(40.0)));
    }
}
