//! The tools that add, list and remove episodes.

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::payloads::{self, listing, ten};
use crate::base::text;
use crate::capture;
use crate::graphiti::{Remote, delivery};
use crate::mcp::tool::{Call, Effect, Groups, Tool, time};
use crate::memory::remove::{forget, preview, traces};
use crate::memory::revise::edit::{self, Note};
use crate::model::{Channel, Draft, Role, Scope, State, Trust};
use crate::search::target;
use crate::store::Selection;
use crate::transfer::arguments::AddMemory;

/// In characters.
const OPENING: usize = 500;

/// Stores a memory: a decision with its reason, a root cause, a vendor verdict, a client's
/// preference. Confirm the scope with the user before writing to `fleet` or the pins.
#[derive(Deserialize, JsonSchema)]
pub struct Add {
    #[serde(flatten)]
    memory: AddMemory,
    /// The ids of memories that this one corrects.
    #[serde(default)]
    supersedes: Option<Vec<String>>,
    /// From 1 to 10.
    importance: Option<u8>,
    /// Opens every conversation that reads its group. Ask the user first.
    #[serde(default)]
    pin: bool,
    /// `Component` here keeps files and classes out of extraction.
    excluded_entity_types: Option<Vec<String>>,
}

impl Tool for Add {
    const NAME: &str = "add_memory";
    const EFFECT: Effect = Effect::Writes;

    fn run(self, call: &Call) -> Result<Value> {
        let (workspace, given) = (call.workspace, &self.memory);
        let (text, group, supersedes) = (given.body()?, given.group()?, self.supersedes.unwrap_or_default());
        // Another pbg may correct what a third has removed meanwhile.
        let is_known = |id: &String| !call.remote || target::find(&workspace.store, id).is_ok();
        let supersedes = supersedes.into_iter().filter(is_known).collect();
        let note = Note {
            text,
            name: given.name.clone(),
            group,
            supersedes,
            importance: self.importance,
            time: time(&given.reference_time)?,
            category: given.category()?,
            branch: given.branch.clone(),
            pinned: self.pin && !call.remote,
        };
        let stored = edit::remember_as(workspace, note, |own| {
            let read = given.draft(&own.group)?;
            let code_entities = !self.excluded_entity_types.iter().flatten().any(|kind| kind == "Component");
            let draft = Draft { kind: read.kind, role: read.role, code_entities, ..own };
            if !call.remote && (read.source.is_empty() || draft.channel == Channel::Profile) {
                return Ok(draft);
            }
            let wide = draft.pinned || draft.group.is_pins() || draft.group.is_fleet();
            ensure!(
                call.remote || !wide || read.trust > Trust::External,
                "text from mail, chat or tickets cannot be pinned or put in fleet: keep it in the project"
            );
            // Another pbg knows its episode again only if it is listed exactly as it was sent.
            Ok(Draft { source: read.source, channel: read.channel, trust: read.trust, verbatim: call.remote, ..draft })
        })?;
        let disputed = if stored.state == State::Disputed {
            ". It contradicts something of higher trust, which stands until the user runs `pbg resolve`".into()
        } else if stored.contradicts.is_empty() {
            String::new()
        } else {
            format!(
                ". It seems to contradict {}, which still stands: if this corrects that, say so with `supersedes`",
                stored.contradicts.join(", ")
            )
        };
        let message = format!("Episode {} stored in group '{}'{disputed}", stored.id, stored.group_id);
        Ok(json!({
            "message": message,
            "uuid": stored.id,
            "id": stored.id,
            "group_id": stored.group_id,
            "state": stored.state,
        }))
    }
}

/// Lists episodes with their text, the newest first.
#[derive(Deserialize, JsonSchema)]
pub struct GetEpisodes {
    #[serde(default, alias = "group_id")]
    group_ids: Groups,
    #[serde(default = "ten")]
    max_episodes: usize,
    /// Gives each text whole, instead of its beginning.
    #[serde(default)]
    full: bool,
}

impl Tool for GetEpisodes {
    const NAME: &str = "get_episodes";
    const EFFECT: Effect = Effect::Reads;

    fn run(self, call: &Call) -> Result<Value> {
        let store = &call.workspace.store;
        let selection = if call.remote {
            Selection::of(&[Role::Note, Role::Document])
        } else {
            Selection::listed().first(self.max_episodes)
        };
        let episodes = store.episodes(&self.group_ids.scope(call)?, &selection)?;
        let describe = |episode| {
            let mut payload = payloads::episode(store, episode)?;
            let content = payload["content"].as_str().unwrap_or("");
            // A server's clients pull whole episodes through this.
            if !self.full && !call.remote && content.chars().count() > OPENING {
                (payload["content"], payload["shortened"]) = (text::headline(content, OPENING).into(), true.into());
            }
            Ok(payload)
        };
        Ok(listing("episodes", episodes.iter().take(self.max_episodes).map(describe).collect::<Result<_>>()?))
    }
}

/// Forgets an episode or a passage for good, with what was derived from it. It takes any id that
/// pbg shows. Ask the user first.
#[derive(Deserialize, JsonSchema)]
pub struct DeleteEpisode {
    #[serde(alias = "id")]
    pub uuid: String,
}

impl Tool for DeleteEpisode {
    const NAME: &str = "delete_episode";
    const EFFECT: Effect = Effect::Destroys;

    fn run(self, call: &Call) -> Result<Value> {
        let workspace = call.workspace;
        let (config, store) = (&workspace.config, &workspace.store);
        if let Some(remote) = Remote::kept(&config.home, &self.uuid) {
            store.check_reach(&remote.group_id)?;
            return Ok(json!({"message": remote.forget(config, store)?}));
        }
        if !call.remote {
            capture::catch_up(config, store)?;
        }
        let revived = preview::of(workspace, std::slice::from_ref(&self.uuid))?.revived.into_iter();
        let mut notices: Vec<_> =
            revived.map(|old| format!("It was a correction, so {} holds again: tell the user.", old.id)).collect();
        forget::forget(workspace, &self.uuid)?;
        // A server may be sent many removals in a row, so there the worker clears up after all of them.
        if !call.remote {
            traces::clear(&config.home, store, traces::BRIEFLY)?;
        }
        notices.extend(delivery::remove_now(config, store)?);
        Ok(
            json!({"message": format!("Episode with UUID {} deleted successfully. {}", self.uuid, notices.join(" ")).trim_end()}),
        )
    }
}

/// Removes everything in the named groups. Ask the user first.
#[derive(Deserialize, JsonSchema)]
pub struct ClearGraph {
    /// Required: there is no default.
    #[serde(default, alias = "group_id")]
    group_ids: Groups,
}

impl Tool for ClearGraph {
    const NAME: &str = "clear_graph";
    const EFFECT: Effect = Effect::Destroys;

    fn run(self, call: &Call) -> Result<Value> {
        let (workspace, groups) = (call.workspace, self.group_ids.parse()?);
        ensure!(!groups.is_empty(), "name the groups to clear in group_ids");
        groups.iter().try_for_each(|group| workspace.store.check_reach(group))?;
        let episodes = workspace.store.episodes(&Scope::Only(groups.clone()), &Selection::default())?;
        workspace.spare_users_notes(&episodes)?;
        forget::wipe(&workspace.writer()?, &episodes)?;
        let names: Vec<_> = groups.iter().map(ToString::to_string).collect();
        let notices = delivery::remove_now(&workspace.config, &workspace.store)?.join(" ");
        Ok(
            json!({"message": format!("Graph data cleared successfully for group IDs: {}. {notices}", names.join(", ")).trim_end()}),
        )
    }
}
