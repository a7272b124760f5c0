//! What a conversation starts with: the pins, the user's standing preferences, the commands that keep
//! failing, and this branch's handoff.

use anyhow::Result;

use super::failure;
use super::present::{Present, Saying, Speech};
use super::situation::Situation;
use crate::config::checkout::branch_at;
use crate::config::{Config, failures};
use crate::extract;
use crate::graphiti::{RemoteKind, lookup, merge};
use crate::lang::{spans, terms};
use crate::memory::handoff::Handoff;
use crate::model::{Category, Channel, Episode, Event, Group, Reason, Role, Scope, Trust};
use crate::search::recalled::Recalled;
use crate::search::weights::standing::FLEET_UNASKED;
use crate::search::{Hit, Query, briefing, usefulness};
use crate::store::{Selection, Store};

/// The most characters for the preferences, for the handoffs, and for what a compacted conversation had settled.
const PREFERENCES_ROOM: usize = 1800;

const HANDOFFS_ROOM: usize = 1500;

const SETTLED_ROOM: usize = 2400;

/// How many of each group's newest notes are looked through for preferences.
const CONTENDERS: usize = 40;

/// How many handoffs a branch gives. All work passes through a trunk, which gives only its last.
const HANDOFFS: usize = 2;

/// How many of the latest conversations someone may mean who asks to go on.
const RESUMABLE: usize = 12;

/// Why a conversation starts.
#[derive(Clone, Copy, PartialEq)]
pub enum Beginning {
    New,
    /// It was resumed or forked, and so has its own context.
    Continued,
    Compacted,
}

pub fn respond(situation: &Situation, occasion: Beginning) -> Result<Speech> {
    let Situation { config, store, scope, .. } = situation;
    let remote = lookup::begin(config, store, scope, None, None, true)?;
    let mut present = Present::to(situation);
    let mut pins: Vec<Recalled> = briefing::pins(store, scope, &config.settings)?.iter().map(Into::into).collect();
    let preferences =
        preferences(situation)?.into_iter().map(|hit| present.excerpt(hit, &[])).collect::<Result<Vec<_>>>()?;
    let (reason, closing, room) = match occasion {
        Beginning::New => (Reason::Handoff, handoffs(situation)?, HANDOFFS_ROOM),
        Beginning::Continued => (Reason::Handoff, Vec::new(), 0),
        Beginning::Compacted => (Reason::Settled, settled(situation)?, SETTLED_ROOM),
    };
    let mut shared = Vec::new();
    if let Some(remote) = remote {
        let mut warnings = Vec::new();
        let mut found = remote.wait(store, &mut warnings)?;
        warnings.iter().for_each(|warning| failures::record(&config.home, "hook session-start", warning));
        found.retain(|item| {
            item.trust != Trust::External && (item.kind == RemoteKind::Episode || spans::is_rule(&item.text))
        });
        let (shared_pins, rules) = found.into_iter().partition(|item| item.kind == RemoteKind::Episode);
        pins = merge::results(&config.home, pins, shared_pins, usize::MAX);
        pins.sort_by_key(|pin| std::cmp::Reverse(pin.time));
        pins.truncate(config.settings.recall.pins);
        let own: Vec<Recalled> = preferences.iter().map(|saying| (&saying.hit).into()).collect();
        shared = merge::results(&config.home, own.clone(), rules, config.settings.recall.session_start);
        shared.retain(|item| own.iter().all(|own| own.id != item.id));
    }
    let size = |sayings: &[Saying], room: usize| sayings.iter().map(Saying::size).sum::<usize>().min(room);
    present.pins(pins, size(&preferences, PREFERENCES_ROOM) + size(&closing, room));
    let preferences_room =
        PREFERENCES_ROOM.min(situation.room().saturating_sub(size(&closing, room)).max(situation.room() / 2));
    present.section(Reason::Preference, preferences, preferences_room)?;
    present.plain_section(Reason::TeamRule, shared, PREFERENCES_ROOM / 2);
    if config.settings.recall.session_start > 0 && config.settings.hook_is_on(Event::ToolFailure.as_str()) {
        present.plain_section(Reason::Warning, failure::warnings(situation)?, failure::WARNINGS_ROOM);
    }
    present.section(reason, closing, room)?;
    Ok(present.finish())
}

