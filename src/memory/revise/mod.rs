//! Changing what is known: corrections, disputes, moves and upkeep.

pub mod conflicts;
pub mod curate;
pub mod edit;
pub mod lifecycle;
mod neighbours;
pub mod pins;
pub mod profile;
pub mod relocate;
