//! The only way out, for every hook and for `--explain`. It drops what is retired or already known,
//! marks what contradicts, keeps to the budget, and has the lines written.

use std::cell::OnceCell;
use std::collections::HashMap;

use anyhow::Result;

use super::cues::Cue;
use super::frame::{self, Frame};
use super::outdated::Outdated;
use super::situation::{Situation, Terms};
use crate::base::text;
use crate::lang::terms::{self, Term};
use crate::lang::{gist, prose, similar, spans};
use crate::memory::code::branches;
use crate::model::{Occasion, Part, Reason, Role, Said, State};
use crate::search::recalled::Recalled;
use crate::search::{Hit, briefing, lineage, refrain};

/// In bytes. A note this short is said whole, and an excerpt of a longer one is no longer.
const WHOLE: usize = 640;

/// In bytes.
const SHORT_TASK: usize = 160;

/// In characters.
const OPENING: usize = 60;

/// A span is known once one turn of the conversation has this share of its telling terms.
const KNOWN: f32 = 0.85;

/// What a hook says.
#[derive(Default)]
pub struct Speech {
    /// Empty if it says nothing.
    pub context: String,
    pub ids: Vec<String>,
    pub occasion: Occasion,
    /// How its first line begins.
    pub opening: String,
}

/// The parts of one passage or memory that are to be said, each with its place in that.
pub struct Saying {
    pub hit: Hit,
    spans: Vec<(usize, String)>,
    /// It retells several turns, so it has no one speaker.
    retells: bool,
}

impl Saying {
    pub fn of(hit: Hit, mut spans: Vec<(usize, String)>) -> Self {
        spans.sort_by_key(|(nth, _)| *nth);
        Self { hit, spans, retells: false }
    }

    /// A handoff that is made of a conversation's turns.
    pub fn retelling(hit: Hit, parts: Vec<String>) -> Self {
        Self { hit, spans: parts.into_iter().enumerate().collect(), retells: true }
    }

    pub fn whole(hit: Hit) -> Self {
        Self { spans: vec![(0, hit.passage.text.clone())], hit, retells: false }
    }

    /// About how many characters its line takes.
    pub fn size(&self) -> usize {
        80 + self.spans.iter().map(|(_, span)| span.len()).sum::<usize>()
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        for (at, (nth, span)) in self.spans.iter().enumerate() {
            let follows = at == 0 || self.spans[at - 1].0 + 1 == *nth;
            text = if at == 0 {
                span.clone()
            } else {
                format!("{}{}{span}", spans::closed(&text), if follows { " " } else { " … " })
            };
        }
        text
    }
}

pub struct Present<'a> {
    situation: &'a Situation<'a>,
    outdated: OnceCell<Outdated>,
    frame: Frame,
    /// The statements said so far, by their text.
    statements: Vec<String>,
    /// By id, which part of its passage each checked line is, and whether it retells.
    parts: HashMap<String, (Vec<usize>, bool)>,
    lines: Vec<Said>,
    opening: String,
}

impl<'a> Present<'a> {
    pub fn to(situation: &'a Situation<'a>) -> Self {
        Self {
            situation,
            outdated: OnceCell::new(),
            frame: Frame::default(),
            statements: Vec::new(),
            parts: HashMap::new(),
            lines: Vec::new(),
            opening: String::new(),
        }
    }

    /// Whether the listener has it already, or the user wants it left out.
    pub fn has_told(&self, hit: &Hit) -> bool {
        let Situation { told, unhelpful, .. } = self.situation;
        [&hit.id(), &hit.episode.id].iter().any(|id| told.contains(*id) || unhelpful.contains(*id))
    }

    /// What may be said of a turn or a distilled memory. A memory is one span. A turn loses what a
    /// wrapper added, and the words that memories were distilled from, which speak for them.
    pub fn spans_of(&self, hit: &Hit) -> Result<Vec<String>> {
        let (store, passage) = (self.situation.store, &hit.passage);
        if hit.episode.role != Role::Conversation {
            return Ok(vec![text::headline(&passage.text, 2 * WHOLE)]);
        }
        let mut text = passage.prose().to_owned();
        for (_, quote) in hit.derived(store)? {
            text = text.replace(&quote, "\n\n");
        }
        Ok(match passage.part() {
            part if !part.is_volunteered() => Vec::new(),
            // A question states nothing, and a short opening only names a task. What came of them is said instead.
            Part::Prompt if passage.position == 0 && text.len() < SHORT_TASK && spans::is_request(&text) => Vec::new(),
            Part::Prompt => spans::of_person(&refrain::without(store, &text)?)
                .into_iter()
                .filter(|span| !spans::is_question(span))
                .collect(),
            Part::Answer => text
                .split("\n\n")
                .filter(|answer| prose::word_count(answer) >= 3)
                .map(|answer| text::headline(answer, WHOLE))
                .collect(),
            _ => spans::of_agent(&text),
        })
    }

