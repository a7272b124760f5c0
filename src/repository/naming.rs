//! Works out a checkout's project id from the claims that others have made.

use super::checkout::Checkout;
use crate::base::text;
use crate::model::{Claim, Group};

pub fn claim_for(claims: &[Claim], clients: &[Group], checkout: &Checkout) -> Claim {
    let same_git = |claim: &Claim| !checkout.mark.is_empty() && claim.mark == checkout.mark;
    let same_origin = |claim: &Claim| claim.origin.is_some() && claim.origin == checkout.origin;
    let other_origin = |claim: &Claim| claim.origin.is_some() && !same_origin(claim);
    // Without it, two disks may give two repositories one mark.
    let has_birth_time = !checkout.mark.ends_with(":0");
    let known = (claims.iter().find(|claim| claim.root == checkout.root && (same_git(claim) || !other_origin(claim))))
        .or_else(|| claims.iter().find(|claim| same_git(claim) && (has_birth_time || !claim.root.exists())))
        .or_else(|| claims.iter().find(|claim| same_origin(claim)))
        .or_else(|| {
            let known_as = || Claim::portable(checkout.origin.as_deref(), &Group::from_name(&checkout.name()));
            claims.iter().find(|claim| claim.is_from_afar() && claim.known_as() == known_as())
        });
    let Checkout { root, origin, mark } = checkout.clone();
    let identity = origin.clone().unwrap_or_else(|| root.to_string_lossy().into_owned());
    let group =
        known.map_or_else(|| free_id(claims, clients, &checkout.name(), &identity), |claim| claim.group.clone());
    Claim { root, origin, mark, group, chosen: known.is_some_and(|claim| claim.chosen) }
}

/// A project that took a client's name would read that client's memory.
pub fn free_id(claims: &[Claim], clients: &[Group], name: &str, identity: &str) -> Group {
    let wanted = Group::from_name(name);
    let taken = wanted.is_reserved() || clients.contains(&wanted) || claims.iter().any(|claim| claim.group == wanted);
    if taken { suffixed(&wanted, identity) } else { wanted }
}

pub fn suffixed(group: &Group, identity: &str) -> Group {
    group.with_suffix(&text::fingerprint(&[identity])[..6])
}
