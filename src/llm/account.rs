//! Tells whether a model that is called from this process would answer on a conversation's own endpoint and account.
//!
//! One worker serves every project, and has the variables of whichever conversation started it. So each conversation
//! leaves hashes of what chose its account, and is sent only where they come out the same.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::{input, text};
use crate::config::{Config, Provider};
use crate::model::Agent;

/// How the variables begin that choose an endpoint or a credential.
const CLAUDE: [&str; 5] =
    ["ANTHROPIC_", "CLAUDE_CODE_USE_", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_CLIENT_", "CLAUDE_CONFIG_DIR"];
const CODEX: [&str; 4] = ["OPENAI_", "AZURE_OPENAI_", "CODEX_HOME", "CODEX_API_KEY"];
const GEMINI: [&str; 4] = ["GOOGLE_", "GEMINI_API_KEY", "GEMINI_CLI_HOME", "GEMINI_DEFAULT_AUTH"];

/// These count too once Claude Code is told to use a cloud.
const CLOUDS: [&str; 8] = [
    "AWS_PROFILE",
    "AWS_REGION",
    "AWS_ACCESS_KEY_ID",
    "AWS_BEARER_TOKEN",
    "GOOGLE_",
    "CLOUD_ML_REGION",
    "AZURE_TENANT_ID",
    "AZURE_CLIENT_ID",
];
const CLOUD_SWITCHES: [&str; 3] = ["CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY"];

/// Where a conversation was held. It has no secret in it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Account {
    pub agent: Agent,
    /// Claude Code takes settings from here.
    pub folder: PathBuf,
    marks: BTreeMap<Provider, String>,
}

type Variables = BTreeMap<String, String>;

impl Account {
    /// That of the conversation which called this process, or of the user at a terminal.
    pub fn held_in(config: &Config, agent: Agent, folder: &Path) -> Self {
        let (inherited, settings) = (inherited(config), ClaudeSettings::at(config, folder));
        // A hook's variables are the ones that its conversation really has.
        let mut claudes = settings.variables.clone();
        claudes.extend(inherited.clone());
        let mut marks = BTreeMap::from([(Provider::Claude, settings.mark(&claudes))]);
        for provider in [Provider::Codex, Provider::Gemini, Provider::Anthropic, Provider::OpenAiCompatible] {
            marks.insert(provider, mark_of(config, provider, &inherited));
        }
        Self { agent, folder: folder.to_owned(), marks }
    }

    /// The same account, to be looked for in another folder, as when a worktree is gone.
    pub fn moved_to(self, folder: PathBuf) -> Self {
        Self { folder, ..self }
    }

    /// Where to start the model's program. The folder may be gone.
    pub fn working_folder<'a>(&'a self, config: &'a Config) -> &'a Path {
        if self.folder.is_dir() { &self.folder } else { config.home.root() }
    }

    /// Whether this process would reach `provider` as the conversation did.
    pub fn is_at_hand(&self, config: &Config, provider: Provider) -> bool {
        let mut variables = inherited(config);
        let mark = if provider == Provider::Claude {
            // In a child, settings outrank what it inherits.
            let settings = ClaudeSettings::at(config, self.working_folder(config));
            variables.extend(settings.variables.clone());
            settings.mark(&variables)
        } else {
            mark_of(config, provider, &variables)
        };
        self.marks.get(&provider) == Some(&mark)
    }
}

fn inherited(config: &Config) -> Variables {
    config.environment.variables().map(|(name, value)| (name.clone(), value.clone())).collect()
}

fn mark_of(config: &Config, provider: Provider, variables: &Variables) -> String {
    // A user who names a server has chosen its account, and may correct its key while a job waits.
    let is_named = config.settings.llm.provider == provider;
    let beginnings: &[&str] = match provider {
        Provider::Anthropic if is_named => &["ANTHROPIC_BASE_URL"],
        Provider::OpenAiCompatible if is_named => &["OPENAI_BASE_URL"],
        Provider::Anthropic => &CLAUDE,
        Provider::Gemini => &GEMINI,
        _ => &CODEX,
    };
    hash(variables, beginnings, &[])
}

fn hash(variables: &Variables, beginnings: &[&str], more: &[&str]) -> String {
    let mut parts = more.to_vec();
    for (name, value) in variables {
        let chooses = beginnings.iter().any(|start| name.starts_with(start)) && !name.contains("MODEL");
        if chooses && !value.trim().is_empty() {
            parts.extend([name.as_str(), value.as_str()]);
        }
    }
    text::fingerprint(&parts)
}

/// What Claude Code's own files say of the account, for a conversation in one folder.
#[derive(Default)]
struct ClaudeSettings {
    variables: Variables,
    key_helper: String,
    login: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ClaudeState {
    oauth_account: Value,
}

impl ClaudeSettings {
    fn at(config: &Config, folder: &Path) -> Self {
        let mut found = Self { login: login(config).unwrap_or_default(), ..Self::default() };
        for settings in config.claude_settings(folder) {
            for (name, value) in settings["env"].as_object().into_iter().flatten() {
                found.variables.insert(name.clone(), value.as_str().map_or_else(|| value.to_string(), String::from));
            }
            if let Some(helper) = settings["apiKeyHelper"].as_str() {
                helper.clone_into(&mut found.key_helper);
            }
        }
        found
    }

    fn mark(&self, variables: &Variables) -> String {
        let uses_cloud = CLOUD_SWITCHES.iter().any(|name| variables.contains_key(*name));
        let clouds: &[&str] = if uses_cloud { &CLOUDS } else { &[] };
        hash(variables, &[&CLAUDE, clouds].concat(), &[&self.key_helper, &self.login])
    }
}

/// Who is logged in, and for which organisation.
fn login(config: &Config) -> Option<String> {
    let mut folders = [&config.claude_dir, &config.environment.user_home].into_iter();
    let bytes = folders.find_map(|folder| std::fs::read(folder.join(".claude.json")).ok())?;
    let account = input::parse_json::<ClaudeState>(&bytes).ok()?.oauth_account;
    Some(format!("{} {}", account.get("accountUuid")?, account["organizationUuid"]))
}
