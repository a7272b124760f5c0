//! Who is acting, in which project, on which store: what every adapter hands to an operation.

use std::cell::RefCell;

use anyhow::{Result, ensure};

use super::project::{project_of, sessions_elsewhere};
use super::verify;
use super::write::writer::Writer;
use crate::base::time::Time;
use crate::config::{Config, background, failures};
use crate::embed::choice::Embedding;
use crate::model::{Channel, Content, Draft, Episode, Fence, Group, Scope, Trust};
use crate::search::target;
use crate::store::Store;

#[derive(Clone)]
pub enum Actor {
    User,
    /// Claude or another program, in the conversation with this id.
    Agent(String),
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

    pub fn trust(&self) -> Trust {
        match self {
            Self::User => Trust::User,
            Self::Agent(_) => Trust::Agent,
        }
    }
}

impl Workspace {
    /// Refuses an agent that would remove or move a pin of the user's.
    pub fn spare_pins(&self, episodes: &[Episode]) -> Result<()> {
        let is_guarded = |episode: &&Episode| episode.is_pin() && episode.trust > self.actor.trust();
        match episodes.iter().find(is_guarded) {
            Some(pin) => {
                anyhow::bail!("{} is the user's pin, so only the user can remove it, with pbg in a terminal", pin.id)
            }
            None => Ok(()),
        }
    }

    /// The same for forgetting an id, which takes along the pins that rest on it.
    pub fn spare_pins_on(&self, id: &str) -> Result<()> {
        let target = target::find(&self.store, id)?;
        let derived = target.derived(&self.store)?.into_iter().map(|(memory, _)| memory);
        self.spare_pins(&Vec::from_iter(derived.chain([target.episode])))
    }

    pub fn open(config: Config, actor: Actor) -> Result<Self> {
        let mut store = Store::open(&config.home)?;
        store.is_dry = config.dry_run;
        verify::reindex(&store)?;
        let project = project_of(&store, &config.place(None))?.group;
        Ok(Self { own: store.read_by(&project)?, config, store, project, actor, notices: RefCell::default() })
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
        self.config.settings.tools.confined && matches!(self.actor, Actor::Agent(_))
    }

    /// Keeps a confined agent within the project from now on. Outside git it also hides the conversations
    /// of other folders, unless the reader has asked for groups `by_name`.
    pub fn raise_fence(&self, by_name: bool) -> Result<()> {
        let mut fence = Fence { groups: self.is_confined().then(|| self.own.clone()), ..Fence::default() };
        if self.project == Group::host() && (!by_name || self.is_confined()) {
            fence.sessions.extend(sessions_elsewhere(&self.store, &self.config.place(None).folder)?);
        }
        self.store.fence(fence);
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
        let draft = match &self.actor {
            Actor::User => {
                Draft { channel: Channel::Manual, trust: Trust::User, importance: 7, ..draft("pbg://remember".into()) }
            }
            Actor::Agent(session) => {
                let source = self.config.agent.cite_written(session, &format!("add_memory {}", Time::now().date()));
                Draft { importance: 6, session: Some(session.clone()), ..draft(source) }
            }
        };
        Draft { destination: self.config.destination(group), ..draft }
    }

    /// Has the worker deliver and embed what was just written. The write stands even if it cannot start.
    pub fn wake_worker(&self) {
        let Self { config, store, .. } = self;
        let idle = config.graphiti.is_none()
            && Embedding::ready(config).is_none()
            && store.jobs().is_ok_and(|jobs| jobs.is_empty());
        if !idle && let Err(error) = background::start(config, &config.place(None).folder) {
            failures::record(&config.home, "worker", &format!("{error:#}"));
        }
    }
}
