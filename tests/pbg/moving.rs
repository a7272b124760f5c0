//! Taking everything to a new machine.

use std::fs;

use serde_json::json;

use crate::sandbox::{Sandbox, assert_has};

#[test]
fn projects_settings_and_pauses_arrive_in_other_folders() {
    let (mut old, mut new) = (Sandbox::new(), Sandbox::new());
    old.configure("[llm]\ndaily_calls = 7\n");
    let options = json!({"pluginConfigs": {"pb-graphiti@pb-graphiti": {"options": {"imap_host": "mail.example"}}}});
    old.write("../.claude/settings.json", options.to_string());
    old.write("../.pb-graphiti/env", "IMAP_PASSWORD=hunter2\n");
    old.remember(&["Payouts run on Fridays."]);
    old.ok(&["pause", "--project"]);
    for (folder, origin) in [("code/site", Some("git@example.com:acme/site")), ("code/tool", None), ("lost", None)] {
        old.project = old.checkout(folder, origin);
        old.ok(&["scope"]);
    }
    let (file, said) = (old.project.join("memory.pbg"), old.run(&["pack"]).stderr);
    assert_has(&said, "only --encrypt takes it along");
    assert_has(&old.fails(2, &["pack"]), "there already");

    let places = [("elsewhere/web", Some("https://example.com/acme/site"), "site\n"), ("src/tool", None, "tool\n")];
    let places = places.map(|(folder, origin, id)| (new.checkout(folder, origin), id));
    let unpacked = new.json(&["unpack", file.to_str().unwrap(), "--map", "~/code=~/src"]);
    assert_eq!(unpacked["not_found"], json!([{"group_id": "lost", "folder": new.home.join("lost")}]));
    assert_eq!(new.recall(&["payouts"]), ["Payouts run on Fridays."]);
    let status = new.json(&["status"]);
    assert_eq!((&status["paused"], &status["llm"]["daily_calls"]), (&json!(["shop"]), &json!(7)));
    assert_has(&fs::read_to_string(new.pbg_home().join("config.toml")).unwrap(), "mail.example");
    assert!(new.files_holding("hunter2").is_empty());
    for (folder, id) in places {
        new.project = folder;
        assert_eq!(new.ok(&["scope"]), id);
    }
}

#[test]
fn a_store_is_replaced_only_by_a_whole_pack_and_after_asking() {
    let (old, new) = (Sandbox::new(), Sandbox::new());
    old.remember(&["Payouts run on Fridays."]);
    old.ok(&["pack"]);
    new.remember(&["Refunds run on Mondays."]);
    let whole = fs::read(old.project.join("memory.pbg")).unwrap();
    new.write("cut.pbg", &whole[..whole.len() / 2]);
    new.write("whole.pbg", &whole);
    assert_has(&new.fails(1, &["unpack", "cut.pbg", "--yes"]), "give the whole file");
    new.fails(1, &["unpack", "whole.pbg"]);
    assert_eq!(new.recall(&["run"]), ["Refunds run on Mondays."]);
    let previous = new.json(&["unpack", "whole.pbg", "--yes"])["previous"].clone();
    assert_eq!(new.recall(&["run"]), ["Payouts run on Fridays."]);
    new.ok(&["restore", previous.as_str().unwrap(), "--yes"]);
    assert_eq!(new.recall(&["run"]), ["Refunds run on Mondays."]);
}
