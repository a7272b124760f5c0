//! MCP on standard input and output. The official SDK drives every tool in the second tier.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, assert_has, data, lines, texts};

fn replies(sandbox: &Sandbox, input: &str) -> Vec<Value> {
    sandbox.feed(&["mcp"], input).stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The payload, or the error's text.
pub fn call(sandbox: &Sandbox, tool: &str, mut arguments: Value) -> Result<Value, String> {
    if tool == "recall" {
        arguments["format"] = "json".into();
    }
    text_of(sandbox, tool, arguments).map(|text| serde_json::from_str(&text).unwrap())
}

pub fn text_of(sandbox: &Sandbox, tool: &str, arguments: Value) -> Result<String, String> {
    let message =
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}});
    let result = replies(sandbox, &lines([message])).remove(0)["result"].take();
    let text = result["content"][0]["text"].as_str().unwrap();
    if result["isError"] == true { Err(text.to_owned()) } else { Ok(text.to_owned()) }
}

#[test]
fn the_recorded_client_is_answered_and_rubbish_does_not_end_the_server() {
    let recorded = std::fs::read_to_string(data("claude-code/mcp/client-messages.jsonl")).unwrap();
    let replies = replies(&Sandbox::new(), &format!("{{\n[]\n\n{recorded}"));
    assert_eq!(
        replies.iter().take(3).map(|reply| reply["error"]["code"].clone()).collect::<Vec<_>>(),
        [-32700, -32600, -32601]
    );
    assert_eq!(replies[3]["result"]["protocolVersion"], "2025-11-25");
    let destructive = replies[4]["result"]["tools"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|tool| tool["annotations"]["destructiveHint"] == true);
    assert_eq!(texts(&destructive.cloned().collect(), "name"), ["delete_episode", "delete_entity_edge", "clear_graph"]);
    assert_eq!(replies[5]["result"]["isError"], true);
}

#[test]
fn tools_default_to_the_project_and_answer_without_extraction() {
    let sandbox = Sandbox::new();
    sandbox.remember(&["Klarna is used elsewhere", "--group-id", "other"]);
    let added =
        call(&sandbox, "add_memory", json!({"name": "psp", "episode_body": "Klarna refunds take a week"})).unwrap();
    assert_eq!(added["group_id"], "shop");
    for (tool, list, field) in [
        ("recall", "results", "text"),
        ("search_nodes", "nodes", "summary"),
        ("search_memory_facts", "facts", "fact"),
        ("get_episodes", "episodes", "content"),
    ] {
        assert_eq!(
            texts(&call(&sandbox, tool, json!({"query": "Klarna", "group_ids": []})).unwrap()[list], field),
            ["Klarna refunds take a week"]
        );
    }
    assert_eq!(sandbox.json(&["show", added["uuid"].as_str().unwrap()])["trust"], "agent");
    call(&sandbox, "delete_episode", json!({"uuid": added["uuid"]})).unwrap();
    assert_has(&call(&sandbox, "delete_episode", json!({"uuid": added["uuid"]})).unwrap_err(), "no memory");
}

#[test]
fn risky_calls_are_refused() {
    let sandbox = Sandbox::new();
    for (tool, arguments, cause) in [
        ("clear_graph", json!({}), "name the groups"),
        ("use_tool", json!({"name": "clear_graph", "arguments": {"group_ids": ["shop"]}}), "directly"),
        ("add_memory", json!({"episode_body": "x", "group_id": "a.b"}), "not a group id"),
        (
            "add_memory",
            json!({"episode_body": "x", "group_id": "initial_ingest", "source_description": "mid:1@x"}),
            "cannot be pinned",
        ),
        ("add_to_profile", json!({"section": "skills", "text": "Rust", "user_confirmed": false}), "user's word"),
    ] {
        assert_has(&call(&sandbox, tool, arguments).unwrap_err(), cause);
    }
    assert_eq!(sandbox.status("episodes"), 0);
}

fn with_a_change_of_mind() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.talk_at("late", "2026-03-09T10:00:00Z", &["Queues again", "Beanstalkd now carries the export queue."]);
    let turns =
        ["Pick a broker", "RabbitMQ would suit the export queue.", "no, nobody here can run that", "Understood."];
    sandbox.talk_at("early", "2026-03-02T10:00:00Z", &turns);
    ["late", "early"].iter().for_each(|session| sandbox.end(session));
    sandbox
}

#[test]
fn recall_gives_lines_in_order_of_time_with_what_the_user_said_next() {
    let sandbox = with_a_change_of_mind();
    let text = text_of(&sandbox, "recall", json!({"query": "Beanstalkd export queue"})).unwrap();
    assert!(text.find("RabbitMQ").unwrap() < text.find("Beanstalkd").unwrap(), "{text}");
    let text = text_of(&sandbox, "recall", json!({"query": "RabbitMQ", "limit": 1})).unwrap();
    let turn = "(2026-03-02, claude-session://early) assistant: RabbitMQ would suit the export queue.";
    assert!(text.ends_with(&format!("{turn}\n  The user then said: no, nobody here can run that")), "{text}");
}

#[test]
fn recall_keeps_to_its_room_and_says_when_nothing_matches() {
    let sandbox = Sandbox::new();
    sandbox.import((0..30).map(|nth| json!({"episode_body": format!("Label printer {nth} {}", "jams. ".repeat(44))})));
    let recall = |query: &str| text_of(&sandbox, "recall", json!({"query": query})).unwrap();
    assert!((2500..=3000).contains(&recall("label printer").len()));
    assert_eq!(recall("Kubernetes ingress"), "Nothing in the memory matches.");
    let weak = recall("which Kubernetes ingress does the Postgres label use");
    assert!(weak.starts_with("Nothing in the memory matches well.") && weak.lines().count() == 4, "{weak}");
}

#[test]
fn reading_around_a_turn_or_a_distilled_memory_gives_its_exchange() {
    let sandbox = with_a_change_of_mind();
    let turn = sandbox.json(&["recall", "RabbitMQ"])["results"][0]["id"].take();
    let text = text_of(&sandbox, "read_around", json!({"id": turn, "before": 1, "after": 1})).unwrap();
    let said: Vec<_> = text.lines().map(|line| line.split_once(") ").unwrap().1).collect();
    assert_eq!(
        said,
        [
            "user: Pick a broker",
            "assistant: RabbitMQ would suit the export queue.",
            "user: no, nobody here can run that"
        ]
    );

    sandbox.talk("a", &["We decided to round tax per line for the ledger.", "The invoices add up now."]);
    sandbox.end("a");
    let memory = sandbox.json(&["list", "--category", "decision"])["episodes"][0]["id"].take();
    assert_has(
        &text_of(&sandbox, "read_around", json!({"id": memory})).unwrap(),
        "assistant: The invoices add up now.",
    );
}
