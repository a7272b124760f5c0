//! The signals by which a line is judged. They only measure: `weights.rs` says what each is worth.

use anyhow::Result;
use foldhash::HashMap;

use super::gather::Candidate;
use super::situation::Situation;
use crate::base::text::named_enum;
use crate::base::time::{HOUR, Time};
use crate::lang::terms::{self, Term, Terms};
use crate::model::{Category, Channel, Part, PassageKey, Role};
use crate::search::{Found, Query, guessed_likeness};

named_enum!(Signal, "a signal" {
    /// Always 1.
    Base = "base",
    /// It is the conversation's first prompt.
    FirstPrompt = "first_prompt",
    /// The logarithm of how many prompts came before.
    Prompts = "prompts",
    /// The share of the prompt's IDF that the conversation has not used yet.
    Novelty = "novelty",
    /// The prompt asks only for what is done in every project.
    Chore = "chore",

    /// The passage, or the prompt that it answers, has nearly all the words of the prompt.
    Exact = "exact",
    Preference = "preference",
    /// The code that it names has changed.
    Stale = "stale",
    /// It is kept for every project, and so is less likely to be meant than this project's own.
    Fleet = "fleet",

    /// It was put into the memory on purpose: a note, or a passage of a source. Only those have the next five.
    Note = "note",
    NoteLikeness = "note_likeness",
    /// How far its keywords reach towards what chance cannot give, and how far beyond that.
    NoteKeywords = "note_keywords",
    NoteKeywordsBeyondChance = "note_keywords_beyond_chance",
    /// The logarithm of the number of its kind that the prompt could resemble by chance.
    Rivals = "rivals",
    Commit = "commit",

    /// All that follow are of turns, and of what was distilled from them. First BM25, as a share of the best.
    Keywords = "keywords",
    Likeness = "likeness",
    /// The same two for the prompt that it answers.
    OpenerKeywords = "opener_keywords",
    OpenerLikeness = "opener_likeness",
    /// The same two for the best few passages of its conversation.
    ConversationKeywords = "conversation_keywords",
    ConversationLikeness = "conversation_likeness",
    /// How much more alike its conversation's best passage is than the run of this project's passages.
    ConversationContrast = "conversation_contrast",
    /// The logarithm of the number of the prompt's terms. A long prompt has something in common with any turn.
    PromptLength = "prompt_length",
    /// The logarithm of its age in hours.
    Age = "age",
    /// The share of the words in its branch's name that the prompt or this branch's name has.
    KindredBranch = "kindred_branch",
    /// It is a short turn of the user's, and not the first. Corrections are.
    Aside = "aside",
    Opening = "opening",
    /// It was said between tool calls.
    Remark = "remark",
    /// It closes its conversation.
    Conclusion = "conclusion",
    /// It closes the answer to nearly the same question.
    Answer = "answer",
    Distilled = "distilled",
    Handoff = "handoff",
    /// The logarithm of the IDF of the prompt's terms in the line itself.
    LineRarity = "line_rarity",
    /// The logarithm of how many lines come before it in its passage.
    Position = "position",
    /// The logarithm of its length.
    Length = "length",
});

/// In bytes. A turn of the user's that is no longer than this is an aside, and a longer line counts as no longer.
const SHORT: usize = 320;

/// A match is exact when it has this share of the prompt's IDF, and this many of its terms.
const EXACT_COVERAGE: f32 = 0.65;
const EXACT_TERMS: usize = 3;

/// Where a conversation is further along than this many prompts makes no difference.
const MANY_PROMPTS: usize = 8;

/// Keywords that are this far beyond chance leave no doubt.
const PLAIN_EVIDENCE: f32 = 2.0;

/// Past a month, a memory counts as no older.
const OLD_HOURS: f32 = 30.0 * 24.0;

/// A conversation is measured by the mean of this many of its passages.
const BEST_FEW: usize = 3;

/// The passage of this rank in likeness stands for the run of them.
const RUN_OF_THE_MILL: usize = 20;

/// Fewer rivals than this make no difference.
const FEW_RIVALS: f32 = 200.0;

/// A long prompt shares a handful of words with some document or other, so each term past the first few weakens them.
const DILUTION: f32 = 0.008;
const UNDILUTED_TERMS: usize = 10;

