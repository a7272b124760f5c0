//! Distilling conversations that were imported, and so have never been read by a distiller.

use anyhow::Result;

use super::conversation::conversation_of;
use crate::base::time::Time;
use crate::config::{Config, Provider};
use crate::extract::plan::Quote;
use crate::extract::{self, Distilling, Text, Work};
use crate::memory::Writer;
use crate::model::{Channel, Scope};
use crate::store::{Conversation, Store};

/// How many of the newest conversations one offer has a model read.
const MOST: usize = 30;

const MEMORIES_EACH: usize = 8;

pub struct Offer {
    pub quote: Quote,
    /// The newest first.
    work: Vec<(Conversation, Work)>,
}

/// The newest imported conversations that fit in half of what is left of today's cap, so that the
/// day's new ones can be distilled too. The rules cost nothing, and read them all.
pub fn offer(config: &Config, store: &Store) -> Result<Offer> {
    let (writer, llm) = (Writer::new(store)?, &config.settings.llm);
    let mut offer = Offer { quote: Quote::empty(config)?, work: Vec::new() };
    let spent = store.spent_on(Time::midnight(Time::now().date()))?;
    let (calls, tokens) =
        (llm.daily_calls.saturating_sub(spent.calls).div_ceil(2), llm.daily_tokens.saturating_sub(spent.tokens) / 2);
    let mut conversations = store.conversations(&Scope::All)?;
    conversations.retain(|conversation| conversation.history > 0 && offer.quote.provider != Provider::Off);
    conversations.sort_by_key(|conversation| std::cmp::Reverse(conversation.last_turn));
    for conversation in conversations {
        let Some(episode) = conversation_of(store, &conversation.group, &conversation.session)? else { continue };
        let distilling = Distilling {
            citation: episode
                .agent()
                .cite_drawn(&conversation.session, &format!("session-end {}", conversation.last_turn.date())),
            channel: Channel::SessionEnd,
            limit: MEMORIES_EACH,
            session: conversation.session.clone(),
            // As with the conversation itself, what came before pbg stays here until the user sends it.
            destination: None,
        };
        let text = Text::Stored { episode: episode.row, after: 0, last: conversation.history };
        let account = extract::account_for(config, store, &episode)?;
        let work = Work::new(episode.group, text, Some(distilling), Some(account));
        let before = (offer.quote.calls, offer.quote.tokens);
        offer.quote.price(config, &writer, &work)?;
        if offer.quote.provider != Provider::Rules
            && (offer.work.len() == MOST || offer.quote.calls > calls || offer.quote.tokens > tokens)
        {
            (offer.quote.calls, offer.quote.tokens) = before;
            break;
        }
        offer.quote.episodes += 1;
        offer.work.push((conversation, work));
    }
    Ok(offer)
}

impl Offer {
    /// Queues the oldest first, so that a later conversation can correct an earlier one.
    pub fn accept(self, config: &Config, store: &Store) -> Result<()> {
        store.transaction(|| {
            for (offered, work) in self.work.into_iter().rev() {
                let Some(conversation) = store.conversation(&offered.session)? else { continue };
                store.put_conversation(&Conversation { history: 0, ..conversation })?;
                extract::queue(config, store, &work)?;
            }
            Ok(())
        })
    }
}
