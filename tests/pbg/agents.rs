//! Codex and Gemini CLI, by what was recorded of them. The real programs run in the second tier.

use std::fs;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, assert_has, assert_lacks, counts, data, lines};
use crate::transcripts::turns_of;

const CODEX: &str = "../.codex/sessions/2026/12/26/rollout.jsonl";
const GEMINI: &str = "../.gemini/tmp/shop/chats/session.jsonl";

fn recorded(sandbox: &Sandbox, file: &str) -> String {
    fs::read_to_string(data(file)).unwrap().replace("/home/dev", json!(sandbox.home).to_string().trim_matches('"'))
}

fn with_history() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(CODEX, recorded(&sandbox, "codex/rollout.jsonl"));
    sandbox.write(GEMINI, recorded(&sandbox, "gemini/chat.jsonl"));
    sandbox.write("../.gemini/tmp/shop/logs.json", "[]");
    sandbox
}

fn ingest(sandbox: &Sandbox, more: &[&str]) -> Value {
    sandbox.json(&[&["ingest", "sessions", "--settle-minutes", "0"], more].concat())
}

/// Each turn of the project's newest conversation as `part: text`.
fn turns(sandbox: &Sandbox) -> Vec<String> {
    turns_of(sandbox, sandbox.json(&["log"])["conversations"][0]["id"].as_str().unwrap())
}

#[test]
fn old_transcripts_give_what_was_said_and_nothing_that_was_injected() {
    for (agent, branch, resume) in
        [("codex", json!("labels"), "codex resume "), ("gemini", Value::Null, "gemini --resume ")]
    {
        let sandbox = with_history();
        assert_eq!(counts(&ingest(&sandbox, &["--agent", agent])), [1, 0, 0, 0, 0]);
        assert_eq!(
            turns(&sandbox),
            [
                "prompt: Shrink the parcel labels to fit the printer",
                "reply: The parcel labels now take 20 KB. The barcode font still needs to be embedded.\n\n[tools: \
                 Bash; ran: ./render, touch fonts.cache]",
                "prompt: We decided to print at 203 dpi, because the depot's printers know no other.",
                "reply: Noted.",
            ]
        );
        let entry = sandbox.json(&["log"])["conversations"][0].take();
        assert_eq!((&entry["agent"], &entry["branch"]), (&json!(agent), &branch));
        assert_eq!(entry["resume"], format!("{resume}{}", entry["session"].as_str().unwrap()));
        assert_eq!(
            sandbox.json(&["show", &format!("{agent}-session://{}", entry["session"].as_str().unwrap())])["id"],
            entry["id"]
        );
        assert_has(&sandbox.recall(&["font cache", "--channel", "failed-command"])[0], "touch fonts.cache");
        assert_eq!(counts(&ingest(&sandbox, &[])), [1, 0, 1, 0, 0]);
    }
}

#[test]
fn a_rewound_turn_does_not_stand_and_an_unknown_record_is_counted() {
    let last_prompt = |chat: &str| {
        chat.lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap())
            .rfind(|row| row["type"] == "user")
            .unwrap()
    };
    for (agent, path, file) in [("codex", CODEX, "codex/rollout.jsonl"), ("gemini", GEMINI, "gemini/chat.jsonl")] {
        let sandbox = with_history();
        ingest(&sandbox, &["--agent", agent]);
        let before = recorded(&sandbox, file);
        let rewind = if agent == "codex" {
            json!({"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": 1}})
        } else {
            json!({"$rewindTo": last_prompt(&before)["id"]})
        };
        sandbox.write(path, before + &lines([rewind, json!({"type": "hologram"})]));
        assert_has(&ingest(&sandbox, &["--agent", agent]).to_string(), "of an unknown kind");
        let parts: Vec<_> = turns(&sandbox).iter().map(|turn| turn.split(':').next().unwrap().to_owned()).collect();
        assert_eq!(parts, ["prompt", "reply", "rewound", "rewound"]);
    }
}

#[test]
fn a_format_that_yields_nothing_is_reported() {
    let sandbox = Sandbox::new();
    sandbox.write(
        CODEX,
        lines([
            json!({"type": "session_meta", "payload": {"id": "a", "cwd": "/x"}}),
            json!({"type": "utterance", "payload": {}}),
        ]),
    );
    assert_has(&sandbox.fails(1, &["ingest", "sessions", "--settle-minutes", "0"]), "upgrade pbg");
}

