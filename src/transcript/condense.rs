//! Joins transcript records into turns: each prompt, and for each reply its narration, its longer
//! remarks and its closing text, with one marker of its tools.

use super::record::{Record, ToolUse, Voice};
use crate::base::text;
use crate::base::time::Moment;
use crate::lang::redact;
use crate::model::{ASSISTANT, OTHER_AGENT, Part, SCRIPT, TOOLS_MARKER, Turn, USER};

const NAMED: usize = 6;

/// In bytes. Between tool calls, a shorter text only narrates.
const SHORTEST_REMARK: usize = 300;

pub fn condense(records: &[Record]) -> Vec<Turn> {
    let mut turns = Vec::new();
    for run in records.chunk_by(|a, b| a.voice == Voice::Assistant && b.voice == Voice::Assistant) {
        match run[0].voice {
            Voice::Prompt if run[0].is_scripted => turns.push(turn(&run[0], SCRIPT, Part::Prompt)),
            Voice::Prompt => turns.push(turn(&run[0], USER, Part::Prompt)),
            Voice::Answer => turns.push(turn(&run[0], USER, Part::Answer)),
            Voice::Plan => turns.push(turn(&run[0], ASSISTANT, Part::Plan)),
            Voice::OtherAgent => turns.push(turn(&run[0], OTHER_AGENT, Part::Report)),
            Voice::Assistant => turns.extend(agents_turns(run)),
        }
    }
    turns
}

fn turn(record: &Record, speaker: &str, part: Part) -> Turn {
    Turn {
        speaker: Some(speaker.into()),
        time: record.moment.map(Moment::time),
        link: None,
        text: record.text.clone(),
        part: Some(part),
        branch: record.branch.clone(),
        record: Some(record.mark),
    }
}

fn agents_turns(run: &[Record]) -> Vec<Turn> {
    let closing = run.iter().rposition(|record| !record.tools.is_empty()).map_or(0, |last| last + 1);
    let mut turns: Vec<Turn> = Vec::new();
    for (at, record) in run.iter().enumerate().filter(|(_, record)| !record.text.is_empty()) {
        let part = match record.text.len() {
            _ if at >= closing => Part::Reply,
            SHORTEST_REMARK.. => Part::Remark,
            _ => Part::Work,
        };
        match turns.last_mut().filter(|last| last.part == Some(part) && part != Part::Remark) {
            Some(last) => last.text.extend(["\n\n", &record.text]),
            None => turns.push(turn(record, ASSISTANT, part)),
        }
    }
    let marker = marker(&run.iter().flat_map(|record| &record.tools).collect::<Vec<_>>());
    match turns.last_mut() {
        _ if marker.is_empty() => {}
        Some(last) => last.text.extend(["\n\n", &marker]),
        None => turns.push(Turn { text: marker, ..turn(&run[0], ASSISTANT, Part::Work) }),
    }
    turns
}

fn marker(tools: &[&ToolUse]) -> String {
    if tools.is_empty() {
        return String::new();
    }
    let names = tools.iter().map(|tool| tool.name.rsplit("__").next().unwrap_or("").to_owned());
    let files = tools.iter().filter_map(|tool| tool.file.as_deref()).map(|path| {
        let from = path.rmatch_indices(['/', '\\']).nth(1).map_or(0, |(at, _)| at + 1);
        path[from..].to_owned()
    });
    let commands = tools.iter().filter_map(|tool| tool.command.as_deref()).map(command_line);
    let lists = [("", few(names)), ("files: ", few(files)), ("ran: ", few(commands))];
    let lists: Vec<_> =
        lists.iter().filter(|(_, list)| !list.is_empty()).map(|(label, list)| format!("{label}{list}")).collect();
    format!("{TOOLS_MARKER}{}]", lists.join("; "))
}

/// A command's first line, as it may be kept. Cutting it before this could leave half a secret that no
/// longer looks like one.
pub fn command_line(command: &str) -> String {
    let line = redact::clean(text::cut(command, 8000)).trim().lines().next().unwrap_or("").to_owned();
    // What pbg is given to remember or erase must not live on in here.
    match line.split_once("pbg ") {
        Some((before, after)) => format!("{before}pbg {}", after.split(' ').next().unwrap_or("")),
        None => line,
    }
}

/// The first few distinct items.
fn few(items: impl Iterator<Item = String>) -> String {
    let mut distinct = Vec::new();
    for item in items.map(|item| text::headline(&item, 60)).filter(|item| !item.is_empty()) {
        if distinct.len() == NAMED {
            distinct.push("…".to_owned());
            break;
        }
        if !distinct.contains(&item) {
            distinct.push(item);
        }
    }
    distinct.join(", ")
}
