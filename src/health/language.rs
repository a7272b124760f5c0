//! Notices a history that is not in English, which the default embedding model cannot read.

use anyhow::Result;
use whatlang::{Lang, Script};

use crate::config::Config;
use crate::embed::choice::{Embedding, MULTILINGUAL_MODEL};
use crate::embed::install::PINNED;
use crate::lang::prose;
use crate::model::{Part, Role, Scope};
use crate::store::{Selection, Store};

/// How many of the newest conversations and notes are looked at, and how many prompts of each.
const EPISODES: usize = 100;
const PROMPTS_EACH: usize = 4;

/// Another language matters from this many texts on, if they are this share of those that can be told.
const FEWEST: usize = 3;
const SHARE: f32 = 0.4;

/// A text's language is told from this many characters, if those have so many words and leave so little doubt.
const OPENING: usize = 400;
const FEWEST_WORDS: usize = 5;
const SURE: f64 = 0.5;

/// The suggestion to change the model, if the chosen one is known to read only English.
pub fn advice(config: &Config, store: &Store) -> Result<Option<String>> {
    let is_english = |name: String| name != MULTILINGUAL_MODEL && PINNED.iter().any(|[pinned, ..]| *pinned == name);
    if !Embedding::chosen(config).is_some_and(|chosen| is_english(chosen.name())) {
        return Ok(None);
    }
    let mut languages = Vec::new();
    for role in [Role::Conversation, Role::Note] {
        for episode in store.episodes(&Scope::All, &Selection::of(&[role]).first(EPISODES))? {
            let passages = match role {
                Role::Conversation => store.first_of_part(&episode, Part::Prompt, PROMPTS_EACH)?,
                _ => Vec::from_iter(store.passage_at(&episode, 0)?),
            };
            languages.extend(passages.iter().filter_map(|passage| language_of(&passage.text)));
        }
    }
    let all = languages.len();
    languages.retain(|language| *language != Lang::Eng);
    let commonest = languages.iter().max_by_key(|one| languages.iter().filter(|other| other == one).count());
    let matters = languages.len() >= FEWEST && languages.len() as f32 >= SHARE * all as f32;
    Ok(commonest.filter(|_| matters).map(|language| {
        let name = if *language == Lang::Cmn { "Chinese" } else { language.eng_name() };
        let model = MULTILINGUAL_MODEL.rsplit('/').next().unwrap_or_default();
        format!(
            "{}% of the history is not in English, but mainly in {name}, which the embedding model cannot read: \
             `pbg model install {model}` (480 MB) changes to one for 50 languages, which recalls English less well",
            100 * languages.len() / all
        )
    }))
}

/// Paths and the names in code are no language, and would outweigh a few Chinese characters.
fn language_of(text: &str) -> Option<Lang> {
    let opening: String = text.chars().take(OPENING).collect();
    let foreign: String = opening.chars().filter(|c| !c.is_ascii_graphic()).collect();
    let has_own_script = whatlang::detect_script(&foreign).is_some_and(|script| script != Script::Latin);
    if has_own_script && 4 * foreign.split_whitespace().map(str::len).sum::<usize>() > opening.len() {
        return whatlang::detect_lang(&foreign);
    }
    let is_plain = |word: &&str| word.trim_matches(|c: char| c.is_ascii_punctuation()).chars().all(char::is_alphabetic);
    let words = opening.split_whitespace().filter(is_plain).collect::<Vec<_>>().join(" ");
    let found = whatlang::detect(&words).filter(|_| prose::word_count(&words) >= FEWEST_WORDS)?;
    (found.lang() == Lang::Eng || found.confidence() > SURE).then(|| found.lang())
}
