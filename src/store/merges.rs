//! Which branches have reached the trunk.

use anyhow::Result;
use rusqlite::params;

use super::connection::Store;
use crate::base::text;
use crate::model::Group;

pub struct MergeVerdict {
    pub is_merged: bool,
    /// The branch's last commit when it was judged, and a hash of the trunks that it was held against.
    pub tip: String,
    pub trunks_hash: String,
}

impl Store {
    pub fn merge_verdict(&self, project: &Group, branch: &str) -> Result<Option<MergeVerdict>> {
        let sql = "SELECT is_merged, tip, trunks_hash FROM merge_verdicts WHERE group_id = ? AND branch_hash = ?";
        self.first(sql, params![project, text::fingerprint(&[branch])], |row| {
            Ok(MergeVerdict { is_merged: row.get(0)?, tip: row.get(1)?, trunks_hash: row.get(2)? })
        })
    }

    pub fn put_merge_verdict(&self, project: &Group, branch: &str, verdict: &MergeVerdict) -> Result<()> {
        self.run(
            "REPLACE INTO merge_verdicts VALUES (?, ?, ?, ?, ?)",
            params![project, text::fingerprint(&[branch]), verdict.is_merged, verdict.tip, verdict.trunks_hash],
        )
    }
}
