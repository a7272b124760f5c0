//! Works off the spool: reads on in each transcript, and queues what is due for distilling.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::conversation::{Taking, conversation_of, take};
use super::spool::{self, Capture, Trigger};
use crate::base::files;
use crate::base::time::{DAY, MINUTE, Moment};
use crate::config::Config;
use crate::extract::{self, Work};
use crate::memory::project::project_of;
use crate::memory::revise::relocate;
use crate::memory::{Writer, pause};
use crate::model::{Channel, Group};
use crate::store::{Store, explain};
use crate::transcript;

/// At Stop, the final answer can take this long to reach the transcript.
const SETTLING_MS: i64 = 400;

/// A conversation that has been silent this long is taken to have ended without saying so.
const ABANDONED: i64 = 30 * MINUTE;

/// Works off the spool, then the conversations that died. Returns what could not be done; those
/// jobs stay for the next run.
pub fn drain(config: &Config, store: &Store) -> Result<Vec<String>> {
    let writer = Writer::new(store)?;
    let (jobs, mut problems) = spool::waiting(&config.home);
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
            Ok(()) => spool::open(&config.home, job)?,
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
    let paused = pause::Pauses::of(store, &group)?.cover(job.moment);
    if let Trigger::SubagentStop { transcript, .. } = &job.trigger {
        if paused || !transcript.exists() {
            return Ok(());
        }
        return extract::queue(config, store, &work(config, job, &group, extract::Text::Subagent(transcript.clone())));
    }
    let resume = known.as_ref().map(|conversation| (conversation.offset, conversation.tail.as_str()));
    let up_to = if paused { Some(job.size) } else { up_to };
    let Some(reading) = transcript::read(&job.transcript, resume, up_to, false)? else { return Ok(()) };
    store.transaction(|| {
        let taking = Taking {
            session: &job.session,
            transcript: &job.transcript,
            group: &group,
            discard: paused,
            code_entities: false,
        };
        take(writer, &taking, reading)?;
        let (Some(mut conversation), Some(episode)) =
            (store.conversation(&job.session)?, conversation_of(store, &group, &job.session)?)
        else {
            return Ok(());
        };

        let due = job.trigger != Trigger::Stop || conversation.prompts >= config.settings.capture.distil_every.max(1);
        if due && conversation.distilled < episode.serials {
            let text =
                extract::Text::Stored { episode: episode.row, after: conversation.distilled, last: episode.serials };
            extract::queue(config, store, &work(config, job, &episode.group, text))?;
            (conversation.distilled, conversation.prompts) = (episode.serials, 0);
            store.put_conversation(&conversation)?;
        }
        Ok(())
    })
}

fn work(config: &Config, job: &Capture, group: &Group, text: extract::Text) -> Work {
    let (label, channel, limit) = match &job.trigger {
        Trigger::Precompact => ("precompact".into(), Channel::Precompact, 8),
        Trigger::Stop | Trigger::SessionEnd => ("session-end".into(), Channel::SessionEnd, 8),
        Trigger::TaskCompleted { task } => (format!("task-completed {task}"), Channel::TaskCompleted, 3),
        Trigger::SubagentStop { agent, .. } => (format!("subagent-stop {agent}"), Channel::SubagentStop, 2),
    };
    let citation = format!("claude-code-session://{} [{label} {}]", job.session, job.moment.time().date());
    let destination = job.destination.clone().filter(|_| !config.is_local(group));
    let distilling = extract::Distilling { citation, channel, limit, session: job.session.clone(), destination };
    Work { group: group.clone(), text, distilling: Some(distilling) }
}
