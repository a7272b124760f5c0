//! What is still true: corrections, disputes, and the changes that a memory can go through.

use anyhow::{Result, ensure};
use serde::Serialize;

use crate::base::time::Time;
use crate::config::Settings;
use crate::lang::similar;
use crate::memory::graph::entities;
use crate::memory::write::commit::{Outcome, as_statement};
use crate::memory::write::standing::{link, reinforce, set};
use crate::memory::write::writer::Writer;
use crate::memory::write::{outbox, repeats};
use crate::model::{Cause, Change, Channel, Content, Draft, Episode, Group, Kind, Role, Scope, State, Support, Trust};
use crate::search::Hit;
use crate::search::lineage::{self, Lineage};
use crate::search::target::{Target, find};
use crate::store::{Delivery, Store};

#[derive(Serialize)]
pub struct Remembered {
    pub id: String,
    pub group_id: Group,
    pub outcome: Outcome,
    pub state: State,
    /// The ids of what it replaces, or disputes.
    pub supersedes: Vec<String>,
    /// The ids of the memories that still stand, and that it seems to contradict.
    pub contradicts: Vec<String>,
}

/// Stores a note that someone asked for. One that repeats a known memory word for word reinforces that instead.
pub fn remember(writer: &Writer, mut draft: Draft, supersedes: &[String], settings: &Settings) -> Result<Remembered> {
    let store = writer.store;
    draft.deliberate = true;
    store.transaction(|| {
        let mut corrected = Corrected::default();
        for id in supersedes {
            corrected.add(writer, find(store, id)?)?;
        }
        let stands_alone = supersedes.is_empty() && !draft.verbatim;
        let repeated = if stands_alone { repeated_note(writer, &draft, settings)? } else { None };
        let (outcome, mut memory) = match repeated {
            Some(known) => (Outcome::Unchanged, known),
            None => writer.write(draft.clone())?.required()?,
        };
        // The correction of what the team has is the team's too.
        for old in corrected.replaced.iter().filter(|old| old.role == Role::Note && old.channel != Channel::Repository)
        {
            if (old.shared || old.is_personal()) && !store.is_kept_home(old)? {
                outbox::publish(store, &memory)?;
            }
        }
        if let Some(destination) = &draft.destination {
            outbox::send(store, &memory, destination)?;
        }
        ensure!(
            corrected.replaced.iter().all(|old| old.row != memory.row),
            "the new text is the same as the one that it should replace: change it"
        );

        let is_news = outcome == Outcome::Added && stands_alone;
        if outcome == Outcome::Unchanged {
            memory = say_again(writer, &draft, memory, settings)?;
        } else if is_news {
            for twin in retired_twins(store, &memory, settings)? {
                go_back(store, &memory, &twin)?;
            }
        }
        entities::mention_known(store, &memory)?;
        for old in &corrected.replaced {
            if outcome == Outcome::Unchanged || old.time > Time::now() {
                memory = redate_after(store, &memory, old)?;
            }
            link(store, &memory, old)?;
            entities::pass_on_edges(store, old, &memory)?;
            pass_on_guard(store, old, &memory)?;
        }

        let mut memory = store.episode_at(&Scope::All, memory.row)?.unwrap_or(memory);
        if (draft.pinned && !memory.pinned) || (memory.is_pin() && memory.trust < draft.trust) {
            memory.pinned |= draft.pinned;
            memory.adopt_if_pin(draft.trust);
            store.save_episode(&mut memory)?;
        }
        let rivals =
            if is_news { seeming_rivals(store, &memory, settings)? } else { corrected.in_doubt(store, &memory)? };
        for rival in &rivals {
            store.log(&memory, &Change::Flagged(rival.clone()))?;
        }
        Ok(Remembered {
            state: memory.state(),
            id: memory.id,
            group_id: memory.group,
            outcome,
            contradicts: rivals,
            supersedes: corrected.replaced.into_iter().map(|old| old.id).collect(),
        })
    })
}

