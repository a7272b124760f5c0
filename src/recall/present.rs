//! The only way out, for every hook and for `--explain`. It leaves out what is retired or already known, labels what
//! is in doubt, keeps to the budget, and has the lines written.

use std::collections::HashMap;

use anyhow::Result;

use super::excerpt::Excerpt;
use super::frame::{self, Frame};
use super::outdated::Outdated;
use super::situation::Situation;
use crate::base::text::{self, is_among};
use crate::lang::{gist, similar, terms};
use crate::memory::code::branches;
use crate::memory::team;
use crate::model::{Channel, Drift, Occasion, Part, Reason, Role, Said, State, Trust};
use crate::repository::checkout::top_of;
use crate::search::recalled::Recalled;
use crate::search::{Hit, briefing, lineage, refrain};

/// In characters: how much of the first line the user is shown.
const OPENING: usize = 60;

/// A turn adds nothing to a memory that was just said and has this share of its terms.
const RESTATED: f32 = 1.0;

const OVERTURNED: &str = "earlier, may no longer hold";

const SPEAKERS: &str = "user assistant agent script system human";

/// What a hook says.
#[derive(Default)]
pub struct Speech {
    /// Empty if it says nothing.
    pub context: String,
    pub occasion: Occasion,
    /// How its first line begins.
    pub opening: String,
}

impl Speech {
    pub fn ids(&self) -> Vec<String> {
        self.occasion.lines.iter().map(|said| said.id.clone()).collect()
    }
}

pub struct Present<'a> {
    situation: &'a Situation<'a>,
    /// It is read only once a turn is to be said.
    outdated: Option<Outdated>,
    frame: Frame,
    /// The most characters that the frame may take.
    budget: usize,
    /// The texts of the memories said so far.
    statements: Vec<String>,
    /// By id, the record of each line that has been checked, for the case that it finds room.
    checked: HashMap<String, Said>,
    speech: Speech,
}

impl<'a> Present<'a> {
    pub fn to(situation: &'a Situation<'a>) -> Self {
        Self {
            situation,
            outdated: None,
            frame: Frame::default(),
            budget: situation.room(),
            statements: Vec::new(),
            checked: HashMap::new(),
            speech: Speech::default(),
        }
    }

    /// Lets what follows use the part of the budget that is kept for plain hits.
    pub fn open_reserve(&mut self) {
        self.budget = self.situation.room_with_reserve();
    }

    /// Lets what follows go beyond the budget.
    pub fn lift_budget(&mut self) {
        self.budget = frame::CAP;
    }

    /// The user asked for the pins in every conversation, so they are said whole, and whatever the
    /// budget. They leave `reserve` characters of the client's cap for what follows.
    pub fn pins(&mut self, mut pins: Vec<Recalled>, reserve: usize) {
        pins.retain(|pin| !self.situation.told.contains(&pin.id) && !self.situation.instructions_have(&pin.text));
        self.statements.extend(pins.iter().map(|pin| pin.text.clone()));
        self.say(Reason::Pin, Reason::Pin.heading(), pins, frame::CAP.saturating_sub(reserve));
    }

    /// Says what is left of these once they are checked, within `room` characters.
    pub fn section(&mut self, reason: Reason, excerpts: Vec<Excerpt>, room: usize) -> Result<()> {
        self.section_under(reason.heading(), reason, excerpts, room)
    }

    pub fn section_under(&mut self, heading: &str, reason: Reason, excerpts: Vec<Excerpt>, room: usize) -> Result<()> {
        let mut items = Vec::new();
        for excerpt in excerpts {
            if let Some(rule) = self.rule_against(&excerpt.hit)? {
                items.extend(self.check(rule)?);
            }
            items.extend(self.check(excerpt)?);
        }
        self.say_within(reason, heading, items, room);
        Ok(())
    }

    /// The same for lines that are complete as they are, such as fixes and a server's results.
    pub fn plain_section(&mut self, reason: Reason, items: Vec<Recalled>, room: usize) {
        self.say_within(reason, reason.heading(), items, room);
    }

