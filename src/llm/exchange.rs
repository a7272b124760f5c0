//! What a model is sent, and what comes back.

use anyhow::Result;
use serde_json::Value;

pub struct Prompt {
    pub instructions: String,
    pub input: String,
    pub schema: Value,
}

pub struct Reply {
    /// An object that should follow the schema, or why there is none. Either way it was paid for.
    pub answer: Result<Value>,
    pub tokens: Option<usize>,
}

/// The sum of a `usage` object's counts under `fields`, if it has any of them.
pub(super) fn tokens_in(usage: &Value, fields: &[&str]) -> Option<usize> {
    fields
        .iter()
        .filter_map(|field| usage[field].as_u64())
        .reduce(u64::saturating_add)
        .map(|sum| sum.min(1 << 40) as usize)
}

pub(super) const ANTHROPIC_USAGE: &[&str] =
    &["input_tokens", "output_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
