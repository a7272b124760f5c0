//! Finds what an id stands for.

use anyhow::{Context, Result};

use crate::model::{Episode, Passage, Scope};
use crate::store::Store;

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
