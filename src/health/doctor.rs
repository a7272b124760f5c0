//! Looks for the known ways in which pbg stops working, and names the next step for each.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use super::{language, status};
use crate::agents::Other;
use crate::agents::plugin;
use crate::base::text::{self, count, named_enum};
use crate::base::{files, http};
use crate::config::{Config, Environment, Provider, Server, failures};
use crate::embed::choice::Embedding;
use crate::embed::embedder::Purpose;
use crate::extract;
use crate::graphiti::Client;
use crate::llm::{self, Distiller, find_claude};
use crate::memory::joining::{Answer, orphans};
use crate::memory::project;
use crate::memory::workspace::{Actor, Workspace};
use crate::model::{Event, Scope};
use crate::store::{self, Store, backups, explain};

named_enum!(Level, "a level" {
    Ok = "ok",
    Warning = "warning",
    Problem = "problem",
});

#[derive(Serialize)]
pub struct Check {
    pub name: &'static str,
    pub level: Level,
    pub detail: String,
}

#[derive(Default)]
struct Checks(Vec<Check>);

impl Checks {
    fn add(&mut self, name: &'static str, level: Level, detail: impl Into<String>) {
        self.0.push(Check { name, level, detail: detail.into() });
    }
}

pub fn examine(environment: Environment) -> Result<Vec<Check>> {
    let mut checks = Checks::default();
    let config = Config::load(environment.clone()).or_else(|error| {
        checks.add("settings", Level::Problem, format!("{error:#}"));
        Config::bare(environment)
    })?;
    for key in &config.settings.unknown {
        checks.add(
            "settings",
            Level::Warning,
            format!("{key} in config.toml is no setting and is ignored: check its spelling"),
        );
    }
    let is_known = |key: &str| Event::ALL.iter().any(|event| crate::config::names_hook(key, event.as_str()));
    for name in config.settings.hooks.keys().filter(|key| !is_known(key)) {
        checks.add("settings", Level::Warning, format!("{name} under [hooks] is no hook: `pbg help hook` lists them"));
    }
    store(&config, &mut checks);
    plugin(&config, &mut checks);
    claude_code(&config, &mut checks);
    other_agents(&config, &mut checks);
    sandbox(&config, &mut checks);
    models(&config, &mut checks);
    pairing(&config, &mut checks).unwrap_or_else(|error| checks.add("pairing", Level::Problem, explain(&error)));
    match &config.graphiti {
        None if config.home.pairing().exists() => checks.add("graphiti", Level::Ok, "none is set"),
        None => checks.add("graphiti", Level::Ok, "none is set, so no server gets the memory"),
        Some(server) => graphiti(server, &mut checks).unwrap_or_else(|error| {
            checks.add("graphiti", Level::Problem, format!("{error:#}. Episodes wait here meanwhile"))
        }),
    }
    for failure in failures::recent(&config.home, 5) {
        checks.add("recent failure", Level::Warning, failure);
    }
    Ok(checks.0)
}

fn pairing(config: &Config, checks: &mut Checks) -> Result<()> {
    if !config.home.pairing().exists() {
        return Ok(());
    }
    let Some(summary) = crate::pairing::summary(config, &Store::open(&config.home)?)? else { return Ok(()) };
    checks.add("pairing", Level::Ok, summary.lines().join("; "));
    summary.problems.into_iter().for_each(|problem| checks.add("pairing", Level::Problem, problem));
    summary.notices.into_iter().for_each(|notice| checks.add("pairing", Level::Warning, notice));
    Ok(())
}

/// Claude Code's Bash sandbox lets commands write only within the project, and the slash commands run pbg there.
fn sandbox(config: &Config, checks: &mut Checks) {
    let settings = config.claude_settings(&config.place(None).folder);
    let all: Vec<_> = settings.iter().rev().map(|one| &one["sandbox"]).collect();
    let mut allowed = all
        .iter()
        .filter_map(|sandbox| sandbox["filesystem"]["allowWrite"].as_array())
        .flatten()
        .filter_map(|path| path.as_str());
    let home = config.home.root();
    if all.iter().find_map(|sandbox| sandbox["enabled"].as_bool()) == Some(true)
        && !allowed.any(|path| home.starts_with(config.environment.expand(path)))
    {
        let advice = format!(
            "Claude Code's Bash sandbox keeps pbg's commands from writing: \
             add {} to sandbox.filesystem.allowWrite in its settings.json",
            serde_json::json!(home)
        );
        checks.add("sandbox", Level::Warning, advice);
    }
}

