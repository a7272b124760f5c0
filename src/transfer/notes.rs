//! Reads folders of Markdown notes: Claude Code's own memory folders, and the vault that `export` writes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::arguments::AddMemory;
use crate::base::usage::require;
use crate::base::{files, input, text};
use crate::lang::front;
use crate::memory::Writer;
use crate::memory::builtin::auto;
use crate::memory::graph::entities::{self, Mention};
use crate::memory::ingest::{Ingest, count_unchanged};
use crate::memory::project::project_of_past;
use crate::model::{Channel, Draft, Episode, Group, Role, Scope, Trust};
use crate::store::Store;
use crate::transcript;

/// Beside a project's `memory`, Claude Code keeps a folder of tool output for each conversation.
fn is_conversation_folder(entry: &walkdir::DirEntry) -> bool {
    let project = files::folder_of(entry.path());
    // A project's folder is named after its path: `-home-ana-shop`, or `C--shop`.
    let is_project =
        project.file_name().is_some_and(|name| matches!(name.as_encoded_bytes(), [b'-', ..] | [_, b'-', b'-', ..]));
    entry.file_type().is_dir()
        && entry.file_name() != "memory"
        && is_project
        && files::folder_of(project).ends_with("projects")
}

/// Imports every page under `root`. With `one_group`, Claude Code's notes go to the run's group
/// instead of their own project.
pub fn read(ingest: &mut Ingest, root: &Path, one_group: bool) -> Result<()> {
    let visible = |entry: &walkdir::DirEntry| {
        let hidden = entry.file_name() != ".claude" && entry.file_name().as_encoded_bytes().starts_with(b".");
        entry.depth() == 0 || !(hidden || is_conversation_folder(entry))
    };
    let walk = walkdir::WalkDir::new(root).max_depth(8).sort_by_file_name().into_iter().filter_entry(visible).flatten();
    let pages: Vec<_> = walk
        .filter(|entry| entry.file_type().is_file() && files::has_extension(entry.path(), "md"))
        .map(walkdir::DirEntry::into_path)
        .collect();
    require!(!pages.is_empty(), "{} holds no Markdown notes: give a memory folder, or a file", root.display());
    let (mut projects, mut links) = (HashMap::<PathBuf, Option<Group>>::new(), Links::default());
    for path in pages {
        let folder = files::folder_of(&path);
        let project = projects
            .entry(folder.to_owned())
            .or_insert_with(|| project_of(ingest.writer.store, folder).filter(|_| !one_group));
        let group = project.clone().unwrap_or_else(|| ingest.group.clone());
        read_page(ingest, &path, &group, &mut links)
            .unwrap_or_else(|error| ingest.fail(&path.to_string_lossy(), &error));
    }
    ingest.flush()?;
    ingest.in_store(|writer| links.connect(writer))
}

/// A vault's entities, and the memories that their pages link to.
#[derive(Default)]
struct Links {
    /// Each with the names of those pages.
    entities: Vec<(Mention, Vec<String>)>,
    /// The group and key of each page's memory.
    pages: HashMap<String, (Group, String)>,
}

impl Links {
    fn connect(&self, writer: &Writer) -> Result<()> {
        for (mention, pages) in &self.entities {
            for (group, key) in pages.iter().filter_map(|page| self.pages.get(page)) {
                writer
                    .store
                    .episode_keyed(group, key)?
                    .map(|memory| entities::mention(writer, &memory, mention))
                    .transpose()?;
            }
        }
        Ok(())
    }
}

/// A memory folder lies beside its project's transcripts, which say where the project is. Once those have been
/// cleaned up, only the folder's name does.
fn project_of(store: &Store, folder: &Path) -> Option<Group> {
    let above = folder.parent().filter(|_| folder.ends_with("memory"))?;
    let beside = files::entries(above);
    let mut transcripts = beside.iter().filter(|file| files::has_extension(file, "jsonl"));
    if let Some(place) = transcripts.find_map(|file| transcript::read(file, None, Some(1 << 20), false).ok()??.folder) {
        return project_of_past(store, &place).ok();
    }

    let name = above.file_name().filter(|_| files::folder_of(above).ends_with("projects"))?.to_str()?;
    let claimed = store.claims().ok()?.into_iter().map(|claim| (claim.root, claim.group));
    let mut known = claimed.chain(store.past_folders().ok()?);
    if let Some((_, group)) = known.find(|(root, _)| hyphenated(dunce::simplified(root)) == name) {
        return Some(group);
    }
    match folder_called(name, above.ancestors().last()?) {
        Some(place) => project_of_past(store, &place).ok(),
        None => {
            Some(Group::from_name(name[name.ceil_char_boundary(name.len().saturating_sub(64))..].trim_matches('-')))
        }
    }
}

