//! Checks, redacts and splits a draft, which is the slow part of a write and needs no lock.

use anyhow::{Result, ensure};

use crate::base::text;
use crate::base::time::Time;
use crate::lang::redact;
use crate::lang::split::{self, PASSAGE_LENGTH};
use crate::model::{
    Content, Draft, Episode, Erasure, Guard, Kind, Passage, PassageKey, Turn, blank, join, occurrences, turns,
};
use crate::search::index::Digest;
use crate::store::Store;

const MAX_BODY_BYTES: usize = 64 << 20;

const MAX_NAME: usize = 300;

const MAX_SOURCE: usize = 2000;

/// A draft that is redacted and split, which is the slow part and needs no lock.
pub struct Prepared {
    pub(super) draft: Draft,
    pub(super) key: String,
    pub(super) passages: Vec<Passage>,
    pub(super) body: String,
    /// How many erasures there were, since one may be added before the commit.
    pub(super) erasures: usize,
}

/// Texts that are known to need no cleaning, and what the index needs of those that make one passage.
#[derive(Default)]
pub struct Checked(foldhash::HashMap<String, Option<Digest>>);

impl Checked {
    pub fn check(&mut self, turn: Turn) {
        let labels = [turn.speaker, turn.branch].into_iter().flatten().map(|label| (label, false));
        for (text, is_said) in labels.chain([(turn.text, true)]) {
            if !self.0.contains_key(&text) && clean(&text) == text {
                let digest = (is_said && text.len() <= PASSAGE_LENGTH).then(|| Digest::of(&text, turn.part));
                self.0.insert(text, digest);
            }
        }
    }

    pub(super) fn digest_of(&self, turn: &Passage) -> Option<&Digest> {
        self.0.get(&turn.text)?.as_ref()
    }
}

fn clean(text: &str) -> String {
    // Graphiti drops NUL, and a body must come back from it as it was sent.
    if text.contains('\0') { redact::clean(&text.replace('\0', "")) } else { redact::clean(text) }
}

pub struct Writer<'a> {
    pub store: &'a Store,
    pub(super) checked: Checked,
    pub(super) erasures: Vec<Erasure>,
}

impl<'a> Writer<'a> {
    pub fn new(store: &'a Store) -> Result<Self> {
        Ok(Self { store, checked: Checked::default(), erasures: store.erasures()? })
    }

    /// The same writer, which spares itself the work that has been done on these texts.
    pub fn knowing(&self, checked: Checked) -> Self {
        Self { store: self.store, checked, erasures: self.erasures.clone() }
    }

    pub fn holds_erased(&self, text: &str) -> bool {
        !occurrences(&self.erasures, text).is_empty()
    }

    /// Text as it may be stored.
    pub fn clean(&self, text: &str) -> String {
        if self.checked.0.contains_key(text) { text.to_owned() } else { clean(text) }
    }

    pub fn prepare(&self, mut draft: Draft) -> Result<Prepared> {
        ensure!(draft.content.bytes() <= MAX_BODY_BYTES, "it is longer than the limit of 64 MiB: store it in parts");
        ensure!((1..=10).contains(&draft.importance), "importance runs from 1 to 10");
        let (turns, body) = match std::mem::replace(&mut draft.content, Content::Turns(Vec::new())) {
            Content::Turns(turns) => (turns.into_iter().map(|turn| self.clean_turn(turn)).collect(), None),
            Content::Body(body) => {
                let body = self.clean(&body);
                let whole = || vec![Turn { text: body.clone(), ..Turn::default() }];
                (if draft.kind == Kind::Message { turns(&body) } else { whole() }, Some(body))
            }
        };
        let mut passages = passages_of(turns, draft.time);
        let erased = self.leave_out_erased(&mut passages);
        let body = body.filter(|_| !erased);
        ensure!(passages.len() < PassageKey::POSITIONS as usize, "it has over a million passages: store it in parts");
        let body = body.unwrap_or_else(|| join(draft.kind, &passages));
        let label = |text: &str, limit: usize| text::cut(&self.clean_label(text), limit).to_owned();
        (draft.source, draft.name) = (label(&draft.source, MAX_SOURCE), label(&draft.name, MAX_NAME));
        draft.collection = draft.collection.as_deref().map(Episode::key_for);
        draft.branch = self.clean_branch(draft.branch);
        if draft.name.trim().is_empty() {
            draft.name = text::headline(passages.first().map_or("", |first| &first.text), 60);
        }
        let key =
            draft.key.as_deref().map_or_else(|| Episode::print(&draft.name, &draft.source, &body), Episode::key_for);
        Ok(Prepared { draft, key, passages, body, erasures: self.erasures.len() })
    }

    /// A name or citation as it may be stored. It cannot be left out, so erased text leaves a gap.
    pub fn clean_label(&self, text: &str) -> String {
        blank(&self.erasures, &self.clean(text))
    }

    /// Whether a guard is sound, and holds nothing that may not be stored.
    pub fn may_store(&self, guard: &Guard) -> bool {
        guard.check().is_ok() && guard.patterns().all(|pattern| self.clean_label(pattern) == *pattern)
    }

    /// Drops each passage that holds erased text, or part of it. Says whether there was one.
    pub fn leave_out_erased(&self, passages: &mut Vec<Passage>) -> bool {
        if self.erasures.is_empty() {
            return false;
        }
        let holds = |passage: &Passage| {
            self.holds_erased(&format!("{} {}", passage.spoken(), passage.link.as_deref().unwrap_or("")))
        };
        let mut doomed: Vec<_> = passages.iter().map(holds).collect();
        let alone = doomed.clone();
        for at in 1..passages.len() {
            if !alone[at - 1]
                && !alone[at]
                && self.holds_erased(&format!("{} {}", passages[at - 1].text, passages[at].text))
            {
                doomed[at - 1..=at].fill(true);
            }
        }
        let mut fate = doomed.iter();
        passages.retain(|_| fate.next() == Some(&false));
        doomed.contains(&true)
    }

    fn clean_turn(&self, turn: Turn) -> Turn {
        let speaker =
            turn.speaker.map(|speaker| text::headline(&self.clean(&speaker), 160)).filter(|name| !name.is_empty());
        let (link, branch) = (turn.link.map(|link| self.clean(&link)), self.clean_branch(turn.branch));
        Turn { speaker, link, branch, text: self.clean(&turn.text), ..turn }
    }

    pub fn clean_branch(&self, branch: Option<String>) -> Option<String> {
        branch.map(|name| text::headline(&self.clean_label(&name), MAX_NAME)).filter(|name| !name.is_empty())
    }
}

impl Prepared {
    pub fn key(&self) -> &str {
        &self.key
    }

    pub fn passages(&self) -> usize {
        self.passages.len()
    }

    pub fn into_passages(self) -> Vec<Passage> {
        self.passages
    }
}

fn passages_of(turns: Vec<Turn>, time: Time) -> Vec<Passage> {
    let mut passages = Vec::with_capacity(turns.len());
    for turn in turns {
        passages.extend(split::pieces(&turn.text, PASSAGE_LENGTH).into_iter().map(|piece| Passage {
            speaker: turn.speaker.clone(),
            time: turn.time.unwrap_or(time),
            link: turn.link.clone(),
            text: piece.to_owned(),
            part: turn.part,
            branch: turn.branch.clone(),
            record: turn.record,
            ..Passage::default()
        }));
    }
    passages
}
