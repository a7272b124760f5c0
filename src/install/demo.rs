//! Runs the real hooks over a bundled conversation, in a temporary home.

use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde::Serialize;
use serde_json::{Value, json};

use crate::base::{files, process};

const CONVERSATION: &str = include_str!("demo.jsonl");

const PROMPTS: [&str; 2] = ["Why does the ledger need tax rounded per line?", "yes, go on"];

#[derive(Serialize)]
pub struct Step {
    pub title: String,
    pub text: String,
}

pub fn run() -> Result<Vec<Step>> {
    let home = tempfile::tempdir()?;
    let (project, transcript) = (home.path().join("shop"), home.path().join("shop-project/monday.jsonl"));
    files::create_private_dir(&project.join(".git"))?;
    files::publish(&transcript, CONVERSATION.as_bytes())?;
    let pbg = |args: &[&str], input: Value| -> Result<String> {
        let mut command = Command::new(std::env::current_exe()?);
        command
            .args(args)
            .current_dir(&project)
            .env_clear()
            .envs([("HOME", home.path()), ("USERPROFILE", home.path())]);
        command.envs([("PB_GRAPHITI_LLM", "rules"), ("PB_GRAPHITI_EMBEDDER", "off"), ("PB_GRAPHITI_WORKER", "off")]);
        let done = process::run(&mut command, input.to_string().as_bytes(), Duration::from_secs(60))?;
        ensure!(done.status.success(), "the demo's `pbg {}` failed: {}", args[0], done.stderr);
        let output: Value = serde_json::from_slice(&done.stdout).unwrap_or_default();
        Ok(output["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or("(nothing)").to_owned())
    };
    pbg(&["hook", "session-end"], json!({"session_id": "monday", "transcript_path": transcript}))?;
    pbg(&["sync"], Value::Null)?;
    let turns = CONVERSATION.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let said: Vec<_> = turns
        .map(|turn| {
            format!("{}: {}", turn["type"].as_str().unwrap_or(""), turn["message"]["content"].as_str().unwrap_or(""))
        })
        .collect();
    let mut steps = vec![
        Step { title: "A conversation ends. Its hook hands it to pbg".into(), text: said.join("\n") },
        Step {
            title: "The next one starts, and Claude is told".into(),
            text: pbg(&["hook", "session-start"], json!({"session_id": "tuesday"}))?,
        },
    ];
    for prompt in PROMPTS {
        let text = pbg(&["hook", "user-prompt"], json!({"session_id": "months-later", "prompt": prompt}))?;
        steps.push(Step { title: format!("Much later someone types {prompt:?}, and Claude is told"), text });
    }
    Ok(steps)
}
