//! Follows Claude Code's `/cd`. It leaves `CLAUDE_PROJECT_DIR` as it was, and `cwd` follows every `cd` of the shell too.
//! But only `/cd` moves the transcript, into the data folder that is named after the new place.

use super::wire::Payload;
use crate::base::files;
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
    let mut elsewhere = working.ancestors().take_while(|folder| *folder != launched.folder);
    match elsewhere.find(|folder| files::folder_of(transcript).ends_with(project_dir_name(&folder.to_string_lossy()))) {
        Some(folder) => Place { folder: folder.to_owned(), ..launched },
        None => launched,
    }
}