    pub fn finish(mut self) -> Speech {
        self.speech.context = self.frame.text(self.situation.told.is_empty());
        self.speech.occasion.project = Some(self.situation.project.clone());
        self.speech
    }

    fn say_within(&mut self, reason: Reason, heading: &str, mut items: Vec<Recalled>, room: usize) {
        let Situation { told, unhelpful, .. } = self.situation;
        items.retain(|item| !told.contains(&item.id) && !unhelpful.contains(&item.id));
        label_contradictions(&mut items);
        self.say(reason, heading, items, self.budget.min(self.frame.size() + room));
    }

    fn say(&mut self, reason: Reason, heading: &str, items: Vec<Recalled>, limit: usize) {
        for item in self.frame.section(heading, items, limit) {
            if self.speech.opening.is_empty() {
                self.speech.opening = text::headline(&item.text, OPENING);
            }
            let said = self.checked.remove(&item.id).unwrap_or_else(|| Said::whole(&item.id));
            self.speech.occasion.lines.push(Said { reason, ..said });
        }
    }

    /// A disputed claim is never said without the memory that stands against it.
    fn rule_against(&self, claim: &Hit) -> Result<Option<Excerpt>> {
        let Situation { store, scope, .. } = self.situation;
        if claim.episode.standing.state != State::Disputed {
            return Ok(None);
        }
        let Some(rule) =
            lineage::rules_against(store, &claim.episode)?.into_iter().find(|rule| scope.allows(&rule.group))
        else {
            return Ok(None);
        };
        briefing::whole(store, rule, 0.0)?.map(|hit| Excerpt::around(store, hit, &[])).transpose()
    }

    /// What may be said of an excerpt, if anything.
    pub(super) fn check(&mut self, mut excerpt: Excerpt) -> Result<Option<Recalled>> {
        if !self.may_volunteer(&excerpt.hit)? {
            return Ok(None);
        }
        let is_turn = excerpt.hit.episode.role == Role::Conversation;
        if is_turn || excerpt.hit.episode.is_handoff() {
            self.leave_out_outdated(&mut excerpt)?;
        }
        let Excerpt { hit, spans, .. } = &mut excerpt;
        spans.retain(|(_, span)| self.is_news(hit, span));
        if excerpt.spans.is_empty() {
            return Ok(None);
        }

        let item = self.labelled(&excerpt)?;
        let said = Said {
            statements: gist::numbers_of(&item.text, &excerpt.hit.passage.text),
            retold: excerpt.retells && is_turn,
            ..Said::whole(&item.id)
        };
        self.checked.insert(item.id.clone(), said);
        if !is_turn {
            self.statements.push(item.text.clone());
        }
        Ok(Some(item))
    }

    fn may_volunteer(&self, hit: &Hit) -> Result<bool> {
        if self.situation.has_told(hit) || !hit.episode.holds(None) {
            return Ok(false);
        }
        if hit.episode.role == Role::Conversation {
            return Ok(hit.passage.part().is_volunteered());
        }
        if hit.episode.channel == Channel::Repository {
            return Ok(hit.episode.is_pin() || team::is_checked_out(&hit.episode, &self.situation.folder));
        }
        if hit.episode.channel == Channel::Git {
            let is_reverted = self.situation.store.is_reverted_in(&hit.episode, top_of(&self.situation.folder))?;
            return Ok(!is_reverted && hit.passage.part().is_volunteered());
        }
        Ok(!(hit.episode.is_distilled() && self.was_a_wrappers(hit)?))
    }

    /// Takes out each sentence that repeats a rule which has been corrected since.
    fn leave_out_outdated(&mut self, excerpt: &mut Excerpt) -> Result<()> {
        let Situation { store, scope, .. } = self.situation;
        let outdated = match self.outdated.take() {
            Some(outdated) => outdated,
            None => Outdated::within(store, scope)?,
        };
        for (_, span) in &mut excerpt.spans {
            *span = outdated.left_out_of(store, span, excerpt.hit.passage.time);
        }
        self.outdated = Some(outdated);
        Ok(())
    }

