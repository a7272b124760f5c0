//! Names a conversation after the first words that are the user's own, and not a wrapper's.

use anyhow::Result;

use crate::base::text;
use crate::lang::spans;
use crate::model::{Episode, Part, Scope};
use crate::search::refrain;
use crate::store::Store;

const NAME_CHARACTERS: usize = 60;

/// How many passages of prompts may be a wrapper's before the user's words come.
const OPENING: usize = 6;

/// Past this many passages, a conversation has its name.
const SETTLED: u32 = 60;

/// Names a conversation that has just been written to. That may show the opening of earlier ones to
/// be a wrapper's, so those are named again.
pub fn name(store: &Store, conversation: &mut Episode) -> Result<()> {
    if conversation.serials > SETTLED && conversation.created != conversation.updated {
        return Ok(());
    }
    rename(store, conversation)?;
    for prompt in store.first_of_part(conversation, Part::Prompt, 1)? {
        for row in refrain::fellows(store, &prompt.text)?.into_iter().filter(|row| *row != conversation.row) {
            store.episode_at(&Scope::All, row)?.map_or(Ok(()), |mut fellow| rename(store, &mut fellow))?;
        }
    }
    Ok(())
}

pub fn rename(store: &Store, conversation: &mut Episode) -> Result<()> {
    for prompt in store.first_of_part(conversation, Part::Prompt, OPENING)? {
        let name = text::headline(&spans::gist(&refrain::without(store, &prompt.text)?), NAME_CHARACTERS);
        if name.is_empty() {
            continue;
        }
        // A server knows a shared conversation by its name.
        if name != conversation.name && store.deliveries_of(conversation)?.is_empty() {
            conversation.name = name;
            store.save_episode(conversation)?;
        }
        break;
    }
    Ok(())
}
