//! The entity graph as GraphML, which Gephi, yEd and NetworkX open.

use std::collections::HashMap;
use std::io::Write;

use anyhow::{Context, Result};

use super::foreign::Statement;
use crate::base::text;
use crate::memory::graph::entities::Mention;
use crate::memory::graph::walk::Stated;
use crate::model::{Content, Draft, Group, Scope};
use crate::store::Store;

const NODE_KEYS: [&str; 3] = ["label", "type", "group"];

const EDGE_KEYS: [&str; 7] = ["relation", "fact", "name", "citation", "memory", "valid_at", "invalid_at"];

/// XML cannot hold most control characters, even escaped.
fn data<const N: usize>(keys: [&str; N], values: [&str; N]) -> String {
    let given = keys.iter().zip(values).filter(|(_, value)| !value.is_empty());
    given.map(|(key, value)| format!("<data key=\"{key}\">{}</data>", text::xml_escaped(value))).collect()
}

/// Returns how many entities it wrote.
pub fn write(store: &Store, scope: &Scope, out: &mut dyn Write) -> Result<usize> {
    writeln!(
        out,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<graphml xmlns=\"http://graphml.graphdrawing.org/xmlns\">"
    )?;
    for (owner, key) in NODE_KEYS.map(|key| ("node", key)).into_iter().chain(EDGE_KEYS.map(|key| ("edge", key))) {
        writeln!(out, "<key id=\"{key}\" for=\"{owner}\" attr.name=\"{key}\" attr.type=\"string\"/>")?;
    }
    writeln!(out, "<graph edgedefault=\"directed\">")?;
    let count = store.reading(|| {
        let entities = store.entities(scope, usize::MAX)?;
        for entity in &entities {
            let values = [&entity.name, entity.kind.as_deref().unwrap_or(""), entity.group.as_str()];
            writeln!(out, "<node id=\"{}\">{}</node>", entity.id, data(NODE_KEYS, values))?;
        }
        for entity in &entities {
            for fact in store.edges_at(entity)?.into_iter().filter(|fact| fact.source.as_ref() == Some(&entity.id)) {
                let Some(Stated { fact, text, memory, valid_at, invalid_at, .. }) = Stated::load(store, scope, fact)?
                else {
                    continue;
                };
                let (began, ended) = (valid_at.to_string(), invalid_at.map(String::from).unwrap_or_default());
                let values = [
                    fact.relation.as_deref().unwrap_or(""),
                    &text,
                    &memory.name,
                    &memory.source,
                    &memory.id,
                    &began,
                    &ended,
                ];
                let target = fact.target.as_deref().unwrap_or("");
                writeln!(
                    out,
                    "<edge id=\"{}\" source=\"{}\" target=\"{target}\">{}</edge>",
                    fact.id,
                    entity.id,
                    data(EDGE_KEYS, values)
                )?;
            }
        }
        Ok(entities.len())
    })?;
    writeln!(out, "</graph>\n</graphml>")?;
    Ok(count)
}

/// The edges that still hold, each with the id of its memory if the file gives one.
pub fn read(xml: &str, default_group: &Group) -> Result<Vec<(Option<String>, Statement)>> {
    let options = roxmltree::ParsingOptions { nodes_limit: 4_000_000, ..Default::default() };
    let document =
        roxmltree::Document::parse_with_options(xml.trim_start(), options).context("it is not well-formed XML")?;
    let all = |name: &'static str| document.descendants().filter(move |element| element.tag_name().name() == name);
    anyhow::ensure!(all("graphml").next().is_some(), "it is XML, but not GraphML");
    let value = |element: roxmltree::Node, key: &str| {
        element.children().find(|data| data.attribute("key") == Some(key))?.text().map(String::from)
    };
    let nodes: HashMap<_, _> = all("node").filter_map(|node| Some((node.attribute("id")?, node))).collect();
    let mut statements = Vec::new();
    for edge in all("edge").filter(|edge| value(*edge, "invalid_at").is_none()) {
        let end = |side: &str| {
            edge.attribute(side)
                .and_then(|id| nodes.get(id))
                .copied()
                .context("an edge names a node that the file lacks")
        };
        let mention = |node: roxmltree::Node| Mention {
            name: value(node, "label").or(node.attribute("id").map(String::from)).unwrap_or_default(),
            kind: value(node, "type"),
            ..Mention::default()
        };
        let group = value(end("source")?, "group").map_or(Ok(default_group.clone()), |id| id.parse())?;
        let (subject, object) = (mention(end("source")?), mention(end("target")?));
        let relation = value(edge, "relation").unwrap_or_else(|| "relates to".into());
        let body = value(edge, "fact").unwrap_or_else(|| format!("{} {relation} {}", subject.name, object.name));
        let draft = Draft::new(
            group,
            value(edge, "name").unwrap_or_default(),
            value(edge, "citation").unwrap_or_default(),
            Content::Body(body),
        );
        let time = value(edge, "valid_at").map_or(Ok(draft.time), |time| time.parse())?;
        statements.push((
            value(edge, "memory"),
            Statement { draft: Draft { time, ..draft }, subject, edge: Some((relation, object)) },
        ));
    }
    Ok(statements)
}
