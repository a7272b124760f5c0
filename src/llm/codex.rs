//! `codex exec`, on whatever account Codex uses.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use serde_json::Value;

use super::exchange::{Prompt, Reply, failure, nested, object_in, tokens_in};
use crate::base::text::is_among;
use crate::base::{files, process};
use crate::config::Config;
use crate::model::Agent;

/// The features that give the model a tool, or run something beside it.
const FEATURES: &str = "hooks shell_tool unified_exec view_image multi_agent multi_agent_v2 goals apps plugins memories code_mode \
    image_generation browser_use computer_use sleep_tool tool_suggest defer_async_user_messaging model_catalog_lookup";
/// Of the features that a user turns on, the child keeps only these, which are for reaching the account.
const FOR_THE_ACCOUNT: &str = "secret_auth_storage respect_system_proxy use_agent_identity use_xaa";
const SETTINGS: [&str; 11] = [
    "model_reasoning_effort=\"low\"",
    "service_tier=\"default\"",
    "approval_policy=\"never\"",
    "web_search=\"disabled\"",
    "notify=[]",
    "project_doc_max_bytes=0",
    "skills.include_instructions=false",
    "include_environment_context=false",
    "include_permissions_instructions=false",
    "tools.experimental_request_user_input.enabled=false",
    "tools.update_plan.enabled=false",
];

pub fn ask(config: &Config, program: &Path, model: Option<&str>, prompt: &Prompt, limit: Duration) -> Result<Reply> {
    files::create_private_dir(&config.home.state(""))?;
    let folder = tempfile::tempdir_in(config.home.state(""))?;
    let instructions = folder.path().join("instructions.md");
    std::fs::write(&instructions, prompt.instructions_with_schema())?;
    // It refuses a feature that it does not know, and each version has others.
    let listed = process::run(nested(program, folder.path()).args(["features", "list"]), b"", limit)?.stdout;
    let listed = String::from_utf8_lossy(&listed);
    let users = users_settings(config);
    let is_unwanted = |name: &&str| {
        let is_the_users = users.get("features").is_some_and(|features| features.get(name).is_some());
        is_among(name, FEATURES) || (is_the_users && !is_among(name, FOR_THE_ACCOUNT))
    };
    let known = listed.lines().filter_map(|line| line.split(' ').next()).filter(is_unwanted);
    let mut settings: Vec<_> = SETTINGS.map(String::from).into();
    settings.push(format!("model_instructions_file={}", toml::Value::from(&*instructions.to_string_lossy())));
    settings.extend(servers_off(&users));
    if let Some(catalog) = models_without_tools(program, folder.path(), limit)? {
        let file = folder.path().join("models.json");
        std::fs::write(&file, catalog.to_string())?;
        settings.push(format!("model_catalog_json={}", toml::Value::from(&*file.to_string_lossy())));
    }

    let mut command = nested(program, folder.path());
    command.args(["exec", "--ephemeral", "--skip-git-repo-check", "--sandbox", "read-only", "--json"]);
    command.args(known.flat_map(|name| ["--disable", name])).args(settings.iter().flat_map(|setting| ["-c", setting]));
    command.args(model.into_iter().flat_map(|model| ["--model", model])).arg("-");
    let done = process::run(&mut command, prompt.input.as_bytes(), limit)?;

    let events: Vec<Value> =
        done.stdout.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect();
    let last = |wanted: fn(&Value) -> bool| events.iter().rfind(|event| wanted(event)).unwrap_or(&Value::Null);
    let answer = match last(|event| event["item"]["type"] == "agent_message")["item"]["text"].as_str() {
        Some(text) if done.status.success() => object_in(text),
        _ => {
            let said = last(|event| event["type"] == "turn.failed")["error"]["message"].as_str();
            Err(failure("codex exec", done.status, said.or(done.stderr.lines().last()).unwrap_or("")))
        }
    };
    Ok(Reply {
        answer,
        tokens: tokens_in(
            &last(|event| event["type"] == "turn.completed")["usage"],
            &["input_tokens", "output_tokens"],
        ),
    })
}

/// Its catalog gives each known model tools that no feature turns off. `None` for a version without a catalog.
fn models_without_tools(program: &Path, folder: &Path, limit: Duration) -> Result<Option<Value>> {
    let listed = process::run(nested(program, folder).args(["debug", "models"]), b"", limit)?.stdout;
    let mut catalog: Value = serde_json::from_slice(&listed).unwrap_or_default();
    let Some(models) = catalog.get_mut("models").and_then(Value::as_array_mut) else { return Ok(None) };
    for model in models.iter_mut().filter_map(Value::as_object_mut) {
        model
            .extend(["tool_mode", "multi_agent_version", "apply_patch_tool_type"].map(|key| (key.into(), Value::Null)));
        model.insert("experimental_supported_tools".into(), Value::Array(Vec::new()));
    }
    Ok(Some(catalog))
}

fn users_settings(config: &Config) -> toml::Table {
    let file = config.environment.folder_of(Agent::Codex).join("config.toml");
    std::fs::read_to_string(file).ok().and_then(|text| text.parse().ok()).unwrap_or_default()
}

/// The setting that turns off each MCP server of the user's. The rest of their settings must stay, for the account.
fn servers_off(settings: &toml::Table) -> Option<String> {
    let off = |name: &String| format!("{}={{enabled=false}}", toml::Value::from(name.as_str()));
    Some(format!(
        "mcp_servers={{{}}}",
        settings.get("mcp_servers")?.as_table()?.keys().map(off).collect::<Vec<_>>().join(",")
    ))
}
