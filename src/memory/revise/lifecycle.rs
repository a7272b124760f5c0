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
use crate::model::{Channel, Content, Draft, Episode, Group, Kind, Role, Scope, State, Support, Trust};
use crate::search::target::{Target, find};
use crate::search::{Hit, lineage};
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

/// Stores a note that someone asked for. One that repeats a known memory reinforces that instead.
pub fn remember(writer: &Writer, mut draft: Draft, supersedes: &[String], settings: &Settings) -> Result<Remembered> {
    let store = writer.store;
    draft.deliberate = true;
    store.transaction(|| {
        let replaced = supersedes
            .iter()
            .map(|id| to_replace(writer, find(store, id)?, &draft))
            .collect::<Result<Vec<_>>>()?
            .concat();
        let (outcome, mut memory) =
            match repeated_note(writer, &draft, settings)?.filter(|_| replaced.is_empty() && !draft.verbatim) {
                Some(known) => (Outcome::Unchanged, known),
                None => writer.write(draft.clone())?.required()?,
            };
        if let Some(destination) = &draft.destination {
            outbox::send(writer.store, &memory, destination)?;
        }
        let is_replaced = |memory: &Episode| replaced.iter().any(|old| old.row == memory.row);
        ensure!(!is_replaced(&memory), "the new text is the same as the one that it should replace: change it");
        if outcome == Outcome::Unchanged
            && !draft.verbatim
            && matches!(memory.standing.state, State::Superseded | State::Expired)
        {
            // Going back to an earlier rule is a new chapter, and the old one keeps its dates.
            let earlier = memory;
            draft.key = Some(format!("{} again {}", earlier.key, store.last_event()?));
            memory = writer.write(draft.clone())?.required()?.1;
            go_back(store, &memory, &earlier)?;
        } else if outcome == Outcome::Unchanged {
            reinforce(store, &mut memory, Time::now(), settings.memory.half_life_days)?;
        }
        if outcome == Outcome::Added && replaced.is_empty() && !draft.verbatim {
            retired_twins(store, &memory, settings)?.iter().try_for_each(|twin| go_back(store, &memory, twin))?;
        }
        entities::mention_known(store, &memory)?;
        for old in &replaced {
            if outcome == Outcome::Unchanged || old.time > Time::now() {
                memory = redate_after(store, &memory, old)?;
            }
            link(store, &memory, old)?;
            entities::pass_on_edges(store, old, &memory)?;
        }
        if (draft.pinned && !memory.pinned) || (memory.is_pin() && memory.trust < draft.trust) {
            memory = store.episode_at(&Scope::All, memory.row)?.unwrap_or(memory);
            memory.pinned |= draft.pinned;
            memory.adopt_if_pin(draft.trust);
            store.save_episode(&mut memory)?;
        }
        let state = store.episode_at(&Scope::All, memory.row)?.map_or(State::Current, |now| now.state());
        let is_news = outcome == Outcome::Added && replaced.is_empty() && !draft.verbatim;
        let contradicts = if is_news { flag_rivals(store, &memory, settings)? } else { Vec::new() };
        Ok(Remembered {
            id: memory.id,
            group_id: memory.group,
            outcome,
            state,
            contradicts,
            supersedes: replaced.into_iter().map(|old| old.id).collect(),
        })
    })
}

/// The statements that a correction of `target` retires. For a turn, those distilled from it go with it,
/// unless only some of them are about what the correction is.
fn to_replace(writer: &Writer, target: Target, correction: &Draft) -> Result<Vec<Episode>> {
    let (store, Episode { id, role, kind, serials, .. }) = (writer.store, &target.episode);
    ensure!(
        target.passage.is_some() || !(*role == Role::Conversation || (*kind == Kind::Message && *serials > 1)),
        "{id} is a whole conversation, and a correction changes one statement: \
         `pbg show {id}` gives the id of each turn"
    );
    let subjects = match &correction.content {
        Content::Body(text) => similar::subjects(text),
        Content::Turns(_) => Default::default(),
    };
    let (own, mut derived) = (target.statement(store)?.map(|own| own.row), Vec::new());
    for (memory, _) in
        target.derived(store)?.into_iter().filter(|(memory, _)| memory.holds(None) && Some(memory.row) != own)
    {
        derived.push((similar::subjects(&store.body(&memory)?).intersection(&subjects).count(), memory));
    }
    let most = derived.iter().map(|(shared, _)| *shared).max().unwrap_or(0);
    let meant = derived.into_iter().filter(|(shared, _)| 2 * shared > most || most == 0).map(|(_, memory)| memory);
    Ok([as_statement(writer, target)?].into_iter().chain(meant).collect())
}

/// Notes which standing memories a new one seems to contradict, for `pbg conflicts`, and returns their ids.
fn flag_rivals(store: &Store, memory: &Episode, settings: &Settings) -> Result<Vec<String>> {
    let (text, mut rivals) = (store.body(memory)?, Vec::new());
    for Hit { episode, passage, .. } in repeats::statements(store, &store.scope_of(&memory.group)?, &text, settings)? {
        let may_clash = episode.row != memory.row
            && episode.stands()
            && episode.serials == 1
            && !episode.retells()
            && !memory.retells();
        let clashes = || similar::at_odds(&text, &passage.text) || similar::turns_down(&text, &passage.text);
        if may_clash && clashes() && !entities::are_about_different_things(store, memory, &episode)? {
            store.log("flagged", memory, &episode.id)?;
            rivals.push(episode.id);
        }
    }
    Ok(rivals)
}

/// Saying again what was retired goes against all that has come since.
fn go_back(store: &Store, memory: &Episode, retired: &Episode) -> Result<()> {
    let since = lineage::history(store, retired)?.into_iter().skip_while(|member| member.row != retired.row);
    since.filter(|member| member.row != memory.row).try_for_each(|member| link(store, memory, &member))
}

fn retired_twins(store: &Store, memory: &Episode, settings: &Settings) -> Result<Vec<Episode>> {
    let text = store.body(memory)?;
    let mut hits = repeats::statements(store, &Scope::one(&memory.group), &text, settings)?;
    hits.retain(|hit| hit.episode.standing.state == State::Superseded && similar::duplicates(&text, &hit.passage.text));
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
            store.log("flagged", memory, &other.id)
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
    kept.importance = kept.importance.max(twin.importance);
    reinforce(store, kept, twin.time, settings.memory.half_life_days)?;
    if store.deliveries_of(kept)?.is_empty() && kept.role == Role::Note {
        for delivery in store.deliveries_of(twin)? {
            store.put_delivery(&Delivery::waiting(kept, &delivery.destination))?;
        }
    }
    set(store, twin, State::Archived, Some(twin.time.max(kept.time)), &kept.id)
}
