//! `setup`, step by step, and beside it `uninstall` and `demo`.

mod demo;
mod history;
mod uninstall;

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use serde_json::json;

pub use self::demo::demo;
pub use self::uninstall::Uninstall;
use super::console::{Console, plain};
use super::{context, join};
use crate::agents::Other;
use crate::agents::plugin;
use crate::base::progress::Progress;
use crate::base::text::count;
use crate::base::usage::BadInput;
use crate::config::{self, Config, Provider, Server};
use crate::embed::choice::Embedding;
use crate::health::language;
use crate::install::{self, Client, permissions, welcome};
use crate::llm::{Distiller, too_old};
use crate::mcp;
use crate::model::Agent;
use crate::recall::look;

const PYTHON_DEFAULT_URL: &str = "http://localhost:8765/mcp";

/// Set pbg up in Claude Code, Codex and Gemini CLI. Run it again after an upgrade
#[derive(clap::Args)]
pub struct Setup {
    /// Agree to every offer, and ask nothing
    #[arg(long, short)]
    yes: bool,
    /// Set up only this agent: claude, codex or gemini; may be repeated [default: each that is found]
    #[arg(long, value_name = "NAME")]
    agent: Vec<Agent>,
    /// A Graphiti server to share the memory through. Its token is saved from GRAPHITI_TOKEN
    #[arg(long)]
    url: Option<String>,
    /// Do not import the conversations and commits that are already on disk
    #[arg(long)]
    no_import: bool,
    /// Do not import this project, given by its id or its folder; may be repeated
    #[arg(long, value_name = "PROJECT", conflicts_with = "no_import")]
    leave_out: Vec<String>,
    /// Do not offer to let Claude use pbg's reading tools without a permission prompt
    #[arg(long)]
    no_allow: bool,
}

impl Setup {
    pub fn run(self, console: &Console) -> Result<()> {
        let config = context::config()?;
        self.url.as_deref().filter(|url| !url.trim().is_empty()).map(server).transpose()?;
        let with_claude = self.agent.is_empty() || self.agent.contains(&Agent::Claude);
        if let Some(problem) = Client::find(&config).filter(|_| with_claude).and_then(|client| too_old(&client.program))
        {
            anyhow::bail!("{problem}, and then `pbg setup` again. Nothing was changed");
        }
        let replacing = with_claude && plugin::installed(&config.claude_dir).iter().any(plugin::Installed::is_python);
        if replacing && !console.confirm(self.yes, "Replace the Python plugin pb-graphiti, keeping its options?")? {
            return Ok(());
        }
        let options = self.set_server(&config, console, replacing)?;
        let registered = with_claude && install_plugin(&config, console, &options)?;
        let allowed = registered && self.allow_reading(&config, console)?;
        let others = self.install_others(&config, console)?;
        let heard: Vec<_> = with_claude.then_some(Agent::Claude).into_iter().chain(others.iter().copied()).collect();
        let workspace = context::workspace()?;
        console.say(&spending(&workspace.config));
        if heard.iter().any(|agent| look::model(&Config { agent: *agent, ..workspace.config.clone() }).is_some()) {
            console.say(&look::cost(&workspace.config));
            look::note_cost_told(&workspace.config);
        }
        let model = install_model(&workspace.config, console);
        let (mut imported, mut commits, mut distilling) = Default::default();
        if !self.no_import {
            imported = history::import(self.yes, &heard, &self.leave_out, &workspace, console)?;
            commits = history::read_commits(self.yes, &workspace, console)?;
            distilling = history::distil_history(self.yes, &workspace, console)?;
        }
        if let Some(advice) = language::advice(&workspace.config, &workspace.store)? {
            console.say(&format!("Note: {advice}."));
        }
        let url = self.offer_sharing(&workspace.config, console)?;
        let knows = welcome::something_known(&workspace)?;
        let habits = welcome::habits(&workspace)?;
        let history::Imported { conversations, projects, left_out, unclear } = imported;
        let summary = json!({
            "registered": registered, "plugin": config.home.plugin(), "embedder": model, "imported": conversations,
            "commits": commits, "distilling": distilling, "graphiti_url": url, "allowed": allowed,
            "projects": projects, "left_out": left_out, "unclear": unclear, "knows": knows, "suggestions": habits,
            "agents": heard[usize::from(with_claude && !registered)..],
        });
        let home = format!("The memory is in {}. `pbg doctor` checks it.", config.home.root().display());
        let ending = knows.as_deref().unwrap_or("pbg knows nothing yet. It learns from your next conversation.");
        let mut lines = vec![home, String::new(), plain(ending)];
        if !habits.is_empty() {
            lines.push("\nYou keep saying:".into());
            lines.extend(habits.iter().map(|habit| plain(&habit.to_string())));
            lines.push("`pbg rule suggest` in that project makes rules of these and more.".into());
        }
        console.report(&summary, || lines)?;
        ensure!(
            registered || !(self.agent.contains(&Agent::Claude) || others.is_empty()),
            "`claude` is not on the PATH, so the plugin is written but not installed: \
             install Claude Code, or add it to the PATH, and run `pbg setup` again"
        );
        Ok(())
    }

