//! `[extraction]`: the kinds of entity and relation to look for, and the instructions for it.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use serde::Deserialize;

use crate::model::{Channel, Channels, Group};

/// Graphiti drops an episode without a word when an entity type has an attribute of such a name.
const RESERVED: &[&str] =
    &["uuid", "name", "group_id", "labels", "created_at", "name_embedding", "summary", "attributes"];

pub const DEFAULT_TYPES: [(&str, &str); 10] = [
    ("Preference", "How a person or client wants things done"),
    ("Decision", "A choice that was made, such as an architecture or a rule"),
    ("Incident", "An outage, bug or other failure that happened"),
    ("Vendor", "An outside company, service or product that is used or was judged"),
    ("Project", "A codebase, site or undertaking"),
    ("Client", "An organisation that the work is done for"),
    ("Procedure", "A named routine with steps, such as a release or a restore"),
    ("Component", "A module, class, file or service of the code"),
    ("Topic", "A subject of the business that fits no other type"),
    ("Person", "A human being, by name"),
];

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Extraction {
    /// Added to the default types, or replacing the one of the same name.
    pub entity_types: BTreeMap<String, EntityType>,
    pub excluded_types: Vec<String>,
    /// With none, any relation is accepted.
    pub relation_types: Vec<String>,
    pub instructions: String,
    pub channels: BTreeMap<String, String>,
    pub groups: BTreeMap<String, String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct EntityType {
    pub description: String,
    /// Each attribute's name and meaning.
    pub attributes: BTreeMap<String, String>,
}

impl Extraction {
    pub(super) fn check(&self) -> Result<()> {
        for (name, kind) in &self.entity_types {
            let plain = name.starts_with(|c: char| c.is_ascii_alphabetic())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            ensure!(
                plain && !["Entity", "Episodic"].contains(&name.as_str()),
                "{name:?} cannot name an entity type: use a word such as Warehouse"
            );
            for attribute in kind.attributes.keys() {
                ensure!(
                    !RESERVED.contains(&attribute.to_lowercase().as_str()),
                    "the attribute {attribute:?} of {name} is a reserved name: rename it"
                );
            }
        }
        self.channels.keys().try_for_each(|name| name.parse::<Channels>().map(drop))
    }

    pub fn excluded(&self, code_entities: bool) -> Vec<String> {
        let mut excluded = self.excluded_types.clone();
        if !code_entities && !excluded.iter().any(|name| name == "Component") {
            excluded.push("Component".into());
        }
        excluded
    }

    pub fn types(&self, code_entities: bool) -> BTreeMap<String, EntityType> {
        let defaults = DEFAULT_TYPES
            .map(|(name, about)| (name.into(), EntityType { description: about.into(), ..EntityType::default() }));
        let excluded = self.excluded(code_entities);
        defaults.into_iter().chain(self.entity_types.clone()).filter(|(name, _)| !excluded.contains(name)).collect()
    }

    /// The channel's own guidance, the user's base, and the overlays for this channel and group.
    pub fn guidance(&self, channel: Channel, group: &Group) -> String {
        let applies = |name: &str| name.parse::<Channels>().is_ok_and(|named| named.0.contains(&channel));
        let overlays = self
            .channels
            .iter()
            .filter(|(name, _)| applies(name))
            .map(|(_, text)| text)
            .chain(self.groups.get(group.as_str()));
        let parts = [channel.traits().guidance, &self.instructions].into_iter().chain(overlays.map(String::as_str));
        parts.map(str::trim).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
    }
}
