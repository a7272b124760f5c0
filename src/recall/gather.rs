//! Gathers the passages that a prompt may need, from more sides than a search does: an answer seldom repeats its
//! question, a preference shares no word with the task, and a terse prompt is cued only by its branch.

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use super::situation::Situation;
use crate::lang::spans;
use crate::model::{Category, Episode, EpisodeRow, Part, Passage, PassageKey, Role, Scope, State, Trust};
use crate::search::{Found, Hit, briefing, lineage};
use crate::store::Selection;

/// How much is gathered. The user waits for the prompt hook, and not for the second look.
pub struct Reach {
    /// How many passages each of the two indexes puts forward.
    pub from_each_index: usize,
    /// How many of the best prompts bring their answers.
    answered_prompts: usize,
    /// How many of the best conversations, and of the latest, bring their conclusion and their memories.
    best_conversations: usize,
    latest_conversations: usize,
    /// How many of each group's newest preferences, and other notes, are taken whatever they say.
    preferences: usize,
    notes: usize,
    /// How many of the best passages are then cut into lines.
    pub passages_cut: usize,
    /// Whether those may be unrelated to the prompt by every measure. Only a model can tell if they matter.
    pub takes_unrelated: bool,
}

impl Reach {
    pub const NEAR: Self = Self {
        from_each_index: 24,
        answered_prompts: 5,
        best_conversations: 3,
        latest_conversations: 0,
        preferences: 40,
        notes: 0,
        passages_cut: 24,
        takes_unrelated: false,
    };

    pub const WIDE: Self = Self {
        from_each_index: 120,
        answered_prompts: 20,
        best_conversations: 12,
        latest_conversations: 4,
        preferences: 120,
        notes: 60,
        passages_cut: 160,
        takes_unrelated: true,
    };

    /// Turns far outnumber notes, so each index is followed this much further for notes and documents.
    pub fn for_notes(&self) -> usize {
        self.from_each_index + 60
    }
}

const LATEST_ON_BRANCH: usize = 3;

const PASSAGES_OF_AN_ANSWER: usize = 4;

/// In bytes. A shorter last reply, such as "Done.", concludes nothing, and the few before it are tried.
const SHORTEST_CONCLUSION: usize = 100;
const CLOSING_REPLIES: usize = 3;

pub struct Candidate {
    pub hit: Hit,
    /// The passage by which it was found and is measured. For a correction, that is the memory which it replaced.
    pub matched: PassageKey,
    /// The prompt that it answers. Anything else is its own opener.
    pub opener: PassageKey,
    /// It is a turn, or was distilled from one. The rest was put into the memory on purpose.
    pub is_talk: bool,
    /// It is the closing reply to a question.
    pub answers_question: bool,
    /// It closes its conversation.
    pub concludes: bool,
}

impl Candidate {
    /// A memory of no conversation stands for itself.
    pub fn session(&self) -> &str {
        self.hit.episode.session.as_deref().unwrap_or(&self.hit.episode.id)
    }
}

pub fn gather(situation: &Situation, found: &Found, reach: &Reach) -> Result<Vec<Candidate>> {
    let mut pool = Pool { situation, episodes: HashMap::default(), places: HashMap::default(), list: Vec::new() };
    pool.add_best_matches(found, reach)?;
    pool.add_further_notes(found, reach)?;
    for session in pool.sessions_to_read(reach)? {
        for episode in situation.store.episodes_of_session(&situation.scope, &session)? {
            pool.add_whole(&episode)?;
        }
    }
    for group in &found.groups {
        let mut newest = situation.store.episodes_of_category(group, Category::Preference, reach.preferences)?;
        if reach.notes > 0 {
            let notes = Selection::of(&[Role::Note]).first(reach.notes);
            newest.extend(situation.store.episodes(&Scope::one(group), &notes)?);
        }
        for episode in &newest {
            pool.add_whole(episode)?;
        }
    }
    Ok(pool.list)
}

struct Pool<'a> {
    situation: &'a Situation<'a>,
    /// Each episode that has been read, and whether it is talk.
    episodes: HashMap<EpisodeRow, Option<(Episode, bool)>>,
    /// Each passage's place in `list`.
    places: HashMap<PassageKey, usize>,
    list: Vec<Candidate>,
}

