//! Finds the project of a folder that is gone, such as a deleted worktree or a repository's old place.

mod evidence;
mod gather;
mod layout;
pub mod orphans;
mod site;
pub mod stored;
mod traces;

pub use gather::{Answer, Ask, Doubt, gather};
pub use site::{Footing, Site};
pub use traces::Traces;
