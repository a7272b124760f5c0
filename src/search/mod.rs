//! Search: keywords and meaning, fused by score. It knows nothing of hooks.

pub mod briefing;
mod candidates;
mod distinct;
pub mod entities;
mod evidence;
mod found;
mod hit;
pub mod index;
mod keywords;
pub mod lineage;
mod links;
mod query;
mod rank;
pub mod recalled;
pub mod refrain;
mod request;
mod run;
mod speakers;
mod syntax;
pub mod target;
pub mod vectors;
pub mod weights;

pub use found::Found;
pub use hit::Hit;
pub use query::Query;
pub use rank::{guessed_likeness, usefulness};
pub use request::{Rows, Search};
