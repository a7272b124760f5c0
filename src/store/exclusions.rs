//! All that the user has ruled out. It holds hashes, times and project ids, and no text.
//!
//! A copy lies beside the store. If the store is lost, the next one starts with that, so neither a backup nor a
//! transcript brings back what was removed.

use std::{fs, io};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::connection::Store;
use super::conversations::Pause;
use crate::base::files;
use crate::config::Home;
use crate::model::{Erasure, Group, Scope};

#[derive(Default, Serialize, Deserialize)]
pub struct Exclusions {
    pub erasures: Vec<Erasure>,
    pub tombstones: Vec<(Group, String)>,
    pub pauses: Vec<Pause>,
    pub left_out: Vec<Group>,
    /// The hashes of the transcript records that are never to be captured.
    pub discarded: Vec<i64>,
}

impl Exclusions {
    /// The copy beside the store.
    pub fn saved(home: &Home) -> Result<Self> {
        let path = home.exclusions();
        let read = || match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => anyhow::Ok(Self::default()),
            json => Ok(serde_json::from_slice(&json?)?),
        };
        read().with_context(|| format!("cannot read {}, which lists what was forgotten: move it away", path.display()))
    }

    fn is_empty(&self) -> bool {
        let Self { erasures, tombstones, pauses, left_out, discarded } = self;
        erasures.len() + tombstones.len() + pauses.len() + left_out.len() + discarded.len() == 0
    }
}

impl Store {
    pub fn exclusions(&self) -> Result<Exclusions> {
        Ok(Exclusions {
            erasures: self.erasures()?,
            tombstones: self.tombstones(&Scope::All)?,
            pauses: self.pauses()?,
            left_out: self.left_out()?,
            discarded: self.records_left_out()?,
        })
    }

    /// Brings the copy up to date. The lock keeps an older one from being written over a newer.
    pub fn save_exclusions(&self, home: &Home) -> Result<()> {
        self.transaction(|| match self.exclusions()? {
            exclusions if exclusions.is_empty() => files::remove(&home.exclusions()),
            exclusions => files::publish_durably(&home.exclusions(), &serde_json::to_vec(&exclusions)?),
        })
    }

    /// Takes them on. What the store holds against them is for the caller to remove.
    pub fn add_exclusions(&self, exclusions: &Exclusions) -> Result<()> {
        let Exclusions { erasures, tombstones, pauses, left_out, discarded } = exclusions;
        erasures.iter().try_for_each(|erasure| self.add_erasure(erasure))?;
        tombstones.iter().try_for_each(|(group, hash)| self.bury(group, hash))?;
        pauses.iter().try_for_each(|pause| self.put_pause(pause))?;
        left_out.iter().try_for_each(|project| self.put_left_out(project, true))?;
        discarded.iter().try_for_each(|record| self.take_record(*record, None).map(drop))
    }
}
