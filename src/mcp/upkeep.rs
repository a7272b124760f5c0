//! pbg's own tools.

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::tool::{Call, Effect, Groups, Narrowed, Tool, as_of, time};
use crate::base::time::Time;
use crate::health::status;
use crate::memory::graph::walk;
use crate::memory::review::{self, Review};
use crate::memory::revise::edit::{self, Edit};
use crate::memory::revise::{conflicts, pins, profile, relocate};
use crate::memory::story::{self, Listed};
use crate::memory::{heard, log};
use crate::model::{Episode, Scope};
use crate::search::target;

/// Declares a tool: its name, its effect, its arguments, and what it does with them.
macro_rules! tool {
    ($(#[$doc:meta])* $type:ident = $name:literal, $effect:ident { $($fields:tt)* } |$tool:pat_param, $call:ident| $body:expr) => {
        $(#[$doc])*
        #[derive(Deserialize, JsonSchema)]
        pub struct $type { $($fields)* }

        impl Tool for $type {
            const NAME: &str = $name;
            const EFFECT: Effect = Effect::$effect;

            fn run(self, $call: &Call) -> Result<Value> {
                let $tool = self;
                let payload = $body;
                Ok(json!(payload))
            }
        }
    };
}

fn listing(episodes: &[Episode]) -> Value {
    json!({"episodes": episodes.iter().map(Listed::from).collect::<Vec<_>>()})
}

fn changed(call: &Call, id: &str, change: Edit, at: Option<Time>) -> Result<Listed> {
    Ok(Listed::from(&edit::change(call.workspace, id, change, at)?))
}

tool! {
    /// The full text and story of an id or a citation: its source, its quote, what it replaced, when it was recalled.
    /// Read a conversation in parts: `limit` passages, after the first `offset`.
    History = "get_history", Reads { id: String, offset: Option<usize>, limit: Option<usize> }
    |tool, call| {
        let mut story = story::tell(call.workspace, &tool.id)?;
        let (_, more) = story.memory.keep_part(tool.offset.unwrap_or(0), tool.limit.unwrap_or(usize::MAX));
        let mut payload = json!(story);
        payload["more"] = more.into();
        payload
    }
}

tool! {
    /// Corrects a memory. The old text is retired and kept in its history.
    Update = "update_memory", Writes { id: String, text: String, name: Option<String> }
    |Update { id, text, name }, call| {
        edit::correct(call.workspace, &id, text, name)?
    }
}

tool! {
    /// Keeps the first memory and archives the others, which say the same.
    Merge = "merge_memories", Writes { ids: Vec<String> }
    |tool, call| Listed::from(&edit::merge(call.workspace, &tool.ids)?)
}

tool! {
    /// Replaces a memory that holds several statements by one memory for each part.
    Split = "split_memory", Writes { id: String, parts: Vec<String> }
    |tool, call| listing(&edit::split(call.workspace, &tool.id, &tool.parts)?)
}

tool! {
    /// Confirms that a memory still holds, which raises its confidence.
    Reinforce = "reinforce_memory", Writes { id: String }
    |tool, call| changed(call, &tool.id, Edit::Reinforce, None)?
}

tool! {
    /// Marks a memory as no longer true, from now or from the date `at`.
    Expire = "expire_memory", Writes { id: String, at: Option<String> }
    |tool, call| changed(call, &tool.id, Edit::Expire, time(&tool.at)?)?
}

tool! {
    /// Takes a memory out of recall without deleting it.
    Archive = "archive_memory", Writes { id: String }
    |tool, call| changed(call, &tool.id, Edit::Archive, None)?
}

tool! {
    /// Brings back a memory that was archived, expired or superseded.
    Restore = "restore_memory", Writes { id: String }
    |tool, call| changed(call, &tool.id, Edit::Restore, None)?
}

tool! {
    /// Archives, expires, restores or reinforces several memories, or marks them `unhelpful`, which keeps the
    /// hooks from volunteering them, or `helpful` again.
    ChangeAll = "change_memories", Writes { ids: Vec<String>, change: String }
    |tool, call| listing(&edit::change_all(call.workspace, &tool.ids, tool.change.parse()?, None)?)
}

tool! {
    /// Pins a memory or a turn, for every project or with `group_id` for one. Ask the user first.
    Pin = "pin_memory", Writes { id: String, group_id: Option<String> }
    |tool, call| {
        let group = tool.group_id.map(|id| id.parse()).transpose()?;
        Listed::from(&pins::pin(call.workspace, &tool.id, group.as_ref())?)
    }
}

tool! {
    /// Makes a pin an ordinary memory again.
    Unpin = "unpin_memory", Writes { id: String }
    |tool, call| Listed::from(&pins::unpin(call.workspace, &tool.id)?)
}

tool! {
    /// Conversations by date and branch, the latest first, each with its handoff and the command that resumes it.
    Log = "list_conversations", Reads {
        #[serde(flatten)] narrowed: Narrowed, limit: Option<usize>, #[serde(default)] group_ids: Groups
    }
    |tool, call| {
        let (scope, filter) = (tool.group_ids.scope(call)?, tool.narrowed.filter()?);
        json!({"conversations": log::conversations(call.workspace, &scope, &filter, tool.limit.unwrap_or(10))?})
    }
}

tool! {
    /// Each line that the hooks told this conversation, or another, with its prompt and reason.
    Told = "get_told", Reads { session: Option<String> }
    |tool, call| {
        ensure!(!call.remote, "what conversations were told stays on their machine");
        let listener = heard::chosen(call.workspace, tool.session.as_deref())?;
        json!({"told": listener.map_or(Ok(Vec::new()), |listener| heard::of(call.workspace, &listener.session))?})
    }
}

tool! {
    /// Notes for the user to review, by date, branch, `category` or `state`. `sort` is `newest` or `said`.
    ReviewAll = "review_memories", Reads {
        #[serde(flatten)] narrowed: Narrowed, category: Option<String>, state: Option<String>, sort: Option<String>,
        limit: Option<usize>, #[serde(default)] group_ids: Groups
    }
    |tool, call| json!({"episodes": review::list(call.workspace, &tool.group_ids.scope(call)?, &Review {
        filter: tool.narrowed.filter()?,
        category: tool.category.map(|name| name.parse()).transpose()?,
        state: tool.state.map(|name| name.parse()).transpose()?,
        order: tool.sort.map(|name| name.parse()).transpose()?,
        notes_only: true,
        limit: tool.limit.or(Some(20)),
        ..Review::default()
    })?})
}

tool! {
    /// Moves a memory to another group. Ask the user first.
    Move = "move_memory", Writes { id: String, group_id: String }
    |tool, call| {
        let episode = target::find(&call.workspace.store, &tool.id)?.episode;
        json!({"moved": relocate::relocate(call.workspace, &[episode], &tool.group_id.parse()?)?})
    }
}

tool! {
    /// Lists the memories that contradict each other. Only the user can settle them.
    Conflicts = "list_conflicts", Reads { #[serde(default)] group_ids: Groups }
    |tool, call| json!({"conflicts": conflicts::all(call.workspace, &tool.group_ids.scope(call)?)?})
}

tool! {
    /// An entity, by name or id, with everything that was ever true of it in order of time.
    GetEntity = "get_entity", Reads { name: String, #[serde(default)] group_ids: Groups }
    |tool, call| walk::about(&call.workspace.store, &tool.group_ids.scope(call)?, &tool.name)?
}

tool! {
    /// The entities and facts within some hops (2 by default) of an entity, now or as of a date.
    Walk = "walk_graph", Reads {
        name: String, hops: Option<usize>, as_of: Option<String>, #[serde(default)] group_ids: Groups
    }
    |tool, call| walk::around(
        &call.workspace.store,
        walk::called(&call.workspace.store, &tool.group_ids.scope(call)?, &tool.name)?,
        tool.hops.unwrap_or(2),
        as_of(&tool.as_of)?
    )?
}

tool! {
    /// The user's preferences, skills and background.
    GetProfile = "get_profile", Reads {}
    |_, call| json!({"profile": profile::entries(&call.workspace.store)?})
}

/// Adds to the user's profile. Show the user the exact text and get a yes first.
#[derive(Deserialize, JsonSchema)]
pub struct AddToProfile {
    /// `preferences`, `skills` or `background`.
    section: String,
    text: String,
    /// True only if the user has said yes to this text.
    user_confirmed: bool,
}

impl Tool for AddToProfile {
    const NAME: &str = "add_to_profile";
    const EFFECT: Effect = Effect::Writes;

    fn run(self, call: &Call) -> Result<Value> {
        ensure!(
            self.user_confirmed,
            "the profile changes only on the user's word: ask, then call again with user_confirmed"
        );
        Ok(json!(profile::add(call.workspace, self.section.parse()?, &self.text)?))
    }
}

tool! {
    /// This project's id, and every group that holds memories.
    Projects = "list_projects", Reads {}
    |_, call| json!({"current": call.workspace.project, "groups": call.workspace.store.groups(&Scope::All)?})
}

tool! {
    /// Counts by group and channel, pending work, delivery, and model spending against its cap.
    Statistics = "get_statistics", Reads {}
    |_, call| status::status(call.workspace)?
}

tool! {
    /// The latest changes to the memory, oldest first.
    Events = "get_events", Reads { limit: Option<usize>, #[serde(default)] group_ids: Groups }
    |tool, call| {
        let scope = tool.group_ids.scope(call)?;
        json!({"events": call.workspace.store.latest_events(&scope, tool.limit.unwrap_or(50))?})
    }
}
