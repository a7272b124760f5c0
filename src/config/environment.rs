//! A snapshot of the process's variables and folders, and Claude Code's saved plugin options.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde::Deserialize;
use serde_json::Value;

use crate::base::input;
use crate::model::Agent;

pub const PLUGIN_OPTIONS: [&str; 6] =
    ["graphiti_url", "imap_host", "imap_port", "imap_user", "imap_folder", "imap_password_env"];

#[derive(Clone)]
pub struct Environment {
    variables: HashMap<String, String>,
    pub working_dir: PathBuf,
    pub user_home: PathBuf,
}

impl Environment {
    pub fn of_this_process() -> Self {
        let variables = env::vars_os().filter_map(|(name, value)| {
            let name = name.into_string().ok()?;
            Some((if cfg!(windows) { name.to_uppercase() } else { name }, value.into_string().ok()?))
        });
        Self {
            variables: variables.collect(),
            working_dir: env::current_dir().unwrap_or_default(),
            user_home: env::home_dir().unwrap_or_default(),
        }
    }

    /// A variable's value. An empty one is unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str).filter(|value| !value.trim().is_empty())
    }

    pub fn variables(&self) -> impl Iterator<Item = (&String, &String)> {
        self.variables.iter()
    }

    pub fn with(mut self, variables: impl IntoIterator<Item = (String, String)>) -> Self {
        self.variables.extend(variables);
        self
    }

    pub fn without(mut self, names: &[&str]) -> Self {
        self.variables.retain(|name, _| !names.contains(&name.as_str()));
        self
    }

    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.get(name).map(|value| self.expand(value))
    }

    /// An absolute path, with a leading `~` read as the user's home.
    pub fn expand(&self, path: &str) -> PathBuf {
        match Path::new(path).strip_prefix("~") {
            Ok(rest) => self.user_home.join(rest),
            Err(_) => self.working_dir.join(path),
        }
    }

    /// A plugin option as Claude Code hands it to hooks, and `.mcp.json` to the MCP server.
    pub fn plugin_option(&self, key: &str) -> Option<&str> {
        self.get(&format!("CLAUDE_PLUGIN_OPTION_{}", key.to_uppercase())).filter(|value| !value.starts_with("${"))
    }

    /// The agent whose shell this is.
    pub fn agent(&self) -> Option<Agent> {
        Agent::ALL.iter().copied().find(|agent| self.get(agent.traits().shell_variable).is_some())
    }

    /// Where an agent keeps its settings and transcripts.
    pub fn folder_of(&self, agent: Agent) -> PathBuf {
        match (self.path(agent.traits().folder_variable.0), agent.traits().folder_variable.1) {
            (Some(folder), "") => folder,
            (Some(above), below) => above.join(below),
            (None, _) => self.user_home.join(format!(".{agent}")),
        }
    }

    pub fn find_program(&self, name: &str) -> Option<PathBuf> {
        which::which_in(name, self.get("PATH"), &self.working_dir).ok()
    }

    /// The path under which other programs are to run this one. A package manager's link outlives the folder of each
    /// version, so a link that leads here is preferred.
    pub fn own_program(&self) -> std::io::Result<PathBuf> {
        let running = env::current_exe()?;
        let real = fs::canonicalize(&running).ok();
        let called = env::args_os().next().and_then(|name| name.into_string().ok());
        let mut links = called.iter().map(String::as_str).chain(["pbg"]).filter_map(|name| self.find_program(name));
        Ok(links.find(|link| link.is_symlink() && fs::canonicalize(link).ok() == real).unwrap_or(running))
    }
}

/// The options saved in Claude Code's user settings. Reading them here is what gives a terminal
/// the same values as a hook.
pub fn saved_plugin_options(claude_dir: &Path) -> BTreeMap<String, String> {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct UserSettings {
        plugin_configs: BTreeMap<String, Value>,
    }
    let bytes = fs::read(claude_dir.join("settings.json")).unwrap_or_default();
    let settings: UserSettings = input::parse_json(&bytes).unwrap_or_default();
    let ours = settings.plugin_configs.iter().filter(|(id, _)| id.starts_with("pb-graphiti@"));
    ours.filter_map(|(_, config)| config["options"].as_object())
        .flatten()
        .filter_map(|(key, value)| match value {
            Value::String(text) if !text.trim().is_empty() => Some((key.clone(), text.clone())),
            Value::Number(number) => Some((key.clone(), number.to_string())),
            _ => None,
        })
        .collect()
}
