//! Entities and the edges between them.

pub mod entities;
pub mod walk;
