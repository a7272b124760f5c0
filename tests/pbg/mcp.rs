//! MCP on standard input and output. The official SDK drives every tool in the second tier.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, assert_has, data, lines, texts};

fn replies(sandbox: &Sandbox, input: &str) -> Vec<Value> {
    sandbox.feed(&["mcp"], input).stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The payload, or the error's text.
pub fn call(sandbox: &Sandbox, tool: &str, arguments: Value) -> Result<Value, String> {
    let message =
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}});
    let result = replies(sandbox, &lines([message])).remove(0)["result"].take();
    let text = result["content"][0]["text"].as_str().unwrap();
    if result["isError"] == true { Err(text.to_owned()) } else { Ok(serde_json::from_str(text).unwrap()) }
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
