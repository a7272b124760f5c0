//! The hooks that tell Claude something. Each only turns its payload into a call of `recall`.

use std::io::Write;

use anyhow::Result;

use super::call::{Call, Reply};
use super::{capture, fork};
use crate::base::{files, process, text};
use crate::capture::spool;
use crate::config::{PLUGIN_OPTIONS, failures};
use crate::lang::errors;
use crate::launch;
use crate::memory::builtin::instructions;
use crate::memory::pause::Pauses;
use crate::memory::project::project_of;
use crate::memory::told::{self, Note};
use crate::memory::upgraded;
use crate::model::{Agent, Event, Occasion};
use crate::recall::failure::{self, Failure};
use crate::recall::look::{self, Readiness};
use crate::recall::start::{self, Beginning};
use crate::recall::tool::{self, Subject};
use crate::recall::{self, Reach, Situation, prompt, subagent};
use crate::repository::checkout;
use crate::store::{Store, explain};

const PAUSED: &str = "pbg is paused, and neither recalls nor keeps anything. `pbg resume` ends that.";

pub fn for_prompt(call: &Call) -> Result<Reply> {
    let _ = capture::note_running(call);
    let mut late = what_came_late(call)?;
    let reply = call.cued(call.prompt(), |mut situation, cue| {
        situation.told.extend(late.notes.iter().flat_map(|note| note.ids.iter().cloned()));
        let mut speech = prompt::respond(&situation, &cue, || can_rely_on_look(&situation))?;
        speech.occasion.prompt = Some(cue.mark);
        Ok(call.reply(speech))
    })?;
    late.append(reply);
    Ok(late)
}

/// The exchange that a session start sets off ends after that hook.
fn what_came_late(call: &Call) -> Result<Reply> {
    let home = &call.config.home;
    let Some(arrived) = files::modified(&home.arrival_marker()) else { return Ok(Reply::default()) };
    let began = spool::opening_of(home, &call.payload.session_id).map(|opening| opening.moment.time());
    if began.is_none_or(|began| arrived < began) || !call.config.settings.hook_is_on(Event::SessionStart.as_str()) {
        return Ok(Reply::default());
    }
    let start = Call { event: Event::SessionStart, place: call.place.clone(), ..*call };
    call.situated(|situation| Ok(start.reply(start::catch_up(&situation.answering(Occasion::mark_of(call.prompt())))?)))
}

fn can_rely_on_look(situation: &Situation) -> Result<bool> {
    let Situation { config, store, project, listener, .. } = situation;
    let is_on = listener.agent.is_empty() && look::model(config).is_some();
    Ok(is_on && Readiness::of(config, store, project)? == Readiness::Reliable)
}

/// What `user-prompt` and `second-look` print in place of an answer when they are given `--signals`.
pub fn signals(call: &Call) -> Result<serde_json::Value> {
    let reach = if call.event == Event::SecondLook { Reach::WIDE } else { Reach::NEAR };
    call.cued(call.prompt(), |situation, cue| recall::signals(&situation, &cue, &reach))
}

pub fn for_tool(call: &Call) -> Result<Reply> {
    let payload = call.payload;
    let field = |name: &str| payload.tool_input[name].as_str();
    let tool = payload.tool_name.as_deref().unwrap_or("");
    if tool.starts_with("mcp__") {
        if tool.contains("graphiti") {
            let folder = Some(call.place.folder.clone());
            let caller = told::Caller { session: payload.session_id.clone(), agent: payload.agent_id.clone(), folder };
            told::announce_call(&call.config.home, &payload.tool_use_id, &caller);
        }
        return Ok(Reply::default());
    }
    if matches!(tool, "Agent" | "Task") {
        // The task is not in the input of `subagent-start`, so what bears on it is found here and left for that.
        let task = format!("{}\n{}", field("description").unwrap_or(""), field("prompt").unwrap_or(""));
        let ids = call.cued(&task, |situation, cue| subagent::for_task(&situation.of_new_subagent(), &cue))?;
        let task = Some((text::cut(field("subagent_type").unwrap_or(""), 200).to_owned(), ids));
        return Ok(Reply { notes: vec![Note { task, ..call.note() }], ..Reply::default() });
    }
    let file =
        field("file_path").or(field("notebook_path")).map(|path| checkout::path_within(&call.place.folder, path));
    let subjects = file.as_deref().map_or_else(
        || Subject::of_commands(field("command").unwrap_or("")),
        |file| Vec::from_iter(Subject::of_file(file)),
    );
    if subjects.is_empty() {
        return Ok(Reply::default());
    }
    let mut reply = call.situated(|mut situation| {
        let mut loaded =
            file.map(|file| instructions::loaded_with(call.config, &situation.folder, &file)).unwrap_or_default();
        loaded.retain(|file| !situation.loaded.contains(file));
        situation.loaded.extend(loaded.clone());
        let speech = tool::respond(&situation, &subjects)?;
        Ok(if loaded.is_empty() { call.reply(speech) } else { call.noted_reply(speech, |note| note.loaded = loaded) })
    })?;
    reply.notes.iter_mut().for_each(|note| note.subjects = subjects.iter().map(Subject::mark).collect());
    Ok(reply)
}

