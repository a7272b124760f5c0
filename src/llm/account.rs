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
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Account {
    pub agent: Agent,
    /// Claude Code takes settings from here.
    pub folder: PathBuf,
    /// The main checkout, for when the folder is a worktree that is gone.
    pub checkout: Option<PathBuf>,
    /// The server that a Codex conversation names. An option such as `--oss` chooses it, and no variable.
    pub codex_provider: Option<String>,
    /// Empty if the account is not known.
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
        Self { marks, ..Self::unknown(agent, folder) }
    }

    pub fn unknown(agent: Agent, folder: &Path) -> Self {
        Self { agent, folder: folder.to_owned(), checkout: None, codex_provider: None, marks: BTreeMap::new() }
    }

    pub fn is_known(&self) -> bool {
        !self.marks.is_empty()
    }

    /// Whether this process has variables that choose an account, which may be meant for its project alone.
    pub fn is_chosen_by_variables(config: &Config) -> bool {
        let beginnings = [CLAUDE.as_slice(), &CODEX, &GEMINI].concat();
        inherited(config).iter().any(|(name, value)| chooses(name, value, &beginnings))
    }

    /// Where to start the model's program.
    pub fn working_folder<'a>(&'a self, config: &'a Config) -> &'a Path {
        let mut folders = [&self.folder].into_iter().chain(&self.checkout);
        folders.find(|folder| folder.is_dir()).map_or(config.home.root(), PathBuf::as_path)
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
        let has_other_server = provider == Provider::Codex
            && self.codex_provider.as_ref().is_some_and(|named| *named != default_codex_provider(config));
        self.marks.get(&provider) == Some(&mark) && !has_other_server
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
    let auth = || input::settings_in(&config.environment.folder_of(Agent::Codex).join("auth.json"));
    let login = (provider == Provider::Codex).then(|| auth()["tokens"]["account_id"].to_string());
    hash(variables, beginnings, &[&login.unwrap_or_default()])
}

/// The server that a plain `codex exec` asks.
fn default_codex_provider(config: &Config) -> String {
    let file = config.environment.folder_of(Agent::Codex).join("config.toml");
    let settings: toml::Table = std::fs::read_to_string(file).unwrap_or_default().parse().unwrap_or_default();
    let of_profile = || settings.get("profiles")?.get(settings.get("profile")?.as_str()?)?.get("model_provider");
    let named = of_profile().or_else(|| settings.get("model_provider"));
    named.and_then(toml::Value::as_str).unwrap_or("openai").to_owned()
}

fn chooses(name: &str, value: &str, beginnings: &[&str]) -> bool {
    // Such a key lasts an hour, and its successor opens the same account.
    let is_temporary = name == "AWS_ACCESS_KEY_ID" && value.starts_with("ASIA");
    let is_named = beginnings.iter().any(|start| name.starts_with(start)) && !name.contains("MODEL");
    is_named && !is_temporary && !value.trim().is_empty()
}

fn hash(variables: &Variables, beginnings: &[&str], more: &[&str]) -> String {
    let mut parts = more.to_vec();
    for (name, value) in variables {
        if chooses(name, value, beginnings) {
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
