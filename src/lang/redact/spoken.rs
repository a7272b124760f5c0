//! Passwords that a sentence introduces, in over twenty languages: "the password of the shop is …".

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::assignments::{DESCRIPTION, SIGNS, is_code, is_hash_or_uuid};
use super::patterns::{MASK, is_placeholder, pattern};

/// How many words may stand between the word for a password and the password.
const REACH: usize = 7;

const VERBS: &[&str] = &["is", "ist", "lautet", "est", "es", "é", "è", "är", "er", "je", "это", "là"];

/// The Finnish and the Polish verb, which mean something else in English.
const VERBS_OUTSIDE_ENGLISH: [&str; 2] = ["on", "to"];

/// "Encryption" and "keyword", which have the word for a password in them.
const OTHER_WORDS: [&str; 2] = ["암호화", "palabra clave"];

/// The same, in scripts that put no space around a word.
const PARTICLES: [char; 8] = ['是', '为', '為', '成', '了', 'は', '는', '은'];

/// English is here only for what `assignments` does not read.
static PASSWORD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        "(?iu:passwort|kennwort|mot de passe|contraseña|(?-u:\\b)senha|wachtwoord|hasło|heslo|lösenord|adgangskode|passord|",
        "salasana|parola|şifre|şİfre|jelszó|mật khẩu|kata sandi|пароль|κωδικός|סיסמה|كلمة المرور|पासवर्ड|รหัสผ่าน|",
        r"密码|密碼|口令|パスワード|비밀번호|암호화?|palabra clave|clave ?:|password(?: for | of | è|：))|\b(?i:mdp|pw) ?:",
    ))
});

/// The end of a sentence, a sign that joins, a run of a script without spaces, or a word.
static PIECE: LazyLock<Regex> = LazyLock::new(|| {
    let (unspaced, apart) = (r"\u{e00}-\u{e7f}\u{3040}-\u{9fff}\u{ac00}-\u{d7af}", r#"\s"'`„“”«»「」,、。："#);
    pattern(&format!(r"[\n。]|[:：=|—*]+>?|[{unspaced}]+|[^{apart}{unspaced}]+"))
});

pub fn mask_spoken(text: &str) -> String {
    let (mut masked, mut from) = (String::with_capacity(text.len()), 0);
    for word in PASSWORD.find_iter(text).filter(|word| !OTHER_WORDS.contains(&&*word.as_str().to_lowercase())) {
        let rest = &text[word.end()..text.floor_char_boundary(word.end() + 512)];
        let opens_line = text[..word.start()].chars().next_back().is_none_or(|before| before == '\n');
        let is_english = word.as_str().ends_with(' ');
        if let Some(value) = value_in(rest, opens_line, is_english).filter(|_| word.start() >= from) {
            masked.extend([&text[from..word.end() + value.start], MASK]);
            from = word.end() + value.end;
        }
    }
    masked + &text[from..]
}

/// Only what follows the word itself, a colon or a verb such as "is" can be the password.
fn value_in(rest: &str, opens_line: bool, is_english: bool) -> Option<Range<usize>> {
    // After "password for" comes its owner.
    let (mut is_introduced, mut follows_colon) = (!is_english, false);
    for (nth, piece) in PIECE.find_iter(rest).take(REACH).enumerate() {
        let (word, after) = (piece.as_str(), &rest[piece.end()..]);
        let value = word.trim_end_matches(['.', ';', ':', '*', '?']);
        if follows_colon && ((word == "\n" && nth == 1) || word.chars().all(|c| c == '*')) {
            continue;
        }
        let is_whole_line = opens_line && nth == 1 && after.chars().next().is_none_or(|next| "\r\n".contains(next));
        let is_plain = is_whole_line && word.chars().count() >= 6 && word.chars().all(char::is_alphanumeric);
        let ends_clause = value.len() < word.len() || after.chars().next().is_none_or(|next| "\r\n,。".contains(next));
        let is_one = if follows_colon { is_plain || may_be_one(value) } else { looks_like_one(value, ends_clause) };
        if is_introduced && is_one {
            return Some(piece.start()..piece.start() + value.len());
        }
        if word.ends_with(['\n', '。', '.', '?']) || word.starts_with(MASK) {
            return None;
        }
        let is_ending = piece.start() == 0 && word.chars().count() <= 2;
        follows_colon = word.trim_end_matches(['*', '>']).ends_with([':', '：', '=']);
        is_introduced = follows_colon
            || is_ending
            || word.ends_with(PARTICLES)
            || ["|", "—"].contains(&word)
            || VERBS.contains(&word)
            || (!is_english && VERBS_OUTSIDE_ENGLISH.contains(&word));
    }
    None
}

/// After a colon, that is all but words, code, paths and addresses.
fn may_be_one(value: &str) -> bool {
    let is_odd = value.contains(|c: char| c.is_ascii_digit()) || value.trim_end_matches('!').contains(SIGNS);
    let domain = value.split_once('@').and_then(|(_, host)| host.rsplit_once('.'));
    let is_address = value.contains("://") || domain.is_some_and(|(_, top)| top.chars().all(char::is_alphabetic));
    let is_expression = is_code(value) && (value.ends_with([')', '(']) || !value.contains('('));
    value.chars().count() >= 4
        && is_odd
        && !["/", "./", "../", "~/", "--", "("].iter().any(|start| value.starts_with(start))
        && !(is_address || is_hash_or_uuid(value) || is_placeholder(value) || is_expression)
}

/// Within a sentence it may also be a description, a date or a year.
fn looks_like_one(value: &str, ends_clause: bool) -> bool {
    let is_number = value.bytes().all(|byte| byte.is_ascii_digit());
    may_be_one(value)
        && !DESCRIPTION.is_match(value)
        && (ends_clause
            || (is_number && value.len() >= 6)
            || value.contains(char::is_alphabetic)
            || value.contains(SIGNS))
}
