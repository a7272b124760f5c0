//! What a machine knows of its pairing: the target and the key in a file, and how things stand in the store.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::record::Machine;
use crate::base::time::Time;
use crate::base::{files, text};
use crate::config::Config;
use crate::lang::redact;
use crate::model::Group;
use crate::store::Store;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Target {
    Folder(PathBuf),
    Git(String),
}

/// It lies outside the store, so that no backup, pack or export has the key.
#[derive(Serialize, Deserialize)]
pub struct Pairing {
    pub target: Target,
    pub(super) key: String,
    pub(super) machine: String,
    /// Differs in a copy of the home.
    pub(super) birthmark: String,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    /// A hash of the target, the key and the projects that stay here. When it differs, everything is exchanged anew.
    pub terms: String,
    pub exchanged: Option<Time>,
    pub machines: BTreeMap<String, Machine>,
    /// What the last exchange had to say.
    pub notices: Vec<String>,
    pub problems: Vec<String>,
}

#[derive(Serialize)]
pub struct Summary {
    pub target: String,
    pub exchanged: Option<Time>,
    pub unsent: usize,
    /// The others, the one heard last first.
    pub machines: Vec<Machine>,
    pub kept_here: Vec<Group>,
    pub notices: Vec<String>,
    pub problems: Vec<String>,
}

impl std::fmt::Display for Target {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Folder(path) => write!(f, "{}", path.display()),
            Self::Git(given) => match url::Url::parse(given).ok().filter(|url| url.scheme().starts_with("http")) {
                Some(url) => {
                    write!(f, "{}://{}", url.scheme(), &url[url::Position::BeforeHost..url::Position::AfterPath])
                }
                None => f.write_str(&redact::clean(given)),
            },
        }
    }
}

impl Pairing {
    pub fn of(config: &Config) -> Result<Option<Self>> {
        let path = config.home.pairing();
        if !path.exists() {
            return Ok(None);
        }
        let read = fs::read(&path).ok().and_then(|json| serde_json::from_slice(&json).ok());
        read.map(Some).with_context(|| format!("{} cannot be read: run `pbg pair TARGET` again", path.display()))
    }

    pub(super) fn save(&self, config: &Config) -> Result<()> {
        files::publish_durably(&config.home.pairing(), &serde_json::to_vec(self)?)
    }

    pub(super) fn terms(&self, config: &Config) -> Result<String> {
        Ok(text::fingerprint(&[
            &serde_json::to_string(&(&self.target, &config.settings.graphiti.local_groups))?,
            &self.key,
        ]))
    }

    /// What a removal does and does not reach.
    pub fn after_removal(&self) -> String {
        let mut said = format!("At the next exchange it leaves {}, and then each paired machine.", self.target);
        said.push_str(match self.target {
            Target::Folder(_) => " A sync tool may keep the old files, encrypted, in its own history or bin.",
            Target::Git(_) => " Git's history there still holds it, encrypted: `pbg pair --drop-history` drops that.",
        });
        said
    }
}

pub(super) fn birthmark(config: &Config) -> String {
    let root = config.home.root();
    text::fingerprint(&[&files::identity(root), &dunce::canonicalize(root).unwrap_or_default().to_string_lossy()])
}

pub(super) fn machine_name() -> String {
    text::headline(&gethostname::gethostname().to_string_lossy(), 60)
}

/// `None` if this machine is not paired.
pub fn summary(config: &Config, store: &Store) -> Result<Option<Summary>> {
    let Some(pairing) = Pairing::of(config)? else { return Ok(None) };
    let State { exchanged, mut machines, notices, problems, .. } = store.pairing()?.unwrap_or_default();
    machines.remove(&pairing.machine);
    let named = |(id, machine): (String, Machine)| Machine {
        name: format!("{} ({})", machine.name, text::cut(&id, 6)),
        ..machine
    };
    let mut machines: Vec<_> = machines.into_iter().map(named).collect();
    machines.sort_by_key(|machine| std::cmp::Reverse(machine.heard));
    let kept_here = config.settings.graphiti.local_groups.clone();
    Ok(Some(Summary {
        target: pairing.target.to_string(),
        exchanged,
        unsent: store.count_unexchanged()?,
        machines,
        kept_here,
        notices,
        problems,
    }))
}

impl Summary {
    /// When it last exchanged, and when each other machine was last heard.
    pub fn lines(&self) -> Vec<String> {
        let exchanged = self.exchanged.map_or("no exchange yet".into(), |time| format!("last exchange {time}"));
        let mut lines = vec![format!("{}; {exchanged}", self.target)];
        lines.extend(self.machines.iter().map(|Machine { name, heard }| format!("{name} was last heard {heard}")));
        lines.extend(self.machines.is_empty().then(|| "no other machine has been heard yet".into()));
        lines
    }
}