    /// A short note whole, or else the spans that have most of the `wanted` terms.
    pub fn excerpt(&self, hit: Hit, wanted: &[Term]) -> Result<Saying> {
        let all = match hit.episode.role {
            Role::Conversation => self.spans_of(&hit)?,
            _ if hit.passage.text.len() <= WHOLE => vec![hit.passage.text.clone()],
            _ => Some(spans::of_person(&hit.passage.text))
                .filter(|spans| !spans.is_empty())
                .unwrap_or_else(|| vec![text::headline(&hit.passage.text, WHOLE)]),
        };
        let matched = |span: &str| {
            let own = terms::asked(span);
            wanted.iter().filter(|term| !terms::is_everyday(term) && own.contains(term)).count()
        };
        let mut spans: Vec<_> = all.into_iter().enumerate().collect();
        spans.sort_by_cached_key(|(_, span)| std::cmp::Reverse(matched(span)));
        let mut room = WHOLE.max(spans.first().map_or(0, |(_, span)| span.len()));
        spans.retain(|(_, span)| room.checked_sub(span.len()).map(|left| room = left).is_some());
        Ok(Saying::of(hit, spans))
    }

    /// Whether one turn of the conversation already says it, numbers and all.
    pub fn is_known(&self, terms: &Terms) -> bool {
        let covers = |turn: &Terms| {
            let telling = || terms.iter().filter(|term| !terms::is_everyday(term));
            let held = telling().filter(|term| turn.contains(*term)).count();
            let numbers = || {
                terms
                    .iter()
                    .filter(|term| term.starts_with(|c: char| c.is_ascii_digit()))
                    .all(|term| turn.contains(term))
            };
            held >= 3 && held as f32 >= KNOWN * telling().count() as f32 && numbers()
        };
        self.situation.talk().turns.iter().any(covers)
    }

    /// Whether an earlier turn of the user's only says what the prompt says.
    pub fn is_asked(&self, hit: &Hit, terms: &Terms, cue: &Cue) -> bool {
        let beyond = terms.iter().filter(|term| !terms::is_everyday(term) && !cue.query.terms.contains(term)).count();
        let everyday = terms.iter().filter(|term| !cue.query.terms.contains(term)).count();
        hit.episode.role == Role::Conversation && hit.passage.part().is_users() && beyond == 0 && everyday <= 1
    }

    /// The user asked for the pins in every conversation, so they are said whole, and whatever the
    /// budget. They leave `reserve` characters of the client's cap for what follows.
    pub fn pins(&mut self, mut pins: Vec<Recalled>, reserve: usize) {
        pins.retain(|pin| !self.situation.told.contains(&pin.id));
        self.statements.extend(pins.iter().map(|pin| pin.text.clone()));
        self.say(Reason::Pin, pins, frame::CAP.saturating_sub(reserve));
    }

    fn say(&mut self, reason: Reason, items: Vec<Recalled>, limit: usize) {
        for item in self.frame.section(reason.heading(), items, limit) {
            let (statements, retold) = self.parts.remove(&item.id).unwrap_or_default();
            self.lines.push(Said { id: item.id, reason, statements, retold });
            if self.opening.is_empty() {
                self.opening = text::headline(&item.text, OPENING);
            }
        }
    }

    /// Says what is left of these once they are checked, within `room` characters.
    pub fn section(&mut self, reason: Reason, sayings: Vec<Saying>, room: usize) -> Result<()> {
        let mut items = Vec::new();
        for saying in sayings {
            // A disputed claim is never said without the memory that stands against it.
            let disputed = saying.hit.episode.standing.state == State::Disputed;
            let rule = if disputed { lineage::rule_against(self.situation.store, &saying.hit.episode)? } else { None };
            let rule = rule.filter(|rule| self.situation.scope.allows(&rule.group));
            let rule = rule.map_or(Ok(None), |rule| briefing::whole(self.situation.store, rule, 0.0))?;
            for saying in rule.map(|rule| self.excerpt(rule, &[])).transpose()?.into_iter().chain([saying]) {
                items.extend(self.checked(saying)?);
            }
        }
        self.plain_section(reason, items, room);
        Ok(())
    }

    /// The same for lines that are complete as they are, such as fixes and a server's results.
    pub fn plain_section(&mut self, reason: Reason, mut items: Vec<Recalled>, room: usize) {
        items.retain(|item| !self.situation.told.contains(&item.id) && !self.situation.unhelpful.contains(&item.id));
        mark_contradictions(&mut items);
        let used = self.frame.size();
        self.say(reason, items, self.situation.room().min(used + room));
    }

