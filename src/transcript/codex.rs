//! The records of Codex's rollouts.
//!
//! Most things are written twice: as an item for the model, and as an event for the screen. The items
//! are read, since every version has them. Of the events only those are read that say more.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use foldhash::HashMap;
use serde::Deserialize;
use serde_json::Value;

use super::head::Head;
use super::record::{self, Action, Call, Reading, Record, ToolUse, Voice, Watch, joined, moment_of};
use super::typed;
use crate::base::text;
use crate::base::time::Moment;

/// The records and items that hold nothing which the user or the model said.
const BOOKKEEPING: &[&str] = &[
    "session_meta",
    "turn_context",
    "compacted",
    "world_state",
    "token_usage_record",
    "reasoning",
    "web_search_call",
    "tool_search_call",
    "tool_search_output",
    "image_generation_call",
    "ghost_snapshot",
    "compaction",
    "additional_tools",
    "inter_agent_communication_metadata",
];
/// The editor puts the open files before this line, and what was typed after it.
const REQUEST: &str = "## My request for Codex:";
const EXIT_MARKERS: [&str; 2] = ["Process exited with code ", "Exit code: "];
/// A turn that is written this long after it began is a copy.
const COPY_GAP_MS: i64 = 60_000;
/// How much of a transcript's end is looked through for a command that has just ended.
const RECENT_BYTES: u64 = 256 << 10;

#[derive(Deserialize)]
struct Row {
    #[serde(default)]
    timestamp: Value,
    #[serde(rename = "type", default)]
    kind: Value,
    #[serde(default)]
    payload: Value,
}

#[derive(Default)]
pub struct Reader {
    branch: Option<String>,
    is_scripted: bool,
    is_fork: bool,
    /// When the turn at hand really ran, if it is a copy. A fork dates what it copies anew.
    copied_from: Option<Moment>,
    /// By call id, each command that has not ended, and by the same each question that has no answer yet.
    scripts: HashMap<String, String>,
    questions: HashMap<String, Value>,
    /// The call that started each process which outlived it, by the process's number and by each call that waits for it.
    waiting: HashMap<String, String>,
    watch: Watch,
    /// The marks of the records that stand, and which of them are prompts.
    standing: Vec<(i64, bool)>,
}

impl record::Reader for Reader {
    fn take_row(&mut self, json: &[u8], reading: &mut Reading) -> serde_json::Result<()> {
        let Row { timestamp, kind, payload } = serde_json::from_slice(json)?;
        let (written, item) = (moment_of(&timestamp), word(&payload["type"]));
        if self.is_fork && (item == "task_started" || kind == "turn_context") {
            let is_long_before = |ran: &Moment| written.is_some_and(|at| at.milliseconds_since(*ran) > COPY_GAP_MS);
            self.copied_from = moment_in(word(&payload["turn_id"])).filter(is_long_before);
        }
        let moment = self.copied_from.or(written);
        let said = match (word(&kind), item) {
            // A goal that is set within a turn is the model's.
            ("event_msg", "thread_goal_updated") if payload["turnId"].is_null() => {
                Some((Voice::Prompt, word(&payload["goal"]["objective"]).trim().to_owned(), Vec::new()))
            }
            ("response_item", "message") => message(&payload),
            ("response_item", "function_call" | "custom_tool_call" | "local_shell_call") => {
                self.call(&payload, moment, reading)
            }
            ("response_item", "function_call_output" | "custom_tool_call_output") => {
                self.output(&payload, moment, reading)
            }
            ("response_item", "agent_message") => from_agent(&payload, reading.is_delegated),
            ("event_msg", _) => {
                self.event(&payload, moment, reading);
                self.done_by_script(&payload["item"], moment, reading).filter(|_| item == "item_completed")
            }
            (kind, _) => {
                reading.unknown +=
                    usize::from(!BOOKKEEPING.contains(&if kind == "response_item" { item } else { kind }));
                None
            }
        };
        if let Some((voice, text, tools)) = said.filter(|(_, text, tools)| !text.is_empty() || !tools.is_empty()) {
            let mark = match payload["id"].as_str() {
                Some(id) => text::mark(id),
                // It is recorded again whenever its status changes.
                None if item == "thread_goal_updated" => text::mark(&format!("{} {text}", payload["threadId"])),
                None => text::mark(&format!("{timestamp} {payload}")),
            };
            self.standing.push((mark, voice == Voice::Prompt));
            let (branch, is_scripted) = (self.branch.clone(), self.is_scripted);
            reading.records.push(Record { mark, moment, voice, branch, text, tools, is_scripted });
        }
        Ok(())
    }
}

type Said = Option<(Voice, String, Vec<ToolUse>)>;

impl Reader {
    pub fn of(head: &Head) -> Self {
        Self { branch: head.branch.clone(), is_scripted: head.is_scripted, is_fork: head.is_fork, ..Self::default() }
    }

