//! `pre-tool`: what is known about the file, search or command at hand. It runs before every tool
//! call, so it uses keywords only, and asks more of a match than the prompt hook does.

use anyhow::Result;

use super::recall::View;
use super::{Call, Reply};
use crate::memory::Role;
use crate::search::{Hit, Query, terms};
use crate::told::{self, Note};
use crate::{capture, extract};

pub fn respond(call: &Call) -> Result<Reply> {
    let (payload, settings) = (call.payload, &call.config.settings.recall);
    let field = |name: &str| payload.tool_input[name].as_str();
    let tool = payload.tool_name.as_deref().unwrap_or("");
    if tool.starts_with("mcp__") {
        if tool.contains("graphiti") {
            told::announce_call(&call.config.home, &payload.tool_use_id, &payload.session_id, &payload.agent_id);
        }
        return Ok(Reply::default());
    }
    if matches!(tool, "Agent" | "Task") {
        return note_task(call, &format!("{}\n{}", field("description").unwrap_or(""), field("prompt").unwrap_or("")));
    }
    let file = field("file_path").or(field("notebook_path")).map(|path| relative(call, path));
    let command = field("command").filter(|command| {
        !command.split_whitespace().next().is_some_and(|program| program.trim_matches(['\'', '"']).ends_with("pbg"))
    });
    let subject = file.or(field("pattern")).or(command).or(field("query")).or(field("url")).unwrap_or("");
    let query = Query::plain(crate::text::cut(subject, 400));
    if query.is_chatter() {
        return Ok(Reply::default());
    }
    let Some(view) = View::open(call)? else { return Ok(Reply::default()) };
    // A file is also met by its bare name, which is weak evidence by the numbers but exact.
    let threshold = settings.threshold * if file.is_some() { 0.3 } else { 1.0 };
    let mut hits = view.relevant(&query, 12, false, threshold)?;
    hits.retain(|hit| {
        file.is_some_and(|file| names_file(hit, file))
            || (hit.evidence.relevance >= settings.threshold && is_about(hit, &query))
    });
    hits.retain(|hit| hit.episode.role != Role::Conversation || extract::explains(&hit.passage));
    hits.truncate(settings.pre_tool);
    Ok(call.reply_with(&view.untold(hits)?))
}

fn note_task(call: &Call, task: &str) -> Result<Reply> {
    let Some(mut view) = View::open(call)? else { return Ok(Reply::default()) };
    let query = Query::plain(&crate::redact::drop_private(crate::text::cut(task, 100_000)));
    // The subagent has not seen what this conversation settled, so only the turns are left out.
    let conversation = capture::conversation_of(&view.store, &view.project, &call.payload.session_id)?;
    view.own = conversation.iter().map(|episode| episode.row).collect();
    let hits = if query.is_chatter() {
        Vec::new()
    } else {
        view.bearing_on(&query, call.config.settings.recall.subagent_start, true)?
    };
    let kind = call.payload.tool_input["subagent_type"].as_str().unwrap_or("");
    let task = Some((crate::text::cut(kind, 200).to_owned(), hits.iter().map(Hit::id).collect()));
    Ok(Reply { note: Some(Note { task, ..call.note() }), ..Reply::default() })
}

/// The last parts of a path inside the project. The folders above say nothing about the file.
fn relative<'a>(call: &Call, path: &'a str) -> &'a str {
    let inside = path.strip_prefix(&*call.place.folder.to_string_lossy()).unwrap_or(path);
    inside[inside.rmatch_indices(['/', '\\']).nth(3).map_or(0, |(at, _)| at)..].trim_start_matches(['/', '\\'])
}

/// A name like `index.js` needs its folder to mean one file.
fn names_file(hit: &Hit, file: &str) -> bool {
    let name = file.rsplit(['/', '\\']).next().unwrap_or(file);
    let common = terms::asked(name.split('.').next().filter(|stem| !stem.is_empty()).unwrap_or(name))
        .iter()
        .all(|term| terms::is_everyday(term));
    let wanted =
        if common { &file[file.rmatch_indices(['/', '\\']).nth(1).map_or(0, |(at, _)| at + 1)..] } else { name };
    let text = capture::prose(&hit.passage.text);
    let apart = |c: Option<char>| c.is_none_or(|c| !c.is_alphanumeric() && c != '_');
    text.match_indices(wanted)
        .any(|(at, _)| apart(text[..at].chars().next_back()) && apart(text[at + wanted.len()..].chars().next()))
}

/// Having merely run the same command before is no knowledge, so tool markers do not count.
fn is_about(hit: &Hit, query: &Query) -> bool {
    let said = terms::indexed(&format!("{} {}", hit.episode.name, capture::prose(&hit.passage.text)));
    query.terms.iter().filter(|term| said.contains(term) && !terms::is_everyday(term)).count() >= hit.evidence.terms
}
