//! Stores a prepared draft, or brings the episode with its key up to date.

use anyhow::{Result, ensure};
use serde::Serialize;

use super::standing::{self, set};
use super::writer::{Prepared, Writer};
use super::{outbox, tombstones};
use crate::base::text;
use crate::base::time::Time;
use crate::lang::similar;
use crate::model::{
    Anchor, Cause, Change, Content, Draft, Episode, EpisodeRow, Kind, Passage, PassageKey, Role, Scope, Standing,
    State, Support, infer_parts, join,
};
use crate::search::index;
use crate::search::target::Target;

/// A retired item of a source that has changed holds again. Only its old passages stay retired.
pub fn reopen(writer: &Writer, item: Episode) -> Result<Episode> {
    let (store, mut reopened) = (writer.store, item.clone());
    for passage in store.passages(&item)? {
        let mut statement = as_statement(writer, Target { episode: item.clone(), passage: Some(passage) })?;
        set(store, &mut statement, State::Expired, item.standing.invalid_at, Cause::Memory(item.id.clone()))?;
    }
    (reopened.standing.lineage, reopened.standing.replaces) = (None, Vec::new());
    set(store, &mut reopened, State::Current, None, Cause::Asked)?;
    standing::close_gap(store, &item, true).map(|()| reopened)
}

/// The episode that carries a target's state. One passage of many gets a fact of its own for that.
pub fn as_statement(writer: &Writer, target: Target) -> Result<Episode> {
    if let Some(statement) = target.statement(writer.store)? {
        return Ok(statement);
    }
    let Target { episode, passage: Some(passage) } = target else { return Ok(target.episode) };
    // The title of a conversation or a thread is made of another turn's words, which may be forgotten one day.
    let name = if episode.kind == Kind::Message { "" } else { &episode.name };
    let source = passage.link.clone().unwrap_or_else(|| episode.source.clone());
    let plain = Draft::new(episode.group.clone(), name, source, Content::Body(passage.text.clone()));
    let draft = Draft {
        role: Role::Fact,
        channel: episode.channel,
        trust: episode.trust,
        shared: episode.shared,
        time: passage.time,
        ..plain
    };
    let (_, fact) = writer.write(draft)?.required()?;
    writer.store.add_support(&Support {
        memory: fact.row,
        episode: Some(episode.row),
        serial: passage.serial,
        quote: passage.text,
    })?;
    Ok(fact)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Added,
    Updated,
    Unchanged,
}

pub enum Written {
    Stored(Outcome, Box<Episode>),
    /// Nothing was stored, for this reason.
    Skipped(&'static str),
}

impl Written {
    /// For a caller that asked for one thing to be stored, to whom a skip is a failure.
    pub fn required(self) -> Result<(Outcome, Episode)> {
        match self {
            Self::Stored(outcome, episode) => Ok((outcome, *episode)),
            Self::Skipped(reason) => anyhow::bail!("nothing was stored: {reason}"),
        }
    }
}

impl Writer<'_> {
    pub fn write(&self, draft: Draft) -> Result<Written> {
        self.commit(self.prepare(draft)?)
    }

    /// Stores an episode, or brings the one with its key up to date.
    pub fn commit(&self, prepared: Prepared) -> Result<Written> {
        self.store.transaction(|| self.put(prepared, false))
    }

    /// Like [`Self::commit`], but what is already stored under the key is kept, and this follows it.
    pub fn append(&self, prepared: Prepared) -> Result<Written> {
        self.store.transaction(|| self.put(prepared, true))
    }

