//! Makes one episode of a thread's new mails and of what is stored of it already. A run sees only
//! a window of dates, so the rest of a thread is known only from the store.

use std::collections::HashSet;

use anyhow::Result;

use super::body;
use super::message::{self, Head};
use super::options::Options;
use super::threads::ANSWERED_WITHIN;
use crate::base::{text, time};
use crate::lang::prose;
use crate::memory::ingest::Ingest;
use crate::memory::write::takeout;
use crate::memory::{Outcome, Written};
use crate::model::{Channel, Content, Departure, Draft, Episode, EpisodeRow, Kind, Passage, Scope, Turn};
use crate::sources::list::keyword_objection;

const FEWEST_WORDS: usize = 10;

pub struct Mail {
    head: Head,
    id: String,
    words: usize,
    text: String,
}

impl Mail {
    pub fn parse(raw: &[u8], time: time::Time) -> Result<Self> {
        let head = Head::parse(raw, time)?;
        let (written, attachments) = body::read(raw, &head)?;
        let made_up = || {
            format!(
                "{}@pbg.invalid",
                text::fingerprint(&[
                    &head.sender,
                    &head.subject,
                    &(if head.dated { head.time } else { Default::default() }).to_string(),
                    &written
                ])
            )
        };
        let id = head.id.clone().unwrap_or_else(made_up);
        let attached =
            if attachments.is_empty() { String::new() } else { format!("\n[attached: {}]", attachments.join(", ")) };
        Ok(Self { head, id, words: prose::word_count(&written), text: written + &attached })
    }

    /// The name, and the address that `erase` can find its writer by.
    fn speaker(&self) -> String {
        let Head { sender, sender_name, .. } = &self.head;
        if sender.is_empty() || sender_name == sender {
            sender_name.clone()
        } else {
            format!("{} ({sender})", text::headline(sender_name, 50))
        }
    }
}

fn key(id: &str) -> String {
    format!("thread:{id}")
}

/// The stored thread that a reply without references belongs to: a recent one of its subject, in
/// which someone whom it addresses has written.
fn answered_by(ingest: &Ingest, reply: &Head) -> Result<Option<Episode>> {
    let (store, name) = (ingest.writer.store, format!("📧 {} (", text::cut(&reply.subject, 120)));
    let addressed = |passage: &Passage| {
        let speaker = passage.speaker.as_deref().unwrap_or("").trim_end_matches(')').rsplit('(').next();
        reply.addresses.iter().any(|address| Some(address.as_str()) == speaker)
    };
    for thread in store.documents_named(&ingest.group, &name, reply.time.plus(-ANSWERED_WITHIN), reply.time)? {
        if !thread.shared && store.passages(&thread)?.iter().any(addressed) {
            return Ok(Some(thread));
        }
    }
    Ok(None)
}

