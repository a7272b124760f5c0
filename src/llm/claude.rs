//! `claude -p`, on whatever account Claude Code uses.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, anyhow};
use serde_json::Value;

use super::exchange::{ANTHROPIC_USAGE, Prompt, Reply, tokens_in};
use crate::base::{input, process, text};
use crate::config::{Config, NESTED_VARIABLE};
use crate::lang::redact;

/// The setting, else the PATH, else where `setup` found it: a hook's PATH may be shorter than a terminal's.
pub fn find_claude(config: &Config) -> Option<PathBuf> {
    let set = config.settings.llm.claude_path.as_ref().map(|path| config.environment.expand(&path.to_string_lossy()));
    let recorded = || {
        std::fs::read_to_string(config.home.state("claude-path")).ok().map(PathBuf::from).filter(|path| path.is_file())
    };
    set.or_else(|| config.environment.find_program("claude")).or_else(recorded)
}

pub fn ask(config: &Config, program: &Path, model: &str, prompt: &Prompt, limit: Duration) -> Result<Reply> {
    let mut command = Command::new(program);
    command
        .args(["-p", "--safe-mode", "--strict-mcp-config", "--disable-slash-commands"])
        .args(["--settings", r#"{"disableAllHooks":true,"verbose":false}"#])
        .args(["--tools", "", "--no-session-persistence", "--model", model])
        .args(["--system-prompt", &prompt.instructions, "--output-format", "json"])
        .args(["--json-schema", &prompt.schema.to_string()])
        // Otherwise an `@path` in the conversation makes the client read that file and send it.
        .env("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1")
        .env("CLAUDE_CODE_MAX_RETRIES", "2")
        .env(NESTED_VARIABLE, "1")
        .env_remove("CLAUDECODE")
        .current_dir(config.home.root());
    let done = process::run(&mut command, prompt.input.as_bytes(), limit)?;
    let output: Value = input::parse_json(&done.stdout).unwrap_or_default();
    let answer = match &output["structured_output"] {
        answer @ Value::Object(_) if done.status.success() => Ok(answer.clone()),
        _ if output.is_object() && output["is_error"] != true => {
            Err(anyhow!("claude answered in prose instead of the schema"))
        }
        _ => {
            // What a failed call printed can repeat the conversation, so only its own error is kept.
            let said = output["result"].as_str().or(output["subtype"].as_str()).unwrap_or(&done.stderr);
            let said =
                if said.is_empty() { "it printed no JSON".into() } else { text::headline(&redact::clean(said), 200) };
            Err(anyhow!("claude failed ({}): {said}. Check that `claude -p hello` works", done.status))
        }
    };
    Ok(Reply { answer, tokens: tokens_in(&output["usage"], ANTHROPIC_USAGE) })
}
