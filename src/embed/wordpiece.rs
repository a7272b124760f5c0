//! BERT's tokenizer. The `tokenizers` crate takes longer to load than a whole prompt hook may run.

use anyhow::{Context, Result};
use foldhash::HashMap;
use unicode_general_category::{GeneralCategory as Category, get_general_category};
use unicode_normalization::UnicodeNormalization;

const LONGEST_WORD: usize = 100;

pub struct WordPiece {
    /// By the hash of each piece, which spares 30,000 allocations.
    ids: HashMap<u64, u32>,
    lower_case: bool,
    unknown: u32,
    start: u32,
    end: u32,
}

fn hash(piece: &str) -> u64 {
    std::hash::BuildHasher::hash_one(&foldhash::quality::FixedState::default(), piece)
}

impl WordPiece {
    /// `vocabulary` has one piece on each line.
    pub fn new(vocabulary: &str, lower_case: bool) -> Result<Self> {
        let mut ids = HashMap::with_capacity_and_hasher(vocabulary.len() / 7, Default::default());
        ids.extend(vocabulary.lines().map(hash).zip(0..));
        let id = |piece: &str| ids.get(&hash(piece)).copied().with_context(|| format!("its vocabulary lacks {piece}"));
        Ok(Self { unknown: id("[UNK]")?, start: id("[CLS]")?, end: id("[SEP]")?, ids, lower_case })
    }

    /// At most `limit` tokens. A longer text loses its middle.
    pub fn encode(&self, text: &str, limit: usize) -> Vec<u32> {
        let mut tokens = vec![self.start];
        for word in self.separate(text).split(' ').filter(|word| !word.is_empty()) {
            tokens.extend(self.pieces(word).unwrap_or_else(|| vec![self.unknown]));
        }
        tokens.push(self.end);
        if tokens.len() > limit {
            tokens.drain(limit - limit / 4..tokens.len() - limit / 4);
        }
        tokens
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
            whole += usize::from(self.encode(word, 8).len() == 3 && (word.is_ascii() || word.chars().count() > 2));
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

    /// The longest known piece, again and again; `None` if some part has none.
    fn pieces(&self, word: &str) -> Option<Vec<u32>> {
        if word.chars().nth(LONGEST_WORD).is_some() {
            return None;
        }
        let (mut pieces, mut rest) = (Vec::new(), word);
        while !rest.is_empty() {
            let prefix = if pieces.is_empty() { "" } else { "##" };
            let candidate = format!("{prefix}{rest}");
            let mut ends = (1..=rest.len()).rev().filter(|end| rest.is_char_boundary(*end));
            let (id, end) =
                ends.find_map(|end| Some((*self.ids.get(&hash(&candidate[..prefix.len() + end]))?, end)))?;
            pieces.push(id);
            rest = &rest[end..];
        }
        Some(pieces)
    }
}
