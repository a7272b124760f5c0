//! Joins a server's results with the store's, without saying anything twice.

use super::remote::{Remote, RemoteKind};
use crate::config::Home;
use crate::lang::similar;
use crate::search::recalled::Recalled;

/// Leaves out what one of the texts in `said`, or an earlier fact, says already.
pub fn drop_repeats(remote: &mut Vec<Remote>, mut said: Vec<String>) {
    let repeats = |said: &[String], line: &str| {
        said.iter().any(|known| known.contains(line.trim()) || similar::restates(line, known))
    };
    for kind in [RemoteKind::Episode, RemoteKind::Fact, RemoteKind::Entity] {
        remote.retain(|item| {
            let fresh = item.kind != kind || !item.text.lines().all(|line| repeats(&said, line));
            if fresh && item.kind == kind {
                said.push(item.text.clone());
            }
            fresh
        });
    }
}

/// Takes one of the server's results after every two local ones.
pub fn interleave<T>(mut local: impl Iterator<Item = T>, mut remote: impl Iterator<Item = T>, limit: usize) -> Vec<T> {
    let next = |place: usize| {
        if place % 3 == 2 { remote.next().or_else(|| local.next()) } else { local.next().or_else(|| remote.next()) }
    };
    (0..limit).map_while(next).collect()
}

/// One list of both. The server gives no scores, so each of its results takes its predecessor's.
pub fn results(home: &Home, local: Vec<Recalled>, mut remote: Vec<Remote>, limit: usize) -> Vec<Recalled> {
    drop_repeats(&mut remote, local.iter().map(|result| result.text.clone()).collect());
    let unscored =
        remote.iter().inspect(|item| item.keep(home)).map(|item| Recalled { score: f32::NAN, ..item.recalled() });
    let (mut merged, mut last) = (interleave(local.into_iter(), unscored, limit), 0.0);
    for result in &mut merged {
        last = if result.score.is_nan() { last } else { result.score };
        result.score = last;
    }
    merged
}
