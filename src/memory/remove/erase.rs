//! Destroys text for good: the passages that hold it, and all that was derived from them.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde::Serialize;

use super::{forget, person};
use crate::base::text;
use crate::base::time::Time;
use crate::config::Config;
use crate::lang::terms;
use crate::memory::workspace::Workspace;
use crate::memory::write::writer::Writer;
use crate::memory::write::{outbox, takeout};
use crate::model::{Change, Departure, Episode, Erasure, Group, Guard, Scope, Trust, form_of, occurrences};
use crate::store::Store;

const SHOWN: usize = 15;

/// Anything shorter is part of too many other words.
pub const SHORTEST: usize = 3;

/// Scripts without spaces say a word or a name in two characters.
pub fn is_long_enough(text: &str) -> bool {
    text.trim().chars().map(|c| if terms::is_unspaced(c) { 2 } else { 1 }).sum::<usize>() >= SHORTEST
}

pub enum Subject {
    Text(String),
    /// All that a person goes by.
    Names(Vec<String>),
    Group(Group),
}

impl Subject {
    pub fn erasures(&self) -> Vec<Erasure> {
        match self {
            Self::Text(text) => vec![Erasure::of(text, false)],
            Self::Names(names) => names.iter().map(|name| Erasure::of(name, true)).collect(),
            Self::Group(_) => Vec::new(),
        }
    }
}

#[derive(Default, Serialize)]
pub struct Receipt {
    /// Episodes that went whole, derived ones included.
    pub episodes: i64,
    pub passages: i64,
    pub entities: usize,
    pub facts: usize,
    pub snapshots: usize,
    /// The first few episodes that held it.
    #[serde(skip)]
    pub examples: Vec<Episode>,
    /// Copies that may still hold it. The backups are known only once the traces have been cleared.
    pub backups: Vec<PathBuf>,
    pub servers: BTreeSet<String>,
}

/// What [`erase`] would do.
pub fn preview(workspace: &Workspace, subject: &Subject) -> Result<Receipt> {
    workspace.store.rehearse(|| remove_permitted(workspace, subject))
}

/// `traces::clear` must follow.
pub fn erase(workspace: &Workspace, subject: &Subject) -> Result<Receipt> {
    workspace.store.transaction(|| remove_permitted(workspace, subject))
}

fn remove_permitted(workspace: &Workspace, subject: &Subject) -> Result<Receipt> {
    let store = &workspace.store;
    match subject {
        Subject::Group(group) => store.check_reach(group)?,
        Subject::Text(_) | Subject::Names(_) => workspace.refuse_if_confined()?,
    }
    let erasures = subject.erasures();
    let is_thinned =
        |(_, guard): &(Episode, Guard)| guard.patterns().any(|one| !occurrences(&erasures, one).is_empty());
    ensure!(
        workspace.actor.trust() == Trust::User || !store.guards(&Scope::All, true)?.iter().any(is_thinned),
        "a guard names that, and only the user can change a guard: run this in a terminal"
    );
    workspace.sparing_users_notes(|| store.unfenced(|| remove_all(&workspace.config, store, subject)))
}

/// Applies erasures that this store has not seen. `traces::clear` must follow.
pub fn again(store: &Store, erasures: &[Erasure]) -> Result<()> {
    let known = store.erasures()?;
    if erasures.iter().all(|erasure| known.iter().any(|known| known.digest == erasure.digest)) {
        return Ok(());
    }
    store.transaction(|| remove_holders(store, erasures, &mut Receipt::default()))
}

/// The same, but an empty store has no traces to clear. Call it inside a transaction.
pub fn from_elsewhere(store: &Store, erasures: &[Erasure]) -> Result<()> {
    if !erasures.is_empty() && store.count_episodes()? > 0 {
        return again(store, erasures);
    }
    erasures.iter().try_for_each(|erasure| store.add_erasure(erasure))
}

/// Destroys what a group held when it was erased on another machine.
pub fn group_as_elsewhere(store: &Store, group: &Group, at: Time) -> Result<()> {
    let writer = Writer::new(store)?;
    store.note_group_erased(group, at)?;
    store.each_episode(
        &Scope::one(group),
        |episode| if episode.created < at { destroy(&writer, &episode) } else { Ok(()) },
    )?;
    store.note_traces(true)
}

/// Those of `erasures` that would remove nothing here.
pub fn harmless(store: &Store, erasures: &[Erasure]) -> Result<Vec<Erasure>> {
    let mut receipt = Receipt::default();
    if !erasures.is_empty() {
        store.rehearse(|| remove_holders(store, erasures, &mut receipt))?;
    }
    let (first, second) = erasures.split_at(erasures.len() / 2);
    Ok(match receipt.examples.is_empty() {
        true => erasures.to_vec(),
        false if first.is_empty() => Vec::new(),
        false => [harmless(store, first)?, harmless(store, second)?].concat(),
    })
}

