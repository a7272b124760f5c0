//! `session-start`: pins, the most useful memories, and where things stood.

use std::io::Write;

use anyhow::Result;

use super::frame::Frame;
use super::recall::View;
use super::{Call, Reply};
use crate::config::PLUGIN_OPTIONS;
use crate::graphiti::{RemoteKind, lookup, merge};
use crate::memory::{Role, Trust};
use crate::search::recall::Recalled;
use crate::search::{Hit, briefing};
use crate::store::{Store, explain};
use crate::{capture, extract, failures, files, process, text, worker};

/// What long pins must leave of the frame for the rest.
const AFTER_PINS: usize = 3000;

pub fn respond(call: &Call) -> Reply {
    let home = &call.config.home;
    export_options(call);
    super::capture::note_running(call);
    let mut reply = brief(call).unwrap_or_else(|error| {
        failures::record(home, "hook session-start", &explain(&error));
        Reply::default()
    });
    if let Err(error) = worker::start(call.config, &call.place.folder) {
        failures::record(home, "hook session-start", &format!("{error:#}"));
    }
    reply.message = failures::take_unreported(home)
        .map(|failure| format!("pbg had a problem ({failure}). `pbg doctor` says more."));
    reply
}

fn brief(call: &Call) -> Result<Reply> {
    let (config, payload) = (call.config, call.payload);
    let source = payload.source.as_deref().unwrap_or("startup");
    if let Some(note) = (source == "fork").then(|| super::fork::inherited(call)).flatten() {
        return Ok(Reply { note: Some(note), ..Reply::default() });
    }
    if config.graphiti.is_some() && !config.home.database().exists() {
        Store::open(&config.home)?;
    }
    let Some(mut view) = View::open(call)? else { return Ok(Reply::default()) };
    let (store, settings, compacted) = (&view.store, &config.settings, source == "compact");
    if compacted {
        view.told.clear();
    }
    let remote = lookup::begin(config, store, &view.scope, None, None, true)?;
    let shown =
        |hits: Vec<Hit>| Ok::<Vec<Recalled>, anyhow::Error>(view.untold(hits)?.iter().map(Into::into).collect());
    let mut pins = shown(briefing::pins(store, settings)?)?;
    let own_session = |session: &Option<String>| session.as_ref() == Some(&payload.session_id);
    let mut useful = shown(briefing::useful(store, &view.scope, settings, |episode| {
        own_session(&episode.session) || view.own.contains(&episode.row)
    })?)?;
    let (heading, mut closing) = match source {
        "compact" => ("Settled earlier in this conversation", shown(settled(&view, &payload.session_id)?)?),
        "resume" | "fork" => ("", Vec::new()),
        _ => (
            "Where the last conversation here left off",
            shown(briefing::left_off(store, &view.project, &payload.session_id)?)?,
        ),
    };
    if !compacted {
        closing.retain(|turn| useful.iter().all(|memory| memory.text != turn.text));
        closing.iter_mut().for_each(|turn| turn.text = text::headline(&turn.text, 500));
    }
    if let Some(remote) = remote {
        let mut warnings = Vec::new();
        let mut found = remote.wait(store, &mut warnings)?;
        warnings.iter().for_each(|warning| failures::record(&config.home, "hook session-start", warning));
        found.retain(|item| item.trust != Trust::External && !view.told.contains(&item.id));
        let (shared_pins, rest) = found.into_iter().partition(|item| item.kind == RemoteKind::Episode);
        pins = merge::results(&config.home, pins, shared_pins, usize::MAX);
        pins.sort_by_key(|pin| std::cmp::Reverse(pin.time));
        pins.truncate(settings.recall.pins);
        useful = merge::results(&config.home, useful, rest, settings.recall.session_start);
    }
    let size = |items: &[Recalled]| items.iter().map(|item| item.text.len() + item.source.len() + 120).sum::<usize>();
    let mut frame = Frame::default();
    frame.section("Pinned", pins, (size(&useful) + size(&closing)).min(AFTER_PINS));
    frame.section(
        &format!("Known about {} and all projects", view.project),
        useful,
        size(&closing).min(AFTER_PINS / 2),
    );
    frame.section(heading, closing, 0);
    let mut reply = call.reply(frame);
    if compacted {
        reply.note.get_or_insert_with(|| call.note()).compacted = true;
    }
    Ok(reply)
}

/// What was distilled from this conversation, newest first. While its last part still waits for
/// the model, the turns that announce a decision stand in.
fn settled(view: &View, session: &str) -> Result<Vec<Hit>> {
    let mut hits = Vec::new();
    for episode in view
        .store
        .episodes_of_session(&view.scope, session)?
        .into_iter()
        .rev()
        .filter(|episode| episode.role == Role::Note && episode.holds(None))
    {
        hits.extend(briefing::whole(&view.store, episode, 0.0)?);
    }
    if let Some(conversation) = capture::conversation_of(&view.store, &view.project, session)? {
        for passage in view.store.last_passages(&conversation, 60)? {
            let mut hit = Hit::unasked(conversation.clone(), passage, 0.0);
            hit.passage.text = extract::announced(&hit.passage).join(" ");
            if !hit.passage.text.is_empty() && hit.derived(&view.store)?.is_empty() {
                hits.push(hit);
            }
        }
    }
    hits.truncate(16);
    Ok(hits)
}

/// Plugin options reach hooks but not the Bash tool, which gets what is written to this file.
fn export_options(call: &Call) {
    let environment = &call.config.environment;
    let export = |key: &&str| {
        Some(format!(
            "export CLAUDE_PLUGIN_OPTION_{}={}\n",
            key.to_uppercase(),
            process::shell_word(environment.plugin_option(key)?)
        ))
    };
    let lines: String = PLUGIN_OPTIONS.iter().filter_map(export).collect();
    if let Some(file) = environment.path("CLAUDE_ENV_FILE").filter(|_| !lines.is_empty()) {
        let _ = files::append_private(&file).map(|mut file| file.write_all(lines.as_bytes()));
    }
}
