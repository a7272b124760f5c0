//! Who is acting, in which project, on which store: what every adapter hands to an operation.

use std::cell::RefCell;

use anyhow::{Result, bail, ensure};

use super::pause::Pauses;
use super::project::{project_of, sessions_elsewhere};
use super::verify;
use super::write::writer::Writer;
use crate::base::time::Time;
use crate::config::{Config, failures};
use crate::embed::choice::Embedding;
use crate::launch;
use crate::model::{Channel, Content, Draft, Episode, Fence, Group, Scope, Trust, USERS_CITATION};
use crate::repository::checkout::top_of;
use crate::store::{Selection, Store};

#[derive(Clone)]
pub enum Actor {
    User,
    /// Claude or another program, in the conversation with this id.
    Agent(String),
    /// A caller over HTTP, which has made its own choice of scope.
    Remote,
}

pub struct Workspace {
    pub config: Config,
    pub store: Store,
    pub project: Group,
    pub actor: Actor,
    /// The groups that the project reads.
    own: Vec<Group>,
    notices: RefCell<Vec<String>>,
}

impl Actor {
    /// In place of a session id that nothing tells.
    pub const UNKNOWN: &str = "unknown";

    /// A command that an agent runs in its shell is the agent's word, not the user's.
    pub fn of(config: &Config) -> Self {
        if config.environment.agent().is_some() { Self::agent(config) } else { Self::User }
    }

    pub fn agent(config: &Config) -> Self {
        Self::Agent(config.environment.get(config.agent.traits().session_variable).unwrap_or(Self::UNKNOWN).to_owned())
    }

    pub fn is_confined(&self, config: &Config) -> bool {
        config.settings.tools.confined && matches!(self, Self::Agent(_))
    }

    pub fn refuse_if_confined(&self, config: &Config) -> Result<()> {
        ensure!(
            !self.is_confined(config),
            "this reaches beyond the project, so only the user can do it: run it in a terminal"
        );
        Ok(())
    }

    pub fn trust(&self) -> Trust {
        match self {
            Self::User => Trust::User,
            Self::Agent(_) | Self::Remote => Trust::Agent,
        }
    }
}

impl Workspace {
    /// A pause also holds for what an agent would store of the conversation.
    pub fn refuse_agent_if_paused(&self) -> Result<()> {
        let is_held_back = matches!(self.actor, Actor::Agent(_))
            && Pauses::at(&self.store, &self.project, &self.config.place(None).folder)?.in_force();
        ensure!(!is_held_back, "pbg is paused, so nothing was stored: the user ends that with `pbg resume`");
        Ok(())
    }

    /// The fence goes up here, so every command and tool is inside it unless it says otherwise.
    pub fn open(config: Config, actor: Actor) -> Result<Self> {
        let mut store = Store::open(&config.home)?;
        store.is_dry = config.dry_run;
        verify::reindex(&store)?;
        let project = project_of(&store, &config.place(None))?.group;
        store.take_up_verdicts(&project, top_of(&config.place(None).folder))?;
        let own = store.read_by(&project)?;
        let workspace = Self { own, config, store, project, actor, notices: RefCell::default() };
        if workspace.is_confined() {
            workspace.keep_to_this_folder()?;
        }
        Ok(workspace)
    }

    /// Refuses to let anyone but the user remove the user's own notes. A server's callers are kept from the pins only,
    /// since the user's other machines are among them.
    pub fn spare_users_notes(&self, episodes: &[Episode]) -> Result<()> {
        match episodes.iter().find(|episode| self.must_spare(episode)) {
            Some(note) => {
                let kind = if note.is_pin() { "pin" } else { "note" };
                bail!("{} is the user's {kind}, so only the user can remove it, with pbg in a terminal", note.id)
            }
            None => Ok(()),
        }
    }

