//! The twelve or more words that open a wallet, after a word for them.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::patterns::{MASK, pattern};
use crate::base::text::is_among;

/// A sentence can hardly do without these, and the wallets' word list has none of them.
const OF_PROSE: &str = "the and for with not are was from its";

static PHRASE: LazyLock<Regex> = LazyLock::new(|| {
    let word = r"(?:\d{1,2}[.)][ \t]*)?[A-Za-z]{3,8}";
    let name = r"(?i:seed phrase|seed words|mnemonic|recovery phrase|secret phrase)";
    pattern(&format!(
        r#"{name}(?:[^\n]{{0,20}}?(?:[:=]|[ \t]is|[ \t]are))?[ \t\r\n"'`]+((?:{word},?[ \t\r\n]+){{11,23}}{word})\b"#
    ))
});

pub fn mask_seed_phrases(text: &str) -> Cow<'_, str> {
    PHRASE.replace_all(text, |found: &Captures| {
        let is_prose = found[1].split_whitespace().take(12).any(|word| is_among(&word.to_lowercase(), OF_PROSE));
        if is_prose { found[0].to_owned() } else { found[0].replace(&found[1], MASK) }
    })
}
