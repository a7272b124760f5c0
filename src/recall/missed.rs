//! Brings a memory up for the kind of prompt after which the user once had to say it again.

use anyhow::Result;

use super::cues::Cue;
use super::excerpt::Excerpt;
use super::situation::Situation;
use crate::base::text;
use crate::lang::prose;
use crate::lang::terms::{self, Terms};
use crate::memory::rules::typed::telling_terms;
use crate::model::State;
use crate::search::{briefing, lineage};

/// The most characters for one prompt.
pub const ROOM: usize = 700;

/// How many of the latest misses count.
const MOST: usize = 40;

/// In characters: how much of each prompt is compared.
const OPENING: usize = 300;

/// The cosine of two sentences' terms from which they ask for the same kind of thing.
const ALIKE: f32 = 0.5;

pub fn for_prompt(situation: &Situation, cue: &Cue) -> Result<Vec<Excerpt>> {
    let Situation { store, scope, project, .. } = situation;
    let misses = store.misses(std::slice::from_ref(project), MOST)?;
    let asked = if misses.is_empty() { Vec::new() } else { sentences(&cue.text) };
    let mut excerpts = Vec::new();
    for miss in misses {
        let mut then =
            [Some(&miss.prompt), miss.prompt_before.as_ref()].into_iter().flatten().flat_map(|one| sentences(one));
        if !then.any(|then| asked.iter().any(|now| are_alike(&then, now))) {
            continue;
        }
        let mut memory = store.episode(scope, &miss.memory_id)?;
        if let Some(replaced) = memory.take_if(|memory| memory.state() == State::Superseded) {
            memory = lineage::correction_of(store, &replaced)?.filter(|new| scope.allows(&new.group));
        }
        // A prompt that says it once more needs no reminder.
        if let Some(hit) = memory.map(|memory| briefing::whole(store, memory, 0.0)).transpose()?.flatten()
            && !telling_terms(&hit.passage.text).is_subset(&telling_terms(&cue.text))
        {
            excerpts.push(Excerpt::around(store, hit, &[])?);
        }
    }
    Ok(excerpts)
}

fn sentences(prompt: &str) -> Vec<Terms> {
    let opening = text::cut(prompt, OPENING);
    prose::sentences(opening).into_iter().map(|(from, to)| telling_terms(&opening[from..to])).collect()
}

fn are_alike(a: &Terms, b: &Terms) -> bool {
    let shared: Vec<_> = a.intersection(b).collect();
    let is_telling = shared.len() >= 2 || shared.iter().any(|term| !terms::is_everyday(term));
    is_telling && shared.len() as f32 >= ALIKE * ((a.len() * b.len()) as f32).sqrt()
}