/// What relates a conversation to a prompt. Length is the logarithm of the number of the prompt's terms.
mod related {
    /// Keywords that are this far beyond chance for each step in length, up to a limit.
    /// Without a model they are all that there is to go by, and less will do.
    pub const EVIDENCE_BY_LENGTH: f32 = 0.42;
    pub const EVIDENCE_BY_LENGTH_ALONE: f32 = 0.37;
    pub const MOST_EVIDENCE: f32 = 1.45;
    /// Or this much likeness, and more for each step beyond a short length.
    pub const LIKENESS: f32 = 0.3;
    pub const LIKENESS_BY_LENGTH: f32 = 0.08;
    pub const SHORT_LENGTH: f32 = 2.0;
    /// Or a branch that has more than this share of its words at hand.
    pub const KINSHIP: f32 = 0.5;
    pub const PREFERENCE_LIKENESS: f32 = 0.22;
    pub const PREFERENCE_KEYWORDS: f32 = 0.3;
}

#[derive(Clone, Copy)]
pub struct Signals([f32; Signal::ALL.len()]);

impl Default for Signals {
    fn default() -> Self {
        Self([0.0; Signal::ALL.len()])
    }
}

impl Signals {
    pub fn of(&self, signal: Signal) -> f32 {
        self.0[signal as usize]
    }

    fn set(&mut self, signal: Signal, value: f32) {
        self.0[signal as usize] = value;
    }

    fn flag(&mut self, signal: Signal, holds: bool) {
        self.set(signal, if holds { 1.0 } else { 0.0 });
    }
}

/// How well the passages of one conversation match.
#[derive(Default)]
struct Conversation {
    keywords: Vec<f32>,
    likeness: Vec<f32>,
    evidence: f32,
}

/// Measures the candidates of one prompt.
pub struct Gauge<'a> {
    situation: &'a Situation<'a>,
    query: &'a Query,
    found: &'a Found,
    /// The signals of the prompt itself, which all lines share.
    prompt: Signals,
    best_bm25: f32,
    usual_likeness: f32,
    /// The words of the prompt and of this branch's name.
    at_hand: Terms,
    statements: i64,
    /// By session.
    conversations: HashMap<&'a str, Conversation>,
}

impl<'a> Gauge<'a> {
    pub fn new(
        situation: &'a Situation<'a>,
        query: &'a Query,
        found: &'a Found,
        candidates: &'a [Candidate],
    ) -> Result<Self> {
        let mut at_hand: Terms = query.terms.iter().cloned().collect();
        at_hand.extend(branch_terms(situation.branch.as_deref()));
        let has_notes = candidates.iter().any(|candidate| !candidate.is_talk);
        let mut gauge = Self {
            situation,
            query,
            found,
            prompt: of_prompt(situation, query, found),
            best_bm25: found.best_by_keywords(1).first().map_or(1.0, |(bm25, _)| bm25.max(f32::MIN_POSITIVE)),
            usual_likeness: found.best_by_meaning(RUN_OF_THE_MILL).get(RUN_OF_THE_MILL - 1).map_or(0.0, |one| one.0),
            at_hand,
            statements: if has_notes { situation.store.count_statements(&found.groups)? } else { 0 },
            conversations: HashMap::default(),
        };
        for candidate in candidates.iter().filter(|candidate| candidate.is_talk) {
            let keywords = gauge.keywords(candidate.matched);
            let likeness = gauge.likeness(candidate.matched)?;
            let conversation = gauge.conversations.entry(candidate.session()).or_default();
            keep_best_few(&mut conversation.keywords, keywords);
            keep_best_few(&mut conversation.likeness, likeness);
            conversation.evidence = conversation.evidence.max(found.evidence(query, candidate.matched).keywords);
        }
        Ok(gauge)
    }

    /// The signals that all lines of a passage share.
    pub fn of_passage(&self, candidate: &Candidate) -> Result<Signals> {
        let episode = &candidate.hit.episode;
        let mut signals = self.prompt;
        signals.flag(Signal::Exact, self.is_exact(candidate.matched) || self.is_exact(candidate.opener));
        signals.flag(Signal::Preference, episode.category == Some(Category::Preference));
        signals.flag(Signal::Stale, episode.drift.is_some());
        signals.flag(Signal::Fleet, episode.group.is_fleet());
        if candidate.is_talk {
            self.measure_talk(candidate, &mut signals)?;
        } else {
            self.measure_note(candidate, &mut signals)?;
        }
        Ok(signals)
    }

