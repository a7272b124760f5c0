//! What a conversation is told, and when. A prompt goes through these stages, one file each:
//!
//! ```text
//! situation ─ gather ─ score ─┬─ sure enough: select ─┬─ last word ─ present
//!                             └─ shortlist ─ look ────┘
//! ```
//!
//! The other hooks know what to look up, such as the pins or a file's commit, and share only `present`.

mod ask;
mod commits;
mod cues;
pub mod digest;
mod excerpt;
mod explain;
pub mod failure;
pub mod frame;
mod gather;
mod handoffs;
mod last_word;
mod lessons;
mod line;
pub mod look;
mod missed;
mod outdated;
mod present;
pub mod prompt;
mod score;
mod select;
mod signals;
mod situation;
pub mod snapshot;
pub mod start;
pub mod subagent;
pub mod tool;
mod weights;

pub use ask::{Answer, Ask, Mode};
pub use cues::Cue;
pub use explain::signals;
pub use gather::Reach;
pub use present::Speech;
pub use situation::{Listener, Situation};
