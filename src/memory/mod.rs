//! What pbg remembers, and the operations on it. Nothing here prints or reads the environment.

mod channel;
pub mod conflicts;
pub mod curate;
mod draft;
pub mod echo;
pub mod edit;
mod episode;
pub mod erase;
pub mod erasure;
pub mod graph;
pub mod handoff;
pub mod lifecycle;
pub mod lineage;
pub mod person;
pub mod profile;
pub mod relocate;
pub mod remove;
mod restore;
mod revise;
pub mod similar;
pub mod snapshot;
mod split;
pub mod story;
mod target;
pub mod verify;
pub mod walk;
mod write;

pub use channel::{Channel, Channels};
pub use draft::{Content, Draft, Turn};
pub use episode::{
    ASSISTANT, Category, Episode, Kind, OTHER_AGENT, Part, Passage, Role, Standing, State, Support, TOOLS_MARKER,
    Trust, USER, join,
};
pub use revise::follow_the_clock;
pub use split::{PASSAGE_LENGTH, pieces, turns};
pub use target::{Target, find};
pub use write::{Outcome, Prepared, Writer, Written};
