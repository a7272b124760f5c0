//! The last word wins. Work is described at length when it is done and in one sentence when it is undone, so by
//! score alone the reversal comes last or not at all. Here it goes first, and what it overturned is marked.

use std::rc::Rc;

use anyhow::Result;

use super::line::Line;
use super::score::Ranking;
use crate::base::text;
use crate::lang::terms::{self, Terms};
use crate::lang::{reversal, similar};
use crate::model::{Category, Channel, Part, Trust};
use crate::search::{Hit, Query, refrain};
use crate::store::Store;

/// Of the passages that one reversal overturns, this many stay, to show what it refers to.
const OVERTURNED_KEPT: usize = 1;

/// In bytes. An order to undo that is this short refers to what was just done, and need not name it.
const SHORT_ORDER: usize = 200;

/// In characters. What holds instead mostly follows the admission at once.
const LONGEST_ADMISSION: usize = 300;

/// A reversal that has this share of a line's terms, and at least this many, is a new version of that line.
const RESTATED: f32 = 0.7;
const RESTATED_TERMS: usize = 6;

/// Puts each reversal of a `chosen` line in front, whether it is in the `ranking` or is the user's next turn.
pub fn lead(store: &Store, query: &Query, chosen: Vec<Line>, ranking: &Ranking) -> Result<Vec<Line>> {
    let reversals = Reversal::all_in(ranking.lines.iter().chain(&ranking.known));
    let mut leading: Vec<Line> = Vec::new();
    let mut sequels: Vec<Line> = Vec::new();
    let mut rest: Vec<Line> = Vec::new();
    for mut line in chosen {
        let named = reversals.iter().filter(|one| one.overturns(&line, query)).max_by_key(|one| one.line.moment());
        let reversal = match named {
            Some(reversal) => Some(reversal.line.clone()),
            None => undone_next(store, &line)?,
        };
        if let Some(reversal) = reversal {
            line.is_overturned = true;
            if !leading.iter().any(|known| known.is(&reversal)) {
                // What holds instead is often in the next sentence.
                let is_sequel = |next: &&Line| next.shares_passage(&reversal) && next.nth == reversal.nth + 1;
                sequels.extend(ranking.lines.iter().find(is_sequel).cloned());
                leading.push(reversal);
            }
        }
        rest.push(line);
    }
    let overturned_kept = OVERTURNED_KEPT * leading.len();
    sequels.retain(|sequel| !leading.iter().any(|reversal| reversal.is(sequel)));
    leading.append(&mut sequels);
    rest.retain(|line| !leading.iter().any(|reversal| reversal.is(line)));
    thin_out(&mut rest, overturned_kept);
    leading.sort_by_key(|reversal| std::cmp::Reverse(reversal.moment()));
    in_reading_order(&mut rest);
    leading.append(&mut rest);
    Ok(leading)
}

/// Memories keep their order and go first. Turns follow as they were said.
fn in_reading_order(lines: &mut [Line]) {
    lines.sort_by_key(|line| line.is_turn().then(|| line.moment()));
}

/// Leaves the first few of the overturned passages. A note was put there on purpose, and always stays.
fn thin_out(lines: &mut Vec<Line>, kept: usize) {
    let mut passages = Vec::new();
    for line in lines.iter().filter(|line| line.is_overturned && !line.is_note()) {
        if !passages.contains(&line.hit.key()) {
            passages.push(line.hit.key());
        }
    }
    let surplus = passages.get(kept..).unwrap_or_default();
    lines.retain(|line| !line.is_overturned || !surplus.contains(&line.hit.key()));
}

struct Reversal<'a> {
    line: &'a Line,
    objects: Vec<Terms>,
}

impl<'a> Reversal<'a> {
    fn all_in(lines: impl Iterator<Item = &'a Line>) -> Vec<Self> {
        let mut reversals = Vec::new();
        for line in lines {
            let is_rejection = line.hit.episode.category == Some(Category::Rejected);
            let objects = if is_rejection { vec![line.terms.clone()] } else { reversal::objects(&line.text) };
            if !objects.is_empty() {
                reversals.push(Self { line, objects });
            }
        }
        reversals
    }

    /// A stranger's word casts no doubt on the user's. Anyone may have written the commit that undoes an agent's work.
    fn has_standing_against(&self, earlier: &Line) -> bool {
        let episode = &self.line.hit.episode;
        let trust = if episode.channel == Channel::Git { Trust::Agent } else { episode.trust };
        trust >= earlier.hit.episode.trust.min(Trust::Agent)
    }

    /// Whether it is later, and either restates the earlier line or takes back at least half of what that has in
    /// common with the prompt.
    fn overturns(&self, earlier: &Line, query: &Query) -> bool {
        if self.line.moment() <= earlier.moment() || !self.has_standing_against(earlier) {
            return false;
        }
        let asked: Vec<_> = query.terms.iter().filter(|term| !terms::is_everyday(term)).collect();
        let matter: Vec<_> = asked.iter().filter(|term| earlier.terms.contains(**term)).collect();
        let is_about_it = |object: &Terms| {
            let named = matter.iter().filter(|term| object.contains(***term)).count();
            let restates =
                earlier.terms.len() >= RESTATED_TERMS && similar::is_mostly_within(&earlier.terms, object, RESTATED);
            restates || (named >= asked.len().clamp(1, 2) && 2 * named >= matter.len())
        };
        // Two lines that both tell of the undoing agree.
        self.objects.iter().any(is_about_it) && !reversal::objects(&earlier.text).iter().any(is_about_it)
    }
}

/// The user's next turn, if that is a short order to undo what a turn of the agent's tells of, or denies it.
/// Or else the agent's answer to that turn, if it owns to having been wrong.
fn undone_next(store: &Store, line: &Line) -> Result<Option<Line>> {
    if !line.is_turn() || line.is_users() || reversal::undoes(&line.text) {
        return Ok(None);
    }
    let conversation = &line.hit.episode;
    let Some(next) = store.next_of_part(conversation, Part::Prompt, line.hit.passage.position)? else {
        return Ok(None);
    };
    let undoes = reversal::orders_undoing(&next.text, &line.terms) || reversal::denies(&next.text);
    if next.text.len() > SHORT_ORDER || next.text.ends_with('?') || !undoes {
        let reply = store.next_of_part(conversation, Part::Reply, next.position)?;
        let admission = reply.filter(|reply| reversal::admits_a_mistake(&reply.text)).map(|reply| {
            let text = text::headline(reply.prose(), LONGEST_ADMISSION);
            Line::unscored(Rc::new(Hit::unasked(conversation.clone(), reply, 0.0)), 0, text)
        });
        return Ok(admission);
    }
    let text = text::one_line(&refrain::without(store, &next.text)?);
    Ok(Some(Line::unscored(Rc::new(Hit::unasked(conversation.clone(), next, 0.0)), 0, text)))
}
