//! Runs `pbg` as a black box.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

pub struct Sandbox {
    _scratch: tempfile::TempDir,
    pub home: PathBuf,
    /// A checkout called `shop`, where commands run.
    pub project: PathBuf,
    pub variables: BTreeMap<String, String>,
}

pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// A running `pbg serve`, which ends with the test.
pub struct Served {
    child: Child,
    pub url: String,
    pub token: String,
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

pub fn data(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data").join(path)
}

pub fn texts(list: &Value, field: &str) -> Vec<String> {
    list.as_array().unwrap().iter().map(|item| item[field].as_str().unwrap_or("").to_owned()).collect()
}

pub fn lines(items: impl IntoIterator<Item = Value>) -> String {
    items.into_iter().map(|item| format!("{item}\n")).collect()
}

/// `added`, `updated`, `unchanged`, `skipped` and `failed`.
pub fn counts(report: &Value) -> [u64; 5] {
    ["added", "updated", "unchanged", "skipped", "failed"].map(|field| report[field].as_u64().unwrap())
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

#[track_caller]
pub fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "{part:?} is in:\n{text}");
}

impl Sandbox {
    pub fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let home = dunce::canonicalize(scratch.path()).unwrap().join("a home");
        let mut sandbox = Self { _scratch: scratch, project: home.join("shop"), home, variables: BTreeMap::new() };
        sandbox.checkout("shop", None);
        let (home, bin) = (sandbox.home.to_str().unwrap().to_owned(), sandbox.home.join("bin"));
        sandbox.set("HOME", &home).set("USERPROFILE", &home).set("PATH", bin.to_str().unwrap());
        sandbox.set("PB_GRAPHITI_LLM", "rules").set("PB_GRAPHITI_EMBEDDER", "off").set("PB_GRAPHITI_WORKER", "off");
        // A debug build on a busy machine would miss the hooks' deadlines.
        sandbox.set("PB_GRAPHITI_PATIENCE", "10");
        sandbox
    }

    pub fn set(&mut self, name: &str, value: &str) -> &mut Self {
        self.variables.insert(name.into(), value.into());
        self
    }

    pub fn checkout(&self, path: &str, origin: Option<&str>) -> PathBuf {
        let config = origin.map(|url| format!("[remote \"origin\"]\n\turl = {url}\n")).unwrap_or_default();
        self.write(&format!("../{path}/.git/config"), config);
        self.home.join(path)
    }

    /// Writes a file, by its path from the project.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = path.strip_prefix("../").map_or_else(|| self.project.join(path), |above| self.home.join(above));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn configure(&self, toml: &str) {
        self.write("../.pb-graphiti/config.toml", toml);
    }

    /// Puts a shell script on the PATH.
    #[cfg(unix)]
    pub fn program(&self, name: &str, script: &str) {
        let path = self.write(&format!("../bin/{name}"), format!("#!/bin/sh\nPATH=/usr/bin:/bin\n{script}\n"));
        fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    }

    pub fn pbg_home(&self) -> PathBuf {
        self.home.join(".pb-graphiti")
    }

    pub fn database(&self) -> PathBuf {
        self.pbg_home().join("memory.db")
    }

    /// Changes the store behind pbg's back.
    pub fn sql(&self, statements: &str) {
        rusqlite::Connection::open(self.database()).unwrap().execute_batch(statements).unwrap();
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_pbg"));
        command.args(args).current_dir(&self.project).env_clear().envs(&self.variables);
        // Windows cannot open a socket without it.
        command.envs(std::env::var_os("SYSTEMROOT").map(|root| ("SYSTEMROOT", root)));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn feed(&self, args: &[&str], input: impl AsRef<[u8]>) -> Ran {
        let mut child = self.command(args).spawn().unwrap();
        let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref().to_vec());
        std::thread::spawn(move || stdin.write_all(&input));
        let output = child.wait_with_output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Ran { code: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        self.feed(args, "")
    }

    #[track_caller]
    pub fn ok(&self, args: &[&str]) -> String {
        let ran = self.run(args);
        assert_eq!(ran.code, 0, "pbg {args:?}: {}{}", ran.stdout, ran.stderr);
        ran.stdout
    }

    /// What a command that must fail with `code` says.
    #[track_caller]
    pub fn fails(&self, code: i32, args: &[&str]) -> String {
        let ran = self.run(args);
        assert_eq!(ran.code, code, "pbg {args:?}: {}{}", ran.stdout, ran.stderr);
        ran.stdout + &ran.stderr
    }

    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        serde_json::from_str(&self.ok(&[args, &["--json"]].concat())).unwrap()
    }

    /// The report of a command that must fail in part.
    #[track_caller]
    pub fn partly(&self, args: &[&str]) -> Value {
        let ran = self.run(&[args, &["--json"]].concat());
        assert_eq!(ran.code, 1, "pbg {args:?}: {}{}", ran.stdout, ran.stderr);
        serde_json::from_str(&ran.stdout).expect(&ran.stderr)
    }

    #[track_caller]
    pub fn remember(&self, args: &[&str]) -> String {
        self.json(&[&["remember"], args].concat())["id"].as_str().unwrap().to_owned()
    }

    /// The texts of the results, the best first.
    #[track_caller]
    pub fn recall(&self, args: &[&str]) -> Vec<String> {
        texts(&self.json(&[&["recall"], args].concat())["results"], "text")
    }

    /// One field of every episode, in alphabetical order.
    #[track_caller]
    pub fn listed(&self, field: &str) -> Vec<String> {
        let mut values = texts(&self.json(&["list", "--all-groups", "--limit", "0"])["episodes"], field);
        values.sort();
        values
    }

    #[track_caller]
    pub fn import(&self, items: impl IntoIterator<Item = Value>) -> Value {
        self.json(&["import", self.write("../import.jsonl", lines(items)).to_str().unwrap()])
    }

    #[track_caller]
    pub fn status(&self, field: &str) -> u64 {
        self.json(&["status"])[field].as_u64().unwrap()
    }

    pub fn transcript(&self, session: &str) -> PathBuf {
        self.home.join(format!(".claude/projects/-shop/{session}.jsonl"))
    }

    /// Adds turns to a conversation's transcript: the user's and the assistant's by turns.
    pub fn talk(&self, session: &str, turns: &[&str]) {
        self.talk_at(session, &chrono::Utc::now().to_rfc3339(), turns);
    }

    pub fn talk_at(&self, session: &str, time: &str, turns: &[&str]) {
        let before = fs::read_to_string(self.transcript(session)).unwrap_or_default();
        let record = |(nth, text): (usize, &&str)| {
            let (role, uuid) = (["user", "assistant"][nth % 2], format!("{session}-{}", before.lines().count() + nth));
            json!({
                "type": role,
                "uuid": uuid,
                "cwd": self.project,
                "timestamp": time,
                "message": {"role": role, "content": text},
            })
        };
        let added = lines(turns.iter().enumerate().map(record));
        self.write(&format!("../.claude/projects/-shop/{session}.jsonl"), format!("{before}{added}"));
    }

    /// What a hook tells Claude. A hook that fails says nothing and exits 0 too, so its log is checked.
    #[track_caller]
    pub fn hook(&self, event: &str, session: &str, fields: Value) -> String {
        let before = self.hook_failures();
        let context = self.failing_hook(event, session, fields);
        assert_eq!(self.hook_failures(), before, "the hook {event} failed");
        context
    }

    fn hook_failures(&self) -> Vec<String> {
        let log = fs::read_to_string(self.pbg_home().join("logs/failures.log")).unwrap_or_default();
        log.lines().filter(|line| line.split(' ').nth(1) == Some("hook")).map(String::from).collect()
    }

    /// The same for a hook that is expected to fail.
    #[track_caller]
    pub fn failing_hook(&self, event: &str, session: &str, mut fields: Value) -> String {
        (fields["session_id"], fields["cwd"], fields["transcript_path"]) =
            (json!(session), json!(self.project), json!(self.transcript(session)));
        let ran = self.feed(&["hook", event], fields.to_string());
        assert_eq!((ran.code, ran.stderr.as_str()), (0, ""));
        let output: Value =
            if ran.stdout.is_empty() { Value::Null } else { serde_json::from_str(&ran.stdout).unwrap() };
        output["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or("").to_owned()
    }

    #[track_caller]
    pub fn prompt(&self, session: &str, prompt: &str) -> String {
        self.hook("user-prompt", session, json!({"prompt": prompt}))
    }

    #[track_caller]
    pub fn start(&self, session: &str) -> String {
        self.hook("session-start", session, json!({"source": "startup"}))
    }

    /// Ends a conversation, and does the work that follows.
    #[track_caller]
    pub fn end(&self, session: &str) {
        self.hook("session-end", session, json!({}));
        self.ok(&["sync"]);
    }

    /// The files under pbg's home that hold `text`, in any case.
    pub fn files_holding(&self, text: &str) -> Vec<PathBuf> {
        let files = walkdir::WalkDir::new(self.pbg_home()).into_iter().flatten().map(walkdir::DirEntry::into_path);
        let holds = |bytes: Vec<u8>| {
            memchr::memmem::find(&bytes.to_ascii_lowercase(), text.to_lowercase().as_bytes()).is_some()
        };
        files.filter(|file| fs::read(file).is_ok_and(holds)).collect()
    }

    pub fn serve(&self, args: &[&str]) -> Served {
        let mut child =
            self.command(&[&["serve", "--json", "--port", "0"], args].concat()).stderr(Stdio::null()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let announced: Value = serde_json::from_str(&line).unwrap();
        let token = fs::read_to_string(announced["token_file"].as_str().unwrap()).unwrap().trim().to_owned();
        Served { child, url: announced["dashboard_url"].as_str().unwrap().to_owned(), token }
    }

    /// A new home that shares through `server`.
    pub fn joining(server: &Served) -> Self {
        let mut sandbox = Self::new();
        sandbox.set("GRAPHITI_URL", &format!("{}/mcp/", server.url)).set("GRAPHITI_TOKEN", &server.token);
        sandbox
    }
}
