//! What a tool is, and the arguments that many of them share.

use std::cell::RefCell;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::base::time::Time;
use crate::memory::workspace::Workspace;
use crate::model::{Filter, Group, Scope};

/// One call of a tool.
pub struct Call<'a> {
    pub workspace: &'a Workspace,
    pub remote: bool,
    /// The ids that the caller has been shown, which the hooks then need not say.
    pub shown: RefCell<Vec<String>>,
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

    /// A string is given to the caller as it is, and anything else as JSON.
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
        let groups = self.parse()?;
        groups.iter().try_for_each(|group| call.workspace.store.check_reach(group))?;
        Ok(call.workspace.scope(&groups))
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Narrowed {
    /// A date, `yesterday`, `7d` or `2w`.
    since: Option<String>,
    until: Option<String>,
    /// A git branch.
    branch: Option<String>,
}

impl Narrowed {
    pub fn filter(&self) -> Result<Filter> {
        Filter::of(self.since.as_deref(), self.until.as_deref(), self.branch.as_deref())
    }
}

pub fn time(given: &Option<String>) -> Result<Option<Time>> {
    given.as_deref().filter(|text| !text.is_empty()).map(str::parse).transpose()
}

/// The same, where a bare day means its end.
pub fn as_of(given: &Option<String>) -> Result<Option<Time>> {
    given.as_deref().filter(|text| !text.is_empty()).map(Time::parse_inclusive).transpose()
}