impl Pool<'_> {
    /// Takes the best of the two indexes by turns, and the answers to the prompts among them.
    fn add_best_matches(&mut self, found: &Found, reach: &Reach) -> Result<()> {
        let store = self.situation.store;
        let by_meaning = found.best_by_meaning(reach.from_each_index);
        let by_keywords = found.best_by_keywords(reach.from_each_index);
        let by_turns = (0..reach.from_each_index).flat_map(|rank| [by_meaning.get(rank), by_keywords.get(rank)]);
        let mut answered = HashSet::default();
        for (_, key) in by_turns.flatten() {
            let Some((episode, passage)) = self.add_match(*key)? else { continue };
            let is_prompt = episode.role == Role::Conversation && passage.part() == Part::Prompt;
            if !is_prompt || answered.len() == reach.answered_prompts || !answered.insert(*key) {
                continue;
            }
            let mut answers = store.exchange_from(&episode, passage.position)?;
            answers.retain(|turn| matches!(turn.part(), Part::Reply | Part::Answer));
            for answer in answers.into_iter().take(PASSAGES_OF_AN_ANSWER) {
                self.add(&episode, answer)?;
            }
        }
        Ok(())
    }

    fn add_further_notes(&mut self, found: &Found, reach: &Reach) -> Result<()> {
        let mut further = found.best_of_each_episode(reach.for_notes());
        further.extend(found.best_by_meaning(reach.for_notes()));
        let mut added = 0;
        for (_, key) in further {
            let is_note = self.episode(key.row())?.is_some_and(|(_, is_talk)| !is_talk);
            if is_note && added < 2 * reach.from_each_index && self.add_match(key)?.is_some() {
                added += 1;
            }
        }
        Ok(())
    }

    /// The conversations with the best matches, then the latest on this branch and in this project.
    fn sessions_to_read(&self, reach: &Reach) -> Result<Vec<String>> {
        let Situation { store, project, branch, .. } = self.situation;
        let mut sessions: Vec<String> = Vec::new();
        for candidate in self.list.iter().filter(|candidate| candidate.is_talk) {
            if sessions.len() < reach.best_conversations && !sessions.iter().any(|one| one == candidate.session()) {
                sessions.push(candidate.session().to_owned());
            }
        }
        if !self.situation.is_on_trunk() {
            let on_branch = store.conversations_on(project, branch.as_deref(), LATEST_ON_BRANCH)?;
            sessions.extend(on_branch.into_iter().filter_map(|conversation| conversation.session));
        }
        if reach.latest_conversations > 0 {
            sessions.extend(store.latest_sessions(project, reach.latest_conversations)?);
        }
        Ok(sessions)
    }

    fn episode(&mut self, row: EpisodeRow) -> Result<Option<&(Episode, bool)>> {
        if !self.episodes.contains_key(&row) {
            let Situation { store, scope, .. } = self.situation;
            let mut known = None;
            if let Some(episode) = store.episode_at(scope, row)? {
                let is_talk = store.is_talk(&episode)?;
                known = Some((episode, is_talk));
            }
            self.episodes.insert(row, known);
        }
        Ok(self.episodes[&row].as_ref())
    }

    /// Adds what an index found, and returns it unless it is known already or may not be said.
    fn add_match(&mut self, key: PassageKey) -> Result<Option<(Episode, Passage)>> {
        let Some((episode, _)) = self.episode(key.row())?.cloned() else { return Ok(None) };
        if episode.state() == State::Superseded {
            self.add_correction(&episode, key)?;
        }
        if !self.may_say(&episode) || self.places.contains_key(&key) {
            return Ok(None);
        }
        let Some(passage) = self.situation.store.passage_at(&episode, key.position())? else { return Ok(None) };
        self.add(&episode, passage.clone())?;
        Ok(Some((episode, passage)))
    }

    /// A prompt in the words of a replaced rule is where Claude most needs to hear of the new one.
    fn add_correction(&mut self, replaced: &Episode, matched: PassageKey) -> Result<()> {
        let Situation { store, scope, .. } = self.situation;
        if !replaced.role.is_statement() || replaced.retells() {
            return Ok(());
        }
        let correction = lineage::correction_of(store, replaced)?;
        let Some(correction) = correction.filter(|new| scope.allows(&new.group) && self.may_say(new)) else {
            return Ok(());
        };
        if let Some(hit) = briefing::whole(store, correction, 0.0)? {
            self.list.push(Candidate {
                hit,
                matched,
                opener: matched,
                is_talk: false,
                answers_question: false,
                concludes: false,
            });
        }
        Ok(())
    }

    fn may_say(&self, episode: &Episode) -> bool {
        let is_a_strangers_talk = episode.role == Role::Conversation && episode.trust == Trust::External;
        episode.holds(None) && !is_a_strangers_talk && !self.situation.own.contains(&episode.row)
    }

    /// Adds a memory, or a conversation's conclusion.
    fn add_whole(&mut self, episode: &Episode) -> Result<()> {
        let store = self.situation.store;
        if !self.may_say(episode) {
            return Ok(());
        }
        if episode.role == Role::Conversation {
            return self.add_conclusion(episode);
        }
        if !self.places.contains_key(&episode.passage_key(0))
            && let Some(hit) = briefing::whole(store, episode.clone(), 0.0)?
        {
            self.add(&hit.episode, hit.passage)?;
        }
        Ok(())
    }

    fn add_conclusion(&mut self, conversation: &Episode) -> Result<()> {
        let mut before = PassageKey::POSITIONS;
        for _ in 0..CLOSING_REPLIES {
            let Some(reply) = self.situation.store.last_of_part(conversation, Part::Reply, before)? else { break };
            before = reply.position;
            if reply.prose().len() >= SHORTEST_CONCLUSION {
                self.add(conversation, reply)?;
                let place = self.places[&conversation.passage_key(before)];
                self.list[place].concludes = true;
                break;
            }
        }
        Ok(())
    }

    fn add(&mut self, episode: &Episode, passage: Passage) -> Result<()> {
        let store = self.situation.store;
        let key = episode.passage_key(passage.position);
        let is_turn = episode.role == Role::Conversation;
        // A fix has its own moment, and a handoff that was put together from turns adds nothing to them.
        let repeats_turns = episode.retells() && (!episode.is_handoff() || store.is_made_of_turns(episode)?);
        if self.places.contains_key(&key) || repeats_turns || !passage.part().is_volunteered() {
            return Ok(());
        }
        let mut opener = key;
        let mut answers_question = false;
        if is_turn
            && passage.part() != Part::Prompt
            && let Some(prompt) = store.last_of_part(episode, Part::Prompt, passage.position)?
        {
            opener = episode.passage_key(prompt.position);
            answers_question = passage.part() == Part::Reply && spans::is_question(&prompt.text);
        }
        let is_talk = is_turn || store.is_talk(episode)?;
        self.places.insert(key, self.list.len());
        let hit = Hit::unasked(episode.clone(), passage, 0.0);
        self.list.push(Candidate { hit, matched: key, opener, is_talk, answers_question, concludes: false });
        Ok(())
    }
}
