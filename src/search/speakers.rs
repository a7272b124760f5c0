//! Tells who a query asks about from what it asks. A person's name would pull the query's vector
//! towards every greeting addressed to them, and who spoke is known exactly from the index.

use anyhow::Result;

use super::index::Posting;
use super::query::Query;
use crate::lang::terms;
use crate::model::Scope;
use crate::store::Store;

/// The query's text without the names of speakers.
pub fn left_out(store: &Store, scope: &Scope, query: &Query) -> Result<String> {
    if !query.is_short() {
        return Ok(query.text.clone());
    }
    let mut kept = Vec::new();
    for word in query.text.split(' ') {
        if !names_a_speaker(store, scope, word)? {
            kept.push(word);
        }
    }
    let rest = kept.join(" ");
    Ok(if terms::asked(&rest).is_empty() { query.text.clone() } else { rest })
}

/// A service that sends mail is a speaker too, but it names itself in what it writes, and stays a subject.
fn names_a_speaker(store: &Store, scope: &Scope, word: &str) -> Result<bool> {
    let name = if word.starts_with(char::is_uppercase) { terms::asked(word) } else { Vec::new() };
    if name.len() != 1 {
        return Ok(false);
    }
    let (mut holders, mut only_speaks) = (0, 0);
    store.postings(&store.groups(scope)?, &name[0], |_, bytes| {
        let posting = Posting::from_bytes(&bytes);
        holders += 1;
        only_speaks += usize::from(posting.is_speaker() && posting.count() == 0.0);
    })?;
    Ok(2 * only_speaks > holders)
}