    fn call(&mut self, item: &Value, moment: Option<Moment>, reading: &mut Reading) -> Said {
        let (id, name) = (word(&item["call_id"]), word(&item["name"]));
        if name == "exec" && item["type"] == "custom_tool_call" {
            return None;
        }
        let arguments = serde_json::from_str(word(&item["arguments"])).unwrap_or_else(|_| item["action"].clone());
        let script = script_of(arguments.get("cmd").unwrap_or(&arguments["command"]));
        let patch = [word(&item["input"]), word(&arguments["input"]), &script]
            .into_iter()
            .find(|text| text.contains("*** Begin Patch"));
        let tools = if let Some(patch) = patch {
            self.watch.note(Call { mark: text::mark(id), moment, action: Action::Other }, &mut reading.calls);
            patched_files(patch).map(|file| ToolUse { name: "Edit".into(), file: Some(file), command: None }).collect()
        } else if !script.is_empty() {
            self.scripts.insert(id.to_owned(), script.clone());
            vec![ToolUse { name: "Bash".into(), file: None, command: Some(script) }]
        } else if let Some(started) = self.waiting.get(&arguments["session_id"].to_string()).cloned() {
            self.waiting.insert(id.to_owned(), started);
            Vec::new()
        } else {
            self.questions.extend(arguments.get("questions").map(|questions| (id.to_owned(), questions.clone())));
            vec![ToolUse { name: name.to_owned(), ..ToolUse::default() }]
        };
        Some((Voice::Assistant, String::new(), tools))
    }

    fn output(&mut self, item: &Value, moment: Option<Moment>, reading: &mut Reading) -> Said {
        let (id, output) = (word(&item["call_id"]), word(&item["output"]));
        if let Some(questions) = self.questions.remove(id) {
            let given: Value = serde_json::from_str(output).ok()?;
            let line = |question: &Value| {
                let answers: Vec<_> =
                    given["answers"][word(&question["id"])]["answers"].as_array()?.iter().map(word).collect();
                Some(format!("{} → {}", text::one_line(word(&question["question"])), answers.join(". ")))
            };
            return Some((Voice::Answer, joined(questions.as_array()?.iter().filter_map(line)), Vec::new()));
        }
        let id = self.waiting.remove(id).unwrap_or_else(|| id.to_owned());
        if let Some((code, output)) = ending_of(output) {
            let script = self.scripts.remove(&id)?;
            self.end(&id, &script, (code, &output), moment, reading);
        } else {
            let process =
                header_of(output).lines().find_map(|line| line.strip_prefix("Process running with session ID "))?;
            self.waiting.insert(process.to_owned(), id);
        }
        None
    }

    /// Newer models call their tools from a script, and only the events tell what that ran or changed.
    fn done_by_script(&mut self, item: &Value, moment: Option<Moment>, reading: &mut Reading) -> Said {
        let id = item["id"].as_str().filter(|id| id.starts_with("exec-"))?;
        let tools = match word(&item["type"]) {
            "CommandExecution" => {
                vec![ToolUse { name: "Bash".into(), file: None, command: Some(script_of(&item["command"])) }]
            }
            "FileChange" => {
                self.watch.note(Call { mark: text::mark(id), moment, action: Action::Other }, &mut reading.calls);
                let edit = |file: &String| ToolUse { name: "Edit".into(), file: Some(file.clone()), command: None };
                item["changes"].as_object()?.keys().map(edit).collect()
            }
            _ => return None,
        };
        Some((Voice::Assistant, String::new(), tools))
    }

    fn event(&mut self, event: &Value, moment: Option<Moment>, reading: &mut Reading) {
        if let Some((id, code, ended)) = command_end(event) {
            // Without its call, the agent ran it from a script, or the user ran it.
            if let Some(script) = self
                .scripts
                .remove(id)
                .or_else(|| word(&ended["source"]).contains("exec").then(|| script_of(&ended["command"])))
            {
                self.end(id, &script, (code, word(&ended["aggregated_output"])), moment, reading);
            }
        } else if event["type"] == "thread_rolled_back" {
            reading.rewinds = true;
            let prompts = self.standing.iter().enumerate().rev().filter(|(_, (_, is_prompt))| *is_prompt);
            let from = prompts
                .take(event["num_turns"].as_u64().unwrap_or(0) as usize)
                .last()
                .map_or(self.standing.len(), |(at, _)| at);
            reading.rewound.extend(self.standing.drain(from..).map(|(mark, _)| mark));
        }
    }

    fn end(
        &mut self,
        id: &str,
        script: &str,
        (code, output): (i64, &str),
        moment: Option<Moment>,
        reading: &mut Reading,
    ) {
        let mark = text::mark(id);
        if reading.calls.iter().rev().take(record::AFTERMATH).all(|call| call.mark != mark) {
            let output = if code == 0 { output.to_owned() } else { format!("Exit code {code}\n{output}") };
            let action = Action::command(script, reading.folder.as_deref(), output, code != 0);
            self.watch.note(Call { mark, moment, action }, &mut reading.calls);
        }
    }
}

fn word(value: &Value) -> &str {
    value.as_str().unwrap_or("")
}

/// The time that a UUID of version 7 begins with.
fn moment_in(id: &str) -> Option<Moment> {
    let digits = id.replace('-', "");
    let milliseconds = digits.get(..12).filter(|_| digits.as_bytes().get(12) == Some(&b'7'))?;
    i64::from_str_radix(milliseconds, 16).ok().map(Moment)
}

