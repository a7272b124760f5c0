//! Everything pbg takes from its surroundings, read once at the edge and then handed down.
//!
//! A flag beats the environment, which beats a plugin option, which beats `config.toml`.

mod environment;
mod extraction;
pub mod failures;
mod home;
mod server;
mod settings;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

pub use environment::{Environment, PLUGIN_OPTIONS, saved_plugin_options};
pub use extraction::Extraction;
pub use home::Home;
pub use server::Server;
pub use settings::{Provider, Settings, names_hook, set};

use crate::base::{files, input};
use crate::model::{Agent, Group, Place};

/// Set for an agent that pbg starts, so that pbg's own hooks stand still inside it.
pub const NESTED_VARIABLE: &str = "PB_GRAPHITI_NESTED";

/// The variables that choose a Graphiti server, and open it.
pub const SERVER_VARIABLES: [&str; 3] = ["GRAPHITI_URL", "GRAPHITI_TOKEN", "GRAPHITI_HOST_HEADER"];

#[derive(Clone)]
pub struct Config {
    pub home: Home,
    pub environment: Environment,
    /// `config.toml`, with variables and plugin options laid over it.
    pub settings: Settings,
    /// Claude Code's own folder.
    pub claude_dir: PathBuf,
    /// The agent that is calling, if one is.
    pub agent: Agent,
    /// A program drives that agent, so nobody is typing.
    pub is_scripted: bool,
    pub graphiti: Option<Server>,
    pub background_worker: bool,
    /// The command was given `--dry-run`.
    pub dry_run: bool,
}

impl Config {
    /// Only the folders, with every setting at its default and no server. Hooks and `doctor` fall
    /// back on this when the settings cannot be read.
    pub fn bare(environment: Environment) -> Result<Self> {
        let home = Home::locate(&environment)?;
        let claude_dir = environment.folder_of(Agent::Claude);
        let background_worker = environment.get("PB_GRAPHITI_WORKER") != Some("off");
        let agent = environment.agent().unwrap_or_default();
        Ok(Self {
            agent,
            is_scripted: environment.get("CLAUDE_CODE_ENTRYPOINT").is_some_and(|entry| entry.starts_with("sdk")),
            home,
            environment,
            settings: Settings::default(),
            claude_dir,
            graphiti: None,
            background_worker,
            dry_run: false,
        })
    }

    pub fn load(environment: Environment) -> Result<Self> {
        let bare = Self::bare(environment)?;
        let Self { home, environment, claude_dir, .. } = &bare;
        let mut settings = Settings::read(&home.config_file())?;
        let saved = saved_plugin_options(claude_dir);
        let layered = |variable: &str, option: &str| {
            let given = environment.get(variable).or_else(|| environment.plugin_option(option));
            given.or(saved.get(option).map(String::as_str)).map(str::to_owned)
        };
        settings.graphiti.url = layered("GRAPHITI_URL", "graphiti_url").or(settings.graphiti.url);
        let imap = &mut settings.imap;
        imap.host = layered("IMAP_HOST", "imap_host").or(imap.host.take());
        imap.port = layered("IMAP_PORT", "imap_port").map(Into::into).or(imap.port.take());
        imap.user = layered("IMAP_USER", "imap_user").or(imap.user.take());
        imap.folder = layered("IMAP_FOLDER", "imap_folder").or(imap.folder.take());
        imap.password_env = layered("IMAP_PASSWORD_ENV", "imap_password_env").or(imap.password_env.take());
        if let Some(provider) = environment.get("PB_GRAPHITI_LLM") {
            settings.llm.provider = provider.parse().context("PB_GRAPHITI_LLM is wrong")?;
        }
        settings.graphiti.host = environment.get("GRAPHITI_HOST_HEADER").map(str::to_owned).or(settings.graphiti.host);
        settings.embedder.model =
            environment.get("PB_GRAPHITI_EMBEDDER").map(str::to_owned).or(settings.embedder.model);
        let url = settings.graphiti.url.clone();
        let mut config = Self { settings, ..bare };
        config.use_graphiti(url.as_deref())?;
        Ok(config)
    }

