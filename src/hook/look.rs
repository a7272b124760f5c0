//! The second look as a hook. Claude Code runs it in the background and delivers its answer. For the other agents the
//! prompt hook starts it, and the next hook that can speak delivers.

use std::process::Command;

use anyhow::{Context, Result};
use serde_json::json;

use super::call::{Call, Reply};
use crate::base::process;
use crate::model::{Agent, Event};
use crate::recall::Cue;
use crate::recall::look::{self, Picks};

pub fn respond(call: &Call) -> Result<Reply> {
    let Some(model) = look::model(call.config) else { return Ok(Reply::default()) };
    let picks = call.cued(call.prompt(), |mut situation, cue| look::pick(&mut situation, &cue, model))?;
    let Some(picks) = picks else { return Ok(Reply::default()) };
    if call.config.agent != Agent::Claude {
        picks.leave(&call.config.home, &call.payload.session_id)?;
        return Ok(Reply::default());
    }
    // The model took its time, so the situation is read again.
    let words = Cue::words(call.prompt());
    let speech = call.situated(|situation| look::tell(&situation, &picks, words.as_deref()))?;
    // The message of a hook in the background goes to the model, and not to the user.
    Ok(Reply { message: None, ..call.reply(speech) })
}

/// Starts the look at this prompt, for an agent that cannot run a hook in the background.
pub fn start(call: &Call) -> Result<()> {
    let Call { config, payload, place, .. } = call;
    if config.agent == Agent::Claude || !payload.agent_id.is_empty() {
        return Ok(());
    }
    let Some(words) = Cue::words(call.prompt()).filter(|_| look::model(config).is_some()) else { return Ok(()) };
    let input = json!({
        "session_id": payload.session_id,
        "transcript_path": payload.transcript_path,
        "cwd": place.folder,
        "prompt": words,
    });
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["hook", Event::SecondLook.as_str(), "--agent", config.agent.as_str()]);
    process::detach_with_input(&mut command, input.to_string().as_bytes()).context("cannot start the second look")
}

/// Adds the picks that wait for this conversation to another hook's reply.
pub fn deliver(call: &Call, mut reply: Reply) -> Result<Reply> {
    if call.config.agent == Agent::Claude || !call.payload.agent_id.is_empty() {
        return Ok(reply);
    }
    let Some(picks) = Picks::take(&call.config.home, &call.payload.session_id) else { return Ok(reply) };
    let speech = call.situated(|mut situation| {
        situation.told.extend(reply.notes.iter().flat_map(|note| note.ids.iter().cloned()));
        look::tell(&situation, &picks, None)
    })?;
    let late = Call { event: Event::SecondLook, place: call.place.clone(), ..*call }.reply(speech);
    reply.append(late);
    Ok(reply)
}
