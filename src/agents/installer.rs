//! What setting up one agent takes.

use std::path::Path;

use anyhow::Result;

use crate::config::Environment;

/// What the MCP server is called in their settings.
pub const SERVER: &str = "pbg";

pub trait Installer {
    /// Registers the hooks and the MCP server, which are to run `binary`. Doing it twice changes nothing.
    fn install(&self, folder: &Path, binary: &str) -> Result<()>;
    fn remove(&self, folder: &Path) -> Result<()>;
    /// Whether any of that is there.
    fn is_installed(&self, folder: &Path) -> bool;
    /// What keeps it from working, with the next step.
    fn problem(&self, folder: &Path, binary: &str, environment: &Environment) -> Result<Option<String>>;
    /// What is left for the user to do after installing.
    fn next_step(&self) -> &'static str;
}
