//! Where Gemini CLI's hooks differ from Claude Code's.

use serde_json::{Value, json};

use super::wire::Payload;
use crate::model::{Event, Verdict};
use crate::transcript::gemini;

/// Nothing that a hook says before a tool reaches the model, so both tool hooks speak after it.
pub fn name_of(event: Event) -> Option<&'static str> {
    match event {
        Event::SessionStart => Some("SessionStart"),
        Event::UserPrompt => Some("BeforeAgent"),
        Event::PreTool | Event::ToolFailure => Some("AfterTool"),
        _ => None,
    }
}

pub fn translate(payload: &mut Payload) {
    payload.prompt = payload.prompt.as_deref().map(gemini::typed_part);
    let ending = payload.tool_response["llmContent"].as_str().map(gemini::ending_of);
    if let Some((code, output)) = ending.filter(|(code, _)| *code != 0) {
        payload.error = format!("Exit code {code}\n{output}").into();
    }
}

/// `pre-tool` runs on both sides of a tool: before it to guard, and after it to speak.
pub fn is_before_tool(payload: &Payload) -> bool {
    payload.hook_event_name.as_deref() == Some("BeforeTool")
}

pub fn decision(verdict: Verdict, reason: &str) -> Value {
    json!({"decision": verdict, "reason": reason, "systemMessage": reason})
}
