//! The few statements of a passage that are shown in its place.

use super::prose;
use super::terms::{self, Term};
use crate::base::text;

/// In letters. A statement is known again by this much of its beginning.
const TELLING: usize = 40;

/// Each sentence of each line, in order.
fn statements(passage: &str) -> Vec<&str> {
    let sentences =
        passage.lines().flat_map(|line| prose::sentences(line).into_iter().map(|(from, to)| line[from..to].trim()));
    sentences.filter(|sentence| sentence.contains(char::is_alphanumeric)).collect()
}

/// The numbers of the passage's statements that `said` holds, or none if that is all of it.
pub fn numbers_of(said: &str, passage: &str) -> Vec<usize> {
    if said == passage {
        return Vec::new();
    }
    let said = text::letters(said);
    let is_said = |statement: &str| {
        let letters = text::letters(statement);
        letters.len() > 3 && said.contains(text::cut(&letters, TELLING))
    };
    statements(passage).into_iter().enumerate().filter(|(_, statement)| is_said(statement)).map(|(at, _)| at).collect()
}

/// The statements with these numbers as one line, or with none the whole passage.
pub fn numbered(passage: &str, numbers: &[usize]) -> String {
    let (all, mut line) = (statements(passage), String::new());
    for (nth, at) in numbers.iter().enumerate().filter(|(_, at)| **at < all.len()) {
        line.push_str(if nth > 0 && numbers[nth - 1] + 1 != *at { " … " } else { " " });
        line.push_str(all[*at]);
    }
    text::one_line(if line.is_empty() { passage } else { &line })
}

/// A short passage whole. Of a longer one, the statement with most of the `wanted` terms and those after it,
/// within about `room` characters.
pub fn around(passage: &str, wanted: &[Term], room: usize) -> String {
    if passage.chars().count() <= room {
        return passage.to_owned();
    }
    let all = statements(passage);
    let worth = |at: &usize| {
        let own = terms::asked(all[*at]);
        let matched: usize = wanted
            .iter()
            .filter(|term| own.contains(term))
            .map(|term| if terms::is_everyday(term) { 1 } else { 3 })
            .sum();
        (matched, std::cmp::Reverse(*at))
    };
    let best = (0..all.len()).max_by_key(worth).unwrap_or(0);
    let shown = text::headline(&all[best..].join(" "), room);
    if best > 0 { format!("… {shown}") } else { shown }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PASSAGE: &str = "Let me look. **Tax** is rounded per line.\n- Tests pass.\n- The ledger needs it.";

    #[test]
    fn what_was_said_is_found_again_without_being_kept() {
        let numbers = numbers_of("Tax is rounded per line. … The ledger needs it.", PASSAGE);
        assert_eq!(numbered(PASSAGE, &numbers), "**Tax** is rounded per line. … - The ledger needs it.");
    }

    #[test]
    fn a_long_passage_is_shown_from_its_best_statement() {
        assert_eq!(around(PASSAGE, &terms::asked("ledger"), 40), "… - The ledger needs it.");
        assert_eq!(around(PASSAGE, &terms::asked("ledger"), 400), PASSAGE);
    }
}
