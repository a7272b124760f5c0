//! The records of Claude Code's transcripts.
//!
//! Most of a file is bookkeeping, and new kinds of it keep coming, so records are picked by an
//! allow-list. Recalled context is never picked, and of tool results only those that the user wrote
//! and those around a failed command.

use std::path::PathBuf;

use foldhash::HashMap;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::chain::Parent;
use super::condense::command_line;
use super::queued::Queued;
use super::record::{self, Action, Call, Move, Reading, Record, ToolUse, Voice, Watch, joined, moment_of};
use super::typed::{agents_part, from_channel, typed_part};
use crate::base::text;
use crate::base::time::Moment;

const CD: &str = "<command-name>/cd<";

const ASKING: &str = "AskUserQuestion";

const PLANNING: &str = "ExitPlanMode";

const ANSWERED: [&str; 2] = ["User has answered your question", "Your questions have been answered"];

const REFUSED: &str = "The user doesn't want to proceed";

const REASON: &str = "the user said:";

/// The client writes this as the user's reason when they choose to talk a question over.
const NO_REASON: &str = "The user wants to clarify";

/// The tools that may change files.
const EDITING: [&str; 6] = ["Edit", "MultiEdit", "Write", "NotebookEdit", "Agent", "Task"];

/// In characters: how much of a refused command is kept with the reason.
const REFUSED_COMMAND: usize = 100;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Row<'a> {
    #[serde(rename = "type")]
    kind: Option<String>,
    uuid: Option<String>,
    #[serde(default, deserialize_with = "present")]
    parent_uuid: Option<Value>,
    /// The record before a compaction.
    #[serde(default)]
    logical_parent_uuid: Value,
    timestamp: Option<Value>,
    cwd: Option<PathBuf>,
    #[serde(default)]
    git_branch: Value,
    is_sidechain: Option<bool>,
    is_meta: Option<bool>,
    is_compact_summary: Option<bool>,
    is_api_error_message: Option<bool>,
    #[serde(default)]
    origin: Value,
    #[serde(default)]
    entrypoint: Value,
    /// What was done to the queue of messages, and the message.
    operation: Option<String>,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    #[serde(borrow)]
    message: Option<&'a RawValue>,
    #[serde(borrow)]
    attachment: Option<&'a RawValue>,
    #[serde(borrow)]
    tool_use_result: Option<&'a RawValue>,
}

impl Row<'_> {
    fn moment(&self) -> Option<Moment> {
        moment_of(self.timestamp.as_ref()?)
    }

    fn branch(&self) -> Option<String> {
        self.git_branch.as_str().filter(|name| !["", "HEAD"].contains(name)).map(String::from)
    }

    /// An app that is built on the SDK says so when a person types.
    fn is_scripted(&self) -> bool {
        self.entrypoint.as_str().is_some_and(|entry| entry.starts_with("sdk")) && self.origin["kind"] != "human"
    }

    fn opens_with(&self, markup: &str) -> bool {
        self.kind.as_deref() == Some("user")
            && self.is_meta != Some(true)
            && self.message.is_some_and(|message| text::cut(message.get(), 100).contains(&format!("\"{markup}")))
    }
}

/// Tells a field that is null from one that is missing.
fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

#[derive(Deserialize)]
struct Message<'a> {
    model: Option<String>,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Attachment<'a> {
    #[serde(rename = "type")]
    kind: Option<String>,
    command_mode: Option<String>,
    #[serde(default)]
    origin: Value,
    #[serde(borrow)]
    prompt: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
struct Block<'a> {
    #[serde(rename = "type")]
    kind: Option<String>,
    text: Option<String>,
    id: Option<String>,
    name: Option<String>,
    #[serde(borrow)]
    input: Option<&'a RawValue>,
    tool_use_id: Option<String>,
    is_error: Option<bool>,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
}

#[derive(Clone, Default, Deserialize)]
struct Input {
    #[serde(alias = "notebook_path")]
    file_path: Option<String>,
    command: Option<String>,
    plan: Option<String>,
}

#[derive(Default)]
pub struct Reader {
    sidechains: bool,
    /// The name and input of each tool call that has no result yet.
    calls: HashMap<String, (String, Input)>,
    watch: Watch,
    ended: Vec<Call>,
    queued: Queued,
    /// The user has typed `/cd`, and the next prompt shows where to.
    is_moving: bool,
}

