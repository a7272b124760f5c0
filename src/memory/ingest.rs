//! Stores the drafts that a source or an import yields, in batches, with their counts and cursors.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use serde::Serialize;

use super::workspace::Workspace;
use super::write::commit::{Outcome, Written};
use super::write::takeout;
use super::write::writer::{Prepared, Writer};
use crate::base::progress::Progress;
use crate::base::text;
use crate::lang::redact;
use crate::model::{Channel, Departure, Draft, Episode, Group, Role, Scope};
use crate::store::{Selection, explain};

/// Larger batches index faster, and keep other writers waiting longer.
const BATCH_PASSAGES: usize = 8000;

const BATCH_BYTES: usize = 6 << 20;

/// Every batch rewrites the end of each word's list, and those ends grow with the store. So from each of these
/// counts of batches on, a run makes them twice as large.
const LONG_RUNS: [usize; 2] = [2, 12];

const BATCH_EPISODES: usize = 2000;

const SHOWN: usize = 15;

#[derive(Default, Serialize)]
pub struct Report {
    pub added: usize,
    pub updated: usize,
    pub unchanged: usize,
    pub skipped: usize,
    pub failed: usize,
    /// Episodes whose item has left the source.
    pub removed: usize,
    pub dry_run: bool,
    /// What each filter dropped.
    pub dropped: BTreeMap<String, usize>,
    /// The first few that were added or updated.
    pub plan: Vec<Planned>,
    /// The first hundred.
    pub failures: Vec<String>,
    pub notices: Vec<String>,
}

impl std::fmt::Display for Report {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { added, updated, unchanged, skipped, failed, removed, dry_run, .. } = self;
        let removed = if *removed > 0 { format!(", {removed} removed") } else { String::new() };
        let opening = if *dry_run { "Dry run, nothing written: " } else { "" };
        write!(
            f,
            "{opening}{added} added, {updated} updated, {unchanged} unchanged, {skipped} skipped, {failed} \
             failed{removed}"
        )
    }
}

#[derive(Serialize)]
pub struct Planned {
    pub outcome: Outcome,
    pub name: String,
    pub group_id: Group,
    pub source: String,
}

/// One run of one source.
pub struct Ingest<'a> {
    pub workspace: &'a Workspace,
    pub writer: Writer<'a>,
    pub progress: &'a dyn Progress,
    pub group: Group,
    /// Reads everything again, whatever the cursors say.
    pub from_scratch: bool,
    pub code_entities: bool,
    pub report: Report,
    batch: Vec<Prepared>,
    batch_size: (usize, usize),
    batches: usize,
    /// The stored keys of everything that was offered.
    offered: HashSet<String>,
}

impl<'a> Ingest<'a> {
    pub fn new(
        workspace: &'a Workspace,
        group: Option<Group>,
        dry_run: bool,
        progress: &'a dyn Progress,
    ) -> Result<Self> {
        let group = group.unwrap_or_else(|| workspace.project.clone());
        workspace.store.check_reach(&group)?;
        Ok(Self {
            workspace,
            writer: workspace.writer()?,
            progress,
            group,
            from_scratch: false,
            code_entities: false,
            report: Report { dry_run, ..Report::default() },
            batch: Vec::new(),
            batches: 0,
            batch_size: (0, 0),
            offered: HashSet::new(),
        })
    }

    /// Takes an item. One that cannot be stored is reported and costs only itself; an error from
    /// here means that the store cannot be written at all.
    pub fn add(&mut self, draft: Draft) -> Result<()> {
        let label = text::headline(if draft.source.is_empty() { &draft.name } else { &draft.source }, 200);
        self.offered.extend(draft.key.as_deref().filter(|_| draft.collection.is_some()).map(Episode::key_for));
        let (bytes, destination) = (draft.content.bytes(), self.workspace.config.destination(&draft.group));
        let in_reach = self.writer.store.check_reach(&draft.group);
        match in_reach
            .and_then(|()| self.writer.prepare(Draft { destination, code_entities: self.code_entities, ..draft }))
        {
            Ok(prepared) => {
                self.batch_size = (self.batch_size.0 + prepared.passages(), self.batch_size.1 + bytes);
                self.batch.push(prepared);
            }
            Err(error) => self.fail(&label, &error),
        }
        if self.is_full(self.batch_size) || self.batch.len() >= BATCH_EPISODES { self.flush() } else { Ok(()) }
    }

    /// Commits what has been taken, so a run that is killed later does not do it again.
    pub fn flush(&mut self) -> Result<()> {
        let batch = std::mem::take(&mut self.batch);
        self.batch_size = (0, 0);
        if !batch.is_empty() {
            let written = self.in_store(|writer| {
                batch.into_iter().map(|prepared| writer.commit(prepared)).collect::<Result<Vec<_>>>()
            })?;
            written.into_iter().for_each(|written| self.count(written));
        }
        Ok(())
    }

