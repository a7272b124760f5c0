//! One call of a hook, and its answer.

use std::time::Instant;

use super::wire::Payload;
use crate::config::Config;
use crate::memory::told::Note;
use crate::model::{Event, Place};

/// One call of a hook.
pub(super) struct Call<'a> {
    pub config: &'a Config,
    pub event: Event,
    pub payload: &'a Payload,
    pub place: Place,
    pub began: Instant,
}

#[derive(Default)]
pub(super) struct Reply {
    /// For the model.
    pub context: String,
    /// For the user.
    pub message: Option<String>,
    /// Kept only once the context has really been given.
    pub note: Option<Note>,
}