fn store(config: &Config, checks: &mut Checks) {
    let path = config.home.database();
    if !path.exists() {
        return checks.add(
            "store",
            Level::Ok,
            format!("nothing is stored yet; {} is created on first use", path.display()),
        );
    }
    let damaged = |cause: &str| {
        let backup = backups::newest(&config.home);
        let restore =
            backup.map(|backup| format!("`pbg restore {}` goes back to the last backup, and ", backup.display()));
        format!(
            "{} is damaged ({cause}) and has been left as it is. {}`pbg salvage` rebuilds it from what can still be \
             read",
            path.display(),
            restore.unwrap_or_default()
        )
    };
    match Store::open(&config.home).and_then(|store| store.damage()) {
        Err(error) if store::is_damage(&error) => {
            return checks.add("store", Level::Problem, damaged(&error.root_cause().to_string()));
        }
        Err(error) => return checks.add("store", Level::Problem, explain(&error)),
        Ok(findings) if !findings.is_empty() => {
            return checks.add("store", Level::Problem, damaged(&text::headline(&findings[0], 120)));
        }
        Ok(_) => {}
    }
    if let Err(error) =
        files::publish(&config.home.state("probe"), b"probe").and_then(|()| files::remove(&config.home.state("probe")))
    {
        checks.add("store", Level::Problem, format!("{error:#}. Free some room, or make the folder writable"));
    }
    #[cfg(unix)]
    if config.home.root().metadata().is_ok_and(|found| std::os::unix::fs::MetadataExt::mode(&found) & 0o077 != 0) {
        checks.add(
            "store",
            Level::Warning,
            format!(
                "others can look into {0}: run chmod 700 {0}",
                crate::base::process::shell_word(&config.home.root().to_string_lossy())
            ),
        );
    }
    contents(config, checks).unwrap_or_else(|error| checks.add("store", Level::Problem, explain(&error)));
}

fn contents(config: &Config, checks: &mut Checks) -> Result<()> {
    let workspace = Workspace::open(config.clone(), Actor::User)?;
    let status = status::status(&workspace)?;
    checks.add(
        "store",
        Level::Ok,
        format!("{} in {}", count(status.episodes, "episode"), config.home.database().display()),
    );
    if let Some(backup) = backups::newest(&config.home).filter(|_| status.episodes == 0) {
        checks.add(
            "store",
            Level::Warning,
            format!("it is empty; `pbg restore {}` goes back to the last backup", backup.display()),
        );
    }
    let projects: Vec<_> = workspace
        .store
        .claims()?
        .into_iter()
        .map(|claim| claim.group)
        .chain(workspace.store.groups(&Scope::All)?)
        .collect();
    for named in &config.settings.lessons.except {
        if !projects.iter().any(|project| project.as_str().eq_ignore_ascii_case(named.as_str())) {
            let text = format!("{named} under [lessons] except is no known project: `pbg scope` prints a project's id");
            checks.add("settings", Level::Warning, text);
        }
    }
    match project::project_of(&workspace.store, &config.place(None))?.displaced_from {
        None => checks.add("project", Level::Ok, status.group_id.as_str()),
        Some(name) => checks.add("project", Level::Warning, format!(
            "the id is {}, because {name} is reserved or belongs to another repository. Teammates may have another: \
             agree on one with `pbg scope --set ID`",
            status.group_id
        )),
    }
    orphans(&workspace, checks)?;
    if let Some(advice) = language::advice(config, &workspace.store)? {
        checks.add("language", Level::Warning, advice);
    }
    if !status.paused.is_empty() {
        checks.add("capture", Level::Warning, format!("paused ({}): run `pbg resume`", status.paused.join(", ")));
    }
    for job in status.parked_jobs.iter().take(3) {
        checks.add(
            "queue",
            Level::Problem,
            format!(
                "job {} is parked ({}): mend that, then run `pbg sync --retry`",
                job.number,
                job.error.as_deref().unwrap_or("")
            ),
        );
    }
    let (jobs, _) = extract::backlog(config, &workspace.store)?;
    // A job that waits for its own account has a reason, and no failed attempt.
    let reasons: BTreeSet<_> = jobs.into_iter().filter(|job| job.attempts == 0).filter_map(|job| job.error).collect();
    reasons.into_iter().take(3).for_each(|reason| checks.add("queue", Level::Warning, reason));
    let waiting = [
        (status.pending_jobs, "job"),
        (status.unembedded, "embedding"),
        (status.undelivered, "delivery"),
        (status.pending_removals, "removal"),
    ];
    let waiting: Vec<_> =
        waiting.iter().filter(|(number, _)| *number > 0).map(|(number, noun)| count(*number, noun)).collect();
    if !waiting.is_empty() {
        checks.add("queue", Level::Warning, format!("waiting: {}. `pbg sync` does them now", waiting.join(", ")));
    }
    if status.unconfirmed > 0 {
        checks.add(
            "graphiti",
            Level::Warning,
            format!(
                "{} unconfirmed: the server cannot list their group, as happens on FalkorDB",
                count(status.unconfirmed, "episode")
            ),
        );
    }
    if status.llm.today.calls >= status.llm.daily_calls && status.llm.today.calls > 0 {
        checks.add(
            "distiller",
            Level::Warning,
            "today's cap is reached: raise daily_calls under [llm], or let the rest wait",
        );
    }
    Ok(())
}