    /// Returns the plugin's options as they must then be.
    fn set_server(&self, config: &Config, console: &Console, replacing: bool) -> Result<BTreeMap<String, String>> {
        let mut options = config::saved_plugin_options(&config.claude_dir);
        let url = match &self.url {
            Some(url) => Some(url.clone()),
            None if config.graphiti.is_some() => options.get("graphiti_url").filter(|_| replacing).cloned(),
            None => replacing.then(|| PYTHON_DEFAULT_URL.into()),
        };
        if let Some(url) = url.filter(|url| !url.trim().is_empty()) {
            share_through(config, console, &url)?;
            // A plugin option beats the file, so one that exists must follow.
            if replacing || options.contains_key("graphiti_url") {
                options.insert("graphiti_url".into(), url.trim().to_owned());
            }
        }
        Ok(options)
    }

    /// Sets up the other agents that were named, or else offers each that is found. Returns those that now have pbg.
    fn install_others(&self, config: &Config, console: &Console) -> Result<Vec<Agent>> {
        let mut done = Vec::new();
        for other in Other::all(config) {
            let (title, named) = (other.agent.traits().title, self.agent.contains(&other.agent));
            let offer = format!(
                "{title} is here too. Give it the same memory, by adding hooks and an MCP server to its settings?"
            );
            let agreed = || other.is_installed() || console.agrees(self.yes, &offer).unwrap_or(false);
            if !(named || (self.agent.is_empty() && other.is_present() && agreed())) {
                continue;
            }
            match other.install() {
                Ok(next_step) => {
                    console.say(&format!("{title} is set up. {next_step}."));
                    done.push(other.agent);
                }
                Err(error) if named => return Err(error),
                Err(error) => console.say(&format!("Warning: {error:#}, and run `pbg setup --agent {}`.", other.agent)),
            }
        }
        Ok(done)
    }

    /// Returns whether Claude may now use the reading tools unasked.
    fn allow_reading(&self, config: &Config, console: &Console) -> Result<bool> {
        let rules = permissions::missing(config, &reading_tools(config));
        let offer = "Let Claude search the memory without a permission prompt? Changing or deleting still asks.";
        if rules.is_empty() || self.no_allow || !console.agrees(self.yes, offer).unwrap_or(false) {
            return Ok(rules.is_empty());
        }
        let outcome = permissions::allow(config, &rules);
        console.say(&match &outcome {
            Ok(file) => format!("Allowed {} in {}.", count(rules.len(), "reading tool"), file.display()),
            Err(error) => format!("Warning: {error:#}."),
        });
        Ok(outcome.is_ok())
    }

    /// Returns the server that is set afterwards.
    fn offer_sharing(&self, config: &Config, console: &Console) -> Result<Option<String>> {
        if config.graphiti.is_some() || self.yes || self.url.is_some() {
            return Ok(config.graphiti.as_ref().map(|server| server.url.clone()));
        }
        let question =
            "Does your team share a Graphiti server? Give its URL, or Enter to keep the memory on this machine:";
        let url = join::until_understood(console, question, |answer| match answer.to_lowercase().as_str() {
            "" | "n" | "no" | "none" => Ok(None),
            _ => server(answer).map(|_| Some(answer.to_owned())),
        })?;
        url.flatten().map(|url| share_through(config, console, &url)).transpose()
    }
}

/// Returns whether Claude Code was there to install it in.
fn install_plugin(config: &Config, console: &Console, options: &BTreeMap<String, String>) -> Result<bool> {
    install::write(&config.home, &config.environment.own_program()?)?;
    let Some(client) = Client::find(config) else { return Ok(false) };
    client.register(options)?;
    console.say("The plugin is installed. It works from the next Claude Code conversation on.");
    Ok(true)
}

fn server(url: &str) -> Result<Server> {
    Ok(Server::parse(url).map_err(|error| BadInput(error.to_string()))?)
}

/// Saves the URL in `config.toml`, and returns it without its credentials.
fn share_through(config: &Config, console: &Console, url: &str) -> Result<String> {
    let server = server(url)?;
    config::set(&config.home.config_file(), "graphiti", "url", url.trim())?;
    console.say(&format!("New memories will be shared through {}. Your preferences and pins stay here.", server.url));
    if let Some(token) = config.environment.get("GRAPHITI_TOKEN") {
        config.save_token(&server, token)?;
        console.say("Its token is saved, so GRAPHITI_TOKEN is no longer needed.");
    }
    Ok(server.url)
}

/// The tools that the MCP server itself lists as read-only.
fn reading_tools(config: &Config) -> Vec<String> {
    let server = mcp::Server { config: config.clone(), remote: false };
    let reply = server.respond(&json!({"id": 0, "method": "tools/list"})).unwrap_or_default();
    let tools = reply["result"]["tools"].as_array().into_iter().flatten();
    let reading = tools.filter(|tool| tool["annotations"]["readOnlyHint"] == true);
    reading.filter_map(|tool| tool["name"].as_str().map(String::from)).collect()
}

/// Returns the name of the embedding model, if there is one now.
fn install_model(config: &Config, console: &Console) -> Option<String> {
    Embedding::chosen(config)?;
    let warn = |error| console.say(&format!("Warning: {error:#}. Until then, recall uses keywords only."));
    crate::embed::install::install(config, console).map_err(warn).ok().map(|(name, _)| name)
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
        Ok(Some(Provider::Codex)) => "`codex exec`, on the account that Codex uses".into(),
        Ok(Some(Provider::Gemini)) => "`gemini -p`, on the account that Gemini CLI uses".into(),
        Ok(Some(provider)) => format!("the {provider} API"),
    };
    format!(
        "Distilling calls {through}: about once per conversation, subagent or {} prompts, and at most {} calls and {} tokens a day. \
         PB_GRAPHITI_LLM=rules spends nothing.",
        config.settings.capture.distil_every, llm.daily_calls, llm.daily_tokens
    )
}
