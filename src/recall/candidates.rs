//! Gathers the turns and distilled memories that a prompt may need, from more sides than a search does:
//! an answer seldom repeats its question, and a terse prompt is cued only by its branch.

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use super::cues;
use super::situation::Situation;
use crate::lang::spans;
use crate::memory::handoff::Handoff;
use crate::model::{Category, Episode, EpisodeRow, Part, Passage, PassageKey, Role, Trust};
use crate::search::{Found, Hit, briefing};

/// How many passages each of the two indexes puts forward.
const FROM_EACH_INDEX: usize = 24;

/// How many of the best prompts bring their answers.
const ANSWERED_PROMPTS: usize = 5;

/// How many of the best conversations bring their conclusion and what was distilled from them.
const BEST_CONVERSATIONS: usize = 3;

const LATEST_ON_BRANCH: usize = 2;

const NEWEST_PREFERENCES: usize = 40;

pub struct Candidate {
    pub hit: Hit,
    /// The key of the prompt that it answers, or its own.
    pub opener: PassageKey,
    /// It is the closing reply to a question.
    pub answers_question: bool,
    /// It closes its conversation.
    pub concludes: bool,
    /// Its turn began in an earlier passage.
    pub continues: bool,
}

/// The best that any turn or memory of one conversation has scored.
#[derive(Clone, Copy, Default)]
pub struct Best {
    pub bm25: f32,
    pub likeness: f32,
    /// How far its keywords are beyond chance.
    pub evidence: f32,
}

pub struct Candidates<'a> {
    situation: &'a Situation<'a>,
    episodes: HashMap<EpisodeRow, Option<Episode>>,
    places: HashMap<PassageKey, usize>,
    pub list: Vec<Candidate>,
    /// By session.
    pub conversations: HashMap<String, Best>,
}

impl<'a> Candidates<'a> {
    pub fn gather(situation: &'a Situation<'a>, cue: &cues::Cue, found: &Found) -> Result<Self> {
        let (store, mut all) = (
            situation.store,
            Self {
                situation,
                episodes: HashMap::default(),
                places: HashMap::default(),
                list: Vec::new(),
                conversations: HashMap::default(),
            },
        );
        let (by_keywords, by_meaning) =
            (found.best_by_keywords(FROM_EACH_INDEX), found.best_by_meaning(FROM_EACH_INDEX));
        let by_turns = (0..FROM_EACH_INDEX).flat_map(|rank| [by_meaning.get(rank), by_keywords.get(rank)]).flatten();
        let (mut seen, mut sessions, mut answered) = (HashSet::default(), Vec::new(), 0);
        for key in by_turns.map(|(_, key)| *key).filter(|key| seen.insert(*key)) {
            let (row, position) = (key.row(), key.position());
            // The gate for notes hears no everyday words, and those are the ones that name an activity.
            // Without a model, one such word of several is chance.
            let has_enough = || found.matches.mask(key).count_ones() as usize >= cue.query.wanted.min(2);
            if cue.query.is_chatter() && (found.has_meaning() || has_enough()) {
                all.admit_rule(row)?;
            }
            let Some(episode) = all.episode(row)? else { continue };
            let Some(passage) = store.passage_at(&episode, position)?.filter(|passage| passage.part() != Part::Rewound)
            else {
                continue;
            };
            let session = session_of(&episode);
            let best = all.conversations.entry(session.to_owned()).or_default();
            best.bm25 = best.bm25.max(found.bm25(key));
            best.likeness = best.likeness.max(found.likeness(store, key)?.unwrap_or(0.0));
            best.evidence = best.evidence.max(found.evidence(&cue.query, key).keywords);
            if !sessions.iter().any(|known| known == session) {
                sessions.push(session.to_owned());
            }
            if episode.role == Role::Conversation && passage.part() == Part::Prompt && answered < ANSWERED_PROMPTS {
                answered += 1;
                let answers = store.exchange_from(&episode, position)?.into_iter();
                for answer in answers.filter(|turn| matches!(turn.part(), Part::Reply | Part::Answer)).take(4) {
                    all.add(&episode, answer)?;
                }
            }
            all.add(&episode, passage)?;
        }
        let on_branch = situation.branch.as_deref().filter(|_| !situation.is_on_trunk());
        let latest =
            on_branch.map(|branch| store.conversations_on(&situation.project, Some(branch), LATEST_ON_BRANCH + 1));
        sessions.truncate(BEST_CONVERSATIONS);
        sessions.extend(latest.transpose()?.into_iter().flatten().filter_map(|conversation| conversation.session));
        for session in sessions {
            store
                .episodes_of_session(&situation.scope, &session)?
                .iter()
                .try_for_each(|episode| all.add_whole(episode))?;
        }
        for group in &found.groups {
            store
                .episodes_of_category(group, Category::Preference, NEWEST_PREFERENCES)?
                .iter()
                .try_for_each(|episode| all.add_whole(episode))?;
        }
        Ok(all)
    }

