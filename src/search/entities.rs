//! Finds the known entities that a text names.

use anyhow::Result;

use crate::base::text;
use crate::lang::terms;
use crate::model::{Entity, Group, is_vague, joined};
use crate::store::Store;

/// The known entities that a text names.
pub fn named_in(store: &Store, group: &Group, text: &str) -> Result<Vec<Entity>> {
    let mut found: Vec<Entity> = Vec::new();
    if store.entities_exist(group)? {
        let words = terms::plain_words(text::cut(text, 2000));
        for run in (1..=3).flat_map(|length| words.windows(length)) {
            let entity = store.entity_called(group, &joined(run))?.filter(|_| !is_vague(&run.join(" ")));
            found.extend(entity.filter(|entity| found.iter().all(|known| known.id != entity.id)));
        }
    }
    Ok(found)
}
