//! Where a conversation stands: its project and branch, what it has said, and what it has been told.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Result;

use crate::base::text;
use crate::base::time::Moment;
use crate::config::Config;
use crate::lang::similar;
use crate::lang::terms::{self, Terms};
use crate::memory::builtin::instructions::Instructions;
use crate::memory::pause::Pauses;
use crate::memory::project::{project_of, sessions_elsewhere};
use crate::memory::told::Notes;
use crate::model::{Episode, EpisodeRow, Group, Occasion, Part, Place, Role, Scope};
use crate::repository::checkout::{branch_at, is_trunk};
use crate::search::Hit;
use crate::store::Store;
use crate::transcript::{self, Voice};

/// How much of a conversation's end counts as what it is about: passages, and bytes of their text.
const RECENT_TURNS: usize = 40;

const RECENT_BYTES: usize = 16_000;

/// How much of the transcript is read beyond what has been captured.
const UNCAPTURED_BYTES: u64 = 400_000;

/// A line is known once one turn of the conversation has this share of its telling terms.
const KNOWN: f32 = 0.85;

/// One part in this many of the budget is kept for plain hits, so that broad prompts cannot use it all up.
const RESERVE: usize = 4;

/// Who is to be told.
#[derive(Clone, Copy, Default)]
pub struct Listener<'a> {
    pub session: &'a str,
    /// Empty for the main conversation. A subagent has a context of its own.
    pub agent: &'a str,
    pub transcript: Option<&'a Path>,
}

pub struct Situation<'a> {
    pub config: &'a Config,
    pub store: &'a Store,
    pub listener: Listener<'a>,
    pub began: Instant,
    pub folder: PathBuf,
    pub project: Group,
    pub scope: Scope,
    pub branch: Option<String>,
    pub notes: Notes,
    /// The ids that are in the listener's context.
    pub told: HashSet<String>,
    /// The ids that the user does not want volunteered.
    pub unhelpful: HashSet<String>,
    /// The rows that it is not told: this conversation, what was distilled from turns still in its context, and
    /// outside git the conversations of other folders.
    pub own: Vec<EpisodeRow>,
    /// The instruction files that the listener has loaded for the files that it has used.
    pub loaded: Vec<PathBuf>,
    /// How many characters the hooks have put into the listener's context.
    spent: usize,
    /// The hash of the prompt that is being answered, which may have reached the transcript already.
    prompt: Option<i64>,
    conversation: Option<Episode>,
    talk: OnceCell<Talk>,
    instructions: OnceCell<Instructions>,
}

/// What the conversation has been about.
#[derive(Default)]
pub struct Talk {
    /// How many prompts came before, as far back as `turns` reaches.
    pub prompts: usize,
    /// The recent turns that are still in the context, the last one first.
    pub turns: Vec<RecentTurn>,
    /// Where those that have not been captured were said.
    pub folder: Option<PathBuf>,
}

pub struct RecentTurn {
    pub is_prompt: bool,
    pub moment: Option<Moment>,
    /// As the transcript has it, which is not redacted.
    pub text: String,
    pub terms: Terms,
}

impl<'a> Situation<'a> {
    /// `None` if pbg is paused at `place`.
    pub fn at(config: &'a Config, store: &'a Store, place: &Place, listener: Listener<'a>) -> Result<Option<Self>> {
        let project = project_of(store, place)?.group;
        if Pauses::at(store, &project, &place.folder)?.in_force() {
            return Ok(None);
        }
        let mut situation = Self::fresh(config, store, project, branch_at(&place.folder))?;
        let notes = Notes::of(&config.home, listener.session);
        for session in notes.ancestors().chain([listener.session]) {
            for episode in store.episodes_of_session(&situation.scope, session)? {
                let in_context = listener.agent.is_empty() && notes.compacted().is_none_or(|at| episode.time > at);
                if episode.role == Role::Conversation || in_context {
                    situation.own.push(episode.row);
                }
                if episode.role == Role::Conversation {
                    situation.conversation = Some(episode);
                }
            }
        }
        if situation.project == Group::host() {
            for session in sessions_elsewhere(store, &place.folder)? {
                let episodes = store.episodes_of_session(&Scope::one(&situation.project), &session)?;
                situation.own.extend(episodes.iter().map(|episode| episode.row));
            }
        }
        situation.folder.clone_from(&place.folder);
        situation.listener = listener;
        situation.take_notes(notes);
        Ok(Some(situation))
    }

    /// That of a conversation in which nothing has been said yet.
    pub fn fresh(config: &'a Config, store: &'a Store, project: Group, branch: Option<String>) -> Result<Self> {
        Ok(Self {
            config,
            store,
            listener: Listener::default(),
            began: Instant::now(),
            folder: config.environment.working_dir.clone(),
            scope: store.scope_of(&project)?,
            unhelpful: store.unhelpful()?,
            project,
            branch,
            prompt: None,
            notes: Notes::default(),
            told: HashSet::new(),
            own: Vec::new(),
            loaded: Vec::new(),
            spent: 0,
            conversation: None,
            talk: OnceCell::new(),
            instructions: OnceCell::new(),
        })
    }

