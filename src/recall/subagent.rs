//! What a subagent starts with. It sees nothing of what the conversation was told.

use anyhow::Result;

use super::cues::Cue;
use super::excerpt::Excerpt;
use super::present::{Present, Speech};
use super::select::{Limits, Manner};
use super::situation::Situation;
use super::{line, prompt, start};
use crate::model::Reason;
use crate::search::{briefing, target};

/// The ids of what bears on a task that a subagent is about to be given.
pub fn for_task(situation: &Situation, cue: &Cue) -> Result<Vec<String>> {
    let settings = &situation.config.settings.recall;
    let ranking = prompt::rank(situation, &cue.query)?;
    let limits = Limits::spoken(prompt::ROOM, settings.subagent_start);
    let mut lines = prompt::choose(situation, &cue.query, &ranking, Manner::WithCompany, limits)?;
    // Only the ids are handed on, so a label would be lost.
    lines.retain(|line| !line.is_overturned);
    Ok(line::by_passage(&lines).iter().take(settings.subagent_start).map(|excerpt| excerpt.hit.id()).collect())
}

/// The pins, the user's standing preferences, and the memories that [`for_task`] found.
pub fn respond(situation: &Situation, ids: &[String]) -> Result<Speech> {
    let Situation { config, store, scope, .. } = situation;
    let mut bearing = Vec::new();
    for target in ids.iter().filter_map(|id| target::find(store, id).ok()) {
        if let Some(hit) = briefing::shown(store, target)?.filter(|hit| scope.allows(&hit.episode.group)) {
            bearing.push(Excerpt::around(store, hit, &[])?);
        }
    }
    let preferences = start::preferences(situation)?;
    let pins = briefing::pins(store, scope, &config.settings)?;
    let reserve = start::size(&preferences, start::PREFERENCES_ROOM) + start::size(&bearing, prompt::ROOM);

    let mut present = Present::to(situation);
    present.pins(pins.iter().map(Into::into).collect(), reserve);
    present.section(Reason::Preference, preferences, start::PREFERENCES_ROOM)?;
    present.section(Reason::Task, bearing, prompt::ROOM)?;
    Ok(present.finish())
}
