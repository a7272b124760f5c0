//! The words of a text that may be files or symbols. Only git can tell whether they are.

use crate::base::text::is_among;

const MOST: usize = 8;
const SHORTEST_SYMBOL: usize = 6;

/// How many words from its verb a name may be, and what may stand between the two.
const REACH: usize = 8;
const JOINING: &str = "the and old unused file function class module is was were has have been now";

pub fn files(text: &str) -> Vec<&str> {
    let words = text.split(|c: char| !c.is_alphanumeric() && !"/._-@+".contains(c));
    let is_file = |word: &&str| {
        word.rsplit_once('.')
            .is_some_and(|(_, extension)| extension.starts_with(char::is_alphabetic) && extension.len() <= 8)
            || word.ends_with("file") && word.contains(char::is_uppercase)
    };
    distinct(words.map(|word| word.trim_end_matches('.').trim_start_matches("./")).filter(is_file))
}

/// Names written as code is: `round_tax` and `roundTax` anywhere, and `TaxRounder` in backticks or before a bracket.
pub fn symbols(text: &str) -> Vec<&str> {
    let own_files = files(text);
    let is_symbol = |word: &&str| {
        let has_hump = word.chars().zip(word.chars().skip(1)).any(|(a, b)| a.is_lowercase() && b.is_uppercase());
        let is_code = || {
            word.starts_with(char::is_lowercase)
                || [format!("`{word}"), format!("{word}("), format!("{word}::")].iter().any(|form| text.contains(form))
        };
        word.len() >= SHORTEST_SYMBOL
            && (word.trim_matches('_').contains('_') || (has_hump && is_code()) || text.contains(&format!("{word}()")))
            && !own_files.iter().any(|file| file.contains(*word))
    };
    distinct(text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(is_symbol))
}

/// Whether a text itself tells that this file or symbol has gone, which then does not outdate it.
pub fn tells_of_removal(text: &str, name: &str) -> bool {
    let name = name.rsplit('/').next().unwrap_or(name).to_lowercase();
    let name = name.trim_matches(|c: char| !c.is_alphanumeric());
    let text = text.to_lowercase();
    let words: Vec<_> = text.split_whitespace().map(|word| word.trim_matches(|c: char| !c.is_alphanumeric())).collect();
    let names_it = |word: &&str| word.contains(name);
    let joins = |word: &&&str| names_it(word) || word.contains(['.', '_']) || is_among(word, JOINING);
    (0..words.len()).filter(|&at| ["removed", "deleted", "renamed"].contains(&words[at])).any(|at| {
        let before = words[..at].iter().rev().take(REACH).take_while(joins);
        before.chain(words[at + 1..].iter().take(REACH).take_while(joins)).any(names_it)
    })
}

/// The lines of a function or class, by their indentation.
pub fn definition<'a>(code: &'a str, symbol: &str) -> Option<Vec<&'a str>> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let defines = |line: &str| {
        let words: Vec<_> =
            line.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty()).collect();
        words.windows(2).any(|pair| pair[1] == symbol && ["def", "fn", "func", "function", "class"].contains(&pair[0]))
    };
    let mut lines = code.lines().skip_while(|line| !defines(line));
    let depth = indent(lines.next()?);
    // A bracket may stand as far out as the name.
    Some(lines.take_while(|line| indent(line) > depth || !line.trim().starts_with(char::is_alphabetic)).collect())
}

/// Whether a name, with or without some of its folders, is that of the file at `path`.
pub fn is_same_file(path: &str, name: &str) -> bool {
    path.strip_suffix(name).is_some_and(|folder| folder.is_empty() || folder.ends_with('/'))
}

fn distinct<'a>(words: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut seen = foldhash::HashSet::default();
    words.filter(|word| seen.insert(*word)).take(MOST).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_is_told_from_prose() {
        let text = "GitHub's round_tax() in ./src/tax_rules.py:12 calls `TaxTable.load` and applyRate, as of 2.4. \
            See the Dockerfile.";
        assert_eq!(files(text), ["src/tax_rules.py", "TaxTable.load", "Dockerfile"]);
        assert_eq!(symbols(text), ["round_tax", "applyRate"]);
    }

    #[test]
    fn a_removal_is_told_of_one_name() {
        for text in ["We removed the old `tax.py`.", "tax.py and vat.py have been deleted"] {
            assert!(tells_of_removal(text, "src/tax.py"), "{text}");
        }
        for text in ["tax.py skips deleted orders", "We removed vat.py, so use tax.py"] {
            assert!(!tells_of_removal(text, "src/tax.py"), "{text}");
        }
    }
}
