//! The models that turn texts into vectors, and installing them.

pub mod choice;
pub mod embedder;
pub mod install;
mod local;
mod server;