#[test]
fn an_older_chat_of_gemini_is_one_object_and_names_its_project_by_a_hash() {
    use sha2::Digest;
    let sandbox = Sandbox::new();
    let hash: String =
        sha2::Sha256::digest(sandbox.project.to_str().unwrap()).iter().map(|byte| format!("{byte:02x}")).collect();
    let messages = json!([{"id": "1", "type": "user", "content": "Why are labels blank?"}, {"id": "2", "type": "gemini", "content": "They are too large."}]);
    for (session, hash) in [("own", hash.as_str()), ("other", "0123456789abcdef")] {
        let chat = json!({"sessionId": session, "projectHash": hash, "messages": messages});
        sandbox.write(&format!("../.gemini/tmp/{hash}/chats/session-{session}.json"), format!("{chat:#}"));
    }
    assert_eq!(counts(&ingest(&sandbox, &[])), [2, 0, 0, 0, 0]);
    assert_eq!(sandbox.listed("group_id"), ["gemini-01234567", "shop"]);
    assert_eq!(turns(&sandbox), ["prompt: Why are labels blank?", "reply: They are too large."]);
}

#[test]
fn each_agent_is_answered_in_its_own_dialect() {
    let sandbox = with_history();
    ingest(&sandbox, &["--agent", "codex"]);
    let error = "error: cannot open the font cache: no such file";
    let hook = |agent: &str, session: &str, response: Value| {
        let payload = json!({
            "session_id": session,
            "cwd": sandbox.project,
            "tool_input": {"command": "./render"},
            "tool_response": response,
        });
        serde_json::from_str::<Value>(
            &sandbox.feed(&["hook", "tool-failure", "--agent", agent], payload.to_string()).stdout,
        )
        .unwrap_or_default()
    };
    let failed = json!({"llmContent": format!("Output: {error}\nExit Code: 2\nProcess Group PGID: 7")});
    for (agent, response, name) in [("codex", json!(error), "PostToolUse"), ("gemini", failed, "AfterTool")] {
        let output = hook(agent, agent, response)["hookSpecificOutput"].take();
        assert_eq!(output["hookEventName"], name);
        assert_has(output["additionalContext"].as_str().unwrap(), "touch fonts.cache");
    }
    assert_eq!(
        hook("gemini", "passed", json!({"llmContent": format!("Output: {error}\nProcess Group PGID: 7")})),
        Value::Null
    );
    assert!(!sandbox.pbg_home().join("logs/failures.log").exists());
}

#[test]
fn a_command_in_an_agents_shell_is_that_agents_word() {
    let mut sandbox = Sandbox::new();
    let id = sandbox.set("CODEX_THREAD_ID", "t1").remember(&["Labels print at 203 dpi."]);
    let shown = sandbox.json(&["show", &id]);
    assert_eq!(shown["trust"], "agent");
    assert_has(shown["source"].as_str().unwrap(), "codex-conversation://t1 [add_memory");
}

#[test]
fn setting_up_disturbs_nothing_and_is_undone() {
    let sandbox = Sandbox::new();
    let own_hook = "{\n  \"hooks\": {\n    \"Stop\": [\n      {\"hooks\": [{\"type\": \"command\", \"command\": \
        \"chime\"}]}\n    ]\n  }\n}\n";
    let files = [
        ("../.codex/config.toml", "# Mine.\nmodel = \"o\"\n\n[mcp_servers.docs]\ncommand = \"docs\" # Keep.\n"),
        ("../.codex/hooks.json", own_hook),
        ("../.gemini/settings.json", "\u{feff}{\r\n\t// Mine.\r\n\t\"mcpServers\": {\r\n\t\t// Off.\r\n\t}\r\n}\r\n"),
    ];
    let paths = files.map(|(path, text)| sandbox.write(path, text));
    let read = || paths.clone().map(|path| fs::read_to_string(path).unwrap());
    sandbox.ok(&["setup", "--yes"]);
    let once = read();
    once.iter().for_each(|text| assert_has(text, env!("CARGO_BIN_EXE_pbg")));
    sandbox.ok(&["setup", "--yes", "--agent", "codex"]);
    sandbox.ok(&["setup", "--yes", "--agent", "gemini"]);
    assert_eq!(read(), once);
    assert_has(&sandbox.run(&["doctor"]).stdout, "/hooks");

    sandbox.ok(&["uninstall", "--agent", "gemini"]);
    assert_eq!(read(), [&once[0], &once[1], files[2].1]);
    sandbox.ok(&["uninstall"]);
    assert_eq!(read(), files.map(|(_, text)| text));
    assert_lacks(&sandbox.run(&["doctor"]).stdout, "/hooks");
}

