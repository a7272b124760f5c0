//! What the store holds, and what is still to be done.

use anyhow::Result;
use serde::Serialize;

use crate::base::time::{DAY, Time};
use crate::capture::spool;
use crate::config::Provider;
use crate::embed::choice::Embedding;
use crate::extract;
use crate::llm::Distiller;
use crate::memory::workspace::Workspace;
use crate::memory::{pause, told};
use crate::model::{Group, Scope};
use crate::search::vectors;
use crate::store::{Count, DeliveryState, Job, Spent};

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
    pub unembedded: usize,
    /// Episodes not yet seen in Graphiti's own list.
    pub undelivered: usize,
    /// Those of them sent to a server that cannot list their group.
    pub unconfirmed: usize,
    pub pending_removals: usize,
    /// By group, what was stored before a server was set.
    pub unsent: Vec<(Group, usize)>,
    pub graphiti_url: Option<String>,
    pub embedder: Option<String>,
    pub llm: Spending,
    pub told: Told,
    pub paused: Vec<String>,
    pub counts: Vec<Count>,
}

/// What the hooks added to conversations in the last 7 days.
#[derive(Serialize)]
pub struct Told {
    pub conversations: usize,
    pub characters: usize,
    /// The most that one conversation may be told, its pins apart.
    pub budget: usize,
}

#[derive(Serialize)]
pub struct Spending {
    pub provider: Provider,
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
            unembedded: vectors::pending(config, store)?,
            undelivered: deliveries(DeliveryState::Waiting)?
                + deliveries(DeliveryState::Sent)?
                + deliveries(DeliveryState::Unconfirmed)?,
            unconfirmed: deliveries(DeliveryState::Unconfirmed)?,
            pending_removals: store.removals()?.len(),
            unsent,
            graphiti_url: config.graphiti.as_ref().map(|server| server.url.clone()),
            embedder: Embedding::ready(config).map(|embedder| embedder.name()),
            llm: Spending {
                provider: Distiller::chosen(config)
                    .ok()
                    .flatten()
                    .map_or(llm.provider, |distiller| distiller.provider()),
                today: days[0].spent,
                daily_calls: llm.daily_calls,
                daily_tokens: llm.daily_tokens,
                ledger: days.into_iter().filter(|day| day.spent.calls > 0).collect(),
            },
            told: Told { conversations, characters, budget: config.settings.recall.budget },
            paused: pause::places(store)?,
            counts,
        })
    })
}
