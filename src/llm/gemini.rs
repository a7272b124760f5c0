//! `gemini -p`, on whatever account Gemini CLI uses.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};

use super::exchange::{Prompt, Reply, failure, nested, object_in};
use crate::base::{files, input, process};
use crate::config::Config;
use crate::model::Agent;

pub fn ask(config: &Config, program: &Path, model: Option<&str>, prompt: &Prompt, limit: Duration) -> Result<Reply> {
    // Only a workspace's settings can take the tools away, so it is given an empty one of its own.
    let folder = config.home.distilling();
    let settings = json!({
        "tools": {"core": [], "discoveryCommand": ""},
        "hooksConfig": {"enabled": false},
        "context": {"includeDirectoryTree": false},
        "skills": {"enabled": false},
        "experimental": {"enableAgents": false},
    });
    files::publish(&folder.join(".gemini/settings.json"), settings.to_string().as_bytes())?;
    // A second look and the distiller may be asking at the same time.
    let instructions = tempfile::Builder::new().suffix(".md").tempfile_in(&folder)?.into_temp_path();
    fs::write(&instructions, prompt.instructions_with_schema())?;
    let mut command = nested(program, &folder);
    // Its settings are read before --skip-trust takes effect, and those of an untrusted folder are left out.
    command.env("GEMINI_CLI_TRUST_WORKSPACE", "true").env("GEMINI_SYSTEM_MD", &instructions);
    command.args(["--output-format", "json", "--extensions", "none", "--allowed-mcp-server-names", "none"]);
    command.args(model.into_iter().flat_map(|model| ["--model", model])).args(["-p", ""]);
    // It would read the file that follows an @, and run a command that follows a leading slash.
    let text = format!("The input follows.\n{}", prompt.input.replace('@', "\\@"));
    let done = process::run(&mut command, text.as_bytes(), limit);
    drop_chats(config, &folder)?;
    let done = done?;

    let output: Value = input::parse_json(&done.stdout).unwrap_or_default();
    let answer = match output["response"].as_str() {
        Some(text) if done.status.success() => object_in(&text.replace("\\\\@", "@").replace("\\@", "@")),
        _ => {
            let error =
                if output["error"].is_object() { output.clone() } else { object_in(&done.stderr).unwrap_or_default() };
            Err(failure(
                "gemini -p",
                done.status,
                error["error"]["message"].as_str().or(done.stderr.lines().last()).unwrap_or(""),
            ))
        }
    };
    let models = output["stats"]["models"].as_object().into_iter().flat_map(|models| models.values());
    let tokens = models.filter_map(|model| model["tokens"]["total"].as_u64()).reduce(u64::saturating_add);
    Ok(Reply { answer, tokens: tokens.map(|sum| sum.min(1 << 40) as usize) })
}

/// It cannot be kept from recording the call, which would leave a copy of the text where no erasure reaches.
fn drop_chats(config: &Config, workspace: &Path) -> Result<()> {
    let projects =
        files::entries(&config.environment.folder_of(Agent::Gemini).join(Agent::Gemini.traits().transcripts));
    let is_ours = |project: &&std::path::PathBuf| {
        let root =
            fs::read_to_string(project.join(".project_root")).ok().and_then(|root| fs::canonicalize(root.trim()).ok());
        root.is_some() && root == fs::canonicalize(workspace).ok()
    };
    let chats = projects.iter().filter(is_ours).flat_map(|project| files::entries(&project.join("chats")));
    chats.filter(|chat| chat.is_file()).try_for_each(|chat| files::remove(&chat))
}
