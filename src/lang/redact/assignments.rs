//! Secrets that are known by the name before them, as in `password = …`.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::patterns::{MASK, is_placeholder, pattern};

pub const SECRET_WORDS: &str = "(?:api|access|account|auth|private|secret|signing|encryption|crypt|license|master|app|client)[_ -]?key|\
    password|passwd|passphrase|pass|pwd|secret|token|credentials?";

/// What passwords have, and words do not.
pub const SIGNS: [char; 9] = ['!', '@', '#', '$', '%', '^', '&', '*', '+'];

/// After a secret's name, these only say which one it is.
const QUALIFIERS: &[&str] = &["prod", "production", "live", "staging", "stage", "dev", "test", "local", "old", "new"];

/// What follows `password:` in code and prose.
const NO_PASSWORDS: &[&str] = &["string", "boolean", "optional", "missing", "invalid", "incorrect"];

static SECRET_NAME: LazyLock<Regex> = LazyLock::new(|| {
    let link = r#"[ \t]*(?:=>|:=|[:=])[ \t]*|[ \t]+(?:is|was)[ \t]+|[ \t]+"#;
    pattern(&format!(
        r#"(?:(?<word>(?i:{SECRET_WORDS}))(?<suffix>[_-][\w-]{{1,20}}|\d{{1,3}})?|[_"'-](?i:key))(?:\\?["'`\]*]){{0,2}}(?<link>{link})"#
    ))
});

/// What "the password is" goes on with when it describes one.
pub static DESCRIPTION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^(?:(?i:base|sha|md|argon|pbkdf|aes|utf|bcrypt)-?\d{1,3}(?:id)?(?:-[^0-9!-@]+)?",
        r"|\d{1,3}(?i:fa)?-[^0-9!-@]+|(?i:required|optional))$",
    ))
});

pub fn mask_assignments(text: &str) -> String {
    let (mut masked, mut from) = (String::with_capacity(text.len()), 0);
    for name in SECRET_NAME.captures_iter(text) {
        let whole = name.get_match();
        if whole.start() < from {
            continue;
        }
        let (offset, value, quoted) = value_at(&text[whole.end()..]);
        if is_secret(text, &name, value, quoted) {
            masked.push_str(&text[from..whole.end() + offset]);
            masked.push_str(MASK);
            from = whole.end() + offset + value.len();
        }
    }
    masked + &text[from..]
}

/// The value that `rest` starts with: where it begins, its text, and whether it was quoted.
fn value_at(rest: &str) -> (usize, &str, bool) {
    let rest = &rest[..rest.floor_char_boundary(4096)];
    for quote in ["\\\"", "\"", "'", "`"] {
        if let Some(inner) = rest.strip_prefix(quote) {
            let unescaped =
                |end: &usize| inner[..*end].bytes().rev().take_while(|byte| *byte == b'\\').count() % 2 == 0;
            let end = inner.match_indices(quote).map(|(end, _)| end).find(unescaped);
            return match end.filter(|&end| !inner[..end].contains('\n')) {
                Some(end) => (quote.len(), &inner[..end], true),
                None => (quote.len(), inner.split(char::is_whitespace).next().unwrap_or(""), false),
            };
        }
    }
    let word = rest.split(|c: char| c.is_whitespace() || matches!(c, '"' | '\'' | '`')).next().unwrap_or("");
    (0, word.trim_end_matches([',', ';', '.', ')', '}', '\\']), false)
}

