//! The records of Gemini CLI's chats.
//!
//! A message is written again, under the same id, each time that one of its tool calls gets further.
//! Older versions rewrite one JSON object that holds all the messages.

use std::io;
use std::path::Path;

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use super::record::{self, Action, Call, Reading, Record, ToolUse, Voice, Watch, joined, moment_of};
use super::typed::{self, take_out};
use crate::base::{input, text};

const INJECTED_TAGS: [&str; 3] = ["session_context", "hook_context", "state_snapshot"];
/// What follows this is the text of the files that the user named.
const REFERENCED: &str = "--- Content from referenced files ---";
/// Messages that begin like this were written by the client.
const MACHINE_TEXT: [&str; 4] = [
    "System: Potential loop detected",
    "System: Please continue",
    "I ran the following shell command:",
    "This is the Gemini CLI.",
];
const ACKNOWLEDGEMENT: &str = "Got it. Thanks for the additional context!";
/// The lines that the client puts after a command's output.
const TRAILERS: [&str; 5] = ["Exit Code: ", "Error: (none)", "Signal: ", "Background PIDs: ", "Process Group PGID: "];

#[derive(Default)]
pub struct Reader {
    taken: HashSet<i64>,
    watch: Watch,
    /// The marks of the records that stand, and by message id how many stood before that message.
    standing: Vec<i64>,
    places: HashMap<String, usize>,
}

impl record::Reader for Reader {
    fn take_row(&mut self, json: &[u8], reading: &mut Reading) -> serde_json::Result<()> {
        self.take(&serde_json::from_slice::<serde_json::Map<_, _>>(json)?.into(), reading);
        Ok(())
    }
}

/// Reads a chat that is one object.
pub(super) fn read_whole(path: &Path, mut reading: Reading, sidechains: bool) -> io::Result<Reading> {
    let text = input::read_text(path).map_err(io::Error::other)?.unwrap_or_default();
    let chat: Value = serde_json::from_str(&text).unwrap_or_default();
    reading.bad_lines = usize::from(!chat["messages"].is_array());
    reading.session = chat["sessionId"].as_str().map(|id| text::headline(id, 200));
    (reading.folder_hash, reading.is_delegated) =
        (chat["projectHash"].as_str().map(String::from), chat["kind"] == "subagent");
    if sidechains || !reading.is_delegated {
        Reader::default().take(&chat, &mut reading);
    }
    Ok(reading)
}

impl Reader {
    fn take(&mut self, row: &Value, reading: &mut Reading) {
        for message in row["messages"].as_array().or(row["$set"]["messages"].as_array()).into_iter().flatten() {
            self.take(message, reading);
        }
        let id = word(&row["id"]);
        if !id.is_empty() {
            self.places.entry(id.to_owned()).or_insert(self.standing.len());
        }
        let texts = |content: &Value| match content.as_array() {
            Some(parts) => {
                joined(parts.iter().filter(|part| part["thought"] != true).map(|part| word(&part["text"]).to_owned()))
            }
            None => word(content).trim().to_owned(),
        };
        match word(&row["type"]) {
            "user" => {
                let whole = texts(row.get("displayContent").unwrap_or(&row["content"]));
                let named = whole.strip_prefix("<session_context>").and_then(workspace_in);
                reading.folder = reading.folder.take().or(named.map(Into::into));
                self.keep(row, id, Voice::Prompt, typed_part(&whole), Vec::new(), reading);
            }
            "gemini" => {
                let text = Some(texts(&row["content"])).filter(|text| text != ACKNOWLEDGEMENT).unwrap_or_default();
                self.keep(row, id, Voice::Assistant, text, Vec::new(), reading);
                row["toolCalls"].as_array().into_iter().flatten().for_each(|call| self.call(row, call, reading));
            }
            "info" | "warning" | "error" => {}
            _ if row["$rewindTo"].is_string() => {
                reading.rewinds = true;
                let from =
                    self.places.get(word(&row["$rewindTo"])).map_or(usize::MAX, |from| *from).min(self.standing.len());
                reading.rewound.extend(self.standing.drain(from..));
            }
            _ => {
                reading.unknown += usize::from(["$set", "$patch", "sessionId"].iter().all(|key| row.get(key).is_none()))
            }
        }
    }

