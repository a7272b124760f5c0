//! Sets up the agents that take their hooks and MCP servers from settings files.

mod codex;
mod gemini;
mod installer;
pub mod plugin;
mod settings;

use anyhow::{Context, Result};

use self::installer::Installer;
use crate::base::files;
use crate::config::Config;
use crate::model::Agent;

/// One agent on this machine.
pub struct Other<'a> {
    pub agent: Agent,
    config: &'a Config,
    installer: &'static dyn Installer,
}

impl<'a> Other<'a> {
    /// `None` for Claude Code, which has a plugin.
    pub fn of(config: &'a Config, agent: Agent) -> Option<Self> {
        let installer: &dyn Installer = match agent {
            Agent::Claude => return None,
            Agent::Codex => &codex::Codex,
            Agent::Gemini => &gemini::Gemini,
        };
        Some(Self { agent, config, installer })
    }

    pub fn all(config: &'a Config) -> impl Iterator<Item = Self> {
        Agent::ALL.iter().filter_map(|agent| Self::of(config, *agent))
    }

    /// Its editor extension has no program on the PATH, but has the folder.
    pub fn is_present(&self) -> bool {
        self.config.environment.find_program(self.agent.as_str()).is_some() || self.folder().is_dir()
    }

    fn folder(&self) -> std::path::PathBuf {
        self.config.environment.folder_of(self.agent)
    }

    /// Returns what is left for the user to do.
    pub fn install(&self) -> Result<&'static str> {
        self.installer.install(&self.folder(), &binary(self.config)?)?;
        self.config.note_in_use(self.agent);
        Ok(self.installer.next_step())
    }

    pub fn remove(&self) -> Result<()> {
        if self.is_installed() {
            self.installer.remove(&self.folder())?;
        }
        files::remove(&self.config.home.use_marker(self.agent))
    }

    pub fn is_installed(&self) -> bool {
        self.installer.is_installed(&self.folder())
    }

    pub fn problem(&self) -> Result<Option<String>> {
        self.installer.problem(&self.folder(), &binary(self.config)?, &self.config.environment)
    }
}

fn binary(config: &Config) -> Result<String> {
    let path = config.environment.own_program()?.into_os_string().into_string().ok();
    path.context("the path of pbg is not valid Unicode: move the binary")
}
