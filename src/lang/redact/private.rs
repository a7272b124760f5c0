//! `<private>` spans.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use super::patterns::pattern;

static PRIVATE_TAG: LazyLock<Regex> = LazyLock::new(|| pattern(r"<(/?)(?i:private)(?:[ \t][^<>\n]{0,200})?>"));

/// Spans nest, and one that is never closed runs to the end, unless its tag is only mentioned in backticks
/// or is a type, as in `List<Private>`.
pub fn drop_private(text: &str) -> Cow<'_, str> {
    if !text.contains('<') {
        return Cow::Borrowed(text);
    }
    let (mut kept, mut from, mut depth) = (String::new(), 0, 0usize);
    let last_closing = PRIVATE_TAG.find_iter(text).filter(|tag| tag.as_str().starts_with("</")).last();
    let last_closing = last_closing.map(|tag| tag.start());
    for tag in PRIVATE_TAG.captures_iter(text) {
        let whole = tag.get_match();
        let in_code = text[..whole.start()].ends_with('`') && text[whole.end()..].starts_with('`');
        let is_type = whole.as_str() == "<Private>" && text[..whole.start()].ends_with(char::is_alphanumeric);
        if (in_code || is_type) && last_closing.is_none_or(|at| at < whole.start()) {
            continue;
        }
        if depth == 0 {
            kept.push_str(&text[from..whole.start()]);
        }
        depth = if tag[1].is_empty() { depth + 1 } else { depth.saturating_sub(1) };
        from = whole.end();
    }
    if depth == 0 {
        kept.push_str(&text[from..]);
    }
    Cow::Owned(kept)
}
