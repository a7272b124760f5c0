//! The one write path: check, redact, split, dedupe, commit. Nothing else adds content.

use anyhow::{Result, ensure};
use serde::Serialize;

use super::erasure::{self, Erasure};
use super::split::{self, PASSAGE_LENGTH};
use super::{
    Content, Draft, Episode, Kind, Passage, Standing, State, Trust, Turn, join, lifecycle, lineage, remove, similar,
};
use crate::scope::Scope;
use crate::search::index;
use crate::store::Store;
use crate::time::Time;
use crate::{redact, text};

const MAX_BODY_BYTES: usize = 64 << 20;
const MAX_NAME: usize = 300;
const MAX_SOURCE: usize = 2000;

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

/// A draft that is redacted and split, which is the slow part and needs no lock.
pub struct Prepared {
    draft: Draft,
    key: String,
    passages: Vec<Passage>,
    body: String,
    /// How many erasures there were, since one may be added before the commit.
    erasures: usize,
}

pub struct Writer<'a> {
    pub store: &'a Store,
    erasures: Vec<Erasure>,
}

impl<'a> Writer<'a> {
    pub fn new(store: &'a Store) -> Result<Self> {
        Ok(Self { store, erasures: store.erasures()? })
    }

    pub fn holds_erased(&self, text: &str) -> bool {
        !erasure::occurrences(&self.erasures, text).is_empty()
    }

    pub fn write(&self, draft: Draft) -> Result<Written> {
        self.commit(self.prepare(draft)?)
    }

    /// Text as it may be stored.
    pub fn clean(&self, text: &str) -> String {
        // Graphiti drops NUL, and a body must come back from it as it was sent.
        if text.contains('\0') { redact::clean(&text.replace('\0', "")) } else { redact::clean(text) }
    }

    pub fn prepare(&self, mut draft: Draft) -> Result<Prepared> {
        ensure!(draft.content.bytes() <= MAX_BODY_BYTES, "it is longer than the limit of 64 MiB: store it in parts");
        ensure!((1..=10).contains(&draft.importance), "importance runs from 1 to 10");
        let (turns, body) = match std::mem::replace(&mut draft.content, Content::Turns(Vec::new())) {
            Content::Turns(turns) => (turns.into_iter().map(|turn| self.clean_turn(turn)).collect(), None),
            Content::Body(body) => {
                let body = self.clean(&body);
                let whole = || vec![Turn { text: body.clone(), ..Turn::default() }];
                (if draft.kind == Kind::Message { split::turns(&body) } else { whole() }, Some(body))
            }
        };
        let mut passages = passages_of(turns, draft.time);
        let erased = self.leave_out_erased(&mut passages);
        let body = body.filter(|_| !erased);
        ensure!(passages.len() < 1 << Episode::POSITION_BITS, "it has over a million passages: store it in parts");
        let body = body.unwrap_or_else(|| join(draft.kind, &passages));
        let label = |text: &str, limit: usize| text::cut(&self.clean_label(text), limit).to_owned();
        (draft.source, draft.name) = (label(&draft.source, MAX_SOURCE), label(&draft.name, MAX_NAME));
        draft.collection = draft.collection.as_deref().map(Episode::key_for);
        draft.branch = self.clean_branch(draft.branch);
        if draft.name.trim().is_empty() {
            draft.name = text::headline(passages.first().map_or("", |first| &first.text), 60);
        }
        let key =
            draft.key.as_deref().map_or_else(|| Episode::print(&draft.name, &draft.source, &body), Episode::key_for);
        Ok(Prepared { draft, key, passages, body, erasures: self.erasures.len() })
    }

    /// A name or citation as it may be stored. It cannot be left out, so erased text leaves a gap.
    pub fn clean_label(&self, text: &str) -> String {
        erasure::blank(&self.erasures, &self.clean(text))
    }

    /// Drops each passage that holds erased text, or part of it. Says whether there was one.
    pub(super) fn leave_out_erased(&self, passages: &mut Vec<Passage>) -> bool {
        if self.erasures.is_empty() {
            return false;
        }
        let holds = |passage: &Passage| {
            self.holds_erased(&format!("{} {}", passage.spoken(), passage.link.as_deref().unwrap_or("")))
        };
        let mut doomed: Vec<_> = passages.iter().map(holds).collect();
        let alone = doomed.clone();
        for at in 1..passages.len() {
            if !alone[at - 1]
                && !alone[at]
                && self.holds_erased(&format!("{} {}", passages[at - 1].text, passages[at].text))
            {
                doomed[at - 1..=at].fill(true);
            }
        }
        let mut fate = doomed.iter();
        passages.retain(|_| fate.next() == Some(&false));
        doomed.contains(&true)
    }

    fn clean_turn(&self, turn: Turn) -> Turn {
        let speaker =
            turn.speaker.map(|speaker| text::headline(&self.clean(&speaker), 160)).filter(|name| !name.is_empty());
        let (link, branch) = (turn.link.map(|link| self.clean(&link)), self.clean_branch(turn.branch));
        Turn { speaker, link, branch, text: self.clean(&turn.text), ..turn }
    }

