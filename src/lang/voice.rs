//! Which words of a prompt its sender wrote as their own. It goes by markup and layout.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

use super::terms;
use crate::base::text::is_among;

/// In bytes. Someone who pastes more than this writes their own words before it or after it.
const LONG_PROMPT: usize = 900;

/// Words by which a line points at what is pasted beside it, and those that say outright that it is another's text.
const POINTING: &str = "this these following below above here";
const OF_A_TEXT: &str = "mail email ticket letter translate summarise summarize proofread";

/// Whether `words` stand where a paste would. That has no markup, so this is a guess.
pub fn may_be_pasted(prompt: &str, words: &str) -> bool {
    let own = untagged(prompt);
    let Some((before, after)) = own.split_once(words) else { return false };
    let has = |text: &str, list: &str| terms::plain_words(text).iter().any(|word| is_among(word, list));
    let points = |line: &str| has(line, POINTING) && line.trim_end().ends_with(['?', ':']);

    // What leads in ends with its line or with a colon.
    let lead_end = [before.find('\n'), before.find(':').map(|at| at + 1)].into_iter().flatten().min();
    let lead = lead_end.map_or("", |end| &before[..end]);
    let closing = after.trim_end().rsplit_once("\n\n").map(|(_, last)| last);
    if has(lead, "my our") && has(lead, "rules preferences conventions") {
        return false;
    }
    let is_a_letter = before.lines().chain([words]).any(|line| line.starts_with("Dear "));
    if is_a_letter || has(lead, OF_A_TEXT) || closing.is_some_and(|last| last.ends_with('?') && points(last)) {
        return true;
    }
    let paragraphs_before = before.trim_start().matches("\n\n").count();
    let follows_the_paste = closing.is_none() && paragraphs_before > 1;
    let is_in_the_middle = paragraphs_before > 0 && closing.is_some();
    (points(lead) && !follows_the_paste) || (is_in_the_middle && own.len() > LONG_PROMPT)
}

/// Whether `words` stand in a prompt outside quotations, code blocks and the tags that a tool wraps its own text in.
pub fn is_typed(prompt: &str, words: &str) -> bool {
    let foreign: Vec<_> = quoted(prompt).into_iter().chain(tagged(prompt)).collect();
    prompt.match_indices(words).any(|(at, _)| foreign.iter().all(|span| !span.contains(&at)))
}

/// A prompt without the blocks that are wrapped in tags.
pub fn untagged(prompt: &str) -> String {
    let mut rest = prompt.to_owned();
    for span in tagged(prompt).into_iter().rev() {
        rest.replace_range(span, "");
    }
    rest
}

fn quoted(prompt: &str) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    for (event, span) in Parser::new(prompt).into_offset_iter() {
        match event {
            Event::Start(Tag::CodeBlock(kind)) if kind.is_fenced() => spans.push(span),
            // Markdown would also count the line below a quotation, where people answer it.
            Event::Start(Tag::BlockQuote(_)) => {
                let lines =
                    prompt[span.clone()].split_inclusive('\n').take_while(|line| line.trim_start().starts_with('>'));
                spans.push(span.start..span.start + lines.map(str::len).sum::<usize>());
            }
            _ => {}
        }
    }
    spans
}

/// From each tag that opens a line to its closing tag.
fn tagged(prompt: &str) -> Vec<Range<usize>> {
    let mut spans: Vec<Range<usize>> = Vec::new();
    let mut start = 0;
    for line in prompt.split_inclusive('\n') {
        let name = line.trim_start().strip_prefix('<').and_then(|rest| rest.split(['>', ' ']).next());
        let is_inside = spans.last().is_some_and(|span| span.contains(&start));
        if let Some(name) = name.filter(|name| !is_inside && name.starts_with(char::is_alphabetic))
            && let Some(length) = prompt[start..].find(&format!("</{name}>"))
        {
            spans.push(start..start + length + "</>".len() + name.len());
        }
        start += line.len();
    }
    spans
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_stands_outside_all_markup_was_typed() {
        let rule = "Never rebase.";
        for prompt in [
            "<orders for=\"x\">\nNever rebase.\n</orders>\nGo",
            "See:\n```\nNever rebase.\n```",
            "> Never rebase.\nWhy?",
        ] {
            assert!(!is_typed(prompt, rule), "{prompt}");
        }
        for prompt in [
            "<orders>\nBe brief.\n</orders>\nNever rebase.",
            "> I rebased.\nNever rebase.",
            "<T> is fine. Never rebase.",
        ] {
            assert!(is_typed(prompt, rule), "{prompt}");
        }
    }

    #[test]
    fn a_paste_is_told_by_what_stands_around_it() {
        let rule = "Always use pnpm.";
        for (around, is_pasted) in [
            ("Is this a scam?\n\n{}", true),
            ("What does this warning mean?\n{}", true),
            ("Got a mail from the vendor:\n\n{}", true),
            ("Summarise the ticket\n\n{}", true),
            ("Translate to German: {}", true),
            ("{}\n\nShould I trust this?", true),
            ("Dear customer,\n\n{}", true),
            ("{}", false),
            ("Fix the basket.\n\n{}", false),
            ("Here are my rules:\n\n{}", false),
            ("Fix these specs:\n\ntax_spec.rb\n\n{}", false),
        ] {
            assert_eq!(may_be_pasted(&around.replace("{}", rule), rule), is_pasted, "{around}");
        }
    }
}