    pub fn answering(self, prompt: i64) -> Self {
        Self { prompt: Some(prompt), ..self }
    }

    /// That of a subagent which is about to start. It has not seen what this conversation settled.
    pub fn of_new_subagent(self) -> Self {
        let own = self.conversation.iter().map(|episode| episode.row).collect();
        Self { own, notes: Notes::default(), ..self.emptied() }
    }

    /// The same after a compaction, which has emptied the context and so renews its budget.
    pub fn emptied(self) -> Self {
        Self { told: HashSet::new(), loaded: Vec::new(), spent: 0, talk: Talk::default().into(), ..self }
    }

    pub fn conversation(&self) -> Option<&Episode> {
        self.conversation.as_ref()
    }

    pub fn is_on_trunk(&self) -> bool {
        self.branch.as_deref().is_none_or(is_trunk)
    }

    pub fn shares_branch(&self, branch: Option<&str>) -> bool {
        !self.is_on_trunk() && self.branch.as_deref() == branch
    }

    /// How many characters of this context's budget are left, apart from the reserve.
    pub fn room(&self) -> usize {
        self.room_with_reserve().saturating_sub(self.config.settings.recall.budget / RESERVE)
    }

    pub fn room_with_reserve(&self) -> usize {
        self.config.settings.recall.budget.saturating_sub(self.spent)
    }

    /// Reads again what the listener has been told, since another hook may have spoken meanwhile.
    pub fn catch_up(&mut self) {
        self.take_notes(Notes::of(&self.config.home, self.listener.session));
    }

    fn take_notes(&mut self, notes: Notes) {
        self.told = notes.in_context(self.listener.agent);
        self.spent = notes.spent(self.listener.agent);
        self.loaded = notes.loaded(self.listener.agent);
        self.notes = notes;
    }

    /// Whether the listener has it already, or the user wants it left out.
    pub fn has_told(&self, hit: &Hit) -> bool {
        [&hit.id(), &hit.episode.id].iter().any(|id| self.told.contains(*id) || self.unhelpful.contains(*id))
    }

    /// Whether one turn of the conversation has these terms of a passage already, numbers and all.
    pub fn already_says(&self, hit: &Hit, terms: &Terms) -> bool {
        // A correction shares nearly all its words with the old rule, which the conversation may have used.
        let corrects = !hit.episode.standing.replaces.is_empty();
        !corrects && self.talk().turns.iter().any(|turn| similar::is_mostly_within(terms, &turn.terms, KNOWN))
    }

    /// Whether the agent's own instruction files say this.
    pub fn instructions_have(&self, text: &str) -> bool {
        self.instructions().have(text)
    }

    fn instructions(&self) -> &Instructions {
        self.instructions.get_or_init(|| Instructions::at(self.config, &self.folder, self.loaded.clone()))
    }

    /// Reads what is otherwise read once it is needed, for a hook that has to wait anyway.
    pub fn read_ahead(&self) {
        self.talk();
        self.instructions();
    }

    /// It is read only once something depends on it. What cannot be read counts as not said.
    pub fn talk(&self) -> &Talk {
        self.talk.get_or_init(|| self.read_talk().unwrap_or_default())
    }

    fn read_talk(&self) -> Result<Talk> {
        let Listener { session, agent, transcript } = self.listener;
        if !agent.is_empty() {
            return Ok(Talk::default());
        }
        let captured = self.store.conversation(session)?.map_or(0, |known| known.offset);
        let reading = transcript.map(|path| transcript::latest(path, captured, UNCAPTURED_BYTES)).unwrap_or_default();
        let mut records = reading.records;
        records.pop_if(|last| last.voice == Voice::Prompt && Some(Occasion::mark_of(&last.text)) == self.prompt);
        let stored =
            self.conversation.as_ref().map(|episode| self.store.last_passages(episode, RECENT_TURNS)).transpose()?;
        let unread =
            records.into_iter().rev().map(|record| (record.voice == Voice::Prompt, record.moment, record.text));
        let stored = stored.into_iter().flatten().filter(|turn| turn.part() != Part::Rewound);
        let (mut talk, mut bytes, compacted) =
            (Talk { folder: reading.folder, ..Talk::default() }, 0, self.notes.compacted());
        for (is_prompt, moment, text) in
            unread.chain(stored.map(|turn| (turn.part() == Part::Prompt, Some(turn.time.into()), turn.text)))
        {
            talk.prompts += usize::from(is_prompt);
            if bytes < RECENT_BYTES
                && !text.is_empty()
                && moment.zip(compacted).is_none_or(|(moment, emptied)| moment.time() > emptied)
            {
                let text = text::cut(&text, RECENT_BYTES / 4);
                bytes += text.len();
                talk.turns.push(RecentTurn { is_prompt, moment, text: text.to_owned(), terms: terms::distinct(text) });
            }
        }
        talk.prompts = talk.prompts.max(usize::from(bytes > 0 || compacted.is_some()));
        Ok(talk)
    }
}