    /// The same for work of which it cannot be said beforehand what it removes. Call it inside a transaction.
    pub fn sparing_users_notes<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let guarded = self.guarded_notes()?;
        let outcome = work()?;
        for note in guarded {
            if self.store.episode_at(&Scope::All, note.row)?.is_none() {
                self.spare_users_notes(&[note])?;
            }
        }
        Ok(outcome)
    }

    /// All that the actor may not remove.
    pub fn guarded_notes(&self) -> Result<Vec<Episode>> {
        if self.actor.trust() == Trust::User {
            return Ok(Vec::new());
        }
        let mut all = self.store.episodes(&Scope::All, &Selection::default())?;
        all.retain(|episode| self.must_spare(episode));
        Ok(all)
    }

    fn must_spare(&self, episode: &Episode) -> bool {
        episode.trust > self.actor.trust() && (episode.is_pin() || !matches!(self.actor, Actor::Remote))
    }

    /// Notes a side effect that the actor may not expect. The adapter passes it on once the operation has succeeded.
    pub fn notice(&self, text: String) {
        let mut notices = self.notices.borrow_mut();
        if !notices.contains(&text) {
            notices.push(text);
        }
    }

    pub fn take_notices(&self) -> Vec<String> {
        self.notices.take()
    }

    /// A pin in a mistyped group would reach nobody.
    pub fn notice_if_unread(&self, group: &Group) -> Result<()> {
        let store = &self.store;
        let is_known = group.is_reserved()
            || *group == self.project
            || store.client_groups()?.contains(group)
            || store.claims()?.iter().any(|claim| claim.group == *group)
            || store.totals(std::slice::from_ref(group))?.episodes > 0;
        if !is_known {
            self.notice(format!("Warning: no project is known to read {group}. `pbg status` lists the groups."));
        }
        Ok(())
    }

    pub fn writer(&self) -> Result<Writer<'_>> {
        Writer::new(&self.store)
    }

    /// The groups that were asked for, else those that the project reads.
    pub fn scope(&self, groups: &[Group]) -> Scope {
        Scope::Only(if groups.is_empty() { &self.own } else { groups }.to_vec())
    }

    pub fn is_confined(&self) -> bool {
        self.actor.is_confined(&self.config)
    }

    /// For what takes in every project at once.
    pub fn refuse_if_confined(&self) -> Result<()> {
        self.actor.refuse_if_confined(&self.config)
    }

    /// Outside git, hides the conversations of other folders. A confined agent never sees those, and anyone else only by
    /// asking for their group or id.
    pub fn keep_to_this_folder(&self) -> Result<()> {
        let mut fence = Fence { groups: self.is_confined().then(|| self.own.clone()), ..Fence::default() };
        if self.project == Group::host() {
            fence.sessions.extend(sessions_elsewhere(&self.store, &self.config.place(None).folder)?);
        }
        self.store.fence(fence);
        Ok(())
    }

    /// An agent's shell can change to another project's folder, but its conversation stays where it began.
    pub fn refuse_if_strayed(&self) -> Result<()> {
        let Actor::Agent(session) = &self.actor else { return Ok(()) };
        let Some(began) = self.store.conversation(session)?.filter(|_| self.is_confined()) else { return Ok(()) };
        // Its project may have been given another id since.
        let still_exists = self.store.claims()?.iter().any(|claim| claim.group == began.group);
        ensure!(
            began.group == self.project || !still_exists,
            "this conversation belongs to {}, to which the agent is confined: run pbg in that project's folder",
            began.group
        );
        Ok(())
    }

    /// Makes the project one of a client's, or with `None` nobody's.
    pub fn set_client(&self, client: Option<&Group>) -> Result<()> {
        ensure!(!self.is_confined(), "only the user can change what this project reads: run this in a terminal");
        if let Some(client) = client {
            ensure!(!self.project.is_reserved(), "this folder is no project yet: give it an id with --set ID");
            ensure!(
                !client.is_reserved() && *client != self.project,
                "{client} cannot be this project's client: choose another name"
            );
            let is_a_projects = self.store.claims()?.iter().any(|claim| claim.group == *client);
            ensure!(
                !is_a_projects,
                "{client} is the id of a project, whose conversations this one would then read: choose another name"
            );
        }
        self.store.set_client(&self.project, client)
    }

    /// A note in the actor's name.
    pub fn note(&self, group: &Group, name: &str, text: &str) -> Draft {
        let draft = |source: String| Draft::new(group.clone(), name, source, Content::Body(text.to_owned()));
        let by_agent = |session: &str| {
            let source = self.config.agent.cite_written(session, &format!("add_memory {}", Time::now().date()));
            Draft { importance: 6, session: Some(session.to_owned()), ..draft(source) }
        };
        let draft = match &self.actor {
            Actor::User => {
                Draft { channel: Channel::Manual, trust: Trust::User, importance: 7, ..draft(USERS_CITATION.into()) }
            }
            Actor::Agent(session) => by_agent(session),
            Actor::Remote => by_agent(Actor::UNKNOWN),
        };
        Draft { destination: self.config.destination(group), ..draft }
    }

    /// Has the worker deliver and embed what was just written. The write stands even if it cannot start.
    pub fn wake_worker(&self) {
        let Self { config, store, .. } = self;
        launch::wish_to_exchange(config);
        let idle = config.graphiti.is_none()
            && !config.home.pairing().exists()
            && Embedding::ready(config).is_none()
            && store.traces().is_ok_and(|traces| traces.is_none())
            && store.jobs().is_ok_and(|jobs| jobs.is_empty());
        if !idle && let Err(error) = launch::start(config, &config.place(None).folder) {
            failures::record(&config.home, "worker", &format!("{error:#}"));
        }
    }
}
