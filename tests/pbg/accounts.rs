//! Whose account a conversation is distilled on, the order of the queue, and staying out of the agents' way.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, assert_has, assert_lacks, lines};

/// Its `claude` logs each call's folder, endpoint and input on one line.
fn with_claude(model: &str) -> Sandbox {
    let mut sandbox = Sandbox::new();
    let answer = json!({"is_error": false, "structured_output": {"memories": []}, "modelUsage": {model: {}}});
    let log = r#"echo "$PWD $ANTHROPIC_BASE_URL $(tr -d '\n')" >>"$HOME/calls""#;
    sandbox.program("claude", &format!("[ \"$1\" = -p ] || exit 0\n{log}\necho '{answer}'"));
    sandbox.set("PB_GRAPHITI_LLM", "auto");
    sandbox
}

fn calls(sandbox: &Sandbox, words: &str) -> Vec<String> {
    let log = fs::read_to_string(sandbox.home.join("calls")).unwrap_or_default();
    log.lines().filter(|call| call.contains(words)).map(String::from).collect()
}

fn hold(sandbox: &Sandbox, session: &str, decision: &str) {
    sandbox.talk(session, &[decision, "Noted for the guide."]);
    sandbox.hook("session-end", session, json!({}));
}

#[test]
fn a_conversation_waits_for_its_own_endpoint_and_says_so() {
    let mut sandbox = with_claude("claude-haiku-4-5");
    let shop = sandbox.project.clone();
    sandbox.set("ANTHROPIC_BASE_URL", "https://gateway.shop.invalid");
    hold(&sandbox, "a", "We decided to ship glass upright.");
    sandbox.project = sandbox.checkout("blog", None);
    sandbox.set("ANTHROPIC_BASE_URL", "https://gateway.blog.invalid");
    assert_has(&sandbox.run(&["sync"]).stderr, "some of shop waits");
    assert_has(&sandbox.run(&["doctor"]).stdout, "some of shop waits");
    sandbox.ok(&["sync", "--retry"]);
    assert_eq!(calls(&sandbox, "glass"), [""; 0]);

    sandbox.set("ANTHROPIC_BASE_URL", "https://gateway.shop.invalid");
    sandbox.ok(&["sync"]);
    assert_has(&calls(&sandbox, "glass")[0], &format!("{} https://gateway.shop.invalid", shop.display()));
}

#[test]
fn another_login_or_key_helper_is_another_account_until_the_user_says_otherwise() {
    for (file, settings) in [
        ("../.claude.json", json!({"oauthAccount": {"accountUuid": "personal"}})),
        (".claude/settings.local.json", json!({"apiKeyHelper": "echo other"})),
    ] {
        let sandbox = with_claude("claude-haiku-4-5");
        hold(&sandbox, "a", "We decided to ship glass upright.");
        sandbox.write(file, settings.to_string());
        sandbox.ok(&["sync"]);
        assert_eq!(calls(&sandbox, "glass").len(), 0);
        sandbox.ok(&["sync", "--retry"]);
        assert_eq!(calls(&sandbox, "glass").len(), 1);
    }
}

#[test]
fn another_agents_conversation_does_not_go_to_claude() {
    let sandbox = with_claude("claude-haiku-4-5");
    sandbox.talk("a", &["We decided to ship glass upright.", "Noted."]);
    let payload = json!({"session_id": "a", "transcript_path": sandbox.transcript("a"), "cwd": sandbox.project});
    sandbox.feed(&["hook", "session-end", "--agent", "codex"], payload.to_string());
    sandbox.ok(&["sync"]);
    assert_eq!((calls(&sandbox, "").len(), sandbox.status("pending_jobs")), (0, 0));
}

#[test]
fn a_variable_chooses_no_server_for_codex() {
    let mut sandbox = Sandbox::new();
    sandbox.set("GRAPHITI_URL", "http://127.0.0.1:1/mcp");
    sandbox.talk("a", &["We decided to ship glass upright.", "Noted."]);
    let payload = json!({"session_id": "a", "transcript_path": sandbox.transcript("a"), "cwd": sandbox.project});
    sandbox.feed(&["hook", "session-end", "--agent", "codex"], payload.to_string());
    sandbox.run(&["sync"]);
    assert_eq!((sandbox.status("episodes"), sandbox.status("undelivered")), (2, 0));
}

