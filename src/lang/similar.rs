//! Whether two statements say the same thing.
//!
//! Only [`is_same_text`] is a fact, and only it may keep a text from being stored. The rest are guesses from English
//! wording, which may order what is said or put a pair before the user.

use std::collections::BTreeSet;

use unicode_normalization::UnicodeNormalization;

use super::terms::{self, Term, Terms};
use crate::base::text::{self, is_among};

/// Fewer telling terms than this can be shared by chance.
const FEWEST_IN_COMMON: usize = 3;

const NEGATIONS: &[&str] = &[
    "not", "no", "never", "t", "dont", "doesnt", "cant", "cannot", "wont", "isnt", "without", "neither", "nor", "none",
];

/// Little words that the index leaves out, though they can turn a statement round.
const PIVOTS: &[&str] = &[
    "before", "after", "above", "below", "over", "under", "off", "up", "down", "more", "less", "only", "all", "some",
    "must", "may", "or",
];

/// Signs that are part of what is said.
const SIGNS: &str = "<>=!≤≥≠‹›+−±#%$€£¥₹^~|";

/// Words that only frame a statement.
const FRAMING: &str = "decided decision agreed chose remember recall note noted memory earlier previously always please \
    going forward use uses using team root cause caused reason";

struct Statement {
    /// In order of first use.
    terms: Vec<Term>,
    /// Numbers, negations and other words in which any difference is a difference of meaning.
    marks: BTreeSet<String>,
}

impl Statement {
    fn of(text: &str) -> Self {
        let (framing, words) = (terms::asked(FRAMING), terms::plain_words(text));
        let mut seen = BTreeSet::new();
        let terms = terms::asked(text)
            .into_iter()
            .filter(|term| !framing.contains(term) && seen.insert(term.clone()))
            .collect();
        let numbers = text
            .split(|c: char| !(c.is_ascii_digit() || c == '.'))
            .map(|run| run.trim_matches('.'))
            .filter(|run| !run.is_empty());
        // What is denied, and where something comes from, can be swapped with the word beside it.
        let directed = words.iter().enumerate().filter_map(|(at, word)| {
            let kind =
                if NEGATIONS.contains(&word.as_str()) { "no" } else { Some("from").filter(|from| from == word)? };
            let next = words[at + 1..].iter().take(8).find_map(|word| terms::asked(word).pop());
            Some(format!("{kind} {}", next.unwrap_or_default()))
        });
        let pivots = words.iter().filter(|word| PIVOTS.contains(&word.as_str())).cloned();
        let symbols = text.split(|c| !SIGNS.contains(c)).filter(|run| !run.trim_matches('!').is_empty());
        // A flag or a negative number, in which even the case counts.
        let dashed = text
            .split([' ', '`', '(', '\n'])
            .map(|word| word.trim_end_matches(|c: char| !c.is_alphanumeric()))
            .filter(|word| word.starts_with('-'));
        // "US" and "IT" are names, though the index takes them for little words.
        let capitals = text
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| word.len() == 2 && word.bytes().all(|byte| byte.is_ascii_uppercase()))
            .filter(|word| terms::asked(word).is_empty() && text.contains(char::is_lowercase));
        let written = numbers.chain(symbols).chain(dashed).chain(capitals).map(String::from);
        let marks = written.chain(directed).chain(pivots).chain((1..=negations_in(&words)).map(|n| format!("not {n}")));
        Self { terms, marks: marks.collect() }
    }

    fn beyond(&self, other: &Self) -> Vec<&Term> {
        self.terms.iter().filter(|term| !other.terms.contains(term)).collect()
    }
}

/// What stems hide: who does it to whom, and whether it is over.
fn voice(text: &str) -> BTreeSet<String> {
    let (words, framing) = (terms::plain_words(text), |word: &str| is_among(word, FRAMING));
    let names_a_cause = words.iter().any(|word| word == "cause");
    let mark = |word: &String| match word.as_str() {
        "by" | "caused" => Some(word.clone()),
        "was" | "were" => (!names_a_cause).then(|| "was".to_owned()),
        _ => (word.ends_with("ed") && !framing(word)).then(|| word.clone()),
    };
    words.iter().filter_map(mark).collect()
}

