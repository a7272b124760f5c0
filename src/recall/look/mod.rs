//! The second look. A ranker gets the needed fact near the top, but cannot tell it from the lines around it. So
//! while the agent is already at work, a model reads a long shortlist and picks what a colleague would bring up.
//! It answers with numbers only, and so cannot put words of its own into the conversation.

mod asking;
mod picks;
mod readiness;
mod request;

pub use asking::pick;
pub use picks::{Picks, tell};
pub use readiness::{ANNOUNCEMENT, Readiness, cost, model, note_cost_told, untold_cost};
