//! What Claude cannot do under the default settings, in its tools or in its shell.

use serde_json::json;

use crate::mcp::call;
use crate::sandbox::{Sandbox, assert_has, assert_lacks};

const THEIRS: &str = "Marlow Toys renews its lease in June.";

#[test]
fn no_command_of_claudes_reads_or_changes_another_project() {
    let mut sandbox = Sandbox::new();
    let id = sandbox.remember(&[THEIRS, "--group-id", "toys"]);
    let backup = sandbox.json(&["backup"])["path"].take();
    sandbox.write("docs/a.md", "Some words.");
    sandbox.write("client.jsonl", r#"{"record":"client","project":"shop","client":"toys"}"#);
    let before = sandbox.ok(&["export"]);
    sandbox.set("CLAUDECODE", "1");
    for line in [
        "show ID",
        "why ID",
        "forget ID --yes",
        "update ID Wrong",
        "list --group-id toys",
        "export --group-id toys",
        "erase --group-id toys --yes",
        "erase --matching Marlow --dry-run",
        "wipe-channel manual --group-id toys --yes",
        "remember Wrong --group-id toys",
        "link Marlow owes Money --group-id toys",
        "ingest folder docs --group-id toys",
        "import client.jsonl",
        "snapshot --group-id toys list",
        "pause --group-id toys",
        "scope --client toys",
        "backup --to copies",
        "restore BACKUP --yes",
    ] {
        let args: Vec<_> =
            line.split(' ').map(|word| word.replace("ID", &id).replace("BACKUP", backup.as_str().unwrap())).collect();
        let refusal = sandbox.fails(1, &args.iter().map(String::as_str).collect::<Vec<_>>());
        assert_lacks(&refusal, "lease");
    }
    for args in
        [&["recall", "Marlow", "--all-groups"][..], &["export"], &["status"], &["verify", "--repair"], &["backup"]]
    {
        assert_lacks(&sandbox.ok(args), "lease");
    }
    sandbox.variables.remove("CLAUDECODE");
    assert_eq!(sandbox.ok(&["export"]), before);
    assert_eq!(sandbox.recall(&["lease", "--group-id", "toys"]), [THEIRS]);
}

#[test]
fn changing_to_another_projects_folder_does_not_move_the_fence() {
    let mut sandbox = Sandbox::new();
    sandbox.talk("a", &["Tidy the basket page", "It is tidy."]);
    sandbox.end("a");
    sandbox.project = sandbox.checkout("toys", None);
    sandbox.remember(&[THEIRS]);
    sandbox.set("CLAUDECODE", "1").set("CLAUDE_CODE_SESSION_ID", "a");
    assert_has(&sandbox.fails(1, &["recall", "lease"]), "belongs to shop");
}

#[test]
fn claude_removes_its_own_notes_and_not_the_users_even_when_it_is_not_confined() {
    for settings in ["", "[tools]\nconfined = false"] {
        let mut sandbox = Sandbox::new();
        sandbox.configure(settings);
        let users = sandbox.remember(&["Invoices are rounded per line."]);
        assert_has(&call(&sandbox, "delete_episode", json!({"uuid": users})).unwrap_err(), "user's note");
        assert_has(&call(&sandbox, "clear_graph", json!({"group_ids": "shop"})).unwrap_err(), "user's note");
        let own = sandbox.set("CLAUDECODE", "1").remember(&["The sitemap job takes nine minutes."]);
        for args in [
            ["wipe-channel", "--channel", "manual"],
            ["erase", "--group-id", "shop"],
            ["erase", "--matching", "rounded"],
        ] {
            sandbox.fails(1, &[&args[..], &["--yes"]].concat());
        }
        sandbox.ok(&["forget", &own, "--yes"]);
        assert_eq!(sandbox.listed("id"), [users]);
    }
}

#[test]
fn claude_can_neither_lift_a_pause_nor_crowd_out_a_pin() {
    let mut sandbox = Sandbox::new();
    sandbox.configure("[recall]\npins = 2");
    sandbox.remember(&["--pin", "Never truncate the orders table.", "--at", "2026-01-01"]);
    sandbox.set("CLAUDECODE", "1");
    for text in ["Tabs are wide.", "Ports are odd.", "Logs are long."] {
        sandbox.remember(&["--pin", text]);
    }
    assert_has(&sandbox.start("a"), "orders table");
    sandbox.ok(&["pause"]);
    assert_has(&sandbox.fails(1, &["resume"]), "only the user");
}

#[test]
fn claude_gets_no_server_and_no_token() {
    let mut sandbox = Sandbox::new();
    sandbox.set("CLAUDECODE", "1");
    assert_has(&sandbox.fails(1, &["serve", "--port", "0"]), "only the user");
    assert_has(&sandbox.fails(1, &["dashboard", "--port", "0", "--no-open"]), "only the user");
}
