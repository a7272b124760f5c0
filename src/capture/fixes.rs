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
use crate::model::{Category, Content, Draft, Episode, Fix, Group, Remedy, State};
use crate::store::{Failure, Store};
use crate::transcript::{Action, Call};

/// In characters.
const LONGEST_COMMAND: usize = 100;
const LONGEST_ERROR: usize = 160;

/// A longer remedy would have to be cut, and half a command is none.
const LONGEST_REMEDY: usize = 240;

/// A fix is retired once it has failed as many times in a row as it has worked, or this many.
const PATIENCE: usize = 3;

const RETIRED: &str = "it stopped working";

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

fn mark(command: &str) -> i64 {
    text::mark(&errors::signature(command))
}

/// An error is the same whatever its port, until another port turns out to need another fix.
fn key_for(store: &Store, group: &Group, found: &Aftermath) -> Result<String> {
    let (error, program) = (&found.error, found.command.program());
    let (key, Some(exact)) = (error.identity(program), error.identity_at_port(program)) else {
        return Ok(error.identity(program));
    };
    let stored = |key: &str| store.episode_keyed(group, &Episode::key_for(key));
    let known = stored(&key)?.map(|known| store.body(&known)).transpose()?.and_then(|body| Fix::from_sentence(&body));
    let is_another = known.zip(found.remedy.as_ref()).is_some_and(|(known, remedy)| {
        errors::port_in(&known.error) != errors::port_in(&error.text)
            && mark(known.remedy.command()) != mark(remedy.command())
    });
    Ok(if is_another || stored(&exact)?.is_some() { exact } else { key })
}

fn note(writer: &Writer, conversation: &Episode, time: Time, found: Aftermath) -> Result<()> {
    let (store, group) = (writer.store, &conversation.group);
    let key = key_for(store, group, &found)?;
    let mut known = store.episode_keyed(group, &Episode::key_for(&key))?;
    let advice = known.as_ref().map(|known| store.body(known)).transpose()?.and_then(|body| Fix::from_sentence(&body));
    let advice = advice.map(|fix| fix.remedy);
    let remedy = found
        .remedy
        .clone()
        .filter(|remedy| remedy.command().len() <= LONGEST_REMEDY && !remedy.command().contains('…'));
    let marked = |remedy: &Option<Remedy>| remedy.as_ref().map(|remedy| mark(remedy.command()));
    let (worked, advised) = (marked(&remedy), marked(&advice));
    let was_tried = |step: &shell::Command| found.in_vain.iter().any(|tried| mark(&tried.text()) == mark(&step.text()));
    let in_vain =
        worked != advised && advice.is_some_and(|advice| shell::commands(advice.command()).iter().all(was_tried));
    store.add_failure(text::mark(&key), &Failure { conversation: conversation.row, time, remedy: worked, in_vain })?;
    let history = store.failures(group, text::mark(&key))?;
    let wins = |remedy: Option<i64>| history.iter().filter(|one| one.remedy == remedy).count();
    let has_lapsed = known.as_ref().is_some_and(|known| !known.holds(None));
    if let Some(known) = known.as_mut().filter(|_| has_lapsed) {
        // What the user has retired or corrected stays so.
        let retired_here = store
            .events_of(known)?
            .iter()
            .rfind(|event| event.kind == known.standing.state.as_str())
            .is_some_and(|event| event.detail == RETIRED);
        if !retired_here || remedy.is_none() {
            return Ok(());
        }
        standing::set(store, known, State::Current, None, "it worked again")?;
    }
    let is_better = known.is_none() || (worked != advised && (has_lapsed || in_vain || wins(worked) >= wins(advised)));
    if let Some(remedy) = remedy.filter(|_| is_better) {
        known = write(writer, conversation, time, key, &found, remedy)?.or(known);
    } else if let Some(known) = known.as_mut().filter(|_| in_vain) {
        let since_it_worked = history.iter().take_while(|one| one.remedy != advised);
        if since_it_worked.filter(|one| one.in_vain).count() >= wins(advised).min(PATIENCE) {
            return standing::set(store, known, State::Expired, Some(time.min(Time::now())), RETIRED);
        }
    }
    let Some(mut fix) = known else { return Ok(()) };
    let conversations: HashSet<_> = history.iter().map(|one| one.conversation).collect();
    fix.importance = fix.importance.max(Fix::importance(conversations.len()));
    fix.standing.confirmed = fix.standing.confirmed.max(time.min(Time::now()));
    store.save_episode(&mut fix)
}

fn write(
    writer: &Writer,
    conversation: &Episode,
    time: Time,
    key: String,
    found: &Aftermath,
    remedy: Remedy,
) -> Result<Option<Episode>> {
    let (command, error) = (found.command.words[found.shown_from..].join(" "), &found.error.text);
    if writer.holds_erased(&format!("{command} {error}")) {
        return Ok(None);
    }
    let fix =
        Fix { command: text::headline(&command, LONGEST_COMMAND), error: text::headline(error, LONGEST_ERROR), remedy };
    let source =
        conversation.agent().cite_drawn(conversation.session.as_deref().unwrap_or(""), &format!("fix {}", time.date()));
    let plain = Draft::new(conversation.group.clone(), "", source, Content::Body(fix.sentence()));
    let written = writer.write(Draft { key: Some(key), category: Some(Category::Fix), time, ..plain })?;
    let Written::Stored(_, fix) = written else { return Ok(None) };
    Ok(Some(Episode { session: conversation.session.clone(), ..*fix }))
}
