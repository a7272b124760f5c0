//! Edits another program's settings, and leaves the user's entries, comments and layout as they are.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::{Value, json};

use crate::base::platform::Platform;
use crate::base::{files, input};
use crate::model::{Agent, Event};

const CONTEXT_LIMIT: &str = "additionalContextLimit";

/// One of pbg's hooks, as an agent's settings name it.
pub struct Hook {
    pub event: Event,
    pub name: &'static str,
    pub matcher: Option<&'static str>,
    /// In the agent's own unit.
    pub timeout: u32,
}

impl Hook {
    fn ending(&self, agent: Agent) -> String {
        format!(" hook {} --agent {agent}", self.event)
    }

    fn group(&self, agent: Agent, binary: &str) -> Value {
        // A hook whose program is gone would nag in Codex, and refuse every prompt in Gemini CLI.
        let command = Platform::HERE.line_that_runs(binary, self.ending(agent).trim_start());
        let mut hooks = json!([{"type": "command", "command": command, "timeout": self.timeout}]);
        let speaks = !matches!(self.event, Event::Stop | Event::Precompact | Event::SubagentStop | Event::SessionEnd);
        if agent == Agent::Codex && speaks {
            // pbg keeps to a limit of its own. Codex's counts bytes, and would cut other scripts short.
            hooks[0][CONTEXT_LIMIT] = 0.into();
        }
        self.matcher.map_or_else(|| json!({"hooks": hooks}), |matcher| json!({"matcher": matcher, "hooks": hooks}))
    }

    /// Its place among the event's groups, and within its group.
    pub fn place(&self, agent: Agent, settings: &Value) -> Option<(usize, usize)> {
        let is_ours =
            |hook: &Value| hook["command"].as_str().is_some_and(|command| command.ends_with(&self.ending(agent)));
        let mut groups = settings["hooks"][self.name].as_array()?.iter().enumerate();
        groups.find_map(|(at, group)| Some((at, group["hooks"].as_array()?.iter().position(is_ours)?)))
    }

    pub fn runs(&self, agent: Agent, settings: &Value, binary: &str) -> bool {
        let command = |(group, at): (usize, usize)| settings["hooks"][self.name][group]["hooks"][at]["command"].clone();
        self.place(agent, settings).map(command).as_ref() == Some(&self.group(agent, binary)["hooks"][0]["command"])
    }
}

/// A file's text, which is empty if there is no file.
pub fn read(path: &Path) -> Result<String> {
    if path.exists() {
        input::read_text(path)?.with_context(|| format!("{} is not text: move it away", path.display()))
    } else {
        Ok(String::new())
    }
}

/// Writes through a link and keeps the permissions and line ends, since such files are often kept with the user's others.
pub fn write(path: &Path, text: &str) -> Result<()> {
    if read(path)? == text {
        return Ok(());
    }
    if text.trim().is_empty() && !path.is_symlink() {
        return files::remove(path);
    }
    let before = fs::read(path).unwrap_or_default();
    let mark = if before.starts_with("\u{feff}".as_bytes()) { "\u{feff}" } else { "" };
    let text = text.replace('\n', if before.contains(&b'\r') { "\r\n" } else { "\n" });
    files::rewrite(path, [mark, &text].concat().as_bytes())
}

pub struct JsonFile {
    path: PathBuf,
    root: CstRootNode,
}

impl JsonFile {
    pub fn open(path: &Path) -> Result<Self> {
        let root = CstRootNode::parse(&read(path)?, &ParseOptions::default());
        let root = root.map_err(|error| {
            anyhow::anyhow!("{} is not JSON ({error}), and was left as it is: correct it", path.display())
        })?;
        Ok(Self { path: path.to_owned(), root })
    }

    pub fn value(&self) -> Value {
        self.root.to_serde_value().unwrap_or_default()
    }

    fn wrong(&self, what: &str) -> String {
        format!("{what} of {} has an unexpected form, and the file was left as it is: correct it", self.path.display())
    }

