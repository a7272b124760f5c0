//! `extract`, and `--extract` after an ingest.

use anyhow::Result;

use super::console::Console;
use super::context::{self, Within};
use crate::base::progress::Progress;
use crate::base::text::count;
use crate::config::Provider;
use crate::extract::{self, plan};
use crate::launch;
use crate::memory::workspace::Workspace;
use crate::model::{Channel, Channels, Scope};

/// Extract entities and facts from what was ingested, after a quote of the cost
#[derive(clap::Args)]
pub struct Extract {
    #[command(flatten)]
    within: Within,
    /// Only what came by this channel. Conversations are extracted only with `--channel sessions`
    #[arg(long)]
    channel: Option<Channels>,
    /// Include what a Graphiti server gets, and extracts for itself
    #[arg(long)]
    force: bool,
    /// Only show the quote
    #[arg(long)]
    dry_run: bool,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
}

impl Extract {
    pub fn run(self, console: &Console) -> Result<()> {
        let workspace = context::workspace()?;
        let quote =
            plan::quote(&workspace, &self.within.scope(&workspace)?, &self.channel.unwrap_or_default().0, self.force)?;
        if quote.left_to_graphiti > 0 {
            console.say(&format!(
                "Graphiti extracts {} itself; --force does them here too.",
                count(quote.left_to_graphiti, "episode")
            ));
        }
        if self.dry_run || quote.is_empty() {
            return console.tell(&quote, quoted(&workspace, &quote));
        }
        let Some(problems) = accept(console, &workspace, &quote, self.yes)? else { return Ok(()) };
        let (entities, facts) = workspace.store.count_graph()?;
        console.tell(&quote, format!("The graph has {} and {}.", count(entities, "entity"), count(facts, "fact")))?;
        console.fail_on(&problems)
    }
}

fn quoted(workspace: &Workspace, quote: &plan::Quote) -> String {
    let (llm, mut episodes) = (&workspace.config.settings.llm, count(quote.episodes, "episode"));
    if quote.waiting > 0 {
        episodes += &format!(", with {} from before,", count(quote.waiting, "waiting job"));
    }
    match quote.provider {
        Provider::Off => "Extraction is off: set PB_GRAPHITI_LLM to a provider.".into(),
        _ if quote.is_empty() => "There is nothing to extract.".into(),
        Provider::Rules => format!("Extracting {episodes} by rules takes 0 calls and 0 tokens."),
        provider => format!(
            "Extracting {episodes} takes {} to {provider} and about {} tokens. \
             The cap is {} calls and {} tokens a day; the rest waits.",
            count(quote.calls, "call"),
            quote.tokens,
            llm.daily_calls,
            llm.daily_tokens
        ),
    }
}

/// Shows a quote and, if it is free or agreed to, does the work. Returns what could not be done.
fn accept(console: &Console, workspace: &Workspace, quote: &plan::Quote, yes: bool) -> Result<Option<Vec<String>>> {
    console.say(&quoted(workspace, quote));
    if !console.confirm(yes || quote.calls == 0, "Go ahead?")? {
        return Ok(None);
    }
    quote.accept(workspace)?;
    let lock = launch::exclude(&workspace.config, console)?;
    let problems = extract::run_jobs(&workspace.config, &workspace.store, true, console, &mut || {})?;
    drop(lock);
    workspace.wake_worker();
    Ok(Some(problems))
}

pub fn after_ingest(
    console: &Console,
    workspace: &Workspace,
    scope: &Scope,
    channels: &[Channel],
    yes: bool,
) -> Result<Vec<String>> {
    Ok(accept(console, workspace, &plan::quote(workspace, scope, channels, true)?, yes)?.unwrap_or_default())
}
