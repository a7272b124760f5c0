//! Where earlier conversations left their work.

use anyhow::Result;

use super::excerpt::Excerpt;
use super::present::Present;
use super::situation::Situation;
use crate::config::Config;
use crate::lang::terms;
use crate::memory::handoff::Handoff;
use crate::model::{Category, Episode, Group, Role, Scope};
use crate::repository::checkout::branch_at;
use crate::search::{Hit, Query, briefing};
use crate::store::{Selection, Store};

/// How many handoffs a branch gives. All work passes through a trunk, which gives only its last.
const HANDOFFS: usize = 2;

/// How many of the latest conversations someone may mean who asks to go on.
const RESUMABLE: usize = 12;

/// This branch's handoffs, the newest first.
pub fn of_this_branch(situation: &Situation) -> Result<Vec<Excerpt>> {
    let (store, project, branch, trunk) =
        (situation.store, &situation.project, situation.branch.as_deref(), situation.is_on_trunk());
    let wanted = if trunk { 1 } else { HANDOFFS };
    let read = wanted + 2 + situation.own.len();
    let stored = store.handoffs_on(project, branch, trunk, read)?;
    let mut conversations = Vec::new();
    // A branch that is not known may be the trunk, whether it is this one or an earlier conversation's.
    let other = if branch.is_some() { None } else { Some("main") };
    for branch in [Some(branch), trunk.then_some(other)].into_iter().flatten() {
        conversations.extend(
            store.conversations_on(project, branch, read)?.into_iter().map(|one| (one, branch.map(String::from))),
        );
    }
    let mut all = newest_first(situation, stored, conversations, wanted)?;
    all.truncate(wanted);
    Ok(all)
}

/// The stored handoffs, and one made from the turns of each conversation that has none or has gone on since.
fn newest_first(
    situation: &Situation,
    mut stored: Vec<Episode>,
    conversations: Vec<(Episode, Option<String>)>,
    wanted: usize,
) -> Result<Vec<Excerpt>> {
    let (store, mut all, mut found) = (situation.store, Vec::new(), Vec::new());
    let is_own = |episode: &Episode| {
        situation.own.contains(&episode.row) || episode.session.as_deref() == Some(situation.listener.session)
    };
    for (conversation, branch) in conversations.into_iter().filter(|(one, _)| !is_own(one) && one.holds(None)) {
        // Those of one branch come newest first.
        if found.iter().filter(|other| **other == branch).count() == wanted {
            continue;
        }
        let key = Episode::key_for(&Handoff::key(conversation.session.as_deref().unwrap_or("")));
        let Some(made) = Handoff::of(store, &conversation, branch.as_deref())? else { continue };
        found.push(branch);
        let covers = |handoff: &Episode| handoff.session == conversation.session && handoff.time >= made.reply.time;
        if let Some(at) = stored.iter().position(covers) {
            // Made again, it leaves out what has since turned out to be a wrapper's.
            if briefing::may_brief(&stored[at]) && store.is_made_of_turns(&stored[at])? {
                all.extend(
                    briefing::whole(store, stored.remove(at), 0.0)?.map(|hit| Excerpt::retelling(hit, made.parts())),
                );
            }
        } else if !store.is_buried(&conversation.group, &key)? {
            stored.retain(|handoff| handoff.session != conversation.session);
            all.push(Excerpt::retelling(Hit::unasked(conversation, made.reply.clone(), 0.0), made.parts()));
        }
    }
    for handoff in stored.into_iter().filter(|one| !is_own(one) && briefing::may_brief(one)) {
        all.extend(briefing::whole(store, handoff, 0.0)?.map(Excerpt::whole));
    }
    all.sort_by_key(|excerpt| std::cmp::Reverse((excerpt.hit.passage.time, excerpt.hit.episode.row)));
    Ok(all)
}

/// For someone who asks to go on: the recent handoff, of any branch, that has most of their words.
pub fn to_resume(situation: &Situation, query: &Query) -> Result<Option<Excerpt>> {
    let (store, project, mut conversations) = (situation.store, &situation.project, Vec::new());
    for conversation in store.episodes(&Scope::one(project), &Selection::of(&[Role::Conversation]).first(RESUMABLE))? {
        let branch = conversation.branch.clone();
        conversations.push((conversation, branch));
    }
    let recent = newest_first(
        situation,
        store.episodes_of_category(project, Category::Handoff, RESUMABLE)?,
        conversations,
        RESUMABLE,
    )?;
    let wanted: Vec<_> = query.terms.iter().filter(|term| !terms::is_everyday(term) && &***term != "resum").collect();
    let matched = |excerpt: &Excerpt| {
        let own = terms::asked(&format!("{} {}", excerpt.text(), excerpt.hit.episode.branch.as_deref().unwrap_or("")));
        wanted.iter().filter(|term| own.contains(term)).count()
    };
    // With no subject named, the work of this very branch is meant, if it has any.
    let rank = |excerpt: &Excerpt| (matched(excerpt), situation.shares_branch(excerpt.hit.episode.branch.as_deref()));
    let best = recent.into_iter().rev().max_by_key(rank).filter(|best| 2 * matched(best) >= wanted.len().min(4));
    Ok(best)
}

/// The handoff of the branch that is checked out, for an overview of the project.
pub fn left_off(config: &Config, store: &Store, project: &Group) -> Result<Vec<Hit>> {
    let situation = Situation::fresh(config, store, project.clone(), branch_at(&config.place(None).folder))?;
    let (mut present, mut hits) = (Present::to(&situation), Vec::new());
    for excerpt in of_this_branch(&situation)? {
        let mut hit = excerpt.hit.clone();
        if let Some(item) = present.check(excerpt)? {
            (hit.passage.text, hit.passage.speaker) = (item.text, item.speaker);
            hits.push(hit);
        }
    }
    Ok(hits)
}
