//! Holds a project's instruction files against the memory and against git. It only lists what it finds.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::instructions::{Instructions, Statement};
use crate::base::time::Time;
use crate::base::{files, text};
use crate::lang::{prose, similar};
use crate::memory::code::named;
use crate::memory::story::Shown;
use crate::memory::workspace::Workspace;
use crate::model::{Change, Channel, Group, Role, Scope};
use crate::repository::checkout;
use crate::repository::git::Git;
use crate::store::Selection;

/// How many of the latest notes are compared.
const MOST_NOTES: usize = 2000;

/// How far back a removal is looked for, and for how many names.
const COMMITS: &str = "--max-count=500";
const MOST_MISSING: usize = 30;

const PROSE: [&str; 3] = [".md", ".rst", ".txt"];

/// A line of an instruction file, with the fields that a memory would have.
#[derive(Serialize)]
pub struct Line {
    /// A hash of its text.
    pub id: String,
    /// Its file and number.
    pub name: String,
    pub source: String,
    pub time: Time,
    pub text: String,
}

pub struct Contradiction {
    pub line: Line,
    pub memory: Shown,
}

#[derive(Serialize)]
pub struct StaleLine {
    #[serde(flatten)]
    pub line: Line,
    /// The file or symbol that is gone.
    pub removed: String,
}

impl Line {
    fn of(instructions: &Instructions, statement: &Statement, top: &Path) -> Self {
        let file = &instructions.files[statement.file];
        Self {
            id: format!("line-{}", &text::fingerprint(&[&statement.text])[..6]),
            name: format!("{}:{}", file.strip_prefix(top).unwrap_or(file).display(), statement.line),
            source: format!("file://{}", file.display()),
            time: files::modified(file).unwrap_or_default(),
            text: crate::lang::redact::clean(&statement.text),
        }
    }
}

/// The projects of a scope that have a checkout on this machine.
fn checkouts(workspace: &Workspace, scope: &Scope) -> Result<Vec<(Group, PathBuf)>> {
    let here = workspace.config.place(None).folder;
    let mut all = vec![(workspace.project.clone(), checkout::top_of(&here).to_owned())];
    for claim in workspace.store.claims()?.into_iter().filter(|claim| claim.root.is_dir()) {
        if all.iter().all(|(group, _)| *group != claim.group) {
            all.push((claim.group, claim.root));
        }
    }
    all.retain(|(group, _)| scope.allows(group) && workspace.store.is_in_reach(group));
    Ok(all)
}

/// The notes that seem to go against a line, unless the user has said that both hold.
pub fn contradictions(workspace: &Workspace, scope: &Scope) -> Result<Vec<Contradiction>> {
    let (store, mut found) = (&workspace.store, Vec::<Contradiction>::new());
    for (project, top) in checkouts(workspace, scope)? {
        let instructions = Instructions::all(&workspace.config, &top);
        let lines: Vec<_> = instructions.statements.iter().map(|one| (one, similar::subjects(&one.text))).collect();
        let wanted = Selection::of(&[Role::Note]).first(if lines.is_empty() { 0 } else { MOST_NOTES });
        for note in store.episodes(&store.scope_of(&project)?, &wanted)? {
            // Auto memory's index is made of its own notes.
            if !note.stands() || note.retells() || note.channel == Channel::AutoMemory {
                continue;
            }
            let body = store.body(&note)?;
            let against = prose::sentences(&body).into_iter().find_map(|(from, to)| {
                let (sentence, subjects) = (&body[from..to], similar::subjects(&body[from..to]));
                let near = lines.iter().filter(|(_, own)| !own.is_disjoint(&subjects) || subjects.is_empty());
                near.map(|(line, _)| *line).find(|line| similar::seems_opposed(&line.text, sentence))
            });
            let Some(line) = against.map(|statement| Line::of(&instructions, statement, &top)) else { continue };
            let is_listed = found.iter().any(|one| one.memory.id == note.id && one.line.id == line.id);
            if !is_listed && !store.changes_of(&note)?.contains(&Change::Reconciled(line.id.clone())) {
                found.push(Contradiction { line, memory: Shown::whole(store, note)? });
            }
        }
    }
    Ok(found)
}

/// The lines that name a file or a symbol which git shows to have been there, and to be gone.
pub fn stale_lines(workspace: &Workspace, scope: &Scope) -> Result<Vec<StaleLine>> {
    let mut found = Vec::new();
    for (_, top) in checkouts(workspace, scope)? {
        let instructions = Instructions::all(&workspace.config, &top);
        // The user's own files are for every project, so this one's code says nothing of them.
        let is_own = |file: &Path| file.starts_with(&top) || file.ends_with("MEMORY.md");
        let statements: Vec<_> =
            instructions.statements.iter().filter(|one| is_own(&instructions.files[one.file])).collect();
        let git = (!statements.is_empty()).then(|| Git::if_any(&workspace.config.environment, &top)).flatten();
        let Some(git) = git else { continue };
        let gone = removed_names(&git, &statements)?;
        for statement in statements {
            let mut names = named::files(&statement.text).into_iter().chain(named::symbols(&statement.text));
            let removed = names.find(|name| gone.contains(name) && !named::tells_of_removal(&statement.text, name));
            found.extend(
                removed.map(|name| StaleLine { line: Line::of(&instructions, statement, &top), removed: name.into() }),
            );
        }
    }
    Ok(found)
}

fn removed_names<'a>(git: &Git, statements: &[&'a Statement]) -> Result<Vec<&'a str>> {
    let lists = |listing: &str, name: &str| listing.split(['\0', '\n']).any(|path| named::is_same_file(path, name));
    let commits = git.ask(["rev-list", COMMITS, &git.head])? + "\n";
    let log = [
        "log",
        "--stdin",
        "--no-walk",
        "--no-renames",
        "--no-ext-diff",
        "--no-textconv",
        "--format=",
        "--name-only",
        "-z",
    ];
    let present = git.ask(["ls-files", "-z", "--cached", "--others", "--exclude-standard"])?;
    let deleted = git.feed(log.iter().chain(&["--diff-filter=D"]), &commits)?;
    let mut gone: Vec<_> = statements.iter().flat_map(|one| named::files(&one.text)).collect();
    gone.retain(|name| lists(&deleted, name) && !lists(&present, name) && !git.top.join(name).exists());

    let symbols: std::collections::BTreeSet<_> = statements.iter().flat_map(|one| named::symbols(&one.text)).collect();
    if symbols.is_empty() {
        return Ok(gone);
    }
    let is_code = |path: &str| !path.is_empty() && !PROSE.iter().any(|ending| path.ends_with(ending));
    let patterns: String = symbols.iter().map(|symbol| format!("{symbol}\n")).collect();
    let uses =
        git.feed(["grep", "-I", "-o", "-z", "-w", "-F", "-f", "-", "--no-line-number", "--no-column"], &patterns)?;
    let uses = uses.lines().filter_map(|line| line.split_once('\0'));
    let used: foldhash::HashSet<_> = uses.filter(|(path, _)| is_code(path)).map(|(_, symbol)| symbol).collect();
    for symbol in symbols.into_iter().filter(|symbol| !used.contains(symbol)).take(MOST_MISSING) {
        let changed = git.feed(log.iter().chain(&["-S", symbol]), &commits)?;
        gone.extend(changed.split(['\0', '\n']).any(is_code).then_some(symbol));
    }
    Ok(gone)
}
