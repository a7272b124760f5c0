//! Stops a tool call at which one of the user's guards steps in.

use anyhow::Result;

use super::call::{Call, Reply};
use crate::base::text;
use crate::memory::project::project_of;
use crate::memory::rules::guards::{self, Deed, Scene, Stop};
use crate::memory::told::{self, Note};
use crate::model::{Agent, Occasion, Reason, Said, Verdict};
use crate::recall::frame;

const RUNNING_TOOLS: [&str; 4] = ["Bash", "PowerShell", "Monitor", "run_shell_command"];
const WRITING_TOOLS: [&str; 6] = ["Edit", "MultiEdit", "Write", "NotebookEdit", "replace", "write_file"];

/// In characters.
const LONGEST_RULE: usize = 600;

/// `None` lets the client decide as it would without pbg. A pause does not lift a guard.
pub fn check(call: &Call) -> Result<Option<Reply>> {
    let Some(deed) = deed_of(call) else { return Ok(None) };
    let Some(store) = call.store()? else { return Ok(None) };
    if !store.has_guards()? {
        return Ok(None);
    }
    let (project, folder) = (project_of(store, &call.place)?.group, &call.place.folder);
    let within = call.payload.tool_input["dir_path"].as_str().or(call.payload.tool_input["workdir"].as_str());
    let working_folder = call.payload.cwd.as_ref().unwrap_or(folder).join(within.unwrap_or(""));
    let scene =
        Scene { environment: &call.config.environment, project: &project, folder, working_folder: &working_folder };
    let Some(Stop { rule, guard, pattern }) = guards::check(store, &scene, &deed)? else { return Ok(None) };

    // Codex does not ask on a hook's word. Gemini CLI does, but under `-p` it then waits for ever.
    let verdict = if call.config.agent == Agent::Claude { guard.action } else { Verdict::Deny };
    let ending = match (guard.action, verdict) {
        (Verdict::Deny, _) => "It is refused. Keep to the rule, and do not work round it.",
        (_, Verdict::Deny) => "It needs the user's yes, for which this client cannot ask: leave it to them.",
        _ => "It needs the user's yes.",
    };
    let words = text::headline(&store.body(&rule)?, LONGEST_RULE);
    let reason = frame::inert(&format!("The user's rule [{}] guards `{pattern}`: “{words}” {ending}", rule.id));
    let lines = vec![Said { reason: Reason::Guard, ..Said::whole(&rule.id) }];
    let note = Note {
        hook: told::GUARD.into(),
        ids: vec![rule.id],
        characters: reason.chars().count(),
        occasion: Occasion { project: Some(project), prompt: None, lines },
        ..call.note()
    };
    Ok(Some(Reply { decision: Some((verdict, reason)), notes: vec![note], ..Reply::default() }))
}

fn deed_of<'a>(call: &'a Call) -> Option<Deed<'a>> {
    let (tool, input) = (call.payload.tool_name.as_deref()?, &call.payload.tool_input);
    if RUNNING_TOOLS.contains(&tool) {
        Some(Deed::Run(input["command"].as_str()?))
    } else if WRITING_TOOLS.contains(&tool) {
        Some(Deed::Write(vec![input["file_path"].as_str().or(input["notebook_path"].as_str())?]))
    } else {
        let patch = input["patch"].as_str().filter(|_| tool == "apply_patch")?;
        Some(Deed::Write(patched_files(patch)))
    }
}

/// Each file that one of Codex's patches adds, changes, moves or removes.
fn patched_files(patch: &str) -> Vec<&str> {
    patch.lines().filter_map(|line| Some(line.trim().strip_prefix("*** ")?.split_once(": ")?.1)).collect()
}
