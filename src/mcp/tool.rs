//! What a tool is, and the arguments that many of them share.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::base::time::Time;
use crate::memory::workspace::Workspace;
use crate::model::{Episode, Group, Scope};

impl Call<'_> {
    /// Whoever pulls from this server would carry off what must stay on this machine.
    pub fn may_see(&self, episode: &Episode) -> bool {
        !self.remote || (!episode.stays_here() && !self.workspace.config.is_local(&episode.group))
    }
}

/// One call of a tool.
pub struct Call<'a> {
    pub workspace: &'a Workspace,
    pub remote: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    Reads,
    Writes,
    Destroys,
}

/// A tool is its arguments: their doc comment is its description.
pub trait Tool: DeserializeOwned + JsonSchema {
    const NAME: &str;
    const EFFECT: Effect;

    fn run(self, call: &Call) -> Result<Value>;
}

/// One group id or several, as Graphiti takes them.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a group id, or a list of them")]
pub enum Groups {
    Several(Vec<String>),
    One(String),
    #[default]
    Unset,
}

impl Groups {
    pub fn parse(&self) -> Result<Vec<Group>> {
        let ids = match self {
            Self::Several(ids) => ids.as_slice(),
            Self::One(id) => std::slice::from_ref(id),
            Self::Unset => &[],
        };
        ids.iter().filter(|id| !id.is_empty()).map(|id| id.parse()).collect()
    }

    /// No group means the project's scope, never every group.
    pub fn scope(&self, call: &Call) -> Result<Scope> {
        Ok(call.workspace.scope(&self.parse()?))
    }
}

pub fn time(given: &Option<String>) -> Result<Option<Time>> {
    given.as_deref().filter(|text| !text.is_empty()).map(str::parse).transpose()
}
