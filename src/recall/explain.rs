//! `recall --explain`: what the prompt hook would do with each result, found out by running it.

use anyhow::Result;
use serde_json::{Value, json};

use super::cues::Cue;
use super::features::Signal;
use super::present::Present;
use super::situation::Situation;
use super::{choose, prompt};
use crate::base::text::count;
use crate::config::Config;
use crate::config::checkout::branch_at;
use crate::model::{Group, Role, Scope};
use crate::search::recalled::{Explanation, Recalled};
use crate::search::{Hit, briefing, target};
use crate::store::Store;

/// The results with their explanations, as for the first prompt of a conversation. What the hook
/// would say beyond them comes last.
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
    let words = prompt.and_then(Cue::words);
    let cue = words.map(|words| Cue::of(store, &words)).transpose()?.flatten();
    let said = cue.as_ref().map(|cue| prompt::respond(&situation, cue)).transpose()?.unwrap_or_default().ids;
    let weighing = cue
        .as_ref()
        .map(|cue| prompt::weigh(&situation, cue, &Present::to(&situation), choose::CURATED))
        .transpose()?;
    for id in &said {
        if hits.iter().all(|hit| hit.id() != *id) {
            hits.extend(briefing::shown(store, target::find(store, id)?)?);
        }
    }
    let threshold = config.settings.recall.threshold;
    let verdict = |hit: &Hit| {
        let Some(weighing) = &weighing else { return "stays silent: the prompt only says to go on".to_owned() };
        let is_talk = store.is_talk(&hit.episode).unwrap_or(false);
        let relevance = if is_talk { weighing.judge.relevance(&weighing.spans) } else { hit.evidence.relevance };
        let whose = if is_talk { "the relevance of earlier conversations is" } else { "relevance" };
        let outcome = match said.contains(&hit.id()) {
            true if relevance < threshold => "injects it beside a stronger result:",
            true => "injects it:",
            false if hit.episode.role == Role::Conversation && !hit.passage.part().is_volunteered() => {
                return format!("leaves it out: a turn of the kind `{}` is never volunteered", hit.passage.part());
            }
            false if relevance < threshold => "leaves it out:",
            false => "leaves it out, as others say the same or matter more:",
        };
        let meaning =
            hit.evidence.likeness.map_or("keywords only".into(), |likeness| format!("likeness {likeness:.2}"));
        let (terms, coverage) = (count(hit.evidence.terms, "telling word"), 100.0 * hit.evidence.coverage);
        format!(
            "{outcome} {whose} {relevance:.2}, where {threshold:.2} passes ({meaning}; \
             {terms} and {coverage:.0}% of the query)"
        )
    };
    let explain = |hit: &Hit| Recalled {
        explain: Some(Explanation { parts: hit.parts, evidence: hit.evidence, hook: verdict(hit) }),
        ..hit.into()
    };
    Ok(hits.iter().map(explain).collect())
}

/// Every span that a prompt is weighed against, with its signals. The weights are fitted on these.
pub fn signals(situation: &Situation, cue: &Cue) -> Result<Value> {
    let weighing = prompt::weigh(situation, cue, &Present::to(situation), choose::CURATED)?;
    let describe = |span: &choose::Scored| {
        let signals: Vec<_> = Signal::ALL.iter().map(|signal| span.features.of(*signal)).collect();
        json!({
            "id": weighing.candidates[span.candidate].id(),
            "text": span.text,
            "score": span.score,
            "signals": signals,
        })
    };
    Ok(json!({
        "signals": Signal::ALL,
        "relevance": weighing.judge.relevance(&weighing.spans),
        "spans": weighing.spans.iter().map(describe).collect::<Vec<_>>(),
    }))
}
