//! The pages about conversations: when each took place, and what it was told.

use anyhow::Result;
use serde_json::{Value, json};

use super::view::View;
use crate::memory::{heard, log, told};
use crate::search::target;
use crate::store::Injection;

pub fn conversations(view: &View) -> Result<Value> {
    let claims = view.store.claims()?;
    let with_folder = |entry: log::Entry| {
        let mut json = json!(entry);
        json["folder"] = json!(
            claims.iter().find(|claim| claim.group == entry.group_id && !claim.is_from_afar()).map(|claim| &claim.root)
        );
        json
    };
    let entries = log::conversations(view.workspace, &view.scope, &view.filter, view.wanted())?;
    Ok(view.listing("conversations", entries.into_iter().map(with_folder).collect()))
}

/// The conversations that were told anything, and the lines of the one in `session`, or else of the latest.
pub fn lines(view: &View) -> Result<Value> {
    let all = heard::conversations(view.workspace, &view.scope)?;
    let chosen = all.iter().find(|one| view.given("session").is_none_or(|session| one.session == session));
    let mut json = view.listing("conversations", all.iter().collect());
    let with_pin = |line: heard::Line| {
        let mut json = json!(line);
        json["pinned"] = target::find(view.store, &line.id).is_ok_and(|target| target.episode.is_pin()).into();
        json
    };
    let told = chosen.map_or(Ok(Vec::new()), |one| heard::of(view.workspace, &one.session))?;
    json["told"] = told.into_iter().map(with_pin).collect();
    json["chosen"] = json!(chosen);
    json["totals"] = json!({
        "conversations": all.len(),
        "lines": all.iter().map(|one| one.lines).sum::<usize>(),
        "characters": all.iter().map(|one| one.characters).sum::<usize>(),
    });
    Ok(json)
}

/// The latest answers of the hooks and the recall tool, as they are recorded.
pub fn injections(view: &View) -> Result<Value> {
    told::gather(&view.workspace.config.home, view.store)?;
    let describe = |injection: Injection| {
        let memories: Vec<_> = injection.ids.iter().map(|id| json!({"id": id, "name": view.name_of(id)})).collect();
        json!({
            "session": injection.session, "time": injection.moment.time(), "hook": injection.hook,
            "characters": injection.characters, "memories": memories,
        })
    };
    let limit = view.number("limit").map_or(300, |_| view.limit());
    let latest = view.store.injections(None, limit + 1)?;
    let truncated = latest.len() > limit;
    Ok(json!({"injections": latest.into_iter().take(limit).map(describe).collect::<Vec<_>>(), "truncated": truncated}))
}
