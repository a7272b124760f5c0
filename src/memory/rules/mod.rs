//! The user's rules: their guards, how they are made, and which ones the user's history suggests.

pub mod book;
pub mod guards;
pub mod misses;
mod pushes;
pub mod rehearsal;
pub mod suggestions;
pub mod typed;

mod habits;
