//! Follows Claude Code's `/cd`. It leaves `CLAUDE_PROJECT_DIR` as it was, and `cwd` follows every `cd` of the shell too.
//! But only `/cd` moves the transcript, into the data folder that is named after the new place.

use std::path::Path;

use super::wire::Payload;
use crate::base::files;
use crate::capture::spool;
use crate::config::Config;
use crate::memory::builtin::folder::project_dir_name;
use crate::model::{Agent, Place};

/// Where the conversation is held now.
pub fn place(config: &Config, payload: &Payload) -> Place {
    let launched = config.place(payload.cwd.clone());
    let (Agent::Claude, Some(transcript), Some(working)) = (config.agent, &payload.transcript_path, &payload.cwd)
    else {
        return launched;
    };
    let has_transcript =
        |folder: &Path| files::folder_of(transcript).ends_with(project_dir_name(&folder.to_string_lossy()));
    if has_transcript(&launched.folder) {
        return launched;
    }
    // A conversation that is resumed in another folder has its transcript elsewhere too, so the search ends there.
    let mut around = working.ancestors().take_while(|folder| *folder != launched.folder);
    let noted =
        || spool::opening_of(&config.home, &payload.session_id)?.moved_to.filter(|folder| has_transcript(folder));
    match around.find(|folder| has_transcript(folder)).map(Path::to_owned).or_else(noted) {
        Some(folder) => Place { folder, ..launched },
        None => launched,
    }
}