fn is_secret(text: &str, name: &Captures, value: &str, quoted: bool) -> bool {
    let (link, whole) = (&name["link"], name.get_match());
    // `NAME=value` is a line of a shell or an env file, where nothing is an expression.
    let is_variable = link == "=" && !whole.as_str().contains(char::is_lowercase) && !value.contains("env");
    if value.len() < 4 || is_placeholder(value) || (!quoted && !is_variable && is_code(value)) {
        return false;
    }
    let has = |test: fn(&u8) -> bool| value.as_bytes().iter().any(test);
    let mixed = has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic) && !value.contains(' ');
    let located = value.starts_with(['/', '.', '~']) || value.contains("://");
    let random = mixed && value.len() >= 16 && !located;
    let odd = mixed || value.trim_end_matches(['!', '?', ':']).contains(SIGNS);
    let assigned = link.contains([':', '=']);
    let Some(word) = name.name("word").map(|word| word.as_str().to_ascii_lowercase()) else {
        return assigned && is_key_material(value);
    };
    let stem = text[..whole.start()].rsplit(|c: char| !(c.is_ascii_alphanumeric() || "_-".contains(c))).next();
    let stem = stem.unwrap_or("");
    // "bypass: true", "first pass: 12ms" and "PWD=/srv" hold no password; "DB_PASS=…" does.
    if (word == "pass" && !stem.ends_with(['_', '-']) && !(stem.is_empty() && (quoted || link == "=")))
        || (word == "pwd" && value.starts_with('/'))
    {
        return false;
    }
    let suffix = name.name("suffix").map_or("", |suffix| suffix.as_str());
    let last = suffix.rsplit(['_', '-']).next().unwrap_or("").to_ascii_lowercase();
    let is_password = [&word, &last].iter().any(|part| part.starts_with("pass") || *part == "pwd");
    let names_the_secret = last.bytes().all(|byte| byte.is_ascii_digit())
        || ["key", "token", "secret", "password", "pass"].iter().chain(QUALIFIERS).any(|known| *known == last);
    if !names_the_secret {
        let names_something_else = ["id", "commit", "sha", "hash", "name", "env", "file", "path", "url"];
        return assigned && random && !names_something_else.contains(&last.as_str());
    }
    let numeric = value.bytes().all(|byte| byte.is_ascii_digit());
    let plain_word = || {
        let is_word =
            value.len() >= 6 && value.bytes().all(|byte| byte.is_ascii_alphabetic()) && !value.ends_with("ed");
        let opens_line =
            text[..whole.start()].trim_end_matches([' ', '\t', '-']).chars().next_back().is_none_or(|c| c == '\n');
        let ends_line = text[whole.end() + value.len()..].chars().next().is_none_or(|next| "\r\n".contains(next));
        let is_setting =
            if stem.is_empty() { opens_line && ends_line } else { ends_line || !value.contains(char::is_uppercase) };
        is_word && is_setting && !NO_PASSWORDS.contains(&value.to_ascii_lowercase().as_str())
    };
    match link.trim() {
        "" if stem.starts_with("--") => !value.starts_with('-') && (odd || quoted),
        // A setting's name, as in `aws configure set aws_secret_access_key …`.
        "" => stem.ends_with('_') && random && !value.contains(['_', '.']),
        "is" | "was" if DESCRIPTION.is_match(value) => false,
        "is" | "was" => (is_password && (odd || quoted)) || (random && !is_hash_or_uuid(value)),
        _ if is_password => quoted || odd || numeric || link == "=" || plain_word(),
        _ => {
            !numeric
                && value.len() >= 8
                && (odd || (!value.contains(' ') && (quoted || link == "=" || value.len() >= 20)))
        }
    }
}

/// Most things called a key belong to a map or a cache, so the value itself must look like a secret.
fn is_key_material(value: &str) -> bool {
    let count = |test: fn(&u8) -> bool| value.bytes().filter(test).count();
    let (digits, letters) = (count(u8::is_ascii_digit), count(u8::is_ascii_alphabetic));
    let is_base64 =
        count(u8::is_ascii_uppercase) > 0 && digits + letters + count(|byte| b"+/=".contains(byte)) == value.len();
    value.len() >= 20
        && digits.min(letters) >= 3
        && (is_base64 || digits + letters == value.len())
        && !is_hash_or_uuid(value)
}

pub fn is_hash_or_uuid(value: &str) -> bool {
    matches!(value.len(), 36 | 40 | 64) && value.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
}

/// An expression rather than a literal: `get_token(user)`, `config.password`, `Option<String>`.
pub fn is_code(value: &str) -> bool {
    let is_name = |part: &str| !part.is_empty() && part.chars().all(|c| c.is_ascii_alphabetic() || "_$&:".contains(c));
    let head = value.split(['(', '[', '<']).next().unwrap_or("");
    value.starts_with(['=', '>']) || ((head.len() < value.len() || head.contains('.')) && head.split('.').all(is_name))
}
