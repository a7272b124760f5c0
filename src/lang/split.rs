//! Cuts text into passages. Nothing but white space is lost at a cut.

use crate::base::text;

/// In characters. Five passages and their citations fit in what a hook may inject.
pub const PASSAGE_LENGTH: usize = 1500;

/// Pieces of at most `limit` characters, cut at the largest break that leaves a fair-sized piece:
/// a paragraph, a line, a sentence, a word.
pub fn pieces(text: &str, limit: usize) -> Vec<&str> {
    let (mut pieces, mut rest) = (Vec::new(), text.trim());
    while !rest.is_empty() {
        let window = if rest.len() <= limit { rest } else { text::cut(rest, limit) };
        let at_break = |mark: &&str| window.rfind(mark).map(|at| at + mark.len()).filter(|end| end * 3 > window.len());
        let end =
            if window.len() == rest.len() { None } else { ["\n\n", "\n", ". ", "。", " "].iter().find_map(at_break) };
        let (piece, after) = rest.split_at(end.unwrap_or(window.len()));
        pieces.push(piece.trim_end());
        rest = after.trim_start();
    }
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splitting_keeps_every_character_in_order() {
        let mut rng = fastrand::Rng::with_seed(3);
        let bits = ["tax", " ", ". ", "\n", "\n\n", "税金。", "é", "😀", "averyveryverylongword", "\t"];
        let solid = |text: &str| text.split_whitespace().collect::<String>();
        for _ in 0..500 {
            let text: String = (0..rng.usize(..300)).map(|_| rng.choice(bits).unwrap()).collect();
            let limit = rng.usize(1..80);
            let pieces = pieces(&text, limit);
            assert!(pieces.iter().all(|piece| (1..=limit).contains(&piece.chars().count())));
            assert_eq!(solid(&pieces.concat()), solid(&text));
        }
    }
}
