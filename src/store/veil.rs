//! Hides what must stay on this machine from a caller on another, and what lies beyond a fence from one on
//! this. It works where episodes and entities are read, so no tool can forget to ask.

use anyhow::{Result, ensure};

use super::connection::Store;
use crate::model::{Entity, Episode, Fence, Group, Scope};

/// How many of an entity's memories are looked through for one that may be seen.
const MENTIONS: usize = 200;

impl Store {
    /// Draws the veil, given the groups that never leave this machine. `None` lifts it.
    pub fn veil(&self, local_groups: Option<Vec<Group>>) {
        self.veil.replace(local_groups);
    }

    pub fn fence(&self, fence: Fence) {
        self.fence.replace(fence);
    }

    /// Runs work that must see everything to be right, and whose result shows nothing of it.
    pub fn unfenced<T>(&self, work: impl FnOnce() -> T) -> T {
        let (fence, veil) = (self.fence.take(), self.veil.take());
        let outcome = work();
        self.fence.replace(fence);
        self.veil.replace(veil);
        outcome
    }

    /// Refuses a group that lies beyond the fence.
    pub fn check_reach(&self, group: &Group) -> Result<()> {
        ensure!(
            self.is_in_reach(group),
            "{group} is outside this project, to which the agent is confined: \
             the user can reach it with pbg in a terminal, or set confined = false under [tools]"
        );
        Ok(())
    }

    pub fn is_in_reach(&self, group: &Group) -> bool {
        self.fence.borrow().groups.as_ref().is_none_or(|groups| groups.contains(group))
    }

    /// Whether it is personal, and has not been shared.
    pub fn is_kept_home(&self, episode: &Episode) -> Result<bool> {
        let sql = "SELECT EXISTS (SELECT 1 FROM events WHERE subject = ? AND kind = 'published')";
        Ok(episode.is_personal() && !self.value(sql, [&episode.id])?)
    }

    pub(super) fn is_veiled(&self) -> bool {
        let fence = self.fence.borrow();
        self.veil.borrow().is_some() || fence.groups.is_some() || !fence.sessions.is_empty()
    }

    pub(super) fn shows_group(&self, group: &Group) -> bool {
        self.is_in_reach(group) && self.veil.borrow().as_ref().is_none_or(|local| !local.contains(group))
    }

    pub(super) fn shows(&self, episode: &Episode) -> bool {
        let is_elsewhere = |session: &String| {
            let is_talk = episode.stays_here() || episode.is_distilled();
            is_talk && self.fence.borrow().sessions.contains(session) && episode.group == Group::host()
        };
        self.shows_group(&episode.group)
            && (self.veil.borrow().is_none() || !(episode.stays_here() || self.is_kept_home(episode).unwrap_or(true)))
            && !episode.session.as_ref().is_some_and(is_elsewhere)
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
