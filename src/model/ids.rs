//! The numbers by which the store knows episodes and passages. People see other ids, which are text.

use serde::{Deserialize, Serialize};

/// An episode's place in this store. Another store gives the same episode another one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct EpisodeRow(pub i64);

/// A passage's place in this store: its episode's row above its position, so that neighbours lie together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PassageKey(pub i64);

impl EpisodeRow {
    /// That of an episode which is not stored yet.
    pub const UNSTORED: Self = Self(0);

    pub fn key(self, position: u32) -> PassageKey {
        PassageKey(self.0 << PassageKey::POSITION_BITS | i64::from(position))
    }
}

impl PassageKey {
    const POSITION_BITS: u32 = 20;
    /// How many passages an episode can have.
    pub const POSITIONS: u32 = 1 << Self::POSITION_BITS;

    pub fn row(self) -> EpisodeRow {
        EpisodeRow(self.0 >> Self::POSITION_BITS)
    }

    pub fn position(self) -> u32 {
        (self.0 & i64::from(Self::POSITIONS - 1)) as u32
    }

    /// The key that lies `steps` passages on, whether or not there is such a passage.
    pub fn beside(self, steps: i64) -> Self {
        Self(self.0 + steps)
    }
}
