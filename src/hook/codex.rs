//! Where Codex's hooks differ from Claude Code's.

use serde_json::json;

use super::wire::{self, Payload};
use crate::model::Event;
use crate::transcript::{Head, codex};

pub fn name_of(event: Event) -> Option<&'static str> {
    if event == Event::ToolFailure { Some("PostToolUse") } else { wire::name_of(event) }
}

/// Whether `codex exec` holds the conversation. Only the hooks that a second look concerns need to know.
pub fn is_scripted(event: Event, payload: &Payload) -> bool {
    let head = || Head::of(payload.transcript_path.as_ref().filter(|path| path.is_file())?).ok();
    matches!(event, Event::SessionStart | Event::UserPrompt) && head().is_some_and(|head| head.is_scripted)
}

pub fn translate(event: Event, payload: &mut Payload) {
    payload.prompt = payload.prompt.as_deref().map(codex::typed_part);
    if payload.tool_name.as_deref() == Some("apply_patch") {
        let file = codex::patched_files(payload.tool_input["command"].as_str().unwrap_or("")).next();
        payload.tool_input = json!({"file_path": file, "patch": payload.tool_input["command"]});
    }
    // It follows every command, and only the transcript tells whether that failed. Where that is silent
    // too, a known error in the output has to be enough.
    if let Some(output) = payload.tool_response.as_str().filter(|_| event == Event::ToolFailure) {
        let code = payload.transcript_path.as_ref().and_then(|path| codex::exit_code(path, &payload.tool_use_id));
        if let Some((code, output)) =
            codex::ending_of(output).or(Some((code.unwrap_or(1), output.to_owned()))).filter(|(code, _)| *code != 0)
        {
            payload.error = format!("Exit code {code}\n{output}").into();
        }
    }
}