fn orphans(workspace: &Workspace, checks: &mut Checks) -> Result<()> {
    let plan = orphans::plan(workspace, &|_| Ok(Answer::Open))?;
    for orphans::Join { from, to } in plan.joins(workspace)? {
        let names = text::headline(&from.iter().map(|group| group.as_str()).collect::<Vec<_>>().join(", "), 80);
        let groups = count(from.len(), "group");
        let detail = format!("{to} is split over {groups} of vanished folders ({names}): `pbg join` merges them");
        checks.add("orphans", Level::Warning, detail);
    }
    if !plan.unclear.is_empty() {
        let folders = count(plan.unclear.len(), "vanished folder");
        checks.add("orphans", Level::Warning, format!("{folders} may be part of another project: `pbg join` asks"));
    }
    Ok(())
}

fn plugin(config: &Config, checks: &mut Checks) {
    let (installed, version) = (plugin::installed(&config.claude_dir), env!("CARGO_PKG_VERSION"));
    let binary = plugin::binary_of(&config.home.plugin());
    let same_binary = |named: &String| {
        std::fs::canonicalize(named).ok() == std::env::current_exe().and_then(std::fs::canonicalize).ok()
    };
    let (level, detail) = match (installed.first(), binary) {
        (None, _) if find_claude(config).is_none() && Other::all(config).any(|other| other.is_present()) => {
            (Level::Ok, "not needed, since Claude Code is not here".into())
        }
        (None, _) => (Level::Warning, "not installed in Claude Code: run `pbg setup`".into()),
        (Some(_), _) if installed.iter().any(plugin::Installed::is_python) => {
            (Level::Warning, "the Python plugin of the same name is installed: `pbg setup` replaces it".into())
        }
        (Some(found), _) if found.version != version => {
            (Level::Problem, format!("the plugin is {} and the binary {version}: run `pbg setup`", found.version))
        }
        (_, Some(named)) if !std::path::Path::new(&named).exists() => {
            (Level::Problem, format!("its hooks run {named}, which is gone: run `pbg setup`"))
        }
        (_, Some(named)) if !same_binary(&named) => {
            (Level::Warning, format!("its hooks run another pbg, {named}: `pbg setup` makes them run this one"))
        }
        _ => (Level::Ok, format!("version {version} is installed")),
    };
    checks.add("plugin", level, detail);
}

/// What in Claude Code itself keeps the plugin from working.
fn claude_code(config: &Config, checks: &mut Checks) {
    let Some(plugin) = plugin::installed(&config.claude_dir).into_iter().next() else { return };
    if let Some(problem) = find_claude(config).and_then(|program| llm::too_old(&program)) {
        checks.add("plugin", Level::Problem, problem);
    }
    let settings = config.claude_settings(&config.place(None).folder);
    if settings.iter().rev().find_map(|one| one["enabledPlugins"][&plugin.id].as_bool()) == Some(false) {
        checks.add("plugin", Level::Problem, format!("it is disabled: run `claude plugin enable {}`", plugin.id));
    }
    if settings.iter().rev().find_map(|one| one["disableAllHooks"].as_bool()) == Some(true) {
        checks.add("plugin", Level::Problem, "no hook runs: take disableAllHooks out of Claude Code's settings");
    }
}