    /// Runs `work` as one transaction, which a dry run undoes.
    pub fn in_store<T>(&self, work: impl FnOnce(&Writer) -> Result<T>) -> Result<T> {
        let store = self.writer.store;
        // Something may have been erased since the run began.
        let work = || work(&Writer::new(store)?);
        if self.report.dry_run { store.rehearse(work) } else { store.transaction(work) }
    }

    pub fn count(&mut self, written: Written) {
        let (outcome, episode) = match written {
            Written::Stored(outcome, episode) => (outcome, *episode),
            Written::Skipped(reason) => return self.skip(reason),
        };
        *match outcome {
            Outcome::Added => &mut self.report.added,
            Outcome::Updated => &mut self.report.updated,
            Outcome::Unchanged => &mut self.report.unchanged,
        } += 1;
        if outcome != Outcome::Unchanged && self.report.plan.len() < SHOWN {
            self.report.plan.push(Planned {
                outcome,
                name: episode.name,
                group_id: episode.group,
                source: episode.source,
            });
        }
    }

    /// Counts a whole episode that a filter dropped.
    pub fn skip(&mut self, reason: &str) {
        self.report.skipped += 1;
        self.dropped(reason, 1);
    }

    /// Whether so many passages and bytes make a batch. If so, it counts that batch as written.
    pub fn is_full(&mut self, (passages, bytes): (usize, usize)) -> bool {
        let scale = 1 << LONG_RUNS.iter().filter(|from| self.batches >= **from).count();
        let is_full = passages >= scale * BATCH_PASSAGES || bytes >= scale * BATCH_BYTES;
        self.batches += usize::from(is_full);
        is_full
    }

    /// Counts parts of episodes, such as messages, that a filter dropped.
    pub fn dropped(&mut self, reason: &str, count: usize) {
        if count > 0 {
            *self.report.dropped.entry(reason.to_owned()).or_default() += count;
        }
    }

    pub fn fail(&mut self, item: &str, error: &anyhow::Error) {
        self.report.failed += 1;
        if self.report.failures.len() < 100 {
            self.report.failures.push(text::headline(&redact::clean(&format!("{item}: {}", explain(error))), 600));
        }
    }

    /// Where an earlier run with the same `parts` got to, in this group.
    pub fn cursor(&self, channel: Channel, parts: &[&str]) -> Result<Option<String>> {
        let position = self.writer.store.cursor(&self.group, channel, &text::fingerprint(parts))?;
        Ok(position.filter(|_| !self.from_scratch))
    }

    /// Moves a cursor once all before it is stored. After any failure it stays where it is.
    pub fn advance(&mut self, channel: Channel, parts: &[&str], position: &str) -> Result<()> {
        if self.report.failed > 0 { Ok(()) } else { self.mark(channel, parts, position) }
    }

    /// Sets the cursor of one item, once that is stored.
    pub fn mark(&mut self, channel: Channel, parts: &[&str], position: &str) -> Result<()> {
        self.flush()?;
        self.in_store(|writer| writer.store.put_cursor(&self.group, channel, &text::fingerprint(parts), position))
    }

    /// Removes the items that this run did not offer and that `is_gone` confirms. That is told
    /// whether an item is of `collection`.
    pub fn remove_missing(
        &mut self,
        channel: Channel,
        collection: &str,
        is_gone: impl Fn(&Episode, bool) -> bool,
    ) -> Result<()> {
        self.flush()?;
        let selection = Selection { channels: vec![channel], ..Selection::of(&[Role::Document, Role::Note]) };
        let (mut missing, own) =
            (self.writer.store.episodes(&Scope::one(&self.group), &selection)?, Episode::key_for(collection));
        missing.retain(|episode| {
            !self.offered.contains(&episode.key)
                && episode.collection.as_ref().is_some_and(|collection| is_gone(episode, *collection == own))
        });
        self.report.removed += missing.len();
        self.in_store(|writer| {
            missing.iter().try_for_each(|episode| takeout::take_out(writer.store, episode, Departure::Removed))
        })
    }

    /// Runs a source. If it stops midway, what it had yielded is still stored.
    pub fn run(mut self, source: impl FnOnce(&mut Self) -> Result<()>) -> Result<Report> {
        let outcome = source(&mut self);
        self.progress.end();
        self.flush()?;
        let Report { added, updated, unchanged, dry_run, .. } = self.report;
        if !dry_run {
            self.workspace.wake_worker();
        }
        match outcome {
            Err(error) if added + updated + unchanged == 0 => return Err(error),
            Err(error) => self.fail("the run stopped early", &error),
            Ok(()) => {}
        }
        Ok(self.report)
    }
}

pub fn count_unchanged(ingest: &mut Ingest, known: Episode) {
    ingest.count(Written::Stored(Outcome::Unchanged, Box::new(known)));
}
