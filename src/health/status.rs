//! What the store holds, and what is still to be done.

use anyhow::Result;
use serde::Serialize;

use crate::base::time::{DAY, Time};
use crate::capture::spool;
use crate::config::{Config, Provider};
use crate::embed::choice::Embedding;
use crate::extract;
use crate::lang::redact;
use crate::llm::Distiller;
use crate::memory::workspace::Workspace;
use crate::memory::{pause, told};
use crate::model::{Group, Scope};
use crate::pairing;
use crate::recall::look;
use crate::search::vectors;
use crate::store::{Count, DeliveryState, FailingServer, Job, Looks, Spent, Store, explain};

#[derive(Serialize)]
pub struct Status {
    pub version: &'static str,
    pub home: String,
    pub group_id: Group,
    pub episodes: usize,
    pub passages: i64,
    pub entities: usize,
    pub facts: usize,
    /// Captures and model jobs that wait, parked ones included.
    pub pending_jobs: usize,
    pub parked_jobs: Vec<Job>,
    /// Those that have failed, and will be tried again.
    pub failing_jobs: Vec<Job>,
    pub unembedded: usize,
    /// Episodes not yet seen in Graphiti's own list.
    pub undelivered: usize,
    /// Those of them sent to a server that cannot list their group.
    pub unconfirmed: usize,
    pub pending_removals: usize,
    pub failing_servers: Vec<FailingServer>,
    /// By group, what was stored before a server was set.
    pub unsent: Vec<(Group, usize)>,
    pub graphiti_url: Option<String>,
    pub embedder: Option<String>,
    pub llm: Spending,
    pub told: Told,
    pub second_look: SecondLook,
    /// How often in 30 days the user had to say again what the memory held.
    pub misses: usize,
    pub pairing: Option<pairing::Summary>,
    pub paused: Vec<String>,
    pub left_out: Vec<Group>,
    pub counts: Vec<Count>,
}

/// What the hooks added to conversations in the last 7 days.
#[derive(Serialize)]
pub struct Told {
    pub conversations: usize,
    pub characters: usize,
    /// The most that one context may be told, its pins apart.
    pub budget: usize,
}

#[derive(Serialize)]
pub struct SecondLook {
    /// Whether a conversation in Claude Code gets one.
    pub on: bool,
    pub daily_calls: usize,
    pub today: Looks,
    /// The last 7 days.
    pub week: Looks,
}

#[derive(Serialize)]
pub struct Spending {
    pub provider: Provider,
    /// Why the chosen provider cannot be used.
    pub problem: Option<String>,
    pub today: Spent,
    pub daily_calls: usize,
    pub daily_tokens: usize,
    /// The days of the last week on which anything was spent.
    pub ledger: Vec<Day>,
}

#[derive(Serialize)]
pub struct Day {
    pub date: chrono::NaiveDate,
    #[serde(flatten)]
    pub spent: Spent,
}

pub fn status(workspace: &Workspace) -> Result<Status> {
    let Workspace { config, store, project, .. } = workspace;
    // A store that cannot be written to still has a status.
    let _ = told::gather(&config.home, store);
    store.reading(|| {
        let (conversations, characters) = store.told_since(Time::now().plus(-7 * DAY))?;
        let (counts, (entities, facts), (waiting, parked)) =
            (store.counts()?, store.count_graph()?, extract::backlog(config, store)?);
        let deliveries = |state| store.count_deliveries(state);
        let (llm, today) = (&config.settings.llm, Time::midnight(Time::now().date()));
        let days = (0..7)
            .map(|back| today.plus(-back * DAY))
            .map(|day| Ok(Day { date: day.date(), spent: store.spent_on(day)? }));
        let days: Vec<_> = days.collect::<Result<_>>()?;
        let mut unsent = if config.graphiti.is_some() { store.count_unsent()? } else { Vec::new() };
        unsent.retain(|(group, _)| !config.is_local(group));
        let distiller = Distiller::chosen(config);
        Ok(Status {
            version: env!("CARGO_PKG_VERSION"),
            home: config.home.root().to_string_lossy().into_owned(),
            group_id: project.clone(),
            episodes: counts.iter().map(|count| count.episodes).sum(),
            passages: store.totals(&store.groups(&Scope::All)?)?.passages,
            entities,
            facts,
            pending_jobs: spool::count(&config.home) + waiting.len() + parked.len(),
            parked_jobs: parked,
            failing_jobs: waiting.into_iter().filter(|job| job.attempts > 0).collect(),
            unembedded: vectors::pending(config, store)?,
            undelivered: deliveries(DeliveryState::Waiting)?
                + deliveries(DeliveryState::Sent)?
                + deliveries(DeliveryState::Unconfirmed)?,
            unconfirmed: deliveries(DeliveryState::Unconfirmed)?,
            pending_removals: store.removals()?.len(),
            failing_servers: failing_servers(config, store)?,
            unsent,
            graphiti_url: config.graphiti.as_ref().map(|server| server.url.clone()),
            embedder: Embedding::ready(config).map(|embedder| embedder.name()),
            llm: Spending {
                problem: distiller.as_ref().err().map(|error| redact::clean(&explain(error))),
                provider: distiller.ok().flatten().map_or(llm.provider, |distiller| distiller.provider()),
                today: days[0].spent,
                daily_calls: llm.daily_calls,
                daily_tokens: llm.daily_tokens,
                ledger: days.into_iter().filter(|day| day.spent.calls > 0).collect(),
            },
            told: Told { conversations, characters, budget: config.settings.recall.budget },
            second_look: SecondLook {
                on: look::model(config).is_some(),
                daily_calls: llm.daily_looks,
                today: store.looks_since(today)?,
                week: store.looks_since(Time::now().plus(-7 * DAY))?,
            },
            misses: store.count_misses(Time::now().plus(-30 * DAY))?,
            // `doctor` says why a pairing cannot be read.
            pairing: pairing::summary(config, store).ok().flatten(),
            paused: pause::places(store)?,
            left_out: store.left_out()?,
            counts,
        })
    })
}

/// Of the server that is set, and those that are still owed something.
fn failing_servers(config: &Config, store: &Store) -> Result<Vec<FailingServer>> {
    let owed = store.open_routes()?.into_iter().map(|(url, _)| url);
    let urls: std::collections::BTreeSet<_> = owed.chain(config.graphiti.iter().map(|set| set.url.clone())).collect();
    urls.iter().filter_map(|url| store.failing_server(url).transpose()).collect()
}