/// A rule that the user words anew keeps its guard, and a proposal stays one. Between two guards the user must choose.
pub fn pass_on_guard(store: &Store, old: &Episode, heir: &Episode) -> Result<()> {
    if let (Some(proposed), None) = (store.guard(old, false)?, store.guard(heir, false)?) {
        store.put_guard(heir, false, Some(&proposed))?;
    }
    let Some(guard) = store.guard(old, true)?.filter(|_| heir.trust == Trust::User) else { return Ok(()) };
    ensure!(
        store.guard(heir, true)?.is_none_or(|own| own == guard),
        "{} has another guard than the rule that is to take its place: lift one with `pbg rule lift`",
        old.id
    );
    store.set_guard(heir, Some(&guard))
}

/// A known memory is reinforced. Going back to one that was retired is a new chapter, and the old one keeps its dates.
fn say_again(writer: &Writer, draft: &Draft, mut known: Episode, settings: &Settings) -> Result<Episode> {
    let store = writer.store;
    if draft.verbatim || !matches!(known.standing.state, State::Superseded | State::Expired) {
        reinforce(store, &mut known, Time::now(), settings.memory.half_life_days)?;
        return Ok(known);
    }
    let key = Some(format!("{} again {}", known.key, store.last_event()?));
    let (_, memory) = writer.write(Draft { key, ..draft.clone() })?.required()?;
    go_back(store, &memory, &known)?;
    Ok(memory)
}

/// What a correction is about.
#[derive(Default)]
struct Corrected {
    replaced: Vec<Episode>,
    /// Other corrections of the same memories, which may be about other parts of them.
    earlier: Vec<Episode>,
    /// The several memories that were drawn from a corrected turn. Nothing tells which of them is meant.
    drawn: Vec<Episode>,
}

impl Corrected {
    fn add(&mut self, writer: &Writer, target: Target) -> Result<()> {
        let store = writer.store;
        let Episode { id, role, kind, serials, .. } = &target.episode;
        ensure!(
            target.passage.is_some() || !(*role == Role::Conversation || (*kind == Kind::Message && *serials > 1)),
            "{id} is a whole conversation, and a correction changes one statement: \
             `pbg show {id}` gives the id of each turn"
        );
        let derived = target.derived(store)?;
        let statement = as_statement(writer, target)?;
        self.earlier.extend(lineage::correction_of(store, &statement)?);
        let standing = derived.into_iter().filter(|(memory, _)| memory.holds(None) && memory.row != statement.row);
        let (pins, drawn): (Vec<_>, Vec<_>) = standing.map(|(memory, _)| memory).partition(Episode::is_pin);

        self.replaced.push(statement);
        self.replaced.extend(pins);
        if drawn.len() == 1 { &mut self.replaced } else { &mut self.drawn }.extend(drawn);
        Ok(())
    }

    /// The ids of what the correction does not name, and may go against.
    fn in_doubt(&self, store: &Store, correction: &Episode) -> Result<Vec<String>> {
        let is_named = |one: &&Episode| one.row == correction.row || self.replaced.iter().any(|old| old.row == one.row);
        let mut ids: Vec<_> = self.earlier.iter().filter(|one| !is_named(one)).map(|one| one.id.clone()).collect();
        let subjects = similar::subjects(&store.body(correction)?);
        for memory in &self.drawn {
            if !similar::subjects(&store.body(memory)?).is_disjoint(&subjects) {
                ids.push(memory.id.clone());
            }
        }
        Ok(ids)
    }
}

/// The ids of the standing memories that are so like a new one that they may contradict it.
fn seeming_rivals(store: &Store, memory: &Episode, settings: &Settings) -> Result<Vec<String>> {
    if memory.retells() {
        return Ok(Vec::new());
    }
    let text = store.body(memory)?;
    let mut rivals = Vec::new();
    for Hit { episode, passage, .. } in repeats::statements(store, &store.scope_of(&memory.group)?, &text, settings)? {
        let may_clash = episode.row != memory.row && episode.stands() && episode.serials == 1 && !episode.retells();
        if may_clash && similar::may_contradict(&text, &passage.text) {
            rivals.push(episode.id);
        }
    }
    Ok(rivals)
}

