//! Works out all that a person goes by, so that `erase` finds them under any of it.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::base::text::is_among;
use crate::memory::write::writer::Writer;
use crate::model::{Scope, form_of};
use crate::store::Store;

/// A sender's name that is made of these is an office's, and others use it too.
const OFFICES: &str = "account accounts admin billing care center centre customer department desk help helpdesk info \
    no noreply notification notifications office order orders reply sales service services support team the";

/// The given name or address, the other one where mail joins the two, the full names that their
/// entity has, and their handle in chat.
pub fn names_of(store: &Store, person: &str) -> Result<Vec<String>> {
    let mut names = vec![person.trim().to_owned()];
    for speaker in store.speakers_with_addresses()? {
        let parts = speaker.strip_suffix(')').and_then(|speaker| speaker.rsplit_once(" (")).map(<[&str; 2]>::from);
        let parts = parts.filter(|parts| parts.iter().any(|part| part.to_lowercase() == person.trim().to_lowercase()));
        names.extend(parts.into_iter().flatten().filter(|part| !is_office(part)).map(String::from));
    }
    for group in store.groups(&Scope::All)? {
        let entity = store.entity_called(&group, &form_of(person))?;
        names.extend(entity.into_iter().flat_map(|entity| entity.aliases.into_iter().chain([entity.name])));
    }
    // A first name alone would take other people's words too, unless it is what was asked for.
    let mut seen = BTreeSet::new();
    names.retain(|name| (seen.is_empty() || name.contains([' ', '@'])) && seen.insert(name.to_lowercase()));
    for name in names.clone() {
        // A handle may be an ordinary word, so it counts only where it speaks or is addressed.
        let forms = store.handle_of(&name)?.map(|handle| [format!("{handle}:"), format!("@{handle}")]);
        names.extend(forms.into_iter().flatten().filter(|form| seen.insert(form.to_lowercase())));
    }
    Ok(names)
}

fn is_office(name: &str) -> bool {
    name.to_lowercase().split([' ', '-']).all(|word| is_among(word, OFFICES))
}

fn is_erased(writer: &Writer, handle: &str) -> bool {
    writer.holds_erased(&format!("@{handle}:"))
}

/// Notes that whoever has this name or address writes in chat as `handle`.
pub fn note_handle(writer: &Writer, name: &str, handle: &str) -> Result<()> {
    if is_erased(writer, handle) { Ok(()) } else { writer.store.put_handle(name, handle) }
}

pub fn drop_erased_handles(writer: &Writer) -> Result<()> {
    for handle in writer.store.handles()?.iter().filter(|handle| is_erased(writer, handle)) {
        writer.store.drop_handle(handle)?;
    }
    Ok(())
}
