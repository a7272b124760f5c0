//! Keeping clients apart.

use serde_json::json;

use crate::mcp::call;
use crate::sandbox::{Sandbox, assert_has, assert_lacks};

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
