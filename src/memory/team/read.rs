//! Keeps the shared files of a project's checkouts as its memories. Each version of a file is a memory of its own, so two
//! worktrees can have different ones.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::page::{self, FOLDER, Page};
use crate::base::files;
use crate::base::time::Time;
use crate::lang::similar;
use crate::memory::ingest::Ingest;
use crate::model::{Change, Channel, Content, Draft, Episode, Scope, Trust};
use crate::repository::checkout::{self, Checkout};

/// Whether the checkout around `folder` has the very version of the file that a memory was read from.
pub fn is_checked_out(memory: &Episode, folder: &Path) -> bool {
    Page::read(&checkout::top_of(folder).join(&memory.source)).is_ok_and(|page| page.key(&memory.source) == memory.key)
}

/// Reads the files if any has changed, and removes the memories of those that no checkout has.
pub fn follow(ingest: &mut Ingest, folder: &Path) -> Result<()> {
    if ingest.group.is_reserved() {
        return Ok(());
    }
    let pages: Vec<(PathBuf, Vec<PathBuf>)> =
        tops(ingest, folder)?.into_iter().map(|top| (top.clone(), page::files_in(&top))).collect();
    let all: Vec<_> = pages.iter().flat_map(|(_, files)| files.clone()).collect();
    let stamp = files::stamp(&all);
    if ingest.cursor(Channel::Repository, &[FOLDER])?.map_or(all.is_empty(), |read| read == stamp) {
        return Ok(());
    }
    let mut read = Vec::new();
    for (top, file) in pages.iter().flat_map(|(top, files)| files.iter().map(move |file| (top, file))) {
        let path = page::path_from(top, file);
        match Page::read(file) {
            Ok(page) if page.text.is_empty() || is_own(ingest, &page)? => {}
            Ok(page) => {
                let mut draft = draft(ingest, &page, &path, file);
                // An edit leaves the date as it was, and is later than what was shared all the same.
                let original =
                    ingest.writer.store.episode(&Scope::one(&ingest.group), page.id.as_deref().unwrap_or(""))?;
                draft.time = original.map_or(draft.time, |original| draft.time.max(original.time.plus(1)));
                ingest.add(draft)?;
                read.push((page.key(&path), page));
            }
            Err(error) => ingest.fail(&path, &error),
        }
    }
    ingest.remove_missing(Channel::Repository, FOLDER, |_, _| true)?;
    ingest.in_store(|writer| {
        for (key, page) in &read {
            let Some(memory) = writer.store.episode_keyed(&ingest.group, key)?.filter(Episode::stands) else {
                continue;
            };
            writer.store.put_guard(&memory, false, page.guard.as_ref().filter(|guard| writer.may_store(guard)))?;
            // A teammate has edited what the user shared.
            let original = writer.store.episode(&Scope::one(&ingest.group), page.id.as_deref().unwrap_or(""))?;
            if let Some(flag) =
                original.filter(|original| !original.shared).map(|original| Change::Flagged(original.id))
                && !writer.store.changes_of(&memory)?.contains(&flag)
            {
                writer.store.log(&memory, &flag)?;
            }
        }
        Ok(())
    })?;
    ingest.mark(Channel::Repository, &[FOLDER], &stamp)
}

/// The top folders of the project's checkouts and worktrees.
fn tops(ingest: &Ingest, folder: &Path) -> Result<BTreeSet<PathBuf>> {
    let mut tops = vec![checkout::top_of(folder).to_owned()];
    for claim in
        ingest.writer.store.claims()?.into_iter().filter(|claim| claim.group == ingest.group && !claim.is_from_afar())
    {
        tops.extend(Checkout::worktrees(&claim.root));
        tops.push(claim.root);
    }
    Ok(tops.iter().filter_map(|top| dunce::canonicalize(top).ok()).collect())
}

/// Whether it only repeats the memory on this machine that it was made of.
fn is_own(ingest: &Ingest, page: &Page) -> Result<bool> {
    let store = ingest.writer.store;
    let Some(own) = store.episode(&store.scope_of(&ingest.group)?, page.id.as_deref().unwrap_or(""))? else {
        return Ok(false);
    };
    Ok(!own.shared && similar::is_same_text(&store.body(&own)?, &page.text))
}

fn draft(ingest: &Ingest, page: &Page, path: &str, file: &Path) -> Draft {
    Draft {
        key: Some(page.key(path)),
        channel: Channel::Repository,
        trust: Trust::Agent,
        shared: true,
        session: None,
        category: page.category,
        collection: Some(FOLDER.into()),
        time: page.date.or(files::modified(file)).map_or_else(Time::now, |time| time.min(Time::now())),
        ..Draft::new(ingest.group.clone(), "", path, Content::Body(page.text.clone()))
    }
}

/// The shared files of the checkout around `folder` whose text or id fits.
pub fn files_with(folder: &Path, fits: impl Fn(&str, &str) -> bool) -> Vec<PathBuf> {
    let mut files = page::files_in(checkout::top_of(folder));
    files.retain(|file| Page::read(file).is_ok_and(|page| fits(&page.text, page.id.as_deref().unwrap_or(""))));
    files
}
