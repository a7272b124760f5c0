//! The hooks that tell Claude something. Each only turns its payload into a call of `recall`.

use std::io::Write;

use anyhow::Result;

use super::call::{Call, Reply};
use super::{capture, fork};
use crate::base::{files, process, text};
use crate::config::{PLUGIN_OPTIONS, background, checkout, failures};
use crate::memory::told::{self, Note};
use crate::model::{Agent, Occasion};
use crate::recall::failure::{self, Failure};
use crate::recall::start::{self, Beginning};
use crate::recall::tool::{self, Subject};
use crate::recall::{self, Cue, Listener, Situation, Speech, prompt};
use crate::store::{Store, explain};
use crate::transcript;

impl Call<'_> {
    pub fn note(&self) -> Note {
        Note { hook: self.event.to_string(), agent: self.payload.agent_id.clone(), ..Note::default() }
    }

    fn reply(&self, Speech { context, ids, mut occasion, opening }: Speech) -> Reply {
        let more = if ids.len() > 1 { format!(" and {} more", ids.len() - 1) } else { String::new() };
        let announces = !context.is_empty() && self.config.settings.recall.announce;
        let message = announces.then(|| format!("pbg recalled “{opening}”{more} · pbg told"));
        occasion.prompt =
            self.payload.prompt.as_deref().map(|prompt| Occasion::mark_of(&transcript::typed_part(prompt)));
        let note = Note { ids, characters: context.chars().count(), occasion, ..self.note() };
        Reply { note: (!context.is_empty()).then_some(note), context, message }
    }

    /// Answers from the conversation's situation. With no store yet, or during a pause, there is no answer.
    fn situated<T: Default>(&self, answer: impl FnOnce(Situation) -> Result<T>) -> Result<T> {
        let Some(store) = Store::open_quickly(&self.config.home)? else { return Ok(T::default()) };
        // The process is about to end, which closes it sooner than freeing each statement would.
        let store = std::mem::ManuallyDrop::new(store);
        let payload = self.payload;
        let listener = Listener {
            session: &payload.session_id,
            agent: &payload.agent_id,
            transcript: payload.transcript_path.as_deref(),
        };
        let Some(mut situation) = Situation::at(self.config, &store, &self.place, listener)? else {
            return Ok(T::default());
        };
        situation.began = self.began;
        answer(situation)
    }

    /// The same, if a text calls for anything.
    fn cued<T: Default>(&self, text: &str, answer: impl FnOnce(Situation, Cue) -> Result<T>) -> Result<T> {
        let Some(words) = Cue::words(text) else { return Ok(T::default()) };
        self.situated(|situation| {
            Cue::of(situation.store, &words)?.map_or(Ok(T::default()), |cue| answer(situation, cue))
        })
    }
}

pub fn for_prompt(call: &Call) -> Result<Reply> {
    let _ = capture::note_running(call);
    call.cued(call.payload.prompt.as_deref().unwrap_or(""), |situation, cue| {
        Ok(call.reply(prompt::respond(&situation, &cue)?))
    })
}

/// What `user-prompt --signals` prints in place of an answer.
pub fn signals(call: &Call) -> Result<serde_json::Value> {
    call.cued(call.payload.prompt.as_deref().unwrap_or(""), |situation, cue| recall::signals(&situation, &cue))
}

pub fn for_tool(call: &Call) -> Result<Reply> {
    let payload = call.payload;
    let field = |name: &str| payload.tool_input[name].as_str();
    let tool = payload.tool_name.as_deref().unwrap_or("");
    if tool.starts_with("mcp__") {
        if tool.contains("graphiti") {
            told::announce_call(&call.config.home, &payload.tool_use_id, &payload.session_id, &payload.agent_id);
        }
        return Ok(Reply::default());
    }
    if matches!(tool, "Agent" | "Task") {
        // The task is not in the input of `subagent-start`, so what bears on it is found here and left for that.
        let task = format!("{}\n{}", field("description").unwrap_or(""), field("prompt").unwrap_or(""));
        let ids = call.cued(&task, |situation, cue| prompt::for_task(&situation.of_new_subagent(), &cue))?;
        let task = Some((text::cut(field("subagent_type").unwrap_or(""), 200).to_owned(), ids));
        return Ok(Reply { note: Some(Note { task, ..call.note() }), ..Reply::default() });
    }
    let file =
        field("file_path").or(field("notebook_path")).map(|path| checkout::path_within(&call.place.folder, path));
    let subjects = file.map_or_else(
        || Subject::of_commands(field("command").unwrap_or("")),
        |file| Vec::from_iter(Subject::of_file(&file)),
    );
    if subjects.is_empty() {
        return Ok(Reply::default());
    }
    let mut reply = call.situated(|situation| Ok(call.reply(tool::respond(&situation, &subjects)?)))?;
    reply.note.iter_mut().for_each(|note| note.subjects = subjects.iter().map(Subject::mark).collect());
    Ok(reply)
}

pub fn for_failure(call: &Call) -> Result<Reply> {
    let payload = call.payload;
    let (script, output) = (payload.tool_input["command"].as_str(), payload.error.as_str().unwrap_or(""));
    let failure = script.filter(|_| payload.is_interrupt != true).and_then(|script| Failure::of(script, output));
    let Some(failure) = failure else { return Ok(Reply::default()) };
    call.situated(|situation| {
        let (speech, fix) = failure::respond(situation, &failure)?;
        let mut reply = call.reply(speech);
        reply.note.iter_mut().for_each(|note| note.subjects.extend(fix));
        Ok(reply)
    })
}

pub fn for_subagent(call: &Call) -> Result<Reply> {
    let kind = &call.payload.agent_type;
    call.situated(|situation| {
        let mut reply = call.reply(prompt::for_subagent(&situation, &situation.notes.waiting_task(kind))?);
        reply.note.get_or_insert_with(|| call.note()).took = Some(kind.clone());
        Ok(reply)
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
    if let Err(error) = background::start(call.config, &call.place.folder) {
        failures::record(home, "hook session-start", &format!("{error:#}"));
    }
    // Where nothing can be written, the failure log cannot be either.
    reply.message = (unwritable.map(|error| format!("it cannot save anything: {}", error.root_cause())))
        .or_else(|| failures::take_unreported(home))
        .map(|failure| format!("pbg had a problem ({failure}). `pbg doctor` says more."))
        .or(reply.message);
    reply
}

fn brief(call: &Call) -> Result<Reply> {
    let (config, source) = (call.config, call.payload.source.as_deref().unwrap_or("startup"));
    if let Some(note) = (source == "fork" && config.agent == Agent::Claude).then(|| fork::inherited(call)).flatten() {
        return Ok(Reply { note: Some(note), ..Reply::default() });
    }
    if config.graphiti.is_some() && !config.home.database().exists() {
        Store::open(&config.home)?;
    }
    call.situated(|situation| match source {
        "compact" => {
            let mut reply = call.reply(start::respond(&situation.emptied(), Beginning::Compacted)?);
            reply.note.get_or_insert_with(|| call.note()).compacted = true;
            Ok(reply)
        }
        "resume" | "fork" => Ok(call.reply(start::respond(&situation, Beginning::Continued)?)),
        _ => Ok(call.reply(start::respond(&situation, Beginning::New)?)),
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
