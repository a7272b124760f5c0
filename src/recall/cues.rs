//! What in a prompt may call a memory up: the user's own words, unless they only say to go on.

use anyhow::Result;

use crate::base::text;
use crate::lang::{redact, terms};
use crate::model::Occasion;
use crate::search::{Query, refrain};
use crate::store::Store;
use crate::transcript;

/// In bytes. Of a longer prompt, only the ends are looked at.
const LONGEST: usize = 40_000;

/// Ways to ask for earlier work to be taken up again.
const RESUMING: [&str; 14] = [
    "left off",
    "leave off",
    "where were we",
    "where was i",
    "where we were",
    "pick up where",
    "pick this back up",
    "continue with",
    "continue the",
    "continue working",
    "resume the",
    "carry on with",
    "go on with",
    "were we working on",
];

pub struct Cue {
    /// The user's own words, without what a wrapper added.
    pub text: String,
    /// The hash by which the prompt is known again.
    pub mark: i64,
    pub query: Query,
    /// It asks to go on with earlier work, which may lie on another branch.
    pub resumes: bool,
}

impl Cue {
    /// The user's own words in a prompt, or `None` if they call for nothing. It needs no store.
    pub fn words(prompt: &str) -> Option<String> {
        let typed = transcript::typed_part(prompt);
        let has_private = typed.to_ascii_lowercase().contains("<private");
        let typed = if has_private { redact::drop_private(&typed).into_owned() } else { typed };
        let typed = match typed.len().checked_sub(LONGEST / 2).filter(|_| typed.len() > LONGEST) {
            Some(tail) => format!("{}\n{}", text::cut(&typed, LONGEST / 2), &typed[typed.ceil_char_boundary(tail)..]),
            None => typed,
        };
        (resumes(&typed) || !terms::is_assent(&typed)).then_some(typed)
    }

    /// `None` if nothing that calls for anything is left without what a wrapper added.
    pub fn of(store: &Store, words: &str) -> Result<Option<Self>> {
        let own = refrain::without_in_new(store, words)?;
        let resumes = resumes(&own);
        if !resumes && terms::is_assent(&own) {
            return Ok(None);
        }
        Ok(Some(Self { query: Query::plain(&own), mark: Occasion::mark_of(words), text: own, resumes }))
    }
}

fn resumes(prompt: &str) -> bool {
    let words = terms::plain_words(text::cut(prompt, 200)).join(" ");
    RESUMING.iter().any(|phrase| words.contains(phrase))
}
