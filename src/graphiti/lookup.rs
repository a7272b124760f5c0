//! Asks a Graphiti server for nodes and facts while the local search runs.

use std::path::PathBuf;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use serde_json::{Value, json};

use super::client::Client;
use super::listing::{Listed, Listing};
use super::remote::{Remote, RemoteKind, is_plain_id};
use crate::base::time::{MINUTE, Time};
use crate::base::{files, text};
use crate::config::{Config, Home};
use crate::lang::redact;
use crate::memory::Writer;
use crate::memory::write::tombstones;
use crate::model::{Channel, Group, Scope, Trust};
use crate::store::Store;

pub const BRIEFING_QUERY: &str = "recent decisions vendors incidents quirks";

const PATIENCE: Duration = Duration::from_millis(1300);

/// After a failure, hooks leave the server alone for this long.
const SHUN: i64 = 5 * MINUTE;

/// A longer query makes the server skip its keyword search.
const QUERY_WORDS: usize = 40;

const PER_GROUP: usize = 10;

enum Part {
    Found(Group, RemoteKind, Vec<Value>),
    Pins(Vec<Listed>),
    Failed(anyhow::Error),
}

pub struct Lookup {
    parts: mpsc::Receiver<Part>,
    deadline: Instant,
    as_of: Option<Time>,
    server: String,
    home: Home,
}

/// Words that the server can take: it fails on a lone underscore, and secrets must not reach it.
pub fn safe_query(query: &str) -> String {
    let clean = redact::clean(text::cut(query, 20_000));
    clean
        .split_whitespace()
        .filter(|word| word.contains(char::is_alphanumeric))
        .take(QUERY_WORDS)
        .collect::<Vec<_>>()
        .join(" ")
}

fn down_marker(home: &Home, server: &str) -> PathBuf {
    home.state(&format!("down-{}", &text::fingerprint(&[server])[..12]))
}

pub fn note_reachable(config: &Config, server: &str) {
    let _ = files::remove(&down_marker(&config.home, server));
}

/// Starts to ask, if there is a server. No query asks for the briefing, pins included.
pub fn begin(
    config: &Config,
    store: &Store,
    scope: &Scope,
    query: Option<&str>,
    as_of: Option<Time>,
    in_hook: bool,
) -> Result<Option<Lookup>> {
    let Some(server) = config.graphiti.clone() else { return Ok(None) };
    let mut groups = match scope {
        Scope::Only(groups) => groups.clone(),
        Scope::All => store.groups(scope)?,
    };
    groups.retain(|group| !config.is_local(group));
    let (briefing, words) = (query.is_none(), safe_query(query.unwrap_or(BRIEFING_QUERY)));
    let shunned =
        in_hook && files::modified(&down_marker(&config.home, &server.url)).is_some_and(|at| at.is_within(SHUN));
    if shunned || groups.is_empty() || words.is_empty() {
        return Ok(None);
    }
    let (sender, parts) = mpsc::channel();
    let patience = config.stretched(PATIENCE);
    let lookup = Lookup {
        parts,
        deadline: Instant::now() + patience,
        as_of,
        server: server.url.clone(),
        home: config.home.clone(),
    };
    std::thread::spawn(move || {
        let client = match Client::connect(&server, Some(patience)) {
            Ok(client) => client,
            Err(error) => return drop(sender.send(Part::Failed(error))),
        };
        // Groups are asked one by one: in a joint search, the first crowds out the rest.
        std::thread::scope(|threads| {
            for (group, kind) in
                groups.iter().flat_map(|group| [(group, RemoteKind::Fact), (group, RemoteKind::Entity)])
            {
                let (client, sender, words) = (&client, &sender, &words);
                let ask = move || match kind {
                    RemoteKind::Fact if briefing && group.is_pins() => Ok(Part::Pins(
                        Listing::fetch(client, group)?
                            .0
                            .into_values()
                            .filter_map(|copies| copies.into_iter().find(|pin| !pin.retired))
                            .collect(),
                    )),
                    _ if briefing && group.is_pins() => Ok(Part::Pins(Vec::new())),
                    _ => {
                        let (tool, limit, list) = if kind == RemoteKind::Fact {
                            ("search_memory_facts", "max_facts", "facts")
                        } else {
                            ("search_nodes", "max_nodes", "nodes")
                        };
                        let found =
                            client.call(tool, json!({"query": words, "group_ids": [group], limit: PER_GROUP}))?;
                        Ok(Part::Found(group.clone(), kind, found[list].as_array().cloned().unwrap_or_default()))
                    }
                };
                threads.spawn(move || sender.send(ask().unwrap_or_else(Part::Failed)));
            }
        });
        // The session ends before the channel closes, so the caller cannot exit ahead of it.
        drop(client);
    });
    Ok(Some(lookup))
}

