//! The signals by which a span is judged. They only measure; `choose` says what each is worth.

use anyhow::Result;

use super::candidates::{Candidate, Candidates, session_of};
use super::cues::Cue;
use super::situation::{Situation, Talk, Terms};
use crate::base::text::named_enum;
use crate::base::time::{HOUR, Time};
use crate::lang::terms;
use crate::model::{Category, Part, PassageKey, Role};
use crate::search::{Found, guessed_likeness};

/// In bytes. A turn of the user's that is no longer than this is a remark in passing, such as a correction.
const SHORT_TURN: usize = 320;

/// A match is exact when it has this share of the prompt's rarity, and this many telling terms.
const EXACT: f32 = 0.65;

const EXACT_TERMS: usize = 3;

/// Where a conversation is further along than this many prompts makes no difference.
const MANY_PROMPTS: usize = 8;

/// Keywords that are this far beyond chance leave no doubt.
const PLAIN_EVIDENCE: f32 = 2.0;

/// Past a month, a memory counts as no older.
const OLD_HOURS: f32 = 30.0 * 24.0;

/// How many spans a full passage has, roughly.
const SPANS_IN_A_PASSAGE: usize = 6;

named_enum!(Signal, "a signal" {
    /// Always 1.
    Base = "base",
    /// It is the conversation's first prompt.
    FirstPrompt = "first_prompt",
    /// The logarithm of how many prompts came before.
    Prompts = "prompts",
    /// The logarithm of the number of the prompt's terms.
    PromptLength = "prompt_length",
    /// The share of the prompt's rarity that the conversation has not used yet.
    Novelty = "novelty",
    /// The prompt asks only for what is done in every project.
    Chore = "chore",
    /// The passage's BM25, as a share of the best one's.
    Keywords = "keywords",
    Likeness = "likeness",
    /// The same two for the prompt that it answers.
    OpenerKeywords = "opener_keywords",
    OpenerLikeness = "opener_likeness",
    /// The same two for the best passage of its conversation.
    ConversationKeywords = "conversation_keywords",
    ConversationLikeness = "conversation_likeness",
    /// How far the keywords of that passage are beyond chance.
    ConversationEvidence = "conversation_evidence",
    /// The logarithm of its age in hours.
    Age = "age",
    /// It, or the prompt that it answers, has nearly all of what is asked.
    Exact = "exact",
    /// It closes the answer to nearly the same question.
    Answer = "answer",
    /// The share of the words in its branch's name that the prompt or this branch's name has.
    KindredBranch = "kindred_branch",
    /// It is a short turn of the user's, and not the first.
    Aside = "aside",
    /// It was said between tool calls.
    Remark = "remark",
    Conclusion = "conclusion",
    Distilled = "distilled",
    Preference = "preference",
    /// The logarithm of the rarity of the prompt's terms in the span itself.
    SpanRarity = "span_rarity",
    /// The logarithm of how many spans come before it in its turn.
    Position = "position",
    /// The logarithm of its length.
    Length = "length",

});

#[derive(Clone, Copy)]
pub struct Features([f32; Signal::ALL.len()]);

impl Default for Features {
    fn default() -> Self {
        Self([0.0; Signal::ALL.len()])
    }
}

impl Features {
    pub fn with(mut self, values: impl IntoIterator<Item = (Signal, f32)>) -> Self {
        values.into_iter().for_each(|(signal, value)| self.0[signal as usize] = value);
        self
    }

    pub fn of(&self, signal: Signal) -> f32 {
        self.0[signal as usize]
    }
}

fn flag(holds: bool) -> f32 {
    f32::from(u8::from(holds))
}

/// The signals of the prompt and its situation, which all spans share.
pub fn of_prompt(cue: &Cue, found: &Found, talk: &Talk) -> Features {
    let rarities = || cue.query.terms.iter().zip(found.rarity());
    let new: f32 = rarities()
        .filter(|(term, _)| talk.turns.iter().all(|turn| !turn.contains(*term)))
        .map(|(_, rarity)| rarity)
        .sum();
    Features::default().with([
        (Signal::Base, 1.0),
        (Signal::FirstPrompt, flag(talk.prompts == 0)),
        (Signal::Prompts, (talk.prompts.min(MANY_PROMPTS) as f32).ln_1p()),
        (Signal::PromptLength, (cue.query.terms.len() as f32).ln_1p()),
        (Signal::Novelty, new / rarities().map(|(_, rarity)| rarity).sum::<f32>().max(f32::MIN_POSITIVE)),
        (Signal::Chore, flag(cue.query.is_chore())),
    ])
}

