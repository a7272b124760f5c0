//! The store's vectors: making them, and comparing a query's with them.

mod backlog;
mod meaning;
mod probes;
mod space;
mod wording;

pub use backlog::{embed_backlog, pending};
pub use meaning::{Meaning, Thinking, begin};
