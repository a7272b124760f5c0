//! The one write path. Nothing else adds content.

pub mod commit;
pub mod outbox;
pub mod repeats;
mod restore;
pub mod revise;
pub mod standing;
pub mod takeout;
pub mod tombstones;
pub mod writer;