    fn put(&self, prepared: Prepared, append: bool) -> Result<Written> {
        let (store, Prepared { mut draft, key, mut passages, mut body, erasures }) = (self.store, prepared);
        store.check_reach(&draft.group)?;
        if erasures != self.erasures.len() {
            (draft.name, draft.source) = (self.clean_label(&draft.name), self.clean_label(&draft.source));
            if self.leave_out_erased(&mut passages) {
                body = join(draft.kind, &passages);
            }
        }
        for mark in [key.clone(), tombstones::body_mark(&body)] {
            if draft.deliberate {
                store.unbury(&draft.group, &mark)?;
            } else if store.is_buried(&draft.group, &mark)? {
                return Ok(Written::Skipped("it was forgotten"));
            }
        }
        let known = store.episode_keyed(&draft.group, &key)?;
        if !draft.deliberate && tombstones::leave_out_forgotten(store, &draft.group, &key, &mut passages)? {
            body = join(draft.kind, &passages);
        }
        if let (Some(known), true) = (&known, append) {
            if known.standing.state == State::Current && !passages.is_empty() && store.own_body(known)?.is_none() {
                return Ok(Written::Stored(Outcome::Updated, Box::new(self.extend(known, &draft, passages)?)));
            }
            passages.splice(..0, store.passages(known)?);
            body = join(draft.kind, &passages);
        }
        if passages.is_empty() {
            return Ok(Written::Skipped("it holds no text, apart from what is private, forgotten or erased"));
        }
        let (outcome, episode) = match known {
            Some(known) => self.update(known, &draft, passages, &body, append)?,
            None => (Outcome::Added, self.add(&draft, key, passages, &body)?),
        };
        if !draft.anchors.is_empty() {
            self.anchor(&episode, std::mem::take(&mut draft.anchors))?;
        }
        // What was stored before a server was set stays here until the user sends it.
        if let Some(destination) =
            draft.destination.filter(|_| !episode.stays_here() && (outcome != Outcome::Unchanged || draft.deliberate))
        {
            outbox::send(self.store, &episode, &destination)?;
        }
        Ok(Written::Stored(outcome, Box::new(episode)))
    }

    /// Replaces an episode's anchors. A name that was erased, or that reads like a secret, is left out.
    pub fn anchor(&self, episode: &Episode, mut anchors: Vec<Anchor>) -> Result<()> {
        let is_clean = |text: &str| self.clean_label(text) == text;
        anchors.retain(|anchor| is_clean(&anchor.name) && (anchor.path == anchor.name || is_clean(&anchor.path)));
        self.store.put_anchors(episode, &anchors)
    }

    fn add(&self, draft: &Draft, key: String, passages: Vec<Passage>, body: &str) -> Result<Episode> {
        let now = Time::now();
        let mut id = text::fingerprint(&[draft.group.as_str(), &key]);
        while self.store.episode(&Scope::All, &id[..10])?.is_some() {
            id = text::fingerprint(&[&id]);
        }
        let confidence = draft.trust.first_confidence();
        let mut episode = Episode {
            row: EpisodeRow::UNSTORED,
            id: id[..10].to_owned(),
            group: draft.group.clone(),
            key,
            name: draft.name.clone(),
            source: draft.source.clone(),
            kind: draft.kind,
            channel: draft.channel,
            trust: draft.trust,
            role: draft.role,
            hash: text::sha256(body),
            time: draft.time,
            created: now,
            updated: now,
            importance: draft.importance,
            serials: passages.len() as u32,
            session: draft.session.clone(),
            collection: draft.collection.clone(),
            shared: draft.shared,
            code_entities: draft.code_entities,
            category: draft.category,
            branch: draft.branch.clone(),
            drift: None,
            pinned: draft.pinned,
            standing: Standing {
                state: State::Current,
                lineage: None,
                replaces: Vec::new(),
                invalid_at: None,
                expired_at: None,
                confidence,
                confirmed: draft.time.min(now),
                used: None,
            },
        };
        self.insert(
            &mut episode,
            passages.into_iter().zip(1..).map(|(passage, serial)| Passage { serial, ..passage }).collect(),
            body,
        )?;
        self.store.log(&episode, &Change::Added(episode.channel))?;
        Ok(episode)
    }

