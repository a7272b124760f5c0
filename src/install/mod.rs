//! The Claude Code plugin: writing it out of the binary, and registering it with the client.

mod client;
pub mod demo;
pub mod permissions;
pub mod purge;
pub mod welcome;

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

pub use client::Client;

use crate::base::{files, input, process};
use crate::config::Home;

macro_rules! embedded {
    ($($path:literal),+ $(,)?) => { &[$(($path, include_str!(concat!("../../", $path)))),+] };
}

const FILES: &[(&str, &str)] = embedded![
    ".claude-plugin/plugin.json",
    ".claude-plugin/marketplace.json",
    ".mcp.json",
    "hooks/hooks.json",
    "skills/graphiti-usage/SKILL.md",
    "commands/automate.md",
    "commands/brief.md",
    "commands/forget.md",
    "commands/ingest-email.md",
    "commands/ingest-folder.md",
    "commands/ingest-magento-modules.md",
    "commands/ingest-sessions.md",
    "commands/ingest-slack.md",
    "commands/ingest-tickets.md",
    "commands/log.md",
    "commands/pin.md",
    "commands/promote.md",
    "commands/recall.md",
    "commands/remember.md",
    "commands/review.md",
    "commands/rule.md",
    "commands/status.md",
    "commands/told.md",
    "commands/wipe-channel.md",
];

const HOOK_SCRIPT: (&str, &str) = ("hooks/pbg-or-hint", include_str!("../../hooks/pbg-or-hint"));

/// Writes a clean copy that names `binary` by its full path, which need not be on the client's PATH.
pub fn write(home: &Home, binary: &Path) -> Result<()> {
    let binary = binary.to_str().context("the path of pbg is not valid Unicode: move the binary")?;
    let root = home.plugin();
    for stale in
        files::entries(&root.join("commands")).iter().filter(|file| FILES.iter().all(|(path, _)| !file.ends_with(path)))
    {
        files::remove(stale)?;
    }
    for (path, content) in FILES {
        let mut content = (*content).to_owned();
        // The hooks keep their script, which stays quiet where the binary is missing. Windows cannot start one.
        let names_binary = cfg!(windows) || !path.starts_with("hooks/");
        if let Some(mut json) = serde_json::from_str(&content).ok().filter(|_| names_binary) {
            name_binary(&mut json, binary);
            content = format!("{json:#}\n");
        }
        files::publish(&root.join(path), content.as_bytes())?;
    }
    // The client puts `bin` on the Bash tool's PATH, which is how the slash commands find pbg.
    let binary = process::shell_word(binary);
    write_script(&root.join("bin/pbg"), &format!("#!/bin/sh\nexec {binary} \"$@\"\n"))?;
    write_script(&root.join(HOOK_SCRIPT.0), &HOOK_SCRIPT.1.replace("\nbinary=pbg\n", &format!("\nbinary={binary}\n")))
}

fn write_script(path: &Path, content: &str) -> Result<()> {
    files::publish(path, content.as_bytes())?;
    #[cfg(unix)]
    std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    Ok(())
}

/// Removes what [`write`] wrote. A folder of the same name that holds another plugin stays as it is.
pub fn remove(home: &Home) -> Result<()> {
    let root = home.plugin();
    if input::settings_in(&root.join(FILES[0].0))["name"] != "pb-graphiti" {
        return Ok(());
    }
    for file in FILES.iter().rev().map(|(path, _)| *path).chain(["bin/pbg", HOOK_SCRIPT.0]).map(|path| root.join(path))
    {
        files::remove(&file)?;
        // Only an empty folder goes.
        let above = file.ancestors().skip(1).take_while(|folder| folder.starts_with(&root));
        above.for_each(|folder| drop(std::fs::remove_dir(folder)));
    }
    Ok(())
}

fn name_binary(json: &mut Value, binary: &str) {
    match json {
        Value::Object(fields) if fields.contains_key("args") => drop(fields.insert("command".into(), binary.into())),
        Value::Object(fields) => fields.values_mut().for_each(|value| name_binary(value, binary)),
        Value::Array(items) => items.iter_mut().for_each(|value| name_binary(value, binary)),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_binary_holds_every_command_and_its_own_version() {
        for file in files::entries(&Path::new(env!("CARGO_MANIFEST_DIR")).join("commands")) {
            assert!(FILES.iter().any(|(path, _)| file.ends_with(path)), "{file:?}");
        }
        assert_eq!(serde_json::from_str::<Value>(FILES[0].1).unwrap()["version"], env!("CARGO_PKG_VERSION"));
    }
}
