//! Turns the difference between a brief and its edited text into changes of the memory.

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;

use super::page::SECTIONS;
use crate::base::text;
use crate::lang::prose;
use crate::memory::revise::edit::{self, Edit, Note};
use crate::memory::workspace::Workspace;
use crate::model::{Category, Change, Group, Trust};
use crate::search::target::find;

#[derive(Serialize)]
#[serde(tag = "change", rename_all = "lowercase")]
pub enum Step {
    Add { section: &'static str, text: String },
    Correct { id: String, before: String, text: String },
    Move { id: String, section: &'static str, text: String },
    Archive { id: String, text: String },
}

/// A list item of the page.
struct Item {
    id: Option<String>,
    section: &'static str,
    text: String,
    /// The comment at its end, which may name a guard.
    labels: String,
}

impl Item {
    fn archived(self) -> Option<Step> {
        let labels = if self.labels.is_empty() { String::new() } else { format!(" ({})", self.labels) };
        Some(Step::Archive { id: self.id?, text: self.text + &labels })
    }
}

/// What it takes to get from the page that was opened to the one that was saved.
pub fn plan(opened: &str, saved: &str) -> Result<Vec<Step>> {
    ensure!(!saved.trim().is_empty(), "the page is empty, so nothing was changed: to archive a line, delete only that");
    let (mut before, mut steps) = (items(opened)?, Vec::new());
    for Item { id, section, text, .. } in items(saved)? {
        // A line that has only lost its id is the same line.
        let Some(id) = id.or_else(|| before.iter().find(|old| old.text == text)?.id.clone()) else {
            steps.extend((!text.is_empty()).then_some(Step::Add { section, text }));
            continue;
        };
        let at = before.iter().position(|old| old.id.as_ref() == Some(&id));
        let old = before.remove(
            at.with_context(|| format!("[{id}] is there twice, or was not on the page: give a new line no id"))?,
        );
        if text.is_empty() {
            steps.extend(old.archived());
            continue;
        }
        if section != old.section {
            steps.push(Step::Move { id: id.clone(), section, text: old.text.clone() });
        }
        if text != old.text {
            steps.push(Step::Correct { id, before: old.text, text });
        }
    }
    steps.extend(before.into_iter().filter_map(Item::archived));
    Ok(steps)
}

fn items(page: &str) -> Result<Vec<Item>> {
    let (mut items, mut section) = (Vec::<Item>::new(), "Notes");
    // An editor may have folded the line before.
    let mut goes_on = false;
    for (line, number) in page.lines().map(str::trim).zip(1..) {
        let level = prose::heading_level(line);
        let is_title = level == 1
            && (number == 1 || SECTIONS.iter().all(|(name, ..)| !name.eq_ignore_ascii_case(line[1..].trim())));
        if line.is_empty() || is_title || line.starts_with("<!--") || line == "-" {
            goes_on = false;
        } else if level > 0 {
            let name = line[level..].trim();
            let known = SECTIONS.iter().find(|(known, ..)| known.eq_ignore_ascii_case(name));
            let Some((known, ..)) = known else {
                bail!(
                    "line {number}: there is no section {name:?}: use one of {}",
                    SECTIONS.map(|(name, ..)| name).join(", ")
                )
            };
            (section, goes_on) = (known, false);
        } else if let Some(rest) = ["- ", "* ", "+ "].iter().find_map(|mark| line.strip_prefix(mark)) {
            let is_id = |(id, _): &(&str, &str)| id.len() == 10 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
            let named = rest.trim_start().strip_prefix('[').and_then(|rest| rest.split_once(']')).filter(is_id);
            items.push(Item {
                id: named.map(|(id, _)| id.into()),
                section,
                text: text::one_line(named.map_or(rest, |(_, text)| text)),
                labels: String::new(),
            });
            goes_on = true;
        } else if let Some(item) = items.last_mut().filter(|_| goes_on) {
            item.text = text::one_line(&format!("{} {line}", item.text));
        } else {
            bail!("line {number} is no list item: begin it with a dash and a space");
        }
    }
    for item in &mut items {
        if let Some((text, labels)) = item.text.strip_suffix("-->").and_then(|rest| rest.rsplit_once("<!--")) {
            (item.text, item.labels) = (text.trim().to_owned(), labels.trim().to_owned());
        }
    }
    Ok(items)
}

/// Makes all the changes, or none.
pub fn apply(workspace: &Workspace, project: &Group, steps: &[Step]) -> Result<()> {
    let store = &workspace.store;
    store.transaction(|| {
        for step in steps {
            match step {
                Step::Add { section, text } => {
                    let note = Note {
                        text: text.clone(),
                        group: Some(project.clone()),
                        category: category_of(section),
                        ..Note::default()
                    };
                    edit::remember(workspace, note)?;
                }
                Step::Correct { id, text, .. } => {
                    let old = find(store, id)?.episode;
                    ensure!(
                        old.trust <= workspace.actor.trust(),
                        "{id} is the user's own, so only they can correct it"
                    );
                    ensure!(
                        !store.body(&old)?.contains("```"),
                        "{id} has a code block, which one line would spoil: use `pbg update {id}`"
                    );
                    edit::correct(workspace, id, text.clone(), None)?;
                }
                Step::Archive { id, .. } => drop(edit::change(workspace, id, Edit::Archive, None)?),
                Step::Move { id, section, .. } => {
                    ensure!(workspace.actor.trust() == Trust::User, "only the user can move {id} to another section");
                    let mut note = find(store, id)?.episode;
                    note.category = category_of(section);
                    store.save_episode(&mut note)?;
                    store.log(&note, &Change::Updated)?;
                }
            }
        }
        Ok(())
    })
}

fn category_of(section: &str) -> Option<Category> {
    SECTIONS.iter().find(|(name, ..)| *name == section).and_then(|(_, categories, _)| categories[0])
}

impl std::fmt::Display for Step {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Add { section, text } => write!(f, "Add to {section}: {text}"),
            Self::Correct { id, before, text } => write!(f, "Correct {id}: {before}\n  to: {text}"),
            Self::Move { id, section, text } => write!(f, "Move {id} to {section}: {text}"),
            Self::Archive { id, text } => write!(f, "Archive {id}: {text}"),
        }
    }
}
