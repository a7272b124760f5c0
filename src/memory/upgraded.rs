//! Tells the user, once, which of their notes an upgrade has made preferences.

use anyhow::Result;

use crate::base::{files, text};
use crate::config::Home;
use crate::model::Scope;
use crate::store::Store;

const MOST_NAMED: usize = 10;

pub fn untold(home: &Home, store: &Store) -> Result<Option<String>> {
    let ids = store.categorised()?;
    let marker = home.state(&format!("told-of-{}-preferences", ids.len()));
    if ids.is_empty() || marker.exists() {
        return Ok(None);
    }
    let mut lines = vec![format!(
        "Only preferences open a conversation now. The upgrade has made preferences of {} that opened them before:",
        text::count(ids.len(), "note")
    )];
    for id in ids.iter().take(MOST_NAMED) {
        if let Some(note) = store.episode(&Scope::All, id)? {
            lines.push(format!("  {id}  {}", text::headline(&store.body(&note)?, 80)));
        }
    }
    lines.push("`pbg list --category preference --all-groups` lists all, and `pbg unhelpful ID` silences one.".into());
    // At worst it is told again.
    let _ = files::append_private(&marker);
    Ok(Some(lines.join("\n")))
}
