//! What a page asks for, and the parts that several answers share.

use std::collections::HashMap;

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};

use crate::base::text;
use crate::base::time::Time;
use crate::memory::workspace::Workspace;
use crate::model::{Channel, Channels, Filter, Scope};
use crate::search::target;
use crate::store::Store;

const LISTED: usize = 50;

const MOST_LISTED: usize = 2000;

pub struct View<'a> {
    pub workspace: &'a Workspace,
    pub store: &'a Store,
    pub scope: Scope,
    pub channels: Vec<Channel>,
    pub as_of: Option<Time>,
    pub filter: Filter,
    given: HashMap<String, String>,
}

impl<'a> View<'a> {
    pub fn new(workspace: &'a Workspace, query: &str) -> Result<Self> {
        let pairs = url::form_urlencoded::parse(query.as_bytes()).into_owned();
        let given: HashMap<_, _> = pairs.filter(|(_, value)| !value.trim().is_empty()).collect();
        let group = given.get("group").map(|id| id.parse()).transpose()?;
        let [since, until, branch] = ["since", "until", "branch"].map(|name| given.get(name).map(String::as_str));
        let offset = given.get("offset").and_then(|seconds| seconds.parse::<i32>().ok());
        Ok(Self {
            workspace,
            store: &workspace.store,
            scope: group.map_or(Scope::All, |group| Scope::one(&group)),
            channels: given.get("channel").map(|name| name.parse::<Channels>()).transpose()?.unwrap_or_default().0,
            as_of: given.get("as_of").map(|date| Time::parse_inclusive(date)).transpose()?,
            filter: Filter { utc_offset: offset.map_or(0, i64::from), ..Filter::of(since, until, branch)? },
            given,
        })
    }

    pub fn given(&self, name: &str) -> Option<&str> {
        self.given.get(name).map(String::as_str)
    }

    pub fn number(&self, name: &str) -> Option<usize> {
        self.given(name)?.parse().ok()
    }

    /// A search's words, or an id.
    pub fn about(&self) -> &str {
        self.given("q").or(self.given("id")).unwrap_or("")
    }

    /// How long a list may be.
    pub fn limit(&self) -> usize {
        self.number("limit").unwrap_or(LISTED).clamp(1, MOST_LISTED)
    }

    /// How many to fetch: one beyond the limit shows whether there are more.
    pub fn wanted(&self) -> usize {
        self.limit() + 1
    }

    /// The limit to ask for next, if there is a higher one.
    pub fn after(limit: usize) -> Option<usize> {
        (limit < MOST_LISTED).then_some(MOST_LISTED.min(2 * limit))
    }

    /// A list cut to the limit, which says whether there is more and how to ask for it.
    pub fn listing(&self, name: &str, mut items: Vec<impl Serialize>) -> Value {
        let truncated = items.len() > self.limit();
        items.truncate(self.limit());
        json!({name: items, "truncated": truncated, "next": Self::after(self.limit()).filter(|_| truncated)})
    }

    /// `None` once it is gone.
    pub fn name_of(&self, id: &str) -> Option<String> {
        let target = target::find(self.store, id).ok()?;
        Some(target.passage.map_or(target.episode.name, |passage| text::headline(&passage.spoken(), 100)))
    }
}
