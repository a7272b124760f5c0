//! Cuts text into passages. Nothing but white space is lost at a cut.

use super::Turn;
use crate::text;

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

/// The turns of a body of kind `message`: each line that starts `Name: ` opens one.
pub fn turns(body: &str) -> Vec<Turn> {
    let mut turns: Vec<Turn> = Vec::new();
    for line in body.lines() {
        match (opening(line), turns.last_mut()) {
            (Some((name, text)), _) => {
                turns.push(Turn { speaker: Some(name.into()), text: text.into(), ..Turn::default() })
            }
            (None, Some(turn)) => turn.text.extend(["\n", line]),
            (None, None) => turns.push(Turn { text: line.into(), ..Turn::default() }),
        }
    }
    turns
}

/// A turn as lines of such a body. One that would read as another speaker's, like `PS: …`, is indented.
pub fn lines_of(speaker: &str, text: &str) -> String {
    let mut lines = format!("{speaker}: ");
    for (at, line) in text.split_inclusive('\n').enumerate() {
        lines.extend([if at > 0 && opening(line).is_some() { " " } else { "" }, line]);
    }
    lines
}

fn opening(line: &str) -> Option<(&str, &str)> {
    line.split_once(": ").filter(|(name, _)| is_name(name) || is_sender(name))
}

/// `Name (address)`, or an address alone.
fn is_sender(text: &str) -> bool {
    let address = text.strip_suffix(')').and_then(|text| text.rsplit_once(" (")).map_or(text, |(_, address)| address);
    !text.starts_with([' ', '\t', '>']) && text.len() <= 200 && address.contains('@') && !address.contains([' ', '/'])
}

fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_alphanumeric() || c == '@')
        && text.chars().count() <= 60
        && text.split(' ').count() <= 5
        && text.chars().all(|c| c.is_alphanumeric() || " .'’-_@()[]".contains(c))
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

    #[test]
    fn a_name_opens_a_turn_and_a_sentence_does_not() {
        let turns =
            turns("intro\nAna Silva: hi\n  note: indented\nThe one thing that we must do is this: wait\nbob: ok");
        let speakers: Vec<_> = turns.iter().map(|turn| turn.speaker.as_deref()).collect();
        assert_eq!(speakers, [None, Some("Ana Silva"), Some("bob")]);
        assert!(turns[1].text.ends_with("wait"));
    }

    #[test]
    fn a_turn_keeps_its_speaker_through_a_body() {
        let speakers = ["Berg, Bo (bo+shop@client.example)", "ana@client.example", "cy"];
        let body = speakers.map(|speaker| lines_of(speaker, "Hello\nPS: one more thing")).join("\n");
        assert_eq!(turns(&body).into_iter().filter_map(|turn| turn.speaker).collect::<Vec<_>>(), speakers);
    }
}
