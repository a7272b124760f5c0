//! Taking the memory out, and bringing it back.

pub mod arguments;
pub mod backup;
pub mod envelope;
pub mod export;
mod foreign;
pub mod graphml;
pub mod import;
pub mod markdown;
mod notes;
pub mod pack;
mod record;
