//! The write path for an episode that was exported, and so has its ids and passages already.

use anyhow::Result;

use super::commit::{Outcome, Written};
use super::writer::Writer;
use super::{standing, tombstones};
use crate::base::text;
use crate::model::{Cause, Change, Episode, Passage, Scope, Standing, State, join};

impl Writer<'_> {
    /// Stores an exported episode under its own ids. Of two versions, the one changed last stays.
    pub fn restore(&self, mut episode: Episode, mut passages: Vec<Passage>, body: Option<String>) -> Result<Written> {
        let store = self.store;
        let known = store.episode(&Scope::All, &episode.id)?.or(store.episode_keyed(&episode.group, &episode.key)?);
        // Only the user lifts a guard, so a file can neither change its rule nor replace it.
        let guarded: Vec<_> = store.guards(&Scope::All, true)?.into_iter().map(|(rule, _)| rule.id).collect();
        if let Some(rule) = known.as_ref().filter(|known| guarded.contains(&known.id)) {
            return Ok(Written::Stored(Outcome::Unchanged, Box::new(rule.clone())));
        }
        episode.standing.replaces.retain(|id| !guarded.contains(id));
        for passage in &mut passages {
            [&mut passage.text]
                .into_iter()
                .chain(&mut passage.speaker)
                .chain(&mut passage.link)
                .for_each(|text| *text = self.clean(text));
            passage.branch = self.clean_branch(passage.branch.take());
        }
        let thinned = self.leave_out_erased(&mut passages)
            | tombstones::leave_out_forgotten(store, &episode.group, &episode.key, &mut passages)?;
        let body = body
            .filter(|body| !thinned && !self.holds_erased(body))
            .map_or_else(|| join(episode.kind, &passages), |body| self.clean(&body));
        (episode.name, episode.source, episode.hash) =
            (self.clean_label(&episode.name), self.clean_label(&episode.source), text::sha256(&body));
        episode.branch = self.clean_branch(episode.branch);
        let buried =
            store.is_buried(&episode.group, &episode.key)? || tombstones::was_forgotten(store, &episode.group, &body)?;
        let Standing { lineage, replaces, state, invalid_at, .. } = episode.standing.clone();
        let trust = episode.trust;
        let (outcome, mut stored) = match known {
            Some(known)
                if known.hash == episode.hash
                    || known.updated >= episode.updated
                    || known.trust > episode.trust
                    || passages.is_empty() =>
            {
                (Outcome::Unchanged, known)
            }
            Some(known) => {
                let mut revised =
                    Episode { name: episode.name, source: episode.source, time: episode.time, ..known.clone() };
                self.revise(
                    &known,
                    &mut revised,
                    passages.into_iter().map(|passage| Passage { serial: 0, ..passage }).collect(),
                    Some(&body),
                )?;
                (Outcome::Updated, revised)
            }
            None if buried || passages.is_empty() => return Ok(Written::Skipped("it was forgotten or erased")),
            None => {
                self.insert(&mut episode, passages, &body)?;
                (Outcome::Added, episode)
            }
        };
        let restored_here = || {
            let changes = store.changes_of(&stored)?;
            anyhow::Ok(changes.iter().any(|change| matches!(change, Change::Became(State::Current, _))))
        };
        if (state, stored.standing.state) == (State::Expired, State::Current)
            && trust >= stored.trust
            && !restored_here()?
        {
            standing::set(store, &mut stored, state, invalid_at, Cause::Asked)?;
        }
        // A correction made elsewhere retires the memory here too.
        if let Some(lineage) = lineage {
            let joins = stored.standing.lineage.is_none();
            if joins {
                (stored.standing.lineage, stored.standing.replaces) = (Some(lineage.clone()), replaces);
                store.save_episode(&mut stored)?;
            }
            let members = store.lineage(&Scope::All, &lineage)?;
            if members.iter().filter(|member| member.standing.state == State::Current).count() > 1 {
                standing::settle(store, &lineage)?;
            }
        }
        Ok(Written::Stored(outcome, Box::new(stored)))
    }
}