    /// Whether a passage has anything to do with the prompt. Turns are measured against each other, so one of them
    /// scores well even for a prompt on which the memory has nothing.
    pub fn is_related(&self, candidate: &Candidate, signals: &Signals) -> bool {
        if !candidate.is_talk || self.has_every_term(candidate) {
            return true;
        }
        // A preference is cued by an activity, whatever its conversation was about.
        if signals.of(Signal::Preference) > 0.0 {
            return signals.of(Signal::Likeness) >= related::PREFERENCE_LIKENESS
                || signals.of(Signal::Keywords) >= related::PREFERENCE_KEYWORDS;
        }
        let conversation = &self.conversations[candidate.session()];
        let length = signals.of(Signal::PromptLength);
        let least_likeness =
            related::LIKENESS + related::LIKENESS_BY_LENGTH * (length - related::SHORT_LENGTH).max(0.0);
        let by_length =
            if self.found.has_meaning() { related::EVIDENCE_BY_LENGTH } else { related::EVIDENCE_BY_LENGTH_ALONE };
        conversation.evidence >= (by_length * length).min(related::MOST_EVIDENCE)
            || conversation.likeness[0] >= least_likeness
            || signals.of(Signal::KindredBranch) > related::KINSHIP
    }

    /// Adds those of one line, which is the `nth` of its passage.
    pub fn of_line(&self, mut signals: Signals, nth: usize, text: &str, terms: &Terms) -> Signals {
        if signals.of(Signal::Note) == 0.0 {
            signals.set(Signal::LineRarity, self.idf_of(terms).ln_1p());
            signals.set(Signal::Position, (nth as f32).ln_1p());
            signals.set(Signal::Length, (text.len().min(SHORT) as f32 / SHORT as f32).ln());
        }
        signals
    }

    /// Adds the most that a line of the passage could have, which is known before the passage is cut.
    pub fn with_best_line(&self, mut signals: Signals, candidate: &Candidate) -> Signals {
        if candidate.is_talk {
            let whole_idf: f32 = self.found.rarity().iter().sum();
            let coverage = self.found.evidence(self.query, candidate.matched).coverage;
            signals.set(Signal::LineRarity, (coverage * whole_idf).ln_1p());
        }
        signals
    }

    fn idf_of(&self, terms: &Terms) -> f32 {
        let asked = self.query.terms.iter().zip(self.found.rarity());
        asked.filter(|(term, _)| terms.contains(*term)).map(|(_, idf)| idf).sum()
    }

    fn measure_note(&self, candidate: &Candidate, signals: &mut Signals) -> Result<()> {
        let episode = &candidate.hit.episode;
        let mut keywords = self.found.evidence(self.query, candidate.matched).keywords;
        if self.has_every_term(candidate) {
            keywords = PLAIN_EVIDENCE;
        }
        // A few notes beside a long history compete only with each other.
        let mut rivals = self.statements as f32;
        if !episode.role.is_statement() {
            keywords /= 1.0 + DILUTION * self.query.wanted.saturating_sub(UNDILUTED_TERMS) as f32;
            rivals = self.found.passages();
        }
        signals.flag(Signal::Note, true);
        signals.set(Signal::NoteLikeness, self.likeness(candidate.matched)?);
        signals.set(Signal::NoteKeywords, keywords.min(1.0));
        signals.set(Signal::NoteKeywordsBeyondChance, keywords.clamp(1.0, PLAIN_EVIDENCE) - 1.0);
        signals.set(Signal::Rivals, (rivals / FEW_RIVALS).ln_1p());
        signals.flag(Signal::Commit, episode.channel == Channel::Git);
        Ok(())
    }

