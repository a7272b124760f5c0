//! Changes that someone asks for by id. Lower trust never retires higher here either, unless it is a teammate's.

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;

use super::lifecycle::{self, Remembered};
use crate::base::text::{self, named_enum};
use crate::base::time::Time;
use crate::lang::{similar, terms};
use crate::memory::Outcome;
use crate::memory::graph::entities::{self, Mention};
use crate::memory::workspace::{Actor, Workspace};
use crate::memory::write::{commit, outbox, standing};
use crate::model::{
    Category, Cause, Change, Channel, Draft, Entity, Episode, Fact, Group, Origin, Role, State, Support, USERS_CITATION,
};
use crate::repository::checkout;
use crate::search::lineage;
use crate::search::target::find;
use crate::store::Store;

/// A note as it is asked for.
#[derive(Default)]
pub struct Note {
    pub text: String,
    pub name: Option<String>,
    /// Without one: the group of what it supersedes, else the project.
    pub group: Option<Group>,
    pub supersedes: Vec<String>,
    pub importance: Option<u8>,
    pub time: Option<Time>,
    /// Without these: those of what it supersedes.
    pub category: Option<Category>,
    pub branch: Option<String>,
    /// Makes it a pin of its group. The correction of a pin is one anyway.
    pub pinned: bool,
}

pub fn remember(workspace: &Workspace, note: Note) -> Result<Remembered> {
    remember_as(workspace, note, Ok)
}

/// Replaces a memory as a whole. If it has been corrected before, that correction is replaced too.
pub fn correct(workspace: &Workspace, id: &str, text: String, name: Option<String>) -> Result<Remembered> {
    let store = &workspace.store;
    let target = find(store, id)?;
    let statement = if target.passage.is_some() { target.statement(store)? } else { Some(target.episode) };
    let latest = statement.map_or(Ok(None), |statement| lineage::correction_of(store, &statement))?;
    let supersedes = latest.map(|latest| latest.id).into_iter().chain([id.to_owned()]).collect();
    remember(workspace, Note { text, name, supersedes, ..Note::default() })
}

/// Like [`remember`], with a last say over the draft.
pub fn remember_as(
    workspace: &Workspace,
    note: Note,
    adjust: impl FnOnce(Draft) -> Result<Draft>,
) -> Result<Remembered> {
    workspace.refuse_agent_if_paused()?;
    let (store, mut replaced) = (&workspace.store, None);
    if let Some(target) = note.supersedes.first().map(|id| find(store, id)).transpose()? {
        // A turn that is pinned is corrected as its pin.
        let pin = target
            .derived(store)?
            .into_iter()
            .map(|(memory, _)| memory)
            .find(|memory| memory.is_pin() && memory.holds(None));
        replaced = Some(pin.unwrap_or(target.episode));
    }
    let group =
        note.group.or(replaced.as_ref().map(|old| old.group.clone())).unwrap_or_else(|| workspace.project.clone());
    let pinned =
        !group.is_pins() && (note.pinned || replaced.as_ref().is_some_and(|old| old.pinned && old.group == group));
    if note.pinned {
        workspace.notice_if_unread(&group)?;
    }
    let mut draft = workspace.note(&group, note.name.as_deref().unwrap_or(""), &note.text);
    draft.importance = note.importance.unwrap_or(draft.importance);
    draft.time = note.time.unwrap_or(draft.time);
    (draft.category, draft.branch, draft.pinned) = (note.category, note.branch, pinned);
    if let Some(old) = replaced.filter(|old| old.role.is_statement()) {
        (draft.category, draft.branch) = (draft.category.or(old.category), draft.branch.or(old.branch.clone()));
        draft.importance = note.importance.unwrap_or(draft.importance.max(old.importance));
        if old.channel == Channel::Profile {
            draft = Draft { name: old.name, ..draft.in_profile() };
        } else if note.name.is_none() && title_survives(&old, &workspace.store.body(&old)?, &note.text) {
            draft.name = old.name;
        }
    }
    if draft.category == Some(Category::Handoff) && draft.branch.is_none() {
        draft.branch = checkout::branch_at(&workspace.config.place(None).folder);
    }
    store.transaction(|| {
        let draft = adjust(draft)?;
        let is_teammates = matches!(workspace.actor, Actor::Remote) && draft.source == USERS_CITATION;
        let mut remembered =
            lifecycle::remember(&workspace.writer()?, draft, &note.supersedes, &workspace.config.settings)?;
        // Whoever sends a server something has shared it. That does not go for what this machine held already.
        if matches!(workspace.actor, Actor::Remote) && remembered.outcome == Outcome::Added {
            outbox::publish(store, &store.unfenced(|| find(store, &remembered.id))?.episode)?;
        }
        if is_teammates && remembered.state == State::Disputed {
            let correction = || find(store, &remembered.id).map(|found| found.episode);
            for id in &remembered.supersedes {
                standing::yield_to_teammate(store, find(store, id)?.episode, &correction()?)?;
            }
            remembered.state = correction()?.standing.state;
        }
        Ok(remembered)
    })
}