/// What Claude Code calls the project at a path.
fn hyphenated(path: &Path) -> String {
    path.to_string_lossy().replace(|c: char| !c.is_ascii_alphanumeric(), "-")
}

/// The folder at or below `top` that has this hyphenated name.
fn folder_called(name: &str, top: &Path) -> Option<PathBuf> {
    if hyphenated(top) == name {
        return Some(top.to_owned());
    }
    let leads_there = |folder: &PathBuf| format!("{name}-").starts_with(&format!("{}-", hyphenated(folder)));
    files::entries(top).into_iter().filter(leads_there).find_map(|folder| folder_called(name, &folder))
}

fn read_page(ingest: &mut Ingest, path: &Path, group: &Group, links: &mut Links) -> Result<()> {
    let text = input::read_text(path)?.context("it is not text: save it as UTF-8")?;
    let (front, body) = front::split(&text);
    let take = |name: &str| front.text(name);
    if take("pbg_entity").is_some() {
        let mut names =
            serde_json::from_str::<Vec<String>>(&take("aliases").unwrap_or_default()).unwrap_or_default().into_iter();
        let (name, kind) = (names.next().unwrap_or_default(), take("type").filter(|kind| kind != "null"));
        let pages = body.split("[[").skip(1).filter_map(|link| Some(link.split_once("]]")?.0.to_owned())).collect();
        links.entities.push((Mention { name, kind, aliases: names.collect(), ..Mention::default() }, pages));
        return Ok(());
    }
    let Some(id) = take("pbg_id") else {
        return auto::note_in(path, &text, group).map_or(Ok(()), |draft| ingest.add(draft));
    };
    let (external, mut body) = (take("trust").as_deref() == Some("external"), body.strip_suffix('\n').unwrap_or(body));
    if external {
        body = body
            .split_once("`text\n")
            .and_then(|(_, fenced)| fenced.rsplit_once("\n``"))
            .map_or(body, |(inside, _)| inside);
    }
    let store = ingest.writer.store;
    if let Some(known) = store.episode(&Scope::All, &id)? {
        if text::letters(&store.body(&known)?) == text::letters(body) {
            count_unchanged(ingest, known);
        } else {
            ingest.skip("pages that differ from their stored memory, which `pbg update` changes");
        }
        return Ok(());
    }
    let role = take("role");
    if take("state").is_some_and(|state| state != "current") || role.as_deref() == Some("fact") {
        ingest.skip("retired and derived memories, which only JSON Lines restore");
        return Ok(());
    }
    let arguments = AddMemory {
        name: take("name"),
        episode_body: body.into(),
        group_id: take("group_id"),
        source: take("kind"),
        source_description: take("source"),
        reference_time: take("time"),
        category: take("category"),
        branch: take("branch"),
    };
    let mut draft = arguments.draft(group)?;
    draft.importance = take("importance").and_then(|number| number.parse().ok()).unwrap_or(draft.importance);
    // With its key, a source finds its item again instead of storing it twice.
    if role.as_deref() == Some("document") && !draft.group.is_pins() {
        (draft.role, draft.key, draft.collection) = (Role::Document, take("pbg_key"), take("pbg_collection"));
        if let Some(key) = &draft.key
            && let Some(known) = store.episode_keyed(&draft.group, &Episode::key_for(key))?
        {
            count_unchanged(ingest, known);
            return Ok(());
        }
    }
    ensure!(draft.source != "pbg://profile" || draft.group.is_fleet(), "the profile belongs in fleet");
    let tags = take("tags").unwrap_or_default();
    let is_commit = draft.role == Role::Document
        && tags.split(|c: char| !c.is_alphanumeric()).any(|tag| tag == Channel::Git.as_str());
    let (channel, role) = match draft.channel {
        _ if draft.source == "pbg://profile" => (Channel::Profile, draft.role),
        Channel::Sessions => (Channel::Sessions, Role::Conversation),
        // A commit's link does not tell it from a note that cites it.
        _ if is_commit => (Channel::Git, draft.role),
        channel => (channel, draft.role),
    };
    let draft = Draft { channel, role, trust: if external { Trust::External } else { draft.trust }, ..draft };
    let key = ingest.writer.prepare(draft.clone())?.key().to_owned();
    links.pages.insert(path.file_stem().unwrap_or_default().to_string_lossy().into_owned(), (draft.group.clone(), key));
    ingest.add(draft)
}
