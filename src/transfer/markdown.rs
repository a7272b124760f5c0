//! Folders of Markdown notes: the vault that `export` writes for Obsidian, and Claude Code's own
//! memory folders.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::arguments::AddMemory;
use crate::capture::transcript;
use crate::memory::graph::Entity;
use crate::memory::{Channel, Draft, Episode, Role, Trust, lineage};
use crate::scope::{Group, Scope, project_of_past};
use crate::sources::Ingest;
use crate::store::Store;
use crate::usage::require;
use crate::{files, input, text};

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

/// A page's top-level properties, and the text after them.
fn split(text: &str) -> (HashMap<&str, String>, &str) {
    let Some((head, body)) = text.strip_prefix("---\n").and_then(|rest| rest.split_once("\n---")) else {
        return (HashMap::new(), text);
    };
    let value =
        |value: &str| serde_json::from_str(value).unwrap_or_else(|_| value.trim().trim_matches('\'').to_owned());
    let properties = head.lines().filter_map(|line| line.split_once(':')).map(|(name, rest)| (name, value(rest)));
    (properties.collect(), body.split_once('\n').map_or("", |(_, body)| body))
}

/// Imports every page under `root`. With `one_group`, Claude Code's notes go to the run's group
/// instead of their own project.
pub fn read(ingest: &mut Ingest, root: &Path, one_group: bool) -> Result<()> {
    let visible = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || entry.file_name() == ".claude" || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let walk = walkdir::WalkDir::new(root).max_depth(8).sort_by_file_name().into_iter().filter_entry(visible).flatten();
    let pages: Vec<_> = walk
        .filter(|entry| entry.file_type().is_file() && files::has_extension(entry.path(), "md"))
        .map(walkdir::DirEntry::into_path)
        .collect();
    require!(!pages.is_empty(), "{} holds no Markdown notes: give a memory folder, or a file", root.display());
    let mut projects = HashMap::<PathBuf, Option<Group>>::new();
    for path in pages {
        let folder = files::folder_of(&path);
        let project = projects
            .entry(folder.to_owned())
            .or_insert_with(|| project_of(ingest.writer.store, folder).filter(|_| !one_group));
        let group = project.clone().unwrap_or_else(|| ingest.group.clone());
        read_page(ingest, &path, &group).unwrap_or_else(|error| ingest.fail(&path.to_string_lossy(), &error));
    }
    Ok(())
}

/// A memory folder lies beside its project's transcripts, which say where the project is.
fn project_of(store: &Store, folder: &Path) -> Option<Group> {
    let beside = files::entries(folder.parent().filter(|_| folder.ends_with("memory"))?);
    let mut transcripts = beside.iter().filter(|file| files::has_extension(file, "jsonl"));
    project_of_past(
        store,
        &transcripts.find_map(|file| transcript::read(file, None, Some(1 << 20), false).ok()??.folder)?,
    )
    .ok()
}

fn read_page(ingest: &mut Ingest, path: &Path, group: &Group) -> Result<()> {
    let text = input::read_text(path)?.context("it is not text")?;
    let (mut properties, body) = split(&text);
    let mut take = |name: &str| properties.remove(name).filter(|value| !value.is_empty());
    if take("pbg_entity").is_some() {
        return Ok(());
    }
    let Some(id) = take("pbg_id") else {
        // The index points at the other notes, a line each. Only its other lines say anything.
        let points = |line: &str| path.ends_with("MEMORY.md") && (line.contains(".md)") || line.starts_with('#'));
        let own = body.lines().filter(|line| !points(line)).collect::<Vec<_>>().join("\n");
        let body = take("description").into_iter().chain([own]).collect::<Vec<_>>().join("\n\n");
        let (name, source) = (
            take("name").or_else(|| Some(path.file_stem()?.to_string_lossy().into_owned())),
            format!("file://{}", path.display()),
        );
        let time = files::modified(path).map(String::from);
        let note = AddMemory {
            name,
            episode_body: body.trim().into(),
            group_id: None,
            source: None,
            source_description: Some(source.clone()),
            reference_time: time,
        };
        return if body.trim().is_empty() {
            Ok(())
        } else {
            ingest.add(Draft { key: Some(source), ..note.draft(group)? })
        };
    };
    if super::import::is_known(ingest, Some(&id))? {
        return Ok(());
    }
    if take("state").is_some_and(|state| state != "current") || take("role").as_deref() == Some("fact") {
        ingest.skip("retired and derived memories, which only JSON Lines restore");
        return Ok(());
    }
    let (external, mut body) = (take("trust").as_deref() == Some("external"), body.strip_suffix('\n').unwrap_or(body));
    if external {
        body = body
            .split_once("`text\n")
            .and_then(|(_, fenced)| fenced.rsplit_once("\n``"))
            .map_or(body, |(inside, _)| inside);
    }
    let arguments = AddMemory {
        name: take("name"),
        episode_body: body.into(),
        group_id: take("group_id"),
        source: take("kind"),
        source_description: take("source"),
        reference_time: take("time"),
    };
    let draft = arguments.draft(group)?;
    ensure!(draft.source != "pbg://profile" || draft.group.is_fleet(), "the profile belongs in fleet");
    let (channel, role) = match draft.channel {
        _ if draft.source == "pbg://profile" => (Channel::Profile, draft.role),
        Channel::Sessions => (Channel::Sessions, Role::Conversation),
        channel => (channel, draft.role),
    };
    ingest.add(Draft { channel, role, trust: if external { Trust::External } else { draft.trust }, ..draft })
}
