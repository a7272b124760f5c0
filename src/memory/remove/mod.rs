//! Removing on request: forgetting, wiping and erasing.

pub mod erase;
pub mod forget;
pub mod person;
pub mod preview;
pub mod traces;
