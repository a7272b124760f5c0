//! `setup`, `uninstall` and `demo`.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;

use super::console::{Console, bold};
use super::context;
use crate::base::progress::Progress;
use crate::base::text::count;
use crate::base::usage::BadInput;
use crate::capture::history;
use crate::config::git::Git;
use crate::config::{self, Config, Environment, Provider, Server, plugin};
use crate::embed::choice::Embedding;
use crate::install::{self, Client, demo};
use crate::llm::Distiller;
use crate::memory::ingest::Ingest;
use crate::memory::workspace::Workspace;
use crate::schedule;
use crate::sources::{git, sessions};

const PYTHON_DEFAULT_URL: &str = "http://localhost:8765/mcp";

/// Install the plugin in Claude Code. Run it again after an upgrade
#[derive(clap::Args)]
pub struct Setup {
    /// Agree to every offer, and ask nothing
    #[arg(long, short)]
    yes: bool,
    /// A Graphiti server to share the memory through
    #[arg(long)]
    url: Option<String>,
    /// Do not import the conversations and commits that are already on disk
    #[arg(long)]
    no_import: bool,
}

impl Setup {
    pub fn run(self, console: &Console) -> Result<()> {
        let config = context::config()?;
        let replacing = plugin::installed(&config.claude_dir).iter().any(plugin::Installed::is_python);
        if replacing && !console.confirm(self.yes, "Replace the Python plugin pb-graphiti, keeping its options?")? {
            return Ok(());
        }
        let options = self.options(&config, console, replacing)?;
        install::write(&config.home, &std::env::current_exe()?)?;
        let client = Client::find(&config);
        if let Some(client) = &client {
            client.register(&options)?;
            console.say("The plugin is installed. It works from the next Claude Code conversation on.");
        }
        let workspace = context::workspace()?;
        console.say(&spending(&workspace.config));
        let model = Embedding::chosen(&workspace.config).and_then(|_| {
            let warn = |error| console.say(&format!("Warning: {error:#}. Until then, recall uses keywords only."));
            crate::embed::install::install(&workspace.config, console).map_err(warn).ok().map(|(name, _)| name)
        });
        let found = sessions::transcripts(&config.claude_dir.join("projects")).len();
        let offer = format!(
            "Import the {} on disk, each into its own project? No model is called, and nothing leaves this machine.",
            count(found, "transcript")
        );
        let mut imported = 0;
        if found > 0 && !self.no_import && console.agrees(self.yes, &offer).unwrap_or(false) {
            let options = sessions::Options { settle_minutes: 0, ..crate::sources::defaults()? };
            let report =
                Ingest::new(&workspace, None, false, console)?.run(|ingest| sessions::read(ingest, &options, false))?;
            report.failures.iter().for_each(|failure| console.say(&format!("Warning: {failure}")));
            imported = report.added;
            console.say(&format!("Imported {}.", count(imported, "conversation")));
        }
        let commits = if self.no_import { 0 } else { self.read_commits(&workspace, console)? };
        let distilling = if self.no_import { 0 } else { self.distil_history(&workspace, console)? };
        let url = workspace.config.graphiti.as_ref().map(|server| &server.url);
        let summary = json!({"registered": client.is_some(), "plugin": config.home.plugin(), "embedder": model, "imported": imported, "commits": commits, "distilling": distilling, "graphiti_url": url});
        console
            .tell(&summary, format!("The memory is in {}. `pbg doctor` checks it.", config.home.root().display()))?;
        ensure!(
            client.is_some(),
            "`claude` is not on the PATH, so the plugin is written but not installed: install Claude Code, or add it to the PATH, and run `pbg setup` again"
        );
        Ok(())
    }

    /// Offers to read the history of the checkout that it runs in. Returns how many commits were kept.
    fn read_commits(&self, workspace: &Workspace, console: &Console) -> Result<usize> {
        let Some(checkout) = Git::if_any(&workspace.config.environment, &workspace.config.place(None).folder) else {
            return Ok(0);
        };
        let offer = format!(
            "Keep the commits of {} that explain something, now and as they come? Nothing leaves this machine.",
            checkout.top.display()
        );
        if !console.agrees(self.yes, &offer).unwrap_or(false) {
            return Ok(0);
        }
        let options = git::Options { path: Some(checkout.top), since: None };
        let read = Ingest::new(workspace, None, false, console)?.run(|ingest| git::read(ingest, &options));
        let kept = read.map_err(|error| console.say(&format!("Warning: {error:#}"))).map_or(0, |report| report.added);
        console.say(&format!("Kept {}. `pbg ingest git` does the same in another checkout.", count(kept, "commit")));
        Ok(kept)
    }

