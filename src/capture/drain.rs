//! Works off the spool: reads on in each transcript, and queues what is due for distilling.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::conversation::{Taking, conversation_of, move_to, take};
use super::spool::{self, Capture, Trigger};
use crate::base::files;
use crate::base::time::{DAY, MINUTE, Moment};
use crate::config::Config;
use crate::extract::{self, Work};
use crate::memory::project::project_of;
use crate::memory::revise::relocate;
use crate::memory::{Writer, pause};
use crate::model::{Channel, Group, Part, Place, SCRIPT};
use crate::store::{Store, explain};
use crate::transcript::{self, Head, Reading};

/// At Stop, the final answer can take this long to reach the transcript.
const SETTLING_MS: i64 = 400;

/// A conversation that has been silent this long is taken to have ended without saying so.
const ABANDONED: i64 = 30 * MINUTE;

/// Works off the spool, then the conversations that died. Returns what could not be done; those
/// jobs stay for the next run.
pub fn drain(config: &Config, store: &Store) -> Result<Vec<String>> {
    let writer = Writer::new(store)?;
    let unrecovered = recover_missed(config).err();
    let (jobs, mut problems) = spool::waiting(&config.home);
    problems.extend(unrecovered.map(|error| explain(&error)));
    let mut stuck: Vec<&Path> = Vec::new();
    for (at, (file, job)) in jobs.iter().enumerate() {
        if stuck.contains(&job.transcript.as_path()) {
            continue;
        }
        // What came after this job's moment belongs to the next one, which may be paused or cited otherwise.
        let followed = jobs[at + 1..].iter().any(|(_, later)| later.transcript == job.transcript);
        if job.trigger == Trigger::Stop && !followed {
            let wait = (SETTLING_MS - Moment::now().milliseconds_since(job.moment)).clamp(0, SETTLING_MS);
            std::thread::sleep(Duration::from_millis(wait.unsigned_abs()));
        }
        match handle(config, &writer, job, followed.then_some(job.size)).and_then(|()| files::remove(file)) {
            Ok(()) if job.trigger == Trigger::SessionEnd => spool::close(&config.home, &job.session)?,
            Ok(()) => spool::keep_open(&config.home, job)?,
            Err(error) => {
                stuck.push(&job.transcript);
                problems.push(format!("capturing conversation {}: {}", job.session, explain(&error)));
            }
        }
    }
    for mut job in spool::opened(&config.home) {
        let Some(written) = files::modified(&job.transcript) else {
            if !job.moment.time().is_within(DAY) {
                spool::close(&config.home, &job.session)?;
            }
            continue;
        };
        if !written.is_within(ABANDONED) && !stuck.contains(&job.transcript.as_path()) {
            (job.trigger, job.moment) = (Trigger::SessionEnd, written.into());
            match handle(config, &writer, &job, None) {
                Ok(()) => spool::close(&config.home, &job.session)?,
                Err(error) => problems.push(format!("capturing conversation {}: {}", job.session, explain(&error))),
            }
        }
    }
    Ok(problems)
}

/// Begins or ends a pause, in some projects or, for `None`, everywhere. Every running conversation is first read to its
/// end, so that each turn falls on its own side of the pause even if the clock is changed.
pub fn set_paused(config: &Config, store: &Store, groups: &[Option<Group>], paused: bool) -> Result<()> {
    catch_up(config, store)?;
    let change = if paused { Store::begin_pause } else { Store::end_pause };
    groups.iter().try_for_each(|group| change(store, group.as_ref(), Moment::now()))
}

/// Reads every running conversation to its end, in whichever project. Words that are to be forgotten must be in the
/// store to be taken out, or they would arrive afterwards.
pub fn catch_up(config: &Config, store: &Store) -> Result<()> {
    let (writer, waiting) = (Writer::new(store)?, spool::waiting(&config.home).0);
    let running = spool::opened(&config.home).into_iter().chain(waiting.iter().map(|(_, job)| job.clone()));
    let now = |job: Capture| Capture { trigger: Trigger::Stop, moment: Moment::now(), size: u64::MAX, ..job };
    for job in waiting.iter().map(|(_, job)| job.clone()).chain(running.map(now)) {
        // A transcript that cannot be read must not prevent what the user has asked for.
        let _ = store.unfenced(|| handle(config, &writer, &job, Some(job.size)));
    }
    for (file, _) in waiting.iter().filter(|(_, job)| matches!(job.trigger, Trigger::SubagentStop { .. })) {
        files::remove(file)?;
    }
    Ok(())
}

/// Makes jobs of the conversations that a hook could only name, because the disk was full.
fn recover_missed(config: &Config) -> Result<()> {
    for (file, session, transcript) in spool::missed(&config.home) {
        if let Some(Reading { folder: Some(folder), agent, .. }) = transcript::read(&transcript, None, None, false)? {
            let job = Capture {
                trigger: Trigger::SessionEnd,
                session,
                size: transcript.metadata()?.len(),
                moment: files::modified(&transcript).map_or_else(Moment::now, Into::into),
                transcript,
                place: Place { folder, ..config.place(None) },
                moved_to: None,
                destination: config.graphiti.as_ref().map(|server| server.url.clone()),
                checkout: None,
                agent,
                branch: None,
                account: None,
            };
            spool::drop_job(&config.home, &job)?;
        }
        files::remove(&file)?;
    }
    Ok(())
}

