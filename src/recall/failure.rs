//! The fix for a command that has just failed, and those to know of before a command is tried.

use anyhow::Result;

use super::lessons::Lessons;
use super::present::{Present, Speech};
use super::situation::Situation;
use crate::base::text;
use crate::base::time::DAY;
use crate::lang::errors::{self, Line};
use crate::lang::shell;
use crate::model::{Category, Channel, Episode, Group, Reason, Remedy, Trust};
use crate::search::recalled::Recalled;
use crate::search::{briefing, lineage};
use crate::store::Store;

/// The most characters for one failure, and for the warnings at the start.
const ROOM: usize = 800;
pub const WARNINGS_ROOM: usize = 750;

const MOST_WARNINGS: usize = 3;

/// In how many conversations an error must have come before it is warned of. A wrong call can be
/// avoided altogether, while a step may be needed only now and then.
const WRONG_CALLS: usize = 2;
const MISSED_STEPS: usize = 3;

/// A warning that works is never confirmed again, so it lasts long.
const WARNED_FOR: i64 = 90 * DAY;

/// How many of a group's newest fixes are looked through.
const CONTENDERS: usize = 200;

/// In bytes. A shorter error is part of too many sentences.
const SHORTEST_QUOTED: usize = 16;

/// A command that has failed.
pub struct Failure {
    lines: Vec<Line>,
    programs: Vec<String>,
}

impl Failure {
    /// `None` if its output does not say why.
    pub fn of(script: &str, output: &str) -> Option<Self> {
        let mut programs: Vec<_> =
            shell::commands(script).iter().take(8).map(|command| command.program().to_owned()).collect();
        programs.push(String::new());
        Some(Self { lines: errors::key_lines(output), programs }).filter(|failure| !failure.lines.is_empty())
    }

    /// The fix that was captured for one of its lines, or else one written by hand that quotes it.
    fn fix_in(&self, situation: &Situation, group: &Group) -> Result<Option<Episode>> {
        let store = situation.store;
        for line in &self.lines {
            let exact = self.programs.iter().filter_map(|program| line.identity_at_port(program));
            let identities = exact.chain(self.programs.iter().map(|program| line.identity(program)));
            let mut keys: Vec<_> = identities.map(|identity| Episode::key_for(&identity)).collect();
            keys.dedup();
            for key in keys {
                let Some(fix) = store.episode_keyed(group, &key)? else { continue };
                // The user may have corrected it.
                if let Some(holding) = lineage::history(store, &fix)?
                    .into_iter()
                    .rfind(|one| one.group == *group && briefing::may_brief(one))
                    && may_advise(situation, &holding)?
                {
                    return Ok(Some(holding));
                }
            }
        }
        for fix in store.episodes_of_category(group, Category::Fix, CONTENDERS)? {
            if fix.channel != Channel::FailedCommand && briefing::may_brief(&fix) {
                let quoted = errors::signature(&store.body(&fix)?);
                let is_quoted = |line: &Line| {
                    let own = line.signature.trim_start_matches("error ").trim_start_matches("fatal ");
                    own.len() >= SHORTEST_QUOTED && quoted.contains(own)
                };
                if self.lines.iter().any(is_quoted) {
                    return Ok(Some(fix));
                }
            }
        }
        Ok(None)
    }
}

/// Also returns a mark of the fix, by which it is said at one failure only.
pub fn respond(mut situation: Situation, failure: &Failure) -> Result<(Speech, Option<i64>)> {
    let (store, mut found) = (situation.store, None);
    for group in store.read_by(&situation.project)?.into_iter().filter(|group| !group.is_pins()) {
        if found.is_none() {
            found = failure.fix_in(&situation, &group)?.map_or(Ok(None), |fix| line(store, fix))?;
        }
    }
    if let Some(lessons) = found.is_none().then(|| Lessons::open_to(&situation)).transpose()?.flatten() {
        for group in &lessons.groups {
            if found.is_none() {
                found = failure.fix_in(&situation, group)?.map_or(Ok(None), |fix| lessons.crossing(fix))?;
            }
        }
    }
    let is_fresh = |fix: &Recalled| !situation.notes.has_covered(situation.listener.agent, text::mark(&fix.id));
    let Some(fix) = found.filter(is_fresh) else { return Ok(Default::default()) };
    // A warning at the start lies far back by now, and has evidently not been enough.
    situation.told.remove(&fix.id);
    let mark = text::mark(&fix.id);
    let mut present = Present::to(&situation);
    // A long conversation has spent its budget, and needs its fixes no less.
    present.lift_budget();
    present.plain_section(Reason::Fix, vec![fix], ROOM);
    Ok((present.finish(), Some(mark)))
}

/// The fixes of the errors that keep coming, the most frequent first.
pub fn warnings(situation: &Situation) -> Result<Vec<Recalled>> {
    let store = situation.store;
    let mut recurring = Vec::new();
    for episode in store.episodes_of_category(&situation.project, Category::Fix, CONTENDERS)? {
        let is_live = episode.standing.confirmed.is_within(WARNED_FOR) && briefing::may_brief(&episode);
        if !is_live || situation.own.contains(&episode.row) {
            continue;
        }
        let Some(fix) = store.fix(&episode)? else { continue };
        let least = if matches!(fix.remedy, Remedy::Instead(_)) { WRONG_CALLS } else { MISSED_STEPS };
        if fix.seen >= least && may_advise(situation, &episode)? {
            recurring.push((fix.seen, episode));
        }
    }
    recurring.sort_by_key(|(seen, episode)| std::cmp::Reverse((*seen, episode.standing.confirmed)));
    recurring.into_iter().take(MOST_WARNINGS).filter_map(|(_, episode)| line(store, episode).transpose()).collect()
}

/// A captured fix is passed on if its kind is harmless or the user has confirmed it. Outside git it stays in its folder.
fn may_advise(situation: &Situation, fix: &Episode) -> Result<bool> {
    if fix.channel != Channel::FailedCommand {
        return Ok(true);
    }
    let is_own_conversations = fix.session.as_deref() == Some(situation.listener.session);
    if fix.group == Group::host() && !is_own_conversations && situation.own.contains(&fix.row) {
        return Ok(false);
    }
    Ok(fix.trust == Trust::User || situation.store.fix(fix)?.is_some_and(|fix| fix.is_harmless()))
}

fn line(store: &Store, fix: Episode) -> Result<Option<Recalled>> {
    Ok(briefing::whole(store, fix, 0.0)?.map(|hit| Recalled { name: String::new(), ..Recalled::from(&hit) }))
}
