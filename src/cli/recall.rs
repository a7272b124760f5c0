//! `recall`.

use anyhow::Result;

use super::console::{Console, bold, dim, labels, plain, wrapped};
use super::context::{self, Narrowed, Within};
use crate::base::progress::Progress;
use crate::base::text;
use crate::base::time::Time;
use crate::base::usage::BadInput;
use crate::memory::workspace::Actor;
use crate::model::{Channels, Group, short_citation};
use crate::recall::{Ask, Mode};
use crate::search::Query;
use crate::search::recalled::{Explanation, Recalled};

/// Search the memory
#[derive(clap::Args)]
pub struct Recall {
    /// What to look for. Without it, the pins, the most useful memories and this branch's handoff
    query: Vec<String>,
    #[command(flatten)]
    within: Within,
    #[command(flatten)]
    narrowed: Narrowed,
    /// Print each result whole, instead of the part that matches
    #[arg(long)]
    full: bool,
    /// At most this many results; 0 is all [default: 10]
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,
    /// auto, semantic, or keyword, which takes AND, OR, NOT, brackets and "quoted phrases"
    #[arg(long, default_value = "auto")]
    mode: Mode,
    /// Answer as things stood at this time, or at the end of this day
    #[arg(long, value_name = "DATE", value_parser = Time::parse_inclusive)]
    as_of: Option<Time>,
    /// Only what came by this channel
    #[arg(long)]
    channel: Option<Channels>,
    /// Show each score's parts, and what the prompt hook would do
    #[arg(long)]
    explain: bool,
}

impl Recall {
    pub fn run(self, console: &Console) -> Result<()> {
        let workspace = context::workspace()?;
        let Self { limit, mode, as_of, explain, .. } = self;
        let plain_ask = Ask::new(Some(self.query.join(" ")), workspace.project.clone(), self.within.scope(&workspace)?);
        let ask = Ask {
            filter: self.narrowed.into(),
            limit,
            mode,
            as_of,
            explain,
            channels: self.channel.unwrap_or_default().0,
            ..plain_ask
        };
        let query = ask.parsed().map_err(|error| BadInput(error.to_string()))?;
        let answer = ask.answer(&workspace.config, &workspace.store)?;
        answer.warnings.iter().for_each(|warning| console.say(&format!("Warning: {warning}.")));
        let entry = |result: &Recalled| entry(result, &query, self.full);
        console.report(&answer, || answer.results.iter().map(entry).collect())?;
        if console.json {
            return Ok(());
        }
        if !self.full && answer.results.iter().any(|result| result.span != result.text) {
            console.say("`pbg show ID` or --full gives the whole text.");
        }
        // Which other projects there are is not for an agent to learn unasked.
        let looks_further = !answer.is_good && !self.within.all_groups && matches!(workspace.actor, Actor::User);
        let elsewhere = if looks_further { ask.elsewhere(&workspace.config, &workspace.store)? } else { Vec::new() };
        if let Some(best) = elsewhere.first() {
            let names: Vec<_> = elsewhere.iter().map(Group::as_str).collect();
            console.say(&format!(
                "Nothing here matches well, but something in {} does: add --group-id {best}.",
                names.join(" and in ")
            ));
        } else if answer.results.is_empty() {
            console.say("Nothing was found.");
        }
        Ok(())
    }
}

pub fn entry(result: &Recalled, query: &Query, full: bool) -> String {
    let speaker = result.speaker.as_ref().map(|speaker| format!("{speaker}: ")).unwrap_or_default();
    let text = wrapped(&marked(&plain(&format!("{speaker}{}", if full { &result.text } else { &result.span })), query));
    let about = dim(format!("{} · {} · {}", result.time.date(), result.group_id, result.id));
    let source =
        ::console::style(text::one_line(&if full { result.source.clone() } else { short_citation(&result.source) }))
            .cyan();
    let explanation =
        result.explain.as_ref().map(|explanation| explained(result.score, explanation)).unwrap_or_default();
    format!("{}{}  {about}\n{text}\n  {source}\n{explanation}", bold(&result.name), labels(&result.labels))
}

fn marked(text: &str, query: &Query) -> String {
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    let mark = |piece: &str| {
        let word = piece.trim_end_matches(|c| !in_word(c));
        if query.matches_word(word) {
            format!("{}{}", ::console::style(word).yellow().bold(), &piece[word.len()..])
        } else {
            piece.to_owned()
        }
    };
    text.split_inclusive(|c| !in_word(c)).map(mark).collect()
}

fn explained(score: f32, Explanation { parts, hook, .. }: &Explanation) -> String {
    let parts = serde_json::json!(parts);
    let parts = parts
        .as_object()
        .into_iter()
        .flatten()
        .filter_map(|(name, value)| Some((name, value.as_f64().filter(|value| *value != 0.0)?)));
    let sum = parts.map(|(name, value)| format!("{name} {value:+.2}")).collect::<Vec<_>>().join(", ");
    format!("  {}\n  {}\n", dim(format!("score {score:.2}: {sum}")), dim(format!("prompt hook {hook}")))
}
