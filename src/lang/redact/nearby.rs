//! Secrets that stand near their name, whatever joins the two: a table cell, a type, a few words.
//! That is weaker evidence than an assignment, so the value must look made up by a machine.

use std::sync::LazyLock;

use regex::Regex;

use super::assignments::{SECRET_WORDS, SIGNS, is_hash_or_uuid};
use super::patterns::{MASK, is_placeholder, pattern};

/// How far behind its name a secret may begin, in bytes.
const REACH: usize = 40;

/// A login is given or passed as a name and a password, and nothing says which of the two is which.
const LOGINS: &str = r"log ?in|\bcreds|add_user|connect(?:ion)?\(";

static NAME: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r"(?i:(?:{SECRET_WORDS}|passwort|\bpw)(?:\b|_)|{LOGINS})")));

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
