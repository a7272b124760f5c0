//! Changes a memory's state, and works out that of the others in its lineage.

use anyhow::Result;

use super::outbox;
use crate::base::time::Time;
use crate::model::{Episode, Scope, State};
use crate::search::lineage::{Lineage, history};
use crate::store::Store;

/// Changes a memory's state, and logs it under the state's name.
pub fn set(store: &Store, memory: &mut Episode, state: State, invalid_at: Option<Time>, detail: &str) -> Result<()> {
    let standing = &mut memory.standing;
    (standing.state, standing.invalid_at) = (state, invalid_at);
    standing.expired_at = invalid_at.map(|_| standing.expired_at.unwrap_or_else(Time::now));
    store.save_episode(memory)?;
    outbox::follow_state(store, memory)?;
    store.log(if state == State::Current { "restored" } else { state.as_str() }, memory, detail)
}

/// Closes half the gap between a memory's confidence and certainty, and restarts its fading.
pub fn reinforce(store: &Store, memory: &mut Episode, when: Time, half_life: f64) -> Result<()> {
    let was = memory.confidence(half_life).max(memory.standing.confidence);
    memory.standing.confidence = was + (1.0 - was) / 2.0;
    memory.standing.confirmed = memory.standing.confirmed.max(when.min(Time::now()));
    memory.standing.used = Some(Time::now());
    if memory.standing.state == State::Archived {
        set(store, memory, State::Current, None, "")?;
    }
    store.save_episode(memory)?;
    store.log("reinforced", memory, "")
}

/// Records that two memories cannot both hold.
pub fn link(store: &Store, a: &Episode, b: &Episode) -> Result<()> {
    let (earlier, later) = if (a.time, a.row) < (b.time, b.row) { (a, b) } else { (b, a) };
    let mut members = history(store, a)?;
    members.extend(history(store, b)?);
    let lineage = members.iter().find_map(|member| member.standing.lineage.clone()).unwrap_or_else(|| b.id.clone());
    for member in &mut members {
        member.standing.lineage = Some(lineage.clone());
        if member.row == later.row && !member.standing.replaces.contains(&earlier.id) {
            member.standing.replaces.push(earlier.id.clone());
        }
        store.save_episode(member)?;
    }
    settle(store, &lineage)
}

/// Closes the gap that a member leaves, once it is out of the lineage. What it had replaced holds
/// again, unless `revive` is false.
pub fn close_gap(store: &Store, gone: &Episode, revive: bool) -> Result<()> {
    let Some(lineage) = &gone.standing.lineage else { return Ok(()) };
    for mut member in store.lineage(&Scope::All, lineage)? {
        if member.standing.replaces.contains(&gone.id) {
            member.standing.replaces.retain(|id| *id != gone.id);
            member.standing.replaces.extend(gone.standing.replaces.clone());
            store.save_episode(&mut member)?;
        }
        if !revive && (member.standing.state, member.standing.invalid_at) == (State::Superseded, Some(gone.time)) {
            set(store, &mut member, State::Expired, Some(gone.time), "")?;
        }
    }
    settle(store, lineage)
}

/// Works out each member's state again.
pub fn settle(store: &Store, lineage: &str) -> Result<()> {
    let lineage = Lineage::of(store, store.lineage(&Scope::All, lineage)?)?;
    for (at, member) in lineage.members.iter().enumerate() {
        let (state, cause) = match lineage.successor(at) {
            Some(next) => (State::Superseded, Some(next)),
            None if matches!(member.standing.state, State::Expired | State::Archived) => continue,
            None => lineage.rule_against(at).map_or((State::Current, None), |rule| (State::Disputed, Some(rule))),
        };
        let invalid_at = cause.filter(|_| state == State::Superseded).map(|next| next.time);
        let expired_sooner = member.standing.state == State::Expired && member.standing.invalid_at < invalid_at;
        if (state, invalid_at) != (member.standing.state, member.standing.invalid_at) && !expired_sooner {
            set(store, &mut member.clone(), state, invalid_at, cause.map_or("", |cause| &cause.id))?;
        }
    }
    Ok(())
}
