//! Writes memories into the checkout, or lets a server have them. It commits nothing.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;

use super::team::page::{self, FOLDER, Page};
use crate::base::{files, text};
use crate::lang::terms;
use crate::memory::brief::Brief;
use crate::memory::workspace::Workspace;
use crate::memory::write::outbox;
use crate::model::{Category, Change, Channel, Episode, Trust};
use crate::repository::checkout::{self, Checkout};
use crate::search::lineage;
use crate::search::target::find;

/// In bytes.
const LONGEST: usize = 16_000;

#[derive(Serialize)]
pub struct Shared {
    pub id: String,
    pub text: String,
    /// From the top of the checkout.
    pub path: String,
    #[serde(skip)]
    content: String,
}

pub struct Sharing<'a> {
    workspace: &'a Workspace,
    top: PathBuf,
    /// The files that are there, each with the id in it.
    known: Vec<(PathBuf, Page)>,
}

impl<'a> Sharing<'a> {
    pub fn at(workspace: &'a Workspace, folder: &Path) -> Result<Self> {
        ensure!(Checkout::around(folder).is_some(), "this folder is in no git checkout: run this in the project");
        let top = dunce::canonicalize(checkout::top_of(folder))?;
        let known = page::files_in(&top)
            .into_iter()
            .filter_map(|file| Page::read(&file).ok().map(|page| (file, page)))
            .collect();
        Ok(Self { workspace, top, known })
    }

    /// The lines of the brief that may be shared, and are not yet.
    pub fn proposals(&self) -> Result<Vec<Shared>> {
        let brief = Brief::of(self.workspace, &self.workspace.project)?;
        let mut all = Vec::new();
        for line in brief.sections.iter().flat_map(|section| &section.lines) {
            let is_there = self.known.iter().any(|(_, page)| page.id.as_ref() == Some(&line.id));
            let category = find(&self.workspace.store, &line.id)?.episode.category;
            let is_of_oneself = terms::has_any(&line.text, "i me my");
            let is_for_a_team = category.map_or(!is_of_oneself, |category| category != Category::Open);
            all.extend(self.plan(&line.id, false).ok().filter(|_| !is_there && is_for_a_team));
        }
        Ok(all)
    }

    /// `is_teams` is the user's word that a preference is the team's rule, and no personal one.
    pub fn plan(&self, id: &str, is_teams: bool) -> Result<Shared> {
        let Workspace { store, project, actor, .. } = self.workspace;
        let target = find(store, id)?;
        let memory = &target.episode;
        check(id, memory)?;
        let is_pinned_turn = store.changes_of(memory)?.iter().any(|change| matches!(change, Change::PinnedFor(_)));
        ensure!(
            !is_pinned_turn,
            "{id} is a turn, which is never shared: `pbg remember` what it settled, and share that"
        );
        ensure!(!memory.shared, "{id} came from a teammate, and so is shared already");
        ensure!(
            memory.group == *project,
            "{id} belongs to {}: only this project's memories go into its repository",
            memory.group
        );
        ensure!(
            !self.workspace.config.is_local(project),
            "{project} is kept to this machine: `pbg scope --no-local` ends that"
        );
        let is_personal = memory.category == Some(Category::Preference) || memory.is_users_rule();
        ensure!(
            !is_personal || (is_teams && actor.trust() == Trust::User),
            "{id} is a personal preference or pin. If it is the team's rule, the user says so with --team"
        );
        let text = store.body(memory)?.trim().to_owned();
        ensure!(text.len() <= LONGEST, "{id} is too long to share: `pbg split {id}` first");
        // A correction takes the place of what it replaced, so that it shows as an edit.
        let history = lineage::history(store, memory)?;
        let is_replaced = |page: &Page| {
            history.iter().any(|one| page.id.as_ref() == Some(&one.id) && (one.row == memory.row || !one.stands()))
        };
        let file = match self.known.iter().find(|(_, page)| is_replaced(page)) {
            Some((file, _)) => file.clone(),
            None => self.top.join(FOLDER).join(format!("{}-{}.md", text::slug(&memory.name), &memory.id[..6])),
        };
        checkout::check_within(&self.top, &file)?;
        let page = Page {
            id: Some(memory.id.clone()),
            category: memory.category,
            date: Some(memory.time),
            guard: store.guard(memory, true)?,
            text,
        };
        Ok(Shared {
            id: memory.id.clone(),
            path: page::path_from(&self.top, &file),
            content: page.written(),
            text: page.text,
        })
    }

    pub fn write(&self, shared: &Shared) -> Result<()> {
        let file = self.top.join(&shared.path);
        let write = || fs::create_dir_all(files::folder_of(&file)).and_then(|()| fs::write(&file, &shared.content));
        write().with_context(|| format!("cannot write {}", file.display()))
    }
}

fn check(id: &str, memory: &Episode) -> Result<()> {
    if !memory.role.is_statement()
        || memory.retells()
        || memory.category.is_some_and(Category::stays_here)
        || memory.channel == Channel::Sessions
    {
        bail!(
            "{id} is a turn, a handoff, a fix or a source's text, which is never shared: `pbg remember` what it settled, and share that"
        );
    }
    ensure!(memory.channel != Channel::Profile, "{id} is part of your profile, which is never shared");
    ensure!(
        memory.trust > Trust::External,
        "{id} is from mail, chat or a ticket: `pbg remember` it in your own words, and share that"
    );
    ensure!(memory.stands(), "{id} no longer holds: `pbg why {id}` shows what replaced it");
    Ok(())
}

/// Lets the team's server have a preference or a pin, and those who read this store through `pbg serve`.
pub fn publish(workspace: &Workspace, id: &str) -> Result<Episode> {
    let Workspace { config, store, actor, .. } = workspace;
    ensure!(actor.trust() == Trust::User, "only the user can share with a server: run this in a terminal");
    let memory = find(store, id)?.episode;
    check(id, &memory)?;
    ensure!(
        !memory.is_never_sent(),
        "{id} was read from a file, and never goes to a server: `pbg remember` it, and share that"
    );
    ensure!(
        !config.is_local(&memory.group),
        "{} is kept to this machine: `pbg scope --no-local` ends that",
        memory.group
    );
    outbox::publish(store, &memory)?;
    config.destination(&memory.group).iter().try_for_each(|destination| outbox::send(store, &memory, destination))?;
    Ok(memory)
}
