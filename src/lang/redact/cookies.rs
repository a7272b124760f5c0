//! The values of cookies, in a header, a command, a program, a browser's export or a cookie jar.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::assignments::is_hash_or_uuid;
use super::patterns::{MASK, is_placeholder, pattern};

/// A shorter value is a setting such as `lang=en`, and opens no session.
const SHORTEST: usize = 12;

/// How far the other fields of an exported cookie may be from its value, in bytes.
const OBJECT_BYTES: usize = 400;

/// What stands beside a cookie's value and is none.
const ATTRIBUTES: [&str; 8] = ["name", "path", "domain", "host", "expires", "max-age", "samesite", "url"];

/// What announces cookies, and then a list in brackets, or the rest of the line with those indented below it.
static PLACE: LazyLock<Regex> = LazyLock::new(|| {
    let named = r#"(?i:cookies?)(?:\\?["'*]*\]?[ \t]*(?:=>|[:=])|\\?["'][ \t]*,|(?:\.\w+)?[(\[{]|(?:,| \()[ \t]*["'])"#;
    let flag = r#"--cookie[ \t]|\bcurl -b|[ \t]-b[ \t"'\\$]+[\w.%:-]+="#;
    let before_pair = r"(?i:cookie)(?:[ \t]|\r?\n)[\w.-]+=";
    let list = r"\[[^\]]*|\{[^}]*|[^\n]*(?:\n[ \t]+[\w.-]+[:=][^\n]*)*";
    pattern(&format!(r"(?:{named}|{flag}|{before_pair})[ \t]*(?:{list})"))
});

static PAIR: LazyLock<Regex> = LazyLock::new(|| {
    let link = r#"=\\?["']?|\\?["']?\]?[ \t]*(?::|,|=>|=)[ \t]*\\?["']|:[ \t]+"#;
    pattern(&format!(r"([\w.-]+)({link})([\w%+/:|.~*!=@$-]+)"))
});

/// A value with no name of its own, and the columns of a cookie jar and of a browser's table.
static ALONE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r#"(?i:cookie)["'*]*(?:[ \t]*[:=]|[ \t]is)[ \t]*["'`]?([\w%+/.-]{16,}=*)(?:[ \t\r\n"'`,;)]|$)"#,
        r"|/[^ \t\r\n]*[ \t]+(?:TRUE|FALSE)[ \t]+\d+[ \t]+[^ \t\r\n]+[ \t]+([^ \t\r\n]{8,})",
        r"|\w\t([^ \t\r\n]{12,})\t(?:localhost|[\w-]*\.[\w.-]+)\t/",
    ))
});

static VALUE_FIELD: LazyLock<Regex> = LazyLock::new(|| pattern(r#""value"[ \t]*:[ \t]*"((?:[^"\\\n]|\\.)+)"#));

static COOKIE_FIELD: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#""(?i:httponly|samesite|hostonly|(?:set-)?cookie)""#));

static DATE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\d{4}-\d\d-\d\d[\dTZ:.+-]*$"));

pub fn mask_cookies(text: &str) -> String {
    let text = VALUE_FIELD.replace_all(text, |field: &Captures| mask_field(text, field));
    let text = PLACE.replace_all(&text, |place: &Captures| mask_pairs(&place[0]));
    let mask = |found: &Captures| match found.iter().skip(1).flatten().next().map(|value| value.as_str()) {
        Some(value) if found.get(2).is_some() || is_token(value) => found[0].replace(value, MASK),
        _ => found[0].to_owned(),
    };
    ALONE.replace_all(&text, mask).into_owned()
}

/// The value in a JSON object that is a cookie, or the header for them.
fn mask_field(text: &str, field: &Captures) -> String {
    let (whole, value) = (field.get_match(), &field[1]);
    let before = &text[text.floor_char_boundary(whole.start().saturating_sub(OBJECT_BYTES))..whole.start()];
    let after = &text[whole.end()..text.floor_char_boundary(whole.end() + OBJECT_BYTES)];
    let others = [before.rsplit('{').next(), after.split('}').next()];
    if !others.into_iter().flatten().any(|fields| COOKIE_FIELD.is_match(fields)) {
        return whole.as_str().to_owned();
    }
    whole.as_str().replace(value, &mask_value(value))
}

fn mask_pairs(list: &str) -> String {
    let mask = |pair: &Captures| {
        let (name, link, value) = (pair[1].to_ascii_lowercase(), &pair[2], &pair[3]);
        // Without quotes or an equals sign, what follows a name may as well be code or prose.
        let is_loose = link.trim() == ":" && !value.contains('=');
        let is_doubtful =
            is_loose && (is_hash_or_uuid(value) || !value.bytes().all(|byte| byte.is_ascii_alphanumeric()));
        let masked = if ATTRIBUTES.contains(&name.as_str()) || is_doubtful { value.into() } else { mask_value(value) };
        format!("{}{link}{masked}", &pair[1])
    };
    PAIR.replace_all(list, mask).into_owned()
}

/// A value may itself be a header's list of cookies.
fn mask_value(value: &str) -> String {
    let is_list = value.split_once('=').is_some_and(|(name, rest)| {
        // Base64 ends in equals signs, and a signature may follow them.
        !(rest.is_empty() || rest.starts_with('=') || is_token(name))
    });
    if is_list && !value.contains("://") && value.matches('=').count() < SHORTEST {
        return mask_pairs(value);
    }
    if is_token(value) || (is_list && !value.contains("://")) { MASK } else { value }.to_owned()
}

fn is_token(value: &str) -> bool {
    let capitals = value.bytes().filter(u8::is_ascii_uppercase).count();
    let is_scrambled = value.len() >= 20 && value.bytes().all(|byte| byte.is_ascii_alphabetic()) && capitals >= 6;
    value.len() >= SHORTEST
        && (value.contains(|c: char| c.is_ascii_digit()) || (is_scrambled && capitals < value.len()))
        && !(value.contains("://") || DATE.is_match(value) || is_placeholder(value))
}
