//! What pbg knows about its user. It is kept in `fleet`, and goes to no server.

use anyhow::Result;

use super::edit::{self, Note};
use super::lifecycle::Remembered;
use crate::base::text::named_enum;
use crate::memory::story::Shown;
use crate::memory::workspace::Workspace;
use crate::model::{Channel, Group, Role, Scope};
use crate::store::{Selection, Store};

named_enum!(Section, "a part of the profile" {
    Preferences = "preferences",
    Skills = "skills",
    Background = "background",
});

pub fn add(workspace: &Workspace, section: Section, text: &str) -> Result<Remembered> {
    let note = Note {
        text: text.to_owned(),
        name: Some(format!("The user's {section}")),
        importance: Some(8),
        ..Note::default()
    };
    edit::remember_as(workspace, note, |draft| Ok(draft.in_profile()))
}

/// The entries that hold, by section.
pub fn entries(store: &Store) -> Result<Vec<Shown>> {
    let selection = Selection { channels: vec![Channel::Profile], ..Selection::of(&[Role::Note]) };
    let mut entries = store.episodes(&Scope::one(&Group::fleet()), &selection)?;
    entries.sort_by(|a, b| (&a.name, a.time).cmp(&(&b.name, b.time)));
    entries.into_iter().filter(|entry| entry.holds(None)).map(|entry| Shown::whole(store, entry)).collect()
}