impl record::Reader for Reader {
    fn is_in_suspense(&self) -> bool {
        self.is_moving || self.queued.has_waiting()
    }

    fn take_row(&mut self, json: &[u8], reading: &mut Reading) -> serde_json::Result<()> {
        let row: Row = serde_json::from_slice(json)?;
        if reading.folder.is_none() {
            reading.folder.clone_from(&row.cwd);
        }
        if row.is_sidechain == Some(true) && !self.sidechains {
            return Ok(());
        }
        if let Some(operation) = &row.operation {
            self.take_queued(&row, operation, json, reading);
            return Ok(());
        }
        let said = self.said_in(&row)?;
        reading.calls.append(&mut self.ended);
        if row.uuid.is_none() && said.is_none() {
            return Ok(());
        }
        let mark = text::mark(row.uuid.as_deref().unwrap_or(&String::from_utf8_lossy(json.trim_ascii())));
        let parent = match (row.logical_parent_uuid.as_str(), &row.parent_uuid) {
            (_, Some(Value::String(uuid))) => Parent::Record(text::mark(uuid)),
            (Some(uuid), _) => Parent::Record(text::mark(uuid)),
            (None, Some(Value::Null)) if row.kind.as_deref() != Some("system") && row.is_sidechain != Some(true) => {
                Parent::Nothing
            }
            _ => Parent::Unknown,
        };
        // The client's own commands open with their name. An app may run one from any point of the conversation.
        let is_command = || row.opens_with("<command-message>");
        let is_prompt = row.kind.as_deref() == Some("user")
            && said.as_ref().map_or_else(is_command, |said| said.0 == Voice::Prompt);
        reading.chain.add(mark, parent, is_prompt);
        // The terminal records one of its own commands as a note of the system's.
        let notes_a_move = || {
            row.kind.as_deref() == Some("system") && memchr::memmem::find(json, format!("\"{CD}").as_bytes()).is_some()
        };
        self.is_moving |= row.opens_with(CD) || notes_a_move();
        let Some((voice, text, tools)) = said else { return Ok(()) };
        if voice == Voice::Prompt {
            self.queued.give_way_to(&text, &mut reading.records);
            if let Some(folder) = row.cwd.clone().filter(|_| std::mem::take(&mut self.is_moving)) {
                reading.moves.push(Move { folder, records: reading.records.len(), calls: reading.calls.len() });
            }
        }
        let (moment, branch, is_scripted) = (row.moment(), row.branch(), row.is_scripted());
        reading.records.push(Record { mark, moment, voice, branch, text, tools, is_scripted });
        Ok(())
    }
}

impl Reader {
    pub fn new(sidechains: bool) -> Self {
        Self { sidechains, ..Self::default() }
    }

    fn take_queued(&mut self, row: &Row, operation: &str, json: &[u8], reading: &mut Reading) {
        let content: Option<String> = row.content.and_then(|content| serde_json::from_str(content.get()).ok());
        let Some(text) = self.queued.follow(operation, content.as_deref(), &reading.records) else { return };
        let mark = text::mark(&format!("{}{text}", String::from_utf8_lossy(json.trim_ascii())));
        let last = reading.records.last();
        let branch = last.and_then(|last| last.branch.clone());
        let is_scripted =
            reading.records.iter().rfind(|record| record.is_prompt()).is_some_and(|last| last.is_scripted);
        // It goes with its turn, if that is rewound.
        reading.chain.add(mark, last.map_or(Parent::Unknown, |last| Parent::Record(last.mark)), false);
        self.queued.note_made(mark);
        let (moment, voice, tools) = (row.moment(), Voice::Prompt, Vec::new());
        reading.records.push(Record { mark, moment, voice, branch, text, tools, is_scripted });
    }

