//! Finds the corrections and standing instructions that users type in passing: "no, use X",
//! "don't…", "always…", "I told you…". Each opens later conversations, so doubt means no.

use std::sync::LazyLock;

use regex::Regex;

use super::sentences::{pattern, prose_lines};
use crate::lang::{prose, terms};
use crate::model::{Part, Passage};

/// In bytes. A longer prompt is a specification or a paste, whose orders are for one task.
const LONGEST_PROMPT: usize = 900;

const LONGEST_SENTENCE: usize = 300;

/// The importance of an instruction that says that it lasts, and of one that may.
const LASTING: f64 = 7.0;

pub const PASSING: f64 = 5.0;

/// Little words that may come before the instruction itself.
const LEAD: &str = r"^(\d+[.)] )?((and|also|but|so|ok|okay|oh|please|pls|no+|nope|nah|yeah|yes|wait|actually|again|just|btw|hey|stop|thanks|(remember|note) this( for [a-z ]{1,20})?:)[,.!: -]+)*";

static STANDING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r"{LEAD}((you |we )?(should |must )?(always|never) |(don'?t|do not) (ever|forget to) |remember (not )?to |stop (adding|using|writing|putting|asking|making|creating|committing|pushing|changing) |in (the )?future,? |next time,? )|[,;:-] (please )?(always|never) (use|run|add|put|write|commit|push|edit|keep|ask|check|create|include)\b|\bi('ve| have)? (already |just )?(told|asked) you\b|\b(as|like) i (said|told you)\b|\bhow many times do i\b|\bi (always|generally|usually) prefer\b|{LEAD}(forget|drop|ignore|scrap) (the|my|that) (rule|preference)\b|{LEAD}(you|we) no longer (need|have) to\b|\bi (never|always) want\b|\bi don'?t ever want\b"
    ))
});

static CORRECTING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r"^(no+|nope|nah|wrong|actually|please)[,.!: -]+(please |just |we |you should )?(use|prefer) |\bi (much )?prefer\b|\b(no need to|you can stop|take (that|it) back)\b|{LEAD}((don'?t|do not|avoid|prefer) |we (don'?t|do not) (use|commit|allow|push)|you should(n'?t| not) |i (don'?t|do not) want you to |(we )?use [ -~]{{2,60}}\b(instead|not|rather than)\b)"
    ))
});

/// Signs that it is for this moment only, or tells of a fault and is no instruction at all.
static FOR_NOW: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"\b(yet|for now|for the next|right now|this time|today|for the moment|this one|never ?mind|let'?s see)\b",
        r"|\b(first|second|third|last|other|former|latter) (option|one|approach|way)\b",
        r"|(^|\w )(always|never) (\w*[a-rt-z]s|worked|failed|happened|seen|heard|saw|got|had|did|the)\b"
    ))
});
/// Signs that a correction which does not say that it lasts is for the matter at hand.
static AT_HAND: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"\b(here|anything)\b|\b(use|option|prefer) (\d|[a-d]\b)",
        r"|\b(don'?t|do not) (worry|bother|know|think|care|mind|understand|see|remember|we|you|i|have|need)\b"
    ))
});
/// A word that points at something which a later conversation cannot see.
static POINTING: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b(it|this|these|those|them)\b|\bthat[.! ]*$"));

/// The instructions in a turn of the user's, each with its importance.
pub fn given_in(turn: &Passage) -> Vec<(&str, f64)> {
    if turn.text.len() > LONGEST_PROMPT && turn.part() == Part::Prompt {
        return Vec::new();
    }
    // The reason for refusing a command points at that command, so the two are kept together.
    if let Some((_, reason)) = turn.text.split_once(" → ").filter(|(refused, _)| refused.starts_with("Refused `"))
        && reason.len() <= LONGEST_SENTENCE
        && STANDING.is_match(reason)
        && !FOR_NOW.is_match(reason)
    {
        return vec![(&turn.text, LASTING)];
    }
    // Of an answer, what stands before the arrow is the agent's.
    let own = prose_lines(&turn.text).flat_map(str::lines);
    let mut found = Vec::new();
    for line in own.map(|line| line.rsplit(" → ").next().unwrap_or(line)) {
        let sentences = prose::sentences(line);
        for (at, &(from, to)) in sentences.iter().enumerate() {
            // "No. Use X" is one correction.
            let refusal =
                at.checked_sub(1).map(|before| sentences[before]).filter(|(from, to)| to - from <= "Nope.".len());
            let from = refusal.map_or(from, |(from, _)| from);
            found.extend(importance(&line[from..to]).map(|importance| (&line[from..to], importance)));
        }
    }
    found
}

/// An instruction without the little words before it.
pub fn without_lead(instruction: &str) -> &str {
    static OPENING: LazyLock<Regex> = LazyLock::new(|| pattern(LEAD));
    &instruction[OPENING.find(instruction).map_or(0, |lead| lead.end())..]
}

fn importance(sentence: &str) -> Option<f64> {
    let plain = sentence.replace('’', "'");
    if plain.len() > LONGEST_SENTENCE || plain.ends_with(['?', ':']) || FOR_NOW.is_match(&plain) {
        return None;
    }
    let terms = terms::asked(&plain);
    let subjects = terms.iter().filter(|term| !terms::is_everyday(term)).count();
    let opening = without_lead(&plain).split([',', ';']).find(|clause| prose::word_count(clause) > 2).unwrap_or(&plain);
    let points = POINTING.is_match(opening) && (subjects < 4 || !STANDING.is_match(&plain));
    match () {
        () if points || terms.len() < 2 => None,
        () if STANDING.is_match(&plain) && (subjects >= 1 || terms.len() >= 3) => Some(LASTING),
        () => (CORRECTING.is_match(&plain) && !AT_HAND.is_match(&plain) && (subjects >= 1 || terms.len() >= 3))
            .then_some(PASSING),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(text: &str) -> Vec<String> {
        let turn = Passage { text: text.into(), part: Some(Part::Prompt), ..Passage::default() };
        given_in(&turn).into_iter().map(|(quote, _)| quote.to_owned()).collect()
    }

    #[test]
    fn takes_corrections_as_people_type_them() {
        for typed in [
            "no, use pnpm",
            "No. Use the staging bucket for fixtures",
            "don’t add comments to generated files",
            "please dont mock the database in integration tests",
            "always run the linter before committing",
            "never push to main",
            "I told you to keep migrations reversible",
            "and remember to use pagination",
            "use ripgrep instead of find",
            "stop adding emojis to commit messages",
            "no, use uv",
            "never commit anything without asking me",
            "always use tabs here, never spaces",
            "I told you we don't have a staging server, use the preview env",
            "never embed fonts in invoices",
            "Remember this: always run the linter",
        ] {
            assert_eq!(found(typed), [typed]);
        }
        assert_eq!(
            found("The basket is slow. Don't touch the vendor folder. Thanks"),
            ["Don't touch the vendor folder."]
        );
    }

    #[test]
    fn leaves_what_is_for_this_moment_only() {
        for typed in [
            "don't commit yet",
            "don't worry about the flaky ledger test",
            "never mind, we'll look at the ledger later",
            "don't check this in",
            "don't change anything, just let me know",
            "But don't we have a base commit in those sessions?",
            "no, use that",
            "use the reviewer on the basket",
            "the importer always crashes on Mondays",
            "no, use the second option",
            "no, use 30 seconds",
            "Stop running the dev server",
            "always fails on CI in the basket spec",
        ] {
            assert_eq!(found(typed), [""; 0], "{typed}");
        }
    }
}