    /// What may be said of it, if anything.
    pub(super) fn checked(&mut self, mut saying: Saying) -> Result<Option<Recalled>> {
        let (store, hit) = (self.situation.store, saying.hit.clone());
        let (episode, is_turn) = (&hit.episode, hit.episode.role == Role::Conversation);
        if self.has_told(&hit) || !episode.holds(None) || (is_turn && !hit.passage.part().is_volunteered()) {
            return Ok(None);
        }
        if is_turn || episode.is_handoff() {
            if self.outdated.get().is_none() {
                self.outdated = Outdated::within(store, &self.situation.scope)?.into();
            }
            let stands =
                |sentence: &&str| self.outdated.get().is_none_or(|all| !all.holds(store, sentence, hit.passage.time));
            for (_, span) in &mut saying.spans {
                *span = prose::sentences(span)
                    .into_iter()
                    .map(|(from, to)| &span[from..to])
                    .filter(stands)
                    .collect::<Vec<_>>()
                    .join(" ");
            }
        } else if episode.is_distilled() && self.was_a_wrappers(&hit)? {
            return Ok(None);
        }
        let is_new = |span: &String| {
            let repeats = |said: &String| {
                if is_turn { similar::restates(span, said) } else { similar::duplicates(span, said) || span == said }
            };
            let known = || !self.corrects(&hit) && self.is_known(&terms::asked(span).into_iter().collect());
            !span.is_empty() && !self.statements.iter().any(repeats) && !known()
        };
        saying.spans.retain(|(_, span)| is_new(span));
        if saying.spans.is_empty() {
            return Ok(None);
        }
        let mut item = Recalled { text: saying.text(), ..Recalled::from(&hit) };
        self.parts
            .insert(item.id.clone(), (gist::numbers_of(&item.text, &hit.passage.text), saying.retells && is_turn));
        if !is_turn {
            self.statements.push(item.text.clone());
        }
        // A name that pbg or a distiller made up only says the same again.
        if episode.role == Role::Fact || store.is_talk(episode)? {
            item.name.clear();
        }
        if is_turn && hit.passage.part() == Part::Plan {
            item.speaker = Some("approved plan".into());
        }
        if saying.retells {
            item.speaker = None;
        }
        if let Some(branch) = item.branch.as_ref().filter(|branch| self.situation.branch.as_ref() != Some(branch))
            && branches::is_unmerged(store, episode, branch)?
        {
            item.labels.push(branches::LABEL);
        }
        Ok(Some(item))
    }

    /// A correction shares nearly all its words with the old rule, which the conversation may have used.
    fn corrects(&self, hit: &Hit) -> bool {
        !hit.episode.standing.replaces.is_empty()
    }

    /// Whether a memory was distilled from a prompt's words before they showed themselves to be a wrapper's.
    fn was_a_wrappers(&self, hit: &Hit) -> Result<bool> {
        let store = self.situation.store;
        let Some(support) = store.supports_of(&hit.episode)?.into_iter().next() else { return Ok(false) };
        let source = support.episode.map(|row| store.episode_at(&self.situation.scope, row)).transpose()?.flatten();
        let turn = source.map(|source| store.passage_numbered(&source, support.serial)).transpose()?.flatten();
        let Some(prompt) = turn.filter(|turn| turn.part == Some(Part::Prompt) && turn.text.contains(&support.quote))
        else {
            return Ok(false);
        };
        Ok(!refrain::without(store, &prompt.text)?.contains(text::cut(&support.quote, 24)))
    }

    pub fn finish(self) -> Speech {
        let occasion = Occasion { project: Some(self.situation.project.clone()), prompt: None, lines: self.lines };
        Speech { context: self.frame.text(), ids: self.frame.ids, occasion, opening: self.opening }
    }
}

/// Of two statements that cannot both hold, says which is the newer.
fn mark_contradictions(items: &mut [Recalled]) {
    for (a, b) in (0..items.len()).flat_map(|b| (0..b).map(move |a| (a, b))) {
        let are_statements = items[a].speaker.is_none() && items[b].speaker.is_none();
        if are_statements
            && items[a].time != items[b].time
            && [(a, b), (b, a)].iter().any(|(a, b)| {
                similar::at_odds(&items[*a].text, &items[*b].text)
                    || similar::turns_down(&items[*a].text, &items[*b].text)
            })
        {
            let (older, newer) = if items[a].time < items[b].time { (a, b) } else { (b, a) };
            for (at, label) in [(older, "older, may conflict"), (newer, "newer")] {
                if !items[at].labels.contains(&label) {
                    items[at].labels.push(label);
                }
            }
        }
    }
}