/// Whether two texts differ at most in spacing, in a closing full stop, and in whether they begin with a capital.
pub fn is_same_text(a: &str, b: &str) -> bool {
    let plain = |text: &str| {
        let line = text::one_line(text);
        let mut letters = line.strip_suffix(['.', '。']).unwrap_or(&line).nfc();
        let first = letters.next().into_iter().flat_map(char::to_lowercase);
        first.chain(letters).collect::<String>()
    };
    plain(a) == plain(b)
}

/// They may be two wordings of one statement: they differ in framing and everyday words at most. Any other
/// word may be a name, and "A over B" is not "B over A", so order counts too.
pub fn seems_reworded(a: &str, b: &str) -> bool {
    if voice(a) != voice(b) {
        return false;
    }
    let (a, b) = (Statement::of(a), Statement::of(b));
    let (only_a, only_b) = (a.beyond(&b), b.beyond(&a));
    let extra: Vec<_> = only_a.iter().chain(&only_b).collect();
    let shared = |of: &Statement, with: &Statement| {
        of.terms.iter().filter(|term| with.terms.contains(term)).cloned().collect::<Vec<_>>()
    };
    // A word on each side is a swap, as of "add" for "remove".
    let slight = (only_a.is_empty() || only_b.is_empty())
        && extra.iter().all(|term| terms::is_everyday(term))
        && extra.len() * 4 <= a.terms.len();
    !a.terms.is_empty() && a.marks == b.marks && slight && shared(&a, &b) == shared(&b, &a)
}

/// Whether `said` adds nothing to `known`.
pub fn restates(said: &str, known: &str) -> bool {
    let (said, known) = (Statement::of(said), Statement::of(known));
    let negated = |statement: &Statement| statement.marks.contains("not 1");
    let adds = !said.beyond(&known).is_empty();
    said.terms.len() >= 2
        && !adds
        && said.marks.is_subset(&known.marks)
        && (negated(&said) == negated(&known) || known.terms.len() > 2 * said.terms.len())
}

/// Whether `known` has this `share` of the telling `terms`, and all their numbers. It decides what is worth saying
/// once more, and never what is kept.
pub fn is_mostly_within(terms: &Terms, known: &Terms, share: f32) -> bool {
    let mut telling = 0;
    let mut held = 0;
    for term in terms {
        let is_known = known.contains(term);
        if !is_known && term.starts_with(|c: char| c.is_ascii_digit()) {
            return false;
        }
        if !terms::is_everyday(term) {
            telling += 1;
            held += usize::from(is_known);
        }
    }
    held >= FEWEST_IN_COMMON && held as f32 >= share * telling as f32
}

pub fn negations(text: &str) -> usize {
    negations_in(&terms::plain_words(text))
}

fn negations_in(words: &[String]) -> usize {
    words.iter().filter(|word| NEGATIONS.contains(&word.as_str())).count()
}

/// The words of a statement that say what it is about.
pub fn subjects(text: &str) -> BTreeSet<Term> {
    Statement::of(text).terms.into_iter().filter(|term| !terms::is_everyday(term)).collect()
}

/// Whether two texts are so alike, without being the same, that someone should look at them side by side.
pub fn may_contradict(a: &str, b: &str) -> bool {
    seems_opposed(a, b) || (seems_reworded(a, b) && !is_same_text(a, b))
}

/// The same without those that seem to say one thing.
pub fn seems_opposed(a: &str, b: &str) -> bool {
    (at_odds(a, b) || turns_down(a, b) || turns_down(b, a)) && !is_same_text(a, b)
}

