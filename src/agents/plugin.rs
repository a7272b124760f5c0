//! What Claude Code has installed under the name pb-graphiti.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::base::input;

pub struct Installed {
    pub id: String,
    pub scope: String,
    pub version: String,
    pub path: PathBuf,
}

impl Installed {
    /// ProxiBlue's plugin has the same name and the same id.
    pub fn is_python(&self) -> bool {
        self.path.join("scripts/session_start_recall.py").exists()
    }
}

/// Each installed plugin called pb-graphiti, from the client's own record.
pub fn installed(claude_dir: &Path) -> Vec<Installed> {
    let record: Value =
        input::parse_json(&std::fs::read(claude_dir.join("plugins/installed_plugins.json")).unwrap_or_default())
            .unwrap_or_default();
    let ours = record["plugins"].as_object().into_iter().flatten().filter(|(id, _)| id.starts_with("pb-graphiti@"));
    let entries = ours.flat_map(|(id, entries)| {
        entries.as_array().map_or(std::slice::from_ref(entries), Vec::as_slice).iter().map(move |entry| (id, entry))
    });
    let read = |(id, entry): (&String, &Value)| {
        let field = |name: &str, default: &str| entry[name].as_str().unwrap_or(default).to_owned();
        Installed {
            id: id.clone(),
            scope: field("scope", "user"),
            version: field("version", ""),
            path: field("installPath", "").into(),
        }
    };
    entries.map(read).collect()
}

/// The binary that a written plugin runs.
pub fn binary_of(plugin: &Path) -> Option<String> {
    let json: Value = serde_json::from_slice(&std::fs::read(plugin.join(".mcp.json")).ok()?).ok()?;
    json["mcpServers"]["graphiti"]["command"].as_str().map(String::from)
}