fn message(item: &Value) -> Said {
    let kinds = &item["internal_chat_message_metadata_passthrough"]["content_item_kinds"];
    let blocks = item["content"].as_array()?.iter();
    match word(&item["role"]) {
        "assistant" => {
            Some((Voice::Assistant, joined(blocks.map(|block| word(&block["text"]).to_owned())), Vec::new()))
        }
        "user" => {
            let own = blocks
                .enumerate()
                .filter(|(at, _)| kinds[at].as_str().is_none_or(|kind| kind.starts_with("user.") || kind == "unknown"));
            Some((Voice::Prompt, joined(own.map(|(_, block)| typed_part(word(&block["text"])))), Vec::new()))
        }
        _ => None,
    }
}

/// A subagent's answer, or its task. That is mostly encrypted, and then only its name is known.
fn from_agent(item: &Value, is_delegated: bool) -> Said {
    let whole = joined(item["content"].as_array()?.iter().map(|block| word(&block["text"]).to_owned()));
    let (header, payload) = whole.split_once("Payload:").unwrap_or(("", &whole));
    let is_task = is_delegated && header.contains("NEW_TASK");
    let name = word(&item["recipient"]).rsplit('/').next().unwrap_or("").replace('_', " ");
    let text = if is_task && payload.trim().is_empty() { name } else { payload.trim().to_owned() };
    Some((if is_task { Voice::Prompt } else { Voice::OtherAgent }, text, Vec::new()))
}

/// What the user typed, of a text that Codex may have added to or written entirely.
pub fn typed_part(text: &str) -> String {
    let text = text.trim();
    let tag =
        text.strip_prefix('<').and_then(|rest| rest.split(['>', ' ']).next()).unwrap_or("").trim_start_matches('/');
    // Its own blocks have names that no markup which a user pastes would have.
    let is_a_block =
        text.ends_with(&format!("</{tag}>")) && (tag.contains('_') || ["skill", "INSTRUCTIONS"].contains(&tag));
    if is_a_block || tag == "image" || text.starts_with("# AGENTS.md instructions") {
        return String::new();
    }
    typed::typed_part(text.split_once(REQUEST).filter(|_| text.starts_with("# ")).map_or(text, |(_, request)| request))
}

/// A command is a script, or the arguments of a shell that is given one.
fn script_of(command: &Value) -> String {
    match command.as_array().map(|words| words.iter().map(word).collect::<Vec<_>>()).as_deref() {
        Some([_, "-c" | "-lc" | "-Command", script]) => (*script).to_owned(),
        Some(words) => words.join(" "),
        None => word(command).to_owned(),
    }
}

pub fn patched_files(patch: &str) -> impl Iterator<Item = String> {
    patch.lines().filter_map(|line| Some(line.strip_prefix("*** ")?.split_once(" File: ")?.1.trim().to_owned()))
}

fn header_of(output: &str) -> &str {
    output.split_once("\nOutput:").map_or("", |(header, _)| header)
}

/// A command's exit code and output, from what the model was shown of it. `None` while it runs.
pub fn ending_of(shown: &str) -> Option<(i64, String)> {
    if shown.starts_with("{\"output\"") {
        let old: Value = serde_json::from_str(shown).ok()?;
        return Some((old["metadata"]["exit_code"].as_i64()?, word(&old["output"]).to_owned()));
    }
    let code = header_of(shown)
        .lines()
        .take(6)
        .find_map(|line| EXIT_MARKERS.iter().find_map(|marker| line.strip_prefix(marker)))?;
    Some((code.trim().parse().ok()?, shown.split_once("\nOutput:")?.1.trim_start_matches('\n').to_owned()))
}

/// The call's id, the exit code and the details, if an event tells that a command has ended.
fn command_end(event: &Value) -> Option<(&str, i64, &Value)> {
    let (id, ended) = match word(&event["type"]) {
        "exec_command_end" => (&event["call_id"], event),
        "item_completed" if event["item"]["type"] == "CommandExecution" => (&event["item"]["id"], &event["item"]),
        _ => return None,
    };
    Some((id.as_str()?, ended["exit_code"].as_i64()?, ended))
}

/// How the command of a recent call has ended, if the transcript says.
pub fn exit_code(path: &Path, call: &str) -> Option<i64> {
    let (size, mut tail) = (path.metadata().ok().filter(std::fs::Metadata::is_file)?.len(), Vec::new());
    let mut file = File::open(path).ok()?;
    file.seek(SeekFrom::Start(size.saturating_sub(RECENT_BYTES))).ok()?;
    file.take(RECENT_BYTES).read_to_end(&mut tail).ok()?;
    let mut naming =
        tail.rsplit(|byte| *byte == b'\n').filter(|line| memchr::memmem::find(line, call.as_bytes()).is_some());
    naming.find_map(|line| {
        let row: Row = serde_json::from_slice(line).ok()?;
        command_end(&row.payload).filter(|(id, ..)| *id == call).map(|(_, code, _)| code)
    })
}
