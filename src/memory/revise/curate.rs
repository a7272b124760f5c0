//! Upkeep. It is cautious, and `pbg restore ID` undoes each step.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;

use super::lifecycle;
use super::neighbours::Neighbours;
use crate::base::progress::{Progress, Unwatched};
use crate::base::text::named_enum;
use crate::base::time::{DAY, Time};
use crate::config::{Config, Settings};
use crate::lang::similar;
use crate::memory::graph::entities;
use crate::memory::write::standing;
use crate::model::{Category, Cause, Change, Episode, Role, Scope, State, Trust};
use crate::store::{Selection, Store};

named_enum!(Action, "an action" {
    Merge = "merge",
    Archive = "archive",
    /// Only shown: which of the two holds is for the user to say.
    Contradiction = "contradiction",
    /// Only shown: the code that it names has changed.
    Stale = "stale",
});

#[derive(Serialize)]
pub struct Finding {
    pub action: Action,
    pub id: String,
    pub name: String,
    pub other: Option<String>,
}

/// Once a day, looks at what has been stored since the last time.
pub fn daily(config: &Config, store: &Store) -> Result<()> {
    let last = store.last_curated()?;
    if last.is_some_and(|at| at.is_within(DAY)) {
        return Ok(());
    }
    // The first run only starts the clock, so that a large import is not compared with itself.
    if let Some(last) = last {
        apply(store, &plan(store, &Scope::All, &config.settings, last, 500, &Unwatched)?, &config.settings)?;
    }
    store.note_curated(Time::now())
}

/// What upkeep would do. Up to `limit` memories stored since `since` are compared with the rest.
pub fn plan(
    store: &Store,
    scope: &Scope,
    settings: &Settings,
    since: Time,
    limit: usize,
    progress: &dyn Progress,
) -> Result<Vec<Finding>> {
    let (mut findings, mut compared) = (Vec::<Finding>::new(), 0);
    let open = |memory: &Episode| {
        memory.standing.state == State::Current && memory.serials == 1 && !memory.is_pin() && !memory.retells()
    };
    let mut memories = store.episodes(scope, &Selection::of(&[Role::Note, Role::Fact]))?;
    memories.retain(open);
    let mut neighbours = BTreeMap::new();
    progress.begin("Comparing", Some(memories.len() as u64));
    for memory in &memories {
        progress.advance(1);
        let finding = |action, other: Option<&Episode>| Finding {
            action,
            id: memory.id.clone(),
            name: memory.name.clone(),
            other: other.map(|other| other.id.clone()),
        };
        if is_cold(store, memory, settings)? {
            findings.push(finding(Action::Archive, None));
            continue;
        }
        findings.extend(memory.drift.map(|_| finding(Action::Stale, None)));
        if memory.created < since || compared == limit {
            continue;
        }
        compared += 1;
        if !neighbours.contains_key(&memory.group) {
            let of_its_group = memories.iter().filter(|other| other.group == memory.group).collect();
            neighbours.insert(&memory.group, Neighbours::among(store, of_its_group)?);
        }
        let mut others = Vec::new();
        for other in neighbours[&memory.group].before(memory) {
            if !entities::are_about_different_things(store, memory, other.episode)? {
                others.push(other);
            }
        }
        if others.is_empty() {
            continue;
        }
        let text = store.body(memory)?;
        // What the user has restored once is not merged again.
        let restored =
            store.changes_of(memory)?.iter().any(|change| matches!(change, Change::Became(State::Current, _)));
        let is_guarded = store.guard(memory, true)?.is_some();
        let twin = |other: &Episode| {
            !restored
                && !is_guarded
                && (other.trust, other.role, other.shared) == (memory.trust, memory.role, memory.shared)
                && other.category == memory.category
                && other.standing.lineage == memory.standing.lineage
        };
        if let Some(kept) = others
            .iter()
            .filter(|hit| twin(hit.episode) && similar::is_same_text(&text, &hit.text))
            .min_by_key(|hit| hit.episode.row)
        {
            findings.push(finding(Action::Merge, Some(kept.episode)));
        } else if let Some(rival) = others.iter().find(|hit| similar::may_contradict(&text, &hit.text)) {
            findings.push(finding(Action::Contradiction, Some(rival.episode)));
        }
    }
    progress.end();
    Ok(findings)
}

/// Coldness counts from when a memory was stored or last used, never from when it happened.
/// Only what a model itself rated as minor, and that records no decision or wish, can go cold.
fn is_cold(store: &Store, memory: &Episode, settings: &Settings) -> Result<bool> {
    let days = settings.memory.archive_after_days;
    let idle = Time::now().since(memory.standing.used.unwrap_or(memory.created).max(memory.created));
    if days <= 0 || idle < days.saturating_mul(DAY) || memory.importance >= 5 || memory.trust == Trust::User {
        return Ok(false);
    }
    let is_settled = matches!(memory.category, Some(Category::Decision | Category::Preference | Category::Rejected));
    Ok(!is_settled
        && memory.standing.lineage.is_none()
        && store.entities_in(memory)?.iter().all(|entity| entity.kind.as_deref() != Some("Decision")))
}

pub fn apply(store: &Store, findings: &[Finding], settings: &Settings) -> Result<()> {
    store.transaction(|| {
        for finding in findings {
            let Some(mut memory) = store.episode(&Scope::All, &finding.id)? else { continue };
            let other = finding.other.as_deref().unwrap_or("");
            match (finding.action, store.episode(&Scope::All, other)?) {
                (Action::Merge, Some(mut kept)) => lifecycle::absorb(store, &mut kept, &mut memory, settings)?,
                (Action::Archive, _) => standing::set(store, &mut memory, State::Archived, None, Cause::Cold)?,
                (Action::Contradiction, Some(other)) => {
                    let flag = Change::Flagged(other.id);
                    if !store.changes_of(&memory)?.contains(&flag) {
                        store.log(&memory, &flag)?;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    })
}
