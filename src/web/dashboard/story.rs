//! The page of one memory: its story, with names for the ids in it and a passage's neighbours.

use anyhow::Result;
use serde_json::{Value, json};

use super::view::View;
use crate::memory::story::{self, Shown};
use crate::search::target::{self, Target};

/// A longer episode is shown in parts of this many.
const MOST_PASSAGES: usize = 2000;

/// How many passages are shown on each side of one.
const NEIGHBOURS: u32 = 3;

/// `from` is the place of the first passage wanted, and `at` the serial of one that must be among them.
pub fn page(view: &View) -> Result<Value> {
    let mut story = story::tell(view.workspace, view.about())?;
    let passages = &story.memory.passages;
    let place = view.number("at").and_then(|at| passages.iter().position(|passage| passage.serial as usize == at));
    let from = view.number("from").or(place.map(|place| place - place % MOST_PASSAGES)).unwrap_or(0);
    let (earlier, more) = story.memory.keep_part(from, MOST_PASSAGES);
    let named = |id: &String| json!({"id": id, "name": view.name_of(id)});
    let mut json = json!(story);
    json["distilled_into"] = story.distilled.iter().map(named).collect();
    for (recall, told) in story.recalled.iter().zip(json["recalled"].as_array_mut().into_iter().flatten()) {
        told["name"] = view.store.episode_of_session(&recall.session)?.map(|episode| episode.name).into();
    }
    let target = target::find(view.store, &story.memory.id)?;
    let derived = target.derived(view.store)?.into_iter().map(|(memory, _)| memory);
    let pin = derived.chain([target.episode.clone()]).find(|memory| memory.is_pin() && memory.holds(None));
    json["pin"] = json!(pin.map(|pin| json!({"id": pin.id, "group_id": pin.group})));
    json["unhelpful"] = view.store.unhelpful()?.contains(&story.memory.id).into();
    json["role"] = json!(target.episode.role);
    json["context"] = context(view, target)?;
    (json["earlier"], json["more"], json["part"]) = (earlier.into(), more.into(), MOST_PASSAGES.into());
    Ok(json)
}

/// A passage among its neighbours. Empty for a whole episode.
fn context(view: &View, Target { episode, passage }: Target) -> Result<Value> {
    let mut shown = Vec::new();
    let around = passage.map(|own| own.position.saturating_sub(NEIGHBOURS)..=own.position + NEIGHBOURS);
    for position in around.into_iter().flatten() {
        let Some(passage) = view.store.passage_at(&episode, position)? else { continue };
        let one = Shown::of(view.store, Target { episode: episode.clone(), passage: Some(passage) })?;
        shown.push(json!(one)["passages"][0].take());
    }
    Ok(shown.into())
}
