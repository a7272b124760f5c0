//! One page of what holds in a project.

pub mod editing;
mod page;

pub use page::Brief;
