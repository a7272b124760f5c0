//! The sources. Each only yields drafts, which `memory::ingest` stores.

pub mod email;
pub mod folder;
pub mod git;
mod list;
pub mod magento;
pub mod sessions;
pub mod slack;
pub mod tickets;

use anyhow::Result;

/// A source's options as they are with no flag given.
pub fn defaults<T: clap::Args>() -> Result<T> {
    Ok(T::from_arg_matches(&T::augment_args(clap::Command::new("")).try_get_matches_from([""])?)?)
}
