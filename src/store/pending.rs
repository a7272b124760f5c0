//! Changes to the keyword index that wait for their transaction to commit.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::lang::terms::Term;
use crate::model::Group;

/// A keyword's payload, or `None` to take the entry out.
type Posting = (i64, Option<[u8; 2]>);

#[derive(Default)]
pub struct Pending(pub BTreeMap<Group, (HashMap<Term, Vec<Posting>>, Totals)>);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Totals {
    pub episodes: i64,
    pub passages: i64,
    pub words: i64,
}
