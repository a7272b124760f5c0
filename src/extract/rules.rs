//! The distiller that needs no model: it picks only statements that announce themselves.

use std::sync::LazyLock;

use regex::Regex;

use super::instructions;
use super::prompt::{Named, Proposal};
use super::sentences::{pattern, prose_lines};
use super::slice::Slice;
use crate::lang::{prose, reversal, spans, terms};
use crate::model::{ASSISTANT, Category, Part, Passage};

const CLAUDES_IMPORTANCE: f64 = 6.0;
const USERS_IMPORTANCE: f64 = 7.0;

const LONGEST: usize = 600;

static SETTLED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"\b(we|the team|the client)('ve| have| has| had)?( \w+ly| now| just| also)? (decided|agreed|settled on",
        r"|chose|opted)\b|\bthe decision (is|was)\b|^decision:",
        r"|\broot cause( of [ -~]{1,80})? (was|is|turned out)\b",
        r"|^root cause:|\b(was|were|is) caused by\b"
    ))
});

/// These count only from a person: an assistant says them all the time.
static INSTRUCTED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^(and |also,? |please |ok,? )*(remember( that\b|:|,)|keep in mind\b|note for the future\b",
        r"|for future reference\b|for the record\b)|\bfrom now on\b",
        r"|\bgoing forward\b|\bi('ve| have)? decided\b|\bwe('re| are) going with\b",
        r"|\bthe client (prefers|wants|requires|insists)\b",
        r"|^we (always|never|must never|must always)\b"
    ))
});

static UNSURE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"\b(maybe|perhaps|probably|possibly|likely|might|suspect|guess|unclear|unknown|not sure|not yet|i think",
        r"|let me|i'll|i will)\b",
        r"|\b(if|whether|unless|once|until|before|suppose|assuming|what|why|when|how) (we|i|the|it)('ve",
        r"| have)? (decided|agreed|chose|root cause|decision)",
        r"|^(if|suppose|imagine|say)\b",
        r"|\b(according to|as recalled|from memory|my memory|pbg)\b"
    ))
});

/// An assistant that says this is telling of something settled before.
static RETOLD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"\b(earlier|previously|last time|as you may recall)\b[ -~]{0,20}\b(we|decided|agreed|chose)\b",
        r"|\(source: |\bclaude-[a-z-]+://"
    ))
});

static REASON: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(because|the reason|reason:|that is because|that's because|this is because|otherwise)")
});

/// The number of a list's first item looks like the end of the sentence before it.
static LEADS_INTO_LIST: LazyLock<Regex> = LazyLock::new(|| pattern(r"\n\s*\d+\.$"));

pub fn propose(slice: &Slice) -> Vec<Proposal> {
    let mut proposals = Vec::new();
    for (at, passage) in slice.passages.iter().enumerate() {
        if is_taken_back(passage, &slice.passages[at + 1..]) {
            continue;
        }
        let proposal = |(quote, category, importance): (&str, Category, f64)| Proposal {
            text: quote.into(),
            quote: quote.into(),
            category: category.to_string(),
            importance: Some(importance),
            entities: names(quote),
            is_by_rules: true,
            ..Proposal::default()
        };
        let importance =
            if passage.speaker.as_deref() == Some(ASSISTANT) { CLAUDES_IMPORTANCE } else { USERS_IMPORTANCE };
        let announced = announced(passage);
        let mut found: Vec<_> = announced.iter().map(|quote| (*quote, category_of(quote), importance)).collect();
        if slice.distilling && slice.episode.is_some() && passage.part().is_users() {
            let instructions = instructions::given_in(passage).into_iter();
            let fresh = instructions
                .filter(|(quote, _)| announced.iter().all(|other| !other.contains(quote) && !quote.contains(other)));
            found.extend(fresh.map(|(quote, importance)| (quote, Category::Preference, importance)));
        }
        proposals.extend(found.into_iter().map(proposal));
    }
    // When there are too many, the later ones are the more likely to stand.
    proposals.drain(..proposals.len().saturating_sub(slice.limit));
    proposals
}

/// Of what the next exchange denies or withdraws, nobody can say that it was settled.
fn is_taken_back(passage: &Passage, later: &[Passage]) -> bool {
    let mut next = later.iter().skip_while(|turn| turn.part() != Part::Prompt);
    let Some(prompt) = next.next() else { return false };
    if passage.part().is_users() {
        return reversal::withdraws(&prompt.text);
    }
    let mut replies = next.take_while(|turn| turn.part() != Part::Prompt);
    reversal::denies(&prompt.text) || replies.any(|reply| reversal::admits_a_mistake(&reply.text))
}

