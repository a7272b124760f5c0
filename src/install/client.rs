//! Installs and removes the plugin through `claude plugin`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::agents::plugin::installed;
use crate::base::{files, input, process, text};
use crate::config::{Config, PLUGIN_OPTIONS};
use crate::lang::redact;
use crate::llm;

const MARKETPLACE: &str = "pb-graphiti";

const ID: &str = "pb-graphiti@pb-graphiti";

pub struct Client<'a> {
    config: &'a Config,
    pub program: PathBuf,
}

impl<'a> Client<'a> {
    pub fn find(config: &'a Config) -> Option<Self> {
        llm::find_claude(config).map(|program| Self { config, program })
    }

    fn plugin(&self, args: &[&str]) -> Result<Vec<u8>> {
        let done = process::run(Command::new(&self.program).arg("plugin").args(args), b"", Duration::from_secs(120))?;
        let said = || {
            text::headline(&redact::clean(&format!("{} {}", done.stderr, String::from_utf8_lossy(&done.stdout))), 400)
        };
        ensure!(
            done.status.success(),
            "`claude plugin {}` failed: {}. Update Claude Code and try again",
            args[..2.min(args.len())].join(" "),
            said()
        );
        Ok(done.stdout)
    }

    /// The folder of the marketplace that has our name, if there is one.
    fn marketplace(&self) -> Result<Option<PathBuf>> {
        let listed: Value = input::parse_json(&self.plugin(&["marketplace", "list", "--json"])?).unwrap_or_default();
        let ours = listed.as_array().into_iter().flatten().find(|marketplace| marketplace["name"] == MARKETPLACE);
        Ok(ours.map(|marketplace| marketplace["path"].as_str().unwrap_or("").into()))
    }

    /// Makes the written copy the only plugin of this name, with these options.
    pub fn register(&self, options: &BTreeMap<String, String>) -> Result<()> {
        let folder = self.config.home.plugin();
        let displaced =
            self.marketplace()?.is_some_and(|other| other.canonicalize().ok() != folder.canonicalize().ok());
        if displaced || installed(&self.config.claude_dir).iter().any(|other| other.id != ID || other.is_python()) {
            self.unregister()?;
        }
        self.plugin(&["marketplace", "add", &folder.to_string_lossy()])?;
        let options = options.iter().filter(|(key, _)| PLUGIN_OPTIONS.contains(&key.as_str()));
        let settings: Vec<_> =
            options.flat_map(|(key, value)| ["--config".to_owned(), format!("{key}={value}")]).collect();
        self.plugin(&["install", ID].into_iter().chain(settings.iter().map(String::as_str)).collect::<Vec<_>>())?;
        if installed(&self.config.claude_dir).iter().any(|ours| ours.version != env!("CARGO_PKG_VERSION")) {
            self.plugin(&["update", ID])?;
        }
        files::publish(&self.config.home.state("claude-path"), self.program.to_string_lossy().as_bytes())
    }

    pub fn unregister(&self) -> Result<()> {
        for plugin in installed(&self.config.claude_dir) {
            let outcome = self.plugin(&["uninstall", &plugin.id, "--scope", &plugin.scope]);
            // One installed for a project can be removed only from there, and goes with its marketplace anyway.
            if plugin.scope == "user" {
                outcome?;
            }
        }
        self.marketplace()?.map_or(Ok(()), |_| self.plugin(&["marketplace", "remove", MARKETPLACE]).map(drop))
    }
}
