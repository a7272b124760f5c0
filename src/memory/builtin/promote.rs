//! Writes a memory into the project's CLAUDE.md, or into a rule file for some paths.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use crate::base::{files, text};
use crate::lang::front;
use crate::memory::workspace::Workspace;
use crate::model::{Category, Guard, Trust};
use crate::repository::checkout;
use crate::search::target::find;

const LONGEST: usize = 1500;

/// How many lines the diff shows before what is added.
const CONTEXT: usize = 3;

#[derive(Serialize)]
pub struct Promotion {
    pub file: PathBuf,
    /// Empty if the file says it already.
    pub diff: String,
    #[serde(skip)]
    addition: String,
}

pub fn plan(workspace: &Workspace, id: &str, globs: &[String], folder: &Path) -> Result<Promotion> {
    let store = &workspace.store;
    let memory = find(store, id)?.episode;
    ensure!(
        memory.role.is_statement() && memory.trust > Trust::External && !memory.is_handoff(),
        "{id} is a source's text, a handoff or a stranger's words: `pbg remember` it in your own words, and promote that"
    );
    ensure!(memory.stands(), "{id} no longer holds: `pbg why {id}` shows what replaced it");
    ensure!(
        store.scope_of(&workspace.project)?.allows(&memory.group),
        "{id} belongs to {}, and does not go into this project's files: run this in that project",
        memory.group
    );
    Guard::of(Vec::new(), globs.to_vec(), false)?;
    let words = store.body(&memory)?.trim().to_owned();
    ensure!(words.chars().count() <= LONGEST, "{id} is too long for one line of instructions: `pbg split {id}` first");
    let top = dunce::canonicalize(checkout::top_of(folder))?;
    let file = if globs.is_empty() { main_file(&top) } else { rule_file(&top, globs) };
    checkout::check_within(&top, &file)?;
    let before = if file.exists() {
        fs::read(&file).with_context(|| format!("cannot read {}", file.display()))?
    } else {
        Vec::new()
    };
    let before =
        String::from_utf8(before).ok().with_context(|| format!("{} is not UTF-8: save it as that", file.display()))?;
    let label = if memory.category == Some(Category::Rejected) { "Turned down: " } else { "" };
    let item = format!("- {label}{}", words.replace('\n', "\n  "));
    if item.lines().all(|own| before.lines().any(|line| text::letters(line) == text::letters(own))) {
        return Ok(Promotion { file, diff: String::new(), addition: String::new() });
    }

    let mut lines = Vec::new();
    if before.is_empty() && !globs.is_empty() {
        let listed = globs.iter().map(|glob| format!("  - {}", serde_json::json!(glob)));
        lines.extend(["---".into(), "paths:".into()].into_iter().chain(listed).chain(["---".into(), String::new()]));
    } else if before.lines().last().is_some_and(|last| !last.is_empty() && !last.starts_with("- ")) {
        lines.push(String::new());
    }
    lines.extend(item.lines().map(|line| line.trim_end().to_owned()));
    let ending = if before.contains("\r\n") { "\r\n" } else { "\n" };
    let opening = if before.is_empty() || before.ends_with('\n') { "" } else { ending };
    let diff = diff(&file.strip_prefix(&top)?.to_string_lossy(), &before, &lines);
    Ok(Promotion { file, diff, addition: format!("{opening}{}{ending}", lines.join(ending)) })
}

impl Promotion {
    /// It only appends, so an edit that was made since the diff is kept.
    pub fn apply(&self) -> Result<()> {
        let append = || {
            fs::create_dir_all(files::folder_of(&self.file))?;
            fs::File::options().create(true).append(true).open(&self.file)?.write_all(self.addition.as_bytes())
        };
        append().with_context(|| format!("cannot write {}", self.file.display()))
    }
}

/// A new CLAUDE.md would keep Claude Code from loading an AGENTS.md.
fn main_file(top: &Path) -> PathBuf {
    let mut known = ["CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md"].iter().map(|name| top.join(name));
    known.find(|file| file.exists()).unwrap_or_else(|| top.join("CLAUDE.md"))
}

/// The one that is for just these globs, or else a new one.
fn rule_file(top: &Path, globs: &[String]) -> PathBuf {
    let folder = top.join(".claude/rules");
    let is_for_them =
        |file: &PathBuf| fs::read_to_string(file).is_ok_and(|page| front::split(&page).0.list("paths") == globs);
    files::entries(&folder).into_iter().find(is_for_them).unwrap_or_else(|| {
        let name = text::slug(&globs[0]);
        let plain = folder.join(format!("{name}.md"));
        let hash = text::fingerprint(&[&globs.join("\n")]);
        if plain.exists() { folder.join(format!("{name}-{}.md", &hash[..6])) } else { plain }
    })
}

fn diff(name: &str, before: &str, added: &[String]) -> String {
    let all: Vec<_> = before.lines().collect();
    let first = all.len().saturating_sub(CONTEXT);
    let kept = all.len() - first;
    let mut diff = format!(
        "--- {name}\n+++ {name}\n@@ -{},{kept} +{},{} @@\n",
        first + kept.min(1),
        first + 1,
        kept + added.len()
    );
    diff.extend(all[first..].iter().map(|line| format!(" {line}\n")));
    diff.extend(added.iter().map(|line| format!("+{line}\n")));
    diff
}
