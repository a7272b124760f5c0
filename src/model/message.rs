//! A turn of a chat or a conversation, and how a body of kind `message` holds its turns.

use super::part::Part;
use crate::base::time::Time;

/// A message, a comment or a turn of a conversation.
#[derive(Clone, Debug, Default)]
pub struct Turn {
    pub speaker: Option<String>,
    pub time: Option<Time>,
    pub link: Option<String>,
    pub text: String,
    pub part: Option<Part>,
    pub branch: Option<String>,
    pub record: Option<i64>,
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