    fn measure_talk(&self, candidate: &Candidate, signals: &mut Signals) -> Result<()> {
        let episode = &candidate.hit.episode;
        let passage = &candidate.hit.passage;
        signals.set(Signal::Keywords, self.keywords(candidate.matched));
        signals.set(Signal::Likeness, self.likeness(candidate.matched)?);
        signals.set(Signal::OpenerKeywords, self.keywords(candidate.opener));
        signals.set(Signal::OpenerLikeness, self.likeness(candidate.opener)?);

        let conversation = &self.conversations[candidate.session()];
        signals.set(Signal::ConversationKeywords, mean_of_few(&conversation.keywords));
        signals.set(Signal::ConversationLikeness, mean_of_few(&conversation.likeness));
        signals.set(Signal::ConversationContrast, (conversation.likeness[0] - self.usual_likeness).max(0.0));
        signals.set(Signal::PromptLength, (self.query.terms.len() as f32).ln_1p());

        let hours = Time::now().since(passage.time).max(0) as f32 / HOUR as f32;
        signals.set(Signal::Age, hours.min(OLD_HOURS).ln_1p());
        let is_turn = episode.role == Role::Conversation;
        let branch = if is_turn { &passage.branch } else { &episode.branch };
        signals.set(Signal::KindredBranch, self.kinship(branch.as_deref()));

        let is_users = is_turn && passage.part().is_users();
        signals.flag(Signal::Aside, is_users && passage.position > 0 && passage.text.len() <= SHORT);
        signals.flag(Signal::Opening, is_users && passage.position == 0);
        signals.flag(Signal::Remark, is_turn && passage.part() == Part::Remark);
        signals.flag(Signal::Conclusion, candidate.concludes);
        signals.flag(Signal::Answer, candidate.answers_question && self.is_exact(candidate.opener));
        signals.flag(Signal::Distilled, !is_turn);
        signals.flag(Signal::Handoff, episode.is_handoff());
        Ok(())
    }

    fn keywords(&self, key: PassageKey) -> f32 {
        self.found.bm25(key) / self.best_bm25
    }

    /// A passage that has no vector yet is given the likeness that its keywords suggest.
    fn likeness(&self, key: PassageKey) -> Result<f32> {
        if !self.found.has_meaning() {
            return Ok(0.0);
        }
        let measured = self.found.likeness(self.situation.store, key)?;
        Ok(measured.unwrap_or_else(|| guessed_likeness(self.found.evidence(self.query, key).coverage)))
    }

    fn is_exact(&self, key: PassageKey) -> bool {
        let evidence = self.found.evidence(self.query, key);
        evidence.terms >= EXACT_TERMS && evidence.coverage >= EXACT_COVERAGE
    }

    /// Whether a short memory has every word of the prompt. That is no chance, however common each word is.
    fn has_every_term(&self, candidate: &Candidate) -> bool {
        let held = self.found.matches.mask(candidate.matched).count_ones() as usize;
        candidate.hit.episode.role.is_statement() && held >= EXACT_TERMS && held == self.query.terms.len()
    }

    fn kinship(&self, branch: Option<&str>) -> f32 {
        let named = branch_terms(branch);
        let shared = named.iter().filter(|term| self.at_hand.contains(*term)).count();
        shared as f32 / named.len().max(1) as f32
    }
}

fn of_prompt(situation: &Situation, query: &Query, found: &Found) -> Signals {
    let talk = situation.talk();
    let mut new_idf = 0.0;
    for (term, idf) in query.terms.iter().zip(found.rarity()) {
        if talk.turns.iter().all(|turn| !turn.terms.contains(term)) {
            new_idf += idf;
        }
    }
    let whole_idf: f32 = found.rarity().iter().sum();

    let mut signals = Signals::default();
    signals.flag(Signal::Base, true);
    signals.flag(Signal::FirstPrompt, talk.prompts == 0);
    signals.set(Signal::Prompts, (talk.prompts.min(MANY_PROMPTS) as f32).ln_1p());
    signals.set(Signal::Novelty, new_idf / whole_idf.max(f32::MIN_POSITIVE));
    signals.flag(Signal::Chore, query.is_chore());
    signals
}

/// Keeps `best` in falling order.
fn keep_best_few(best: &mut Vec<f32>, value: f32) {
    best.insert(best.partition_point(|known| *known >= value), value);
    best.truncate(BEST_FEW);
}

/// One good passage alone is less than three, so those that are missing count as nothing.
fn mean_of_few(best: &[f32]) -> f32 {
    best.iter().sum::<f32>() / BEST_FEW as f32
}

/// The words of a branch's name after its owner or kind. A trunk has none.
fn branch_terms(branch: Option<&str>) -> Vec<Term> {
    let name = branch.and_then(|name| name.rsplit('/').next());
    let mut words = terms::asked(name.unwrap_or(""));
    words.retain(|term| !terms::is_routine(term));
    words
}
