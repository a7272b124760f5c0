//! BERT's tokenizer: a word is cut into the longest known piece, again and again.

use unicode_general_category::{GeneralCategory as Category, get_general_category};
use unicode_normalization::UnicodeNormalization;

use super::vocabulary::Vocabulary;

const LONGEST_WORD: usize = 100;

pub struct WordPiece<'a> {
    pub vocabulary: &'a Vocabulary<'a>,
    pub lower_case: bool,
    pub unknown: u32,
}

impl WordPiece<'_> {
    pub fn encode(&self, text: &str) -> Vec<u32> {
        let words = self.separate(text);
        let words = words.split(' ').filter(|word| !word.is_empty());
        words.flat_map(|word| self.pieces(word).unwrap_or_else(|| vec![self.unknown])).collect()
    }

    /// Whether the vocabulary has about half of the text's plain words whole. If not, the text is in a
    /// language that the model never learnt, and seems to it like any other text in that language.
    pub fn knows_language_of(&self, text: &str) -> bool {
        let words = text.split_whitespace().map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
        let plain = |word: &&str| {
            !word.is_empty() && (!word.is_ascii() || word.chars().skip(1).all(|c| c.is_ascii_lowercase()))
        };
        let (mut all, mut whole) = (0, 0);
        for word in words.filter(plain).take(60) {
            all += 1;
            whole += usize::from(self.encode(word).len() == 1 && (word.is_ascii() || word.chars().count() > 2));
        }
        20 * whole >= 9 * all
    }

    /// The text with a plain space between words, and around each mark and Chinese character.
    fn separate(&self, text: &str) -> String {
        let text = if self.lower_case { text.to_lowercase().nfd().collect() } else { text.to_owned() };
        let mut words = String::with_capacity(text.len() * 2);
        for c in text.chars() {
            let category = get_general_category(c);
            let chinese = matches!(c, '\u{3400}'..='\u{4dbf}' | '\u{4e00}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{2fa1f}');
            match category {
                _ if c.is_whitespace() => words.push(' '),
                Category::Control | Category::Format => {}
                Category::NonspacingMark if self.lower_case => {}
                _ if c == '\u{fffd}' => {}
                _ if chinese || c.is_ascii_punctuation() || category.abbreviation().starts_with('P') => {
                    words.extend([' ', c, ' '])
                }
                _ => words.push(c),
            }
        }
        words
    }

    /// `None` if some part of the word has no piece.
    fn pieces(&self, word: &str) -> Option<Vec<u32>> {
        if word.chars().nth(LONGEST_WORD).is_some() {
            return None;
        }
        let (mut pieces, mut rest) = (Vec::new(), word);
        while !rest.is_empty() {
            let prefix = if pieces.is_empty() { "" } else { "##" };
            let mut ends = (1..=rest.len()).rev().filter(|end| rest.is_char_boundary(*end));
            let (id, end) = ends.find_map(|end| Some((self.vocabulary.id(prefix, &rest[..end])?, end)))?;
            pieces.push(id);
            rest = &rest[end..];
        }
        Some(pieces)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_lose_case_and_accents_and_are_cut_into_pieces() {
        let vocabulary = Vocabulary::of(&["[UNK]", "cafe", "##s", ",", "税", "ca"].map(|piece| (piece, 0.0)));
        let tokenizer = WordPiece { vocabulary: &vocabulary, lower_case: true, unknown: 0 };
        assert_eq!(tokenizer.encode("Cafés, 税金 cab"), [1, 2, 3, 4, 0, 0]);
    }
}
