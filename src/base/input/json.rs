//! JSON that is slightly broken, or too large to parse.

use anyhow::Result;

use crate::base::text;

/// Rewrites JSON that a strict parser refuses though its meaning is plain: bytes that are not
/// UTF-8, and the lone surrogate escapes that a cut-off emoji leaves.
pub fn mend_json(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    let unit = |rest: &str| u16::from_str_radix(rest.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut mended = String::with_capacity(text.len());
    let mut rest = text.trim_start_matches('\u{feff}');
    while let Some(at) = rest.find('\\') {
        mended.push_str(&rest[..at]);
        rest = &rest[at..];
        let (kept, length) = match unit(rest) {
            Some(0xd800..=0xdbff) if matches!(unit(&rest[6..]), Some(0xdc00..=0xdfff)) => (&rest[..12], 12),
            Some(0xd800..=0xdfff) => ("\u{fffd}", 6),
            _ => (text::cut(rest, 2), text::cut(rest, 2).len()),
        };
        mended.push_str(kept);
        rest = &rest[length..];
    }
    mended + rest
}

/// Refuses JSON that would fill the memory: parsed, a value takes 70 bytes, however short it is written.
pub fn check_value_count(json: &[u8]) -> Result<()> {
    let few = json.len() < 1 << 21 || memchr::memchr_iter(b',', json).count() <= 2_000_000;
    anyhow::ensure!(few, "it has more than the limit of 2 million values: split it");
    Ok(())
}

/// Parses JSON, mending it first if it has to be.
pub fn parse_json<T: serde::de::DeserializeOwned>(bytes: &[u8]) -> serde_json::Result<T> {
    serde_json::from_slice(bytes).or_else(|_| serde_json::from_str(&mend_json(bytes)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_emoji_does_not_cost_the_line() {
        let parsed: String = parse_json(br#""a\ud83d b \ud83d\ude00 \\ud83d""#).unwrap();
        assert_eq!(parsed, "a\u{fffd} b 😀 \\ud83d");
    }
}
