//! Numbers the sections that share a heading, such as a changelog's "Fixed". A section keeps the
//! number that it is stored under, so one that is inserted above neither rewrites the others nor
//! takes the place of one that was forgotten.

use std::collections::HashMap;

use anyhow::Result;

use crate::lang::prose::below_headings;
use crate::memory::ingest::Ingest;
use crate::memory::write::tombstones;
use crate::model::Episode;

enum Slot {
    Holding(String),
    Forgotten,
    Free,
}

/// A key for each title and text of a file.
pub fn keys(ingest: &Ingest, file: &str, sections: &[(String, &str)]) -> Result<Vec<String>> {
    let mut by_title = HashMap::<&str, Vec<usize>>::new();
    for (at, (title, _)) in sections.iter().enumerate() {
        by_title.entry(title).or_default().push(at);
    }
    let mut keys = vec![String::new(); sections.len()];
    for (title, places) in by_title {
        let key = |number: usize| format!("file:{file}#{number}#{title}");
        let texts: Vec<_> = places.iter().map(|at| sections[*at].1).collect();
        for (at, number) in places.into_iter().zip(numbers(ingest, &texts, key)?) {
            keys[at] = key(number);
        }
    }
    Ok(keys)
}

fn numbers(ingest: &Ingest, texts: &[&str], key: impl Fn(usize) -> String) -> Result<Vec<usize>> {
    let (mut holding, mut forgotten, mut free) = (HashMap::<String, Vec<usize>>::new(), Vec::new(), Vec::new());
    for number in (0..2 * texts.len()).rev() {
        match slot(ingest, &key(number))? {
            Slot::Holding(body) => holding.entry(below_headings(&body).to_owned()).or_default().push(number),
            Slot::Forgotten => forgotten.push(number),
            Slot::Free => free.push(number),
        }
    }
    let mut known = Vec::new();
    for text in texts {
        known.push(match holding.get_mut(below_headings(text)).and_then(Vec::pop) {
            None if tombstones::was_forgotten(ingest.writer.store, &ingest.group, text)? => forgotten.pop(),
            stored => stored,
        });
    }
    // What matches nothing was edited, as far as there are sections that it can be an edit of.
    let mut edited: Vec<_> = holding.into_values().flatten().chain(forgotten).collect();
    edited.sort_unstable();
    let mut spare = edited.into_iter().chain(free.into_iter().rev());
    Ok(known.into_iter().filter_map(|number| number.or_else(|| spare.next())).collect())
}

fn slot(ingest: &Ingest, key: &str) -> Result<Slot> {
    let (store, key) = (ingest.writer.store, Episode::key_for(key));
    Ok(match store.episode_keyed(&ingest.group, &key)? {
        Some(episode) => Slot::Holding(store.body(&episode)?),
        None if store.is_buried(&ingest.group, &key)? => Slot::Forgotten,
        None => Slot::Free,
    })
}