/// Alike in nearly every word, apart from a number, a name or a denial.
fn at_odds(a: &str, b: &str) -> bool {
    let (first, second) = (Statement::of(a), Statement::of(b));
    let (only_first, only_second) = (first.beyond(&second).len(), second.beyond(&first).len());
    let shared = first.terms.len() - only_first;
    // A short statement needs a plainer sign: a denial, or another thing to use for the same job.
    let used = |text: &str| {
        let words = terms::plain_words(text);
        words
            .iter()
            .position(|word| word == "use" || word == "uses")
            .and_then(|at| terms::asked(words.get(at + 1)?).pop())
    };
    let uses_another =
        || used(a).zip(used(b)).is_some_and(|(a, b)| !second.terms.contains(&a) && !first.terms.contains(&b));
    let clashes = match shared {
        0 => false,
        3.. => first.marks != second.marks || only_first + only_second == 2,
        _ if negations(a) != negations(b) => shared == 2,
        _ => uses_another() && negations(a) == 0,
    };
    clashes && only_first <= 1 && only_second <= 1
}

/// Whether `one` says to use something in place of what `other` asks for, as in "use pnpm instead of npm".
fn turns_down(one: &str, other: &str) -> bool {
    let refused = |text: &str| {
        let words = format!(" {} ", terms::plain_words(text).join(" "));
        let after = [" instead of ", " rather than ", " not ", " t use ", " never use "]
            .iter()
            .filter_map(|sign| words.split_once(sign));
        after.filter_map(|(_, rest)| terms::asked(rest.split(' ').next()?).pop()).collect::<BTreeSet<_>>()
    };
    let asks = |text: &str| terms::plain_words(text).iter().any(|word| word == "use");
    asks(one) && asks(other) && refused(one).difference(&refused(other)).any(|term| subjects(other).contains(term))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_spacing_and_a_sentences_ends_make_no_difference() {
        assert!(is_same_text("Caf\u{e9} opens  at\nsix.", "cafe\u{301} opens at six"));
        for (a, b) in [("Run it with -v.", "Run it with -V."), ("Opt in.", "Opt out."), ("Mit Steuer", "Ohne Steuer")] {
            assert!(!is_same_text(a, b), "{a}");
        }
    }

    #[test]
    fn short_statements_clash_by_a_denial_or_by_another_thing_for_the_same_job() {
        assert!(at_odds("Deploys are allowed on Fridays.", "Never deploy on Fridays."));
        assert!(at_odds("We use yarn for installs.", "We use pnpm for installs."));
        assert!(!at_odds("We use DHL for Germany.", "We use DHL for France."));
        assert!(!at_odds("Never use yarn for installs.", "We use pnpm for installs."));
    }

    #[test]
    fn a_number_a_name_or_a_not_makes_a_different_statement() {
        let rule = "We decided that the exporter retries the Stripe webhook 3 times before paging Ana.";
        assert!(seems_reworded(rule, "The exporter retries Stripe webhooks 3 times before paging Ana"));
        assert!(seems_reworded("Do NOT deploy from the main branch! 🚀", "Do not deploy from main branch."));
        for other in [
            rule.replace('3', "4"),
            rule.replace('3', "3.5"),
            rule.replace("Stripe", "adyen"),
            rule.replace("retries", "never retries"),
            rule.replace("retries", "doesn't retry"),
            rule.replace("before", "after"),
            rule.replace("Stripe", "x").replace("Ana", "Stripe").replace(" x ", " Ana "),
        ] {
            assert!(!seems_reworded(rule, &other), "{other}");
        }
        for (one, other) in [
            ("PHP >= 8.2", "PHP < 8.2"),
            ("C++", "C#"),
            ("a host in the US", "a host in IT"),
            ("no cache and a queue", "a cache and no queue"),
            ("offset 5", "offset -5"),
            ("a job that is blocked by Solr", "a job that blocked Solr"),
            ("Ana, who works at Adyen", "Ana, who worked at Adyen"),
            ("Solr, which uses the outage", "Solr, which caused the outage"),
            ("$50", "€50"),
            ("rsync -v", "rsync -V"),
            ("Friday or Monday", "Friday and Monday"),
            ("stock from Akeneo to Magento", "stock to Akeneo from Magento"),
        ] {
            assert!(
                !seems_reworded(&format!("The importer needs {one}."), &format!("The importer needs {other}.")),
                "{one}"
            );
        }
        assert!(at_odds(rule, &rule.replace('3', "4")) && !at_odds(rule, "The exporter is written in Go."));
    }
}
