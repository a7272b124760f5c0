//! The pages that list memories.

use anyhow::Result;
use serde_json::{Value, json};

use super::view::View;
use crate::lang::gist;
use crate::memory::builtin::proofread;
use crate::memory::review::{self, Review};
use crate::memory::revise::conflicts;
use crate::model::{Channel, Episode, Role};
use crate::recall::Ask;
use crate::search::recalled::Recalled;
use crate::search::{Hit, briefing};
use crate::store::Selection;

/// How many characters of a result are shown at first.
const SPAN: usize = 320;

/// Without words, the newest.
pub fn search(view: &View) -> Result<Value> {
    if view.about().is_empty() {
        return whole(view, newest(view)?);
    }
    let plain = Ask::new(Some(view.about().into()), view.workspace.project.clone(), view.scope.clone());
    let (channels, filter) = (view.channels.clone(), view.filter.clone());
    let ask = Ask { limit: Some(view.wanted()), as_of: view.as_of, channels, filter, ..plain };
    let (hits, query) = (ask.hits(&view.workspace.config, view.store, &mut Vec::new())?, ask.parsed()?);
    let results = hits.iter().map(|hit| result(hit, gist::around(&hit.passage.text, &query.terms, SPAN)));
    let mut json = view.listing("results", results.collect());
    let has_a_word = |hit: &Hit| hit.evidence.coverage > 0.0;
    json["is_loose"] = (!query.terms.is_empty() && !hits.iter().any(has_a_word)).into();
    Ok(json)
}

/// Enough to fill the page with those that the filters admit, however many others lie before them.
fn newest(view: &View) -> Result<Vec<Episode>> {
    let mut selection = Selection { channels: view.channels.clone(), until: view.as_of, ..Selection::listed() };
    selection.limit = (!view.filter.narrows()).then_some(view.wanted());
    loop {
        let mut episodes = view.store.episodes(&view.scope, &selection)?;
        let is_all = selection.limit.is_none_or(|limit| episodes.len() < limit);
        episodes.retain(|episode| view.as_of.is_none() || episode.holds(view.as_of));
        if view.filter.narrows() {
            let admitted = review::admitted(view.store, &view.scope, episodes, &view.filter)?;
            return Ok(admitted.into_iter().map(|(episode, _)| episode).collect());
        }
        if is_all || episodes.len() >= view.wanted() {
            return Ok(episodes);
        }
        selection.limit = selection.limit.map(|limit| 4 * limit);
    }
}

pub fn written(view: &View) -> Result<Value> {
    let selection = Selection { channels: Channel::self_writes(), ..Selection::of(&[Role::Note]) };
    whole(view, view.store.episodes(&view.scope, &selection.first(view.wanted()))?)
}

pub fn stale(view: &View) -> Result<Value> {
    let mut json = whole(view, view.store.drifted(&view.scope)?)?;
    json["lines"] = json!(proofread::stale_lines(view.workspace, &view.scope)?);
    Ok(json)
}

/// Notes, unless a channel is named.
pub fn review(view: &View) -> Result<Value> {
    let review = Review {
        filter: view.filter.clone(),
        channels: view.channels.clone(),
        category: view.given("category").map(str::parse).transpose()?,
        state: view.given("state").map(str::parse).transpose()?,
        notes_only: view.channels.is_empty(),
        order: view.given("order").map(str::parse).transpose()?,
        limit: Some(view.wanted()),
    };
    Ok(view.listing("memories", review::list(view.workspace, &view.scope, &review)?))
}

fn whole(view: &View, episodes: Vec<Episode>) -> Result<Value> {
    let hits = episodes.into_iter().filter_map(|episode| briefing::whole(view.store, episode, 0.0).transpose());
    let hits = hits.take(view.wanted()).collect::<Result<Vec<_>>>()?;
    let results = hits.iter().map(|hit| result(hit, gist::around(&hit.passage.text, &[], SPAN)));
    Ok(view.listing("results", results.collect()))
}

fn result(hit: &Hit, span: String) -> Value {
    let mut json = json!(Recalled { span, ..Recalled::from(hit) });
    json["pinned"] = hit.episode.is_pin().into();
    json
}

/// The pairs of which one side has the words that are asked for.
pub fn conflicts(view: &View) -> Result<Value> {
    let words = view.about().trim().to_lowercase();
    let mut pairs = conflicts::all(view.workspace, &view.scope)?;
    pairs.retain(|pair| {
        [pair.standing.text(), &pair.claim.text].iter().any(|side| side.to_lowercase().contains(&words))
    });
    Ok(view.listing("conflicts", pairs))
}
