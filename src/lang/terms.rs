//! Turns text into index terms, the same way for what is stored and what is asked.
//!
//! Changing what this yields changes the stored index, so it needs a migration that rebuilds it.

use std::cell::RefCell;
use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};
use rust_stemmers::{Algorithm, Stemmer};
use smol_str::SmolStr;
use unicode_normalization::UnicodeNormalization;

use crate::base::text;

/// Nearly every term is short enough to need no memory of its own.
pub type Term = SmolStr;

pub type Terms = HashSet<Term>;

/// In bytes.
const LONGEST_ASSENT: usize = 120;

const MAX_TERM: usize = 48;

const MAX_CACHED_WORDS: usize = 100_000;

static STOP_WORDS: LazyLock<HashSet<&str>> =
    LazyLock::new(|| include_str!("words/stop.txt").split_whitespace().collect());

static EVERYDAY: LazyLock<HashSet<&str>> = LazyLock::new(|| stems(include_str!("words/everyday.txt")));

static ROUTINE: LazyLock<HashSet<&str>> = LazyLock::new(|| stems(include_str!("words/routine.txt")));

thread_local! {
    /// Stemming is most of the cost of indexing, and most words come again and again.
    static KNOWN_WORDS: RefCell<HashMap<SmolStr, Known>> = RefCell::default();
}

/// A word's terms. Nearly every word has one, which then lies beside it in memory.
enum Known {
    One(Term),
    Others(Box<[Term]>),
}

/// To stem a list would take a tenth of a hook's time, so it has the stems. One that is no word has its word beside it: `issu/issue`.
fn stems(list: &str) -> HashSet<&str> {
    list.split_ascii_whitespace().map(|entry| entry.split_once('/').map_or(entry, |(stem, _)| stem)).collect()
}

/// Whether a term is so usual in talk about any code that it says nothing of the subject.
pub fn is_everyday(term: &str) -> bool {
    EVERYDAY.contains(term) || (term.len() <= 2 && term.bytes().all(|byte| byte.is_ascii_digit()))
}

pub fn is_stop_word(word: &str) -> bool {
    STOP_WORDS.contains(word)
}

/// Whether a term belongs to the chores of any project: committing, testing, opening a pull request.
pub fn is_routine(term: &str) -> bool {
    is_everyday(term) || ROUTINE.contains(term)
}

/// Whether a text only agrees, thanks or says to go on, in any of the languages that the lists hold.
pub fn is_assent(text: &str) -> bool {
    // One language's filler is another's name, as in "why ES?".
    if text.len() > LONGEST_ASSENT || text.trim_end().ends_with(['?', '？']) {
        return false;
    }
    let text = text.to_lowercase();
    let listed = |word: &str| include_str!("words/assent.txt").split_ascii_whitespace().any(|known| known == word);
    let only_phrases = |word: &str| {
        let phrases = include_str!("words/assent-unspaced.txt").split_ascii_whitespace();
        phrases.fold(word.to_owned(), |rest, phrase| rest.replace(phrase, "")).is_empty()
    };
    let is_choice = |word: &str| word.len() <= 1 || (word.len() == 2 && word.bytes().all(|byte| byte.is_ascii_digit()));
    let is_break = |c: char| !c.is_alphanumeric() && !unicode_normalization::char::is_combining_mark(c);
    text.split(is_break).all(|word| {
        is_choice(word)
            || STOP_WORDS.contains(word)
            || if word.contains(is_unspaced) { only_phrases(word) } else { listed(word) }
    })
}

/// The terms to index a text under, with repeats.
pub fn indexed(text: &str) -> Vec<Term> {
    analyse(text, true)
}

/// The terms to look up for a query, in order, with repeats.
pub fn asked(text: &str) -> Vec<Term> {
    analyse(text, false)
}

/// The same without order or repeats.
pub fn distinct(text: &str) -> Terms {
    asked(text).into_iter().collect()
}