    /// The same settings for a hook or an MCP server that `agent` has started.
    pub fn serving(self, agent: Agent) -> Result<Self> {
        // Codex's daemon gives every project the variables of the first terminal, so they cannot choose a server.
        let Some(named) = self.graphiti.as_ref().filter(|_| agent == Agent::Codex) else {
            return Ok(Self { agent, ..self });
        };
        let own = Self::load(self.environment.clone().without(&SERVER_VARIABLES))?;
        let is_same = own.graphiti.as_ref().is_some_and(|server| server.url == named.url);
        Ok(Self { agent, ..if is_same { self } else { own } })
    }

    /// Claude Code's settings for a conversation in `folder`. A later one outranks an earlier one.
    pub fn claude_settings(&self, folder: &Path) -> [serde_json::Value; 3] {
        let project = folder.join(".claude");
        [self.claude_dir.join("settings.json"), project.join("settings.json"), project.join("settings.local.json")]
            .map(|file| input::settings_in(&file))
    }

    /// Makes `url` the server that new episodes go to and searches ask, if it is given.
    pub fn use_graphiti(&mut self, url: Option<&str>) -> Result<()> {
        if let Some(url) = url.map(str::trim).filter(|url| !url.is_empty()) {
            let server = Server::parse(url)?;
            let saved = || input::settings_in(&self.home.server_token())[&server.url].as_str().map(String::from);
            let token = self.environment.get("GRAPHITI_TOKEN").map(str::to_owned).or_else(saved);
            self.graphiti = Some(Server { token, host: self.settings.graphiti.host.clone(), ..server });
        }
        Ok(())
    }

    /// Keeps a token in a file of its own, which no pack or backup has. It is only ever sent to that server.
    pub fn save_token(&self, server: &Server, token: &str) -> Result<()> {
        files::publish_durably(
            &self.home.server_token(),
            serde_json::json!({&server.url: token.trim()}).to_string().as_bytes(),
        )
    }

    /// A hook's time limit, as far as `PB_GRAPHITI_PATIENCE` stretches it for a slow machine.
    pub fn stretched(&self, limit: Duration) -> Duration {
        let factor = self.environment.get("PB_GRAPHITI_PATIENCE").and_then(|factor| factor.trim().parse::<u32>().ok());
        limit * factor.unwrap_or(1).clamp(1, 20)
    }

    /// Where a group's episodes, written now, are to be delivered.
    pub fn destination(&self, group: &Group) -> Option<String> {
        self.graphiti.as_ref().filter(|_| !self.is_local(group)).map(|server| server.url.clone())
    }

    pub fn is_local(&self, group: &Group) -> bool {
        self.settings.graphiti.local_groups.contains(group)
    }

    /// The server behind a recorded destination. Credentials go only to the one they were set for.
    pub fn server(&self, destination: &str) -> Result<Server> {
        match &self.graphiti {
            Some(server) if server.url == destination => Ok(server.clone()),
            _ => Server::parse(destination),
        }
    }

    /// Records that an agent has been set up or heard, which lets `auto` distil through it.
    pub fn note_in_use(&self, agent: Agent) {
        let _ = files::append_private(&self.home.use_marker(agent));
    }

    pub fn is_in_use(&self, agent: Agent) -> bool {
        self.home.use_marker(agent).exists()
    }

    /// The same settings for a conversation that has gone on in `folder`.
    pub fn moved_to(self, folder: &Path) -> Self {
        let variable = self.agent.traits().project_variable;
        let moved = variable.map(|name| (name.to_owned(), folder.to_string_lossy().into_owned()));
        Self { environment: self.environment.with(moved), ..self }
    }

    /// Where this process is working. A hook passes the folder that its payload names.
    pub fn place(&self, reported: Option<PathBuf>) -> Place {
        let folder = self.agent.traits().project_variable.and_then(|name| self.environment.path(name)).or(reported);
        Place {
            folder: folder.unwrap_or_else(|| self.environment.working_dir.clone()),
            ddev_project: self.environment.get("DDEV_PROJECT").map(str::to_owned),
        }
    }
}
