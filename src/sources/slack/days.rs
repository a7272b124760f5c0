//! Filters one conversation's days, and makes an episode of each that passes.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use chrono::NaiveDate;

use super::history::{Message, time_of};
use super::options::{Conversation, Options, bare};
use crate::base::time::{DAY, Time};
use crate::lang::prose;
use crate::memory::ingest::Ingest;
use crate::memory::write::{takeout, tombstones};
use crate::model::{Channel, Content, Departure, Draft, Episode, Kind, Turn};
use crate::sources::list::{List, keyword_objection};

pub struct Days<'a> {
    pub options: &'a Options,
    pub slug: Option<&'a str>,
    pub conversation: &'a Conversation,
    /// The days whose files could not be read.
    pub broken: Vec<NaiveDate>,
    /// The export holds nothing from after this.
    pub end: Time,
}

impl Days<'_> {
    pub fn add(&self, ingest: &mut Ingest, mut days: BTreeMap<NaiveDate, Vec<Message>>) -> Result<()> {
        while let Some((day, all)) = days.pop_first() {
            let mut messages = Vec::new();
            for message in all {
                if !self.is_under_parent(ingest, day, &message)? {
                    messages.push(message);
                }
            }
            // Replies to a day that is left out go to their own days.
            for reply in self.add_day(ingest, day, messages)?.into_iter().filter(|message| message.day > day) {
                let own = days.entry(reply.day).or_default();
                own.insert(own.partition_point(|message| message.place() < reply.place()), reply);
            }
        }
        Ok(())
    }

    /// Whether a reply whose parent is from before this export is stored with that, or forgotten there.
    fn is_under_parent(&self, ingest: &Ingest, day: NaiveDate, reply: &Message) -> Result<bool> {
        let (store, group) = (ingest.writer.store, &ingest.group);
        let Some(asked) = reply.parent.as_deref().and_then(time_of).filter(|_| reply.orphan) else { return Ok(false) };
        // Day files follow the workspace's time zone.
        for other in [-DAY, 0, DAY].map(|shift| asked.plus(shift).date()).into_iter().filter(|other| *other < day) {
            let key = Episode::key_for(&self.key(other));
            let passages = store.episode_keyed(group, &key)?.map(|stored| store.passages(&stored)).transpose()?;
            if passages.into_iter().flatten().any(|passage| passage.time == reply.time())
                || tombstones::was_forgotten_in(store, group, &key, &ingest.writer.clean(&reply.text))?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn key(&self, day: NaiveDate) -> String {
        format!("slack:{}:{day}", self.conversation.id.as_ref().unwrap_or(&self.conversation.name))
    }

    /// Returns the messages if the day is left out. One that is stored already follows the export,
    /// however few messages that leaves it.
    fn add_day(&self, ingest: &mut Ingest, day: NaiveDate, mut messages: Vec<Message>) -> Result<Vec<Message>> {
        let (options, store) = (self.options, ingest.writer.store);
        let stored = store.episode_keyed(&ingest.group, &Episode::key_for(&self.key(day)))?;
        let last = messages.iter().filter(|_| stored.is_some()).map(|message| message.day).fold(day, Ord::max);
        if options.since.is_some_and(|since| last < since.date()) {
            ingest.skip("days before --since");
            return Ok(messages);
        }
        let passages = stored.as_ref().map(|stored| store.passages(stored)).transpose()?.unwrap_or_default();
        let times: HashSet<_> = messages.iter().map(Message::time).collect();
        let mut missing = passages.iter().map(|passage| passage.time).filter(|time| !times.contains(time)).peekable();
        if missing.peek().is_some() && self.broken.iter().any(|broken| *broken >= day) {
            ingest.skip("days with replies in a file that failed");
            return Ok(Vec::new());
        }
        if missing.any(|time| time > self.end) {
            ingest.skip("days that a later export has added to");
            return Ok(Vec::new());
        }
        if let Some(stored) = stored.as_ref().filter(|_| messages.iter().all(|message| message.text.is_empty())) {
            ingest.report.removed += 1;
            return ingest
                .in_store(|writer| takeout::take_out(writer.store, stored, Departure::Removed))
                .map(|()| Vec::new());
        }
        messages.retain(|message| self.objection(message).inspect(|reason| ingest.dropped(reason, 1)).is_none());
        let by_user = options.include_users.is_some() || options.exclude_users.is_some();
        let least = if stored.is_some() && !by_user { 1 } else { options.min_day_messages.max(1) };
        let rendered: String =
            messages.iter().map(|message| format!("{}: {}\n", message.author, message.text)).collect();
        let keywords = keyword_objection(&bare(&options.include_keywords), &bare(&options.exclude_keywords), &rendered);
        match (messages.len() < least).then_some("days under --min-day-messages").or(keywords) {
            Some(reason) => {
                ingest.skip(reason);
                Ok(if stored.is_some() || keywords.is_some() { Vec::new() } else { messages })
            }
            None => self.store(ingest, day, messages).map(|()| Vec::new()),
        }
    }

    fn objection(&self, message: &Message) -> Option<&'static str> {
        let (include, exclude) = (bare(&self.options.include_users), bare(&self.options.exclude_users));
        let among = |users: &List| users.0.contains(&message.user_id) || users.0.contains(&message.author);
        let objections = [
            (message.text.is_empty(), "deleted and empty messages"),
            (among(&exclude) || !(include.is_empty() || among(&include)), "messages by other users"),
            (prose::word_count(&message.text) < self.options.min_words, "messages under --min-words"),
        ];
        objections.into_iter().find(|(applies, _)| *applies).map(|(_, reason)| reason)
    }

    fn store(&self, ingest: &mut Ingest, day: NaiveDate, messages: Vec<Message>) -> Result<()> {
        let Conversation { id, name, .. } = self.conversation;
        let address =
            self.slug.zip(id.as_ref()).map(|(slug, id)| (format!("https://{slug}.slack.com/archives/{id}"), id));
        let turn = |message: Message| {
            let link = address.as_ref().map(|(address, id)| {
                let thread =
                    message.parent.as_ref().map(|parent| format!("?thread_ts={parent}&cid={id}")).unwrap_or_default();
                format!("{address}/p{}{thread}", message.ts.replace('.', ""))
            });
            Turn {
                time: Some(message.time()),
                speaker: Some(message.author),
                link,
                text: message.text,
                ..Turn::default()
            }
        };
        let (channel, source) = match &address {
            Some((address, _)) => (Channel::SlackPermalinked, format!("{address} ({day})")),
            None => (Channel::SlackOpaque, format!("slack:{name}:{day}")),
        };
        let (key, content) = (self.key(day), Content::Turns(messages.into_iter().map(turn).collect()));
        let draft = Draft::document(&ingest.group, channel, key, format!("#{name} {day}"), source, content);
        ingest.add(Draft { kind: Kind::Message, time: Time::midnight(day), ..draft })
    }
}
