//! A memory in full, and how it came to be.

use anyhow::Result;
use serde::Serialize;

use super::code::branches;
use super::told;
use super::workspace::Workspace;
use crate::base::time::Time;
use crate::model::{Anchor, Category, Channel, Entity, Episode, Group, Passage, Scope, State, Trust};
use crate::search::lineage;
use crate::search::target::{self, Target};
use crate::store::{self, Event, Store};

/// An episode, or one of its passages, with its text.
#[derive(Clone, Serialize)]
#[serde(into = "serde_json::Value")]
pub struct Shown {
    pub id: String,
    pub episode: Episode,
    pub text: String,
    pub passages: Vec<Passage>,
    /// The serials of the passages that no longer hold, in whole or in part.
    pub corrected: Vec<u32>,
}

impl From<Shown> for serde_json::Value {
    fn from(shown: Shown) -> Self {
        let labels = shown.labels();
        let Shown { id, episode, text, passages, corrected } = shown;
        let with_id = |passage: &Passage| {
            let mut json = serde_json::json!(passage);
            json["id"] = episode.passage_id(passage.serial).into();
            json["corrected"] = corrected.contains(&passage.serial).into();
            json
        };
        let mut json = serde_json::json!(Listed::from(&episode));
        json["labels"] = labels.into();
        json["passages"] = passages.iter().map(with_id).collect();
        (json["id"], json["episode_id"], json["text"]) = (id.into(), episode.id.into(), text.into());
        json
    }
}

/// An episode as lists show it.
#[derive(Serialize)]
pub struct Listed {
    id: String,
    name: String,
    group_id: Group,
    channel: Channel,
    source: String,
    time: Time,
    trust: Trust,
    state: State,
    labels: Vec<&'static str>,
    importance: u8,
    invalid_at: Option<Time>,
    created_at: Time,
    sha256: String,
    category: Option<Category>,
    branch: Option<String>,
    pinned: bool,
}

impl From<&Episode> for Listed {
    fn from(episode: &Episode) -> Self {
        let Episode {
            id,
            name,
            group,
            channel,
            source,
            time,
            trust,
            importance,
            created,
            hash,
            standing,
            category,
            branch,
            ..
        } = episode.clone();
        let (state, invalid_at, labels) = (episode.state(), standing.invalid_at, episode.labels());
        Self {
            id,
            name,
            group_id: group,
            channel,
            source,
            time,
            trust,
            state,
            labels,
            importance,
            invalid_at,
            created_at: created,
            sha256: hash,
            category,
            branch,
            pinned: episode.is_pin(),
        }
    }
}

impl Shown {
    pub fn of(store: &Store, target: Target) -> Result<Self> {
        let (id, text) = (target.id(), target.text(store)?);
        let (serial, mut corrected) = (target.passage.as_ref().map(|passage| passage.serial), Vec::new());
        for support in store.supports_from(&target.episode, serial)? {
            let memory = store.episode_at(&Scope::All, support.memory)?;
            corrected.extend(
                memory
                    .is_some_and(|memory| matches!(memory.state(), State::Superseded | State::Expired))
                    .then_some(support.serial),
            );
        }
        let (statement, mut episode) = (target.statement(store)?, target.episode);
        let passages = target.passage.map_or_else(|| store.passages(&episode), |passage| Ok(vec![passage]))?;
        episode.standing = statement.map_or(episode.standing, |statement| statement.standing);
        Ok(Self { id, episode, text, passages, corrected })
    }

    pub fn labels(&self) -> Vec<&'static str> {
        let is_one = self.passages.len() == 1 && self.episode.state() == State::Current;
        self.episode.labels().into_iter().chain((is_one && !self.corrected.is_empty()).then_some("corrected")).collect()
    }

    /// Keeps `count` passages from the place `from` on, and no joined text if that is not all of them.
    /// Returns how many came before and after.
    pub fn keep_part(&mut self, from: usize, count: usize) -> (usize, usize) {
        let earlier = self.passages.drain(..from.min(self.passages.len())).count();
        let more = self.passages.drain(count.min(self.passages.len())..).count();
        if earlier + more > 0 {
            self.text.clear();
        }
        (earlier, more)
    }

    pub fn whole(store: &Store, episode: Episode) -> Result<Self> {
        Self::of(store, Target { episode, passage: None })
    }
}