    fn said_in(&mut self, row: &Row) -> serde_json::Result<Option<(Voice, String, Vec<ToolUse>)>> {
        let Some(content) = self.content_of(row)? else { return Ok(None) };
        let blocks = blocks_of(content)?;
        let texts = || {
            blocks
                .iter()
                .filter(|block| block.kind.as_deref() == Some("text"))
                .filter_map(|block| block.text.as_deref())
        };
        if row.kind.as_deref() == Some("assistant") {
            let text = joined(texts().filter(|text| text.trim() != "No response requested.").map(String::from));
            let calls = blocks.iter().filter(|block| block.kind.as_deref() == Some("tool_use"));
            let tools: Vec<_> = calls.map(|block| self.note_call(block)).collect();
            return Ok((!text.is_empty() || !tools.is_empty()).then_some((Voice::Assistant, text, tools)));
        }
        let results = blocks.iter().filter(|block| block.kind.as_deref() == Some("tool_result"));
        for result in results.clone() {
            self.note_end(row, result);
        }
        let answers: Vec<_> = results.filter_map(|block| self.users_word_in(block, row.tool_use_result)).collect();
        if row.origin["kind"] == "channel" {
            let voice = |is_a_persons| if is_a_persons { Voice::Prompt } else { Voice::OtherAgent };
            let message = texts().find_map(from_channel);
            return Ok(message.map(|(text, is_a_persons)| (voice(is_a_persons), text, Vec::new())));
        }
        // Beside a tool that it has loaded, the client writes a remark of its own.
        let loads_a_tool = |block: &Block| {
            block.content.is_some_and(|content| text::cut(content.get(), 40).contains("\"tool_reference\""))
        };
        let typed = if blocks.iter().any(loads_a_tool) { String::new() } else { joined(texts().map(typed_part)) };
        let (voice, text) = match answers.first() {
            Some((voice, _)) => (*voice, joined(answers.iter().map(|(_, text)| text.clone()).chain([typed]))),
            None if typed.is_empty() => (Voice::OtherAgent, joined(texts().map(agents_part))),
            None => (Voice::Prompt, typed),
        };
        Ok((!text.is_empty()).then_some((voice, text, Vec::new())))
    }

    fn content_of<'a>(&self, row: &Row<'a>) -> serde_json::Result<Option<&'a RawValue>> {
        let by_person = |origin: &Value| origin["kind"].as_str().is_none_or(|kind| kind == "human");
        let is_relayed = row.origin["kind"] == "channel";
        if !is_relayed && [row.is_meta, row.is_compact_summary, row.is_api_error_message].contains(&Some(true)) {
            return Ok(None);
        }
        Ok(match (row.kind.as_deref(), row.message, row.attachment) {
            (Some(kind @ ("user" | "assistant")), Some(message), _)
                if kind == "assistant" || self.sidechains || is_relayed || by_person(&row.origin) =>
            {
                let message: Message = serde_json::from_str(message.get())?;
                message.content.filter(|_| message.model.as_deref() != Some("<synthetic>"))
            }
            (Some("attachment"), _, Some(attachment)) => {
                let attachment: Attachment = serde_json::from_str(attachment.get())?;
                let typed = attachment.command_mode.as_deref().is_none_or(|mode| mode == "prompt")
                    && by_person(&attachment.origin);
                attachment.prompt.filter(|_| typed && attachment.kind.as_deref() == Some("queued_command"))
            }
            _ => None,
        })
    }

    fn note_call(&mut self, block: &Block) -> ToolUse {
        let input: Input = block.input.and_then(|input| serde_json::from_str(input.get()).ok()).unwrap_or_default();
        let name = block.name.clone().unwrap_or_default();
        self.calls.extend(block.id.clone().map(|id| (id, (name.clone(), input.clone()))));
        ToolUse { name, file: input.file_path, command: input.command }
    }

    fn note_end(&mut self, row: &Row, result: &Block) -> Option<()> {
        let id = result.tool_use_id.as_deref()?;
        let ((tool, input), failed) = (self.calls.get(id)?, result.is_error == Some(true));
        let output = || Some(joined(blocks_of(result.content?).ok()?.into_iter().filter_map(|block| block.text)));
        let action = match &input.command {
            script if !failed && !self.watch.is_on() && !script.as_ref().is_some_and(|one| one.contains('|')) => {
                return None;
            }
            Some(script) => {
                // A command that was refused or blocked never ran.
                let output = output()
                    .or((!failed).then(String::new))
                    .filter(|output| !failed || output.starts_with("Exit code"))?;
                Action::command(script, row.cwd.as_deref(), output, failed)
            }
            None if !failed && EDITING.contains(&tool.as_str()) => Action::Other,
            None => return None,
        };

        let (mark, moment) = (text::mark(&format!("{} {id}", row.uuid.as_deref().unwrap_or(""))), row.moment());
        self.watch.note(Call { mark, moment, action }, &mut self.ended);
        Some(())
    }

    /// The user's own words in a tool's result, or the plan that it approves. A file that merely reads
    /// like an answer is none, so the result must be of the right tool.
    fn users_word_in(&mut self, block: &Block, details: Option<&RawValue>) -> Option<(Voice, String)> {
        let (tool, Input { plan, command, .. }) = self.calls.remove(block.tool_use_id.as_deref()?).unwrap_or_default();
        let failed = block.is_error == Some(true);
        let opening = text::cut(block.content?.get(), 120);
        // Without a name, the call was in an earlier reading, and the client's own wording has to tell.
        let is = |wanted: &str, wordings: &[&str]| {
            !failed
                && (tool == wanted
                    || (tool.is_empty() && wordings.iter().any(|wording| opening[1..].starts_with(wording))))
        };
        let result = || Some(joined(blocks_of(block.content?).ok()?.into_iter().filter_map(|block| block.text)));
        let details =
            || details.and_then(|details| serde_json::from_str::<Value>(details.get()).ok()).unwrap_or_default();
        let (voice, text) = if failed && opening.contains(REFUSED) {
            let reason = result().filter(|result| result.starts_with(REFUSED))?.split_once(REASON)?.1.trim().to_owned();
            let reason = Some(typed_part(reason.split("\n\nNote: ").next()?))
                .filter(|own| !own.is_empty() && !own.starts_with(NO_REASON))?;
            let refused = command
                .map(|command| format!("Refused `{}` → ", text::headline(&command_line(&command), REFUSED_COMMAND)));
            (Voice::Answer, refused.unwrap_or_default() + &reason)
        } else if is(ASKING, &ANSWERED) {
            (Voice::Answer, answers(&details(), &result()?))
        } else if is(PLANNING, &["User has approved your plan"]) {
            // The user may have edited the plan, and the result has it as it was approved.
            let approved = || Some(result()?.split_once("## Approved Plan")?.1.split_once('\n')?.1.to_owned());
            (Voice::Plan, details()["plan"].as_str().map(String::from).or(plan).or_else(approved)?)
        } else {
            return None;
        };
        (!text.trim().is_empty()).then_some((voice, text))
    }
}

