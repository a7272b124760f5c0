//! `config.toml`. Every setting has its default here.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use anyhow::{Context, Result};
use serde::Deserialize;

use super::extraction;
use crate::base::text::named_enum;
use crate::base::{files, input};
use crate::model::Group;

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub graphiti: Graphiti,
    pub imap: Imap,
    pub llm: Llm,
    pub embedder: Embedder,
    pub memory: Memory,
    pub extraction: extraction::Extraction,
    pub recall: Recall,
    pub capture: Capture,
    pub lessons: Lessons,
    pub tools: Tools,
    pub hooks: std::collections::BTreeMap<String, bool>,
    /// Keys that this version does not know. They are passed over, and `doctor` names them.
    #[serde(skip)]
    pub unknown: Vec<String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Graphiti {
    pub url: Option<String>,
    /// The `Host` header to send, for a server that accepts only its own name.
    pub host: Option<String>,
    /// Groups that never leave this machine.
    pub local_groups: Vec<Group>,
}

#[derive(Clone, Deserialize)]
#[serde(default)]
pub struct Embedder {
    pub model: Option<String>,
    pub url: Option<String>,
    pub api_key_env: String,
}

impl Default for Embedder {
    fn default() -> Self {
        Self { model: None, url: None, api_key_env: "PB_GRAPHITI_EMBEDDER_KEY".into() }
    }
}

#[derive(Clone, Deserialize)]
#[serde(default)]
pub struct Memory {
    pub half_life_days: f64,
    /// How long a minor memory may go unused before it is archived. 0 means never.
    pub archive_after_days: i64,
}

impl Default for Memory {
    fn default() -> Self {
        Self { half_life_days: 180.0, archive_after_days: 365 }
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Imap {
    pub host: Option<String>,
    /// A number in the file, and text in a variable.
    pub port: Option<toml::Value>,
    pub user: Option<String>,
    pub folder: Option<String>,
    pub password_env: Option<String>,
}

named_enum!(Provider, "a model provider" {
    Auto = "auto",
    Claude = "claude", Codex = "codex", Gemini = "gemini",
    Anthropic = "anthropic",
    OpenAiCompatible = "openai-compatible",
    Rules = "rules",
    Off = "off",
});

#[derive(Clone, Deserialize)]
#[serde(default)]
pub struct Llm {
    #[serde(deserialize_with = "provider_or_auto")]
    pub provider: Provider,
    pub model: Option<String>,
    pub claude_path: Option<PathBuf>,
    pub base_url: Option<String>,
    pub api_key_env: Option<String>,
    pub daily_calls: usize,
    pub daily_tokens: usize,
    pub timeout_seconds: u64,
    /// The most text that one call is given.
    pub window_bytes: Option<usize>,
    /// The second look's own model, cap and deadline.
    pub look_model: Option<String>,
    pub daily_looks: usize,
    pub look_seconds: u64,
}

impl Llm {
    pub fn look_limit(&self) -> Duration {
        Duration::from_secs(self.look_seconds.clamp(1, 300))
    }
}

impl Default for Llm {
    fn default() -> Self {
        Self {
            provider: Provider::Auto,
            model: None,
            claude_path: None,
            base_url: None,
            api_key_env: None,
            daily_calls: 100,
            daily_tokens: 1_000_000,
            timeout_seconds: 180,
            window_bytes: None,
            look_model: None,
            daily_looks: 200,
            look_seconds: 30,
        }
    }
}

/// How many memories each hook may inject, and how sure it must be.
#[derive(Clone, Deserialize)]
#[serde(default)]
pub struct Recall {
    pub pins: usize,
    pub session_start: usize,
    pub user_prompt: usize,
    pub pre_tool: usize,
    pub subagent_start: usize,
    pub threshold: f32,
    /// How many characters the hooks may add to one context. Pins and fixes are said even beyond it.
    pub budget: usize,
    /// Whether a hook that speaks also shows the user a line.
    pub announce: bool,
}

impl Default for Recall {
    fn default() -> Self {
        Self {
            pins: 20,
            session_start: 10,
            user_prompt: 10,
            pre_tool: 2,
            subagent_start: 5,
            threshold: 1.0,
            budget: 8000,
            announce: true,
        }
    }
}

#[derive(Clone, Deserialize)]
#[serde(default)]
pub struct Capture {
    pub distil_every: usize,
    /// Whether the notes of Claude Code's auto memory are kept too.
    pub auto_memory: bool,
}

impl Default for Capture {
    fn default() -> Self {
        Self { distil_every: 20, auto_memory: true }
    }
}

#[derive(Clone, Deserialize)]
#[serde(default)]
pub struct Tools {
    /// Whether an agent reaches only the groups that its project reads.
    pub confined: bool,
}

impl Default for Tools {
    fn default() -> Self {
        Self { confined: true }
    }
}

/// Whether what one project has learnt of a package is offered in others.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Lessons {
    pub enabled: bool,
    /// The projects that neither give nor get any.
    pub except: Vec<Group>,
}

impl Lessons {
    pub fn leaves_out(&self, project: &Group) -> bool {
        self.except.iter().any(|named| named.as_str().eq_ignore_ascii_case(project.as_str()))
    }
}

impl Settings {
    pub fn read(path: &Path) -> Result<Self> {
        let parse = || -> Result<Self> {
            let mut unknown = Vec::new();
            let text = read_text(path)?;
            let settings =
                serde_ignored::deserialize(toml::Deserializer::parse(&text)?, |key| unknown.push(key.to_string()))?;
            let settings = Self { unknown, ..settings };
            settings.extraction.check()?;
            Ok(settings)
        };
        parse().with_context(|| format!("cannot use {}: correct it or move it away", path.display()))
    }

    /// Whether a hook is switched on.
    pub fn hook_is_on(&self, name: &str) -> bool {
        !self.hooks.iter().any(|(key, on)| !on && names_hook(key, name))
    }
}

/// An empty value is unset, as everywhere.
fn provider_or_auto<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Provider, D::Error> {
    let name = String::deserialize(deserializer)?;
    if name.trim().is_empty() { Ok(Provider::Auto) } else { name.parse().map_err(serde::de::Error::custom) }
}

/// A hook's name may be written with hyphens or underscores, or as Claude Code writes its event.
pub fn names_hook(key: &str, name: &str) -> bool {
    let [key, name] = [key, name].map(|word| word.replace(['-', '_'], "").to_lowercase());
    key.strip_prefix(&name).is_some_and(|rest| ["", "submit", "use"].contains(&rest))
}

/// Sets one value in `config.toml`, keeping the user's comments and order.
pub fn set(path: &Path, table: &str, key: &str, value: impl Into<toml_edit::Value>) -> Result<()> {
    let mut document: toml_edit::DocumentMut = read_text(path)?.parse()?;
    document.entry(table).or_insert(toml_edit::table())[key] = toml_edit::value(value);
    files::publish_durably(path, document.to_string().as_bytes())
}

fn read_text(path: &Path) -> Result<String> {
    match fs::read(path) {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            Ok(String::new())
        }
        bytes => input::decode(&bytes?).context("it is not text"),
    }
}
