//! `entity`, `link`, `graph` and `profile`.

use anyhow::Result;
use serde_json::json;

use super::console::{Console, bold, dim, labels};
use super::context::{self, Within};
use super::rows;
use crate::base::progress::Progress;
use crate::base::text::{headline, one_line};
use crate::base::time::Time;
use crate::base::usage::require;
use crate::memory::graph::entities::Mention;
use crate::memory::graph::walk::{self, Stated};
use crate::memory::revise::edit::{self, Triplet};
use crate::memory::revise::profile::{self, Section};
use crate::memory::story;
use crate::memory::workspace::Workspace;
use crate::model::{self, Group, Scope, Trust};

/// Show an entity and what was true of it when, or list the entities
#[derive(clap::Args)]
pub struct Entity {
    /// Any of its names, or its id
    name: Vec<String>,
    #[command(flatten)]
    within: Within,
    /// List at most this many, the most mentioned first
    #[arg(long, short = 'n', value_name = "N", default_value_t = 50)]
    limit: usize,
}

impl Entity {
    pub fn run(self, console: &Console) -> Result<()> {
        let workspace = context::workspace()?;
        let (store, scope) = (&workspace.store, self.within.scope(&workspace)?);
        if !self.name.is_empty() {
            return show_entity(console, &workspace, &self.name.join(" "), &scope);
        }
        let entities = store.entities(&scope, if self.limit == 0 { usize::MAX } else { self.limit })?;
        if entities.is_empty() && !console.json {
            console.say("There is no entity yet. Distilling finds them, and `pbg link` adds them by hand.");
        }
        console.report(&json!({"entities": entities}), || entities.iter().map(title).collect())
    }
}

fn title(entity: &model::Entity) -> String {
    let aliases =
        if entity.aliases.is_empty() { String::new() } else { format!(" · also {}", entity.aliases.join(", ")) };
    format!(
        "{}  {}",
        bold(&entity.name),
        dim(format!("{} · {} · {}{aliases}", entity.kind.as_deref().unwrap_or("Entity"), entity.group, entity.id))
    )
}

fn dated(stated: &Stated) -> String {
    let until = stated.invalid_at.map_or("now".into(), |end| end.date().to_string());
    format!(
        "{} to {until:10}  {}{}  {}",
        stated.valid_at.date(),
        headline(&stated.text, 300),
        labels(&stated.labels),
        dim(&stated.memory_id)
    )
}

pub fn show_entity(console: &Console, workspace: &Workspace, name: &str, scope: &Scope) -> Result<()> {
    let described = walk::about(&workspace.store, scope, name)?;
    let attributes = described.entity.attributes.iter().map(|(name, value)| one_line(&format!("{name}: {value}")));
    console.report(&described, || {
        [title(&described.entity)].into_iter().chain(attributes).chain(described.facts.iter().map(dated)).collect()
    })
}

/// State a fact as an edge between two entities
#[derive(clap::Args)]
pub struct Link {
    source: String,
    /// Such as USES or "was caused by"
    relation: String,
    target: String,
    /// The fact in a sentence [default: the three in a row]
    #[arg(long)]
    fact: Option<String>,
    /// The source's entity type, such as Vendor
    #[arg(long, value_name = "TYPE")]
    source_type: Option<String>,
    /// The target's entity type
    #[arg(long, value_name = "TYPE")]
    target_type: Option<String>,
    /// [default: this project]
    #[arg(long, value_name = "GROUP")]
    group_id: Option<Group>,
}

impl Link {
    pub fn run(self, console: &Console) -> Result<()> {
        let workspace = context::workspace()?;
        let types: Vec<_> = workspace.config.settings.extraction.types(true).into_keys().collect();
        let end = |name: String, kind: Option<String>| -> Result<Mention> {
            let known =
                kind.as_ref().and_then(|kind| types.iter().find(|known| known.eq_ignore_ascii_case(kind)).cloned());
            require!(
                known.is_some() == kind.is_some(),
                "{:?} is no entity type: use one of {}",
                kind.unwrap_or_default(),
                types.join(", ")
            );
            Ok(Mention { name, kind: known, ..Mention::default() })
        };
        let (source, target) = (end(self.source, self.source_type)?, end(self.target, self.target_type)?);
        let linked = edit::link(
            &workspace,
            Triplet { source, relation: self.relation, target, fact: self.fact, group: self.group_id },
        )?;
        workspace.wake_worker();
        let relation = linked.fact.relation.as_deref().unwrap_or("");
        console.tell(
            &linked,
            format!("{} -{relation}-> {}  {}", bold(&linked.source.name), bold(&linked.target.name), dim(&linked.id)),
        )
    }
}

/// Walk the graph from an entity
#[derive(clap::Args)]
pub struct Graph {
    /// Any of its names, or its id
    #[arg(required = true)]
    name: Vec<String>,
    /// How many edges to follow
    #[arg(long, alias = "depth", value_name = "N", default_value_t = 2)]
    hops: usize,
    /// Follow the edges that held at this time
    #[arg(long, value_name = "DATE", value_parser = Time::parse_inclusive)]
    as_of: Option<Time>,
    #[command(flatten)]
    within: Within,
}

impl Graph {
    pub fn run(self, console: &Console) -> Result<()> {
        let workspace = context::workspace()?;
        let start = walk::called(&workspace.store, &self.within.scope(&workspace)?, &self.name.join(" "))?;
        let found = walk::around(&workspace.store, start.clone(), self.hops, self.as_of)?;
        let name = |id: &Option<String>| {
            found
                .nodes
                .iter()
                .find(|node| Some(&node.entity.id) == id.as_ref())
                .map(|node| bold(&node.entity.name))
                .unwrap_or_default()
        };
        let edge = |edge: &Stated| {
            format!(
                "{} -{}-> {}\n  {}",
                name(&edge.fact.source),
                edge.fact.relation.as_deref().unwrap_or(""),
                name(&edge.fact.target),
                dated(edge)
            )
        };
        let more = found.truncated.then(|| "There is more: use fewer hops.".to_owned());
        console.report(&found, || start.iter().map(title).chain(found.edges.iter().map(edge)).chain(more).collect())
    }
}

/// Show the user profile, or add to it. No server or teammate gets it
#[derive(clap::Args)]
pub struct Profile {
    /// preferences, skills or background
    #[arg(requires = "text")]
    section: Option<Section>,
    /// What to add; `pbg update` and `pbg forget` change an entry
    text: Option<String>,
    /// The user has agreed to it. Needed when Claude runs this
    #[arg(long, short)]
    yes: bool,
}

impl Profile {
    pub fn run(self, console: &Console) -> Result<()> {
        let workspace = context::workspace()?;
        if let Some((section, text)) = self.section.zip(self.text) {
            require!(
                self.yes || workspace.actor.trust() == Trust::User,
                "the profile is the user's own: ask them, then add --yes"
            );
            let stored = profile::add(&workspace, section, &text)?;
            workspace.wake_worker();
            return rows::report_remembered(console, &stored);
        }
        let entries = profile::entries(&workspace.store)?;
        let line = |entry: &story::Shown| {
            format!("{}: {}  {}", bold(&entry.episode.name), one_line(&entry.text), dim(&entry.id))
        };
        console.report(&json!({"profile": entries}), || entries.iter().map(line).collect())
    }
}
