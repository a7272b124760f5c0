//! What a model is sent, and what comes back.

use std::path::Path;
use std::process::{Command, ExitStatus};
use std::time::Duration;

use anyhow::{Context, Error, Result, anyhow};
use serde_json::Value;

use crate::base::text;
use crate::config::NESTED_VARIABLE;
use crate::lang::redact;
use crate::model::Agent;

#[derive(Clone)]
pub struct Prompt {
    pub instructions: String,
    pub input: String,
    pub schema: Value,
}

pub struct Reply {
    /// An object that should follow the schema, or why there is none. Either way it was paid for.
    pub answer: Result<Value>,
    pub tokens: Option<usize>,
}

/// The sum of a `usage` object's counts under `fields`, if it has any of them.
pub(super) fn tokens_in(usage: &Value, fields: &[&str]) -> Option<usize> {
    fields
        .iter()
        .filter_map(|field| usage[field].as_u64())
        .reduce(u64::saturating_add)
        .map(|sum| sum.min(1 << 40) as usize)
}

pub(super) const ANTHROPIC_USAGE: &[&str] =
    &["input_tokens", "output_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];

/// How one call is made.
#[derive(Clone, Copy)]
pub(super) struct Manner<'a> {
    /// The model's name, if the user has chosen one.
    pub model: Option<&'a str>,
    pub limit: Duration,
    /// The conversation's folder, whose settings may name an endpoint and a key of their own.
    pub folder: &'a Path,
    /// The conversation is going on, and waits for the answer.
    pub is_hurried: bool,
}

impl Prompt {
    /// At four bytes to a token, without the answer.
    pub fn estimated_tokens(&self) -> usize {
        (self.instructions.len() + self.input.len() + self.schema.to_string().len()) / 4
    }

    /// For a model that cannot be held to the schema.
    pub(super) fn instructions_with_schema(&self) -> String {
        format!(
            "{}\n\nAnswer with one JSON object of this schema, and nothing else:\n{}\n",
            self.instructions, self.schema
        )
    }
}

/// The JSON object in an answer, which may have thoughts or a code fence around it.
pub(super) fn object_in(answer: &str) -> Result<Value> {
    let answer = answer.rsplit("</think>").next().unwrap_or("");
    let object = answer.find('{').zip(answer.rfind('}')).and_then(|(from, to)| answer.get(from..=to));
    object.and_then(|json| serde_json::from_str(json).ok()).context("the model's answer is not JSON")
}

/// An agent as pbg's child, in which pbg's own hooks stand still.
pub(super) fn nested(program: &Path, folder: &Path) -> Command {
    let mut command = Command::new(program);
    // So that what it starts can be stopped with it.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    command.env(NESTED_VARIABLE, "1").current_dir(folder);
    for agent in Agent::ALL {
        command.env_remove(agent.traits().shell_variable);
    }
    command
}

/// What a failed call printed can repeat the conversation, so only the start of its own error is kept.
pub(super) fn failure(check: &str, status: ExitStatus, said: &str) -> Error {
    let said = if said.is_empty() { "it printed no JSON".into() } else { text::headline(&redact::clean(said), 200) };
    anyhow!("{} failed ({status}): {said}. Check that `{check} hello` works", check.split(' ').next().unwrap_or(check))
}
