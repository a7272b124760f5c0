//! Distilling conversations and extracting facts.

mod instructions;
mod jobs;
mod keep;
pub mod plan;
mod prompt;
mod rules;
mod sentences;
mod slice;
mod work;

pub use jobs::{backlog, queue, run_jobs, unpark};
pub use rules::announced;
pub use work::{Distilling, Text, Work};
