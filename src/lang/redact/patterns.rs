//! What the redaction rules share.

use regex::Regex;

pub const MASK: &str = "[REDACTED]";

/// Compiles a pattern in which `\w`, `\d`, `\b` and caseless letters mean ASCII only, which keeps
/// it on the fast engine.
pub(super) fn pattern(source: &str) -> Regex {
    let ascii = source
        .replace(r"[\w", "[0-9A-Za-z_")
        .replace(r"\w", "[0-9A-Za-z_]")
        .replace(r"\d", "[0-9]")
        .replace(r"\b", r"(?-u:\b)")
        .replace("(?i:", "(?i-u:");
    Regex::new(&ascii).expect("redaction patterns are fixed and tested")
}

/// A stand-in for a secret: a variable, a template slot, a row of stars, or our own mask.
pub(super) fn is_placeholder(value: &str) -> bool {
    let variable = value.strip_prefix('$').is_some_and(|name| {
        let plain = |c: char| c.is_ascii_uppercase() || c == '_' || c.is_ascii_digit();
        name.starts_with(['{', '('])
            || name.chars().all(plain)
            || name.chars().all(|c| c.is_ascii_alphabetic() || "_->".contains(c))
    });
    variable
        || value.starts_with(MASK)
        || value.starts_with("{{")
        || value.starts_with("%env(")
        || (value.starts_with(['<', '{']) && value.ends_with(['>', '}']))
        || value.chars().all(|c| matches!(c, '*' | 'x' | 'X' | '.' | '…'))
        || ["true", "false", "null", "none", "undefined"].contains(&value.to_ascii_lowercase().as_str())
}
