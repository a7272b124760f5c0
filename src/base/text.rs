//! Small operations on text that every layer needs.

use std::fmt::Write;

use sha2::{Digest, Sha256};

/// The first `limit` characters.
pub fn cut(text: &str, limit: usize) -> &str {
    text.char_indices().nth(limit).map_or(text, |(end, _)| &text[..end])
}

/// One line of at most `limit` characters, with an ellipsis where something was left out.
pub fn headline(text: &str, limit: usize) -> String {
    let line = one_line(cut(text, limit.saturating_mul(8)));
    if line.chars().count() <= limit {
        return line;
    }
    let head = cut(&line, limit - 1);
    let head =
        head.rsplit_once(' ').map(|(words, _)| words).filter(|words| words.len() * 2 > head.len()).unwrap_or(head);
    format!("{head}…")
}

/// The text with every run of white space as one space, and nothing that steers a display.
pub fn one_line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for word in text.split_whitespace() {
        if !line.is_empty() {
            line.push(' ');
        }
        line.extend(word.chars().filter(|&c| !steers_display(c)));
    }
    line
}

/// The text without escape codes and invisible marks, keeping its lines and tabs.
pub fn printable(text: &str) -> String {
    text.chars().filter(|&c| matches!(c, '\n' | '\t') || !steers_display(c)).collect()
}

fn steers_display(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{200b}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}')
}

/// Only the letters and digits, in lower case: what stays the same when a text is retyped.
pub fn letters(text: &str) -> String {
    let mut letters = String::with_capacity(text.len());
    push_letters(&mut letters, text);
    letters
}

pub fn push_letters(letters: &mut String, text: &str) {
    for c in text.chars().filter(|c| c.is_alphanumeric()) {
        if c.is_ascii() { letters.push(c.to_ascii_lowercase()) } else { letters.extend(c.to_lowercase()) }
    }
}

/// A text's first words, as part of a file's name.
pub fn slug(text: &str) -> String {
    let words: Vec<_> =
        text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).take(6).collect();
    if words.is_empty() { "note".into() } else { cut(&words.join("-"), 50).to_lowercase() }
}

/// `3 episodes`, `1 episode`, `2 memories`.
pub fn count(number: usize, noun: &str) -> String {
    match (number, noun.strip_suffix('y').filter(|stem| !stem.ends_with(['a', 'e']))) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{number} {stem}ies"),
        (_, None) => format!("{number} {noun}s"),
    }
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().fold(String::with_capacity(bytes.len() * 2), |mut digits, byte| {
        let _ = write!(digits, "{byte:02x}");
        digits
    })
}

pub fn sha256(content: impl AsRef<[u8]>) -> String {
    hex(&Sha256::digest(content))
}

/// A 128-bit name for a list of strings. Different lists give different names, however they join.
pub fn fingerprint(parts: &[&str]) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hex(&hasher.finalize()[..16])
}

/// A 64-bit name for a text, which is the same in every release.
pub fn mark(text: &str) -> i64 {
    let digest = Sha256::new().chain_update((text.len() as u64).to_le_bytes()).chain_update(text).finalize();
    digest.first_chunk().map_or(0, |first| i64::from_be_bytes(*first))
}

/// Declares an enum whose variants are stored, parsed and shown by fixed names.
macro_rules! named_enum {
    ($(#[$meta:meta])* $name:ident, $what:literal { $($(#[$doc:meta])* $variant:ident = $text:literal),+ $(,)? }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        pub enum $name { $($(#[$doc])* #[serde(rename = $text)] $variant),+ }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $text),+ }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = anyhow::Error;

            fn from_str(text: &str) -> anyhow::Result<Self> {
                Self::ALL.iter().copied().find(|known| known.as_str() == text).ok_or_else(|| {
                    anyhow::anyhow!("{text:?} is not {}: use one of {}", $what, [$($text),+].join(", "))
                })
            }
        }
    };
}

pub(crate) use named_enum;

pub fn xml_escaped(text: &str) -> String {
    let text = printable(text).replace(['\u{fffe}', '\u{ffff}'], "");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// Whether a list of words, with spaces between them, has this one.
pub fn is_among(word: &str, list: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_headline_ends_on_a_word() {
        assert_eq!(headline("round\ttax\nper line always", 16), "round tax per…");
        assert_eq!(headline("税金は行ごとに丸める", 5), "税金は行…");
    }

    #[test]
    fn a_mark_is_the_start_of_the_fingerprint() {
        assert_eq!(format!("{:016x}", mark("tax")), fingerprint(&["tax"])[..16]);
    }

    #[test]
    fn escape_codes_never_reach_a_terminal() {
        assert_eq!(printable("a\u{1b}[2Jb\u{202e}\n"), "a[2Jb\n");
    }
}
