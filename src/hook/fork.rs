//! A fork starts with its parent's context, but the payload does not name the parent.

use std::path::Path;

use super::call::Call;
use crate::base::files;
use crate::base::time::{MINUTE, Time};
use crate::memory::told::{Note, Notes};
use crate::transcript;

const MOST_CANDIDATES: usize = 30;

/// What the parent had been told. The parent is the transcript beside this one whose last
/// response came when the payload says that it did.
pub fn inherited(call: &Call) -> Option<Note> {
    let own = call.payload.transcript_path.as_ref()?;
    let last_response = Time::now().plus(-(call.payload.seconds_since_last_response.unwrap_or(0.0) as i64));
    let mut siblings = files::entries(own.parent()?);
    siblings.retain(|file| file != own && files::has_extension(file, "jsonl"));
    siblings.sort_by_cached_key(|file| {
        let written = files::modified(file).unwrap_or_default();
        (written < last_response.plus(-MINUTE), written.since(last_response).saturating_abs())
    });
    siblings.truncate(MOST_CANDIDATES);
    let distance = |file: &Path| {
        let answered = transcript::last_response(file).or_else(|| files::modified(file));
        answered.map_or(i64::MAX, |at| at.since(last_response).saturating_abs())
    };
    let parent = siblings.iter().min_by_key(|file| distance(file))?.file_stem()?.to_str()?;
    let notes = Notes::of(&call.config.home, parent);
    let ancestors = notes.ancestors().chain([parent]).map(String::from).collect();
    Some(Note { ids: notes.in_context("").into_iter().collect(), ancestors, ..call.note() })
}
