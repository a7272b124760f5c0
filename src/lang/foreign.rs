//! The little words of languages other than English. The index keeps them, since "mit" may be a licence and
//! "des" a cipher. They are left out only of a question that is in their language.

use super::terms::{self, Term};
use crate::base::text::is_among;

/// A line for each of German, French, Spanish, Portuguese, Italian, Dutch and Russian, without accents.
const LANGUAGES: &str = include_str!("words/foreign.txt");

/// A text is in a language if it has this many of its little words, and more of those than English ones.
const FEWEST: usize = 2;

/// Chinese words hardly begin with one of the first, or consist of two of the second.
const PARTICLES: &str = "的吗呢吧把";
const GRAMMAR: &str = "的了吗呢吧把给是在有和我你他她它们这那个一下些什么怎为可以能要不请帮";

/// Takes out of a text's terms those that are only grammar in its language, unless no other is left.
pub fn drop_little_words(text: &str, terms: &mut Vec<Term>) {
    let (english, other): (Vec<_>, Vec<_>) =
        terms::plain_words(text).into_iter().partition(|word| terms::is_stop_word(word));
    let mut little = Vec::new();
    // Most prompts are English, and are spared the lists.
    if 3 * english.len() <= other.len() {
        let own = |language: &str| Vec::from_iter(other.iter().filter(|word| is_among(word, language)));
        let likeliest = LANGUAGES.lines().map(own).max_by_key(Vec::len).unwrap_or_default();
        if likeliest.len() >= FEWEST.max(english.len() + 1) {
            little = likeliest.into_iter().flat_map(|word| terms::asked(word)).collect();
        }
    }
    let is_grammar =
        |term: &Term| term.starts_with(|c| PARTICLES.contains(c)) || term.chars().all(|c| GRAMMAR.contains(c));
    let tells = |term: &Term| !little.contains(term) && !is_grammar(term);
    if terms.iter().any(tells) {
        terms.retain(tells);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn telling(text: &str) -> String {
        let mut terms = terms::asked(text);
        drop_little_words(text, &mut terms);
        terms.join(" ")
    }

    #[test]
    fn little_words_go_only_from_their_own_language() {
        assert_eq!(telling("Warum ist der Shop mit Redis so langsam?"), "shop redi langsam");
        assert_eq!(telling("is the DES code under MIT"), "des code mit");
        assert_eq!(telling("这个是什么缓存"), "么缓 缓存");
        assert_eq!(telling("mit dem"), "mit dem");
    }
}
