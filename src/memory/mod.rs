//! What pbg remembers, and the operations on it. Nothing here prints or reads the environment.

pub mod brief;
pub mod builtin;
pub mod code;
pub mod graph;
pub mod handoff;
pub mod heard;
pub mod ingest;
pub mod joining;
pub mod log;
pub mod pause;
pub mod project;
pub mod remove;
pub mod review;
pub mod revise;
pub mod rules;
pub mod share;
pub mod story;
pub mod team;
pub mod told;
pub mod upgraded;
pub mod verify;
pub mod workspace;
pub mod write;

pub use write::commit::{Outcome, Written};
pub use write::outbox::follow_the_clock;
pub use write::writer::Writer;
