//! Groups, which of them a reader may see, and which checkout holds which.

use std::collections::HashSet;
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Error, Result, bail};
use serde::{Deserialize, Serialize};

use crate::base::text;

/// The id of a scope: a project, or one of the three reserved ones.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Group(String);

impl Group {
    const MAX_LENGTH: usize = 128;

    /// What every project reads.
    pub fn fleet() -> Self {
        Self("fleet".into())
    }

    /// What belongs to no project.
    pub fn host() -> Self {
        Self("host".into())
    }

    /// What every conversation starts with.
    pub fn pins() -> Self {
        Self("initial_ingest".into())
    }

    pub fn is_pins(&self) -> bool {
        self.0 == "initial_ingest"
    }

    pub fn is_fleet(&self) -> bool {
        self.0 == "fleet"
    }

    pub fn is_reserved(&self) -> bool {
        self.is_pins() || self.is_fleet() || self.0 == "host"
    }

    /// The nearest valid id to any name.
    pub fn from_name(name: &str) -> Self {
        let id: String = name.chars().take(64).map(|c| if is_id_char(c) { c } else { '-' }).collect();
        // Graphiti reads the text "null" as no group at all.
        if id.contains(|c: char| c.is_ascii_alphanumeric()) && id != "null" {
            Self(id)
        } else {
            Self(format!("project-{}", &text::fingerprint(&[name])[..6]))
        }
    }

    /// `suffix` must be of the characters that an id may hold.
    pub fn with_suffix(&self, suffix: &str) -> Self {
        Self(format!("{self}-{suffix}"))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

fn is_id_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-')
}

impl FromStr for Group {
    type Err = Error;

    fn from_str(id: &str) -> Result<Self> {
        if id.is_empty() || id == "null" || id.len() > Self::MAX_LENGTH || !id.chars().all(is_id_char) {
            let id = text::cut(id, Self::MAX_LENGTH + 1);
            bail!("{id:?} is not a group id: use up to 128 of A-Z, a-z, 0-9, _ and -, such as {}", Self::from_name(id));
        }
        Ok(Self(id.to_owned()))
    }
}

impl fmt::Display for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl From<Group> for String {
    fn from(group: Group) -> Self {
        group.0
    }
}

impl TryFrom<String> for Group {
    type Error = Error;

    fn try_from(id: String) -> Result<Self> {
        id.parse()
    }
}

/// The groups that one read may see. Every read of content in the store takes one.
#[derive(Clone, Debug)]
pub enum Scope {
    All,
    Only(Vec<Group>),
}

impl Scope {
    pub fn one(group: &Group) -> Self {
        Self::Only(vec![group.clone()])
    }

    pub fn allows(&self, group: &Group) -> bool {
        match self {
            Self::All => true,
            Self::Only(groups) => groups.contains(group),
        }
    }
}

/// What one reader on this machine is kept from, whichever groups or ids it names.
#[derive(Clone, Default)]
pub struct Fence {
    /// The only groups within reach, if the reader is confined.
    pub groups: Option<Vec<Group>>,
    /// The conversations of other folders without git.
    pub sessions: HashSet<String>,
}

/// Where work is happening, as far as a process can tell without opening the store.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Place {
    pub folder: PathBuf,
    pub ddev_project: Option<String>,
}

/// A checkout's hold on an id. A repository that is only known from a paired machine has one without a folder.
#[derive(Clone, Debug, PartialEq, Serialize, serde::Deserialize)]
pub struct Claim {
    pub root: PathBuf,
    pub origin: Option<String>,
    pub mark: String,
    #[serde(rename = "group_id")]
    pub group: Group,
    /// The user chose the id.
    pub chosen: bool,
}

impl Claim {
    /// Keeps an id for the checkout that this machine may get one day.
    pub fn from_afar(origin: &str, group: Group) -> Self {
        Self {
            root: format!("paired:{origin}").into(),
            origin: Some(origin.into()),
            mark: "paired".into(),
            group,
            chosen: false,
        }
    }

    /// How paired machines know its repository.
    pub fn known_as(&self) -> String {
        Self::portable(self.origin.as_deref(), &self.group)
    }

    /// An origin that gives no path away. A repository without one is known by its id.
    pub fn portable(origin: Option<&str>, group: &Group) -> String {
        match origin {
            Some(path) if path.starts_with('/') => format!("on a disk/{}", crate::base::text::fingerprint(&[path])),
            Some(origin) => origin.to_owned(),
            None => format!("nowhere/{group}"),
        }
    }

    pub fn is_from_afar(&self) -> bool {
        self.mark == "paired"
    }
}