/// The most useful first. A note without a category counts if it reads like a rule.
fn preferences(situation: &Situation) -> Result<Vec<Hit>> {
    let (store, settings, mut notes) = (situation.store, &situation.config.settings, Vec::new());
    for group in store.groups(&situation.scope)?.iter().filter(|group| !group.is_pins()) {
        let count = settings.recall.session_start.saturating_add(CONTENDERS);
        notes.extend(store.episodes_of_category(group, Category::Preference, count)?);
        notes.extend(store.episodes(&Scope::one(group), &Selection::of(&[Role::Note]).first(count))?);
        notes.extend(store.important_episodes(group, CONTENDERS)?);
    }
    notes.sort_by_key(|note| std::cmp::Reverse((note.time, note.row)));
    notes.dedup_by_key(|note| note.row);
    notes.retain(|note| {
        let may_be_one =
            note.role == Role::Note && note.category.is_none_or(|category| category == Category::Preference);
        may_be_one
            && !note.pinned
            && !situation.unhelpful.contains(&note.id)
            && briefing::may_brief(note)
            && !situation.own.contains(&note.row)
    });
    // Unlike in a search, a rule for every project is as likely to matter as this project's own.
    let worth = |note: &Episode| {
        usefulness(note, note.time, settings.memory.half_life_days)
            + if note.group.is_fleet() { FLEET_UNASKED } else { 0.0 }
    };
    notes.sort_by(|a, b| worth(b).total_cmp(&worth(a)));
    let is_preference = |hit: &Hit| {
        hit.episode.category.is_some() || hit.episode.channel == Channel::Profile || spans::is_rule(&hit.passage.text)
    };
    let hits = notes.into_iter().filter_map(|note| briefing::whole(store, note, 0.0).transpose());
    hits.filter(|hit| hit.as_ref().map_or(true, is_preference)).take(settings.recall.session_start).collect()
}

/// This branch's handoffs, the newest first.
fn handoffs(situation: &Situation) -> Result<Vec<Saying>> {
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
) -> Result<Vec<Saying>> {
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
            if briefing::may_brief(&stored[at]) && Handoff::is_made_of_turns(&store.body(&stored[at])?) {
                all.extend(
                    briefing::whole(store, stored.remove(at), 0.0)?.map(|hit| Saying::retelling(hit, made.parts())),
                );
            }
        } else if !store.is_buried(&conversation.group, &key)? {
            stored.retain(|handoff| handoff.session != conversation.session);
            all.push(Saying::retelling(Hit::unasked(conversation, made.reply.clone(), 0.0), made.parts()));
        }
    }
    for handoff in stored.into_iter().filter(|one| !is_own(one) && briefing::may_brief(one)) {
        all.extend(briefing::whole(store, handoff, 0.0)?.map(Saying::whole));
    }
    all.sort_by_key(|saying| std::cmp::Reverse((saying.hit.passage.time, saying.hit.episode.row)));
    Ok(all)
}

/// For someone who asks to go on: the recent handoff, of any branch, that has most of their words.
pub fn to_resume(situation: &Situation, query: &Query) -> Result<Vec<Saying>> {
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
    let matched = |saying: &Saying| {
        let own = terms::asked(&format!("{} {}", saying.text(), saying.hit.episode.branch.as_deref().unwrap_or("")));
        wanted.iter().filter(|term| own.contains(term)).count()
    };
    // With no subject named, the work of this very branch is meant, if it has any.
    let rank = |saying: &Saying| (matched(saying), situation.shares_branch(saying.hit.episode.branch.as_deref()));
    let best = recent.into_iter().rev().max_by_key(rank).filter(|best| 2 * matched(best) >= wanted.len().min(4));
    Ok(Vec::from_iter(best))
}

/// The handoff of the branch that is checked out, for an overview of the project.
pub fn left_off(config: &Config, store: &Store, project: &Group) -> Result<Vec<Hit>> {
    let situation = Situation::fresh(config, store, project.clone(), branch_at(&config.place(None).folder))?;
    let (mut present, mut hits) = (Present::to(&situation), Vec::new());
    for saying in handoffs(&situation)? {
        let mut hit = saying.hit.clone();
        if let Some(item) = present.checked(saying)? {
            (hit.passage.text, hit.passage.speaker) = (item.text, item.speaker);
            hits.push(hit);
        }
    }
    Ok(hits)
}

/// What was distilled from this conversation, newest first. While its last part still waits for
/// the model, the turns that announce a decision stand in.
fn settled(situation: &Situation) -> Result<Vec<Saying>> {
    let (store, mut sayings) = (situation.store, Vec::new());
    let memories = store.episodes_of_session(&situation.scope, situation.listener.session)?.into_iter().rev();
    for memory in memories.filter(|memory| memory.role == Role::Note && !memory.retells()) {
        sayings.extend(briefing::whole(store, memory, 0.0)?.map(Saying::whole));
    }
    let Some(conversation) = situation.conversation() else { return Ok(sayings) };
    for passage in store.last_passages(conversation, 60)? {
        let announced: Vec<_> = extract::announced(&passage).into_iter().map(String::from).enumerate().collect();
        let hit = Hit::unasked(conversation.clone(), passage, 0.0);
        if !announced.is_empty() && hit.derived(store)?.is_empty() {
            sayings.push(Saying::of(hit, announced));
        }
    }
    Ok(sayings)
}
