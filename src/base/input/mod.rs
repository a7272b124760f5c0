//! Readers for input as people and programs really write it, within limits.

mod encoding;
mod json;
mod lines;

pub use encoding::{MAX_TEXT_BYTES, decode, decoding, read_text};
pub use json::{check_value_count, mend_json, parse_json};
pub use lines::read_line;

/// Another program's settings file. One that is missing or broken sets nothing, and so is null.
pub fn settings_in(path: &std::path::Path) -> serde_json::Value {
    parse_json(&std::fs::read(path).unwrap_or_default()).unwrap_or_default()
}