/// Each candidate's own signals, laid over those of the prompt.
pub fn of_passages(
    situation: &Situation,
    cue: &Cue,
    found: &Found,
    candidates: &Candidates,
    prompt: Features,
) -> Result<Vec<Features>> {
    let (store, now) = (situation.store, Time::now());
    let top = found.best_by_keywords(1).first().map_or(1.0, |(bm25, _)| bm25.max(f32::MIN_POSITIVE));
    let at_hand: Terms =
        branch_terms(situation.branch.as_deref()).into_iter().chain(cue.query.terms.iter().cloned()).collect();
    let describe = |Candidate { hit, opener, concludes, answers_question, .. }: &Candidate| {
        let (episode, passage, is_turn) = (&hit.episode, &hit.passage, hit.episode.role == Role::Conversation);
        // A passage that has no vector yet is given the likeness that its keywords suggest.
        let likeness = |key: PassageKey| {
            let guess =
                || if found.has_meaning() { guessed_likeness(found.evidence(&cue.query, key).coverage) } else { 0.0 };
            found.likeness(store, key).map(|likeness| likeness.unwrap_or_else(guess))
        };
        let (own, opening) = (likeness(hit.key())?, likeness(*opener)?);
        let best = candidates.conversations.get(session_of(episode)).copied().unwrap_or_default();
        let branch = if is_turn { &passage.branch } else { &episode.branch }.as_deref();
        let named = branch_terms(branch);
        let is_preference = episode.category == Some(Category::Preference);
        // A preference is cued by an activity, and the words for those are everyday ones.
        let is_exact = |key: PassageKey| {
            let evidence = found.evidence(&cue.query, key);
            evidence.coverage >= EXACT
                && if is_preference { cue.query.terms.len() >= 2 } else { evidence.terms >= EXACT_TERMS }
        };
        let is_aside = is_turn && passage.part().is_users() && passage.text.len() <= SHORT_TURN && passage.position > 0;
        Ok(prompt.with([
            (Signal::Keywords, found.bm25(hit.key()) / top),
            (Signal::Likeness, own),
            (Signal::OpenerKeywords, found.bm25(*opener) / top),
            (Signal::OpenerLikeness, opening),
            (Signal::ConversationKeywords, best.bm25.max(found.bm25(hit.key())) / top),
            (Signal::ConversationLikeness, best.likeness.max(own)),
            (
                Signal::ConversationEvidence,
                best.evidence.max(found.evidence(&cue.query, hit.key()).keywords).min(PLAIN_EVIDENCE),
            ),
            (Signal::Age, (now.since(passage.time).max(0) as f32 / HOUR as f32).min(OLD_HOURS).ln_1p()),
            (Signal::Exact, flag(is_exact(hit.key()) || is_exact(*opener))),
            (
                Signal::KindredBranch,
                named.iter().filter(|term| at_hand.contains(*term)).count() as f32 / named.len().max(1) as f32,
            ),
            (Signal::Aside, flag(is_aside)),
            (Signal::Answer, flag(*answers_question && is_exact(*opener))),
            (Signal::Remark, flag(is_turn && passage.part() == Part::Remark)),
            (Signal::Conclusion, flag(*concludes)),
            (Signal::Distilled, flag(!is_turn)),
            (Signal::Preference, flag(is_preference)),
        ]))
    };
    candidates.list.iter().map(describe).collect()
}

/// The words of a branch's name after its owner or kind. A trunk has none.
fn branch_terms(branch: Option<&str>) -> Vec<terms::Term> {
    let mut words = terms::asked(branch.and_then(|name| name.rsplit('/').next()).unwrap_or(""));
    words.retain(|term| !terms::is_routine(term));
    words
}

/// One span's signals, laid over those of its passage. `nth` is its place in that passage.
pub fn of_span(
    cue: &Cue,
    found: &Found,
    candidate: &Candidate,
    passage: Features,
    nth: usize,
    span: &str,
    words: &Terms,
) -> Features {
    let rarity: f32 = cue
        .query
        .terms
        .iter()
        .zip(found.rarity())
        .filter(|(term, _)| words.contains(*term))
        .map(|(_, rarity)| rarity)
        .sum();
    passage.with([
        (Signal::SpanRarity, rarity.ln_1p()),
        (Signal::Position, ((nth + SPANS_IN_A_PASSAGE * usize::from(candidate.continues)) as f32).ln_1p()),
        (Signal::Length, (span.len().min(SHORT_TURN) as f32).ln()),
    ])
}