/// Each question with its answer after an arrow. The result's text holds them as `"question"="answer"`.
fn answers(details: &Value, result: &str) -> String {
    let line = |question: &str, answer: &str| format!("{} → {}", text::one_line(question), answer.trim());
    if let Some(answers) = details["answers"].as_object() {
        let noted = |question: &String, answer: &Value| {
            let notes = details["annotations"][question]["notes"].as_str().map(|notes| format!(". {notes}"));
            let answer = answer.as_str().map_or_else(|| answer.to_string(), String::from);
            line(question, &(answer + &notes.unwrap_or_default()))
        };
        return joined(answers.iter().map(|(question, answer)| noted(question, answer)));
    }
    let pairs = result.split_once('"').map_or("", |(_, pairs)| pairs);
    let pairs = pairs.rsplit_once(". You can now continue").map_or(pairs, |(pairs, _)| pairs);
    let pairs = pairs.split("\", \"").filter_map(|pair| pair.split_once("\"=\""));
    joined(pairs.map(|(question, answer)| line(question, &with_notes(answer.trim_end_matches(['.', '"'])))))
}

/// What the user typed in place of an option is given twice, as the answer and as a note on it.
fn with_notes(answer: &str) -> String {
    match answer.split_once("\" user notes: ") {
        Some((chosen, notes)) if notes.starts_with(chosen) => notes.to_owned(),
        Some((chosen, notes)) => format!("{chosen}. {notes}"),
        None => answer.to_owned(),
    }
}

/// Content is a list of blocks, or a string that stands for one block of text.
fn blocks_of(content: &RawValue) -> serde_json::Result<Vec<Block<'_>>> {
    if !content.get().starts_with('"') {
        return serde_json::from_str(content.get());
    }
    Ok(vec![Block { kind: Some("text".into()), text: serde_json::from_str(content.get())?, ..Block::default() }])
}
