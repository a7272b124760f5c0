//! Keeps one fix for each error of a project, and retires it when it stops working.

use std::collections::HashSet;

use anyhow::Result;

use super::remedies::{Aftermath, aftermath};
use crate::base::text;
use crate::base::time::{Moment, Time};
use crate::lang::{errors, shell};
use crate::memory::pause::Pauses;
use crate::memory::write::standing;
use crate::memory::{Writer, Written};
use crate::model::{Category, Cause, Change, Content, Draft, Episode, Fix, Group, Remedy, State, Trust};
use crate::store::{Failure, Store};
use crate::transcript::{Action, Call};

/// In characters.
const LONGEST_COMMAND: usize = 100;
const LONGEST_ERROR: usize = 160;

/// A longer remedy would have to be cut, and half a command is none.
const LONGEST_REMEDY: usize = 240;

/// A fix is retired once it has failed as many times in a row as it has worked, or this many.
const PATIENCE: usize = 3;

/// The calls that have not been read before, and may be kept. Without a `session`, none may.
pub fn unread(writer: &Writer, calls: Vec<Call>, pauses: &Pauses, session: Option<&str>) -> Result<Vec<Call>> {
    let mut kept = Vec::new();
    for call in calls {
        let session = session.filter(|_| !call.moment.is_some_and(|moment| pauses.cover(moment)));
        let is_failure = matches!(call.action, Action::Command { failed: true, .. });
        let is_new = !is_failure || writer.store.take_record(call.mark, session)?;
        kept.push(if is_new && session.is_some() { call } else { Call { action: Action::Other, ..call } });
    }
    Ok(kept)
}

pub fn learn(writer: &Writer, conversation: &Episode, mut calls: Vec<Call>) -> Result<()> {
    // Before anything is cut, which could leave half of a secret that no pattern knows.
    for call in &mut calls {
        if let Action::Command { script, output, failed } = &mut call.action {
            *script = writer.clean(script);
            if *failed {
                *output = writer.clean(output);
            }
        }
    }
    for at in 0..calls.len() {
        if let Some(found) = aftermath(&calls[at..]) {
            note(writer, conversation, calls[at].moment.map_or_else(Time::now, Moment::time), found)?;
        }
    }
    Ok(())
}

/// What a command is known by, whatever its paths and numbers.
fn identity(command: &str) -> i64 {
    text::mark(&errors::signature(command))
}

/// A fix as it is stored.
struct Stored {
    episode: Episode,
    fix: Fix,
}

fn stored(store: &Store, group: &Group, key: &str) -> Result<Option<Stored>> {
    let Some(episode) = store.episode_keyed(group, &Episode::key_for(key))? else { return Ok(None) };
    Ok(store.fix(&episode)?.map(|fix| Stored { episode, fix }))
}

/// An error is the same whatever its port, until another port turns out to need another fix.
fn key_for(store: &Store, group: &Group, found: &Aftermath) -> Result<String> {
    let program = found.command.program();
    let general = found.error.identity(program);
    let Some(at_port) = found.error.identity_at_port(program) else { return Ok(general) };
    let needs_another = match (stored(store, group, &general)?, &found.remedy) {
        (Some(Stored { fix, .. }), Some(remedy)) => {
            errors::port_in(&fix.error) != errors::port_in(&found.error.text)
                && identity(fix.remedy.command()) != identity(remedy.command())
        }
        _ => false,
    };
    Ok(if needs_another || stored(store, group, &at_port)?.is_some() { at_port } else { general })
}

/// The times that one error has come, the latest first.
struct History(Vec<Failure>);

impl History {
    fn wins(&self, remedy: &Remedy) -> usize {
        self.0.iter().filter(|failure| failure.remedy == Some(identity(remedy.command()))).count()
    }

    fn has_stopped_working(&self, remedy: &Remedy) -> bool {
        let since_it_worked = self.0.iter().take_while(|failure| failure.remedy != Some(identity(remedy.command())));
        since_it_worked.filter(|failure| failure.in_vain).count() >= self.wins(remedy).min(PATIENCE)
    }

    fn conversations(&self) -> usize {
        self.0.iter().map(|failure| failure.conversation).collect::<HashSet<_>>().len()
    }
}

