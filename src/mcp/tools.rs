//! The table of tools. Few are listed, since each costs the model context; `get_tools` finds the rest.

use anyhow::{Context, Result, anyhow, ensure};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::tool::{Call, Effect, Tool};
use super::{graphiti, reading, rules, upkeep};

struct Entry {
    name: &'static str,
    effect: Effect,
    schema: fn() -> Value,
    run: fn(&Call, Value) -> Result<Value>,
}

const fn entry<T: Tool>() -> Entry {
    Entry { name: T::NAME, effect: T::EFFECT, schema: schema::<T>, run: run::<T> }
}

const LISTED: &[Entry] = &[
    entry::<reading::Recall>(),
    entry::<reading::ReadAround>(),
    entry::<rules::Brief>(),
    entry::<graphiti::Add>(),
    entry::<graphiti::SearchNodes>(),
    entry::<graphiti::SearchFacts>(),
    entry::<graphiti::GetEpisodes>(),
    entry::<graphiti::GetEdge>(),
    entry::<graphiti::DeleteEpisode>(),
    entry::<graphiti::DeleteEdge>(),
    entry::<graphiti::ClearGraph>(),
    entry::<graphiti::GetStatus>(),
    entry::<graphiti::AddTriplet>(),
    entry::<graphiti::GetEpisodeEntities>(),
    entry::<GetTools>(),
    entry::<UseTool>(),
    entry::<ReadTool>(),
];

const FURTHER: &[Entry] = &[
    entry::<upkeep::History>(),
    entry::<upkeep::Log>(),
    entry::<upkeep::Told>(),
    entry::<upkeep::ReviewAll>(),
    entry::<upkeep::ChangeAll>(),
    entry::<rules::Rules>(),
    entry::<rules::Propose>(),
    entry::<upkeep::Pin>(),
    entry::<upkeep::Unpin>(),
    entry::<upkeep::Update>(),
    entry::<upkeep::Merge>(),
    entry::<upkeep::Split>(),
    entry::<upkeep::Reinforce>(),
    entry::<upkeep::Expire>(),
    entry::<upkeep::Archive>(),
    entry::<upkeep::Restore>(),
    entry::<upkeep::Move>(),
    entry::<upkeep::Conflicts>(),
    entry::<upkeep::GetEntity>(),
    entry::<upkeep::Walk>(),
    entry::<upkeep::GetProfile>(),
    entry::<upkeep::AddToProfile>(),
    entry::<upkeep::Projects>(),
    entry::<upkeep::Statistics>(),
    entry::<upkeep::Events>(),
];

fn schema<T: Tool>() -> Value {
    let settings = schemars::generate::SchemaSettings::draft2020_12().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

fn run<T: Tool>(call: &Call, arguments: Value) -> Result<Value> {
    let arguments = if arguments.is_null() { json!({}) } else { arguments };
    let known = schema::<T>();
    let unknown: Vec<_> = arguments
        .as_object()
        .into_iter()
        .flat_map(|given| given.keys())
        .filter(|name| known["properties"].get(name).is_none() && *name != "group_id")
        .cloned()
        .collect();
    let tool: T = serde_path_to_error::deserialize(arguments)
        .map_err(|error| anyhow!("the arguments of {} are wrong: {error}", T::NAME))?;
    let mut payload = tool.run(call)?;
    // Graphiti drops these without a word. Refusing them would break its clients.
    if let (Some(Value::String(message)), false) = (payload.get_mut("message"), unknown.is_empty()) {
        message.push_str(&format!(" (ignored: {})", unknown.join(", ")));
    }
    if T::EFFECT != Effect::Reads {
        call.workspace.wake_worker();
    }
    Ok(payload)
}

pub fn definitions(listed: bool) -> Vec<Value> {
    let define = |entry: &Entry| {
        let mut schema = (entry.schema)();
        let fields = schema.as_object_mut().map(|fields| {
            fields.entry("properties").or_insert(json!({}));
            fields.remove("title");
            fields.remove("description")
        });
        let hints = json!({
            "readOnlyHint": entry.effect == Effect::Reads,
            "destructiveHint": entry.effect == Effect::Destroys,
            "openWorldHint": false,
        });
        json!({"name": entry.name, "description": fields.flatten(), "inputSchema": schema, "annotations": hints})
    };
    (if listed { LISTED } else { FURTHER }).iter().map(define).collect()
}

pub fn call_tool(call: &Call, name: &str, arguments: Value) -> Result<Value> {
    // A new memory must meet the stored one that it repeats, whoever may see that.
    let hides = call.remote && !["add_memory", "add_triplet"].contains(&name);
    call.workspace.store.veil(hides.then(|| call.workspace.config.settings.graphiti.local_groups.clone()));
    if !call.remote && arguments["group_ids"].is_null() && arguments["group_id"].is_null() {
        call.workspace.keep_to_this_folder()?;
    }
    let entry = LISTED.iter().chain(FURTHER).find(|entry| entry.name == name);
    let entry = entry.with_context(|| format!("Unknown tool: {name}. get_tools lists the further ones"))?;
    if name.starts_with("add_") {
        call.workspace.refuse_agent_if_paused()?;
    }
    let mut payload = (entry.run)(call, arguments)?;
    // A notice can name a group that a remote caller may not see.
    let notices = call.workspace.take_notices();
    if let Some(fields) = payload.as_object_mut().filter(|_| !notices.is_empty() && !call.remote) {
        fields.insert("notices".into(), notices.into());
    }
    Ok(payload)
}

/// Lists further tools with their arguments: history, past conversations, what hooks said, reviewing,
/// rules, pinning, correcting, merging, splitting, expiring,
/// archiving, moving, conflicts, entities, graph walks, the user profile, projects and statistics.
#[derive(Deserialize, JsonSchema)]
struct GetTools {}

impl Tool for GetTools {
    const NAME: &str = "get_tools";
    const EFFECT: Effect = Effect::Reads;

    fn run(self, _: &Call) -> Result<Value> {
        Ok(json!({
            "message": "Call these through use_tool, or read_tool where readOnlyHint is true",
            "tools": definitions(false),
        }))
    }
}

/// Calls a tool that get_tools lists.
#[derive(Deserialize, JsonSchema)]
struct UseTool {
    #[serde(alias = "tool", alias = "tool_name")]
    name: String,
    arguments: Option<serde_json::Map<String, Value>>,
}

impl Tool for UseTool {
    const NAME: &str = "use_tool";
    const EFFECT: Effect = Effect::Writes;

    fn run(self, call: &Call) -> Result<Value> {
        // Otherwise a permission given to this tool would also cover those that destroy.
        let direct = LISTED
            .iter()
            .any(|entry| entry.name == self.name && (entry.effect == Effect::Destroys || entry.name == Self::NAME));
        ensure!(!direct, "call {} directly", self.name);
        call_tool(call, &self.name, self.arguments.unwrap_or_default().into())
    }
}

/// The same as use_tool, for the tools that only read. It needs no permission to write.
#[derive(Deserialize, JsonSchema)]
struct ReadTool {
    name: String,
    arguments: Option<serde_json::Map<String, Value>>,
}

impl Tool for ReadTool {
    const NAME: &str = "read_tool";
    const EFFECT: Effect = Effect::Reads;

    fn run(self, call: &Call) -> Result<Value> {
        let reads = FURTHER.iter().any(|entry| entry.name == self.name && entry.effect == Effect::Reads);
        ensure!(reads, "get_tools lists no reading tool called {}: use use_tool for one that writes", self.name);
        call_tool(call, &self.name, self.arguments.unwrap_or_default().into())
    }
}
