//! Keeping clients apart.

use serde_json::json;

use crate::mcp::call;
use crate::sandbox::{Sandbox, assert_has, assert_lacks, texts};

const RULE: &str = "Acme deploys only on Tuesdays.";

#[test]
fn a_clients_group_and_pins_reach_its_projects_alone() {
    let mut sandbox = Sandbox::new();
    sandbox.ok(&["scope", "--client", "acme"]);
    sandbox.remember(&["--pin", "--group-id", "acme", RULE]);
    sandbox.remember(&["--pin", "--group-id", "shop", "Prices include tax."]);
    let start = sandbox.start("one");
    assert!(start.contains(RULE) && start.contains("tax"), "{start}");

    sandbox.project = sandbox.checkout("portal", None);
    assert_eq!((sandbox.start("two"), sandbox.recall(&["Tuesdays"])), Default::default());
    assert_has(&sandbox.fails(1, &["scope", "--client", "shop"]), "id of a project");
    assert_eq!(sandbox.json(&["scope", "--client", "acme"])["client"], "acme");
    let start = sandbox.start("three");
    assert!(start.contains(RULE) && !start.contains("tax"), "{start}");

    sandbox.project = sandbox.checkout("acme", None);
    assert_eq!(sandbox.start("four"), "");
}

#[test]
fn confined_tools_reach_no_other_project_by_group_or_by_id() {
    let mut sandbox = Sandbox::new();
    let (id, own) = (
        sandbox.remember(&["--group-id", "other", RULE]),
        call(&sandbox, "add_memory", json!({"episode_body": "Own."})).unwrap(),
    );
    sandbox.configure("[tools]\nconfined = true\n");
    for (tool, arguments) in [
        ("recall", json!({"query": "Tuesdays", "group_ids": ["other"]})),
        ("get_episodes", json!({"group_id": "other"})),
        ("search_memory_facts", json!({"query": "Tuesdays", "group_ids": ["other"]})),
        ("search_nodes", json!({"query": "Tuesdays", "group_ids": ["other"]})),
        ("get_history", json!({"id": id})),
        ("delete_episode", json!({"uuid": id})),
        ("clear_graph", json!({"group_ids": ["other"]})),
        ("add_memory", json!({"episode_body": "Planted.", "group_id": "other"})),
        ("move_memory", json!({"id": own["id"], "group_id": "other"})),
    ] {
        assert_lacks(&call(&sandbox, tool, arguments).expect_err(tool), "Tuesdays");
    }
    for tool in ["list_projects", "get_statistics"] {
        assert_lacks(&call(&sandbox, tool, json!({})).unwrap().to_string(), "\"other\"");
    }
    assert_eq!(sandbox.recall(&["Tuesdays", "--all-groups"]), [RULE]);
    assert!(sandbox.set("CLAUDECODE", "1").recall(&["Tuesdays", "--all-groups"]).is_empty());
    sandbox.fails(1, &["show", &id]);
    sandbox.fails(1, &["scope", "--set", "other"]);
    assert_lacks(&sandbox.run(&["export"]).stdout, "Tuesdays");
}

#[test]
fn a_search_outside_git_leaves_out_the_conversations_of_other_folders() {
    let mut sandbox = Sandbox::new();
    sandbox.project = sandbox.write("../taxes/notes", "").parent().unwrap().to_owned();
    sandbox.talk("talk", &["Is the piano deductible?", "No."]);
    sandbox.end("talk");
    assert_eq!(sandbox.recall(&["piano"]).len(), 1);
    sandbox.project = sandbox.write("../novel/notes", "").parent().unwrap().to_owned();
    assert!(sandbox.recall(&["piano"]).is_empty());
    assert_eq!(call(&sandbox, "recall", json!({"query": "piano"})).unwrap()["results"], json!([]));
    assert_eq!(sandbox.recall(&["piano", "--group-id", "host"]).len(), 1);
}

#[test]
fn an_export_keeps_the_clients() {
    let (old, new) = (Sandbox::new(), Sandbox::new());
    old.ok(&["scope", "--client", "acme"]);
    old.remember(&["--pin", "--group-id", "acme", RULE]);
    let export = old.ok(&["export"]);
    let moved = export.replace(old.home.to_str().unwrap(), new.home.to_str().unwrap());
    new.ok(&["import", new.write("../all.jsonl", moved).to_str().unwrap()]);
    assert_has(&new.start("one"), RULE);
}

#[test]
fn a_corrected_pin_goes_home_wherever_it_is_unpinned() {
    let mut sandbox = Sandbox::new();
    let id = sandbox.remember(&["The warehouse opens at six."]);
    sandbox.ok(&["pin", &id]);
    let new = sandbox.json(&["update", &id, "The warehouse opens at seven."])["id"].take();
    sandbox.project = sandbox.checkout("rival", None);
    assert_eq!(sandbox.json(&["unpin", new.as_str().unwrap()])["group_id"], "shop");
}

#[test]
fn a_change_that_reaches_other_projects_or_none_says_so() {
    let sandbox = Sandbox::new();
    let pin = sandbox.remember(&["--pin", "Server logs are kept 30 days."]);
    let own = sandbox.remember(&["Server logs are kept 90 days."]);
    assert_has(&sandbox.ok(&["conflicts"]), "[pinned]");
    assert_has(&sandbox.run(&["resolve", &own]).stderr, &format!("pbg restore {pin}"));
    let said = sandbox.run(&["pin", &own, "--group-id", "shpo"]).stderr;
    assert_has(&said, "no project is known to read shpo");
    assert_has(&said, "It has left shop");
}

#[test]
fn claude_is_told_of_a_pin_that_reaches_nobody() {
    let sandbox = Sandbox::new();
    sandbox.configure("[tools]\nconfined = false");
    let id = call(&sandbox, "add_memory", json!({"name": "Logs", "episode_body": "Server logs are kept 30 days."}));
    let id = id.map(|_| sandbox.listed("id").remove(0)).unwrap();
    let pin = |group: &str| call(&sandbox, "pin_memory", json!({"id": id, "group_id": group})).unwrap();
    assert!(pin("shop")["notices"].is_null());
    assert_has(&pin("shpo")["notices"].to_string(), "no project is known to read shpo");
}

#[test]
fn a_conversation_is_read_in_parts() {
    let sandbox = Sandbox::new();
    sandbox
        .talk("long", &["Why is the cart slow?", "The cart joins twice.", "And the till?", "The till has no index."]);
    sandbox.end("long");
    let id = sandbox.json(&["log"])["conversations"][0]["id"].take();
    let part = call(&sandbox, "get_history", json!({"id": id, "offset": 1, "limit": 2})).unwrap();
    assert_eq!(texts(&part["passages"], "text"), ["The cart joins twice.", "And the till?"]);
    assert_eq!((&part["more"], &part["text"]), (&json!(1), &json!("")));
    assert_has(call(&sandbox, "get_history", json!({"id": id})).unwrap()["text"].as_str().unwrap(), "no index");
}

#[test]
fn the_reading_tool_calls_nothing_that_writes() {
    let sandbox = Sandbox::new();
    let id = sandbox.remember(&[RULE]);
    let through = |name: &str| call(&sandbox, "read_tool", json!({"name": name, "arguments": {"id": id}}));
    assert_has(&through("get_history").unwrap().to_string(), RULE);
    ["archive_memory", "use_tool", "delete_episode"]
        .iter()
        .for_each(|name| assert_has(&through(name).unwrap_err(), "no reading tool"));
}
