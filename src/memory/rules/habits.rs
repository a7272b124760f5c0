//! Finds close repeats among the user's sentences without a model. It only proposes.

use foldhash::{HashMap, HashSet};

use super::typed::Sentence;
use crate::lang::terms::{self, Term};
use crate::lang::{similar, spans};

/// The cosine, with terms weighted by IDF, from which two sentences are close.
const CLOSE: f32 = 0.42;

/// Two conversations make a habit only if their sentences are this close. Each further one lowers that bar.
const NEARLY_THE_SAME: f32 = 0.75;

/// In IDF. More words in common than this make no better habit.
const MOST_TELLING: f32 = 12.0;

/// What a term weighs that no other sentence has, as against its IDF. It is mostly the matter at hand.
const UNSHARED: f32 = 0.3;

/// One term in common is enough between questions of this few, as in "does it need tests?".
const FEW_TERMS: usize = 3;

/// A sentence with its close repeats, itself included, each with its cosine.
pub struct Habit {
    pub model: usize,
    pub repeats: Vec<(usize, f32)>,
}

/// The likeliest first. No sentence is part of two.
pub fn among(sentences: &[Sentence], most: usize) -> Vec<Habit> {
    let manners: Vec<_> = sentences.iter().map(|sentence| Manner::of(&sentence.text)).collect();
    let index = Index::of(sentences);
    let mut candidates = with_repeats(sentences, &index);
    let mut habits = Vec::new();
    while habits.len() < most {
        let mut scored: Vec<_> =
            candidates.into_iter().map(|one| (worth(sentences, &manners, &index, &one), one)).collect();
        scored.retain(|(worth, _)| *worth > 0.0);
        scored.sort_by(|a, b| a.0.total_cmp(&b.0));
        let Some((_, best)) = scored.pop() else { break };
        let taken: HashSet<_> = best.repeats.iter().map(|(at, _)| *at).collect();
        candidates = scored.into_iter().map(|(_, one)| one).filter(|one| !taken.contains(&one.model)).collect();
        for candidate in &mut candidates {
            candidate.repeats.retain(|(at, _)| !taken.contains(at));
        }
        habits.push(best);
    }
    habits
}

/// For each term, the places of the sentences that have it.
struct Index<'a> {
    holders: HashMap<&'a Term, Vec<usize>>,
    sentences: usize,
}

impl<'a> Index<'a> {
    fn of(sentences: &'a [Sentence]) -> Self {
        let mut holders: HashMap<&Term, Vec<usize>> = HashMap::default();
        for (at, sentence) in sentences.iter().enumerate() {
            sentence.terms.iter().for_each(|term| holders.entry(term).or_default().push(at));
        }
        Self { holders, sentences: sentences.len() }
    }

    fn idf(&self, term: &Term) -> f32 {
        (1.0 + self.sentences as f32 / self.holders[term].len() as f32).ln()
    }
}

fn with_repeats(sentences: &[Sentence], index: &Index) -> Vec<Habit> {
    let holders = &index.holders;
    let weight = |term: &Term| index.idf(term).powi(2) * if holders[term].len() == 1 { UNSHARED } else { 1.0 };
    let norms: Vec<_> = sentences.iter().map(|one| one.terms.iter().map(weight).sum::<f32>().sqrt()).collect();
    let mut habits = Vec::new();
    for (model, sentence) in sentences.iter().enumerate() {
        let mut shared: HashMap<usize, (usize, f32)> = HashMap::default();
        for term in &sentence.terms {
            let weight = weight(term);
            for other in &holders[term] {
                let (count, sum) = shared.entry(*other).or_default();
                *count += 1;
                *sum += weight;
            }
        }
        let mut repeats = Vec::new();
        for (other, (count, sum)) in shared {
            // Sums in another order differ in their last digits, which must not decide between equals.
            let cosine = (1000.0 * sum / norms[model] / norms[other]).round() / 1000.0;
            let are_terse = [sentence, &sentences[other]].into_iter().all(is_a_terse_check);
            if cosine >= CLOSE && (count > 1 || are_terse) {
                repeats.push((other, cosine));
            }
        }
        repeats.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        habits.push(Habit { model, repeats });
    }
    habits
}

fn is_a_terse_check(sentence: &Sentence) -> bool {
    sentence.terms.len() <= FEW_TERMS && sentence.text.ends_with('?')
}

/// How a sentence is meant.
#[derive(Clone, Copy, PartialEq)]
enum Manner {
    /// It tells or wonders about the matter at hand.
    Remark,
    Request,
    /// It corrects or reminds.
    Reminder,
}

impl Manner {
    fn of(text: &str) -> Self {
        let words = terms::plain_words(text);
        let has = |list: &str| words.iter().any(|word| crate::base::text::is_among(word, list));
        if has("why how what where which who") {
            Self::Remark
        } else if spans::is_rule(text) || has("remember sure again instead forget forgot") {
            Self::Reminder
        } else if spans::is_request(text) || spans::is_order(text) || spans::is_question(text) || has("please") {
            Self::Request
        } else if similar::negations(text) > 0 {
            Self::Reminder
        } else {
            Self::Remark
        }
    }

    fn weight(self) -> f32 {
        match self {
            Self::Remark => 0.5,
            Self::Request => 1.0,
            Self::Reminder => 1.2,
        }
    }
}

/// A habit comes back on many days, in much the same telling words, and asks for something. 0 if it is none.
fn worth(sentences: &[Sentence], manners: &[Manner], index: &Index, habit: &Habit) -> f32 {
    let mut conversations = HashSet::default();
    conversations.insert(sentences[habit.model].conversation);
    // The closest repeat in each other conversation.
    let repeats: Vec<_> =
        habit.repeats.iter().filter(|(at, _)| conversations.insert(sentences[*at].conversation)).collect();
    let count = repeats.len() as f32;
    let closeness = repeats.iter().map(|(_, cosine)| cosine).sum::<f32>() / count;
    if repeats.is_empty() || closeness < CLOSE + (NEARLY_THE_SAME - CLOSE) / count {
        return 0.0;
    }
    let days: HashSet<_> = repeats.iter().map(|(at, _)| sentences[*at].time.date()).collect();
    let spread = (days.len() as f32 + count) / 2.0;
    let is_common = |term: &&Term| {
        2 * repeats.iter().filter(|(at, _)| sentences[*at].terms.contains(*term)).count() > repeats.len()
    };
    let common = sentences[habit.model].terms.iter().filter(is_common);
    let telling: f32 = common.map(|term| index.idf(term) * if terms::is_routine(term) { 0.5 } else { 1.0 }).sum();
    let manner = repeats.iter().map(|(at, _)| manners[*at].weight()).sum::<f32>() / count;
    (1000.0 * spread * closeness * telling.min(MOST_TELLING).sqrt() * manner * manners[habit.model].weight()).round()
}