pub fn for_failure(call: &Call) -> Result<Reply> {
    let payload = call.payload;
    let script = payload.tool_input["command"].as_str();
    let printed = ["stdout", "stderr"].map(|stream| payload.tool_response[stream].as_str().unwrap_or("")).join("\n");
    let is_hidden = || script.is_some_and(|script| errors::is_hidden_by_a_pipe(script, &printed));
    let output = payload.error.as_str().or_else(|| is_hidden().then_some(&printed)).unwrap_or("");
    let failure = script.filter(|_| payload.is_interrupt != true).and_then(|script| Failure::of(script, output));
    let Some(failure) = failure else { return Ok(Reply::default()) };
    call.situated(|situation| {
        let (speech, fix) = failure::respond(situation, &failure)?;
        let mut reply = Reply { follows_success: payload.error.is_null(), ..call.reply(speech) };
        reply.notes.iter_mut().for_each(|note| note.subjects.extend(fix));
        Ok(reply)
    })
}

pub fn for_subagent(call: &Call) -> Result<Reply> {
    let kind = &call.payload.agent_type;
    call.situated(|situation| {
        let speech = subagent::respond(&situation, &situation.notes.waiting_task(kind))?;
        Ok(call.noted_reply(speech, |note| note.took = Some(kind.clone())))
    })
}

pub fn for_start(call: &Call) -> Reply {
    let home = &call.config.home;
    export_options(call);
    let unwritable = capture::note_running(call).err();
    let mut reply = brief(call).unwrap_or_else(|error| {
        failures::record(home, "hook session-start", &explain(&error));
        Reply::default()
    });
    launch::wish_to_exchange(call.config);
    if let Err(error) = launch::start(call.config, &call.place.folder) {
        failures::record(home, "hook session-start", &format!("{error:#}"));
    }
    // Where nothing can be written, the failure log cannot be either.
    reply.message = (unwritable.map(|error| format!("it cannot save anything: {}", error.root_cause())))
        .or_else(|| failures::take_unreported(home))
        .map(|failure| format!("pbg had a problem ({failure}). `pbg doctor` says more."))
        .or_else(|| is_paused(call).unwrap_or(false).then(|| PAUSED.to_owned()))
        .or_else(|| look::model(call.config).and_then(|_| look::untold_cost(call.config)))
        .or_else(|| untold_upgrade(call).ok().flatten())
        .or(reply.message);
    reply
}

fn is_paused(call: &Call) -> Result<bool> {
    let Some(store) = call.store()? else { return Ok(false) };
    if store.pauses()?.is_empty() {
        return Ok(false);
    }
    Ok(Pauses::at(store, &project_of(store, &call.place)?.group, &call.place.folder)?.in_force())
}

fn untold_upgrade(call: &Call) -> Result<Option<String>> {
    call.store()?.map_or(Ok(None), |store| upgraded::untold(&call.config.home, store))
}

fn brief(call: &Call) -> Result<Reply> {
    let (config, source) = (call.config, call.payload.source.as_deref().unwrap_or("startup"));
    if let Some(note) = (source == "fork" && config.agent == Agent::Claude).then(|| fork::inherited(call)).flatten() {
        return Ok(Reply { notes: vec![note], ..Reply::default() });
    }
    if config.graphiti.is_some() && !config.home.database().exists() {
        Store::open(&config.home)?;
    }
    call.situated(|situation| {
        let mut reply = match source {
            "resume" | "fork" => return Ok(call.reply(start::respond(&situation, Beginning::Continued)?)),
            "compact" => {
                let speech = start::respond(&situation.emptied(), Beginning::Compacted)?;
                call.noted_reply(speech, |note| note.compacted = true)
            }
            _ => call.reply(start::respond(&situation, Beginning::New)?),
        };
        if look::model(config).is_some() {
            reply.add_context(look::ANNOUNCEMENT);
        }
        Ok(reply)
    })
}

/// Plugin options reach hooks but not the Bash tool, which gets what is written to this file.
fn export_options(call: &Call) {
    let environment = &call.config.environment;
    let export = |key: &&str| {
        let value = process::shell_word(environment.plugin_option(key)?);
        Some(format!("export CLAUDE_PLUGIN_OPTION_{}={value}\n", key.to_uppercase()))
    };
    let lines: String = PLUGIN_OPTIONS.iter().filter_map(export).collect();
    if let Some(file) = environment.path("CLAUDE_ENV_FILE").filter(|_| !lines.is_empty()) {
        let _ = files::append_private(&file).map(|mut file| file.write_all(lines.as_bytes()));
    }
}
