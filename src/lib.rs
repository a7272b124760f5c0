//! `pbg`, the long-term memory of Claude Code.
//!
//! The product is the binary; this crate exposes only its entry point.
//! `docs/architecture.md` maps the modules and states what each must never do.

mod agents;
mod base;
mod capture;
mod cli;
mod config;
mod embed;
mod extract;
#[cfg(test)]
mod fuzz;
mod graphiti;
mod health;
mod hook;
mod install;
mod lang;
mod launch;
mod llm;
mod mcp;
mod memory;
mod model;
mod pairing;
mod recall;
mod repository;
mod schedule;
mod search;
mod sources;
mod store;
mod transcript;
mod transfer;
mod web;
mod worker;

use std::process::ExitCode;

use crate::base::process;

/// Runs `pbg` with this process's arguments and environment.
pub fn run() -> ExitCode {
    process::survive_file_size_limit();
    let args: Vec<_> = std::env::args_os().collect();
    // Hooks bypass the argument parser: its usage errors exit 2, which blocks the user's prompt.
    let word = |at: usize| args.get(at).and_then(|word| word.to_str());
    match (word(1), word(2)) {
        (Some("hook"), Some("--help" | "-h")) => cli::run(["pbg", "help", "hook"].map(Into::into).to_vec()),
        (Some("hook"), _) => hook::run(&args[2..]),
        _ => cli::run(args),
    }
}