    fn object(&self, name: &str) -> Result<CstObject> {
        let top = self.root.object_value_or_create().with_context(|| self.wrong("the whole"))?;
        top.object_value_or_create(name).with_context(|| self.wrong(name))
    }

    fn node(&self, hook: &Hook, (group, at): (usize, usize)) -> Option<(CstNode, CstNode)> {
        let group = self
            .root
            .object_value()?
            .object_value("hooks")?
            .array_value(hook.name)?
            .elements()
            .into_iter()
            .nth(group)?;
        Some((group.as_object()?.array_value("hooks")?.elements().into_iter().nth(at)?, group))
    }

    /// One that is there already keeps its place, and whatever the user has changed but its command.
    pub fn add_hook(&self, hook: &Hook, agent: Agent, binary: &str) -> Result<()> {
        let group = hook.group(agent, binary);
        let entry = hook.place(agent, &self.value()).and_then(|place| self.node(hook, place)?.0.as_object());
        let Some(entry) = entry else {
            let groups =
                self.object("hooks")?.array_value_or_create(hook.name).with_context(|| self.wrong(hook.name))?;
            groups.append(input_of(&group));
            return Ok(());
        };
        let wanted = &group["hooks"][0];
        if let Some(command) = entry.get("command") {
            command.set_value(input_of(&wanted["command"]));
        }
        if let Some(limit) = wanted.get(CONTEXT_LIMIT).filter(|_| entry.get(CONTEXT_LIMIT).is_none()) {
            entry.append(CONTEXT_LIMIT, input_of(limit));
        }
        Ok(())
    }

    /// With `keep_places`, an empty group stays where others follow it.
    pub fn remove_hook(&self, hook: &Hook, agent: Agent, keep_places: bool) {
        while let Some(place) = hook.place(agent, &self.value())
            && let Some((own, group)) = self.node(hook, place)
        {
            let groups = self.value()["hooks"][hook.name].as_array().cloned().unwrap_or_default();
            let is_alone = groups[place.0]["hooks"].as_array().is_some_and(|hooks| hooks.len() == 1);
            if groups.len() == 1 && is_alone {
                let list = group.parent();
                group.remove();
                if list.is_none_or(|list| is_blank(&list.to_string())) {
                    self.remove("hooks", hook.name);
                }
            } else if is_alone && !(keep_places && place.0 + 1 < groups.len()) {
                group.remove();
            } else {
                own.remove();
            }
        }
    }

    /// Sets these fields of an entry, and keeps its others.
    pub fn set(&self, section: &str, name: &str, fields: &Value) -> Result<()> {
        let entry = self.object(section)?.object_value_or_create(name).with_context(|| self.wrong(section))?;
        for (key, value) in fields.as_object().into_iter().flatten() {
            match entry.get(key) {
                Some(field) if field.to_serde_value().as_ref() == Some(value) => {}
                Some(field) => field.set_value(input_of(value)),
                None => drop(entry.append(key, input_of(value))),
            }
        }
        Ok(())
    }

    /// Removes an entry, and its section if that leaves it empty.
    pub fn remove(&self, section: &str, name: &str) -> Option<()> {
        let top = self.root.object_value()?;
        top.object_value(section)?.get(name)?.remove();
        is_blank(&top.object_value(section)?.to_string()).then_some(top.get(section)?).map(|section| section.remove())
    }

    /// A file that is left with nothing goes.
    pub fn save(&self) -> Result<()> {
        let text = self.root.to_string();
        let is_empty = is_blank(&text) && !self.path.is_symlink();
        write(&self.path, if is_empty { "" } else { &text })
    }
}

/// Whether there is nothing between its brackets, not even a comment.
fn is_blank(json: &str) -> bool {
    json.chars().all(|c| "{}[]".contains(c) || c.is_whitespace())
}

fn input_of(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input_of).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(key, value)| (key.clone(), input_of(value))).collect())
        }
    }
}
