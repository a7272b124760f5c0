//! Has a model group and word what the user keeps repeating. Its answer only proposes.

use anyhow::{Context, Result, bail};
use foldhash::{HashMap, HashSet};
use serde::Deserialize;
use serde_json::json;

use super::schema::{list, object, text};
use super::spending::Caller;
use crate::base::text::{fingerprint, headline};
use crate::llm::{self, Model, Prompt};
use crate::memory::rules::suggestions::{History, MOST, Worded};
use crate::memory::rules::typed::Sentence;
use crate::memory::workspace::Workspace;
use crate::model::Group;

/// In bytes: how much of the user's words one call reads, and what each sentence takes beside them.
const WINDOW: usize = 90_000;
const OVERHEAD: usize = 28;

const LONGEST_RULE: usize = 400;

#[derive(Deserialize)]
struct Habit {
    text: String,
    sentences: Vec<usize>,
}

/// Asks, unless there is no model, or it has read just these sentences before. `folder` lies in the project.
pub fn refresh(workspace: &Workspace, project: &Group, folder: &std::path::Path, history: &History) -> Result<()> {
    let Workspace { config, store, .. } = workspace;
    // One agent's conversations are never given to another's model.
    let mut agents: Vec<_> = history.sentences.iter().map(|sentence| sentence.agent).collect();
    agents.sort();
    let Some(agent) = agents.chunk_by(|a, b| a == b).max_by_key(|run| run.len()).map(|run| run[0]) else {
        return Ok(());
    };
    let Some(model) = Model::for_conversation(&crate::config::Config { agent, ..config.clone() }) else {
        return Ok(());
    };
    let sentences = chosen(history, |sentence| sentence.agent == agent, WINDOW.min(llm::window(config)));
    let Some(prompt) = prompt(&sentences) else { return Ok(()) };
    let asked = fingerprint(&[&prompt.instructions, &prompt.input]);
    if store.suggestions(project)?.is_some_and(|(before, _)| before == asked) {
        return Ok(());
    }
    let Some(answer) = (Caller { config, store, model: &model, folder }).ask(&prompt, false)? else {
        bail!("the daily cap on model use is reached")
    };
    let habits = answer["habits"].as_array().context("the model's answer has no list of habits")?;
    store.transaction(|| {
        // The model took its time, in which something may have been forgotten.
        let (writer, present) = (workspace.writer()?, History::of(store, project)?.sentences);
        let present: HashSet<_> = present.iter().map(Sentence::hash).collect();
        let mut worded = Vec::new();
        for habit in habits.iter().filter_map(|habit| Habit::deserialize(habit).ok()).take(MOST) {
            let quoted = habit.sentences.iter().filter_map(|n| sentences.get(n.checked_sub(1)?));
            let hashes: Vec<_> = quoted.map(|sentence| sentence.hash()).collect();
            let text = headline(&writer.clean_label(&habit.text), LONGEST_RULE);
            if !text.is_empty() && hashes.iter().all(|hash| present.contains(hash)) {
                worded.push(Worded { text, sentences: hashes });
            }
        }
        store.put_suggestions(project, &asked, &serde_json::to_string(&worded)?)
    })
}

/// The close repeats first, since they may lie far back, and then the latest.
fn chosen(history: &History, may_send: impl Fn(&Sentence) -> bool, mut room: usize) -> Vec<&Sentence> {
    let (mut chosen, mut seen) = (Vec::new(), HashSet::default());
    for sentence in history.repeats().into_iter().flatten().chain(&history.sentences) {
        let size = sentence.text.len() + OVERHEAD;
        if size <= room && may_send(sentence) && !sentence.terms.is_empty() && seen.insert(sentence.hash()) {
            room -= size;
            chosen.push(sentence);
        }
    }
    chosen.sort_by_key(|sentence| (sentence.conversation, sentence.time));
    chosen
}

/// `None` with fewer than two conversations.
fn prompt(sentences: &[&Sentence]) -> Option<Prompt> {
    let (mut numbers, mut listed) = (HashMap::default(), Vec::new());
    for (sentence, n) in sentences.iter().zip(1..) {
        let next = numbers.len() + 1;
        listed.push(json!({"n": n, "c": *numbers.entry(sentence.conversation).or_insert(next), "text": sentence.text}));
    }
    (numbers.len() > 1).then(|| Prompt {
        instructions: include_str!("prompts/suggest.md").into(),
        input: format!("The material:\n{}", json!({"sentences": listed})),
        schema: object(
            json!({"habits": list(object(json!({"text": text(), "sentences": list(json!({"type": "integer"}))})))}),
        ),
    })
}
