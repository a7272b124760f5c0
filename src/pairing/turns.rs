//! Joins two versions of a conversation. One machine may have added turns while another forgot some, so neither is dropped.

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use super::record::Text;
use crate::lang::echo::{self, GAP};
use crate::memory::write::tombstones::mark;
use crate::model::{Episode, Part, Passage};
use crate::store::Store;

/// Adds to the `newer` version the turns that only the `older` has. Neither holds a forgotten turn any more.
pub fn join(store: &Store, conversation: &Episode, newer: &mut Text, mut older: Text) -> Result<()> {
    let before = newer.body.as_ref().map(|_| newer.passages.clone()).unwrap_or_default();
    let mut serials = newer.serials.max(older.serials);
    newer.edit_passages(|turns| join_turns(store, conversation, turns, older.take_passages(), &mut serials))?;
    newer.serials = serials;
    newer.body.take_if(|_| newer.passages != before);
    Ok(())
}

fn join_turns(
    store: &Store,
    conversation: &Episode,
    turns: &mut Vec<Passage>,
    older: Vec<Passage>,
    serials: &mut u32,
) -> Result<()> {
    let places: HashMap<u32, usize> = turns.iter().enumerate().map(|(at, turn)| (turn.serial, at)).collect();
    let said: HashSet<_> = turns.iter().map(|turn| (turn.time, turn.text.clone())).collect();
    let (mut added, mut doomed) = (Vec::new(), Vec::new());
    for mut turn in older {
        let twin = places.get(&turn.serial).map(|at| &mut turns[*at]);
        let Some(twin) = twin else {
            added.extend((!said.contains(&(turn.time, turn.text.clone()))).then_some(turn));
            continue;
        };
        if (twin.time, twin.record, &twin.speaker) != (turn.time, turn.record, &turn.speaker) {
            // The conversation went on in two places.
            if !said.contains(&(turn.time, turn.text.clone())) {
                *serials += 1;
                turn.serial = *serials;
                added.push(turn);
            }
            continue;
        }
        if turn.part == Some(Part::Rewound) {
            twin.part = turn.part;
        }
        if twin.text == turn.text || !turn.text.contains(GAP) || echo::is_rest_of(&twin.text, &turn.text) {
            continue;
        }
        if echo::is_rest_of(&turn.text, &twin.text) {
            twin.text = turn.text;
        } else {
            // Each has lost words that the other still has.
            for text in [&turn.text, &twin.text] {
                store.bury(&conversation.group, &mark(&[&conversation.key, text]))?;
            }
            store.note_traces(false)?;
            doomed.push(turn.serial);
        }
    }
    turns.retain(|turn| !doomed.contains(&turn.serial));
    if !added.is_empty() {
        turns.extend(added);
        turns.sort_by_key(|turn| turn.serial);
    }
    Ok(())
}
