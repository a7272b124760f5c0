//! Finds the folder of Claude Code's auto memory.

use std::path::{Path, PathBuf};

use crate::base::input;
use crate::config::Config;
use crate::repository::checkout::Checkout;

/// Whether Claude Code keeps and loads such notes in `folder`.
pub fn is_on(config: &Config, folder: &Path) -> bool {
    let set = config.claude_settings(folder).iter().rev().find_map(|settings| settings["autoMemoryEnabled"].as_bool());
    set != Some(false) && config.environment.get("CLAUDE_CODE_DISABLE_AUTO_MEMORY").is_none_or(|value| value == "0")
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
