//! Plumbing that knows nothing of memories: time, files, processes, HTTP, and reading input.

pub mod files;
pub mod http;
pub mod input;
pub mod platform;
pub mod process;
pub mod progress;
pub mod scratch;
pub mod text;
pub mod time;
pub mod usage;
