//! Finds this machine's ids for another's projects and memories.

use std::collections::BTreeMap;

use anyhow::Result;

use super::record::Header;
use crate::model::{Claim, Group};
use crate::repository::naming;
use crate::store::Store;

pub struct Names<'a> {
    store: &'a Store,
    header: &'a Header,
    projects: BTreeMap<Group, Group>,
}

impl<'a> Names<'a> {
    pub fn new(store: &'a Store, header: &'a Header) -> Self {
        Self { store, header, projects: BTreeMap::new() }
    }

    /// A memory that both machines made for themselves may have an id on each. A turn's id keeps its number.
    pub fn memory(&self, theirs: &str) -> Result<String> {
        let (id, turn) = theirs.split_at(theirs.find('.').unwrap_or(theirs.len()));
        Ok(self.store.paired_name(id)?.map_or_else(|| theirs.to_owned(), |ours| ours + turn))
    }

    pub fn project(&mut self, theirs: &Group) -> Result<Group> {
        if !self.projects.contains_key(theirs) {
            let ours = if theirs.is_reserved() { theirs.clone() } else { self.find_project(theirs)? };
            self.projects.insert(theirs.clone(), ours);
        }
        Ok(self.projects[theirs].clone())
    }

    /// The one with the same remote, or else the one that it was last time. Failing that the name decides, unless
    /// another repository has it here without the user having chosen it.
    fn find_project(&self, theirs: &Group) -> Result<Group> {
        let (store, claims) = (self.store, self.store.claims()?);
        let mut origins: Vec<_> = self.header.origins.get(theirs).into_iter().flatten().collect();
        // Where the user has given two checkouts of one repository an id each, the remote tells nothing.
        origins.retain(|origin| self.header.origins.values().filter(|all| all.contains(origin)).count() == 1);
        let is_of_it = |claim: &&Claim| origins.contains(&&claim.known_as());
        let by_origin = claims.iter().filter(is_of_it).min_by_key(|claim| (claim.group != *theirs, &claim.group));

        let key = format!("{} {theirs}", self.header.machine);
        let is_another_repository = claims.iter().any(|claim| claim.group == *theirs)
            && !claims.iter().any(|claim| claim.group == *theirs && claim.chosen);
        let ours = match (by_origin, store.paired_name(&key)?, origins.first()) {
            (Some(claim), ..) => claim.group.clone(),
            (_, Some(before), _) => before.parse()?,
            (_, _, Some(origin)) if is_another_repository => naming::suffixed(theirs, origin),
            _ => theirs.clone(),
        };
        store.put_paired_name(&key, ours.as_str())?;
        if by_origin.is_none() {
            origins.iter().try_for_each(|origin| store.put_claim(&Claim::from_afar(origin, ours.clone())))?;
        }
        Ok(ours)
    }
}
