//! Extraction on request: what it would cost, and queueing it.

use anyhow::Result;
use serde::Serialize;

use super::jobs;
use super::prompt;
use super::queue::{account_for, backlog, queue};
use super::slice::Slice;
use super::spending::estimate;
use super::work::{Text, Work};
use crate::config::{Config, Provider};
use crate::llm::Distiller;
use crate::memory::Writer;
use crate::memory::workspace::Workspace;
use crate::model::{Channel, Episode, Role, Scope, State};
use crate::store::Selection;

#[derive(Serialize)]
pub struct Quote {
    pub provider: Provider,
    pub episodes: usize,
    /// Jobs that were queued earlier. They run too, so `calls` and `tokens` include them.
    pub waiting: usize,
    pub calls: usize,
    /// An estimate, at four bytes to a token.
    pub tokens: usize,
    /// Episodes left to a Graphiti server, which extracts what it is sent.
    pub left_to_graphiti: usize,
    #[serde(skip)]
    work: Vec<(Episode, Work)>,
}

/// What extracting the passages not yet extracted would take. With `even_if_sent`, those that a
/// Graphiti server gets are included.
pub fn quote(workspace: &Workspace, scope: &Scope, channels: &[Channel], even_if_sent: bool) -> Result<Quote> {
    let (config, store, writer) = (&workspace.config, &workspace.store, workspace.writer()?);
    let mut quote = Quote::empty(config)?;
    let provider = quote.provider;
    for job in backlog(config, store)?.0 {
        // A job that cannot be read fails when it runs, and costs nothing.
        if let Ok(work) = serde_json::from_str(&job.work) {
            let _ = quote.price(config, &writer, &work);
        }
        quote.waiting += 1;
    }
    // Conversations are many and long, so they are extracted only when their channel is named.
    let roles: &[Role] = if channels.is_empty() {
        &[Role::Note, Role::Document]
    } else {
        &[Role::Note, Role::Document, Role::Conversation]
    };
    for episode in
        store.episodes(scope, &Selection { channels: channels.to_vec(), ..Selection::of(roles) })?.into_iter().rev()
    {
        let after = store.extracted_up_to(&episode)?;
        if provider == Provider::Off
            || after >= episode.serials
            || episode.is_never_sent()
            || episode.standing.state == State::Archived
            || !store.facts_of(&episode)?.is_empty()
        {
            continue;
        }
        if !even_if_sent && !store.deliveries_of(&episode)?.is_empty() {
            quote.left_to_graphiti += 1;
            continue;
        }
        let text = Text::Stored { episode: episode.row, after, last: episode.serials };
        let work = Work::new(episode.group.clone(), text, None, Some(account_for(config, store, &episode)?));
        quote.price(config, &writer, &work)?;
        quote.episodes += 1;
        quote.work.push((episode, work));
    }
    Ok(quote)
}

impl Quote {
    pub fn empty(config: &Config) -> Result<Self> {
        let provider = Distiller::chosen(config)?.map_or(Provider::Off, |distiller| distiller.provider());
        Ok(Self { provider, episodes: 0, waiting: 0, calls: 0, tokens: 0, left_to_graphiti: 0, work: Vec::new() })
    }

    /// Adds the calls and tokens that a job would take.
    pub fn price(&mut self, config: &Config, writer: &Writer, work: &Work) -> Result<()> {
        let slices = if self.provider == Provider::Rules {
            Vec::new()
        } else {
            Slice::all(writer, work, crate::llm::window(config))?
        };
        for slice in slices.iter().filter(|slice| jobs::is_worth_a_call(slice)) {
            self.calls += 1;
            self.tokens += estimate(&prompt::build(&config.settings.extraction, slice, &[]));
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.episodes + self.waiting == 0
    }

    pub fn accept(&self, workspace: &Workspace) -> Result<()> {
        let store = &workspace.store;
        store.transaction(|| {
            for (episode, work) in &self.work {
                store.mark_extracted(episode)?;
                queue(&workspace.config, store, work)?;
            }
            Ok(())
        })
    }
}