    pub(super) fn clean_branch(&self, branch: Option<String>) -> Option<String> {
        branch.map(|name| text::headline(&self.clean_label(&name), MAX_NAME)).filter(|name| !name.is_empty())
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
        if erasures != self.erasures.len() {
            (draft.name, draft.source) = (self.clean_label(&draft.name), self.clean_label(&draft.source));
            if self.leave_out_erased(&mut passages) {
                body = join(draft.kind, &passages);
            }
        }
        for mark in [key.clone(), remove::body_mark(&body)] {
            if draft.deliberate {
                store.unbury(&draft.group, &mark)?;
            } else if store.is_buried(&draft.group, &mark)? {
                return Ok(Written::Skipped("it was forgotten"));
            }
        }
        let known = store.episode_keyed(&draft.group, &key)?;
        if !draft.deliberate && remove::leave_out_forgotten(store, &draft.group, &key, &mut passages)? {
            body = join(draft.kind, &passages);
        }
        if let (Some(known), true) = (&known, append) {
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
        // What was stored before a server was set stays here until the user sends it.

        if let Some(destination) =
            draft.destination.filter(|_| !episode.stays_here() && (outcome != Outcome::Unchanged || draft.deliberate))
        {
            self.send(&episode, &destination)?;
        }
        Ok(Written::Stored(outcome, Box::new(episode)))
    }

    fn add(&self, draft: &Draft, key: String, passages: Vec<Passage>, body: &str) -> Result<Episode> {
        let now = Time::now();
        let mut id = text::fingerprint(&[draft.group.as_str(), &key]);
        while self.store.episode(&Scope::All, &id[..10])?.is_some() {
            id = text::fingerprint(&[&id]);
        }
        let confidence = match draft.trust {
            Trust::User => 1.0,
            Trust::Agent => 0.8,
            Trust::External => 0.6,
        };
        let mut episode = Episode {
            row: 0,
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
        self.store.log("added", &episode, episode.channel.as_str())?;
        Ok(episode)
    }

    pub(super) fn insert(&self, episode: &mut Episode, mut passages: Vec<Passage>, body: &str) -> Result<()> {
        self.store.save_episode(episode)?;
        if episode.role == super::Role::Conversation {
            super::episode::infer_parts(&mut passages);
        }
        for (passage, position) in passages.iter_mut().zip(0..) {
            passage.position = position;
            index::add(self.store, episode, passage)?;
        }
        if body != join(episode.kind, &passages) {
            self.store.put_body(episode, Some(body))?;
        }
        Ok(())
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
        let known = if changed && is_retired && draft.key.is_some() { lifecycle::reopen(self, known)? } else { known };
        let mut episode = known.clone();
        if draft.deliberate && draft.trust > known.trust {
            (episode.trust, episode.channel, episode.shared) = (draft.trust, draft.channel, false);
        }
        episode.category = draft.category.or(known.category);
        episode.branch = draft.branch.clone().or(episode.branch);
        if episode.is_never_sent() && !known.is_never_sent() {
            self.withdraw_copies(&known)?;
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
        } else if (known.trust, &known.source, &known.collection, known.category, &known.branch)
            != (episode.trust, &episode.source, &episode.collection, episode.category, &episode.branch)
        {
            self.store.save_episode(&mut episode)?;
        }
        if let Some(lineage) = episode.standing.lineage.as_ref().filter(|_| episode.time != known.time) {
            lineage::settle(self.store, lineage)?;
        }
        // A folder that moved, or a section that was renumbered, is the same item at a new address.
        Ok((if changed { Outcome::Updated } else { Outcome::Unchanged }, episode))
    }
}

impl Prepared {
    pub fn passages(&self) -> usize {
        self.passages.len()
    }

    pub fn into_passages(self) -> Vec<Passage> {
        self.passages
    }
}

impl Episode {
    /// Identifies content wherever it is held: here, or on a server.
    pub fn print(name: &str, source: &str, body: &str) -> String {
        text::fingerprint(&[name, source, body])
    }

    /// The stored form of a source's own key. One that has that form already is kept, so that
    /// a source can name an episode that it found in the store.
    pub fn key_for(key: &str) -> String {
        if key.len() == 32 && key.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            key.to_owned()
        } else {
            text::fingerprint(&[key])
        }
    }
}

fn passages_of(turns: Vec<Turn>, time: Time) -> Vec<Passage> {
    let mut passages = Vec::with_capacity(turns.len());
    for turn in turns {
        passages.extend(split::pieces(&turn.text, PASSAGE_LENGTH).into_iter().map(|piece| Passage {
            speaker: turn.speaker.clone(),
            time: turn.time.unwrap_or(time),
            link: turn.link.clone(),
            text: piece.to_owned(),
            part: turn.part,
            branch: turn.branch.clone(),
            record: turn.record,
            ..Passage::default()
        }));
    }
    passages
}