#[test]
fn a_dearer_model_than_was_asked_for_is_told_of() {
    let sandbox = with_claude("claude-opus-5-6");
    hold(&sandbox, "a", "We decided to ship glass upright.");
    sandbox.ok(&["sync"]);
    assert_has(&sandbox.run(&["doctor"]).stdout, "claude-opus-5-6 answered");
}

#[test]
fn scripts_go_last_and_leave_half_of_the_cap() {
    let sandbox = with_claude("claude-haiku-4-5");
    sandbox.configure("[llm]\ndaily_calls = 4");
    for session in ["s1", "s2", "s3", "s4"] {
        let mut chat = sandbox.chat(session, "main");
        chat.prompt(&format!("We decided that the {session} teapot was crushed."))
            .amend(json!({"entrypoint": "sdk-py"}));
        sandbox.hook("session-end", session, json!({}));
    }
    hold(&sandbox, "a", "We decided to ship glass upright.");
    sandbox.run(&["sync"]);
    assert_has(&calls(&sandbox, "")[0], "glass upright");
    assert_eq!(calls(&sandbox, "").len(), 2);
    hold(&sandbox, "b", "We decided to weigh every pallet.");
    sandbox.run(&["sync"]);
    assert_eq!(calls(&sandbox, "every pallet").len(), 1);
}

#[test]
fn the_rules_stand_in_for_a_model_that_is_not_in_sight_and_the_wait_has_an_end() {
    let sandbox = with_claude("claude-haiku-4-5");
    sandbox.configure("[llm]\ndaily_calls = 0");
    hold(&sandbox, "a", "We decided to ship glass upright.");
    let after = |days: u32| {
        let then = format!("strftime('%FT%TZ', 'now', '-{days} days')");
        sandbox.sql(&format!("UPDATE jobs SET work = json_set(work, '$.queued', {then})"));
        sandbox.run(&["sync"]);
        (sandbox.recall(&["glass", "--channel", "claude-self-writes"]).len(), sandbox.status("pending_jobs"))
    };
    sandbox.run(&["sync"]);
    assert_eq!([0, 2, 31].map(after), [(0, 1), (1, 1), (1, 0)]);
}

#[test]
fn a_waiting_command_stops_the_worker_after_its_current_call() {
    let sandbox = with_claude("claude-haiku-4-5");
    let claude = fs::read_to_string(sandbox.home.join("bin/claude")).unwrap();
    sandbox.program("claude", &format!("touch \"$HOME/.pb-graphiti/run/awaited\"\n{claude}"));
    hold(&sandbox, "a", "We decided to ship glass upright.");
    hold(&sandbox, "b", "We decided to weigh every pallet.");
    sandbox.ok(&["worker"]);
    assert_eq!((calls(&sandbox, "").len(), sandbox.status("pending_jobs")), (1, 1));
}

#[test]
fn what_a_killed_command_left_is_cleared_away() {
    let sandbox = Sandbox::new();
    sandbox.write("../.pb-graphiti/run/scratch/.tmp1/env", "IMAP_PASSWORD=plum");
    sandbox.ok(&["sync"]);
    assert!(sandbox.files_holding("plum").is_empty());
}

#[test]
fn hooks_name_a_link_and_say_nothing_once_it_is_gone() {
    let sandbox = Sandbox::new();
    sandbox.program("claude", "true");
    let link = sandbox.home.join("bin/pbg");
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_pbg"), &link).unwrap();
    sandbox.ok(&["setup", "--yes", "--agent", "claude", "--agent", "gemini", "--agent", "codex"]);
    sandbox.remember(&["--pin", "Pallets leave from gate nine."]);
    let first_hook = |file: &str| {
        let settings: Value = serde_json::from_slice(&fs::read(sandbox.home.join(file)).unwrap()).unwrap();
        settings["hooks"]["SessionStart"][0]["hooks"][0].clone()
    };
    assert_eq!(first_hook(".codex/hooks.json")["additionalContextLimit"], 0);
    let commands = [
        first_hook(".gemini/settings.json")["command"].as_str().unwrap().to_owned(),
        first_hook(".codex/hooks.json")["command"].as_str().unwrap().to_owned(),
        "\"$HOME/.pb-graphiti/plugin/hooks/pbg-or-hint\" hook subagent-start".to_owned(),
    ];
    let run = |line: &String| {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", line]).current_dir(&sandbox.project).env_clear().envs(&sandbox.variables);
        let done = shell.output().unwrap();
        (done.status.code(), String::from_utf8([done.stdout, done.stderr].concat()).unwrap())
    };
    assert_has(&run(&commands[0]).1, "gate nine");
    fs::remove_file(link).unwrap();
    commands.iter().for_each(|line| assert_eq!(run(line), (Some(0), String::new())));
}

