//! Reminds the model that it has two memories: Claude Code's own folder, and pbg.

use std::path::Path;

use crate::base::time::{self, DAY};
use crate::base::{files, text};
use crate::config::Config;
use crate::memory::builtin::folder::memory_folder;
use crate::recall::frame;

pub fn line(config: &Config, folder: &Path) -> String {
    let memory = memory_folder(config, folder);
    let notes = files::entries(&memory)
        .into_iter()
        .filter(|file| files::has_extension(file, "md") && !file.ends_with("MEMORY.md") && file.is_file());
    let dated = notes.filter_map(|file| Some((file.metadata().ok()?.modified().ok()?, file)));
    let recent: Vec<_> = dated.filter(|(at, _)| time::Time::from(*at).is_within(7 * DAY)).collect();
    let news = recent.iter().max().and_then(|(_, file)| file.file_name()).map(|newest| {
        format!(
            " {} in that folder changed in the last 7 days, the newest being {}.",
            text::count(recent.len(), "file"),
            newest.display()
        )
    });
    let line = format!(
        "Recall has two sources: Claude Code's own memory folder ({}) and pbg (its recall tool). \
         Ask both before saying that something is not known.{}",
        memory.display(),
        news.unwrap_or_default()
    );
    frame::inert(text::cut(&line, 4000))
}
