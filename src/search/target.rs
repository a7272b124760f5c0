//! Finds what an id stands for.

use anyhow::{Context, Result, bail};

use super::hit::Hit;
use crate::base::text;
use crate::model::{Episode, Passage, Role, Scope, session_in};
use crate::store::Store;

/// How much of a session id stands for it.
const SHORTEST_SESSION: usize = 8;

/// A whole episode, or one passage of it.
#[derive(Clone)]
pub struct Target {
    pub episode: Episode,
    pub passage: Option<Passage>,
}

impl Target {
    pub fn id(&self) -> String {
        self.passage.as_ref().map_or_else(|| self.episode.id.clone(), |passage| self.episode.passage_id(passage.serial))
    }

    /// The fact that carries the state of this passage, once that has been changed.
    pub fn statement(&self, store: &Store) -> Result<Option<Episode>> {
        let is_own = |(memory, quote): &(Episode, String)| {
            memory.role == Role::Fact && self.passage.as_ref().is_some_and(|passage| passage.text == *quote)
        };
        Ok(self.derived(store)?.into_iter().find(is_own).map(|(memory, _)| memory))
    }

    /// The memories that rest on this passage, each with its quote.
    pub fn derived(&self, store: &Store) -> Result<Vec<(Episode, String)>> {
        let hit = self.passage.clone().map(|passage| Hit::unasked(self.episode.clone(), passage, 0.0));
        hit.map_or(Ok(Vec::new()), |hit| hit.derived(store))
    }

    pub fn text(&self, store: &Store) -> Result<String> {
        self.passage.as_ref().map_or_else(|| store.body(&self.episode), |passage| Ok(passage.text.clone()))
    }
}

/// Takes any id that pbg shows, with or without its brackets. An id names one thing in the whole
/// store, so whoever has it may use it from any project.
pub fn find(store: &Store, id: &str) -> Result<Target> {
    let bare = id.trim().trim_matches(['[', ']']);
    let (episode, serial) = bare.split_once('.').map_or((bare, None), |(episode, serial)| (episode, Some(serial)));
    let missing = || format!("there is no memory with the id {id:?}: `pbg recall` and `pbg list` show ids");
    let episode = match store.fact(episode)? {
        Some(edge) => store.episode_at(&Scope::All, edge.memory)?,
        None => store.episode(&Scope::All, episode)?,
    };
    let episode = episode.with_context(missing)?;
    let passage = match serial {
        Some(serial) => Some(store.passage_numbered(&episode, serial.parse().unwrap_or(0))?.with_context(missing)?),
        None => None,
    };
    Ok(Target { episode, passage })
}

/// Takes an id, or any citation that pbg prints. It is for reading: a citation can stand for more than was meant.
pub fn cited(store: &Store, citation: &str) -> Result<Target> {
    let citation = citation.trim();
    let missing = match find(store, citation) {
        Ok(target) => return Ok(target),
        Err(error) => error,
    };
    if let Some((row, serial)) = store.passage_linked(citation)?
        && let Some(episode) = store.episode_at(&Scope::All, row)?
    {
        return Ok(Target { passage: store.passage_numbered(&episode, serial)?, episode });
    }
    let session = session_in(citation).or(Some(citation).filter(|bare| bare.len() >= SHORTEST_SESSION));
    let mut found = session.map_or(Ok(Vec::new()), |session| store.conversations_beginning(session))?;
    if found.iter().any(|one| one.session.as_deref() == session) {
        found.retain(|one| one.session.as_deref() == session);
    } else if found.is_empty() {
        found = store.episodes_from(citation)?;
    }
    match found.len() {
        0 if citation.contains(':') => {
            bail!("nothing stored has the citation {citation:?}: `pbg recall` and `pbg list` show ids")
        }
        0 => Err(missing),
        1 => Ok(Target { episode: found.remove(0), passage: None }),
        several => {
            let named: Vec<_> =
                found.iter().take(8).map(|one| format!("{} ({})", one.id, text::headline(&one.name, 40))).collect();
            bail!("{several} memories have that citation. Give the id of one, such as {}", named.join(", "))
        }
    }
}
