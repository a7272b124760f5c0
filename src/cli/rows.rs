//! The lines that several commands print of an episode.

use anyhow::Result;

use super::console::{Console, dim, labels};
use crate::base::text::headline;
use crate::memory::Outcome;
use crate::memory::revise::lifecycle::Remembered;
use crate::model::{Episode, State};

pub fn row(episode: &Episode) -> String {
    let about = dim(format!("{} · {}", episode.group, episode.channel));
    format!(
        "{}  {}  {}{}  {about}",
        episode.id,
        episode.time.date(),
        headline(&episode.name, 70),
        labels(&[episode.labels(), Vec::from_iter(episode.is_pin().then_some("pinned"))].concat())
    )
}

pub fn report_remembered(console: &Console, stored: &Remembered) -> Result<()> {
    let Remembered { id, group_id, outcome, state, supersedes, contradicts } = stored;
    let verb = if *outcome == Outcome::Unchanged { "Already known" } else { "Remembered" };
    let effect = match state {
        State::Disputed => " It contradicts something of higher trust: see `pbg conflicts`.".into(),
        State::Superseded => " It is history: something with a later date replaces it. `pbg why` shows what.".into(),
        _ if !contradicts.is_empty() => format!(
            " It seems to contradict {}, which still stands: `pbg resolve {id} --over {}` retires that.",
            contradicts.join(", "),
            contradicts.join(" --over ")
        ),
        _ if supersedes.is_empty() => String::new(),
        _ => format!(" It replaces {}.", supersedes.join(", ")),
    };
    let reach = if group_id.is_pins() { ", the pins for every project" } else { "" };
    console.tell(stored, format!("{verb} as {id} in {group_id}{reach}.{effect}"))
}
