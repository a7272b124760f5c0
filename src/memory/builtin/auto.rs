//! Keeps the notes of Claude Code's auto memory as memories of their project.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};

use super::folder;
use crate::base::time::Time;
use crate::base::{files, input, text};
use crate::lang::{front, prose};
use crate::memory::ingest::Ingest;
use crate::model::{Category, Channel, Content, Draft, Group};

/// In bytes. A larger file is no note.
const LARGEST: u64 = 200_000;

/// Reads the files that have changed, and removes the notes of those that are gone.
pub fn follow(ingest: &mut Ingest, project_folder: &Path) -> Result<()> {
    let config = &ingest.workspace.config;
    // A repository must not point pbg at another project's notes, and a folder that all share is no one project's.
    let is_moved = config.claude_settings(project_folder).iter().any(|one| one["autoMemoryDirectory"].is_string());
    if is_moved || !config.settings.capture.auto_memory || ingest.group.is_reserved() {
        return Ok(());
    }
    let root = folder::memory_folder(config, project_folder);
    let is_note = |file: &PathBuf| {
        files::has_extension(file, "md")
            && file.symlink_metadata().is_ok_and(|found| found.is_file() && found.len() <= LARGEST)
    };
    let pages: Vec<_> = files::entries(&root).into_iter().filter(is_note).collect();
    let (collection, stamp) = (root.to_string_lossy(), files::stamp(&pages));
    let read = ingest.cursor(Channel::AutoMemory, &[&collection])?;
    if read.as_ref().map_or(pages.is_empty(), |read| *read == stamp) {
        return Ok(());
    }
    for path in &pages {
        let Some(page) = input::read_text(path)? else {
            ingest.fail(&path.to_string_lossy(), &anyhow!("it is no text, so it was not read: save it again as UTF-8"));
            continue;
        };
        if let Some(draft) = note_in(path, &page, &ingest.group) {
            ingest.add(Draft { channel: Channel::AutoMemory, collection: Some(collection.to_string()), ..draft })?;
        }
    }
    ingest.remove_missing(Channel::AutoMemory, &collection, |_, is_own| is_own)?;
    ingest.advance(Channel::AutoMemory, &[&collection], &stamp)
}

/// `None` if the page says nothing.
pub fn note_in(path: &Path, page: &str, group: &Group) -> Option<Draft> {
    let (front, body) = front::split(page);
    let own = if path.ends_with("MEMORY.md") { without_pointers(body) } else { body.to_owned() };
    let description =
        front.text("description").filter(|description| !text::letters(&own).contains(&text::letters(description)));
    let body = description.into_iter().chain([own]).collect::<Vec<_>>().join("\n\n").trim().to_owned();
    if body.is_empty() {
        return None;
    }
    let category = match front.inner("metadata", "type").or_else(|| front.text("type")).as_deref() {
        Some("feedback" | "user") => Some(Category::Preference),
        Some("project") => Some(Category::Decision),
        Some("reference") => Some(Category::Howto),
        _ => None,
    };
    let name =
        front.text("name").unwrap_or_else(|| path.file_stem().unwrap_or_default().to_string_lossy().into_owned());
    let source = format!("file://{}", path.display());
    let draft = Draft::new(group.clone(), name, &source, Content::Body(body));
    Some(Draft { key: Some(source), category, time: files::modified(path).unwrap_or_else(Time::now), ..draft })
}

/// `MEMORY.md` without the lines that only point at another note, and the headings that this leaves empty.
fn without_pointers(index: &str) -> String {
    let points = |line: &str| {
        let item = line.trim_start_matches([' ', '-', '*', '+']);
        item.starts_with('[')
            && item.split_once(')').is_some_and(|(link, _)| link.contains("](") && link.ends_with(".md"))
    };
    let (mut kept, mut fenced, mut said) = (Vec::<&str>::new(), false, 0);
    for line in index.lines() {
        fenced ^= line.trim_start().starts_with("```");
        let level = prose::heading_level(line);
        if !fenced && level > 0 {
            let emptied = (said..kept.len()).find(|at| prose::heading_level(kept[*at]) >= level);
            kept.truncate(emptied.unwrap_or(kept.len()));
            kept.push(line);
        } else if fenced || !points(line) {
            kept.push(line);
            said = if line.trim().is_empty() { said } else { kept.len() };
        }
    }
    kept[..said].join("\n")
}
