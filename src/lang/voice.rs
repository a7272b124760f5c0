//! Which words of a prompt its sender wrote as their own. It goes by markup, and `paste` by layout.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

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
}