fn category_of(announcement: &str) -> Category {
    let words = terms::plain_words(announcement);
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));
    match () {
        () if has(&["cause", "caused"]) => Category::Cause,
        () if has(&["decided", "agreed", "settled", "chose", "opted", "decision"])
            || announcement.contains("going with") =>
        {
            Category::Decision
        }
        () if spans::is_rule(announcement) => Category::Preference,
        () => Category::Quirk,
    }
}

/// The sentences of a passage that announce something settled, each with its reason if that follows.
pub fn announced(passage: &Passage) -> Vec<&str> {
    let (mut found, by_person) = (Vec::new(), passage.speaker.as_deref() != Some(ASSISTANT));
    for line in prose_lines(passage.prose()).filter(|_| !matches!(passage.part(), Part::Report | Part::Rewound)) {
        let sentences = prose::sentences(line);
        for (at, &(from, to)) in sentences.iter().enumerate().filter(|(_, (from, to))| to - from <= LONGEST) {
            let plain = line[from..to].replace('’', "'").replace("**", "");
            let is_quoted =
                |sign: &regex::Match| is_within_quotes(&format!("{}{}", &line[..from], &plain[..sign.start()]));
            let sign = SETTLED.find(&plain).or_else(|| INSTRUCTED.find(&plain).filter(|_| by_person));
            let announces = sign.is_some_and(|sign| !is_quoted(&sign));
            let telling = || terms::asked(&plain).iter().filter(|term| !terms::is_everyday(term)).count();
            if announces
                && !plain.ends_with(['?', ':'])
                && !UNSURE.is_match(&plain)
                && (by_person || !is_retold(&plain))
                && telling() >= 2
            {
                if LEADS_INTO_LIST.is_match(&plain) {
                    found.extend(Some(&line[from..]).filter(|with_list| with_list.len() <= LONGEST));
                    break;
                }
                let reason = sentences
                    .get(at + 1)
                    .filter(|(from, to)| REASON.is_match(&line[*from..*to]) && to - from < LONGEST);
                found.push(&line[from..reason.map_or(to, |(_, to)| *to)]);
            }
        }
    }
    found
}

/// Whether what follows this text stands between quotation marks.
fn is_within_quotes(before: &str) -> bool {
    before.matches(['"', '“', '”']).count() % 2 == 1
}

fn is_retold(sentence: &str) -> bool {
    RETOLD.is_match(sentence)
}

/// Runs of capitalised words that do not open a sentence.
fn names(text: &str) -> Vec<Named> {
    let mut names = Vec::new();
    for (from, to) in prose::sentences(text) {
        let words: Vec<_> = text[from..to].split_whitespace().skip(1).collect();
        let capital = |word: &str| {
            word.starts_with(char::is_uppercase) && word.contains(char::is_lowercase) && !word.starts_with("I'")
        };
        let runs = words
            .chunk_by(|a, b| capital(a) && capital(b) && a.ends_with(char::is_alphanumeric))
            .filter(|run| capital(run[0]));
        names.extend(runs.map(|run| {
            run.join(" ").trim_end_matches(|c: char| !c.is_alphanumeric()).trim_end_matches("'s").to_owned()
        }));
    }
    names.into_iter().map(|name| Named { name, kind: "Topic".into(), ..Named::default() }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn picked(speaker: &str, text: &str) -> Vec<String> {
        announced(&Passage { speaker: Some(speaker.into()), text: text.into(), ..Passage::default() })
            .into_iter()
            .map(String::from)
            .collect()
    }

    #[test]
    fn picks_what_announces_itself_with_its_reason() {
        let decision = "We decided to round tax per line in v2.1. The reason is the ledger.";
        assert_eq!(picked("user", &format!("Thanks. {decision} Please change it.")), [decision]);
        assert_eq!(picked("assistant", "Found it.\n\n**The root cause was** a stale Varnish key.").len(), 1);
        assert_eq!(picked("user", "remember that staging resets on Sundays").len(), 1);
    }

    #[test]
    fn leaves_questions_guesses_and_code() {
        for text in [
            "Have we decided which queue library to use?",
            "If we decided to drop Redis, sessions would break.",
            "We haven't decided on the queue library.",
            "The root cause is probably the Varnish key.",
            "```\n// we decided to round tax per line\n```",
            "> We decided to round tax per line.",
            "Remember that you can restart the container with ddev.",
            "We decided to do it.",
            "Earlier we decided to round tax per line for the ledger.",
            "We decided to round tax per line (claude-code-session://s1).",
        ] {
            assert_eq!(picked("assistant", text), [""; 0], "{text}");
        }
    }
}