fn handle(config: &Config, writer: &Writer, job: &Capture, up_to: Option<u64>) -> Result<()> {
    let store = writer.store;
    if store.conversation(&job.session)?.is_some_and(|conversation| conversation.group == Group::host()) {
        relocate::adopt(config, writer, &job.session, &project_of(store, &job.lasting_place())?.group)?;
    }
    let known = store.conversation(&job.session)?;
    let group = match &known {
        Some(conversation) => conversation.group.clone(),
        None => project_of(store, &job.lasting_place())?.group,
    };
    if store.is_left_out(&group)? {
        return Ok(());
    }
    // What has been captured so far was said on the account of the hook before this one.
    let earlier = spool::opening_of(&config.home, &job.session)
        .filter(|earlier| earlier.moment <= job.moment && earlier.account.is_some() && earlier.account != job.account);
    if let Some(earlier) = &earlier {
        store.transaction(|| queue_if_due(config, store, earlier, &group, true))?;
    }
    let is_paused_in = |group: &Group, folder: &Path| {
        let pauses = pause::Pauses::at(store, group, folder)?.seen_live();
        anyhow::Ok(pauses.in_force() || pauses.cover(job.moment))
    };
    let paused = is_paused_in(&group, job.folder())?;
    if let Trigger::SubagentStop { transcript, .. } = &job.trigger {
        if paused || !transcript.exists() {
            return Ok(());
        }
        return extract::queue(config, store, &work(config, job, &group, extract::Text::Subagent(transcript.clone())));
    }
    let resume = known.as_ref().map(|conversation| (conversation.offset, conversation.tail.as_str()));
    let up_to = if paused { Some(job.size) } else { up_to };
    let Some(mut reading) = transcript::read(&job.transcript, resume, up_to, false)? else { return Ok(()) };
    if job.branch.is_some() {
        reading.records.iter_mut().for_each(|record| record.branch.clone_from(&job.branch));
    }
    reading.folder.get_or_insert_with(|| job.place.folder.clone());
    let after_moves = reading.split_off_moves();
    store.transaction(|| {
        let mut group = group;
        let mut folder = if after_moves.is_empty() { job.folder() } else { &job.place.folder }.to_owned();
        let mut after_moves = after_moves.into_iter().peekable();
        loop {
            let taking = Taking {
                session: &job.session,
                transcript: &job.transcript,
                group: &group,
                discard: is_paused_in(&group, &folder)? || store.is_left_out(&group)?,
                held_in: Some(&folder),
                code_entities: false,
            };
            take(writer, &taking, reading)?;
            if after_moves.peek().is_some() {
                queue_if_due(config, store, earlier.as_ref().unwrap_or(job), &group, true)?;
            } else {
                queue_if_due(config, store, job, &group, job.trigger != Trigger::Stop)?;
            }

            let Some(next) = after_moves.next() else { return Ok(()) };
            reading = next;
            folder = reading.folder.clone().unwrap_or(folder);
            group = move_to(store, &job.session, &folder)?;
        }
    })
}

fn queue_if_due(config: &Config, store: &Store, job: &Capture, group: &Group, is_ending: bool) -> Result<()> {
    let Some(mut conversation) = store.conversation(&job.session)? else { return Ok(()) };
    let Some(episode) = conversation_of(store, group, &job.session)? else { return Ok(()) };
    let is_due = is_ending || conversation.prompts >= config.settings.capture.distil_every.max(1);
    if !is_due || conversation.distilled >= episode.serials {
        return Ok(());
    }
    let text = extract::Text::Stored { episode: episode.row, after: conversation.distilled, last: episode.serials };
    let opening = store.first_of_part(&episode, Part::Prompt, 1)?.pop();
    let is_unattended = opening.is_some_and(|prompt| prompt.speaker.as_deref() == Some(SCRIPT));
    extract::queue(config, store, &Work { is_unattended, ..work(config, job, &episode.group, text) })?;
    (conversation.distilled, conversation.prompts) = (episode.serials, 0);
    store.put_conversation(&conversation)
}

fn work(config: &Config, job: &Capture, group: &Group, text: extract::Text) -> Work {
    let (label, channel, limit) = match &job.trigger {
        Trigger::Precompact => ("precompact".into(), Channel::Precompact, 8),
        Trigger::Stop | Trigger::SessionEnd => ("session-end".into(), Channel::SessionEnd, 8),
        Trigger::TaskCompleted { task } => (format!("task-completed {task}"), Channel::TaskCompleted, 3),
        Trigger::SubagentStop { agent, .. } => (format!("subagent-stop {agent}"), Channel::SubagentStop, 2),
    };
    let citation = job.agent.cite_drawn(&job.session, &format!("{label} {}", job.moment.time().date()));
    let destination = job.destination.clone().filter(|_| !config.is_local(group));
    let distilling = extract::Distilling { citation, channel, limit, session: job.session.clone(), destination };
    let mut account = job.account.clone();
    if let Some(account) = &mut account {
        account.checkout = job.checkout.clone().filter(|_| job.folder() == job.place.folder);
        account.codex_provider = Head::of(&job.transcript).ok().and_then(|head| head.model_provider);
    }
    Work::new(group.clone(), text, Some(distilling), account)
}