    /// Offers to distil the newest imported conversations. Returns how many were queued.
    fn distil_history(&self, workspace: &Workspace, console: &Console) -> Result<usize> {
        // A provider that cannot be used has been warned of already.
        let Ok(offer) = history::offer(&workspace.config, &workspace.store) else { return Ok(0) };
        let (quote, llm) = (&offer.quote, &workspace.config.settings.llm);
        let (number, free) = (quote.episodes, quote.calls == 0);
        let cost = format!(
            "Distilling the {} takes {} to {} and about {} tokens, within the daily cap of {} and {}.",
            count(number, "newest conversation"),
            count(quote.calls, "call"),
            quote.provider,
            quote.tokens,
            llm.daily_calls,
            llm.daily_tokens
        );
        if !free {
            console.say(&cost);
        }
        if number == 0
            || !console
                .agrees(
                    self.yes || free,
                    "Distil them, so that Claude knows your preferences and decisions from the start?",
                )
                .unwrap_or(false)
        {
            return Ok(0);
        }
        offer.accept(&workspace.config, &workspace.store)?;
        workspace.wake_worker();
        console.say(&format!(
            "Distilling {} in the background. `pbg status` shows what is left.",
            count(number, "conversation")
        ));
        Ok(number)
    }

    /// The plugin options to install with. A new URL is also saved in `config.toml`.
    fn options(&self, config: &Config, console: &Console, replacing: bool) -> Result<BTreeMap<String, String>> {
        let mut options = config::saved_plugin_options(&config.claude_dir);
        let url = match &self.url {
            Some(url) => Some(url.clone()),
            None if config.graphiti.is_some() => options.get("graphiti_url").filter(|_| replacing).cloned(),
            None if replacing => Some(PYTHON_DEFAULT_URL.into()),
            None if self.yes => None,
            None => console.ask("A Graphiti URL to share the memory with a team (Enter for none):")?,
        };
        if let Some(url) = url.filter(|url| !url.trim().is_empty()) {
            let server = Server::parse(&url).map_err(|error| BadInput(error.to_string()))?;
            config::set(&config.home.config_file(), "graphiti", "url", url.trim())?;
            // A plugin option beats the file, so one that exists must follow.
            if replacing || options.contains_key("graphiti_url") {
                options.insert("graphiti_url".into(), url.trim().to_owned());
            }
            console.say(&format!("New memories will be shared through {}.", server.url));
        }
        Ok(options)
    }
}

fn spending(config: &Config) -> String {
    let llm = &config.settings.llm;
    let through = match Distiller::chosen(config).map(|chosen| chosen.map(|distiller| distiller.provider())) {
        Err(error) => return format!("Warning: {error:#}."),
        Ok(None) => return "Distilling is off, so it spends nothing.".into(),
        Ok(Some(Provider::Rules)) => return "Distilling uses fixed rules, and spends nothing.".into(),
        Ok(Some(Provider::Claude)) => {
            format!("`claude -p` ({}), on the account that Claude Code uses", llm.model.as_deref().unwrap_or("Haiku"))
        }
        Ok(Some(provider)) => format!("the {provider} API"),
    };
    format!(
        "Distilling calls {through}: about once per conversation, subagent or {} prompts, and at most {} calls and {} tokens a day. \
         PB_GRAPHITI_LLM=rules spends nothing.",
        config.settings.capture.distil_every, llm.daily_calls, llm.daily_tokens
    )
}

/// Remove the plugin from Claude Code, and keep the memory
#[derive(clap::Args)]
pub struct Uninstall {
    /// Accepted for scripts; nothing is asked
    #[arg(long, short)]
    yes: bool,
}

impl Uninstall {
    pub fn run(self, console: &Console) -> Result<()> {
        let config =
            Config::load(Environment::of_this_process()).or_else(|_| Config::bare(Environment::of_this_process()))?;
        let installed = plugin::installed(&config.claude_dir);
        match Client::find(&config) {
            _ if installed.iter().any(plugin::Installed::is_python) => {
                console.say("The installed pb-graphiti is the Python plugin, which was left alone.")
            }
            Some(client) => client.unregister()?,
            None if installed.is_empty() => {}
            None => bail!("`claude` is not on the PATH: add it, and run `pbg uninstall` again"),
        }
        if config.home.plugin().exists() {
            std::fs::remove_dir_all(config.home.plugin()).context("cannot remove the plugin's files")?;
        }
        if schedule::is_installed(&config) {
            console.say("Scheduled runs go on until `pbg automate --remove`.");
        }
        let home = config.home.root();
        console.tell(&json!({"home": home}), format!("The plugin is removed. The memory stays in {}.", home.display()))
    }
}

pub fn demo(console: &Console) -> Result<()> {
    let steps = demo::run(Environment::of_this_process().find_program("git"))?;
    let ending = "Nothing was kept, and no model was called. `pbg setup` installs the real thing.".to_owned();
    console.report(&json!({"steps": steps}), || {
        steps
            .iter()
            .map(|step| format!("{}\n{}\n", bold(&format!("{}:", step.title)), step.text))
            .chain([ending])
            .collect()
    })
}
