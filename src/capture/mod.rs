//! Turns Claude Code's transcripts into stored conversations, and queues them for distilling.

mod conversation;
mod drain;
mod fixes;
pub mod history;
mod naming;
mod remedies;
pub mod reread;
pub mod spool;

pub use conversation::{Taking, conversation_of, move_to, project_dir, take};
pub use drain::{catch_up, drain, set_paused};
