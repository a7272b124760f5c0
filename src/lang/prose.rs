//! Sentences, words and Markdown headings.

use super::terms;

/// The byte range of each sentence.
pub fn sentences(text: &str) -> Vec<(usize, usize)> {
    let (mut ranges, mut from) = (Vec::new(), 0);
    for (at, mark) in text.match_indices(['.', '!', '?', '\n', '。', '！', '？']) {
        let (before, after) = (&text[from.min(at)..at], &text[at + mark.len()..]);
        let abbreviated = ["e.g", "i.e", " vs", " etc"].iter().any(|short| before.ends_with(short));
        let ends = if mark == "\n" {
            after.starts_with(char::is_uppercase) && before.len() < 60
        } else {
            after.starts_with(char::is_whitespace) || !mark.is_ascii()
        };
        if ends && !abbreviated && at >= from {
            ranges.push((from, if mark == "\n" { at } else { at + mark.len() }));
            from = text.len() - after.trim_start().len();
        }
    }
    if from < text.len() {
        ranges.push((from, text.len()));
    }
    ranges
}

/// How many `#` open a Markdown heading. 0 for any other line.
pub fn heading_level(line: &str) -> usize {
    let rest = line.trim_start_matches('#');
    if rest.starts_with(' ') { line.len() - rest.len() } else { 0 }
}

/// The text from the last of the Markdown headings that open it.
pub fn below_headings(mut text: &str) -> &str {
    while let Some(rest) = text.split_once('\n').map(|(_, rest)| rest.trim_start()) {
        if heading_level(text) == 0 || heading_level(rest) == 0 {
            break;
        }
        text = rest;
    }
    text
}

/// Words, taking two characters of a script without spaces for one.
pub fn word_count(text: &str) -> usize {
    let unspaced = if text.is_ascii() { 0 } else { text.chars().filter(|c| terms::is_unspaced(*c)).count() };
    text.split_whitespace().count().max(unspaced / 2)
}
