//! Writes the memory as JSON Lines that `import` restores exactly.

use std::io::Write;

use anyhow::Result;

use super::record::{FORMAT, Record, Stored};
use crate::base::text::named_enum;
use crate::model::{Channel, Episode, EpisodeRow, Role, Scope, join};
use crate::store::{Exclusions, Store};

named_enum!(Format, "an export format" {
    Jsonl = "jsonl",
    Markdown = "markdown",
    GraphMl = "graphml",
    Profile = "profile",
    Events = "events",
});

struct Lines<'a> {
    store: &'a Store,
    scope: &'a Scope,
    out: &'a mut dyn Write,
}

/// Writes one of the three formats that are JSON Lines. Returns how many episodes or events it wrote.
pub fn write(store: &Store, scope: &Scope, format: Format, out: &mut dyn Write) -> Result<usize> {
    let mut lines = Lines { store, scope, out };
    store.reading(|| match format {
        Format::Events => lines.events(),
        Format::Profile => lines.episodes(|episode| episode.channel == Channel::Profile),
        _ => lines.everything(),
    })
}

impl Lines<'_> {
    fn put(&mut self, record: Record) -> Result<()> {
        let mut line = serde_json::to_vec(&record)?;
        line.push(b'\n');
        Ok(self.out.write_all(&line)?)
    }

    fn everything(&mut self) -> Result<usize> {
        let (store, scope) = (self.store, self.scope);
        // What belongs to no group is left out of an export of some, which may be for someone else.
        let whole = matches!(scope, Scope::All);
        self.put(Record::Header { format: FORMAT, ends: true })?;
        // Every field is named, so that a new kind of exclusion cannot be left out of an export unnoticed.
        let Exclusions { erasures, tombstones, pauses, left_out, discarded } = store.exclusions()?;
        erasures.into_iter().filter(|_| whole).try_for_each(|erasure| self.put(Record::Erasure(erasure)))?;
        let episodes = self.episodes(|_| true)?;
        let id_at = |row: EpisodeRow| Ok::<_, anyhow::Error>(store.episode_at(scope, row)?.map(|episode| episode.id));
        for entity in store.entities(scope, usize::MAX)? {
            let memory_ids = store
                .mentions_of(&entity, usize::MAX)?
                .into_iter()
                .filter_map(|row| id_at(row).transpose())
                .collect::<Result<_>>()?;
            self.put(Record::Entity { entity, memory_ids })?;
        }
        store.each_episode(scope, |episode| self.attachments(&episode))?;
        for (group_id, mark) in tombstones.into_iter().filter(|(group, _)| scope.allows(group)) {
            self.put(Record::Tombstone { group_id, mark })?;
        }
        store.snapshots(scope)?.into_iter().try_for_each(|snapshot| self.put(Record::Snapshot(snapshot)))?;
        let mut marks = store.record_marks()?;
        for conversation in store.conversations(scope)? {
            let marks = marks.remove(&Some(conversation.session.clone())).unwrap_or_default();
            let folder = store.folder_of_session(&conversation.session)?;
            self.put(Record::Conversation { conversation, marks, folder })?;
        }
        for pause in pauses.into_iter().filter(|pause| pause.group.as_ref().map_or(whole, |group| scope.allows(group)))
        {
            self.put(Record::Pause(pause))?;
        }
        if whole {
            if !discarded.is_empty() {
                self.put(Record::Discarded { marks: discarded.iter().map(i64::to_string).collect() })?;
            }
            left_out.into_iter().try_for_each(|group_id| self.put(Record::LeftOut { group_id }))?;
            store.claims()?.into_iter().try_for_each(|claim| self.put(Record::Claim(claim)))?;
            store
                .clients()?
                .into_iter()
                .try_for_each(|(project, client)| self.put(Record::Client { project, client }))?;
            store
                .injections(None, i64::MAX as usize)?
                .into_iter()
                .try_for_each(|injection| self.put(Record::Injection(injection)))?;
        }
        self.events()?;
        self.put(Record::End)?;
        Ok(episodes)
    }

    fn episodes(&mut self, wanted: impl Fn(&Episode) -> bool) -> Result<usize> {
        let (store, mut count) = (self.store, 0);
        store.each_episode(self.scope, |episode| {
            if !wanted(&episode) {
                return Ok(());
            }
            count += usize::from(episode.role != Role::Fact);
            let passages = store.passages(&episode)?;
            let body = Some(store.body(&episode)?).filter(|body| *body != join(episode.kind, &passages));
            let (extracted, deliveries) = (store.extracted_up_to(&episode)?, store.deliveries_of(&episode)?);
            let anchors = if episode.role == Role::Document { store.anchors(&episode)? } else { Vec::new() };
            let (fix, made_of_turns) = (store.fix(&episode)?, store.is_made_of_turns(&episode)?);
            let guard = store.guard(&episode, true)?.or(store.guard(&episode, false)?);
            let stored = Stored { episode, passages, body, extracted, deliveries, anchors, fix, made_of_turns, guard };
            self.put(Record::Episode(Box::new(stored)))
        })?;
        Ok(count)
    }

    /// A memory's quotes and facts.
    fn attachments(&mut self, memory: &Episode) -> Result<()> {
        for support in self.store.supports_of(memory)? {
            let source = self.store.episode_at(self.scope, support.episode.unwrap_or_default())?;
            self.put(Record::Quote {
                memory_id: memory.id.clone(),
                episode_id: source.map(|source| source.id),
                serial: support.serial,
                quote: support.quote,
            })?;
        }
        self.store
            .facts_of(memory)?
            .into_iter()
            .try_for_each(|fact| self.put(Record::Fact { fact, memory_id: memory.id.clone() }))
    }

    fn events(&mut self) -> Result<usize> {
        let (mut after, mut count) = (0, 0);
        loop {
            let events = self.store.events(self.scope, after, 1000)?;
            let Some(last) = events.last() else { return Ok(count) };
            (after, count) = (last.number, count + events.len());
            events.into_iter().try_for_each(|event| self.put(Record::Event(event)))?;
        }
    }
}
