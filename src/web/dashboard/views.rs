//! What each page of the dashboard shows.

use std::collections::HashMap;

use anyhow::{Result, bail};
use serde_json::{Value, json};

use crate::base::text;
use crate::base::time::Time;
use crate::config::{Config, failures};
use crate::health::status;
use crate::memory::graph::walk;
use crate::memory::revise::conflicts;
use crate::memory::workspace::{Actor, Workspace};
use crate::memory::{story, told};
use crate::model::{Channel, Channels, Episode, Fact, Role, Scope};
use crate::recall::Ask;
use crate::schedule::run;
use crate::search::recalled::Recalled;
use crate::search::{briefing, lineage, target};
use crate::store::{self, Selection, Store};

const LISTED: usize = 50;

const MOST_LISTED: usize = 2000;

const MOST_PASSAGES: usize = 300;

const FIRST_NODES: usize = 25;

struct View<'a> {
    workspace: &'a Workspace,
    store: &'a Store,
    scope: Scope,
    channels: Vec<Channel>,
    as_of: Option<Time>,
    /// How long a list may be.
    limit: usize,
    /// A search's words, or an id.
    about: &'a str,
}

pub fn look(config: &Config, page: &str, query: &str) -> Result<Value> {
    let given: HashMap<_, _> =
        url::form_urlencoded::parse(query.as_bytes()).filter(|(_, value)| !value.trim().is_empty()).collect();
    let workspace = Workspace::open(config.clone(), Actor::User)?;
    let view = View {
        workspace: &workspace,
        store: &workspace.store,
        scope: given.get("group").map(|id| id.parse()).transpose()?.map_or(Scope::All, |group| Scope::one(&group)),
        channels: given.get("channel").map(|name| name.parse::<Channels>()).transpose()?.unwrap_or_default().0,
        as_of: given.get("as_of").map(|date| Time::parse_inclusive(date)).transpose()?,
        limit: given.get("limit").and_then(|limit| limit.parse().ok()).unwrap_or(LISTED).clamp(1, MOST_LISTED),
        about: given.get("q").or(given.get("id")).map_or("", |about| about),
    };
    Ok(match page {
        "health" => json!({
            "status": status::status(&workspace)?,
            "runs": run::last_runs(&config.home),
            "failures": failures::recent(&config.home, 10),
        }),
        "overview" => json!({"counts": view.store.counts()?, "feed": view.feed()?}),
        "groups" => json!({"groups": view.store.groups(&Scope::All)?, "channels": Channel::ALL}),
        "search" => view.listing("results", view.search()?),
        "memory" => view.memory()?,
        "graph" => view.graph()?,
        "entity" => {
            let mut described = walk::about(view.store, &view.scope, view.about)?;
            described.facts.retain(|fact| view.as_of.is_none() || fact.memory.holds(view.as_of));
            json!(described)
        }
        "timeline" => view.timeline()?,
        "injections" => view.injections()?,
        "written" => {
            let selection = Selection { channels: Channel::self_writes(), ..Selection::of(&[Role::Note]) };
            view.listing("results", view.results(view.store.episodes(&view.scope, &selection.first(view.limit))?)?)
        }
        "stale" => view
            .listing("results", view.results(view.store.drifted(&view.scope)?.into_iter().take(view.limit).collect())?),
        "conflicts" => json!({"conflicts": conflicts::all(&workspace, &view.scope)?}),
        _ => bail!("there is no such page"),
    })
}

