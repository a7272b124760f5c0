//! Pausing. What is said during a pause is never captured, not even by a later ingest.

use anyhow::Result;

use crate::scope::Group;
use crate::store::{Pause, Store};

/// This moment, in milliseconds.
pub fn now() -> i64 {
    chrono::Utc::now().timestamp_millis()
}

/// The pauses that apply to one project.
pub struct Pauses(Vec<Pause>);

impl Pauses {
    pub fn of(store: &Store, project: &Group) -> Result<Self> {
        Ok(Self(
            store
                .pauses()?
                .into_iter()
                .filter(|pause| pause.group.as_ref().is_none_or(|group| group == project))
                .collect(),
        ))
    }

    pub fn cover(&self, moment: i64) -> bool {
        self.0.iter().any(|pause| pause.began <= moment && pause.ended.is_none_or(|ended| moment < ended))
    }

    pub fn in_force(&self) -> bool {
        self.0.iter().any(|pause| pause.ended.is_none())
    }
}

/// Where pbg is paused now: project ids, and `everywhere`.
pub fn places(store: &Store) -> Result<Vec<String>> {
    let running = store.pauses()?.into_iter().filter(|pause| pause.ended.is_none());
    Ok(running.map(|pause| pause.group.map_or("everywhere".into(), String::from)).collect())
}
