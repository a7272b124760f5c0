//! Other tools' knowledge graphs: CORE's export, and the file of the reference MCP memory server.

use anyhow::{Context, Result};
use serde_json::Value;

use crate::memory::graph::entities::{self, Mention};
use crate::memory::{Writer, Written};
use crate::model::{Content, Draft, Group};

const SOURCE: &str = "imported knowledge graph";

/// A note, with the entity that it is about or the edge that it states.
pub struct Statement {
    pub draft: Draft,
    pub subject: Mention,
    pub edge: Option<(String, Mention)>,
}

fn text<'a>(item: &'a Value, fields: &[&str]) -> Option<&'a str> {
    fields.iter().filter_map(|field| item[field].as_str()).map(str::trim).find(|text| !text.is_empty())
}

fn note(group: &Group, name: &str, body: &str, dated: [&Value; 2]) -> Draft {
    let draft = Draft::new(group.clone(), name, SOURCE, Content::Body(body.to_owned()));
    let time = dated.iter().find_map(|item| text(item, &["timestamp", "createdAt", "created_at"])?.parse().ok());
    Draft { time: time.unwrap_or(draft.time), ..draft }
}

/// One statement for each observation. An entity without any is still said to exist.
pub fn observations(entity: &Value, group: &Group) -> Result<Vec<Statement>> {
    let name = text(entity, &["name"]).context("the entity has no name")?;
    let kind =
        text(entity, &["entityType", "entity_type"]).or(text(entity, &["type"]).filter(|kind| *kind != "entity"));
    let said = |observation: &Value| observation.as_str().or(text(observation, &["content", "text"])).map(String::from);
    // "Speaks Spanish" says nothing by itself, and would be taken for a repeat when said of another.
    let whole =
        |said: String| if said.contains(name) || said.trim().is_empty() { said } else { format!("{name}: {said}") };
    let observations = entity["observations"].as_array().into_iter().flatten();
    let mut notes: Vec<_> =
        observations.filter_map(|one| Some(note(group, name, &whole(said(one)?), [one, entity]))).collect();
    if notes.is_empty() {
        notes.push(note(group, name, &kind.map_or(name.to_owned(), |kind| format!("{name} ({kind})")), [entity; 2]));
    }
    let capitalised =
        |kind: &str| kind.chars().take(1).flat_map(char::to_uppercase).chain(kind.chars().skip(1).take(40)).collect();
    let subject = || Mention { name: name.to_owned(), kind: kind.map(capitalised), ..Mention::default() };
    Ok(notes.into_iter().map(|draft| Statement { draft, subject: subject(), edge: None }).collect())
}

pub fn relation(relation: &Value, group: &Group) -> Result<Statement> {
    let end = |fields: &[&str]| text(relation, fields).context("the relation lacks one of its ends");
    let (from, to) = (end(&["from", "source", "from_entity"])?, end(&["to", "target", "to_entity"])?);
    let kind = text(relation, &["relationType", "relation_type"])
        .or(text(relation, &["type"]).filter(|kind| *kind != "relation"));
    let kind = kind.unwrap_or("relates to");
    let named = |name: &str| Mention { name: name.to_owned(), ..Mention::default() };
    let draft = note(group, "", &format!("{from} {} {to}", kind.replace('_', " ")), [relation; 2]);
    Ok(Statement { draft, subject: named(from), edge: Some((kind.to_owned(), named(to))) })
}

impl Statement {
    /// A name too vague to be an entity costs the edge, and never the note.
    pub fn store(self, writer: &Writer) -> Result<Written> {
        let written = writer.write(self.draft)?;
        if let Written::Stored(_, memory) = &written {
            let subject = entities::mention(writer, memory, &self.subject)?;
            if let Some((relation, object)) = &self.edge
                && let Some((source, target)) = subject.zip(entities::mention(writer, memory, object)?)
            {
                entities::add_edge(
                    writer.store,
                    memory,
                    &source,
                    &entities::relation_name(&writer.clean(relation)),
                    &target,
                )?;
            }
            entities::add_statement(writer.store, memory)?;
        }
        Ok(written)
    }
}
