//! The capture hooks: each leaves a job, starts the worker, and prints nothing.

use anyhow::Result;

use super::call::Call;
use crate::base::time::Moment;
use crate::capture::spool;
use crate::capture::spool::{Capture, Trigger};
use crate::launch;
use crate::llm::Account;
use crate::repository::checkout::{Checkout, branch_at};

use crate::model::Event;

pub fn spool(call: &Call) -> Result<()> {
    let payload = call.payload;
    let trigger = match (call.event, &payload.agent_transcript_path) {
        (Event::Stop, _) => Trigger::Stop,
        (Event::Precompact, _) => Trigger::Precompact,
        (Event::TaskCompleted, _) => Trigger::TaskCompleted { task: payload.task_id.clone() },
        (Event::SubagentStop, Some(transcript)) if !payload.agent_type.is_empty() => {
            Trigger::SubagentStop { agent: payload.agent_type.clone(), transcript: transcript.clone() }
        }
        // The client's own agents, such as the summariser, have no type and no transcript.
        (Event::SubagentStop, _) => return Ok(()),
        _ => Trigger::SessionEnd,
    };
    let Some(job) = job(call, trigger) else { return Ok(()) };
    spool::drop_job(&call.config.home, &job).inspect_err(|_| drop(spool::note_missed(&call.config.home, &job)))?;
    call.config.note_in_use(job.agent);
    if matches!(call.event, Event::SessionEnd | Event::Precompact) {
        launch::wish_to_exchange(call.config);
    }
    launch::start(call.config, &call.place.folder)
}

/// Notes that the conversation is running. If that fails, its first Stop does it.
pub fn note_running(call: &Call) -> Result<()> {
    let is_captured = call.config.settings.hook_is_on(Event::SessionEnd.as_str());
    // Working out its account reads several files, which the hook of every prompt must not wait for.
    let noted = spool::opening_of(&call.config.home, &call.payload.session_id);
    if !is_captured || noted.is_some_and(|noted| call.payload.transcript_path.as_ref() == Some(&noted.transcript)) {
        return Ok(());
    }
    job(call, Trigger::SessionEnd).map_or(Ok(()), |job| spool::open(&call.config.home, &job))
}

fn job(call: &Call, trigger: Trigger) -> Option<Capture> {
    let transcript = call.payload.transcript_path.as_ref().filter(|_| !call.payload.session_id.is_empty())?;
    let transcript = call.config.environment.expand(transcript.to_str()?);
    let agent = call.config.agent;
    let opening = || spool::opening_of(&call.config.home, &call.payload.session_id);
    let has_moved = call.place.folder != call.config.place(call.payload.cwd.clone()).folder;
    let place = has_moved.then(opening).flatten().map_or_else(|| call.place.clone(), |opening| opening.place);
    Some(Capture {
        trigger,
        session: call.payload.session_id.clone(),
        size: transcript.metadata().map_or(0, |found| found.len()),
        transcript,
        moment: Moment::now(),
        agent,
        account: Some(Account::held_in(call.config, agent, &call.place.folder)),
        branch: (!agent.traits().records_branch).then(|| branch_at(&place.folder)).flatten(),
        checkout: Checkout::around(&place.folder).map(|checkout| checkout.root).or_else(|| opening()?.checkout),
        moved_to: has_moved.then(|| call.place.folder.clone()),
        place,
        destination: call.config.graphiti.as_ref().map(|server| server.url.clone()),
    })
}
