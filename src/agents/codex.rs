//! Codex has its hooks in `hooks.json`, and its MCP servers in `config.toml`.

use std::path::Path;

use anyhow::{Context, Result};
use toml_edit::{Array, DocumentMut, Item, Table, value};

use super::installer::{Installer, SERVER};
use super::settings::{self, Hook, JsonFile};
use crate::config::Environment;
use crate::model::{Agent, Event};

const fn hook(event: Event, name: &'static str, matcher: Option<&'static str>) -> Hook {
    // In seconds. It allows no more at the end of a session.
    Hook { event, name, matcher, timeout: 3 }
}

const HOOKS: [Hook; 9] = [
    hook(Event::SessionStart, "SessionStart", None),
    hook(Event::UserPrompt, "UserPromptSubmit", None),
    hook(Event::PreTool, "PreToolUse", Some("^(Bash|apply_patch)$")),
    hook(Event::ToolFailure, "PostToolUse", Some("^Bash$")),
    hook(Event::SubagentStart, "SubagentStart", None),
    hook(Event::Stop, "Stop", None),
    hook(Event::Precompact, "PreCompact", None),
    hook(Event::SubagentStop, "SubagentStop", None),
    hook(Event::SessionEnd, "SessionEnd", None),
];

/// An MCP server gets no variables but those that are named for it.
const VARIABLES: [&str; 10] = [
    "PB_GRAPHITI_HOME",
    "PB_GRAPHITI_MODELS",
    "PB_GRAPHITI_EMBEDDER",
    "PB_GRAPHITI_LLM",
    "PB_GRAPHITI_WORKER",
    "GRAPHITI_URL",
    "GRAPHITI_TOKEN",
    "DDEV_PROJECT",
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
];

const TRUST: &str = "Codex runs a hook only once you have trusted it: start `codex`, and review pbg's under /hooks";

pub struct Codex;

fn config(folder: &Path) -> Result<DocumentMut> {
    let path = folder.join("config.toml");
    // The parser's own message would repeat the line, which may hold a key.
    settings::read(&path)?
        .parse()
        .ok()
        .with_context(|| format!("{} is not TOML, and was left as it is: correct it", path.display()))
}

fn server(config: &DocumentMut) -> Option<&Item> {
    config.get("mcp_servers")?.get(SERVER)
}

/// The name under which Codex notes that the user trusts a hook.
fn trust_key(folder: &Path, hook: &Hook, (group, at): (usize, usize)) -> String {
    let name = hook.name.chars().flat_map(|c| c.is_uppercase().then_some('_').into_iter().chain(c.to_lowercase()));
    let file = dunce::canonicalize(folder).unwrap_or_else(|_| folder.to_owned()).join("hooks.json");
    format!("{}:{}:{group}:{at}", file.display(), name.skip(1).collect::<String>())
}

fn drop_trust(config: &mut DocumentMut, folder: &Path, hook: &Hook, hooks: &JsonFile) -> Option<Item> {
    let key = trust_key(folder, hook, hook.place(Agent::Codex, &hooks.value())?);
    config.as_table_mut().get_mut("hooks")?.as_table_like_mut()?.get_mut("state")?.as_table_like_mut()?.remove(&key)
}

impl Installer for Codex {
    fn install(&self, folder: &Path, binary: &str) -> Result<()> {
        let (hooks, mut config) = (JsonFile::open(&folder.join("hooks.json"))?, config(folder)?);
        for hook in &HOOKS {
            // Codex trusts a command, so what is left of the old one's trust would only mislead `doctor`.
            if !hook.runs(Agent::Codex, &hooks.value(), binary) {
                drop_trust(&mut config, folder, hook, &hooks);
            }
            hooks.add_hook(hook, Agent::Codex, binary)?;
        }
        let mut unnamed = Table::new();
        unnamed.set_implicit(true);
        let wrong = || {
            format!(
                "mcp_servers in {} is no table, and the file was left as it is: correct it",
                folder.join("config.toml").display()
            )
        };
        let servers = config.entry("mcp_servers").or_insert(unnamed.into());
        let fresh = if servers.is_inline_table() { value(toml_edit::InlineTable::new()) } else { toml_edit::table() };
        let entry = servers.as_table_like_mut().with_context(wrong)?.entry(SERVER).or_insert(fresh);
        let entry = entry.as_table_like_mut().with_context(wrong)?;
        if entry.get("command").and_then(Item::as_str) != Some(binary) {
            entry.insert("command", value(binary));
        }
        entry.entry("args").or_insert(value(Array::from_iter(["mcp", "--agent", "codex"])));
        entry.entry("env_vars").or_insert(value(Array::from_iter(VARIABLES)));
        hooks.save()?;
        settings::write(&folder.join("config.toml"), &config.to_string())
    }

    fn remove(&self, folder: &Path) -> Result<()> {
        let (hooks, mut config) = (JsonFile::open(&folder.join("hooks.json"))?, config(folder)?);
        for hook in &HOOKS {
            drop_trust(&mut config, folder, hook, &hooks);
            // Trust goes by a hook's place, so the user's own must not move up.
            hooks.remove_hook(hook, Agent::Codex, true);
        }
        config
            .as_table_mut()
            .get_mut("mcp_servers")
            .and_then(Item::as_table_like_mut)
            .map(|servers| servers.remove(SERVER));
        hooks.save()?;
        settings::write(&folder.join("config.toml"), &config.to_string())
    }

    fn is_installed(&self, folder: &Path) -> bool {
        let hooks = JsonFile::open(&folder.join("hooks.json")).map(|file| file.value()).unwrap_or_default();
        HOOKS.iter().any(|hook| hook.place(Agent::Codex, &hooks).is_some())
            || config(folder).is_ok_and(|config| server(&config).is_some())
    }

    fn problem(&self, folder: &Path, binary: &str, _: &Environment) -> Result<Option<String>> {
        let (hooks, config) = (JsonFile::open(&folder.join("hooks.json"))?.value(), config(folder)?);
        let is_trusted = |hook: &Hook| {
            let state =
                config.get("hooks")?.get("state")?.get(trust_key(folder, hook, hook.place(Agent::Codex, &hooks)?))?;
            state.get("trusted_hash").map(drop)
        };
        let serves = server(&config).and_then(|server| server.get("command")?.as_str()) == Some(binary);
        Ok(if !serves || !HOOKS.iter().all(|hook| hook.runs(Agent::Codex, &hooks, binary)) {
            Some("its settings are incomplete, or name another pbg: run `pbg setup --agent codex`".into())
        } else if serde_json::from_slice::<serde_json::Value>(&std::fs::read(folder.join("hooks.json"))?).is_err() {
            Some("it loads no hooks from a hooks.json that is not plain JSON: take out comments, trailing commas or a byte order mark".into())
        } else if config.get("features").and_then(|features| features.get("hooks")?.as_bool()) == Some(false) {
            Some("hooks are off in its settings: run `codex features enable hooks`".into())
        } else {
            HOOKS.iter().any(|hook| is_trusted(hook).is_none()).then(|| TRUST.into())
        })
    }

    fn next_step(&self) -> &'static str {
        TRUST
    }
}
