//! Whether some words of a prompt may have been pasted. A paste has no markup, so this goes by where they stand.
//! It is a guess, which only keeps words from becoming a standing rule.

use super::terms::{self, has_any};
use super::{prose, spans, voice};
use crate::base::text::is_among;

/// In bytes. Someone who pastes more than this writes their own words before it or after it.
const LONG_PROMPT: usize = 500;

/// In words. What stands before a colon is a mere label up to this length, as "One more thing" is.
const LONGEST_LABEL: usize = 3;

/// Words by which a line points at what is beside it. The last ones do so whatever the line ends in.
const POINTING: &str = "this these here following below above";
const POINTING_PLAINLY: &str = "following below";

/// Words that say outright that another's text follows: what is to be done with it, or what it is.
const HANDING_OVER: &str = "translate summarise summarize proofread says said wrote";
const OF_A_TEXT: &str = "mail email ticket letter message readme prompt";

/// Words by which people go on in their own voice.
const GOING_ON: &str = "and also btw oh";

pub fn may_hold(prompt: &str, words: &str) -> bool {
    let own = voice::untagged(prompt);
    let own = own.trim();
    let Some(start) = own.find(words.trim()) else { return false };
    let line_start = own[..start].rfind('\n').map_or(0, |at| at + 1);
    let line_end = own[start..].find('\n').map_or(own.len(), |at| start + at);
    let (above, line, below) = (&own[..line_start], &own[line_start..line_end], &own[line_end..]);

    let closing = below.rsplit_once("\n\n").map(|(_, last)| last);
    if closing.is_some_and(|last| last.ends_with('?') && has_any(last, POINTING))
        || is_in_a_letter(above, below)
        || [line].into_iter().chain(above.lines()).any(is_of_a_log)
    {
        return true;
    }
    let Some(lead) = above.lines().next() else { return is_reported_in(line, start) };
    if has_any(lead, "my our") && has_any(lead, "rules preferences conventions") {
        return false;
    }
    let is_last = below.is_empty();
    if is_last && terms::plain_words(line).first().is_some_and(|word| is_among(word, GOING_ON)) {
        return false;
    }
    // A whole sentence, as "Update the README." is, leads into nothing.
    let stands_apart = lead.ends_with('.') && start == line_start;
    if hands_over(lead)
        || (has_any(lead, OF_A_TEXT) && !stands_apart)
        || above.lines().any(|line| line.starts_with('#'))
    {
        return true;
    }
    let is_own_list = lead.ends_with(':') && above.lines().skip(1).chain([line]).all(is_an_item_or_empty);
    let reproaches = has_any(lead, "why") && has_any(lead, "you");
    let follows_the_paste = is_last && above.matches("\n\n").count() > 1;
    if is_own_list || reproaches || follows_the_paste {
        return false;
    }
    let points = has_any(lead, POINTING) && !stands_apart && (!is_last || lead.ends_with(['?', ':']));
    let leads_in = points || has_any(lead, POINTING_PLAINLY);
    leads_in || (!is_last && own.len() > LONG_PROMPT)
}

/// Whether the words at `start` of a prompt's first line follow a colon that hands over to another text.
fn is_reported_in(line: &str, start: usize) -> bool {
    let Some((lead, rest)) = line.split_once(": ") else { return false };
    if spans::is_rule(lead) || has_any(lead, "rules preferences conventions") {
        return false;
    }
    // Someone who goes on with their own sentence does so in lower case.
    let is_no_label = start > lead.len() && prose::word_count(lead) > LONGEST_LABEL;
    hands_over(lead) || (rest.starts_with(char::is_uppercase) && (has_any(lead, OF_A_TEXT) || is_no_label))
}

fn hands_over(lead: &str) -> bool {
    has_any(lead, HANDING_OVER) && !terms::plain_words(lead).windows(2).any(|pair| pair == ["i", "said"])
}

/// A greeting, in any language, is a few words and a comma. Users greet the agent too, but do so first, and do not sign.
fn is_in_a_letter(above: &str, below: &str) -> bool {
    let greets = |line: &str| line.trim_end().ends_with(',') && prose::word_count(line) <= 4;
    let is_formal = |line: &str| ["From: ", "Subject: ", "Dear "].iter().any(|opening| line.starts_with(opening));
    above.lines().any(is_formal) || above.lines().skip(usize::from(below.is_empty())).any(greets)
}

/// It opens with a time of day, as the lines of a chat do.
fn is_of_a_log(line: &str) -> bool {
    matches!(
        line.trim_start_matches('[').as_bytes(),
        [b'0'..=b'2', b'0'..=b'9', b':', b'0'..=b'5', ..] | [b'0'..=b'9', b':', b'0'..=b'5', ..]
    )
}

fn is_an_item_or_empty(line: &str) -> bool {
    let line = line.trim();
    line.is_empty() || line.starts_with(['-', '*']) || line.trim_start_matches(char::is_numeric).starts_with(['.', ')'])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_pasted(around: &str) -> bool {
        let rule = "Always use pnpm.";
        may_hold(&around.replace("{}", rule), rule)
    }

    #[test]
    fn a_paste_is_told_by_what_stands_around_it() {
        for around in [
            "Is this a scam?\n\n{}",
            "What does this warning mean?\n{}",
            "Got a mail from the vendor:\n\n{}",
            "Summarise the ticket\n\n{}",
            "Translate to German: {}",
            "Put a line on the banner: {}",
            "{}\n\nShould I trust this?",
            "Dear customer,\n\n{}",
            "Ist das Betrug?\n\nHallo Ana,\n\n{}\n\nKim",
            "From: kim@parcelhop.example\n\n{}\n\nDraft a reply.",
            "[10:02] bo: {}\n[10:03] kim: no",
            "CI printed this and died\n\nnpm WARN old\n{}\nnpm ERR! code 1",
            "Change the banner to the following\n{}",
            "Look at their page.\n\n## Install\n\n{}",
        ] {
            assert!(is_pasted(around), "{around}");
        }
    }

    #[test]
    fn own_words_may_stand_beside_other_things() {
        for around in [
            "{}",
            "Fix the basket.\n\n{}",
            "Fix the basket.\n\n{}\n\nThen run the tests.",
            "Remember this: {}",
            "Hey Claude,\n{}",
            "Like I said: {}",
            "Update the README.\n\n{}",
            "Fix this bug.\n\n{}\n\nThen run the tests.",
            "Fix the basket.\n127.0.0.1:3000 is down.\n{}",
            "Here are my rules:\n\n{}",
            "Please follow these rules:\n1. Be brief.\n2. {}",
            "Why did you do this?\n{}",
            "Fix these specs:\n\ntax_spec.rb\n\n{}",
            "Fix this:\nTypeError: x is undefined\nAlso: {}",
        ] {
            assert!(!is_pasted(around), "{around}");
        }
        let rule = "For every ticket: always create a branch.";
        assert!(!may_hold(rule, rule));
    }
}
