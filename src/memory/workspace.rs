//! Who is acting, in which project, on which store: what every adapter hands to an operation.

use anyhow::Result;

use super::project::project_of;
use super::verify;
use super::write::writer::Writer;
use crate::base::time::Time;
use crate::config::{Config, background, failures};
use crate::embed::choice::Embedding;
use crate::model::{Channel, Content, Draft, Episode, Group, Scope, Trust};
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
}

impl Actor {
    /// A command that Claude runs in its Bash tool is Claude's word, not the user's.
    pub fn of(config: &Config) -> Self {
        if config.environment.get("CLAUDECODE").is_some() { Self::agent(config) } else { Self::User }
    }

    pub fn agent(config: &Config) -> Self {
        Self::Agent(config.environment.get("CLAUDE_CODE_SESSION_ID").unwrap_or("unknown").to_owned())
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
        let is_guarded = |episode: &&Episode| episode.group.is_pins() && episode.trust > self.actor.trust();
        match episodes.iter().find(is_guarded) {
            Some(pin) => {
                anyhow::bail!("{} is the user's pin, so only the user can remove it, with pbg in a terminal", pin.id)
            }
            None => Ok(()),
        }
    }

    pub fn open(config: Config, actor: Actor) -> Result<Self> {
        let store = Store::open(&config.home)?;
        verify::reindex(&store)?;
        let project = project_of(&store, &config.place(None))?.group;
        Ok(Self { config, store, project, actor })
    }

    pub fn writer(&self) -> Result<Writer<'_>> {
        Writer::new(&self.store)
    }

    pub fn scope(&self, groups: &[Group]) -> Scope {
        Scope::chosen(groups, &self.project)
    }

    /// A note in the actor's name.
    pub fn note(&self, group: &Group, name: &str, text: &str) -> Draft {
        let draft = |source: String| Draft::new(group.clone(), name, source, Content::Body(text.to_owned()));
        let draft = match &self.actor {
            Actor::User => {
                Draft { channel: Channel::Manual, trust: Trust::User, importance: 7, ..draft("pbg://remember".into()) }
            }
            Actor::Agent(session) => {
                let source = format!("claude-code-conversation://{session} [add_memory {}]", Time::now().date());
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
