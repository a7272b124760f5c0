//! What a model is asked, and the form of its answer.

use std::fmt::Write;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use super::schema::{list, object, text};
use super::slice::Slice;
use crate::config::Extraction;
use crate::llm::Prompt;
use crate::model::Category;
use crate::search::Hit;

/// The categories that a distiller may give a memory. Handoffs and fixes come another way.
pub const CATEGORIES: [Category; 7] = [
    Category::Decision,
    Category::Cause,
    Category::Preference,
    Category::Quirk,
    Category::Howto,
    Category::Rejected,
    Category::Open,
];

/// A memory as a distiller proposes it. Nothing in it is believed before it has been checked.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Proposal {
    pub name: String,
    pub text: String,
    pub quote: String,
    pub category: String,
    pub importance: Option<f64>,
    pub replaces: Vec<String>,
    pub entities: Vec<Named>,
    pub relations: Vec<Relation>,
    #[serde(skip)]
    pub is_by_rules: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Named {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub aliases: Vec<String>,
    pub attributes: Vec<Attribute>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Attribute {
    pub name: String,
    pub value: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Relation {
    pub source: String,
    pub relation: String,
    pub target: String,
}

/// All that a distiller makes of one slice.
#[derive(Default)]
pub struct Distillate {
    pub proposals: Vec<Proposal>,
    pub handoff: Option<String>,
    pub said_again: Vec<SaidAgain>,
}

/// A known memory, and the words in which the user had to repeat it.
#[derive(Deserialize)]
pub struct SaidAgain {
    pub id: String,
    pub quote: String,
}

pub fn build(settings: &Extraction, slice: &Slice, known: &[Hit]) -> Prompt {
    let task = if slice.distilling { include_str!("prompts/distil.md") } else { include_str!("prompts/extract.md") };
    let types = settings.types(slice.code_entities);
    let mut instructions = format!(
        "{task}\n{}\nGive at most {} memories.\n\nEntity types:\n",
        include_str!("prompts/form.md"),
        slice.limit
    );
    for (name, kind) in &types {
        let attributes: String =
            kind.attributes.iter().map(|(name, about)| format!("; attribute {name}: {about}")).collect();
        let _ = writeln!(instructions, "- {name}: {}{attributes}", kind.description);
    }
    if slice.hands_off {
        let _ = write!(instructions, "\n{}", include_str!("prompts/handoff.md"));
    }
    let looks_for_misses = slice.hands_off && !known.is_empty();
    if looks_for_misses {
        let _ = write!(instructions, "\n{}", include_str!("prompts/again.md"));
    }
    let _ = write!(instructions, "\n{}", settings.guidance(slice.channel, &slice.group));
    let passages = slice
        .passages
        .iter()
        .map(|passage| json!({"speaker": passage.speaker, "date": passage.time.date(), "text": passage.text}));
    let known = known
        .iter()
        .map(|hit| json!({"id": hit.episode.id, "date": hit.episode.time.date(), "text": hit.passage.text}));
    let mut material = json!({"title": slice.title(), "passages": passages.collect::<Vec<_>>(), "known_memories": known.collect::<Vec<_>>()});
    if let Some(earlier) = &slice.earlier_handoff {
        material["earlier_handoff"] = json!(earlier);
    }
    // The fixed opening keeps `claude` from reading the input as a slash command.
    let input = format!("The material:\n{material:#}");
    Prompt {
        instructions,
        input,
        schema: schema(types.keys().collect(), &settings.relation_types, slice, looks_for_misses),
    }
}

fn schema(types: Vec<&String>, relations: &[String], slice: &Slice, looks_for_misses: bool) -> Value {
    let one_of = |names: Value| if names == json!([]) { text() } else { json!({"type": "string", "enum": names}) };
    let attribute = object(json!({"name": text(), "value": text()}));
    let entity = object(
        json!({"name": text(), "type": one_of(json!(types)), "aliases": list(text()), "attributes": list(attribute)}),
    );
    let relation = object(json!({"source": text(), "relation": one_of(json!(relations)), "target": text()}));
    let mut memories = list(object(json!({
        "name": text(), "text": text(), "quote": text(), "category": one_of(json!(CATEGORIES)),
        "importance": {"type": "integer"},
        "replaces": list(text()), "entities": list(entity), "relations": list(relation),
    })));
    memories["maxItems"] = slice.limit.into();
    let mut fields = json!({"memories": memories});
    if slice.hands_off {
        fields["handoff"] = text();
    }
    if looks_for_misses {
        fields["said_again"] = list(object(json!({"id": text(), "quote": text()})));
    }
    object(fields)
}

/// What an answer proposes. A memory that is malformed costs only itself.
pub fn distillate(answer: &Value) -> Result<Distillate> {
    let memories = answer["memories"].as_array().context("the model's answer has no list of memories")?;
    let proposals: Vec<_> = memories.iter().filter_map(|memory| Proposal::deserialize(mended(memory)).ok()).collect();
    ensure!(memories.is_empty() || !proposals.is_empty(), "the model's answer does not follow the schema");
    let (handoffs, proposals): (Vec<_>, _) =
        proposals.into_iter().partition(|one| one.category == Category::Handoff.as_str());
    let handoff = answer["handoff"].as_str().map(String::from).or(handoffs.into_iter().next_back().map(|one| one.text));
    let said_again = Vec::deserialize(&answer["said_again"]).unwrap_or_default();
    Ok(Distillate { proposals, handoff: handoff.filter(|text| !text.trim().is_empty()), said_again })
}

/// Mends the slips of a server that does not enforce the schema, since the answer was paid for.
fn mended(value: &Value) -> Value {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    let field = |name: &str, value: &Value| match (name, value) {
        ("importance", Value::String(number)) => json!(number.trim().parse::<f64>().ok()),
        ("replaces" | "aliases", Value::String(one)) => json!([one]),
        ("attributes", Value::Object(pairs)) => pairs
            .iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(name, value)| json!({"name": name, "value": text(value)}))
            .collect(),
        ("value", _) => text(value).into(),
        _ => mended(value),
    };
    match value {
        Value::Array(items) => items.iter().filter(|item| !item.is_null()).map(mended).collect(),
        Value::Object(fields) => fields
            .iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(name, value)| (name.clone(), field(name, value)))
            .collect(),
        other => other.clone(),
    }
}