    fn is_news(&self, hit: &Hit, span: &str) -> bool {
        let terms = terms::distinct(span);
        let is_turn = hit.episode.role == Role::Conversation;
        let repeats = |said: &String| {
            said == span || (is_turn && similar::is_mostly_within(&terms, &terms::distinct(said), RESTATED))
        };
        let is_known = self.statements.iter().any(repeats)
            || self.situation.already_says(hit, &terms)
            || self.situation.instructions_have(span);
        !span.is_empty() && !is_known
    }

    fn labelled(&self, excerpt: &Excerpt) -> Result<Recalled> {
        let store = self.situation.store;
        let Hit { episode, passage, .. } = &excerpt.hit;
        let mut item = Recalled { text: excerpt.text(), ..Recalled::from(&excerpt.hit) };
        // Another worktree may have been judged since this one.
        let drift = store.drift_in(episode, top_of(&self.situation.folder))?;
        item.labels.retain(|label| episode.drift.map(Drift::label) != Some(label));
        item.labels.extend(drift.map(Drift::label));
        // Anyone can sign a commit or a message as "user".
        let is_strangers = episode.channel == Channel::Git || episode.trust == Trust::External;
        if let Some(name) =
            item.speaker.as_mut().filter(|name| is_strangers && is_among(&name.to_lowercase(), SPEAKERS))
        {
            *name = format!("someone called {name}");
        }
        // A name that pbg or a distiller made up only says the same again.
        if episode.role == Role::Fact || store.is_talk(episode)? {
            item.name.clear();
        }
        if excerpt.retells {
            item.speaker = None;
        } else if episode.role == Role::Conversation && passage.part() == Part::Plan {
            item.speaker = Some("approved plan".into());
        }
        if excerpt.is_overturned {
            item.labels.push(OVERTURNED);
        }
        if excerpt.is_reverted_elsewhere {
            item.labels.push("reverted on another branch");
        }
        if excerpt.file_changed_since {
            item.labels.push("the file has changed since");
        }
        if let Some(branch) = item.branch.as_ref().filter(|branch| self.situation.branch.as_ref() != Some(branch))
            && branches::is_unmerged(store, episode, branch)?
        {
            item.labels.push(branches::LABEL);
        }
        Ok(item)
    }

    /// Whether a memory was distilled from a prompt's words before they showed themselves to be a wrapper's.
    fn was_a_wrappers(&self, hit: &Hit) -> Result<bool> {
        let Situation { store, scope, .. } = self.situation;
        let Some(support) = store.supports_of(&hit.episode)?.into_iter().next() else { return Ok(false) };
        let Some(row) = support.episode else { return Ok(false) };
        let Some(source) = store.episode_at(scope, row)? else { return Ok(false) };
        let Some(turn) = store.passage_numbered(&source, support.serial)? else { return Ok(false) };
        if turn.part != Some(Part::Prompt) || !turn.text.contains(&support.quote) {
            return Ok(false);
        }
        Ok(!refrain::without(store, &turn.text)?.contains(text::cut(&support.quote, 24)))
    }
}

/// Of two statements that may not both hold, says which is the newer.
fn label_contradictions(items: &mut [Recalled]) {
    for second in 0..items.len() {
        for first in 0..second {
            if !may_contradict(&items[first], &items[second]) {
                continue;
            }
            let first_is_older = items[first].time < items[second].time;
            let (older, newer) = if first_is_older { (first, second) } else { (second, first) };
            add_label(&mut items[older], "older, may conflict");
            add_label(&mut items[newer], "newer");
        }
    }
}

fn may_contradict(a: &Recalled, b: &Recalled) -> bool {
    let are_statements = a.speaker.is_none() && b.speaker.is_none();
    are_statements && a.time != b.time && similar::may_contradict(&a.text, &b.text)
}

fn add_label(item: &mut Recalled, label: &'static str) {
    if !item.labels.contains(&label) && !item.labels.contains(&OVERTURNED) {
        item.labels.push(label);
    }
}