impl Lookup {
    /// What has arrived by the deadline, best first, without what is outdated or forgotten here.
    pub fn wait(self, store: &Store, warnings: &mut Vec<String>) -> Result<Vec<Remote>> {
        let (mut ranked, mut failure, mut answered) = (Vec::new(), None, false);
        loop {
            match self.parts.recv_timeout(self.deadline.saturating_duration_since(Instant::now())) {
                Ok(Part::Found(group, kind, items)) => {
                    answered = true;
                    ranked.extend(
                        items
                            .into_iter()
                            .enumerate()
                            .filter_map(|(rank, item)| Some((rank, self.read(&group, kind, item)?))),
                    );
                }
                Ok(Part::Pins(pins)) => ranked.extend(pins.iter().map(|pin| (0, self.pin(pin)))),
                Ok(Part::Failed(error)) => failure = Some(error),
                Err(mpsc::RecvTimeoutError::Disconnected) => break,
                Err(mpsc::RecvTimeoutError::Timeout) => {
                    failure = Some(anyhow!("Graphiti at {} did not answer in time", self.server));
                    answered = false;
                    break;
                }
            }
        }
        if let Some(error) = failure {
            warnings.push(format!("{error:#}. Local memory was used"));
            if !answered {
                let _ = files::publish(&down_marker(&self.home, &self.server), b"");
            }
        }
        ranked.sort_by_key(|(rank, item)| {
            (*rank, item.kind == RemoteKind::Entity, item.group_id.is_fleet(), std::cmp::Reverse(item.time))
        });
        let mut kept: Vec<Remote> = Vec::new();
        for (_, item) in ranked {
            let item = vet(store, item, self.as_of)?;
            kept.extend(item.filter(|item| !item.text.is_empty() && kept.iter().all(|other| other.id != item.id)));
        }
        Ok(kept)
    }

    fn read(&self, group: &Group, kind: RemoteKind, payload: Value) -> Option<Remote> {
        let time = |field: &str| payload[field].as_str().and_then(|at| at.parse::<Time>().ok());
        let began = time("valid_at").or(time("created_at")).unwrap_or_else(Time::now);
        let holds = match self.as_of {
            Some(moment) => {
                kind == RemoteKind::Fact
                    && began <= moment
                    && time("invalid_at").or(time("expired_at")).is_none_or(|end| end > moment)
            }
            None => time("invalid_at").map_or(time("expired_at").is_none(), |end| end > Time::now()),
        };
        let field = |name: &str| redact::clean(payload[name].as_str().unwrap_or(""));
        let id = payload["uuid"].as_str().filter(|id| is_plain_id(id))?.to_owned();
        (holds && payload["group_id"].as_str().is_none_or(|id| id == group.as_str())).then(|| Remote {
            id,
            kind,
            name: field("name"),
            text: field(if kind == RemoteKind::Fact { "fact" } else { "summary" }),
            group_id: group.clone(),
            source: self.server.clone(),
            time: began,
            trust: Trust::Agent,
            server: self.server.clone(),
            payload: payload.clone(),
        })
    }

    fn pin(&self, pin: &Listed) -> Remote {
        Remote {
            id: pin.uuid.clone(),
            kind: RemoteKind::Episode,
            name: redact::clean(pin.name()),
            text: redact::clean(pin.body()),
            group_id: Group::pins(),
            source: redact::clean(pin.citation()),
            time: pin.created(),
            trust: Channel::infer(pin.citation()).trust(),
            server: self.server.clone(),
            payload: pin.print().into(),
        }
    }
}

/// Gives a fact the citation and trust of its episodes, where those are stored here, and drops
/// what the store already has or knows better.
fn vet(store: &Store, mut item: Remote, as_of: Option<Time>) -> Result<Option<Remote>> {
    let print = item.payload.as_str().unwrap_or("");
    let held = item.kind == RemoteKind::Episode
        && (store.delivery_known_as(&item.id)?.is_some() || store.episode_keyed(&item.group_id, print)?.is_some());
    if held || store.is_buried(&item.group_id, &item.id)? || store.is_buried(&item.group_id, print)? {
        return Ok(None);
    }
    let (mut sources, mut dead) = (Vec::new(), 0);
    let uuids: Vec<_> = item.payload["episodes"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
    for uuid in &uuids {
        let episode = store
            .delivery_known_as(uuid)?
            .map(|delivery| store.episode_at(&Scope::All, delivery.episode))
            .transpose()?
            .flatten();
        dead += usize::from(
            episode.as_ref().is_some_and(|episode| !episode.holds(as_of)) || store.is_buried(&item.group_id, uuid)?,
        );
        sources.extend(episode);
    }
    if let Some(best) = sources.iter().max_by_key(|episode| episode.trust) {
        (item.source, item.trust) = (best.source.clone(), best.trust.min(Trust::Agent));
    }
    if sources.is_empty()
        && (store.is_buried(&item.group_id, &tombstones::time_mark(item.time))?
            || tombstones::was_forgotten(store, &item.group_id, &item.text)?)
    {
        return Ok(None);
    }
    let erased = Writer::new(store)?.holds_erased(&format!("{}\n{}", item.name, item.text));
    Ok((!erased && (uuids.is_empty() || dead < uuids.len())).then_some(item))
}
