//! The memories that a team keeps in its repository, as Markdown under `.pbg/memory`.

mod page;
mod read;
pub mod share;

pub use read::{follow, is_checked_out};
