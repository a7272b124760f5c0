//! `recall --explain`: what the prompt hook would do with each result, found out by running it.

use anyhow::Result;
use serde_json::{Value, json};

use super::cues::Cue;
use super::gather::Reach;
use super::score::{self, Ranking};
use super::signals::Signal;
use super::situation::Situation;
use super::{prompt, select};
use crate::base::text::count;
use crate::config::Config;
use crate::model::{Group, Scope};
use crate::repository::checkout::branch_at;
use crate::search::recalled::{Explanation, Recalled, Weighed};
use crate::search::{Hit, briefing, target};
use crate::store::Store;

/// The results with their explanations, as for the first prompt of a conversation that has no second look. What the
/// hook would say beyond them comes last.
pub fn explained(
    config: &Config,
    store: &Store,
    project: &Group,
    scope: &Scope,
    prompt: Option<&str>,
    mut hits: Vec<Hit>,
) -> Result<Vec<Recalled>> {
    let mut situation = Situation::fresh(config, store, project.clone(), branch_at(&config.place(None).folder))?;
    situation.scope = scope.clone();
    let mut said = Vec::new();
    let mut ranking = None;
    if let Some(words) = prompt.and_then(Cue::words)
        && let Some(cue) = Cue::of(store, &words)?
    {
        said = prompt::respond(&situation, &cue, || Ok(false))?.ids();
        ranking = Some(prompt::rank(&situation, &cue.query)?);
    }
    for id in &said {
        if hits.iter().all(|hit| hit.id() != *id) {
            hits.extend(briefing::shown(store, target::find(store, id)?)?);
        }
    }

    let mut results = Vec::new();
    for hit in &hits {
        let relevance = ranking.as_ref().map(|ranking| relevance_of(hit, ranking));
        let hook = match relevance {
            Some(relevance) => verdict(hit, said.contains(&hit.id()), relevance, config.settings.recall.threshold),
            None => "stays silent: the prompt only says to go on".to_owned(),
        };
        let evidence = Weighed { measured: hit.evidence, relevance: relevance.unwrap_or(0.0) };
        results.push(Recalled { explain: Some(Explanation { parts: hit.parts, evidence, hook }), ..hit.into() });
    }
    Ok(results)
}

fn relevance_of(hit: &Hit, ranking: &Ranking) -> f32 {
    let best = ranking.lines.iter().find(|line| line.hit.key() == hit.key());
    best.map_or(0.0, |line| ranking.scale.relevance(line))
}

fn verdict(hit: &Hit, is_said: bool, relevance: f32, threshold: f32) -> String {
    if !hit.passage.part().is_volunteered() {
        return format!("leaves it out: a turn of the kind `{}` is never volunteered", hit.passage.part());
    }
    let outcome = match (is_said, relevance >= threshold) {
        (true, true) => "injects it",
        (true, false) => "injects it along with others",
        (false, true) => "leaves it out, as others say the same or matter more",
        (false, false) => "leaves it out",
    };
    let meaning = hit.evidence.likeness.map_or("keywords only".into(), |likeness| format!("likeness {likeness:.2}"));
    format!(
        "{outcome}: relevance {relevance:.2}, where {threshold:.2} passes ({meaning}; {} and {:.0}% of the query)",
        count(hit.evidence.terms, "telling word"),
        100.0 * hit.evidence.coverage
    )
}

/// Every line that a prompt is weighed against, with its signals. The weights are fitted on these.
pub fn signals(situation: &Situation, cue: &Cue, reach: &Reach) -> Result<Value> {
    let ranking = score::rank(situation, &cue.query, reach)?;
    let mut lines = Vec::new();
    for line in &ranking.lines {
        let signals: Vec<_> = Signal::ALL.iter().map(|signal| line.signals.of(*signal)).collect();
        lines.push(json!({
            "id": line.hit.id(),
            "nth": line.nth,
            "text": line.text,
            "is_echo": select::is_echo(line, &cue.query),
            "signals": signals,
        }));
    }
    Ok(json!({"signals": Signal::ALL, "lines": lines}))
}