/// `known` holds the rows of episodes that have mails of this thread.
pub fn add(ingest: &mut Ingest, options: &Options, mut mails: Vec<Mail>, known: &[EpisodeRow]) -> Result<()> {
    let (store, scope) = (ingest.writer.store, Scope::one(&ingest.group));
    let ids: Vec<_> = mails.iter().flat_map(|mail| mail.head.references.iter().chain([&mail.id])).cloned().collect();
    let mut stored = Vec::new();
    for row in known {
        stored.extend(store.episode_at(&scope, *row)?);
    }
    for id in ids.iter().collect::<HashSet<_>>() {
        stored.extend(store.episode_keyed(&ingest.group, &Episode::key_for(&key(id)))?);
        stored.extend(store.episode_linking(&ingest.group, &message::link(id), None)?);
    }
    for mail in mails.iter().filter(|mail| mail.head.is_reply && mail.head.references.is_empty()) {
        stored.extend(answered_by(ingest, &mail.head)?);
    }
    stored.sort_by_key(|episode| episode.row);
    stored.dedup_by_key(|episode| episode.row);
    let before = mails.len();
    // A reply of two words may be the decision.
    let usual = |head: &Head| if head.is_reply || !head.references.is_empty() { 1 } else { FEWEST_WORDS };
    mails.retain(|mail| mail.words >= options.min_words.unwrap_or(usual(&mail.head)) && !mail.text.is_empty());
    ingest.dropped("messages under --min-words", before - mails.len());
    let mut seen = HashSet::new();
    mails.retain(|mail| seen.insert((mail.id.clone(), text::sha256(&mail.text))));
    let mut passages = Vec::new();
    for episode in &stored {
        passages.extend(store.passages(episode)?);
    }
    // An id can be repeated. With another date and other words, it is another mail.
    mails.retain(|mail| {
        let link = Some(message::link(&mail.id));
        let mut earlier = passages.iter().filter(|passage| passage.link == link && passage.time != mail.head.time);
        earlier.next().is_none_or(|first| !ingest.writer.clean(&mail.text).starts_with(&first.text))
    });
    if mails.is_empty() && stored.len() < 2 {
        ingest.count(stored.pop().map_or(Written::Skipped("threads with no message left"), |episode| {
            Written::Stored(Outcome::Unchanged, Box::new(episode))
        }));
        return Ok(());
    }
    let fresh: HashSet<_> = mails.iter().map(|mail| (Some(message::link(&mail.id)), mail.head.time)).collect();
    passages.retain(|passage| !fresh.contains(&(passage.link.clone(), passage.time)));
    let as_turn =
        |Passage { speaker, time, link, text, .. }| Turn { speaker, time: Some(time), link, text, ..Turn::default() };
    let mut turns: Vec<_> = passages.into_iter().map(as_turn).collect();
    turns.extend(mails.iter().map(|mail| Turn {
        speaker: Some(mail.speaker()),
        time: Some(mail.head.time),
        link: Some(message::link(&mail.id)),
        text: mail.text.clone(),
        ..Turn::default()
    }));
    turns.sort_by(|a, b| (a.time, &a.link).cmp(&(b.time, &b.link)));
    let (source, time) = (turns[0].link.clone().unwrap_or_default(), turns[0].time.unwrap_or_default());
    let stored_subject = || {
        stored
            .iter()
            .min_by_key(|episode| episode.time)
            .and_then(|episode| episode.name.trim_start_matches("📧 ").rsplit_once(" ("))
            .map_or("", |(subject, _)| subject)
    };
    let subject = mails
        .iter()
        .find(|mail| message::link(&mail.id) == source)
        .map_or_else(stored_subject, |mail| &mail.head.subject);
    let count = turns.iter().map(|turn| (&turn.link, turn.time)).collect::<HashSet<_>>().len();
    let said = turns.iter().flat_map(|turn| [turn.speaker.as_deref().unwrap_or(""), &turn.text]);
    let rendered = [subject]
        .into_iter()
        .chain(mails.iter().map(|mail| mail.head.subject.as_str()))
        .chain(said)
        .collect::<Vec<_>>()
        .join("\n");
    let (include, exclude) =
        (options.include_keywords.clone().unwrap_or_default(), options.exclude_keywords.clone().unwrap_or_default());
    if let Some(reason) = (count < options.min_thread_messages)
        .then_some("threads under --min-thread-messages")
        .or(keyword_objection(&include, &exclude, &rendered))
    {
        ingest.skip(reason);
        return Ok(());
    }
    // A forgotten thread stays forgotten under whichever of its ids it was stored.
    let mut buried = None;
    for id in ids.iter().filter(|_| stored.is_empty()) {
        buried = buried.or(store.is_buried(&ingest.group, &Episode::key_for(&key(id)))?.then_some(id));
    }
    let name = format!(
        "📧 {} ({count} msg)",
        text::cut(&ingest.writer.clean(if subject.is_empty() { "(no subject)" } else { subject }), 120)
    );
    let draft = Draft::document(
        &ingest.group,
        Channel::Email,
        key(buried.or(ids.first()).map_or("", String::as_str)),
        name,
        source,
        Content::Turns(turns),
    );
    ingest.add(Draft {
        kind: Kind::Message,
        time,
        key: stored.first().map(|episode| episode.key.clone()).or(draft.key.clone()),
        ..draft
    })?;
    if !stored.is_empty() {
        // The next thread may be another branch of this one, and must find it as it now is.
        ingest.flush()?;
        ingest.in_store(|writer| {
            stored[1..].iter().try_for_each(|joined| takeout::take_out(writer.store, joined, Departure::Merged))
        })?;
    }
    Ok(())
}
