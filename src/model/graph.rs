//! Entities and facts, and which names can be an entity's.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::episode::Episode;
use super::group::Group;
use super::ids::EpisodeRow;
use crate::base::text::is_among;
use crate::base::time::Time;
use crate::lang::terms;

const LEGAL_FORMS: &[&str] =
    &["inc", "ltd", "llc", "gmbh", "corp", "co", "plc", "bv", "ag", "sa", "pty", "limited", "com"];

/// Roles, and technology so common that an edge to it says nothing.
const VAGUE: &str = "user users assistant claude ai bot developer team client customer vendor company someone everyone people \
    project system service server app application site website database data api http https json xml html css url sql id ui cli \
    bug entity unknown redacted monday tuesday wednesday thursday friday saturday sunday mondays tuesdays wednesdays thursdays \
    fridays saturdays sundays january february march april june july august september october november december";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entity {
    pub id: String,
    #[serde(rename = "group_id")]
    pub group: Group,
    pub name: String,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub aliases: Vec<String>,
    pub attributes: BTreeMap<String, String>,
    #[serde(rename = "created_at")]
    pub created: Time,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fact {
    pub id: String,
    #[serde(skip)]
    pub memory: EpisodeRow,
    pub source: Option<String>,
    pub relation: Option<String>,
    pub target: Option<String>,
}

impl Fact {
    /// A memory as a fact that is no edge.
    pub fn statement(memory: &Episode) -> Self {
        Self { id: memory.id.clone(), memory: memory.row, source: None, relation: None, target: None }
    }
}

/// What all spellings of a name have in common: "Parcel-Hop Ltd." and "parcelhop" give one form.
pub fn form_of(name: &str) -> String {
    // These two marks are all that tell C, C++ and C# apart.
    let words = terms::plain_words(&name.replace('+', "plus").replace('#', "sharp"));
    let words = words.strip_prefix(&["the".to_owned()]).unwrap_or(&words);
    let legal = words.iter().skip(1).rev().take_while(|word| LEGAL_FORMS.contains(&word.as_str())).count();
    joined(&words[..words.len() - legal])
}

/// Two numbers stay apart, since 1.10 is not 11.0.
pub fn joined(words: &[String]) -> String {
    words.iter().fold(String::new(), |form, word| {
        let numbers = form.ends_with(char::is_numeric) && word.starts_with(char::is_numeric);
        form + if numbers { "." } else { "" } + word
    })
}

pub fn is_vague(name: &str) -> bool {
    let form = form_of(name);
    let nothing_telling = terms::asked(name).iter().all(|term| terms::is_everyday(term));
    // "Go" and "Will" are names, as their capital shows; "The" is not.
    let proper = name.starts_with(char::is_uppercase)
        && !name.contains(' ')
        && (!terms::asked(name).is_empty() || ["Will", "May"].contains(&name));
    name.starts_with('#')
        || name.chars().count() > 80
        || form.chars().count() < 2
        || form.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.')
        || is_among(&form, VAGUE)
        || (nothing_telling && !proper)
}
