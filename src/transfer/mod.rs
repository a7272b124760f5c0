//! Taking the memory out, and bringing it back.

pub mod arguments;
pub mod backup;
pub mod import;
