//! The JSON that Claude Code gives a hook and takes from it. Unknown fields are ignored.
//! The other agents' differ little, and are translated to it.

use std::io::{self, Write};
use std::path::PathBuf;

use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use crate::base::text;
use crate::model::{Event, Verdict};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Payload {
    #[serde(deserialize_with = "word")]
    pub session_id: String,
    pub transcript_path: Option<PathBuf>,
    pub hook_event_name: Option<String>,
    pub cwd: Option<PathBuf>,
    pub source: Option<String>,
    pub seconds_since_last_response: Option<f64>,
    pub prompt: Option<String>,
    pub tool_name: Option<String>,
    pub tool_input: Value,
    pub tool_response: Value,
    pub error: Value,
    pub is_interrupt: Value,
    #[serde(deserialize_with = "word")]
    pub tool_use_id: String,
    #[serde(deserialize_with = "word")]
    pub agent_id: String,
    #[serde(deserialize_with = "word")]
    pub agent_type: String,
    pub agent_transcript_path: Option<PathBuf>,
    #[serde(deserialize_with = "word")]
    pub task_id: String,
}

/// An id, which goes into citations: a number is taken as text, and anything else as absent.
fn word<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    Ok(match Value::deserialize(deserializer)? {
        Value::String(text) => text::one_line(text::cut(&text, 200)),
        Value::Number(number) => number.to_string(),
        _ => String::new(),
    })
}

/// The client's name for an event at which a hook can speak.
pub fn name_of(event: Event) -> Option<&'static str> {
    match event {
        Event::SessionStart | Event::DiskMemoryNudge => Some("SessionStart"),
        Event::UserPrompt | Event::SecondLook => Some("UserPromptSubmit"),
        Event::PreTool => Some("PreToolUse"),
        Event::ToolFailure => Some("PostToolUseFailure"),
        Event::SubagentStart => Some("SubagentStart"),
        _ => None,
    }
}

/// Answers the agent, if there is anything to say.
pub fn print(name: Option<&str>, context: &str, message: Option<&str>) -> io::Result<()> {
    output(name, context, message).map_or(Ok(()), |json| writeln!(io::stdout(), "{json}"))
}

/// What stops a tool call.
pub fn decision(verdict: Verdict, reason: &str) -> Value {
    let output =
        json!({"hookEventName": "PreToolUse", "permissionDecision": verdict, "permissionDecisionReason": reason});
    json!({"hookSpecificOutput": output})
}

/// `None` when there is nothing to say.
pub fn output(name: Option<&str>, context: &str, message: Option<&str>) -> Option<Value> {
    let name = name?;
    let mut output = serde_json::Map::new();
    if !context.is_empty() {
        output.insert("hookSpecificOutput".into(), json!({"hookEventName": name, "additionalContext": context}));
    }
    output.extend(message.map(|message| ("systemMessage".to_owned(), message.into())));
    (!output.is_empty()).then_some(output.into())
}
