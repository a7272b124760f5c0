//! Writes a Claude Code transcript with its branches, tool calls and links from each record to its parent.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, lines};

pub struct Chat<'a> {
    sandbox: &'a Sandbox,
    session: &'a str,
    pub branch: &'a str,
    /// The record that the next one follows. Set it back to rewind.
    pub tip: Option<String>,
    pub rows: Vec<Value>,
}

impl Sandbox {
    pub fn chat<'a>(&'a self, session: &'a str, branch: &'a str) -> Chat<'a> {
        Chat { sandbox: self, session, branch, tip: None, rows: Vec::new() }
    }

    pub fn switch_to(&self, branch: &str) {
        self.write(".git/HEAD", format!("ref: refs/heads/{branch}\n"));
    }
}

impl Chat<'_> {
    pub fn record(&mut self, role: &str, content: Value) -> &mut Self {
        let uuid = format!("{}-{}", self.session, self.rows.len());
        let time = chrono::Utc::now() - chrono::Duration::seconds(1000 - self.rows.len() as i64);
        self.rows.push(json!({
            "type": role, "uuid": uuid, "parentUuid": self.tip, "cwd": self.sandbox.project, "gitBranch": self.branch,
            "timestamp": time.to_rfc3339(), "message": {"role": role, "content": content},
        }));
        self.tip = Some(uuid);
        self.save()
    }

    /// Gives the last record further fields.
    pub fn amend(&mut self, fields: Value) -> &mut Self {
        self.rows.last_mut().unwrap().as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        self.save()
    }

    fn save(&mut self) -> &mut Self {
        self.sandbox.write(&format!("../.claude/projects/-shop/{}.jsonl", self.session), lines(self.rows.clone()));
        self
    }

    pub fn prompt(&mut self, text: &str) -> &mut Self {
        self.record("user", json!(text))
    }

    pub fn reply(&mut self, text: &str) -> &mut Self {
        self.record("assistant", json!([{"type": "text", "text": text}]))
    }

    pub fn tool(&mut self, name: &str, input: Value, result: &str, is_error: bool) -> &mut Self {
        let id = format!("toolu_{}", self.rows.len());
        self.record("assistant", json!([{"type": "tool_use", "id": id, "name": name, "input": input}]));
        self.record(
            "user",
            json!([{"type": "tool_result", "tool_use_id": id, "content": result, "is_error": is_error}]),
        )
    }

    pub fn edit(&mut self, file: &str) -> &mut Self {
        self.tool("Edit", json!({"file_path": self.sandbox.project.join(file)}), "Edited.", false)
    }

    #[track_caller]
    pub fn end(&mut self) -> &mut Self {
        self.sandbox.end(self.session);
        self
    }
}
