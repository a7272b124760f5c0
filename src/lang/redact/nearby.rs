//! Secrets that stand near their name, whatever joins the two: a table cell, a type, a few words.
//! That is weaker evidence than an assignment, so the value must look made up by a machine.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::assignments::{SECRET_WORDS, SIGNS, is_hash_or_uuid};
use super::patterns::{MASK, is_placeholder, pattern};

/// How far behind its name a secret may begin, in bytes.
const REACH: usize = 40;

static NAME: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"(?i:{SECRET_WORDS}|passwort|\bpw)(?:\b|_)")));

/// A word for a login, then a user's name and what joins that to the password, as in `ana / …` or `ana:…`.
/// Or else the arguments of a call that logs in.
static PAIR: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r#"(?i:\blog ?in|\bcreds)\b[^\n(]{0,40}?(?:\w / |\w:|@[\w.-]+ and )([^ \t\r\n"'`<>,;]{8,})"#,
        r"|(?i:login|connect|connection)\([^\n(),]{1,80},([^\n()]{8,160})"
    ))
});

/// Nothing names the password of such a pair, so it too must look made up.
pub fn mask_pairs(text: &str) -> Cow<'_, str> {
    PAIR.replace_all(text, |found: &Captures| {
        let after_a_name = found.get(1).map(|value| value.as_str().trim_end_matches('.'));
        let quoted = found.get(2).into_iter().flat_map(|rest| rest.as_str().split(['"', '\'']).skip(1).step_by(2));
        let passwords = after_a_name.into_iter().chain(quoted).filter(|value| is_scrambled(value));
        passwords.fold(found[0].to_owned(), |masked, password| masked.replace(password, MASK))
    })
}

pub fn mask_nearby(text: &str) -> String {
    let (mut masked, mut from) = (String::with_capacity(text.len()), 0);
    for name in NAME.find_iter(text) {
        // "The tests pass" and "bypass" name no secret.
        let is_verb = name.as_str().eq_ignore_ascii_case("pass") && !text[name.end()..].starts_with(':');
        if let Some((start, end)) = value_after(text, name.end()).filter(|_| name.start() >= from && !is_verb) {
            masked.extend([&text[from..start], MASK]);
            from = end;
        }
    }
    masked + &text[from..]
}

fn value_after(text: &str, name_end: usize) -> Option<(usize, usize)> {
    let rest = &text[name_end..text.floor_char_boundary(name_end + 4096)];
    let mut at = 0;
    for piece in rest.split(|c: char| !c.is_ascii_graphic() || "\"'`<>()[],;|".contains(c)) {
        at += rest[at..].find(piece)?;
        let value = piece.trim_start_matches(['*', ':', '=']).trim_end_matches(['*', '.', '\\']);
        if at > REACH || piece == "REDACTED" || rest[..at].contains("\n\n") {
            return None;
        }
        if is_scrambled(value) {
            let start = name_end + at + piece.find(value)?;
            return Some((start, start + value.len()));
        }
        if piece.ends_with(['.', '?']) {
            return None;
        }
        at += piece.len();
    }
    None
}

/// Mixed cases and digits, in a way that no name such as `Base64UrlSha256` has them.
fn is_scrambled(value: &str) -> bool {
    let is_address = value.contains("://") || value.split_once('@').is_some_and(|(_, host)| host.contains('.'));
    let is_noise = |part: &str| {
        let letters: Vec<_> = part.split(|c: char| !c.is_ascii_alphabetic()).filter(|run| !run.is_empty()).collect();
        let numbers = part.split(|c: char| !c.is_ascii_digit()).filter(|run| !run.is_empty()).count();
        let is_word = |run: &&str| run.len() >= 3 && run.trim_start_matches(char::is_uppercase).len() + 2 >= run.len();
        part.len() >= 8
            && part.contains(char::is_uppercase)
            && part.contains(char::is_lowercase)
            && if part.contains(SIGNS) { numbers > 0 } else { numbers > 1 && !letters.iter().all(is_word) }
    };
    !(is_address || value.starts_with(['/', '.', '~']) || is_placeholder(value) || is_hash_or_uuid(value))
        && value.split(['_', '-', '.', '/', ':', '=']).any(is_noise)
}
