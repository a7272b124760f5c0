//! Opens a text in the user's editor.

use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::base::scratch::Scratch;
use crate::base::{files, input};
use crate::config::Config;

/// Returns the text as it was saved. Its file lies in pbg's own folder, and is gone afterwards.
pub fn edit(config: &Config, text: &str) -> Result<String> {
    let scratch = Scratch::within(&config.home.scratch())?;
    let file = scratch.path().join("pbg.md");
    files::publish(&file, text.as_bytes())?;
    let named = ["VISUAL", "EDITOR"].iter().find_map(|name| config.environment.get(name));
    let editor = named.unwrap_or(if cfg!(windows) { "notepad" } else { "vi" });
    // The variable may hold arguments too, as in `code --wait`.
    let status = if cfg!(windows) {
        Command::new("cmd").arg("/C").args(editor.split_whitespace()).arg(&file).status()
    } else {
        Command::new("/bin/sh").args(["-c", &format!("{editor} \"$1\""), "sh"]).arg(&file).status()
    };
    ensure!(
        status.is_ok_and(|status| status.success()),
        "the editor `{editor}` failed, so nothing was changed: check EDITOR"
    );
    input::read_text(&file)?.context("what the editor saved is not text, so nothing was changed")
}
