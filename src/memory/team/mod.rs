//! The memories that a team keeps in its repository, as Markdown under `.pbg/memory`.

pub(super) mod page;
mod read;

pub use read::{files_with, follow, is_checked_out};
