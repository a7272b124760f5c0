//! `pbg`, the long-term memory of Claude Code.
//!
//! The product is the binary; this crate exposes only its entry point.
//! `docs/architecture.md` maps the modules and states what each must never do.

mod capture;
mod cli;
mod config;
mod dashboard;
mod doctor;
mod extract;
mod failures;
mod files;
#[cfg(test)]
mod fuzz;
mod graphiti;
mod hook;
mod http;
mod input;
mod mcp;
mod memory;
mod plugin;
mod process;
mod progress;
mod recall;
mod redact;
mod schedule;
mod scope;
mod search;
mod serve;
mod sources;
mod spans;
mod status;
mod store;
mod text;
mod time;
mod transcript;
mod transfer;
mod usage;
mod worker;
mod workspace;

use std::process::ExitCode;

/// Runs `pbg` with this process's arguments and environment.
pub fn run() -> ExitCode {
    process::survive_file_size_limit();
    let args: Vec<_> = std::env::args_os().collect();
    // Hooks bypass the argument parser: its usage errors exit 2, which blocks the user's prompt.
    match args.get(1).and_then(|word| word.to_str()) {
        Some("hook") => hook::run(&args[2..]),
        _ => cli::run(args),
    }
}