/// The text's words in lower case and without accents.
pub fn plain_words(text: &str) -> Vec<String> {
    fold(text).split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

/// Whether one of the text's plain words is in a list of words with spaces between them.
pub fn has_any(text: &str, list: &str) -> bool {
    plain_words(text).iter().any(|word| text::is_among(word, list))
}

fn analyse(text: &str, for_index: bool) -> Vec<Term> {
    let folded;
    let text = if text.is_ascii() {
        text
    } else {
        folded = fold(text);
        &folded
    };
    let mut terms = Vec::with_capacity(text.len() / 8);
    KNOWN_WORDS.with_borrow_mut(|known| {
        if known.len() > MAX_CACHED_WORDS {
            known.clear();
        }
        for run in text.split(|c: char| !(c.is_alphanumeric() || c == '_')).filter(|run| !run.is_empty()) {
            if let Some(cached) = known.get(run) {
                match cached {
                    Known::One(term) => terms.push(term.clone()),
                    Known::Others(others) => terms.extend_from_slice(others),
                }
            } else if run.contains(is_unspaced) {
                unspaced_terms(run, for_index, &mut terms);
            } else {
                let fresh = word_terms(run);
                terms.extend_from_slice(&fresh);
                if run.len() <= MAX_TERM {
                    let fresh = <[Term; 1]>::try_from(fresh)
                        .map_or_else(|all| Known::Others(all.into()), |[one]| Known::One(one));
                    known.insert(run.into(), fresh);
                }
            }
        }
    });
    terms
}

/// Drops accents and folds full-width and other compatibility forms. Kana keep their voicing marks.
fn fold(text: &str) -> String {
    // Latin accents, then the vowel points of Hebrew and Arabic, which most people leave out, and Arabic's filler.
    let is_optional = |c: &char| matches!(c, '\u{300}'..='\u{36f}' | '\u{5b0}'..='\u{5bd}' | '\u{5c1}' | '\u{5c2}' | '\u{64b}'..='\u{65f}' | '\u{670}' | '\u{640}');
    let mut folded = String::with_capacity(text.len());
    for word in text.split_inclusive(' ') {
        if word.is_ascii() {
            folded.push_str(word);
        } else {
            folded.extend(word.nfkd().filter(|c| !is_optional(c)).nfc());
        }
    }
    folded.replace('ß', "ss")
}

/// `getQuote` and `get_quote` both give `get`, `quote` and `getquote`.
fn word_terms(word: &str) -> Vec<Term> {
    let mut parts: Vec<_> = word.split('_').flat_map(camel_parts).map(str::to_lowercase).collect();
    if parts.len() > 1 {
        parts.push(parts.concat());
    }
    parts.iter().filter(|part| !STOP_WORDS.contains(part.as_str())).map(|part| stem(text_head(part)).into()).collect()
}

fn text_head(word: &str) -> &str {
    text::cut(word, MAX_TERM)
}

fn stem(word: &str) -> String {
    Stemmer::create(Algorithm::English).stem(word).into_owned()
}

fn camel_parts(word: &str) -> Vec<&str> {
    let letters: Vec<_> = word.char_indices().collect();
    let (mut parts, mut from) = (Vec::new(), 0);
    for (n, &(at, letter)) in letters.iter().enumerate().skip(1) {
        let lower_at = |n: usize| letters.get(n).is_some_and(|(_, c)| c.is_lowercase());
        // The second case ends an acronym, as in `HTTPServer`, but leaves `URLs` whole.
        if letter.is_uppercase() && (lower_at(n - 1) || (lower_at(n + 1) && lower_at(n + 2))) {
            parts.push(&word[from..at]);
            from = at;
        }
    }
    parts.push(&word[from..]);
    parts.retain(|part| !part.is_empty());
    parts
}

fn is_hiragana(c: char) -> bool {
    ('\u{3040}'..='\u{309f}').contains(&c)
}

/// Scripts whose words are not set apart by spaces, or carry their particles with them.
pub fn is_unspaced(c: char) -> bool {
    // Thai and Lao, Burmese, Khmer, then Japanese, Chinese and Korean.
    matches!(c, '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{20000}'..='\u{2fa1f}')
}

/// Overlapping pairs stand in for words. Single characters are indexed too, for a query of one.
fn unspaced_terms(run: &str, for_index: bool, terms: &mut Vec<Term>) {
    let letters: Vec<_> = run.chars().collect();
    for part in letters.chunk_by(|a, b| is_unspaced(*a) == is_unspaced(*b)) {
        let term = |letters: &[char]| Term::from(letters.iter().collect::<String>());
        if !is_unspaced(part[0]) {
            terms.extend(word_terms(&term(part)));
            continue;
        }
        // Between other characters, hiragana is nearly always grammar.
        let all_kana = part.iter().all(|c| is_hiragana(*c));
        for word in part.split(|c| !all_kana && is_hiragana(*c)) {
            terms.extend(word.windows(2).map(term));
            if for_index || word.len() == 1 {
                terms.extend(word.chunks(1).filter(|one| !is_hiragana(one[0])).map(term));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lists_have_each_words_stem() {
        let lists = [include_str!("words/everyday.txt"), include_str!("words/routine.txt")];
        let mut wrong = Vec::new();
        for entry in lists.iter().flat_map(|list| list.split_whitespace()) {
            let (listed, word) = entry.split_once('/').unwrap_or((entry, entry));
            wrong.extend((stem(word) != listed).then(|| format!("{}/{word}", stem(word))));
        }
        assert!(wrong.is_empty(), "write these as: {}", wrong.join(" "));
    }

    #[test]
    fn a_go_ahead_is_known_in_many_languages() {
        for text in [
            "yes, go on",
            "2",
            "ja, bitte mach weiter",
            "oui, vas-y",
            "да, продолжай",
            "可以,继续吧",
            "はい、お願いします",
            "네, 계속 진행해 주세요",
            "ได้เลยครับ",
            "हाँ, जारी रखो",
            "👍",
        ] {
            assert!(is_assent(text), "{text}");
        }
        for text in ["fix the review comments", "yes, use Redis", "发票的税额怎么取整", "mach den Lagerabgleich"]
        {
            assert!(!is_assent(text), "{text}");
        }
    }

    #[test]
    fn a_query_finds_the_ways_programmers_write_it() {
        for (stored, query) in [
            ("calls getQuoteTotals()", "quote total"),
            ("get_quote_totals", "getQuoteTotals"),
            ("parseHTTPServerURLs", "http server url"),
            ("in src/billing/tax_rules.py:41", "tax_rules.py"),
            ("SQLSTATE[HY000]: ECONNRESET", "econnreset hy000"),
            ("Le café de la Straße", "CAFE strasse"),
            ("税金は行ごとに丸める", "税金"),
            ("我们决定用Redis做缓存", "缓存 redis"),
            ("データベースの移行", "ﾃﾞｰﾀﾍﾞｰｽを移行する"),
            ("发票的税率", "税"),
            ("ระบบคำนวณภาษีแยกตามรายการ", "ภาษี"),
        ] {
            let (index, wanted) = (indexed(stored), asked(query));
            assert!(!wanted.is_empty() && wanted.iter().all(|term| index.contains(term)), "{wanted:?} in {index:?}");
        }
    }
}