    /// Says whether it was new.
    fn keep(
        &mut self,
        row: &Value,
        id: &str,
        voice: Voice,
        text: String,
        tools: Vec<ToolUse>,
        reading: &mut Reading,
    ) -> bool {
        // The ids of tool calls, and of old messages, are not unique beyond their chat.
        let mark = text::mark(&format!("{} {id}", reading.session.as_deref().unwrap_or("")));
        let is_new = (!text.is_empty() || !tools.is_empty()) && self.taken.insert(mark);
        if is_new {
            self.standing.push(mark);
            reading.records.push(Record {
                mark,
                moment: moment_of(&row["timestamp"]),
                voice,
                branch: None,
                text,
                tools,
                is_scripted: false,
            });
        }
        is_new
    }

    fn call(&mut self, row: &Value, call: &Value, reading: &mut Reading) {
        if !["success", "error"].contains(&word(&call["status"])) {
            return;
        }
        let (id, arguments) = (format!("{} {}", word(&row["id"]), word(&call["id"])), &call["args"]);
        let name = match word(&call["name"]) {
            "run_shell_command" => "Bash",
            "replace" | "write_file" => "Edit",
            "read_file" => "Read",
            other => other,
        };
        let (file, command) =
            (arguments.get("file_path").unwrap_or(&arguments["absolute_path"]).as_str(), arguments["command"].as_str());
        let tool = ToolUse { name: name.to_owned(), file: file.map(String::from), command: command.map(String::from) };
        if !self.keep(row, &id, Voice::Assistant, String::new(), vec![tool], reading) {
            return;
        }
        let shown = call["result"][0]["functionResponse"]["response"]["output"].as_str();
        let action = match (name, command, shown) {
            ("Bash", Some(script), Some(shown)) => {
                let (code, output) = ending_of(shown);
                let output = if code == 0 { output } else { format!("Exit code {code}\n{output}") };
                Action::command(script, reading.folder.as_deref(), output, code != 0)
            }
            ("Edit", ..) => Action::Other,
            ("ask_user", _, Some(shown)) => {
                self.keep(
                    call,
                    &format!("{id} answer"),
                    Voice::Answer,
                    answers(&arguments["questions"], shown),
                    Vec::new(),
                    reading,
                );
                return;
            }
            _ => return,
        };
        let mark = text::mark(&format!("{} {id} ended", reading.session.as_deref().unwrap_or("")));
        self.watch.note(Call { mark, moment: moment_of(&call["timestamp"]), action }, &mut reading.calls);
    }
}

fn word(value: &Value) -> &str {
    value.as_str().unwrap_or("")
}

fn workspace_in(context: &str) -> Option<&str> {
    context.split_once("**Workspace Directories:**")?.1.lines().nth(1)?.trim().strip_prefix("- ")
}

/// Each question with its answer after an arrow. The answers are numbered as the questions are.
fn answers(questions: &Value, shown: &str) -> String {
    let given =
        serde_json::Deserializer::from_str(shown).into_iter::<Value>().next().and_then(Result::ok).unwrap_or_default();
    let line = |(at, question): (usize, &Value)| {
        Some(format!(
            "{} → {}",
            text::one_line(word(&question["question"])),
            given["answers"][at.to_string()].as_str()?
        ))
    };
    joined(questions.as_array().into_iter().flatten().enumerate().filter_map(line))
}

/// What the user typed, of a text that the client may have added to or written entirely.
pub fn typed_part(text: &str) -> String {
    let own = text.split(REFERENCED).next().unwrap_or("").to_owned();
    let own = typed::typed_part(&INJECTED_TAGS.iter().fold(own, |text, tag| take_out(text, tag).0));
    // A command with a word or two only sets something, while a custom one may be given a whole sentence.
    let is_a_command = own.split_whitespace().count() <= 3
        && own.strip_prefix('/').is_some_and(|rest| !rest.split(' ').next().unwrap_or("").contains(['/', '.']));
    if is_a_command || own == "?" || MACHINE_TEXT.iter().any(|start| own.starts_with(start)) {
        String::new()
    } else {
        own
    }
}

/// A command's exit code and output, from what the model was shown of it.
pub fn ending_of(shown: &str) -> (i64, String) {
    let shown = take_out(shown.to_owned(), "hook_context").0;
    let shown = shown.trim().trim_start_matches("<untrusted_context>").trim_end_matches("</untrusted_context>").trim();
    let mut lines: Vec<_> = shown.split_once("Output: ").map_or(shown, |(_, output)| output).lines().collect();
    let mut code = 0;
    while let Some(line) = lines.pop_if(|line| TRAILERS.iter().any(|trailer| line.starts_with(trailer))) {
        code = line.strip_prefix(TRAILERS[0]).and_then(|code| code.trim().parse().ok()).unwrap_or(code);
    }
    (code, lines.join("\n"))
}