/// Whether a memory was given a title by hand that its correction does not outdate. A distiller's
/// title often restates the memory in other words, so it is never kept.
fn title_survives(old: &Episode, before: &str, after: &str) -> bool {
    let (title, kept) = (terms::asked(&old.name), terms::asked(after));
    let is_opening = text::letters(before).starts_with(&text::letters(&old.name));
    let outdated = terms::asked(before).iter().any(|word| title.contains(word) && !kept.contains(word));
    let by_hand = old.channel.traits().origin == Origin::Asked && old.role == Role::Note;
    by_hand && !is_opening && !outdated && similar::negations(before) == similar::negations(after)
}

named_enum!(Edit, "a change" {
    Reinforce = "reinforce",
    Expire = "expire",
    Archive = "archive",
    Restore = "restore",
    /// It is still found when asked for, but no hook volunteers it.
    Unhelpful = "unhelpful",
    Helpful = "helpful",
});

/// `at` is when an expired memory stopped being true, or will.
pub fn change(workspace: &Workspace, id: &str, change: Edit, at: Option<Time>) -> Result<Episode> {
    let store = &workspace.store;
    store.transaction(|| {
        let target = find(store, id)?;
        let (full_id, found) = (target.id(), target.episode);
        if matches!(change, Edit::Unhelpful | Edit::Helpful) {
            ensure!(!found.is_pin(), "{id} is pinned, and so always said: `pbg unpin {id}` ends that");
            ensure!(
                workspace.actor.trust() >= found.trust || found.role == Role::Conversation || found.is_distilled(),
                "{id} is the user's own word, so only the user can change it, with pbg in a terminal"
            );
            let verdict = if change == Edit::Unhelpful { Change::Muted } else { Change::Unmuted };
            store.log(&found, &verdict(full_id.clone()))?;
            // A turn is reported by its own id and words, and not by its conversation's.
            let name = target.passage.map_or_else(|| found.name.clone(), |turn| text::headline(&turn.text, 200));
            return Ok(Episode { id: full_id, name, ..found });
        }
        let only_confirms = change == Edit::Reinforce && found.standing.state != State::Archived;
        let mut memory = if only_confirms { found } else { yielding(workspace, id)? };
        match change {
            Edit::Reinforce => {
                // The user answers for this remedy from now on, so it is passed on whatever its kind.
                if memory.channel == Channel::FailedCommand {
                    memory.trust = memory.trust.max(workspace.actor.trust());
                }
                // It holds for the code as that is now, so the worker anchors it anew.
                if memory.drift.take().is_some() {
                    store.put_anchors(&memory, &[])?;
                    store.put_drift(&memory, None, 0)?;
                }
                standing::reinforce(store, &mut memory, Time::now(), workspace.config.settings.memory.half_life_days)?
            }
            Edit::Expire => {
                standing::set(store, &mut memory, State::Expired, Some(at.unwrap_or_else(Time::now)), Cause::Asked)?
            }
            Edit::Unhelpful | Edit::Helpful => {}
            Edit::Archive => {
                ensure!(
                    memory.role.is_statement(),
                    "a source's text is never archived: use `pbg forget {id}` to remove it"
                );
                ensure!(
                    memory.standing.state != State::Superseded,
                    "{id} has been replaced, and so is out of recall already: `pbg forget {id}` removes it"
                );
                let ended = memory.standing.invalid_at;
                standing::set(store, &mut memory, State::Archived, ended, Cause::Asked)?;
            }
            Edit::Restore => {
                let state = memory.standing.state;
                ensure!(state != State::Current, "{id} is current already");
                ensure!(state != State::Disputed, "{id} disputes another memory: settle that with `pbg resolve`");
                let before = memory.clone();
                if state == State::Superseded {
                    (memory.standing.lineage, memory.standing.replaces) = (None, Vec::new());
                }
                standing::set(store, &mut memory, State::Current, None, Cause::Asked)?;
                if state == State::Superseded {
                    standing::close_gap(store, &before, true)?;
                }
            }
        }
        memory.standing.lineage.as_ref().map_or(Ok(()), |lineage| standing::settle(store, lineage))?;
        Ok(find(store, &memory.id)?.episode)
    })
}

/// Changes all of these memories, or none.
pub fn change_all(workspace: &Workspace, ids: &[String], wanted: Edit, at: Option<Time>) -> Result<Vec<Episode>> {
    workspace.store.transaction(|| ids.iter().map(|id| change(workspace, id, wanted, at)).collect())
}

/// The memory behind an id, if the actor has the standing to change it.
fn yielding(workspace: &Workspace, id: &str) -> Result<Episode> {
    let memory = commit::as_statement(&workspace.writer()?, find(&workspace.store, id)?)?;
    ensure!(
        workspace.actor.trust() >= memory.trust,
        "{id} is the user's own word, so only the user can change it, with pbg in a terminal"
    );
    Ok(memory)
}

