//! What a conversation is told, and when. Each hook is a way through the same stages:
//!
//! ```text
//! situation ─ cues ─ candidates ─ features ─ choose ─ present
//! ```

mod ask;
mod candidates;
mod choose;
mod commits;
mod cues;
mod explain;
pub mod failure;
mod features;
pub mod frame;
mod lessons;
mod outdated;
mod present;
pub mod prompt;
mod situation;
pub mod snapshot;
pub mod start;
pub mod tool;

pub use ask::{Ask, Mode};
pub use cues::Cue;
pub use explain::signals;
pub use present::Speech;
pub use situation::{Listener, Situation};
