//! Finds the stored memory that a new statement repeats.

use anyhow::Result;

use crate::config::Settings;
use crate::lang::similar::is_same_text;
use crate::model::{Draft, Episode, Role, Scope, Trust};
use crate::search::{Hit, Query, Rows, Search};
use crate::store::Store;

/// The notes and facts nearest to a text in wording, retired ones included.
pub fn statements(store: &Store, scope: &Scope, text: &str, settings: &Settings) -> Result<Vec<Hit>> {
    statements_among(store, scope, text, settings, &mut None)
}

/// `among` keeps the list of the scope's statements from one call to the next.
pub fn statements_among(
    store: &Store,
    scope: &Scope,
    text: &str,
    settings: &Settings,
    among: &mut Option<Rows>,
) -> Result<Vec<Hit>> {
    let query = Query::plain(text);
    let search = Search { statements_only: true, ..Search::new(&query, scope, 8, settings) };
    store.reading(|| {
        if among.is_none() {
            *among = search.allowed(store)?;
        }
        Search { among: among.as_ref(), ..search }.run(store, || None)
    })
}

/// The memory that a new statement repeats word for word, if one held at the statement's time or has since.
/// One that had been replaced by then is being brought back, which is news.
pub fn repeated(store: &Store, draft: &Draft, text: &str, settings: &Settings) -> Result<Option<Episode>> {
    let stands_for_it = |known: &Episode| {
        let held = known.standing.invalid_at.is_none_or(|end| draft.time < end);
        // An earlier saying of a memory with a history may belong before one of its reversals.
        let in_order = known.standing.lineage.is_none() || known.time <= draft.time;
        let as_good = known.trust >= draft.trust
            && (draft.role == Role::Fact || known.role == Role::Note || draft.trust == Trust::External);
        held && in_order && as_good && (!known.retells() || draft.category == known.category)
    };
    let hits = statements(store, &store.scope_of(&draft.group)?, text, settings)?;
    Ok(hits
        .into_iter()
        .find(|hit| hit.episode.serials == 1 && stands_for_it(&hit.episode) && is_same_text(text, &hit.passage.text))
        .map(|hit| hit.episode))
}
