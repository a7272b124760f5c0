//! Distilling conversations and extracting facts.

mod instructions;
mod jobs;
mod keep;
pub mod plan;
mod preferences;
mod prompt;
mod queue;
mod rules;
mod schema;
mod sentences;
mod slice;
mod spending;
pub mod suggest;
pub mod tidy;
mod work;

pub use jobs::{run_jobs, tide_over};
pub use queue::{account_for, backlog, queue, unpark};
pub use rules::announced;
pub use work::{Distilling, Text, Work};