#[test]
fn settings_that_cannot_be_read_are_left_alone() {
    let sandbox = Sandbox::new();
    for (agent, path, text) in [
        ("gemini", "../.gemini/settings.json", "{\"hooks\": ["),
        ("gemini", "../.gemini/settings.json", "{\"hooks\": 3}"),
        ("codex", "../.codex/config.toml", "a = "),
    ] {
        let path = sandbox.write(path, text);
        assert_has(&sandbox.fails(1, &["setup", "--yes", "--agent", agent]), "left as it is");
        assert_eq!(fs::read_to_string(path).unwrap(), text);
    }
    assert!(!sandbox.home.join(".codex/hooks.json").exists());
}

#[test]
fn one_broken_file_does_not_keep_pbg_in_the_other_agent() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["setup", "--yes", "--agent", "codex", "--agent", "gemini"]);
    sandbox.write(
        "../.gemini/trustedFolders.json",
        json!({sandbox.project.to_str().unwrap(): "DO_NOT_TRUST"}).to_string(),
    );
    assert_has(&sandbox.run(&["doctor"]).stdout, "not trusted");
    sandbox.write("../.codex/config.toml", "oops");
    assert_has(&sandbox.fails(1, &["uninstall"]), "config.toml is not TOML");
    assert!(!sandbox.home.join(".gemini/settings.json").exists());
}

#[test]
fn what_a_script_of_codex_did_and_what_its_subagent_answered_are_kept() {
    let sandbox = Sandbox::new();
    let item = |payload: Value| json!({"type": "response_item", "payload": payload});
    let done = |item: Value| json!({"type": "event_msg", "payload": {"type": "item_completed", "item": item}});
    let said = |role: &str, text: &str| item(json!({"type": "message", "role": role, "content": [{"text": text}]}));
    sandbox.write(CODEX, lines([
        json!({"type": "session_meta", "payload": {"id": "a", "cwd": sandbox.project}}),
        item(json!({"type": "additional_tools"})),
        said("user", "Shrink the labels"),
        item(json!({"type": "agent_message", "content": [{"text": "Message Type: FINAL_ANSWER\nPayload:\nFonts are large."}]})),
        item(json!({"type": "custom_tool_call", "name": "exec", "call_id": "c", "input": "await tools.exec_command()"})),
        done(json!({"type": "CommandExecution", "id": "exec-1", "command": ["bash", "-lc", "./render"], "exit_code": 0})),
        done(json!({"type": "FileChange", "id": "exec-2", "changes": {"src/label.py": {}}})),
        said("assistant", "They fit."),
    ]));
    assert_lacks(&ingest(&sandbox, &[]).to_string(), "unknown");
    assert_eq!(
        turns(&sandbox),
        [
            "prompt: Shrink the labels",
            "report: Fonts are large.",
            "reply: They fit.\n\n[tools: Bash, Edit; files: src/label.py; ran: ./render]"
        ]
    );
}

#[test]
fn gemini_keeps_a_prompt_that_only_looks_like_the_clients() {
    let sandbox = Sandbox::new();
    let kept = ["/review We cache labels in Redis.", "System: Ubuntu. Use podman.", "? why so slow"];
    let prompts = kept.iter().chain(&["/model pro", "System: Potential loop detected. Details"]);
    let rows = prompts.map(|text| json!({"id": text, "type": "user", "content": text}));
    sandbox.write("../.gemini/tmp/shop/.project_root", sandbox.project.to_str().unwrap());
    sandbox.write(GEMINI, lines([json!({"sessionId": "s", "projectHash": "h"})].into_iter().chain(rows)));
    ingest(&sandbox, &[]);
    assert_eq!(turns(&sandbox), kept.map(|text| format!("prompt: {text}")));
}
