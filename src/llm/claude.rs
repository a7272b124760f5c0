//! `claude -p`, on whatever account Claude Code uses.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, anyhow};
use serde_json::Value;

use super::exchange::{ANTHROPIC_USAGE, Manner, Prompt, Reply, failure, nested, tokens_in};
use crate::base::{files, input, process, text};
use crate::config::{Config, failures};

const KEY: &str = "ANTHROPIC_API_KEY";

/// The first version with `--safe-mode`. Before 2.1.139 it also drops a hook's arguments.
const OLDEST: [u32; 3] = [2, 1, 169];

/// The user's language and output style would pass `--safe-mode`, and `verbose` would change the output's shape.
const SETTINGS: &str = r#"{"disableAllHooks":true,"verbose":false,"language":"","outputStyle":"default"}"#;

/// Where an organisation fixes the MCP servers, the client refuses `--strict-mcp-config`.
const MANAGED_MCP: [&str; 3] = [
    "/etc/claude-code/managed-mcp.json",
    "/Library/Application Support/ClaudeCode/managed-mcp.json",
    r"C:\Program Files\ClaudeCode\managed-mcp.json",
];

/// The setting, else the PATH, else where `setup` found it: a hook's PATH may be shorter than a terminal's.
pub fn find_claude(config: &Config) -> Option<PathBuf> {
    let set = config.settings.llm.claude_path.as_ref().map(|path| config.environment.expand(&path.to_string_lossy()));
    let recorded = || {
        std::fs::read_to_string(config.home.state("claude-path")).ok().map(PathBuf::from).filter(|path| path.is_file())
    };
    set.or_else(|| config.environment.find_program("claude")).or_else(recorded)
}

/// `claude -p` takes any key that it inherits. A conversation takes one over a login only once the user has
/// approved it, by its last 20 characters.
fn prefers_login(config: &Config) -> bool {
    let Some(key) = config.environment.get(KEY) else { return false };
    let mut states = [&config.claude_dir, &config.environment.user_home]
        .into_iter()
        .map(|folder| input::settings_in(&folder.join(".claude.json")));
    let state = states.find(|state| !state.is_null()).unwrap_or_default();
    let mut approved =
        state["customApiKeyResponses"]["approved"].as_array().into_iter().flatten().filter_map(Value::as_str);
    state["oauthAccount"].is_object() && !approved.any(|ending| key.trim().ends_with(ending))
}

pub fn ask(config: &Config, program: &Path, prompt: &Prompt, manner: Manner) -> Result<Reply> {
    // A batch file cannot be given an argument with a line break.
    let is_batch = ["cmd", "bat"].iter().any(|extension| files::has_extension(program, extension));
    let instructions = if is_batch { text::one_line(&prompt.instructions) } else { prompt.instructions.clone() };
    let mut command = nested(program, manner.folder);
    if manner.is_hurried {
        command.env("MAX_THINKING_TOKENS", "0");
    }
    if prefers_login(config) {
        command.env_remove(KEY);
    }
    command
        .args(["-p", "--safe-mode"])
        .args((!MANAGED_MCP.iter().any(|file| Path::new(file).exists())).then_some("--strict-mcp-config"))
        .arg("--disable-slash-commands")
        .args(["--settings", SETTINGS])
        // A user's default of `plan` would turn Haiku into Sonnet.
        .args(["--permission-mode", "dontAsk"])
        .args(["--tools", "", "--no-session-persistence", "--model", manner.model.unwrap_or("haiku")])
        .args(["--system-prompt", &instructions, "--output-format", "json"])
        .args(["--json-schema", &prompt.schema.to_string()])
        // Otherwise an `@path` in the conversation makes the client read that file and send it.
        .env("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1")
        .env("CLAUDE_CODE_MAX_RETRIES", "2");
    let done = process::run(&mut command, prompt.input.as_bytes(), manner.limit)?;
    let output: Value = input::parse_json(&done.stdout).unwrap_or_default();
    if manner.model.is_none() {
        note_model(config, &output["modelUsage"]);
    }
    let answer = match &output["structured_output"] {
        answer @ Value::Object(_) if done.status.success() => Ok(answer.clone()),
        _ if output.is_object() && output["is_error"] != true => {
            Err(anyhow!("claude answered in prose instead of the schema"))
        }
        _ => {
            let said = output["result"].as_str().or(output["subtype"].as_str()).unwrap_or(&done.stderr);
            Err(failure("claude -p", done.status, said))
        }
    };
    Ok(Reply { answer, tokens: tokens_in(&output["usage"], ANTHROPIC_USAGE) })
}

/// What is wrong, if this Claude Code is older than pbg can work with. A version that cannot be read passes.
pub fn too_old(program: &Path) -> Option<String> {
    let done = process::run(Command::new(program).arg("--version"), b"", Duration::from_secs(20)).ok()?;
    let printed = String::from_utf8_lossy(&done.stdout);
    let version = printed.split_whitespace().next()?;
    let numbers: Vec<u32> = version.split('.').map(|part| part.parse().ok()).collect::<Option<_>>()?;
    let oldest = OLDEST.map(|number| number.to_string()).join(".");
    (numbers.len() == OLDEST.len() && numbers.as_slice() < OLDEST.as_slice())
        .then(|| format!("Claude Code is {version}, and pbg needs {oldest} or later: run `claude update`"))
}

/// What to tell the user if the last answer came from a dearer model than the Haiku that was asked for.
pub fn unwanted_model(config: &Config) -> Option<String> {
    let model = std::fs::read_to_string(config.home.state("unwanted-model")).ok()?;
    Some(format!(
        "pbg asked for Haiku, and {model} answered, which costs more: allow Haiku in Claude Code's availableModels, \
         or set model or provider under [llm]"
    ))
}

/// The keys of `usage` name the models that really answered.
fn note_model(config: &Config, usage: &Value) {
    let Some(models) = usage.as_object().filter(|models| !models.is_empty()) else { return };
    let marker = config.home.state("unwanted-model");
    let is_dear = |model: &&String| ["sonnet", "opus"].iter().any(|family| model.contains(family));
    let Some(model) = models.keys().find(is_dear) else {
        let _ = files::remove(&marker);
        return;
    };
    let is_news = !marker.exists();
    let _ = files::publish(&marker, text::headline(model, 80).as_bytes());
    if let Some(notice) = unwanted_model(config).filter(|_| is_news) {
        failures::record(&config.home, "model", &notice);
    }
}
