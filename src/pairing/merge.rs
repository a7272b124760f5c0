//! Joins another machine's version of a memory with the one that is stored here.

use anyhow::Result;

use super::ledger::TEXT;
use super::names::Names;
use super::record::{Gains, Memory, PARTS, Place, Text};
use super::{sources, turns, view};
use crate::base::text;
use crate::base::time::Time;
use crate::memory::Writer;
use crate::memory::remove::forget;
use crate::memory::write::{outbox, takeout, tombstones};
use crate::model::{Change, Departure, Episode, EpisodeRow, Passage, Role, Scope, Standing, State, join};

pub struct Merge<'a> {
    pub writer: &'a Writer<'a>,
    pub names: &'a Names<'a>,
    /// Which of their parts win.
    pub is_newer: [bool; PARTS],
    /// The id by which their quotes name it.
    pub awaited_as: &'a str,
}

impl Merge<'_> {
    /// Says whether their version holds text that was forgotten or erased.
    pub fn take(&self, id: &str, theirs: Memory) -> Result<bool> {
        let store = self.writer.store;
        let known = store.episode(&Scope::All, id)?;
        let Memory { text, place, retired, replaces, guard, muted, gains } = theirs;
        let [_, new_place, new_state, new_links, new_guard, new_mutes] = self.is_newer;
        let mut episode = known.clone().unwrap_or_else(|| blank(id, &text, &place, &gains));
        // Two memories cannot have one key in a group, so such a move is undone on the other side.
        if new_place && store.episode_keyed(&place.group, &place.key)?.is_none_or(|holder| holder.id == id) {
            (episode.group, episode.key) = (place.group, place.key);
            (episode.trust, episode.pinned, episode.shared) = (place.trust, place.is_pinned, false);
        }
        if store.is_buried(&episode.group, &episode.key)? {
            known.iter().try_for_each(|known| forget::forget_as_elsewhere(self.writer, known))?;
            return Ok(true);
        }
        let (is_stored, is_suspect) = self.put_text(known.as_ref(), &mut episode, text)?;
        if !is_stored {
            return Ok(is_suspect);
        }

        let standing = &mut episode.standing;
        if new_state && (retired.is_some() || matches!(standing.state, State::Expired | State::Archived)) {
            (standing.state, standing.invalid_at) = retired.unwrap_or((State::Current, None));
            standing.expired_at = standing.invalid_at.map(|_| Time::now());
        }
        if new_links {
            standing.lineage = standing.lineage.take().or((!replaces.is_empty()).then(|| id.to_owned()));
            standing.replaces = replaces;
        }
        standing.confidence = standing.confidence.max(gains.confidence);
        standing.confirmed = standing.confirmed.max(gains.confirmed);
        episode.importance = episode.importance.max(gains.importance);
        episode.updated = episode.updated.max(gains.updated);
        store.save_episode(&mut episode)?;
        outbox::follow_state(store, &episode)?;
        if new_guard {
            store.put_guard(&episode, true, guard.filter(|guard| self.writer.may_store(guard)).as_ref())?;
        }
        if new_mutes && (known.is_some() || !muted.is_empty()) {
            self.mute(&episode, &muted)?;
        }
        sources::add(self.writer, self.names, &episode, gains)?;
        sources::serve_awaiting(store, &episode, self.awaited_as)?;
        Ok(is_suspect)
    }

    /// Returns whether anything is left of it, and whether their text had to be thinned.
    fn put_text(&self, known: Option<&Episode>, episode: &mut Episode, mut theirs: Text) -> Result<(bool, bool)> {
        let (writer, store) = (self.writer, self.writer.store);
        let is_thinned = self.clean(episode, &mut theirs)?;
        let Some(known) = known else {
            if theirs.passages.is_empty() {
                return Ok((false, is_thinned));
            }
            let passages = describe(episode, &mut theirs);
            let body = theirs.body.take().unwrap_or_else(|| join(episode.kind, &passages));
            episode.hash = text::sha256(&body);
            writer.insert(episode, passages, &body)?;
            return self.put_kinds(episode, &theirs).map(|()| (true, is_thinned));
        };
        if !self.is_newer[TEXT] && known.role != Role::Conversation && known.group == episode.group {
            return Ok((true, is_thinned));
        }
        let mut ours = view::memory(store, known)?.text;
        let held: Vec<_> = ours.passages.iter().map(|(passage, _)| passage.serial).collect();
        let had_removed = self.leave_out_removed(episode, &mut ours)?;
        let (mut text, other) = if self.is_newer[TEXT] { (theirs, ours) } else { (ours, theirs) };
        if known.role == Role::Conversation {
            turns::join(store, episode, &mut text, other)?;
        }
        if had_removed {
            store.note_traces(false)?;
            for serial in held.into_iter().filter(|serial| text.passages.iter().all(|(kept, _)| kept.serial != *serial))
            {
                forget::bury_derived(writer, known, Some(serial), Departure::Forgotten)?;
            }
            takeout::drop_retellings(store, known, Departure::Forgotten)?;
        }
        if text.passages.is_empty() {
            return takeout::take_out(store, known, Departure::Removed).map(|()| (false, is_thinned));
        }
        if known.group != episode.group {
            store.disconnect(known)?;
            outbox::withdraw_copies(store, known)?;
        }
        let passages = describe(episode, &mut text);
        writer.overwrite(known, episode, passages, text.body.as_deref())?;
        self.put_kinds(episode, &text).map(|()| (true, is_thinned))
    }

    /// The other machine may run a release that masks less. Says whether anything had to be left out.
    fn clean(&self, episode: &Episode, text: &mut Text) -> Result<bool> {
        let writer = self.writer;
        for (passage, _) in &mut text.passages {
            passage.text = writer.clean(&passage.text);
            passage.branch = writer.clean_branch(passage.branch.take());
        }
        text.body = text.body.as_deref().map(|body| writer.clean(body));
        let is_named_by_erased = writer.holds_erased(&text.name) || writer.holds_erased(&text.source);
        (text.name, text.source) = (writer.clean_label(&text.name), writer.clean_label(&text.source));
        text.branch = writer.clean_branch(text.branch.take());
        let is_thinned = self.leave_out_removed(episode, text)? || is_named_by_erased;
        if text.role.is_statement() && is_named_by_erased {
            text.passages.clear();
        }
        Ok(is_thinned)
    }

    fn leave_out_removed(&self, episode: &Episode, text: &mut Text) -> Result<bool> {
        let before = text.passages.len();
        text.edit_passages(|passages| {
            self.writer.leave_out_erased(passages);
            tombstones::leave_out_forgotten(self.writer.store, &episode.group, &episode.key, passages).map(drop)
        })?;
        let is_thinned = text.passages.len() < before;
        text.body.take_if(|body| is_thinned || self.writer.holds_erased(body));
        Ok(is_thinned)
    }

    fn put_kinds(&self, episode: &Episode, text: &Text) -> Result<()> {
        let store = self.writer.store;
        if episode.role != Role::Note {
            return Ok(());
        }
        store.note_handoff(episode, text.is_made_of_turns)?;
        // Only its text has been cleaned, so the parts must say no more than that.
        let body = store.body(episode)?;
        text.fix.iter().filter(|fix| fix.sentence() == body).try_for_each(|fix| store.put_fix(episode, fix))
    }

    fn mute(&self, episode: &Episode, wanted: &[String]) -> Result<()> {
        let store = self.writer.store;
        let now = view::memory(store, episode)?.muted;
        for suffix in wanted.iter().filter(|suffix| !now.contains(suffix)) {
            store.log(episode, &Change::Muted(format!("{}{suffix}", episode.id)))?;
        }
        for suffix in now.iter().filter(|suffix| !wanted.contains(suffix)) {
            store.log(episode, &Change::Unmuted(format!("{}{suffix}", episode.id)))?;
        }
        Ok(())
    }
}