fn remove_all(config: &Config, store: &Store, subject: &Subject) -> Result<Receipt> {
    let measure = || -> Result<_> {
        store.flush_index()?;
        Ok((store.totals(&store.groups(&Scope::All)?)?, store.count_graph()?, store.snapshots(&Scope::All)?.len()))
    };
    let (before, graph_before, snapshots_before) = measure()?;
    let mut receipt = Receipt::default();
    match subject {
        Subject::Text(_) | Subject::Names(_) => remove_holders(store, &subject.erasures(), &mut receipt)?,
        Subject::Group(group) => {
            let (writer, scope) = (Writer::new(store)?, Scope::one(group));
            store.each_episode(&scope, |episode| {
                receipt.note(store, &episode)?;
                destroy(&writer, &episode)
            })?;
            store.snapshots(&scope)?.iter().try_for_each(|snapshot| store.drop_snapshot(snapshot))?;
            store.note_group_erased(group, Time::now())?;
            store.note_traces(true)?;
        }
    }
    // An error can quote what a model was given.
    store.clear_job_errors()?;
    let (after, graph_after, snapshots_after) = measure()?;
    receipt.servers.extend(config.graphiti.iter().map(|server| server.url.clone()));
    Ok(Receipt {
        episodes: before.episodes - after.episodes,
        passages: before.passages - after.passages,
        entities: graph_before.0.saturating_sub(graph_after.0),
        facts: graph_before.1.saturating_sub(graph_after.1),
        snapshots: snapshots_before - snapshots_after,
        ..receipt
    })
}

impl Receipt {
    fn note(&mut self, store: &Store, episode: &Episode) -> Result<()> {
        self.servers.extend(store.deliveries_of(episode)?.into_iter().map(|delivery| delivery.destination));
        if self.examples.len() < SHOWN {
            self.examples.push(episode.clone());
        }
        Ok(())
    }
}

/// Removes an episode for good, with every memory that rests on it alone.
fn destroy(writer: &Writer, episode: &Episode) -> Result<()> {
    forget::bury_derived(writer, episode, None, Departure::Erased)?;
    forget::bury(writer, episode, Departure::Erased)
}

fn remove_holders(store: &Store, erasures: &[Erasure], receipt: &mut Receipt) -> Result<()> {
    store.drop_anchors(|name| !occurrences(erasures, name).is_empty())?;
    erasures.iter().try_for_each(|erasure| store.add_erasure(erasure))?;
    store.note_traces(false)?;
    let writer = Writer::new(store)?;
    store.each_episode(&Scope::All, |episode| clear_episode(&writer, &episode, receipt))?;
    person::drop_erased_handles(&writer)?;
    for mut entity in store.entities(&Scope::All, usize::MAX)? {
        let described = (entity.aliases.len(), entity.attributes.len());
        entity.aliases.retain(|alias| !writer.holds_erased(alias));
        entity.attributes.retain(|name, value| !writer.holds_erased(&format!("{name} {value}")));
        if writer.holds_erased(&entity.name) || writer.holds_erased(&form_of(&entity.name)) {
            store.delete_entity(&entity)?;
        } else if described != (entity.aliases.len(), entity.attributes.len()) {
            store.save_entity(&entity, form_of)?;
        }
    }
    for snapshot in store.snapshots(&Scope::All)? {
        if writer.holds_erased(&format!("{} {}", snapshot.name, snapshot.note)) {
            store.drop_snapshot(&snapshot)?;
        }
    }
    Ok(())
}

/// A statement goes whole. A document or conversation loses only the passages that hold the text.
fn clear_episode(writer: &Writer, episode: &Episode, receipt: &mut Receipt) -> Result<()> {
    let store = writer.store;
    for fact in store.facts_of(episode)? {
        if fact.relation.is_some_and(|name| writer.holds_erased(&format!("{name} {}", name.replace('_', " ")))) {
            store.delete_fact(&fact.id)?;
        }
    }
    for is_accepted in [true, false] {
        if let Some(mut guard) = store.guard(episode, is_accepted)? {
            guard.commands.retain(|words| !writer.holds_erased(words));
            guard.paths.retain(|glob| !writer.holds_erased(glob));
            store.put_guard(episode, is_accepted, Some(&guard).filter(|guard| guard.patterns().count() > 0))?;
        }
    }
    let stored = store.passages(episode)?;
    let mut passages = stored.clone();
    let quotes = store.supports_of(episode)?.into_iter().map(|support| support.quote);
    let branches: BTreeSet<_> =
        stored.iter().filter_map(|one| one.branch.clone()).chain(episode.branch.clone()).collect();
    let mut others =
        [episode.name.clone(), episode.source.clone(), store.body(episode)?].into_iter().chain(quotes).chain(branches);
    if !writer.leave_out_erased(&mut passages) && !others.any(|text| writer.holds_erased(&text)) {
        return Ok(());
    }
    receipt.note(store, episode)?;
    if episode.role.is_statement() || passages.is_empty() {
        return destroy(writer, episode);
    }
    let kept: BTreeSet<_> = passages.iter().map(|passage| passage.serial).collect();
    for gone in stored.iter().filter(|passage| !kept.contains(&passage.serial)) {
        forget::bury_derived(writer, episode, Some(gone.serial), Departure::Erased)?;
    }
    takeout::drop_retellings(writer.store, episode, Departure::Erased)?;
    store.drop_branches(episode)?;
    for passage in &mut passages {
        passage.branch = writer.clean_branch(passage.branch.take());
        store.annotate_passage(episode, passage)?;
    }
    let mut cleared = Episode {
        name: writer.clean_label(&episode.name),
        source: writer.clean_label(&episode.source),
        branch: writer.clean_branch(episode.branch.clone()),
        ..episode.clone()
    };
    writer.revise(episode, &mut cleared, passages, None)?;
    if cleared.hash == episode.hash {
        outbox::replace_copies(writer.store, episode)?;
    }
    store.log(episode, &Change::Removed(Departure::Erased, None))
}

impl std::fmt::Display for Receipt {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let amounts = [
            (self.passages as usize, "passage"),
            (self.episodes as usize, "whole episode"),
            (self.entities, "entity"),
            (self.facts, "fact"),
            (self.snapshots, "snapshot"),
        ];
        f.write_str(&amounts.map(|(number, noun)| text::count(number, noun)).join(", "))
    }
}
