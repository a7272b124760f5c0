//! The rules in Claude Code's user settings that let it call pbg's reading tools unasked.

use std::path::PathBuf;
use std::{fs, io};

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};

use crate::base::{files, input};
use crate::config::Config;

/// What Claude Code calls the plugin's MCP server.
const SERVER: &str = "mcp__plugin_pb-graphiti_graphiti";

fn settings_file(config: &Config) -> PathBuf {
    config.claude_dir.join("settings.json")
}

/// Lists the rules that pbg added, as against the user's own.
fn record(config: &Config) -> PathBuf {
    config.home.state("allowed-tools")
}

fn added(config: &Config) -> Vec<String> {
    serde_json::from_value(input::settings_in(&record(config))).unwrap_or_default()
}

/// The rules for those of the tools on which the user's settings say nothing yet.
pub fn missing(config: &Config, tools: &[String]) -> Vec<String> {
    let settings = input::settings_in(&settings_file(config));
    let lists = ["allow", "ask", "deny"].map(|list| settings["permissions"][list].as_array());
    let has = |rule: &str| lists.iter().flatten().any(|list| list.iter().any(|known| known == rule));
    let rules = tools.iter().map(|tool| format!("{SERVER}__{tool}"));
    rules.filter(|rule| !has(rule) && !has(SERVER) && !has(&format!("{SERVER}__*"))).collect()
}

/// Returns the file that they went into.
pub fn allow(config: &Config, rules: &[String]) -> Result<PathBuf> {
    edit(config, |settings| {
        let permissions = settings.entry("permissions").or_insert(json!({})).as_object_mut()?;
        permissions.entry("allow").or_insert(json!([])).as_array_mut()?.extend(rules.iter().map(|rule| json!(rule)));
        Some(())
    })?;
    files::publish(&record(config), &serde_json::to_vec(&[&added(config), rules].concat())?)?;
    Ok(settings_file(config))
}

/// Takes out the rules that [`allow`] added.
pub fn withdraw(config: &Config) -> Result<()> {
    let ours = added(config);
    let is_ours = |rule: &Value| ours.iter().any(|added| rule == added);
    let settings = input::settings_in(&settings_file(config));
    if settings["permissions"]["allow"].as_array().is_some_and(|allowed| allowed.iter().any(is_ours)) {
        edit(config, |settings| {
            let permissions = settings.get_mut("permissions")?.as_object_mut()?;
            permissions.get_mut("allow")?.as_array_mut()?.retain(|rule| !is_ours(rule));
            permissions.retain(|name, list| name != "allow" || *list != json!([]));
            settings.retain(|name, value| name != "permissions" || *value != json!({}));
            Some(())
        })?;
    }
    files::remove(&record(config))
}

/// Keeps the order of the keys, the file's mode, and a link to it from a folder of dotfiles.
fn edit(config: &Config, change: impl FnOnce(&mut Map<String, Value>) -> Option<()>) -> Result<()> {
    let file = settings_file(config).canonicalize().unwrap_or_else(|_| settings_file(config));
    let bytes = match fs::read(&file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => b"{}".to_vec(),
        bytes => bytes.with_context(|| format!("cannot read {}", file.display()))?,
    };
    let changed = input::parse_json(&bytes).ok().and_then(|mut settings| change(&mut settings).map(|()| settings));
    let settings = changed.with_context(|| {
        format!(
            "{} is not as Claude Code writes it, and was left alone: correct it, and run this again",
            file.display()
        )
    })?;
    files::rewrite(&file, format!("{:#}\n", Value::Object(settings)).as_bytes())
}
