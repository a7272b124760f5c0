//! A named checkpoint of a group's working context.

use serde::{Deserialize, Serialize};

use super::group::Group;
use crate::base::time::Time;

#[derive(Serialize, Deserialize)]
pub struct Snapshot {
    #[serde(rename = "group_id")]
    pub group: Group,
    pub name: String,
    #[serde(rename = "created_at")]
    pub created: Time,
    pub note: String,
    pub ids: Vec<String>,
}