/// Keeps the first memory, and archives the others in its favour.
pub fn merge(workspace: &Workspace, ids: &[String]) -> Result<Episode> {
    let store = &workspace.store;
    store.transaction(|| {
        let mut memories = ids.iter().map(|id| yielding(workspace, id)).collect::<Result<Vec<_>>>()?;
        let [kept, twins @ ..] = &mut memories[..] else { bail!("name the memories to merge") };
        ensure!(
            !twins.is_empty() && twins.iter().all(|twin| twin.row != kept.row),
            "name two or more different memories"
        );
        ensure!(kept.holds(None), "{} no longer holds: name first the memory to keep", kept.id);
        for twin in twins {
            ensure!(twin.role.is_statement(), "{} is a source's text, which is never archived", twin.id);
            ensure!(twin.group == kept.group, "{} is in another group: move it first", twin.id);
            lifecycle::absorb(store, kept, twin, &workspace.config.settings)?;
        }
        Ok(kept.clone())
    })
}

/// Stores each part with the memory's source and date, and archives the whole.
pub fn split(workspace: &Workspace, id: &str, parts: &[String]) -> Result<Vec<Episode>> {
    let (store, writer) = (&workspace.store, workspace.writer()?);
    ensure!(parts.len() >= 2, "give two or more parts");
    store.transaction(|| {
        let whole = yielding(workspace, id)?;
        let mut stored = Vec::new();
        for part in parts {
            let plain =
                workspace.note(&whole.group, if whole.channel == Channel::Profile { &whole.name } else { "" }, part);
            let destination = plain.destination.clone().filter(|_| !whole.is_never_sent() && whole.role == Role::Note);
            let Episode { source, channel, trust, role, time, importance, category, branch, .. } = whole.clone();
            let (_, memory) = writer
                .write(Draft {
                    source,
                    channel,
                    trust,
                    role,
                    time,
                    importance,
                    category,
                    branch,
                    pinned: whole.pinned,
                    destination,
                    deliberate: true,
                    ..plain
                })?
                .required()?;
            ensure!(memory.row != whole.row, "a part is the same as the whole: shorten it");
            for support in store.supports_of(&whole)? {
                store.add_support(&Support { memory: memory.row, ..support })?;
            }
            entities::mention_known(store, &memory)?;
            entities::pass_on_edges(store, &whole, &memory)?;
            lifecycle::pass_on_guard(store, &whole, &memory)?;
            store.log(&memory, &Change::SplitFrom(whole.id.clone()))?;
            stored.push(memory);
        }
        ensure!(whole.role.is_statement(), "a source's text cannot be split: use `pbg remember` for each part");
        // The parts stand in for it from its first day.
        standing::set(store, &mut whole.clone(), State::Archived, Some(whole.time), Cause::Asked)?;
        whole.standing.lineage.as_ref().map_or(Ok(()), |lineage| standing::settle(store, lineage))?;
        Ok(stored)
    })
}

#[derive(Default)]
pub struct Triplet {
    pub source: Mention,
    pub relation: String,
    pub target: Mention,
    /// Without one, the three parts in a row.
    pub fact: Option<String>,
    pub group: Option<Group>,
}

#[derive(Serialize)]
pub struct Linked {
    pub id: String,
    pub fact: Fact,
    pub source: Entity,
    pub target: Entity,
}

/// Stores a statement as a note, and as an edge between two entities.
pub fn link(workspace: &Workspace, triplet: Triplet) -> Result<Linked> {
    let (store, writer) = (&workspace.store, workspace.writer()?);
    let relation = entities::relation_name(&writer.clean(&triplet.relation));
    let spelled =
        || format!("{} {} {}", triplet.source.name, relation.replace('_', " ").to_lowercase(), triplet.target.name);
    store.transaction(|| {
        let note = Note {
            text: triplet.fact.clone().unwrap_or_else(spelled),
            group: triplet.group.clone(),
            ..Note::default()
        };
        let memory = find(store, &remember(workspace, note)?.id)?.episode;
        let end = |end: &Mention| {
            entities::mention(&writer, &memory, end)?
                .with_context(|| format!("{:?} is too vague to be an entity: give a proper name", end.name))
        };
        let (source, target) = (end(&triplet.source)?, end(&triplet.target)?);
        let fact = entities::add_edge(store, &memory, &source, &relation, &target)?
            .context("both ends are the same entity: name two")?;
        store.log(&memory, &Change::Linked(fact.id.clone()))?;
        Ok(Linked { id: memory.id, fact, source, target })
    })
}

/// Removes an edge, and says so, if its memory is more than that edge's wording: it states others
/// too, or someone wrote it as a note in its own right.
pub fn unlink(store: &Store, edge: &Fact) -> Result<bool> {
    let memory = find(store, &edge.id)?.episode;
    let made_for_it = matches!(store.changes_of(&memory)?.get(1), Some(Change::Linked(_)));
    let written = memory.role == Role::Note && store.supports_of(&memory)?.is_empty() && !made_for_it;
    if edge.relation.is_none() || !(written || store.facts_of(&memory)?.len() > 1) {
        return Ok(false);
    }
    store.transaction(|| {
        store.delete_fact(&edge.id)?;
        entities::add_statement(store, &memory)?;
        store.log(&memory, &Change::Unlinked(edge.id.clone())).map(|()| true)
    })
}
