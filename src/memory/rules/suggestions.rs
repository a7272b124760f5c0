//! What the user keeps repeating, as rules to accept or dismiss.

use anyhow::{Context, Result};
use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::book::{self, Rule};
use super::habits;
use super::typed::{self, Sentence};
use crate::base::text;
use crate::base::time::Time;
use crate::lang::{similar, spans};
use crate::memory::workspace::Workspace;
use crate::model::{Change, Group, Role, Scope, Support};
use crate::search::target::find;
use crate::store::{Selection, Store};

/// How many of the latest sentences are looked at.
const MOST_SENTENCES: usize = 4000;

pub const MOST: usize = 12;

#[derive(Serialize)]
pub struct Suggestion {
    pub id: String,
    pub text: String,
    pub conversations: usize,
    /// The ids of the turns that it quotes.
    pub sources: Vec<String>,
    pub quotes: Vec<Quote>,
    #[serde(skip)]
    sentences: Vec<Sentence>,
}

#[derive(Serialize)]
pub struct Quote {
    pub id: String,
    pub time: Time,
    pub text: String,
}

/// A rule in a model's words, with the hashes of the sentences that it stands for.
#[derive(Serialize, Deserialize)]
pub struct Worded {
    pub text: String,
    pub sentences: Vec<String>,
}

/// What the user has typed in a project.
pub struct History {
    /// The latest conversation's first.
    pub sentences: Vec<Sentence>,
    /// The hashes of those that an accepted or dismissed suggestion quoted.
    answered: HashSet<String>,
}

impl History {
    pub fn of(store: &Store, project: &Group) -> Result<Self> {
        let mut history = Self { sentences: Vec::new(), answered: HashSet::default() };
        for conversation in store.episodes(&Scope::one(project), &Selection::of(&[Role::Conversation]))? {
            if history.sentences.len() >= MOST_SENTENCES {
                break;
            }
            history.sentences.extend(typed::sentences(store, &conversation, &store.passages(&conversation)?)?);
            for change in store.changes_of(&conversation)? {
                if let Change::Answered(hash) = change {
                    history.answered.insert(hash);
                }
            }
        }
        history.sentences.truncate(MOST_SENTENCES);
        Ok(history)
    }

    /// The close repeats, each as the sentence that is most like the others, and then those.
    pub fn repeats(&self) -> Vec<Vec<&Sentence>> {
        let mut all = Vec::new();
        for habit in habits::among(&self.sentences, 4 * MOST) {
            let others = habit.repeats.iter().map(|(at, _)| *at).filter(|at| *at != habit.model);
            all.push([habit.model].into_iter().chain(others).map(|at| &self.sentences[at]).collect());
        }
        all
    }

    /// A suggestion that comes again with more quotes, or in other words, is known by those that it had.
    fn is_answered(&self, sentences: &[&Sentence]) -> bool {
        let answered = sentences.iter().filter(|sentence| self.answered.contains(&sentence.hash())).count();
        answered >= 2 || 2 * answered >= sentences.len()
    }
}

/// The model's last suggestions, and then the close repeats that it has not quoted.
pub fn open(store: &Store, project: &Group, history: &History) -> Result<Vec<Suggestion>> {
    let worded: Vec<Worded> =
        store.suggestions(project)?.map_or(Ok(Vec::new()), |(_, json)| serde_json::from_str(&json))?;
    let by_hash: foldhash::HashMap<_, _> = history.sentences.iter().map(|one| (one.hash(), one)).collect();
    let mut found: Vec<(String, Vec<&Sentence>)> = Vec::new();
    for Worded { text, sentences } in worded {
        found.push((text, sentences.iter().filter_map(|hash| by_hash.get(hash).copied()).collect()));
    }
    let quoted: HashSet<_> = found.iter().flat_map(|(_, sentences)| sentences).map(|one| one.hash()).collect();
    for sentences in history.repeats().into_iter().filter(|all| all.iter().all(|one| !quoted.contains(&one.hash()))) {
        found.push((as_rule(&sentences[0].text), sentences));
    }
    let mut rules = Vec::new();
    for note in store.episodes(&store.scope_of(project)?, &Selection::of(&[Role::Note]))? {
        if note.is_users_rule() && note.stands() {
            rules.push(store.body(&note)?);
        }
    }
    found.retain(|(text, sentences)| {
        let is_a_rule =
            rules.iter().any(|rule| similar::is_same_text(rule, text) || similar::seems_reworded(rule, text));
        !is_a_rule && !history.is_answered(sentences)
    });
    let suggestions = found.into_iter().map(|(text, sentences)| Suggestion::of(text, &sentences));
    Ok(suggestions.filter(|one| one.conversations >= 2).take(MOST).collect())
}

/// A request or a question is no rule as it stands.
fn as_rule(sentence: &str) -> String {
    if spans::is_rule(sentence) {
        sentence.to_owned()
    } else {
        format!("Where it applies, do not wait for me to say: “{sentence}”")
    }
}

impl Suggestion {
    fn of(text: String, sentences: &[&Sentence]) -> Self {
        let mut seen = HashSet::default();
        let of_each: Vec<_> = sentences.iter().filter(|one| seen.insert(one.conversation)).collect();
        Self {
            id: format!("s{}", &text::fingerprint(&[&text])[..6]),
            text,
            conversations: of_each.len(),
            sources: of_each.iter().map(|one| one.id.clone()).collect(),
            quotes: of_each
                .iter()
                .map(|one| Quote { id: one.id.clone(), time: one.time, text: one.text.clone() })
                .collect(),
            sentences: sentences.iter().copied().cloned().collect(),
        }
    }

    /// Whether an id is a suggestion's. Those of memories are hexadecimal.
    pub fn is_id(id: &str) -> bool {
        id.starts_with('s')
    }

    pub fn find(workspace: &Workspace, id: &str) -> Result<Self> {
        let Workspace { store, project, .. } = workspace;
        let found = open(store, project, &History::of(store, project)?)?.into_iter().find(|one| one.id == id);
        found.with_context(|| format!("{project} has no open suggestion {id}: `pbg rule suggest` lists them"))
    }

    /// Makes it a rule, in the user's `wording` if they have given one.
    pub fn accept(&self, workspace: &Workspace, wording: Option<&str>) -> Result<Rule> {
        book::require_user(workspace, &format!("accept {}", self.id))?;
        let store = &workspace.store;
        store.transaction(|| {
            let rule = book::add(workspace, wording.unwrap_or(&self.text), None, None)?;
            let memory = find(store, &rule.id)?.episode.row;
            // Where it has the user's very words, it must go when they are forgotten.
            for sentence in self.sentences.iter().filter(|one| rule.text.contains(&one.text)) {
                let serial = find(store, &sentence.id)?.passage.map_or(0, |turn| turn.serial);
                let quote = sentence.text.clone();
                store.add_support(&Support { memory, episode: Some(sentence.conversation), serial, quote })?;
            }
            self.dismiss(workspace).map(|()| rule)
        })
    }

    pub fn dismiss(&self, workspace: &Workspace) -> Result<()> {
        book::require_user(workspace, &format!("dismiss {}", self.id))?;
        let store = &workspace.store;
        store.transaction(|| {
            for sentence in &self.sentences {
                if let Some(conversation) = store.episode_at(&Scope::All, sentence.conversation)? {
                    store.log(&conversation, &Change::Answered(sentence.hash()))?;
                }
            }
            Ok(())
        })
    }
}
