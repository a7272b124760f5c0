//! Where a conversation stands: its project and branch, what it has said, and what it has been told.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Result;

use crate::base::text;
use crate::base::time::Moment;
use crate::config::Config;
use crate::config::checkout::{branch_at, is_trunk};
use crate::lang::terms::{self, Term};
use crate::memory::pause::Pauses;
use crate::memory::project::{project_of, sessions_elsewhere};
use crate::memory::told::Notes;
use crate::model::{Episode, EpisodeRow, Group, Part, Place, Role, Scope};
use crate::store::Store;
use crate::transcript::{self, Voice};

/// How much of a conversation's end counts as what it is about: passages, and bytes of their text.
const RECENT_TURNS: usize = 40;

const RECENT_BYTES: usize = 16_000;

/// How much of the transcript is read beyond what has been captured.
const UNCAPTURED_BYTES: u64 = 400_000;

pub type Terms = foldhash::HashSet<Term>;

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
    conversation: Option<Episode>,
    talk: OnceCell<Talk>,
}

/// What the conversation has been about.
#[derive(Default)]
pub struct Talk {
    /// How many prompts came before, as far back as `turns` reaches.
    pub prompts: usize,
    /// The terms of each recent turn that is still in the context.
    pub turns: Vec<Terms>,
}

impl<'a> Situation<'a> {
    /// `None` if pbg is paused at `place`.
    pub fn at(config: &'a Config, store: &'a Store, place: &Place, listener: Listener<'a>) -> Result<Option<Self>> {
        let project = project_of(store, place)?.group;
        if Pauses::of(store, &project)?.in_force() {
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
        Ok(Some(Self {
            folder: place.folder.clone(),
            listener,
            told: notes.in_context(listener.agent),
            notes,
            ..situation
        }))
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
            notes: Notes::default(),
            told: HashSet::new(),
            own: Vec::new(),
            conversation: None,
            talk: OnceCell::new(),
        })
    }

    /// That of a subagent which is about to start. It has not seen what this conversation settled.
    pub fn of_new_subagent(self) -> Self {
        let own = self.conversation.iter().map(|episode| episode.row).collect();
        Self { own, told: HashSet::new(), notes: Notes::default(), talk: Talk::default().into(), ..self }
    }

    /// The same after a compaction, which has emptied the context.
    pub fn emptied(self) -> Self {
        Self { told: HashSet::new(), talk: Talk::default().into(), ..self }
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

    /// How many characters of the budget are left.
    pub fn room(&self) -> usize {
        self.config.settings.recall.budget.saturating_sub(self.notes.spent(self.listener.agent))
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
        let records = transcript.map(|path| transcript::latest(path, captured, UNCAPTURED_BYTES)).unwrap_or_default();
        let stored =
            self.conversation.as_ref().map(|episode| self.store.last_passages(episode, RECENT_TURNS)).transpose()?;
        let unread = records
            .into_iter()
            .rev()
            .map(|record| (record.voice == Voice::Prompt, record.moment.map(Moment::time), record.text));
        let stored = stored.into_iter().flatten().filter(|turn| turn.part() != Part::Rewound);
        let (mut talk, mut bytes, compacted) = (Talk::default(), 0, self.notes.compacted());
        for (is_prompt, time, text) in
            unread.chain(stored.map(|turn| (turn.part() == Part::Prompt, Some(turn.time), turn.text)))
        {
            talk.prompts += usize::from(is_prompt);
            if bytes < RECENT_BYTES
                && !text.is_empty()
                && time.zip(compacted).is_none_or(|(time, emptied)| time > emptied)
            {
                let text = text::cut(&text, RECENT_BYTES / 4);
                bytes += text.len();
                talk.turns.push(terms::asked(text).into_iter().collect());
            }
        }
        talk.prompts = talk.prompts.max(usize::from(bytes > 0 || compacted.is_some()));
        Ok(talk)
    }
}
