//! SentencePiece's tokenizer, which multilingual models use: a word is cut into its likeliest pieces.

use unicode_normalization::UnicodeNormalization;

use super::vocabulary::Vocabulary;

/// In characters.
const LONGEST_PIECE: usize = 16;

/// Below that of any known piece.
const UNKNOWN_SCORE: f32 = -30.0;

pub fn encode(vocabulary: &Vocabulary, unknown: u32, text: &str) -> Vec<u32> {
    let is_gap = |c: char| c.is_whitespace() || matches!(c, '\u{200b}'..='\u{200f}' | '▁' | '\u{feff}' | '\u{fffd}');
    let text: String = text.nfkc().filter(|c| is_gap(*c) || !c.is_control()).collect();
    let words = text.split(is_gap).filter(|word| !word.is_empty());
    words.flat_map(|word| likeliest(vocabulary, unknown, &format!("▁{word}"))).collect()
}

fn likeliest(vocabulary: &Vocabulary, unknown: u32, word: &str) -> Vec<u32> {
    let bounds: Vec<_> = word.char_indices().map(|(at, _)| at).chain([word.len()]).collect();
    // For each bound: the best score of what lies before it, and the start and id of its last piece.
    let mut best = vec![(0.0, 0, unknown)];
    for end in 1..bounds.len() {
        let known = (end.saturating_sub(LONGEST_PIECE)..end).filter_map(|start| {
            let id = vocabulary.id("", &word[bounds[start]..bounds[end]])?;
            Some((best[start].0 + vocabulary.scores[id as usize], start, id))
        });
        let otherwise = (best[end - 1].0 + UNKNOWN_SCORE, end - 1, unknown);
        best.push(known.fold(otherwise, |best, other| if other.0 > best.0 { other } else { best }));
    }
    let (mut pieces, mut end) = (Vec::new(), bounds.len() - 1);
    while end > 0 {
        pieces.push(best[end].2);
        end = best[end].1;
    }
    pieces.dedup_by(|a, b| *a == unknown && *b == unknown);
    pieces.reverse();
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_likeliest_pieces_win_over_the_longest() {
        let pieces = [("<unk>", 0.0), ("▁", -2.0), ("▁ta", -3.0), ("▁tax", -5.0), ("i", -9.0), ("xi", -4.0)];
        assert_eq!(encode(&Vocabulary::of(&pieces), 0, "taxi\u{200b}ｔａｘ\n😀😀"), [2, 5, 3, 1, 0]);
    }
}
