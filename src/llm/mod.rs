//! The language models that pbg can ask, behind one call.

mod account;
mod api;
mod claude;
mod codex;
mod exchange;
mod gemini;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

pub use account::Account;
pub use claude::{find_claude, too_old, unwanted_model};
pub use exchange::{Prompt, Reply};

use self::exchange::Manner;
use crate::config::{Config, Provider};
use crate::model::Agent;

/// Ollama cuts a prompt to its context in silence, and that is 4,096 tokens unless its user has raised it.
const OLLAMA_WINDOW: usize = 5000;
const SMALLEST_WINDOW: usize = 2000;

/// How many bytes of text the chosen model may be given at once.
pub fn window(config: &Config) -> usize {
    let is_ollama = matches!(Distiller::chosen(config), Ok(Some(Distiller::Model(Model::OpenAiCompatible(server)))) if server.is_ollama());
    config.settings.llm.window_bytes.unwrap_or(if is_ollama { OLLAMA_WINDOW } else { usize::MAX }).max(SMALLEST_WINDOW)
}

pub enum Model {
    Claude(PathBuf),
    Codex(PathBuf),
    Gemini(PathBuf),
    Anthropic(api::Endpoint),
    OpenAiCompatible(api::Endpoint),
}

pub enum Distiller {
    Model(Model),
    Rules,
}

impl Distiller {
    /// `None` is `off`. `auto` takes the first provider that is present and keeps to it whatever it
    /// then answers, so a failure never moves spending to another account.
    pub fn chosen(config: &Config) -> Result<Option<Self>> {
        let claude = || find_claude(config).map(Model::Claude);
        let anthropic = || api::Endpoint::anthropic(config).map(Model::Anthropic);
        let open_ai = || api::Endpoint::open_ai(config).map(Model::OpenAiCompatible);
        let codex = || config.environment.find_program("codex").map(Model::Codex);
        let gemini = || config.environment.find_program("gemini").map(Model::Gemini);
        // An agent that merely is installed has not been offered for this.
        let in_use = || {
            codex()
                .filter(|_| config.is_in_use(Agent::Codex))
                .or_else(|| gemini().filter(|_| config.is_in_use(Agent::Gemini)))
        };
        let model = match config.settings.llm.provider {
            Provider::Codex => Some(codex().context("the provider is codex, but `codex` is not on the PATH: add it")?),
            Provider::Gemini => {
                Some(gemini().context("the provider is gemini, but `gemini` is not on the PATH: add it")?)
            }
            Provider::Off => return Ok(None),
            Provider::Rules => None,
            Provider::Auto => claude().or_else(anthropic).or_else(open_ai).or_else(in_use),
            Provider::Claude => {
                Some(claude().context("`claude` is not on the PATH: set claude_path under [llm] in config.toml")?)
            }
            Provider::Anthropic => {
                Some(anthropic().context("the provider is anthropic, but there is no key: set ANTHROPIC_API_KEY")?)
            }
            Provider::OpenAiCompatible => Some(
                open_ai().context("no server is named: set OPENAI_BASE_URL, or base_url under [llm] in config.toml")?,
            ),
        };
        Ok(Some(model.map_or(Self::Rules, Self::Model)))
    }

    /// The same for one agent's conversation, which `auto` never gives to another agent.
    pub fn for_agent(config: &Config, agent: Agent) -> Result<Option<Self>> {
        if config.settings.llm.provider != Provider::Auto {
            return Self::chosen(config);
        }
        Ok(Some(Model::of_agent(config, agent).map_or(Self::Rules, Self::Model)))
    }

    pub fn provider(&self) -> Provider {
        match self {
            Self::Model(model) => model.provider(),
            Self::Rules => Provider::Rules,
        }
    }
}

impl Model {
    /// The model for a call from within a conversation.
    pub fn for_conversation(config: &Config) -> Option<Self> {
        let Ok(Some(Distiller::Model(model))) = Distiller::for_agent(config, config.agent) else { return None };
        Some(model)
    }

    fn of_agent(config: &Config, agent: Agent) -> Option<Self> {
        let own = match agent {
            Agent::Claude => {
                find_claude(config).map(Self::Claude).or_else(|| api::Endpoint::anthropic(config).map(Self::Anthropic))
            }
            Agent::Codex => config.environment.find_program("codex").map(Self::Codex),
            Agent::Gemini => config.environment.find_program("gemini").map(Self::Gemini),
        };
        own.or_else(|| api::Endpoint::open_ai(config).map(Self::OpenAiCompatible))
    }

    pub fn provider(&self) -> Provider {
        match self {
            Self::Claude(_) => Provider::Claude,
            Self::Codex(_) => Provider::Codex,
            Self::Gemini(_) => Provider::Gemini,
            Self::Anthropic(_) => Provider::Anthropic,
            Self::OpenAiCompatible(_) => Provider::OpenAiCompatible,
        }
    }

    /// Asks with the settings that apply in `folder`.
    pub fn ask(&self, config: &Config, prompt: &Prompt, folder: &Path) -> Result<Reply> {
        let limit = Duration::from_secs(config.settings.llm.timeout_seconds.clamp(1, 3600));
        self.call(config, prompt, Manner { model: None, limit, folder, is_hurried: false })
    }

    /// Asks for a conversation that is going on in `folder`, and so is in a hurry.
    pub fn ask_at_once(&self, config: &Config, prompt: &Prompt, folder: &Path, limit: Duration) -> Result<Reply> {
        self.call(config, prompt, Manner { model: None, limit, folder, is_hurried: true })
    }

    fn call(&self, config: &Config, prompt: &Prompt, manner: Manner) -> Result<Reply> {
        let Manner { limit, is_hurried, .. } = manner;
        let llm = &config.settings.llm;
        // Beside a `base_url`, the name is of that server's model, which `auto` may have passed over.
        let foreign =
            llm.provider == Provider::Auto && llm.base_url.is_some() && !matches!(self, Self::OpenAiCompatible(_));
        // A large model that distils must not be asked at every prompt. Only a server has no small one to fall back on.
        let inherits = !is_hurried || matches!(self, Self::OpenAiCompatible(_));
        let named =
            llm.look_model.as_deref().filter(|_| is_hurried).or(llm.model.as_deref().filter(|_| inherits && !foreign));
        let model = named.filter(|name| !name.trim().is_empty());
        match self {
            Self::Claude(program) => claude::ask(config, program, prompt, Manner { model, ..manner }),
            Self::Codex(program) => codex::ask(config, program, model, prompt, limit),
            Self::Gemini(program) => gemini::ask(config, program, model, prompt, limit),
            Self::Anthropic(endpoint) => endpoint.ask_anthropic(model.unwrap_or("claude-haiku-4-5"), prompt, limit),
            Self::OpenAiCompatible(endpoint) if endpoint.is_ollama() && model.is_none() => {
                anyhow::bail!("Ollama has no default model: set model under [llm] to a name that `ollama list` shows")
            }
            Self::OpenAiCompatible(endpoint) => endpoint.ask_open_ai(model.unwrap_or("default"), prompt, limit),
        }
    }
}
