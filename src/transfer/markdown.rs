//! Writes the memory as a vault of Markdown pages for Obsidian.

use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use crate::base::usage::require;
use crate::base::{files, text};
use crate::model::{Entity, Episode, Group, Role, Scope, Trust};
use crate::search::lineage;
use crate::store::Store;

/// A name that every file system takes and a wikilink can hold. The id keeps it unique.
fn page_name(name: &str, id: &str) -> String {
    let plain: String = name.chars().map(|c| if c.is_alphanumeric() || "-_,'".contains(c) { c } else { ' ' }).collect();
    format!("{} {id}", text::cut(&text::one_line(&plain), 50).trim_end()).trim_start().to_owned()
}

fn link(name: &str, id: &str) -> String {
    format!("[[{}]]", page_name(name, id))
}

/// JSON is also YAML, which keeps any text a plain value.
fn page(properties: &Value, body: &str) -> String {
    let given =
        properties.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null() && **value != json!([]));
    format!("---\n{}---\n{body}\n", given.map(|(name, value)| format!("{name}: {value}\n")).collect::<String>())
}

/// Writes a page for each episode and entity. Returns how many episodes that is.
pub fn write(store: &Store, scope: &Scope, vault: &Path) -> Result<usize> {
    require!(
        files::entries(vault).is_empty(),
        "{} is not empty: name a new folder, so that no outdated page stays in it",
        vault.display()
    );
    files::create_private_dir(vault)?;
    let mut count = 0;
    let put = |group: &Group, folder: &str, name: String, content: String| {
        files::publish(&vault.join(group.as_str()).join(folder).join(format!("{name}.md")), content.as_bytes())
    };
    store.reading(|| {
        store.each_episode(scope, |episode| {
            count += usize::from(episode.role != Role::Fact);
            put(
                &episode.group,
                episode.channel.as_str(),
                page_name(&episode.name, &episode.id),
                episode_page(store, scope, &episode)?,
            )
        })?;
        for entity in store.entities(scope, usize::MAX)? {
            put(&entity.group, "entities", page_name(&entity.name, &entity.id), entity_page(store, scope, &entity)?)?;
        }
        Ok(())
    })?;
    Ok(count)
}

fn episode_page(store: &Store, scope: &Scope, episode: &Episode) -> Result<String> {
    let mut body = store.body(episode)?;
    // A stranger's markup could load pictures from their server when the page is opened.
    if episode.trust == Trust::External {
        let fence = "`".repeat(body.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
        body = format!("{fence}text\n{body}\n{fence}");
    }
    let entities: Vec<_> = store.entities_in(episode)?.iter().map(|entity| link(&entity.name, &entity.id)).collect();
    let versions = lineage::history(store, episode)?
        .into_iter()
        .filter(|other| other.row != episode.row && scope.allows(&other.group));
    let versions: Vec<_> = versions.map(|other| link(&other.name, &other.id)).collect();
    let properties = json!({
        "pbg_id": episode.id, "name": episode.name, "group_id": episode.group, "source": episode.source, "time": episode.time,
        "kind": episode.kind, "role": episode.role, "trust": episode.trust, "state": episode.standing.state,
        "importance": episode.importance,
        "category": episode.category, "branch": episode.branch, "pbg_key": episode.key, "pbg_collection": episode.collection,
        "invalid_at": episode.standing.invalid_at, "tags": [episode.channel], "entities": entities, "versions": versions,
    });
    Ok(page(&properties, &body))
}

fn entity_page(store: &Store, scope: &Scope, entity: &Entity) -> Result<String> {
    let mut lines = Vec::new();
    for row in store.mentions_of(entity, usize::MAX)? {
        lines.extend(
            store
                .episode_at(scope, row)?
                .map(|memory| format!("- {} {}", memory.time.date(), link(&memory.name, &memory.id))),
        );
    }
    lines.sort();
    let aliases = [std::slice::from_ref(&entity.name), &entity.aliases].concat();
    Ok(page(&json!({"pbg_entity": entity.id, "type": entity.kind, "aliases": aliases}), &lines.join("\n")))
}