/// Gives an episode what a text says of it, and returns the passages.
fn describe(episode: &mut Episode, text: &mut Text) -> Vec<Passage> {
    episode.name.clone_from(&text.name);
    if view::without_path(&episode.source) != text.source {
        episode.source.clone_from(&text.source);
    }
    episode.session.clone_from(&text.session);
    episode.collection.clone_from(&text.collection);
    episode.branch.clone_from(&text.branch);
    (episode.kind, episode.channel, episode.role, episode.category) =
        (text.kind, text.channel, text.role, text.category);
    (episode.time, episode.code_entities, episode.serials) = (text.time, text.code_entities, text.serials);
    text.take_passages()
}

/// An episode that is not stored yet, and still lacks its text.
fn blank(id: &str, text: &Text, place: &Place, gains: &Gains) -> Episode {
    Episode {
        row: EpisodeRow::UNSTORED,
        id: id.to_owned(),
        group: place.group.clone(),
        key: place.key.clone(),
        name: String::new(),
        source: String::new(),
        kind: text.kind,
        channel: text.channel,
        trust: place.trust,
        role: text.role,
        hash: String::new(),
        time: text.time,
        created: gains.created,
        updated: gains.updated,
        importance: gains.importance,
        serials: 0,
        session: None,
        collection: None,
        shared: false,
        code_entities: false,
        category: None,
        branch: None,
        drift: None,
        pinned: place.is_pinned,
        standing: Standing {
            state: State::Current,
            lineage: None,
            replaces: Vec::new(),
            invalid_at: None,
            expired_at: None,
            confidence: gains.confidence,
            confirmed: gains.confirmed,
            used: None,
        },
    }
}
