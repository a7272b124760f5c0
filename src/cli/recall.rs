//! `recall`.

use anyhow::Result;

use super::console::{Console, bold, dim, labels, plain};
use super::context::{self, Within};
use crate::base::progress::Progress;
use crate::base::text;
use crate::base::time::Time;
use crate::base::usage::BadInput;
use crate::model::Channels;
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
        let plain_ask = Ask::new(Some(self.query.join(" ")), workspace.project.clone(), self.within.scope(&workspace));
        let ask = Ask { limit, mode, as_of, explain, channels: self.channel.unwrap_or_default().0, ..plain_ask };
        let query = ask.parsed().map_err(|error| BadInput(error.to_string()))?;
        let answer = ask.answer(&workspace.config, &workspace.store)?;
        answer.warnings.iter().for_each(|warning| console.say(&format!("Warning: {warning}.")));
        if answer.results.is_empty() && !console.json {
            let hint = if self.within.all_groups { "" } else { " --all-groups also searches the other projects." };
            console.say(&format!("Nothing was found.{hint}"));
        }
        console.report(&answer, || answer.results.iter().map(|result| entry(result, &query)).collect())
    }
}

pub fn entry(result: &Recalled, query: &Query) -> String {
    let speaker = result.speaker.as_ref().map(|speaker| format!("{speaker}: ")).unwrap_or_default();
    let width =
        ::console::Term::stdout().size_checked().map_or(usize::MAX, |(_, columns)| usize::from(columns).clamp(30, 110));
    let text = textwrap::fill(
        &marked(&plain(&format!("{speaker}{}", result.text)), query),
        textwrap::Options::new(width).initial_indent("  ").subsequent_indent("  "),
    );
    let about = dim(format!("{} · {} · {}", result.time.date(), result.group_id, result.id));
    let source = ::console::style(text::one_line(&result.source)).cyan();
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
