//! Finds the sentences that seem to take something back. It is a guess from their wording, so it only orders and
//! labels what is said.

use super::{prose, terms};

/// These speak of nothing else than undoing.
const PLAIN: [&str; 27] = [
    "revert",
    "reverts",
    "reverted",
    "reverting",
    "undo",
    "undid",
    "undone",
    "roll back",
    "rolled back",
    "roll it back",
    "roll that back",
    "rolled it back",
    "backed out",
    "back it out",
    "back that out",
    "abandoned",
    "scrap",
    "scrapped",
    "scratch that",
    "supersedes",
    "superseding",
    "changed my mind",
    "after all",
    "was wrong",
    "ruled out",
    "not the cause",
    "go back to",
];

/// These are also said of everyday edits.
const LOOSE: [&str; 10] = [
    "no longer",
    "removed",
    "dropped",
    "stop",
    "stopped",
    "gave up",
    "moved away",
    "switched back",
    "switched from",
    "turned out",
];

/// How many words after a loose sign name what it is about.
const OBJECT_WORDS: usize = 6;

/// Whether a text says in so many words that something is undone.
pub fn undoes(text: &str) -> bool {
    let words = padded_words(text);
    PLAIN.iter().any(|sign| words.contains(&format!(" {sign} ")))
}

/// The terms of what a text takes back, once for each sentence that does so.
pub fn objects(text: &str) -> Vec<terms::Terms> {
    let mut objects = Vec::new();
    for (from, to) in prose::sentences(text) {
        let sentence = &text[from..to];
        if undoes(sentence) {
            objects.push(terms::distinct(sentence));
            continue;
        }
        let words = padded_words(sentence);
        for sign in LOOSE {
            if let Some((_, after)) = words.split_once(&format!(" {sign} ")) {
                let object: Vec<_> = after.split(' ').take(OBJECT_WORDS).collect();
                objects.push(terms::distinct(&object.join(" ")));
            }
        }
    }
    objects
}

fn padded_words(text: &str) -> String {
    format!(" {} ", terms::plain_words(text).join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn takes_back(text: &str, term: &str) -> bool {
        objects(text).iter().any(|object| object.contains(term))
    }

    #[test]
    fn only_the_sentence_that_undoes_names_what_is_undone() {
        let text = "Solr has more heap now. The Redis cache is reverted.";
        assert!(takes_back(text, "redi") && !takes_back(text, "solr"));
    }

    #[test]
    fn an_everyday_sign_is_about_the_words_that_follow_it() {
        let text = "The Solr client no longer needs Redis.";
        assert!(takes_back(text, "redi") && !takes_back(text, "solr"));
    }
}
