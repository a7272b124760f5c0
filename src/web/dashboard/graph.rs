//! The pages of the graph: the picture, one entity, and the timeline.

use anyhow::Result;
use serde_json::{Value, json};

use super::view::View;
use crate::base::text;
use crate::memory::graph::walk;
use crate::model::{Entity, Fact, Role};
use crate::search::lineage;
use crate::store::Selection;

const FIRST_NODES: usize = 25;

const FIRST_FACTS: usize = 200;

/// The entities of the name that was typed. If that is only part of one: the likeliest, and the other matches.
fn meant(view: &View) -> Result<(Vec<Entity>, Vec<Entity>)> {
    walk::called(view.store, &view.scope, view.about()).map(|found| (found, Vec::new())).or_else(|error| {
        let mut others = walk::resembling(view.store, &view.scope, view.about())?;
        if others.is_empty() { Err(error) } else { Ok((vec![others.remove(0)], others)) }
    })
}

/// One entity with its neighbours, or the most mentioned ones with the edges among them.
pub fn picture(view: &View) -> Result<Value> {
    let total = view.store.count_entities(&view.scope)?;
    let mut json = if view.about().is_empty() {
        let limit = view.number("limit").map_or(FIRST_NODES, |_| view.limit());
        let mut json = json!(walk::among(view.store, known(view, limit)?, view.as_of)?);
        json["next"] = json!(View::after(limit).filter(|_| total > limit));
        json
    } else {
        let (found, others) = meant(view)?;
        let mut json = json!(walk::around(view.store, found, 1, view.as_of)?);
        json["matches"] = json!(others);
        json
    };
    json["total"] = total.into();
    Ok(json)
}

/// The most mentioned entities, without those that nothing had mentioned by the day that is asked for.
fn known(view: &View, limit: usize) -> Result<Vec<Entity>> {
    let mut entities = Vec::new();
    for entity in view.store.entities(&view.scope, limit)? {
        if view.as_of.map_or(Ok(true), |day| view.store.was_mentioned_by(&entity, day))? {
            entities.push(entity);
        }
    }
    Ok(entities)
}

pub fn entity(view: &View) -> Result<Value> {
    let ((found, others), limit) = (meant(view)?, view.number("limit").map_or(FIRST_FACTS, |_| view.limit()));
    let described = walk::about_all(view.store, found, view.as_of, limit)?;
    let mut json = json!(described);
    (json["matches"], json["next"]) = (json!(others), json!(View::after(limit).filter(|_| described.truncated)));
    Ok(json)
}

/// The newest statements, and the earlier versions of each.
pub fn timeline(view: &View) -> Result<Value> {
    let mut newest =
        view.store.episodes(&view.scope, &Selection::of(&[Role::Note, Role::Fact]).first(view.wanted()))?;
    let truncated = newest.len() > view.limit();
    newest.truncate(view.limit());
    let (mut spans, mut seen) = (Vec::new(), foldhash::HashSet::default());
    for newest in newest {
        let versions = lineage::history(view.store, &newest)?.into_iter().rev();
        for memory in versions.filter(|memory| view.scope.allows(&memory.group) && seen.insert(memory.row)) {
            let text = text::headline(&view.store.body(&memory)?, 300);
            spans.push(walk::Stated::new(Fact::statement(&memory), memory, text));
        }
    }
    Ok(json!({"facts": spans, "truncated": truncated, "next": View::after(view.limit()).filter(|_| truncated)}))
}
