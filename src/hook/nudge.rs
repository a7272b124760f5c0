//! Reminds the model that it has two memories: Claude Code's own folder, and pbg.

use std::path::{Path, PathBuf};

use crate::base::time::{self, DAY};
use crate::base::{files, input, text};
use crate::config::Config;
use crate::recall::frame;
use crate::repository::checkout::Checkout;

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

/// Where Claude Code keeps its own notes for the project at `folder`.
pub fn memory_folder(config: &Config, folder: &Path) -> PathBuf {
    let root = Checkout::around(folder)
        .map_or_else(|| folder.canonicalize().unwrap_or_else(|_| folder.to_owned()), |checkout| checkout.root);
    let set_in = |file: PathBuf| {
        input::settings_in(&file)["autoMemoryDirectory"].as_str().map(|path| config.environment.expand(path))
    };
    let settings = [
        folder.join(".claude/settings.local.json"),
        folder.join(".claude/settings.json"),
        config.claude_dir.join("settings.json"),
    ];
    (config.environment.path("CLAUDE_AUTO_MEMORY_DIR").or_else(|| settings.into_iter().find_map(set_in)))
        .unwrap_or_else(|| {
            config
                .claude_dir
                .join("projects")
                .join(project_dir_name(&dunce::simplified(&root).to_string_lossy()))
                .join("memory")
        })
}

/// Claude Code's name for a folder's data: each odd UTF-16 unit becomes a dash, and a long name
/// is cut and given a hash.
pub fn project_dir_name(path: &str) -> String {
    let plain = |unit: u16| u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric).map_or('-', char::from);
    let name: String = path.encode_utf16().map(plain).collect();
    if name.len() <= 200 {
        return name;
    }
    let hash =
        path.encode_utf16().fold(0i32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into())).unsigned_abs();
    let digits = std::iter::successors(Some(hash), |rest| Some(rest / 36).filter(|rest| *rest > 0));
    let digits: Vec<_> = digits.filter_map(|rest| char::from_digit(rest % 36, 36)).collect();
    format!("{}-{}", &name[..200], digits.iter().rev().collect::<String>())
}