/// Saying again what was retired goes against what replaced it, and what replaced that.
fn go_back(store: &Store, memory: &Episode, retired: &Episode) -> Result<()> {
    let lineage = Lineage::of(store, retired)?;
    for member in [retired].into_iter().chain(lineage.successors(retired)) {
        if member.row != memory.row {
            link(store, memory, member)?;
        }
    }
    Ok(())
}

fn retired_twins(store: &Store, memory: &Episode, settings: &Settings) -> Result<Vec<Episode>> {
    let text = store.body(memory)?;
    let mut hits = repeats::statements(store, &Scope::one(&memory.group), &text, settings)?;
    hits.retain(|hit| {
        hit.episode.standing.state == State::Superseded && similar::is_same_text(&text, &hit.passage.text)
    });
    Ok(hits.into_iter().map(|hit| hit.episode).collect())
}

/// Makes sure that `memory` comes after `old`, when someone has just said that it replaces it.
fn redate_after(store: &Store, memory: &Episode, old: &Episode) -> Result<Episode> {
    let mut memory = store.episode_at(&Scope::All, memory.row)?.unwrap_or_else(|| memory.clone());
    if (memory.time, memory.row) < (old.time, old.row) {
        memory.time = old.time.plus(1).max(Time::now());
        store.save_episode(&mut memory)?;
    }
    Ok(memory)
}

/// Acts on a model's word that `memory` and the memory `id` cannot both hold. What the model may
/// not see is left alone, and so is what other projects rely on.
pub fn contradict(store: &Store, memory: &Episode, id: &str) -> Result<()> {
    match store.episode(&store.scope_of(&memory.group)?, id)? {
        // Between groups a user's note outranks the rest, but here the word is only the model's.
        Some(other) if other.group != memory.group && memory.trust == Trust::User && other.role.is_statement() => {
            store.log(memory, &Change::Flagged(other.id))
        }
        Some(other) if other.row != memory.row && other.role != Role::Conversation => link(store, memory, &other),
        _ => Ok(()),
    }
}

/// The current note of `draft`'s own group that it merely repeats. A name of its own, or a source
/// of its own, makes it a memory of its own.
fn repeated_note(writer: &Writer, draft: &Draft, settings: &Settings) -> Result<Option<Episode>> {
    let Content::Body(text) = &draft.content else { return Ok(None) };
    let known = repeats::repeated(writer.store, draft, &writer.clean(text), settings)?;
    Ok(known.filter(|known| {
        known.group == draft.group
            && known.standing.state == State::Current
            && (draft.category.is_none() || draft.category == known.category)
            && (draft.branch.is_none() || draft.branch == known.branch)
            && (draft.name.is_empty() || draft.name == known.name)
            && (draft.channel != Channel::Other || draft.source == known.source)
    }))
}

/// Archives `twin` in favour of `kept`, which gains its sources, entities and edges.
pub fn absorb(store: &Store, kept: &mut Episode, twin: &mut Episode, settings: &Settings) -> Result<()> {
    for support in store.supports_of(twin)? {
        store.add_support(&Support { memory: kept.row, ..support })?;
    }
    for entity in store.entities_in(twin)?.iter().filter(|entity| entity.group == kept.group) {
        store.add_mention(&entity.id, kept)?;
    }
    entities::pass_on_edges(store, twin, kept)?;
    ensure!(
        kept.trust == Trust::User || store.guard(twin, true)?.is_none(),
        "{} has a guard, which would be lost: name it first, as the memory to keep",
        twin.id
    );
    pass_on_guard(store, twin, kept)?;
    kept.importance = kept.importance.max(twin.importance);
    reinforce(store, kept, twin.time, settings.memory.half_life_days)?;
    if store.deliveries_of(kept)?.is_empty() && kept.role == Role::Note {
        for delivery in store.deliveries_of(twin)? {
            store.put_delivery(&Delivery::waiting(kept, &delivery.destination))?;
        }
    }
    set(store, twin, State::Archived, Some(twin.time.max(kept.time)), Cause::Memory(kept.id.clone()))
}
