//! A preference opens every conversation, so it must rest on words that the user typed, and meant to last.

use anyhow::Result;

use super::instructions::{self, PASSING, without_lead};
use super::prompt::Proposal;
use crate::config::Config;
use crate::lang::{paste, similar, voice};
use crate::model::{Category, Episode, Passage, Role, USER};
use crate::search::{Query, Search};
use crate::store::Store;

/// How many matching turns are looked through for an earlier conversation that gave the same instruction.
const EARLIER_TURNS: usize = 12;

/// What a proposed preference may be kept as.
pub enum Grounds {
    Enough,
    /// It is kept, and said only where it bears on a prompt.
    OfANote,
    /// Its turn can still be found.
    None,
}

pub fn grounds(
    config: &Config,
    store: &Store,
    source: Option<&Episode>,
    turn: &Passage,
    proposal: &Proposal,
    quote: &str,
) -> Result<Grounds> {
    let Some(conversation) = source.filter(|_| turn.part().is_users()) else { return Ok(Grounds::OfANote) };
    // A long prompt is stored as several passages, and its markup may open in another.
    let mut pieces = store.passages(conversation)?;
    pieces.retain(|piece| (piece.part, piece.record, piece.time) == (turn.part, turn.record, turn.time));
    let prompt = pieces.iter().map(|piece| piece.text.as_str()).collect::<Vec<_>>().join("\n\n");
    if turn.speaker.as_deref() != Some(USER) || !voice::is_typed(&prompt, quote) {
        return Ok(Grounds::None);
    }

    let only_repeats = proposal.text == proposal.quote;
    if paste::may_hold(&prompt, quote) {
        return Ok(if only_repeats { Grounds::None } else { Grounds::OfANote });
    }
    let may_be_for_one_task = proposal.is_by_rules && proposal.importance == Some(PASSING);
    if may_be_for_one_task && !was_said_elsewhere(config, store, conversation, quote)? {
        return Ok(Grounds::None);
    }
    Ok(Grounds::Enough)
}

fn was_said_elsewhere(config: &Config, store: &Store, conversation: &Episode, instruction: &str) -> Result<bool> {
    let (query, scope, own) = (Query::plain(instruction), store.scope_of(&conversation.group)?, [conversation.row]);
    let search = Search { without: &own, ..Search::new(&query, &scope, EARLIER_TURNS, &config.settings) };
    for hit in search.run(store, || None)? {
        // To correct a standing preference is to speak of it for the second time.
        let is_standing = hit.episode.category == Some(Category::Preference) && hit.episode.holds(None);
        if is_standing && speaks_of(instruction, &hit.passage.text) {
            return Ok(true);
        }
        let is_users = hit.episode.role == Role::Conversation && hit.passage.speaker.as_deref() == Some(USER);
        let given = if is_users { instructions::given_in(&hit.passage) } else { Vec::new() };
        if given.iter().any(|(earlier, _)| similar::seems_reworded(without_lead(earlier), without_lead(instruction))) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn speaks_of(instruction: &str, preference: &str) -> bool {
    let subjects = similar::subjects(preference);
    let names_it_all = subjects.len() > 1 && subjects.is_subset(&similar::subjects(instruction));
    names_it_all || similar::may_contradict(preference, instruction)
}
