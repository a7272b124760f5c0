//! Joins transcript records into turns: each prompt, and each reply with one marker of its tools.

use super::transcript::{Record, ToolUse};
use crate::memory::Turn;
use crate::time::Time;
use crate::{redact, text};

pub const USER: &str = "user";
pub const ASSISTANT: &str = "assistant";

const MARKER: &str = "[tools: ";
const NAMED: usize = 6;

pub fn condense(records: &[Record]) -> Vec<Turn> {
    let same_turn = |a: &Record, b: &Record| !a.from_user && !b.from_user;
    let turn = |records: &[Record]| {
        let tools: Vec<_> = records.iter().flat_map(|record| &record.tools).collect();
        let marker = marker(&tools);
        let parts = records.iter().map(|record| record.text.as_str()).chain([marker.as_str()]);
        Turn {
            speaker: Some(if records[0].from_user { USER } else { ASSISTANT }.into()),
            time: records[0].moment.map(|moment| Time(moment.div_euclid(1000))),
            link: None,
            text: parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n"),
        }
    };
    records.chunk_by(same_turn).map(turn).collect()
}

/// A passage without its marker.
pub fn prose(passage: &str) -> &str {
    passage
        .rfind(MARKER)
        .filter(|&at| at == 0 || passage[..at].ends_with('\n'))
        .map_or(passage, |at| passage[..at].trim_end())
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
    // Cutting first could leave half a secret that no longer looks like one.
    let commands = tools
        .iter()
        .filter_map(|tool| tool.command.as_deref())
        .map(|command| redact::clean(text::cut(command, 8000)).trim().lines().next().unwrap_or("").to_owned())
        // What pbg is given to remember or erase must not live on in here.
        .map(|line| match line.split_once("pbg ") {
            Some((before, after)) => format!("{before}pbg {}", after.split(' ').next().unwrap_or("")),
            None => line,
        });
    let lists = [("", few(names)), ("files: ", few(files)), ("ran: ", few(commands))];
    let lists: Vec<_> =
        lists.iter().filter(|(_, list)| !list.is_empty()).map(|(label, list)| format!("{label}{list}")).collect();
    format!("{MARKER}{}]", lists.join("; "))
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