    pub fn insert(&self, episode: &mut Episode, mut passages: Vec<Passage>, body: &str) -> Result<()> {
        self.store.save_episode(episode)?;
        if episode.role == Role::Conversation {
            infer_parts(&mut passages);
        }
        for (passage, position) in passages.iter_mut().zip(0..) {
            passage.position = position;
            match self.checked.digest_of(passage).filter(|_| episode.role == Role::Conversation) {
                Some(digest) => digest.add(self.store, episode, passage)?,
                None => index::add(self.store, episode, passage)?,
            }
        }
        if body != join(episode.kind, &passages) {
            self.store.put_body(episode, Some(body))?;
        }
        Ok(())
    }

    /// Adds turns to a conversation. All that grows with its length is the hash, which is taken straight from the store.
    fn extend(&self, known: &Episode, draft: &Draft, passages: Vec<Passage>) -> Result<Episode> {
        let (store, mut episode) = (self.store, known.clone());
        episode.branch = draft.branch.clone().or(episode.branch);
        (episode.channel, episode.code_entities) = (draft.channel, draft.code_entities);
        let first_free = store.last_passages(known, 1)?.pop().map_or(0, |last| last.position + 1);
        ensure!(
            first_free as usize + passages.len() < PassageKey::POSITIONS as usize,
            "the episode has over a million passages"
        );
        for (passage, position) in passages.into_iter().zip(first_free..) {
            episode.serials += 1;
            index::add(store, &episode, &Passage { position, serial: episode.serials, ..passage })?;
        }
        (episode.hash, episode.updated) = (store.hash_of_turns(&episode)?, Time::now());
        store.save_episode(&mut episode).map(|()| episode)
    }

    fn update(
        &self,
        known: Episode,
        draft: &Draft,
        passages: Vec<Passage>,
        body: &str,
        append: bool,
    ) -> Result<(Outcome, Episode)> {
        let changed = known.hash != text::sha256(body);
        // A corrected text that is edited stays in its lineage, where its new date decides.
        let is_retired = match known.standing.state {
            State::Superseded => known.kind == Kind::Message,
            state => state == State::Expired,
        };
        let known = if changed && is_retired && draft.key.is_some() { reopen(self, known)? } else { known };
        let mut episode = known.clone();
        if draft.deliberate && draft.trust > known.trust {
            (episode.trust, episode.channel, episode.shared) = (draft.trust, draft.channel, false);
        }
        episode.category = draft.category.or(known.category);
        episode.pinned |= draft.pinned;
        episode.branch = draft.branch.clone().or(episode.branch);
        if episode.is_never_sent() && !known.is_never_sent() {
            outbox::withdraw_copies(self.store, &known)?;
        }
        if !append {
            (episode.name, episode.source) = (draft.name.clone(), draft.source.clone());
        }
        if draft.key.is_some() {
            (episode.channel, episode.collection) = (draft.channel, draft.collection.clone());
            episode.code_entities = draft.code_entities;
        }
        // Mending a word does not make a corrected text the latest say.
        let is_news = || {
            let (old, new) = (similar::subjects(&self.store.body(&known)?), similar::subjects(body));
            Ok::<_, anyhow::Error>(new.difference(&old).count() > 1)
        };
        if changed && !append && (known.standing.state != State::Superseded || is_news()?) {
            episode.time = draft.time;
        }
        let links = |passages: &[Passage]| passages.iter().map(|passage| passage.link.clone()).collect::<Vec<_>>();
        let relinked = passages.iter().any(|passage| passage.link.is_some())
            && links(&passages) != links(&self.store.passages(&known)?);
        if changed || relinked || known.name != episode.name {
            self.revise(&known, &mut episode, passages, Some(body))?;
        } else if (known.trust, &known.source, &known.collection, known.category, &known.branch, known.pinned)
            != (episode.trust, &episode.source, &episode.collection, episode.category, &episode.branch, episode.pinned)
        {
            self.store.save_episode(&mut episode)?;
        }
        if let Some(lineage) = episode.standing.lineage.as_ref().filter(|_| episode.time != known.time) {
            standing::settle(self.store, lineage)?;
        }
        // A folder that moved, or a section that was renumbered, is the same item at a new address.
        Ok((if changed { Outcome::Updated } else { Outcome::Unchanged }, episode))
    }
}
