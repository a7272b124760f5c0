//! The arguments of Graphiti's `add_memory`, which are also the lines that `import` reads.

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::lang::split::PASSAGE_LENGTH;
use crate::model::{Category, Content, Draft, Group, Kind, Role};

#[derive(Deserialize, JsonSchema)]
pub struct AddMemory {
    /// A short title.
    #[serde(default)]
    pub name: Option<String>,
    /// The memory. It should stand alone, and give its reason.
    #[schemars(with = "String")]
    pub episode_body: Value,
    /// Defaults to this project. `fleet` is every project; `initial_ingest` pins it to every conversation.
    pub group_id: Option<String>,
    /// `text`, `message` (lines of `Name: text`) or `json`.
    pub source: Option<String>,
    /// Where it comes from. Leave it out to cite this conversation.
    pub source_description: Option<String>,
    /// When it became true, in ISO 8601. Defaults to now.
    pub reference_time: Option<String>,
    /// `decision`, `cause`, `preference`, `quirk`, `howto`, `rejected`, `open`, `handoff` or `fix`. A preference opens every conversation.
    pub category: Option<String>,
    /// The git branch that it belongs to.
    pub branch: Option<String>,
}

impl AddMemory {
    pub fn group(&self) -> Result<Option<Group>> {
        self.group_id.as_deref().filter(|id| !id.is_empty()).map(str::parse).transpose()
    }

    pub fn category(&self) -> Result<Option<Category>> {
        self.category
            .as_deref()
            .map(str::trim)
            .filter(|name| !name.is_empty())
            .map(|name| name.to_lowercase().parse())
            .transpose()
    }

    pub fn body(&self) -> Result<String> {
        ensure!(!self.episode_body.is_null(), "episode_body is null: give the memory's text");
        Ok(self.episode_body.as_str().map_or_else(|| self.episode_body.to_string(), String::from))
    }

    /// Its channel is inferred from its source description, so its trust is `agent` at most.
    pub fn draft(&self, default_group: &Group) -> Result<Draft> {
        let (body, group) = (self.body()?, self.group()?.unwrap_or_else(|| default_group.clone()));
        let kind = self.source.as_deref().and_then(|kind| kind.to_lowercase().parse().ok()).unwrap_or(Kind::Text);
        let is_note = group.is_pins() || (kind != Kind::Message && body.len() <= 3 * PASSAGE_LENGTH);
        let plain = Draft::new(
            group,
            self.name.clone().unwrap_or_default(),
            self.source_description.clone().unwrap_or_default(),
            Content::Body(body),
        );
        let time = self
            .reference_time
            .as_deref()
            .filter(|time| !time.is_empty())
            .map(str::parse)
            .transpose()?
            .unwrap_or(plain.time);
        Ok(Draft {
            category: self.category()?,
            branch: self.branch.clone(),
            kind,
            time,
            role: if is_note { Role::Note } else { Role::Document },
            ..plain
        })
    }
}
