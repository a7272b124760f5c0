//! Changes a memory's state, and works out that of the others in its lineage.

use anyhow::Result;

use super::outbox;
use crate::base::time::Time;
use crate::model::{Cause, Change, Episode, Role, Scope, State};
use crate::search::lineage::{self, Lineage};
use crate::store::Store;

/// The one place where a state changes. `invalid_at` is when the memory stopped being true.
pub fn set(store: &Store, memory: &mut Episode, state: State, invalid_at: Option<Time>, cause: Cause) -> Result<()> {
    let standing = &mut memory.standing;
    standing.state = state;
    standing.invalid_at = invalid_at;
    standing.expired_at = invalid_at.map(|_| standing.expired_at.unwrap_or_else(Time::now));
    store.save_episode(memory)?;
    outbox::follow_state(store, memory)?;
    store.log(memory, &Change::Became(state, cause))
}

/// Closes half the gap between a memory's confidence and certainty, and restarts its fading.
pub fn reinforce(store: &Store, memory: &mut Episode, when: Time, half_life: f64) -> Result<()> {
    let was = memory.confidence(half_life).max(memory.standing.confidence);
    memory.standing.confidence = was + (1.0 - was) / 2.0;
    memory.standing.confirmed = memory.standing.confirmed.max(when.min(Time::now()));
    memory.standing.used = Some(Time::now());
    if memory.standing.state == State::Archived {
        set(store, memory, State::Current, None, Cause::Asked)?;
    }
    store.save_episode(memory)?;
    store.log(memory, &Change::Reinforced)
}

/// Records that two memories cannot both hold.
pub fn link(store: &Store, a: &Episode, b: &Episode) -> Result<()> {
    let (earlier, later) = if (a.time, a.row) < (b.time, b.row) { (a, b) } else { (b, a) };
    let mut members = lineage::history(store, a)?;
    members.extend(lineage::history(store, b)?);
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

/// Retires a note that a user has corrected on another machine, although that has less trust here. `pbg restore` brings it back.
pub fn yield_to_teammate(store: &Store, mut note: Episode, correction: &Episode) -> Result<()> {
    if note.role != Role::Note || !note.holds(None) {
        return Ok(());
    }
    set(store, &mut note, State::Expired, Some(correction.time), Cause::Memory(correction.id.clone()))?;
    link(store, correction, &note)
}

/// The reverse of [`link`]: both may hold.
pub fn unlink(store: &Store, a: &Episode, b: &Episode) -> Result<()> {
    let Some(lineage) = &a.standing.lineage else { return Ok(()) };
    for mut member in store.lineage(&Scope::All, lineage)? {
        if member.row == a.row || member.row == b.row {
            member.standing.replaces.retain(|id| *id != a.id && *id != b.id);
            store.save_episode(&mut member)?;
        }
    }
    settle(store, lineage)
}

/// Closes the gap that a member leaves, once it is out of the lineage. What it had replaced holds
/// again, unless its own correction takes that over, or `revive` is false.
pub fn close_gap(store: &Store, gone: &Episode, revive: bool) -> Result<()> {
    let Some(lineage) = &gone.standing.lineage else { return Ok(()) };
    let members = store.lineage(&Scope::All, lineage)?;
    let had_replaced =
        |member: &Episode| gone.standing.replaces.contains(&member.id) && lineage::outranks(gone, member);
    let replaced: Vec<_> =
        members.iter().filter(|member| had_replaced(member)).map(|member| member.id.clone()).collect();
    for mut member in members {
        if member.standing.replaces.contains(&gone.id) {
            member.standing.replaces.retain(|id| *id != gone.id && !replaced.contains(id));
            member.standing.replaces.extend(replaced.iter().cloned());
            store.save_episode(&mut member)?;
        }
        if !revive && replaced.contains(&member.id) && member.standing.state == State::Superseded {
            set(store, &mut member, State::Expired, Some(gone.time), Cause::Asked)?;
        }
    }
    settle(store, lineage)
}

/// Works out each member's state again.
pub fn settle(store: &Store, lineage: &str) -> Result<()> {
    let lineage = Lineage(store.lineage(&Scope::All, lineage)?);
    for member in &lineage.0 {
        let standing = &member.standing;
        let (state, invalid_at, rival) = if let Some(next) = lineage.successor(member) {
            (State::Superseded, Some(next.time), Some(next))
        } else if matches!(standing.state, State::Expired | State::Archived) {
            continue;
        } else if let Some(rule) = lineage.rules_against(member).next() {
            (State::Disputed, None, Some(rule))
        } else {
            (State::Current, None, None)
        };
        let expired_sooner = standing.state == State::Expired && standing.invalid_at < invalid_at;
        if (state, invalid_at) != (standing.state, standing.invalid_at) && !expired_sooner {
            let cause = rival.map_or(Cause::Asked, |rival| Cause::Memory(rival.id.clone()));
            set(store, &mut member.clone(), state, invalid_at, cause)?;
        }
    }
    Ok(())
}