impl View<'_> {
    /// A list, with the limit to ask for next if there may be more.
    fn listing(&self, name: &str, items: Vec<impl serde::Serialize>) -> Value {
        let next = (items.len() >= self.limit && self.limit < MOST_LISTED).then_some(2 * self.limit);
        json!({name: items, "next": next})
    }

    fn results(&self, episodes: Vec<Episode>) -> Result<Vec<Recalled>> {
        let hits = episodes.into_iter().filter_map(|episode| briefing::whole(self.store, episode, 0.0).transpose());
        hits.map(|hit| Ok(Recalled::from(&hit?))).collect()
    }

    /// `None` once it is gone.
    fn name_of(&self, id: &str) -> Option<String> {
        target::find(self.store, id)
            .ok()
            .map(|target| target.passage.map_or(target.episode.name, |passage| text::headline(&passage.spoken(), 100)))
    }

    fn feed(&self) -> Result<Vec<Value>> {
        let events = self.store.latest_events(&self.scope, 25)?;
        Ok(events.iter().rev().map(|event| json!({"event": event, "name": self.name_of(&event.subject)})).collect())
    }

    /// Without words, the newest.
    fn search(&self) -> Result<Vec<Recalled>> {
        if self.about.is_empty() {
            let selection = Selection { channels: self.channels.clone(), until: self.as_of, ..Selection::listed() };
            let mut episodes = self.store.episodes(&self.scope, &selection.first(self.limit))?;
            episodes.retain(|episode| self.as_of.is_none() || episode.holds(self.as_of));
            return self.results(episodes);
        }
        let plain = Ask::new(Some(self.about.into()), self.workspace.project.clone(), self.scope.clone());
        let ask = Ask { limit: Some(self.limit), as_of: self.as_of, channels: self.channels.clone(), ..plain };
        Ok(ask.hits(&self.workspace.config, self.store, &mut Vec::new())?.iter().map(Recalled::from).collect())
    }

    fn memory(&self) -> Result<Value> {
        let mut story = story::tell(self.workspace, self.about)?;
        let more = story.memory.passages.len().saturating_sub(MOST_PASSAGES);
        if more > 0 {
            story.memory.passages.truncate(MOST_PASSAGES);
            story.memory.text.clear();
        }
        let mut json = json!(story);
        json["more"] = more.into();
        Ok(json)
    }

    /// One entity with its neighbours, or the most mentioned ones with the edges among them.
    fn graph(&self) -> Result<Value> {
        if !self.about.is_empty() {
            return Ok(json!(walk::around(
                self.store,
                walk::called(self.store, &self.scope, self.about)?,
                1,
                self.as_of
            )?));
        }
        let mut found = walk::around(self.store, self.store.entities(&self.scope, FIRST_NODES)?, 1, self.as_of)?;
        found.nodes.truncate(FIRST_NODES);
        let shown = |end: &Option<String>| found.nodes.iter().any(|node| Some(&node.entity.id) == end.as_ref());
        found.edges.retain(|edge| shown(&edge.fact.source) && shown(&edge.fact.target));
        Ok(json!(found))
    }

    /// The newest statements, and the earlier versions of each.
    fn timeline(&self) -> Result<Value> {
        let mut spans = Vec::new();
        let mut seen = foldhash::HashSet::default();
        for newest in self.store.episodes(&self.scope, &Selection::of(&[Role::Note, Role::Fact]).first(self.limit))? {
            let versions = lineage::history(self.store, &newest)?.into_iter().rev();
            for memory in versions.filter(|memory| self.scope.allows(&memory.group) && seen.insert(memory.row)) {
                let text = text::headline(&self.store.body(&memory)?, 300);
                spans.push(walk::Stated::new(Fact::statement(&memory), memory, text));
            }
        }
        Ok(self.listing("facts", spans))
    }

    fn injections(&self) -> Result<Value> {
        told::gather(&self.workspace.config.home, self.store)?;
        let describe = |injection: store::Injection| {
            let memories: Vec<_> = injection.ids.iter().map(|id| json!({"id": id, "name": self.name_of(id)})).collect();
            json!({
                "session": injection.session, "time": injection.moment.time(), "hook": injection.hook,
                "characters": injection.characters, "memories": memories,
            })
        };
        Ok(json!({"injections": self.store.injections(None, 300)?.into_iter().map(describe).collect::<Vec<_>>()}))
    }
}
