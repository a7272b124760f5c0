//! Gives a stored episode new passages.

use std::collections::HashMap;

use anyhow::{Result, ensure};

use super::outbox::replace_copies;
use super::takeout;
use super::writer::Writer;
use crate::base::text;
use crate::base::time::Time;
use crate::model::{Change, Episode, Passage, PassageKey, Role, Scope, join};
use crate::search::index;
use crate::store::Totals;

/// How many passages a name may come from.
pub const OPENING: usize = 60;

/// A name made of a passage's words must not outlive them. `None` if it can stay.
pub fn new_name(role: Role, name: &str, old: &[Passage], new: &[Passage]) -> Option<String> {
    let gives_name =
        |passage: &Passage| text::one_line(text::cut(&passage.text, 400)).starts_with(name.trim_end_matches('…'));
    let is_outlived = match role {
        // Its name may be from anywhere in its opening, and has lost its Markdown.
        Role::Conversation => {
            let is_cut =
                old.iter().take(OPENING).any(|old| new.iter().take(2 * OPENING).all(|new| new.text != old.text));
            is_cut && new.iter().take(OPENING).all(|new| !text::letters(&new.text).contains(&text::letters(name)))
        }
        _ => old.iter().take(8).any(gives_name) && !new.iter().take(8).any(gives_name),
    };
    is_outlived.then(|| text::headline(new.first().map_or("", |first| &first.text), 60))
}

impl Writer<'_> {
    /// Gives a stored episode new passages, which must be clean already. Those that stay keep
    /// their ids, and what was extracted from those that go, goes with them.
    pub fn revise(
        &self,
        before: &Episode,
        episode: &mut Episode,
        mut passages: Vec<Passage>,
        body: Option<&str>,
    ) -> Result<()> {
        let store = self.store;
        let old = store.passages(before)?;
        if let Some(name) =
            new_name(episode.role, &episode.name, &old, &passages).filter(|_| before.name == episode.name)
        {
            episode.name = name;
            self.rename_facts_of(before)?;
        }
        let indexed_alike = (&before.name, &before.group) == (&episode.name, &episode.group);
        let same = |(a, b): &(&Passage, &Passage)| (&a.speaker, &a.link, &a.text) == (&b.speaker, &b.link, &b.text);
        let kept = if indexed_alike { old.iter().zip(&passages).take_while(same).count() } else { 0 };
        let mut serials: HashMap<_, Vec<u32>> = HashMap::new();
        for passage in old[kept..].iter().rev() {
            index::remove(store, before, passage)?;
            serials.entry(&passage.text).or_default().push(passage.serial);
        }
        let first_free = old[..kept].last().map_or(0, |last| last.position + 1);
        ensure!(
            first_free as usize + passages.len() - kept < PassageKey::POSITIONS as usize,
            "the episode has over a million passages"
        );
        for (passage, position) in passages[kept..].iter_mut().zip(first_free..) {
            passage.position = position;
            let reused = serials.get_mut(&passage.text).and_then(Vec::pop);
            passage.serial = reused.unwrap_or(passage.serial);
            if passage.serial == 0 {
                episode.serials += 1;
                passage.serial = episode.serials;
            }
            index::add(store, episode, passage)?;
        }
        let joined = join(episode.kind, &passages);
        store.put_body(episode, body.filter(|body| *body != joined))?;
        episode.hash = text::sha256(body.unwrap_or(&joined));
        episode.updated = Time::now();
        store.save_episode(episode)?;
        if kept < old.len() {
            takeout::recheck_quotes(self.store, episode)?;
        }
        // A conversation grows with every turn, and its new turns leave only when the user shares them.
        if before.hash != episode.hash && (episode.role != Role::Conversation || kept < old.len()) {
            replace_copies(self.store, before)?;
            store.log(episode, &Change::Updated)?;
        }
        Ok(())
    }

    /// Makes a stored episode exactly what it is in another store, serials and all. The passages must be clean already.
    pub fn overwrite(
        &self,
        before: &Episode,
        episode: &mut Episode,
        mut passages: Vec<Passage>,
        body: Option<&str>,
    ) -> Result<()> {
        let store = self.store;
        let old = store.passages(before)?;
        let is_same = |(a, b): &(&Passage, &Passage)| **a == Passage { position: a.position, ..(*b).clone() };
        let indexed_alike =
            before.group == episode.group && (before.name == episode.name || episode.role == Role::Conversation);
        let kept = if indexed_alike { old.iter().zip(&passages).take_while(is_same).count() } else { 0 };
        old[kept..].iter().rev().try_for_each(|passage| index::remove(store, before, passage))?;
        if before.group != episode.group {
            store.tally(&before.group, Totals { episodes: -1, ..Totals::default() });
            store.tally(&episode.group, Totals { episodes: 1, ..Totals::default() });
        }
        let first_free = old[..kept].last().map_or(0, |last| last.position + 1);
        for (passage, position) in passages[kept..].iter_mut().zip(first_free..) {
            passage.position = position;
            index::add(store, episode, passage)?;
        }
        let joined = join(episode.kind, &passages);
        store.put_body(episode, body.filter(|body| *body != joined))?;
        episode.hash = text::sha256(body.unwrap_or(&joined));
        store.save_episode(episode)?;
        if kept < old.len() {
            takeout::recheck_quotes(store, episode)?;
            replace_copies(store, before)?;
        }
        Ok(())
    }

    /// Names the facts that bear an episode's name by their own words instead.
    fn rename_facts_of(&self, episode: &Episode) -> Result<()> {
        for support in self.store.supports_from(episode, None)? {
            let fact = self.store.episode_at(&Scope::All, support.memory)?;
            let Some(fact) = fact.filter(|fact| fact.role == Role::Fact && fact.name == episode.name) else { continue };
            let body = self.store.body(&fact)?;
            let mut renamed = Episode { name: text::headline(&body, 60), ..fact.clone() };
            self.revise(&fact, &mut renamed, self.store.passages(&fact)?, Some(&body))?;
        }
        Ok(())
    }
}
