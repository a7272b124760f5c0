//! Finds the sentences that seem to take something back. It is a guess from their wording, so it only orders and
//! labels what is said.

use super::{prose, terms};
use crate::base::text::{self, is_among};

/// These speak of nothing else than undoing.
const PLAIN: [&str; 25] = [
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
    "was wrong",
    "ruled out",
    "not the cause",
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

/// How an order to undo begins, once these words of politeness are passed over.
const ORDERS: [&str; 6] = ["revert", "undo", "roll back", "scrap", "scratch", "back out"];
const LEAD_IN: &str = "ok okay no actually please just then so now and let s us can could you we";

/// How a denial goes on, once these words are passed over.
const DENIALS: [&str; 9] = [
    "wrong ",
    "incorrect ",
    "not it ",
    "not true ",
    "not right ",
    "not the cause ",
    "t the cause ",
    "t help ",
    "not help ",
];
const DENIAL_LEAD_IN: &str = "no nope nah sorry actually that this you s is isn was wasn are re did didn";

/// The words by which an order points at what was just done.
const POINTING: &str = "it that this those these all everything last";

/// How many words after a loose sign name what it is about.
const OBJECT_WORDS: usize = 6;

/// Whether a text says in so many words that something is undone.
pub fn undoes(text: &str) -> bool {
    let words = padded_words(text);
    PLAIN.iter().any(|sign| words.contains(sign) && words.contains(&format!(" {sign} ")))
}

/// Whether a prompt opens by saying that the last answer was wrong.
pub fn denies(prompt: &str) -> bool {
    let opening = prompt.split(['.', '!', '\n']).find(|sentence| prose::word_count(sentence) > 1).unwrap_or(prompt);
    let words = terms::plain_words(opening);
    let words: Vec<_> = words.iter().map(String::as_str).skip_while(|word| is_among(word, DENIAL_LEAD_IN)).collect();
    !opening.ends_with('?') && DENIALS.iter().any(|denial| format!("{} ", words.join(" ")).starts_with(denial))
}

/// Whether a reply opens by owning that an earlier one was wrong. It does so however the user has put their doubt.
pub fn admits_a_mistake(reply: &str) -> bool {
    let opening = padded_words(text::cut(reply, 160));
    [" i was wrong ", " i was mistaken ", " my mistake "].iter().any(|admission| opening.contains(admission))
}

/// Whether a prompt opens by taking back the one before it.
pub fn withdraws(prompt: &str) -> bool {
    let words = terms::plain_words(prompt);
    let words: Vec<_> = words.iter().map(String::as_str).skip_while(|word| is_among(word, LEAD_IN)).take(4).collect();
    matches!(
        words[..],
        ["scratch" | "forget" | "ignore", "that"] | ["scratch", "that", ..] | ["i", "take", "that" | "it", "back"]
    )
}

/// Whether a prompt orders that something be undone, and either points at it or names one of its `terms`.
pub fn orders_undoing(prompt: &str, terms: &terms::Terms) -> bool {
    prompt.split([',', '.', ';', ':', '!', '\n']).any(|clause| {
        let words = terms::plain_words(clause);
        let words = words.iter().map(String::as_str).skip_while(|word| is_among(word, LEAD_IN));
        let order = format!("{} ", words.collect::<Vec<_>>().join(" "));
        let Some(object) = ORDERS.iter().find_map(|verb| order.strip_prefix(verb)?.strip_prefix(' ')) else {
            return false;
        };
        let points = object.is_empty() || object.split(' ').take(2).any(|word| is_among(word, POINTING));
        points || terms::asked(object).iter().any(|term| !terms::is_everyday(term) && terms.contains(term))
    })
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
        for sign in LOOSE.into_iter().filter(|sign| words.contains(sign)) {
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
    fn only_an_order_undoes_what_was_just_done() {
        let done = terms::distinct("I set the Solr heap to 4 GB.");
        for order in ["No, revert that.", "let's undo the heap change", "Please roll back"] {
            assert!(orders_undoing(order, &done), "{order}");
        }
        for other in ["Now add an undo button.", "Great, don't revert that.", "Revert the footer colours."] {
            assert!(!orders_undoing(other, &done), "{other}");
        }
    }

    #[test]
    fn an_everyday_sign_is_about_the_words_that_follow_it() {
        let text = "The Solr client no longer needs Redis.";
        assert!(takes_back(text, "redi") && !takes_back(text, "solr"));
    }
}
