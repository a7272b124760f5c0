//! What the store holds, what is pending, and what is wrong.

pub mod doctor;
pub mod language;
pub mod status;
