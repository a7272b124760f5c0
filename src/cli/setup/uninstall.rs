//! `uninstall`.

use anyhow::{Result, bail, ensure};
use serde_json::json;

use crate::agents::Other;
use crate::agents::plugin;
use crate::base::progress::Progress;
use crate::base::text::count;
use crate::cli::console::Console;
use crate::config::{Config, Environment};
use crate::install::{self, Client, permissions, purge};
use crate::memory::workspace::Actor;
use crate::model::Agent;
use crate::schedule;

/// Remove pbg from Claude Code, Codex and Gemini CLI. The memory stays, unless you give --purge
#[derive(clap::Args)]
pub struct Uninstall {
    /// Remove it from this agent only: claude, codex or gemini; may be repeated
    #[arg(long, value_name = "NAME", conflicts_with = "purge")]
    agent: Vec<Agent>,
    /// Also delete the schedule, the memory, its settings and the backups in pbg's home
    #[arg(long)]
    purge: bool,
    /// Do not ask before purging
    #[arg(long, short)]
    yes: bool,
}

impl Uninstall {
    pub fn run(self, console: &Console) -> Result<()> {
        let config =
            Config::load(Environment::of_this_process()).or_else(|_| Config::bare(Environment::of_this_process()))?;
        if self.purge {
            return self.purge(&config, console);
        }
        if !self.agent.is_empty() {
            remove_from(&self.agent, &config, console)?;
            let titles: Vec<_> = self.agent.iter().map(|agent| agent.traits().title).collect();
            let line = format!("pbg is removed from {}. The memory stays.", titles.join(" and "));
            return console.tell(&json!({"home": config.home.root()}), line);
        }
        remove_from(Agent::ALL, &config, console)?;
        if schedule::is_installed(&config) {
            console.say("Scheduled runs go on until `pbg automate --remove`.");
        }
        let home = config.home.root();
        let line = format!(
            "pbg is removed from your agents. The memory stays in {}; `pbg uninstall --purge` deletes it.",
            home.display()
        );
        console.tell(&json!({"home": home}), line)
    }

    fn purge(&self, config: &Config, console: &Console) -> Result<()> {
        ensure!(
            matches!(Actor::of(config), Actor::User),
            "only the user can delete the whole memory: run this in a terminal"
        );
        let (home, holdings) = (config.home.root(), purge::holdings(config));
        let memory = holdings.episodes.map_or("the memory".into(), |number| count(number, "episode"));
        let question = format!(
            "Delete the plugin, the schedule, and {memory} with the settings and backups in {}? This cannot be undone.",
            home.display()
        );
        if !console.confirm(self.yes, &question)? {
            return Ok(());
        }
        remove_from(Agent::ALL, config, console)?;
        schedule::remove_all(config)?;
        let left = purge::delete(config, console)?;
        let summary = json!({
            "home": home,
            "purged": true,
            "left": left,
            "backups": holdings.backups,
            "servers": holdings.servers,
            "paired_through": holdings.target,
        });
        let program = std::env::current_exe()?;
        console.report(&summary, || {
            let mut lines = vec!["The plugin, the schedule and the memory are removed.".to_owned()];
            lines.extend(left.iter().map(|path| format!("Left, as it may not be pbg's: {}", path.display())));
            lines.extend(holdings.backups.iter().map(|path| format!("A backup remains: {}", path.display())));
            lines.extend(holdings.servers.iter().map(|url| format!("The server {url} keeps what was shared with it.")));
            lines.extend(
                holdings.target.iter().map(|target| format!("{target} and the paired machines keep their copies.")),
            );
            lines.push(format!("Close any running agent, and delete {} to finish.", program.display()));
            lines
        })
    }
}

/// One agent whose settings are broken does not keep pbg in the others.
fn remove_from(agents: &[Agent], config: &Config, console: &Console) -> Result<()> {
    let remove = |agent: &Agent| match Other::of(config, *agent) {
        Some(other) if other.is_installed() => {
            other.remove().map(|()| console.say(&format!("Removed from the settings of {}.", agent.traits().title)))
        }
        Some(other) => other.remove(),
        None => remove_plugin(config, console),
    };
    let problems: Vec<_> =
        agents.iter().filter_map(|agent| remove(agent).err()).map(|error| format!("{error:#}")).collect();
    ensure!(problems.is_empty(), "{}", problems.join("; "));
    Ok(())
}

fn remove_plugin(config: &Config, console: &Console) -> Result<()> {
    let installed = plugin::installed(&config.claude_dir);
    match Client::find(config) {
        _ if installed.iter().any(plugin::Installed::is_python) => {
            console.say("The installed pb-graphiti is the Python plugin, which was left alone.")
        }
        Some(client) => client.unregister()?,
        None if installed.is_empty() => {}
        None => bail!("`claude` is not on the PATH: add it, and run `pbg uninstall` again"),
    }

    permissions::withdraw(config).unwrap_or_else(|error| console.say(&format!("Warning: {error:#}.")));
    install::remove(&config.home)
}
