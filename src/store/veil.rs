//! Hides what must stay on this machine from a caller on another. It works where episodes and entities
//! are read, so no tool can forget to ask.

use anyhow::Result;

use super::connection::Store;
use crate::model::{Entity, Episode, Group, Scope};

/// How many of an entity's memories are looked through for one that may be seen.
const MENTIONS: usize = 200;

impl Store {
    /// Draws the veil, given the groups that never leave this machine. `None` lifts it.
    pub fn veil(&self, local_groups: Option<Vec<Group>>) {
        self.veil.replace(local_groups);
    }

    pub(super) fn is_veiled(&self) -> bool {
        self.veil.borrow().is_some()
    }

    pub(super) fn shows_group(&self, group: &Group) -> bool {
        self.veil.borrow().as_ref().is_none_or(|local| !local.contains(group))
    }

    pub(super) fn shows(&self, episode: &Episode) -> bool {
        !self.is_veiled() || (self.shows_group(&episode.group) && !episode.stays_here())
    }

    /// The entities that a visible memory mentions. One that a hidden memory mentions too loses its
    /// attributes and aliases, which may come from that.
    pub(super) fn shown(&self, entities: Vec<Entity>) -> Result<Vec<Entity>> {
        if !self.is_veiled() {
            return Ok(entities);
        }
        let mut shown = Vec::new();
        for mut entity in entities {
            let rows = self.mentions_of(&entity, MENTIONS)?;
            let memories = rows.iter().map(|row| self.episode_at(&Scope::All, *row)).collect::<Result<Vec<_>>>()?;
            if memories.iter().any(Option::is_none) {
                (entity.attributes, entity.aliases) = Default::default();
            }
            shown.extend(memories.iter().any(Option::is_some).then_some(entity));
        }
        Ok(shown)
    }
}
