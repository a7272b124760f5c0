//! Gemini CLI has both its hooks and its MCP servers in `settings.json`.

use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::installer::{Installer, SERVER};
use super::settings::{Hook, JsonFile};
use crate::config::Environment;
use crate::model::{Agent, Event};

const fn hook(event: Event, name: &'static str, matcher: Option<&'static str>) -> Hook {
    // In milliseconds.
    Hook { event, name, matcher, timeout: 5000 }
}

/// Its PreCompress comes before every call of the model, compressing or not, and so is of no use.
const HOOKS: [Hook; 7] = [
    hook(Event::SessionStart, "SessionStart", None),
    hook(Event::UserPrompt, "BeforeAgent", None),
    hook(Event::PreTool, "BeforeTool", Some("^(replace|write_file|run_shell_command)$")),
    hook(Event::PreTool, "AfterTool", Some("^(read_file|replace|write_file|run_shell_command)$")),
    hook(Event::ToolFailure, "AfterTool", Some("^run_shell_command$")),
    hook(Event::Stop, "AfterAgent", None),
    hook(Event::SessionEnd, "SessionEnd", None),
];

pub struct Gemini;

fn settings(folder: &Path) -> Result<JsonFile> {
    JsonFile::open(&folder.join("settings.json"))
}

/// The longest rule that covers a folder decides. Where there is none, Gemini CLI asks.
fn is_distrusted(folder: &Path, project: &Path) -> bool {
    let rules = JsonFile::open(&folder.join("trustedFolders.json")).map(|file| file.value()).unwrap_or_default();
    let covers = |(path, level): &(&String, &serde_json::Value)| {
        Path::new(path)
            .ancestors()
            .nth(usize::from(*level == "TRUST_PARENT"))
            .is_some_and(|top| project.starts_with(top))
    };
    let deciding = rules.as_object().into_iter().flatten().filter(covers).max_by_key(|(path, _)| path.len());
    deciding.is_some_and(|(_, level)| level == "DO_NOT_TRUST")
}

impl Installer for Gemini {
    fn install(&self, folder: &Path, binary: &str) -> Result<()> {
        let file = settings(folder)?;
        HOOKS.iter().try_for_each(|hook| file.add_hook(hook, Agent::Gemini, binary))?;
        file.set("mcpServers", SERVER, &json!({"command": binary, "args": ["mcp", "--agent", "gemini"]}))?;
        file.save()
    }

    fn remove(&self, folder: &Path) -> Result<()> {
        let file = settings(folder)?;
        HOOKS.iter().for_each(|hook| file.remove_hook(hook, Agent::Gemini, false));
        file.remove("mcpServers", SERVER);
        file.save()
    }

    fn is_installed(&self, folder: &Path) -> bool {
        let settings = settings(folder).map(|file| file.value()).unwrap_or_default();
        HOOKS.iter().any(|hook| hook.place(Agent::Gemini, &settings).is_some())
            || settings["mcpServers"][SERVER].is_object()
    }

    fn problem(&self, folder: &Path, binary: &str, environment: &Environment) -> Result<Option<String>> {
        let settings = settings(folder)?.value();
        let is_whole = settings["mcpServers"][SERVER]["command"] == binary
            && HOOKS.iter().all(|hook| hook.runs(Agent::Gemini, &settings, binary));
        Ok(if !is_whole {
            Some("its settings are incomplete, or name another pbg: run `pbg setup --agent gemini`".into())
        } else if settings["security"]["folderTrust"]["enabled"] != false
            && is_distrusted(folder, &environment.working_dir)
        {
            Some(
                "it runs no hooks in this folder, which you have marked as not trusted: change that under /permissions"
                    .into(),
            )
        } else {
            (settings["hooksConfig"]["enabled"] == false)
                .then(|| "hooks are off in its settings: set hooksConfig.enabled to true".into())
        })
    }

    fn next_step(&self) -> &'static str {
        "It works from the next conversation on, in the folders that you trust in Gemini CLI"
    }
}