#[derive(Serialize)]
pub struct Story {
    #[serde(flatten)]
    pub memory: Shown,
    pub confidence: f64,
    pub quotes: Vec<Quote>,
    /// What it replaced and what replaced it, itself included, oldest first.
    pub history: Vec<Shown>,
    /// The ids of what was distilled from it.
    pub distilled: Vec<String>,
    pub entities: Vec<Entity>,
    pub anchors: Vec<Anchor>,
    /// The branch that it was settled on, if that has not been merged.
    pub unmerged: Option<String>,
    pub events: Vec<Event>,
    pub recalled: Vec<Recall>,
    /// Each server that is to have it, with how far that has got.
    pub deliveries: Vec<(String, store::DeliveryState)>,
}

#[derive(Serialize)]
pub struct Quote {
    pub quote: String,
    /// The passage that holds it, if that is stored.
    pub passage: Option<String>,
    pub source: Option<String>,
}

#[derive(Serialize)]
pub struct Recall {
    pub time: Time,
    pub hook: String,
    pub session: String,
}

pub fn tell(workspace: &Workspace, id: &str) -> Result<Story> {
    let Workspace { store, config, .. } = workspace;
    told::gather(&config.home, store)?;
    let target = target::cited(store, id)?;
    let (episode, serial) = (target.episode.clone(), target.passage.as_ref().map(|passage| passage.serial));
    let (mut quotes, mut distilled) = (Vec::new(), Vec::new());
    for support in store.supports_of(&episode)? {
        let source = store.episode_at(&Scope::All, support.episode.unwrap_or_default())?;
        let link = source
            .as_ref()
            .map(|source| store.passage_numbered(source, support.serial))
            .transpose()?
            .flatten()
            .and_then(|passage| passage.link);
        let passage = source.as_ref().map(|source| source.passage_id(support.serial));
        quotes.push(Quote { quote: support.quote, passage, source: link.or(source.map(|source| source.source)) });
    }
    for support in store.supports_from(&episode, serial)? {
        distilled.extend(store.episode_at(&Scope::All, support.memory)?.map(|memory| memory.id));
    }
    let stated = target.statement(store)?.unwrap_or_else(|| episode.clone());
    let history = stated.standing.lineage.as_ref().map_or(Ok(Vec::new()), |_| lineage::history(store, &stated))?;
    let injections = store
        .injections(Some(&episode.id), 50)?
        .into_iter()
        .filter(|injection| serial.is_none() || injection.ids.contains(&target.id()));
    let branch = target.passage.as_ref().and_then(|passage| passage.branch.as_ref()).or(episode.branch.as_ref());
    let is_unmerged = branch.map_or(Ok(false), |branch| branches::is_unmerged(store, &episode, branch))?;
    Ok(Story {
        confidence: episode.confidence(config.settings.memory.half_life_days),
        quotes,
        history: history.into_iter().map(|member| Shown::whole(store, member)).collect::<Result<_>>()?,
        distilled,
        entities: store.entities_in(&episode)?,
        anchors: store.anchors(&episode)?,
        unmerged: branch.filter(|_| is_unmerged).cloned(),
        events: store.events_of(&episode)?,
        recalled: injections
            .map(|one| Recall { time: one.moment.time(), hook: one.hook, session: one.session })
            .collect(),
        deliveries: store
            .deliveries_of(&episode)?
            .into_iter()
            .map(|delivery| (delivery.destination, delivery.state))
            .collect(),
        memory: Shown::of(store, target)?,
    })
}
