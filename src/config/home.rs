//! The layout of pbg's own folder.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::environment::Environment;
use crate::model::Agent;

#[derive(Clone)]
pub struct Home(PathBuf);

impl Home {
    pub fn locate(environment: &Environment) -> Result<Self> {
        let root = environment.path("PB_GRAPHITI_HOME").unwrap_or_else(|| environment.user_home.join(".pb-graphiti"));
        ensure!(root.is_absolute(), "there is no home folder: set PB_GRAPHITI_HOME to where the memory should live");
        Ok(Self::at(&root))
    }

    pub fn at(root: &Path) -> Self {
        Self(root.to_owned())
    }

    pub fn root(&self) -> &Path {
        &self.0
    }

    pub fn database(&self) -> PathBuf {
        self.0.join("memory.db")
    }

    /// A copy of what was forgotten, erased, paused or left out, for the case that the store is lost.
    pub fn exclusions(&self) -> PathBuf {
        self.0.join("exclusions.json")
    }

    pub fn config_file(&self) -> PathBuf {
        self.0.join("config.toml")
    }

    /// The target and the key. It exists while this machine is paired.
    pub fn pairing(&self) -> PathBuf {
        self.0.join("pairing.json")
    }

    /// The token of the server that `setup` was given.
    pub fn server_token(&self) -> PathBuf {
        self.0.join("server-token.json")
    }

    pub fn spool(&self) -> PathBuf {
        self.0.join("spool")
    }

    pub fn logs(&self) -> PathBuf {
        self.0.join("logs")
    }

    pub fn failure_log(&self) -> PathBuf {
        self.logs().join("failures.log")
    }

    /// The hooks' notes on running conversations: ids and paths, never text.
    pub fn context(&self) -> PathBuf {
        self.0.join("context")
    }

    /// Where a server's results are kept for some days: it has no way to fetch a node by its id.
    pub fn remote_results(&self) -> PathBuf {
        self.context().join("remote")
    }

    /// Where the ids that a second look picked wait for the next hook.
    pub fn picks(&self) -> PathBuf {
        self.context().join("picks")
    }

    pub fn backups(&self) -> PathBuf {
        self.0.join("backups")
    }

    pub fn plugin(&self) -> PathBuf {
        self.0.join("plugin")
    }

    /// Where copies of the store are worked on.
    pub fn scratch(&self) -> PathBuf {
        self.state("scratch")
    }

    /// The workspace of an agent that distils.
    pub fn distilling(&self) -> PathBuf {
        self.state("distilling")
    }

    /// It exists once an agent has been set up or heard.
    pub fn use_marker(&self, agent: Agent) -> PathBuf {
        self.state(&format!("uses-{agent}"))
    }

    /// It is written whenever something has come from a paired machine.
    pub fn arrival_marker(&self) -> PathBuf {
        self.state("arrived")
    }

    /// A lock or marker that can be deleted without losing any memory.
    pub fn state(&self, name: &str) -> PathBuf {
        self.0.join("run").join(name)
    }
}
