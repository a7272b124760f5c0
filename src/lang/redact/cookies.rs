//! The values of cookies, in a header, a command, a program, a HAR file or a cookie jar.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::patterns::{MASK, pattern};

/// A shorter value is a setting such as `lang=en`, and opens no session.
const SHORTEST: usize = 12;

/// What stands beside a cookie's value and is none.
const ATTRIBUTES: [&str; 7] = ["name", "path", "domain", "expires", "max-age", "samesite", "url"];

/// What announces cookies, and then either a list in brackets or the rest of the line.
static PLACE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?:(?i:cookies?)\\?["']?[ \t]*(?:[:=(,]|=>)|(?:--cookie|[ \t]-b)[ \t])[ \t]*(?:\[[^\]]*|\{[^}]*|[^\n]*)"#,
    )
});

static PAIR: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"([\w.-]+)(=\\?["']?|\\?["']?[ \t]*(?::|,|=>)[ \t]*\\?["'])([\w%+/:|.~*!=-]+)"#));

static JAR: LazyLock<Regex> = LazyLock::new(|| pattern(r"(\t(?:TRUE|FALSE)\t\d+\t[^\t\n]+\t)[^ \t\r\n]{8,}"));

pub fn mask_cookies(text: &str) -> String {
    let text = JAR.replace_all(text, |line: &Captures| format!("{}{MASK}", &line[1]));
    PLACE.replace_all(&text, |place: &Captures| mask_values(&place[0])).into_owned()
}

fn mask_values(list: &str) -> String {
    let mask = |pair: &Captures| {
        let (name, value) = (pair[1].to_ascii_lowercase(), &pair[3]);
        if name.ends_with("cookie") && value.contains('=') {
            // The pair is the header itself, and its value the first cookie.
            let (first, value) = value.split_once('=').unwrap_or_default();
            return format!("{}{}{first}={}", &pair[1], &pair[2], if is_token(value) { MASK } else { value });
        }
        let is_secret = is_token(value) && !ATTRIBUTES.contains(&name.as_str());
        format!("{}{}{}", &pair[1], &pair[2], if is_secret { MASK } else { value })
    };
    PAIR.replace_all(list, mask).into_owned()
}

fn is_token(value: &str) -> bool {
    value.len() >= SHORTEST && value.contains(|c: char| c.is_ascii_digit()) && !value.contains("://")
}
