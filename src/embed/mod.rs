//! The models that turn texts into vectors, and installing them.

mod bert;
pub mod choice;
pub mod embedder;
pub mod install;
mod server;
mod wordpiece;
