//! The brief's daily call. A model names the distilled notes that repeat others, were overturned or are done, and
//! quotes its evidence. It writes no text, and `pbg restore` undoes each step.

use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::keep::find_quote;
use super::schema::{list, object, text};
use super::spending::Caller;
use crate::base::text::{headline, named_enum};
use crate::base::time::{DAY, Time};
use crate::llm::{self, Model, Prompt};
use crate::memory::revise::lifecycle;
use crate::memory::workspace::Workspace;
use crate::memory::write::standing;
use crate::model::{Category, Cause, Change, Episode, Group, Role, Scope, State, Trust};
use crate::store::{Selection, Store};

/// In bytes: how much one call reads, and what each note takes beside its text.
const WINDOW: usize = 100_000;
const OVERHEAD: usize = 80;

const LONGEST_NOTE: usize = 600;
const MOST_CHANGES: usize = 25;

/// With fewer distilled notes than this, a page is not worth a call of its own.
const FEWEST_NOTES: usize = 12;

named_enum!(Action, "an action" { Merge = "merge", Retire = "retire", Close = "close", });

#[derive(Serialize, Deserialize)]
pub struct Step {
    pub action: Action,
    pub id: String,
    pub by: String,
    pub quote: String,
}

/// Once a day, if anything has been distilled since the last time.
pub(super) fn if_due(caller: &Caller, project: &Group) -> Result<()> {
    let store = caller.store;
    let last = store.last_tidied(project)?;
    if last.is_some_and(|at| at.is_within(DAY)) {
        return Ok(());
    }
    let notes = notes_of(store, project)?;
    let distilled: Vec<_> = notes.iter().filter(|note| is_distilled(note)).collect();
    let has_news = distilled.iter().any(|note| Some(note.created) > last);
    let is_a_day_old = distilled.iter().any(|note| !note.created.is_within(DAY));
    if distilled.len() >= FEWEST_NOTES && has_news && is_a_day_old {
        // A call that fails is not made again that day either.
        store.note_tidied(project)?;
        run(caller, &notes, true)?;
    }
    Ok(())
}

/// At the user's word. `folder` lies in the project.
pub fn now(workspace: &Workspace, project: &Group, folder: &Path) -> Result<Vec<Step>> {
    let Workspace { config, store, .. } = workspace;
    let model = Model::for_conversation(config)
        .context("that takes a language model, and there is none: `pbg doctor` says why")?;
    let steps = run(&Caller { config, store, model: &model, folder }, &notes_of(store, project)?, false)?;
    store.note_tidied(project)?;
    steps.context("the daily cap on model use is reached: try tomorrow, or raise daily_calls under [llm]")
}

/// The newest first.
fn notes_of(store: &Store, project: &Group) -> Result<Vec<Episode>> {
    let mut notes = store.episodes(&Scope::one(project), &Selection::of(&[Role::Note]))?;
    notes.retain(|note| note.stands() && note.trust > Trust::External && note.category != Some(Category::Fix));
    Ok(notes)
}

fn is_distilled(note: &Episode) -> bool {
    note.is_distilled() && note.trust < Trust::User && !note.is_handoff() && !note.is_pin() && !note.shared
}

/// What the user wrote, pinned or has once restored stays.
fn may_leave(store: &Store, note: &Episode) -> Result<bool> {
    let was_restored = |change: &Change| matches!(change, Change::Became(State::Current, Cause::Asked));
    Ok(is_distilled(note) && !store.changes_of(note)?.iter().any(was_restored))
}

/// `None` at the cap.
fn run(caller: &Caller, notes: &[Episode], is_secondary: bool) -> Result<Option<Vec<Step>>> {
    let store = caller.store;
    if !notes.iter().any(is_distilled) {
        return Ok(Some(Vec::new()));
    }
    let Some(answer) = caller.ask(&prompt(caller, notes)?, is_secondary)? else { return Ok(None) };
    let proposed = answer["changes"].as_array().context("the model's answer has no list of changes")?;
    store.transaction(|| {
        let mut done = Vec::new();
        for step in proposed.iter().filter_map(|step| Step::deserialize(step).ok()).take(MOST_CHANGES) {
            let is_shown = |id: &str| notes.iter().any(|note| note.id == id);
            if is_shown(&step.id) && is_shown(&step.by) && take(caller, &step)? {
                done.push(step);
            }
        }
        Ok(Some(done))
    })
}

fn prompt(caller: &Caller, notes: &[Episode]) -> Result<Prompt> {
    let (store, mut room) = (caller.store, WINDOW.min(llm::window(caller.config)));
    let mut listed = Vec::new();
    // Handoffs only serve as evidence, so they get the room that is left.
    for note in notes.iter().filter(|note| !note.is_handoff()).chain(notes.iter().filter(|note| note.is_handoff())) {
        let text = headline(&store.body(note)?, LONGEST_NOTE);
        let Some(left) = room.checked_sub(text.len() + OVERHEAD) else { break };
        room = left;
        let mut json = json!({"id": note.id, "date": note.time.date(), "category": note.category, "text": text});
        if !may_leave(store, note)? {
            json["fixed"] = true.into();
        }
        listed.push(((note.time, note.row), json));
    }
    listed.sort_by_key(|(order, _)| *order);
    let listed: Vec<_> = listed.into_iter().map(|(_, json)| json).collect();
    let step =
        object(json!({"action": {"type": "string", "enum": Action::ALL}, "id": text(), "by": text(), "quote": text()}));
    Ok(Prompt {
        instructions: include_str!("prompts/tidy.md").into(),
        input: format!("The material:\n{}", json!({"notes": listed})),
        schema: object(json!({"changes": list(step)})),
    })
}

/// Says whether the step passed the checks, and so was taken.
fn take(caller: &Caller, step: &Step) -> Result<bool> {
    let store = caller.store;
    let standing = |id: &str| anyhow::Ok(store.episode(&Scope::All, id)?.filter(Episode::stands));
    let Some((mut note, mut other)) = standing(&step.id)?.zip(standing(&step.by)?) else { return Ok(false) };
    let is_borne_out = match step.action {
        Action::Merge => !other.is_handoff(),
        Action::Retire => other.time >= note.time,
        Action::Close => other.time >= note.time && note.category == Some(Category::Open),
    };
    let is_quoted = find_quote(&store.body(&other)?, &step.quote).is_some();
    if note.row == other.row || !is_borne_out || !is_quoted || !may_leave(store, &note)? {
        return Ok(false);
    }
    let cause = Cause::Memory(other.id.clone());
    match step.action {
        Action::Merge if is_distilled(&other) => {
            lifecycle::absorb(store, &mut other, &mut note, &caller.config.settings)?
        }
        Action::Merge => standing::set(store, &mut note, State::Archived, Some(Time::now()), cause)?,
        Action::Retire | Action::Close => {
            standing::set(store, &mut note, State::Expired, Some(other.time.min(Time::now())), cause)?
        }
    }
    store.log(&note, &Change::Tidied(other.id)).map(|()| true)
}
