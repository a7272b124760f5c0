//! Readers for input as people and programs really write it, within limits.

mod encoding;
mod json;
mod lines;

pub use encoding::{MAX_TEXT_BYTES, decode, decoding, read_text};
pub use json::{check_value_count, mend_json, parse_json};
pub use lines::read_line;