/// Records one failure, and writes, replaces or retires the fix for its error.
fn note(writer: &Writer, conversation: &Episode, time: Time, mut found: Aftermath) -> Result<()> {
    let store = writer.store;
    let group = &conversation.group;
    let key = key_for(store, group, &found)?;
    let known = stored(store, group, &key)?;
    let remedy = found.remedy.take().filter(is_whole);
    let worked = remedy.as_ref().map(|remedy| identity(remedy.command()));
    let differs = known.as_ref().is_none_or(|known| worked != Some(identity(known.fix.remedy.command())));
    let in_vain = differs && known.as_ref().is_some_and(|known| was_tried(&known.fix.remedy, &found));

    store.add_failure(text::mark(&key), &Failure { conversation: conversation.row, time, remedy: worked, in_vain })?;
    let history = History(store.failures(group, text::mark(&key))?);
    let seen = history.conversations().max(known.as_ref().map_or(0, |known| known.fix.seen));
    let write_anew = |remedy| write(writer, conversation, time, &key, &fix_of(&found, remedy, seen), &found);
    let Some(Stored { mut episode, fix }) = known else { return remedy.map_or(Ok(()), write_anew) };

    let has_lapsed = !episode.holds(None);
    if has_lapsed {
        // What the user has retired or corrected stays so.
        if remedy.is_none() || !was_retired_here(store, &episode)? {
            return Ok(());
        }
        standing::set(store, &mut episode, State::Current, None, Cause::WorkedAgain)?;
    }
    if in_vain && remedy.is_none() && history.has_stopped_working(&fix.remedy) {
        return standing::set(store, &mut episode, State::Expired, Some(time.min(Time::now())), Cause::StoppedWorking);
    }
    episode.standing.confirmed = episode.standing.confirmed.max(time.min(Time::now()));
    store.save_episode(&mut episode)?;
    // One that can only be searched for does not take the place of one that is passed on.
    let is_passed_on = !has_lapsed && !in_vain && (fix.is_harmless() || episode.trust == Trust::User);
    match remedy.filter(|remedy| !is_passed_on || fix_of(&found, remedy.clone(), seen).is_harmless()) {
        Some(remedy) if differs && (has_lapsed || in_vain || history.wins(&remedy) >= history.wins(&fix.remedy)) => {
            write_anew(remedy)
        }
        _ => store.put_fix(&episode, &Fix { seen, ..fix }),
    }
}

fn is_whole(remedy: &Remedy) -> bool {
    remedy.command().len() <= LONGEST_REMEDY && !remedy.command().contains('…')
}

/// Whether each step of a remedy was tried without success.
fn was_tried(remedy: &Remedy, found: &Aftermath) -> bool {
    let tried: Vec<_> = found.in_vain.iter().map(|command| identity(&command.text())).collect();
    shell::commands(remedy.command()).iter().all(|step| tried.contains(&identity(&step.text())))
}

fn was_retired_here(store: &Store, fix: &Episode) -> Result<bool> {
    let last = store.changes_of(fix)?.into_iter().rfind(|change| matches!(change, Change::Became(..)));
    Ok(last == Some(Change::Became(State::Expired, Cause::StoppedWorking)))
}

fn fix_of(found: &Aftermath, remedy: Remedy, seen: usize) -> Fix {
    let own = || found.command.words[found.shown_from..].join(" ");
    let is_unclear = matches!(remedy, Remedy::Before(_));
    let command = text::headline(&found.script.clone().filter(|_| is_unclear).unwrap_or_else(own), LONGEST_COMMAND);
    Fix { command, error: text::headline(&found.error.text, LONGEST_ERROR), remedy, seen }
}

fn write(writer: &Writer, conversation: &Episode, time: Time, key: &str, fix: &Fix, found: &Aftermath) -> Result<()> {
    // The fix is cut short, and could hold half of what was erased.
    if writer.holds_erased(&format!("{} {}", found.command.text(), found.error.text)) {
        return Ok(());
    }
    let session = conversation.session.as_deref().unwrap_or("");
    let source = conversation.agent().cite_drawn(session, &format!("fix {}", time.date()));
    let plain = Draft::new(conversation.group.clone(), "", source, Content::Body(fix.sentence()));
    let draft = Draft { key: Some(key.to_owned()), category: Some(Category::Fix), time, ..plain };
    let Written::Stored(_, mut episode) = writer.write(draft)? else { return Ok(()) };
    // It goes when the conversation that it now quotes does.
    episode.session.clone_from(&conversation.session);
    // The user may have confirmed the remedy that this replaces.
    episode.trust = episode.trust.min(Trust::Agent);
    writer.store.save_episode(&mut episode)?;
    writer.store.put_fix(&episode, fix)
}