fn other_agents(config: &Config, checks: &mut Checks) {
    for other in Other::all(config).filter(Other::is_present) {
        let (level, detail) = match other.problem() {
            Err(error) if config.is_in_use(other.agent) => (Level::Problem, format!("{error:#}")),
            _ if !other.is_installed() => {
                (Level::Ok, format!("not set up: `pbg setup --agent {}` gives it the memory", other.agent))
            }
            Ok(None) => (Level::Ok, "its hooks and MCP server are set up".into()),
            Ok(Some(problem)) => (Level::Warning, problem),
            Err(error) => (Level::Problem, format!("{error:#}")),
        };
        checks.add(other.agent.as_str(), level, detail);
        let url = |config: &Config| config.graphiti.as_ref().map(|server| server.url.clone());
        if other.is_installed() && config.clone().serving(other.agent).is_ok_and(|own| url(&own) != url(config)) {
            let advice = "GRAPHITI_URL does not count there, since every project would get one terminal's: \
                run `pbg setup --url URL`";
            checks.add(other.agent.as_str(), Level::Warning, advice);
        }
    }
}

fn models(config: &Config, checks: &mut Checks) {
    let llm = &config.settings.llm;
    match Distiller::chosen(config).map(|chosen| chosen.map(|distiller| distiller.provider())) {
        Err(error) => checks.add("distiller", Level::Problem, format!("{error:#}")),
        Ok(None) => checks.add("distiller", Level::Ok, "off: conversations are kept, and nothing is distilled"),
        Ok(Some(Provider::Rules)) => {
            checks.add("distiller", Level::Ok, "rules: only explicit statements are distilled, at no cost")
        }
        Ok(Some(provider)) => checks.add(
            "distiller",
            Level::Ok,
            format!("{provider}, at most {} calls and {} tokens a day", llm.daily_calls, llm.daily_tokens),
        ),
    }
    if let Some(notice) = llm::unwanted_model(config).filter(|_| llm.model.is_none()) {
        checks.add("distiller", Level::Warning, notice);
    }
    let try_out = |ready: Embedding| ready.load_checked()?.embed(&["a test".to_owned()], Purpose::Query);
    match (Embedding::chosen(config), Embedding::ready(config).map(try_out)) {
        (None, _) => checks.add("embedding model", Level::Ok, "off: recall uses keywords only"),
        (Some(chosen), None) => checks.add(
            "embedding model",
            Level::Warning,
            format!("{} is not installed, so recall uses keywords only: run `pbg model install`", chosen.name()),
        ),
        (Some(chosen), Some(Ok(_))) => checks.add("embedding model", Level::Ok, chosen.name()),
        (_, Some(Err(error))) => {
            checks.add("embedding model", Level::Problem, format!("{error:#}. Recall uses keywords meanwhile"))
        }
    }
}

fn graphiti(server: &Server, checks: &mut Checks) -> Result<()> {
    let client = Client::connect(server, Some(Duration::from_secs(8)))?;
    // Its /health says "healthy" with the database down; this tool does not.
    client.call("get_status", json!({}))?;
    checks.add("graphiti", Level::Ok, format!("{} answers", server.url));
    let accepted = client.arguments_of("add_memory")?.unwrap_or_default();
    let wanted = ["reference_time", "custom_extraction_instructions", "excluded_entity_types"];
    let ignored: Vec<_> = wanted.into_iter().filter(|name| !accepted.iter().any(|known| known == name)).collect();
    if !ignored.is_empty() {
        checks.add(
            "graphiti",
            Level::Warning,
            format!(
                "this server is old and ignores {}, so dates go into the text. \
             On FalkorDB it also loses writes to groups with a hyphen: use a newer image",
                ignored.join(", ")
            ),
        );
    }
    if server.token.is_some() && server.url.starts_with("http:") && !http::is_loopback(&server.url) {
        checks.add("graphiti", Level::Warning, "the token travels unencrypted: use https outside a private network");
    }
    Ok(())
}
