//! The tools for the brief and the rules.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::tool::{Call, Effect, Tool};
use crate::memory::brief;
use crate::memory::rules::book;
use crate::model::Guard;
use crate::recall::frame;

/// One page of what holds in this project: rules, decisions, what was turned down, quirks and open work.
#[derive(Deserialize, JsonSchema)]
pub struct Brief {
    #[schemars(skip)]
    group_id: Option<String>,
}

impl Tool for Brief {
    const NAME: &str = "brief";
    const EFFECT: Effect = Effect::Reads;

    fn run(self, call: &Call) -> Result<Value> {
        let workspace = call.workspace;
        let project = self.group_id.map_or_else(|| Ok(workspace.project.clone()), |id| id.parse())?;
        workspace.store.check_reach(&project)?;
        let page = brief::Brief::of(workspace, &project)?;
        let lines = page.sections.iter().flat_map(|section| &section.lines);
        call.shown.borrow_mut().extend(lines.map(|line| line.id.clone()));
        Ok(page.markdown().lines().map(frame::inert_line).collect::<Vec<_>>().join("\n").into())
    }
}

/// The user's rules with their guards, and those that wait for the user's yes.
#[derive(Deserialize, JsonSchema)]
pub struct Rules {}

impl Tool for Rules {
    const NAME: &str = "list_rules";
    const EFFECT: Effect = Effect::Reads;

    fn run(self, call: &Call) -> Result<Value> {
        Ok(json!(book::list(call.workspace, &call.workspace.scope(&[]))?))
    }
}

/// Proposes a rule that steps in at some commands or paths. Only the user can put it in force.
#[derive(Deserialize, JsonSchema)]
pub struct Propose {
    text: String,
    /// Each a program and its first words, such as `git push`.
    #[serde(default)]
    commands: Vec<String>,
    /// Globs of files that are not to be written.
    #[serde(default)]
    paths: Vec<String>,
    /// Refuse instead of asking.
    #[serde(default)]
    deny: bool,
}

impl Tool for Propose {
    const NAME: &str = "propose_rule";
    const EFFECT: Effect = Effect::Writes;

    fn run(self, call: &Call) -> Result<Value> {
        let rule = book::add(call.workspace, &self.text, Guard::of(self.commands, self.paths, self.deny)?, None)?;
        Ok(
            json!({"message": format!("The user confirms it in a terminal, with: pbg rule accept {}", rule.id), "rule": rule}),
        )
    }
}
