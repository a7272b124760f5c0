//! Runs the real hooks over a bundled conversation and a small repository, in a temporary home.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde::Serialize;
use serde_json::{Value, json};

use crate::base::{files, process};

const CONVERSATION: &str = include_str!("demo.jsonl");
const PROMPTS: [&str; 2] = ["Why does the ledger need tax rounded per line?", "yes, go on"];
const ERROR: &str = "Error: connect ECONNREFUSED 127.0.0.1:15432";
const LESSON: &str = "Redis drops idle connections after its timeout, so the client needs a keepalive.";
const COMMIT: &str =
    "Send labels one at a time\n\nThe printer's firmware drops any job over 64 KB, so a batch loses parcels.";
const NOTE: &str = "The courier rates in rates.py are copied from the contract by hand.";

#[derive(Serialize)]
pub struct Step {
    pub title: String,
    pub text: String,
}

struct Demo {
    home: tempfile::TempDir,
    project: PathBuf,
    git: Option<PathBuf>,
    steps: Vec<Step>,
}

/// Without `git`, the steps that need it are left out.
pub fn run(git: Option<PathBuf>) -> Result<Vec<Step>> {
    let home = tempfile::tempdir()?;
    let mut demo = Demo { project: home.path().join("shop"), home, git, steps: Vec::new() };
    files::create_private_dir(&demo.project.join(".git"))?;
    demo.conversation()?;
    demo.lesson()?;
    if let Some(git) = demo.git.clone() {
        demo.history(&git)?;
    }
    Ok(demo.steps)
}

impl Demo {
    fn call(&self, program: &Path, args: &[&str], input: &Value) -> Result<Value> {
        let mut command = Command::new(program);
        command.args(args).current_dir(&self.project).env_clear();
        command.envs([("HOME", self.home.path()), ("USERPROFILE", self.home.path())]);
        command.envs(self.git.as_ref().map(|git| ("PATH", files::folder_of(git))));
        command.envs([("PB_GRAPHITI_LLM", "rules"), ("PB_GRAPHITI_EMBEDDER", "off"), ("PB_GRAPHITI_WORKER", "off")]);
        let done = process::run(&mut command, input.to_string().as_bytes(), Duration::from_secs(60))?;
        ensure!(done.status.success(), "the demo's `{}` failed: {}", args.join(" "), done.stderr);
        Ok(serde_json::from_slice(&done.stdout).unwrap_or_default())
    }

    fn pbg(&self, args: &[&str]) -> Result<()> {
        self.call(&std::env::current_exe()?, args, &Value::Null).map(drop)
    }

    fn hook(&self, event: &str, input: Value) -> Result<String> {
        let output = self.call(&std::env::current_exe()?, &["hook", event], &input)?;
        Ok(output["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or("(nothing)").to_owned())
    }

    /// Runs a hook in a new conversation, and shows what it says.
    fn show(&mut self, occasion: &str, event: &str, mut input: Value) -> Result<()> {
        input["session_id"] = format!("step-{}", self.steps.len()).into();
        self.steps.push(Step { title: format!("{occasion}, and Claude is told"), text: self.hook(event, input)? });
        Ok(())
    }

    fn conversation(&mut self) -> Result<()> {
        let transcript = self.home.path().join("shop-project/monday.jsonl");
        files::publish(&transcript, CONVERSATION.as_bytes())?;
        self.hook("session-end", json!({"session_id": "monday", "transcript_path": transcript}))?;
        self.pbg(&["sync"])?;
        let said = |turn: Value| {
            let content = &turn["message"]["content"];
            let spoken = || Some(format!("{}: {}", turn["type"].as_str()?, content.as_str()?));
            let ran = || Some(format!("  $ {}", content[0]["input"]["command"].as_str()?));
            spoken().or_else(ran).or_else(|| Some(format!("  {}", content[0]["content"].as_str()?.lines().last()?)))
        };
        let said: Vec<_> = CONVERSATION.lines().filter_map(|line| said(serde_json::from_str(line).ok()?)).collect();
        self.steps.push(Step { title: "A conversation ends. Its hook hands it to pbg".into(), text: said.join("\n") });
        self.show("The next one starts", "session-start", json!({}))?;
        for prompt in PROMPTS {
            self.show(&format!("Much later someone types {prompt:?}"), "user-prompt", json!({"prompt": prompt}))?;
        }
        let failure = json!({"tool_input": {"command": "npm test"}, "error": ERROR});
        self.show("The tests fail in the same way, on another port", "tool-failure", failure)
    }

    fn lesson(&mut self) -> Result<()> {
        self.pbg(&["remember", LESSON, "--category", "quirk", "--group-id", "bank"])?;
        files::publish(&self.project.join("requirements.txt"), b"redis\n")?;
        files::publish(&self.home.path().join(".pb-graphiti/config.toml"), b"[lessons]\nenabled = true\n")?;
        let prompt = json!({"prompt": "Why are our idle Redis connections dropped?"});
        self.show(
            "With lessons turned on, someone asks about Redis, which another project uses too",
            "user-prompt",
            prompt,
        )
    }

    fn history(&mut self, git: &Path) -> Result<()> {
        let run_git = |demo: &Self, args: &[&str]| {
            let who = ["-c", "user.name=Developer", "-c", "user.email=developer@shop.example"];
            demo.call(git, &[&who, args].concat(), &Value::Null).map(drop)
        };
        files::publish(&self.project.join("labels.py"), b"BATCH = 1\n")?;
        files::publish(&self.project.join("rates.py"), b"DHL = 4.95\n")?;
        for args in [&["init"][..], &["add", "labels.py", "rates.py"], &["commit", "-m", COMMIT]] {
            run_git(self, args)?;
        }
        for args in [&["ingest", "git"][..], &["remember", NOTE], &["sync"]] {
            self.pbg(args)?;
        }
        self.show(
            "Claude reads labels.py",
            "pre-tool",
            json!({"tool_name": "Read", "tool_input": {"file_path": "labels.py"}}),
        )?;
        run_git(self, &["rm", "rates.py"])?;
        run_git(self, &["commit", "-m", "Fetch the rates"])?;
        self.pbg(&["sync"])?;
        let prompt = json!({"prompt": "Are the courier rates copied from the contract?"});
        self.show("A file that a note names is deleted. Someone asks about it", "user-prompt", prompt)
    }
}