#[test]
fn setup_refuses_an_old_claude_code_and_doctor_notices_hooks_that_are_off() {
    let sandbox = Sandbox::new();
    sandbox.program("claude", "echo '2.1.138 (Claude Code)'");
    assert_has(&sandbox.fails(1, &["setup", "--yes"]), "claude update");
    assert!(!sandbox.pbg_home().join("plugin").exists());

    let id = "pb-graphiti@pb-graphiti";
    let installed = json!({"plugins": {id: [{"version": env!("CARGO_PKG_VERSION")}]}});
    sandbox.write("../.claude/plugins/installed_plugins.json", installed.to_string());
    assert_lacks(&sandbox.run(&["doctor"]).stdout, "disabled");
    sandbox.write("../.claude/settings.json", json!({"enabledPlugins": {id: false}}).to_string());
    sandbox.write(".claude/settings.local.json", json!({"disableAllHooks": true}).to_string());
    let report = sandbox.fails(1, &["doctor"]);
    ["2.1.138", "disabled", "disableAllHooks"].iter().for_each(|sign| assert_has(&report, sign));
}

#[test]
fn turns_stay_with_the_account_on_which_they_were_said() {
    let mut sandbox = with_claude("claude-haiku-4-5");
    sandbox.set("ANTHROPIC_BASE_URL", "https://first.invalid");
    sandbox.talk("a", &["We decided to ship glass upright.", "Noted."]);
    sandbox.hook("stop", "a", json!({}));
    sandbox.ok(&["sync"]);
    sandbox.set("ANTHROPIC_BASE_URL", "https://second.invalid");
    hold(&sandbox, "a", "We decided to weigh every pallet.");
    sandbox.ok(&["sync"]);
    assert_eq!((calls(&sandbox, "glass").len(), calls(&sandbox, "every pallet").len()), (0, 1));
}

#[test]
fn one_projects_variables_do_not_carry_anothers_history() {
    let mut sandbox = with_claude("claude-haiku-4-5");
    sandbox.talk("a", &["We decided to ship glass upright.", "Noted."]);
    sandbox.ok(&["ingest", "sessions", "--settle-minutes", "0"]);
    sandbox.project = sandbox.checkout("blog", None);
    sandbox.set("ANTHROPIC_BASE_URL", "https://gateway.blog.invalid");
    sandbox.run(&["extract", "--all-groups", "--channel", "sessions", "--yes"]);
    assert_eq!((calls(&sandbox, "glass").len(), sandbox.status("pending_jobs")), (0, 1));
}

#[test]
fn a_local_codex_conversation_does_not_go_to_its_default_server() {
    let mut sandbox = Sandbox::new();
    sandbox.program("codex", "echo called >>\"$HOME/calls\"");
    sandbox.set("PB_GRAPHITI_LLM", "auto");
    let meta =
        json!({"type": "session_meta", "payload": {"id": "a", "cwd": sandbox.project, "model_provider": "ollama"}});
    let typed = json!({"type": "message", "role": "user", "content": [{"text": "We decided to ship glass upright."}]});
    let rollout = sandbox.write("../rollout.jsonl", lines([meta, json!({"type": "response_item", "payload": typed})]));
    let payload = json!({"session_id": "a", "transcript_path": rollout, "cwd": sandbox.project});
    sandbox.feed(&["hook", "session-end", "--agent", "codex"], payload.to_string());
    sandbox.ok(&["sync"]);
    assert_eq!((calls(&sandbox, "").len(), sandbox.status("pending_jobs")), (0, 1));
}