    fn episode(&mut self, row: EpisodeRow) -> Result<Option<Episode>> {
        if !self.episodes.contains_key(&row) {
            let episode = self.situation.store.episode_at(&self.situation.scope, row)?;
            self.episodes.insert(row, episode.filter(|episode| self.is_eligible(episode)));
        }
        Ok(self.episodes[&row].clone())
    }

    /// Takes a note without a category for a preference, if it reads like one.
    fn admit_rule(&mut self, row: EpisodeRow) -> Result<()> {
        let Situation { store, scope, .. } = self.situation;
        let note = store.episode_at(scope, row)?.filter(|note| note.role == Role::Note && note.category.is_none());
        if let Some(note) = note.map(|note| Episode { category: Some(Category::Preference), ..note })
            && self.is_eligible(&note)
            && spans::is_rule(&store.body(&note)?)
        {
            self.episodes.insert(row, Some(note));
        }
        Ok(())
    }

    fn is_eligible(&self, episode: &Episode) -> bool {
        let is_talk =
            || episode.category == Some(Category::Preference) || self.situation.store.is_talk(episode).unwrap_or(false);
        episode.holds(None)
            && episode.trust > Trust::External
            && !self.situation.own.contains(&episode.row)
            && is_talk()
    }

    /// Adds a memory, or a conversation's last reply.
    fn add_whole(&mut self, episode: &Episode) -> Result<()> {
        let store = self.situation.store;
        if !self.is_eligible(episode) {
            return Ok(());
        }
        if episode.role != Role::Conversation {
            let known = self.places.contains_key(&episode.passage_key(0));
            let hit = if known { None } else { briefing::whole(store, episode.clone(), 0.0)? };
            return hit.map_or(Ok(()), |hit| self.add(&hit.episode, hit.passage));
        }
        let mut before = PassageKey::POSITIONS;
        // A last "Done." concludes nothing.
        for _ in 0..3 {
            let Some(reply) = store.last_of_part(episode, Part::Reply, before)? else { break };
            let (key, is_telling) = (episode.passage_key(reply.position), reply.prose().len() >= 100);
            before = reply.position;
            if is_telling {
                self.add(episode, reply)?;
                self.list[self.places[&key]].concludes = true;
                break;
            }
        }
        Ok(())
    }

    fn add(&mut self, episode: &Episode, passage: Passage) -> Result<()> {
        let (key, is_turn) = (episode.passage_key(passage.position), episode.role == Role::Conversation);
        let repeats_turns = episode.retells() && (!episode.is_handoff() || Handoff::is_made_of_turns(&passage.text));
        if self.places.contains_key(&key) || repeats_turns || (is_turn && !passage.part().is_volunteered()) {
            return Ok(());
        }
        let answers = is_turn && passage.part() != Part::Prompt;
        let opener =
            if answers { self.situation.store.last_of_part(episode, Part::Prompt, passage.position)? } else { None };
        let answers_question =
            passage.part() == Part::Reply && opener.as_ref().is_some_and(|prompt| spans::is_question(&prompt.text));
        let opener = opener.map_or(key, |prompt| episode.passage_key(prompt.position));
        let before = passage
            .position
            .checked_sub(1)
            .filter(|_| is_turn)
            .map(|position| self.situation.store.passage_at(episode, position));
        let continues = before.transpose()?.flatten().is_some_and(|before| {
            (before.part, before.time, before.record) == (passage.part, passage.time, passage.record)
                && before.text.len() > 500
        });
        self.places.insert(key, self.list.len());
        self.list.push(Candidate {
            hit: Hit::unasked(episode.clone(), passage, 0.0),
            opener,
            answers_question,
            concludes: false,
            continues,
        });
        Ok(())
    }
}

/// A memory of no conversation stands for itself.
pub fn session_of(episode: &Episode) -> &str {
    episode.session.as_deref().unwrap_or(&episode.id)
}
