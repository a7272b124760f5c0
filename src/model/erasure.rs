//! Recognises erased text in new text, without keeping it.
//!
//! An erasure is stored as its length and two hashes of its folded form. A cheap rolling hash finds
//! the places worth a look, and SHA-256 confirms them.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use unicode_normalization::char::{decompose_canonical, is_combining_mark};

use crate::base::text;
use crate::lang::echo;
use crate::lang::terms::is_unspaced;

const BASE: u32 = 16_777_619;

#[derive(Clone, Serialize, Deserialize)]
pub struct Erasure {
    pub digest: String,
    pub length: usize,
    pub rolling: u32,
    /// A name, which is not erased as part of a longer word.
    #[serde(default)]
    pub whole_words: bool,
}

/// Text in lower case, with accents apart, JSON's `\u` escapes undone and each run of white space
/// as one space; and where each byte came from.
struct Folded {
    text: String,
    origins: Vec<usize>,
}

impl Folded {
    fn ends_letter(&self, end: usize) -> bool {
        self.origins[end] != self.origins[end - 1] && !self.text[end..].starts_with(is_combining_mark)
    }
}

fn fold(text: &str) -> Folded {
    let mut folded = Folded { text: String::with_capacity(text.len()), origins: Vec::with_capacity(text.len() + 1) };
    let mut letters = text.char_indices();
    while let Some((at, c)) = letters.next() {
        let escaped = || char::from_u32(u32::from_str_radix(text[at..].strip_prefix("\\u")?.get(..4)?, 16).ok()?);
        let c = escaped().and_then(|meant| letters.nth(4).map(|_| meant)).unwrap_or(c);
        if !c.is_whitespace() {
            decompose_canonical(c, |part| folded.text.extend(part.to_lowercase()));
        } else if !folded.text.ends_with(' ') {
            folded.text.push(' ');
        }
        folded.origins.resize(folded.text.len(), at);
    }
    folded.origins.push(text.len());
    folded
}

fn roll(hash: u32, byte: u8) -> u32 {
    hash.wrapping_mul(BASE).wrapping_add(u32::from(byte))
}

impl Erasure {
    pub fn of(text: &str, whole_words: bool) -> Self {
        let folded = fold(text.trim()).text;
        Self { digest: text::sha256(&folded), length: folded.len(), rolling: folded.bytes().fold(0, roll), whole_words }
    }
}

/// The places in `text` that hold any of the erased texts, in order of their start.
pub fn occurrences(erasures: &[Erasure], text: &str) -> Vec<Range<usize>> {
    if erasures.is_empty() {
        return Vec::new();
    }
    let folded = fold(text);
    let bytes = folded.text.as_bytes();
    let mut found = Vec::new();
    for erasure in erasures.iter().filter(|erasure| (1..=bytes.len()).contains(&erasure.length)) {
        let (length, mut hash) = (erasure.length, 0);
        let weight = BASE.wrapping_pow(length as u32);
        for (at, byte) in bytes.iter().enumerate() {
            hash = roll(hash, *byte)
                .wrapping_sub(at.checked_sub(length).map_or(0, |gone| u32::from(bytes[gone]).wrapping_mul(weight)));
            if hash == erasure.rolling
                && at + 1 >= length
                && text::sha256(&bytes[at + 1 - length..=at]) == erasure.digest
                && folded.ends_letter(at + 1)
                && (!erasure.whole_words || stands_apart(&folded.text, at + 1 - length..at + 1))
            {
                found.push(folded.origins[at + 1 - length]..folded.origins[at + 1]);
            }
        }
    }
    found.sort_by_key(|range| range.start);
    found
}

fn stands_apart(text: &str, part: Range<usize>) -> bool {
    let mut beside = text[..part.start].chars().next_back().into_iter().chain(text[part.end..].chars().next());
    // The `n` of an escaped line break is no letter.
    text[..part.start].ends_with("\\n")
        || !beside.any(|c| (c.is_alphanumeric() || is_combining_mark(c)) && !is_unspaced(c))
}

/// The text with a gap for each erased part.
pub fn blank(erasures: &[Erasure], text: &str) -> String {
    let (mut kept, mut from) = (String::new(), 0);
    for range in occurrences(erasures, text) {
        kept.extend([text.get(from..range.start).unwrap_or(""), echo::GAP]);
        from = from.max(range.end);
    }
    kept + &text[from..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_text_whatever_its_case_and_spacing() {
        let erasures = [Erasure::of(" Zoë  Müller ", false), Erasure::of("müll", false)];
        assert_eq!(blank(&erasures[..1], "İ ask ZOË\n  müller, zoë müller."), "İ ask […], […].");
        assert_eq!(blank(&erasures[..1], "Zoe\u{308} Müller, Zo\\u00eb Müller"), "[…], […]");
        assert_eq!(blank(&[Erasure::of("Ann", true)], "Ann's annual plan, Joanna"), "[…]'s annual plan, Joanna");
        assert!(occurrences(&[Erasure::of("김민수", false), Erasure::of("ハート", false)], "김민숙 ハード").is_empty());
        assert!(occurrences(&erasures, "Zoe Miller").is_empty());
        assert!(!blank(&erasures, "Zoë Müller").contains("ler"));
    }
}
