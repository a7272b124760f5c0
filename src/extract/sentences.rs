//! What the two rule-based readers share.

use regex::Regex;

pub fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?i-u){source}")).expect("these patterns are fixed and tested")
}

/// The paragraphs and list items outside code blocks and quotations.
pub fn prose_lines(text: &str) -> impl Iterator<Item = &str> {
    let outside_code = text.split("```").step_by(2);
    let items = outside_code
        .flat_map(|part| part.split("\n\n"))
        .flat_map(|part| part.split("\n- "))
        .flat_map(|part| part.split("\n* "));
    items.map(|item| item.trim().trim_start_matches("- ")).filter(|item| !item.starts_with('>'))
}
