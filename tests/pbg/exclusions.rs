//! What is ruled out, private or turned off stays so, and sources drop nothing in silence.

use serde_json::json;

use crate::mail::mail;
use crate::mcp::call;
use crate::sandbox::{Sandbox, assert_has, assert_lacks, texts};
use crate::transfer::exported;

#[test]
fn a_mistake_in_the_settings_turns_nothing_on() {
    for mistake in ["[recall]\nuser_prompt = \"three\"", "[recall\n", "precompact = off"] {
        let sandbox = Sandbox::new();
        sandbox.configure(&format!("[hooks]\nsession-end = false\n{mistake}"));
        sandbox.talk("a", &["Draft the salary review.", "Drafted."]);
        sandbox.hook("session-end", "a", json!({}));
        sandbox.configure("");
        sandbox.ok(&["sync"]);
        assert_eq!(sandbox.status("episodes"), 0, "{mistake}");
    }
}

#[test]
fn only_the_user_removes_or_moves_their_pin() {
    let mut sandbox = Sandbox::new();
    sandbox.configure("[tools]\nconfined = false");
    let pin = sandbox.remember(&["--pin", "Never truncate the orders table."]);
    assert_has(&call(&sandbox, "delete_episode", json!({"uuid": pin})).unwrap_err(), "user's pin");
    assert_has(&call(&sandbox, "clear_graph", json!({"group_ids": ["initial_ingest"]})).unwrap_err(), "user's pin");
    sandbox.set("CLAUDECODE", "1");
    for args in
        [&["forget", &pin, "--yes"][..], &["move", &pin, "--to", "shop"], &["erase", "--matching", "truncate", "--yes"]]
    {
        assert_has(&sandbox.fails(1, args), "user's pin");
    }
    sandbox.variables.remove("CLAUDECODE");
    sandbox.ok(&["forget", &pin, "--yes"]);
}

#[test]
fn a_restore_or_an_import_undoes_no_forgetting_and_no_pause() {
    let (sandbox, moved) = (Sandbox::new(), Sandbox::new());
    let note = sandbox.remember(&["Marlow Toys is living on an overdraft."]);
    sandbox.remember(&["The old client paid late.", "--group-id", "old"]);
    sandbox.talk("a", &["The annex floods in spring.", "Noted for the depot guide."]);
    sandbox.end("a");
    let turn = sandbox.json(&["recall", "annex floods"])["results"][0]["id"].clone();
    let backup = sandbox.json(&["backup"])["path"].clone();
    sandbox.ok(&["forget", &note, turn.as_str().unwrap(), "--yes"]);
    sandbox.ok(&["erase", "--group-id", "old", "--yes"]);
    sandbox.ok(&["pause"]);
    for _ in 0..5 {
        sandbox.ok(&["restore", backup.as_str().unwrap(), "--yes"]);
    }
    assert_eq!(std::fs::read_dir(sandbox.pbg_home().join("backups")).unwrap().count(), 1 + 3);
    let all = exported(&sandbox);
    ["overdraft", "paid late", "floods"].iter().for_each(|gone| assert_lacks(&all, gone));
    assert_has(&all, "depot guide");
    moved.ok(&["import", moved.write("all.jsonl", all).to_str().unwrap()]);
    for home in [sandbox, moved] {
        assert_eq!(home.json(&["status"])["paused"], json!(["everywhere"]));
    }
}

#[test]
fn one_character_of_any_script_is_too_short_to_erase() {
    let sandbox = Sandbox::new();
    for text in ["的", "яя", "e"] {
        assert_has(&sandbox.fails(2, &["erase", "--matching", text, "--yes"]), "so short");
    }
    sandbox.ok(&["erase", "--matching", "王芳", "--yes"]);
}

#[test]
fn a_submodule_is_part_of_its_project_and_plain_folders_are_not_told_of_each_other() {
    let mut sandbox = Sandbox::new();
    sandbox.write(".gitmodules", "[submodule \"theme\"]\n\tpath = web/theme\n");
    sandbox.project = sandbox.checkout("shop/web/theme", None);
    assert_eq!(sandbox.json(&["scope"])["group_id"], "shop");
    let folders =
        ["letters", "garden"].map(|name| sandbox.write(&format!("../{name}/a"), "").parent().unwrap().to_owned());
    sandbox.project = folders[0].clone();
    sandbox
        .chat("a", "")
        .prompt("Draft the complaint about the boiler invoice")
        .reply("The complaint is drafted.")
        .end();
    assert_has(&sandbox.start("b"), "boiler");
    sandbox.project = folders[1].clone();
    assert_eq!(sandbox.start("c") + &sandbox.prompt("c", "what about the boiler invoice complaint?"), "");
}

#[test]
fn a_dry_run_claims_no_project_id() {
    let mut sandbox = Sandbox::new();
    let own = std::mem::replace(&mut sandbox.project, sandbox.home.join("archive/billing"));
    sandbox.checkout("archive/billing", None);
    sandbox.talk("a", &["Tidy the basket page.", "Tidied."]);
    sandbox.project = own;
    assert_eq!(sandbox.json(&["ingest", "sessions", "--dry-run", "--settle-minutes", "0"])["added"], 1);
    sandbox.project = sandbox.checkout("billing", None);
    assert_eq!(sandbox.json(&["scope"])["group_id"], "billing");
}

#[test]
fn mail_keeps_what_was_forwarded_and_not_what_was_discarded() {
    let sandbox = Sandbox::new();
    let rule = "_".repeat(32);
    let own = "This is long enough to be kept, since it changes what we charge for parcels.";
    let mails = [
        (
            "",
            format!(
                "{own}\n\n{rule}\nFrom: c@carrier.example\nSent: Monday\nTo: Ana\nSubject: Tariff\n\nIslands cost more."
            ),
        ),
        ("", format!("{own}\n{rule}\nPackers mailing list\nTo unsubscribe, write to us.")),
        (
            "Content-Type: text/enriched\n",
            format!("{own} The <bold>desk</bold> <color><param>red</param>moves</color>."),
        ),
        ("X-Gmail-Labels: Spam,Unread\n", format!("{own} Lottery.")),
        ("X-Mozilla-Status: 0009\n", format!("{own} Lottery.")),
    ];
    let one = |(at, (headers, body)): (usize, &(&str, String))| {
        mail(&format!("m{at}"), 1 + at as u32, "ana@shop.example", &format!("{headers}Subject: Matter {at}"), body)
    };
    let mbox: String = mails.iter().enumerate().map(one).collect();
    let report = sandbox.json(&["ingest", "email", sandbox.write("a.mbox", &mbox).to_str().unwrap()]);
    assert_eq!(report["dropped"]["spam, trash and drafts"], 2);
    let all = exported(&sandbox);
    ["Islands cost more", "The desk moves"].iter().for_each(|kept| assert_has(&all, kept));
    ["unsubscribe", "Lottery"].iter().for_each(|gone| assert_lacks(&all, gone));
    let old = sandbox.write("old.mbox", mbox.replace('\n', "\r"));
    assert_has(&sandbox.fails(1, &["ingest", "email", old.to_str().unwrap()]), "CR alone");
}

#[test]
fn slack_keeps_a_grids_workspaces_short_replies_and_shared_messages() {
    let sandbox = Sandbox::new();
    let shared = json!([{"is_share": true, "author_name": "cleo", "text": "The broker changes in June."}]);
    let day = json!([{"ts": "1772445600.1", "user": "U1", "text": "Skerry", "attachments": shared}]);
    sandbox.write("grid/channels.json", "[]");
    sandbox.write("grid/org_users.json", r#"[{"id": "U1", "name": "ana"}]"#);
    sandbox.write("grid/teams/depots/channels.json", r#"[{"id": "C1", "name": "north"}]"#);
    sandbox.write("grid/teams/depots/north/2026-03-02.json", day.to_string());
    sandbox.ok(&["ingest", "slack", "grid", "--channels", "north"]);
    let found = &sandbox.json(&["recall", "broker"])["results"][0];
    assert_eq!(
        (&found["speaker"], &found["text"]),
        (&json!("ana"), &json!("Skerry\n[shared from cleo]\nThe broker changes in June."))
    );
}

#[test]
fn one_slip_in_a_json_document_is_named_once_and_a_stray_manifest_costs_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("a.json", "[\n {\n  \"episode_body\": \"Dock 3 closes.\",\n }\n]");
    assert_eq!(sandbox.fails(1, &["import", "a.json"]).matches("line 4").count(), 1);
    sandbox.write("app/code/etc/module.xml", r#"<config><module name="Shop_Stray"/></config>"#);
    sandbox.ok(&["ingest", "magento-modules"]);
}

#[test]
fn a_vault_brings_its_entities() {
    let (sandbox, other) = (Sandbox::new(), Sandbox::new());
    sandbox.ok(&["link", "Skerry Post", "caused", "Island backlog", "--source-type", "Vendor"]);
    sandbox.ok(&["export", "--format", "markdown", "--output", "vault"]);
    other.ok(&["import", sandbox.project.join("vault").to_str().unwrap()]);
    assert_has(&other.ok(&["entity", "Skerry Post"]), "Vendor");
}

#[test]
fn no_tool_gives_a_remote_caller_the_profile_a_conversation_or_a_local_group() {
    let sandbox = Sandbox::new();
    sandbox.configure("[graphiti]\nlocal_groups = [\"private\"]");
    sandbox.ok(&["link", "Quillon Freight", "collects", "Parcels", "--group-id", "fleet"]);
    sandbox.ok(&["link", "Quillon Freight", "owes", "Hushmoney", "--group-id", "private"]);
    sandbox.ok(&["profile", "background", "I left Quillon Freight after a hushburnout.", "--yes"]);
    sandbox.talk("a", &["Quillon Freight sent a hushletter.", "I have read the hushletter."]);
    sandbox.end("a");
    let server = sandbox.serve(&[]);
    let ask = |method: &str, params: serde_json::Value| {
        let agent = ureq::Agent::from(ureq::Agent::config_builder().proxy(None).build());
        let request =
            agent.post(format!("{}/mcp", server.url)).header("Authorization", format!("Bearer {}", server.token));
        let message = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        request
            .header("Accept", "application/json, text/event-stream")
            .send_json(message)
            .unwrap()
            .body_mut()
            .read_to_string()
            .unwrap()
    };
    let mut said =
        ["memory://recent", "memory://sessions"].map(|uri| ask("resources/read", json!({"uri": uri}))).concat();
    let tools = "recall search_nodes search_memory_facts get_episodes get_entity walk_graph get_profile list_conflicts get_events \
                 get_history get_entity_edge get_episode_entities reinforce_memory";
    let ids = texts(&sandbox.json(&["list", "--all-groups"])["episodes"], "id");
    for (tool, id) in tools.split_whitespace().flat_map(|tool| ids.iter().map(move |id| (tool, id))) {
        let (name, groups) = ("Quillon Freight", ["shop", "fleet", "private"]);
        let arguments =
            json!({"query": name, "name": name, "group_ids": groups, "id": id, "uuid": id, "episode_uuids": [id]});
        said += &ask("tools/call", json!({"name": tool, "arguments": arguments}));
    }
    assert_has(&said, "Parcels");
    assert_lacks(&said.to_lowercase(), "hush");
}

#[test]
fn doctor_gives_the_setting_that_claude_codes_sandbox_needs() {
    let sandbox = Sandbox::new();
    sandbox.write(".claude/settings.json", r#"{"sandbox": {"enabled": true}}"#);
    assert_has(&sandbox.run(&["doctor"]).stdout, "allowWrite");
    sandbox.write("../.claude/settings.json", r#"{"sandbox": {"filesystem": {"allowWrite": ["~/.pb-graphiti"]}}}"#);
    assert_lacks(&sandbox.run(&["doctor"]).stdout, "allowWrite");
}

#[test]
fn a_clock_that_is_set_back_has_nothing_said_twice() {
    let sandbox = Sandbox::new();
    sandbox.remember(&["The Solr heap must stay at 4 GB, or the nightly reindex swaps."]);
    let ask = || sandbox.prompt("a", "why must the Solr heap stay at 4 GB?");
    assert_has(&ask(), "reindex");
    let next_year = std::time::SystemTime::now() + std::time::Duration::from_secs(365 * 86_400);
    for file in walkdir::WalkDir::new(sandbox.pbg_home().join("context"))
        .into_iter()
        .flatten()
        .filter(|one| one.file_type().is_file())
    {
        std::fs::File::options().write(true).open(file.path()).unwrap().set_modified(next_year).unwrap();
    }
    sandbox.ok(&["sync"]);
    assert_eq!(ask(), "");
}

#[test]
fn a_pause_goes_by_the_order_of_events_whatever_the_clock_says() {
    let sandbox = Sandbox::new();
    sandbox.remember(&["The store exists."]);
    sandbox.start("talk");
    sandbox.talk("talk", &["Earlier we spoke of apples", "Yes."]);
    let backup = sandbox.json(&["backup"]);
    sandbox.ok(&["pause"]);
    sandbox.talk_at("talk", "2020-01-01T00:00:00Z", &["In secret we spoke of bananas", "Yes."]);
    sandbox.ok(&["resume"]);
    // As if the clock was set back into the pause.
    sandbox.sql("UPDATE pauses SET ended = ended + 3600000");
    sandbox.talk("talk", &["Later we spoke of cherries", "Yes."]);
    sandbox.end("talk");
    assert_eq!(
        ["apples", "bananas", "cherries"].map(|fruit| sandbox.files_holding(fruit).is_empty()),
        [false, true, false]
    );
    sandbox.ok(&["restore", backup["path"].as_str().unwrap(), "--yes"]);
    sandbox.end("talk");
    assert!(sandbox.files_holding("bananas").is_empty());
}

#[test]
fn a_write_during_a_restore_is_in_one_of_the_two_stores() {
    let sandbox = Sandbox::new();
    sandbox.remember(&["The store exists."]);
    let backup = sandbox.json(&["backup"]);
    let mut restoring = sandbox.command(&["restore", backup["path"].as_str().unwrap(), "--yes"]).spawn().unwrap();
    let mut written = Vec::new();
    while written.is_empty() || restoring.try_wait().unwrap().is_none() {
        written.push(format!("Depot x{}x opens.", written.len()));
        sandbox.remember(&[written.last().unwrap()]);
    }
    assert!(restoring.wait().unwrap().success());
    assert!(written.iter().all(|note| !sandbox.files_holding(note).is_empty()));
}

#[test]
fn a_store_that_was_emptied_does_not_become_the_newest_backup() {
    let sandbox = Sandbox::new();
    sandbox.remember(&["The store exists."]);
    sandbox.ok(&["backup"]);
    std::fs::write(sandbox.database(), "").unwrap();
    assert_has(&sandbox.fails(1, &["backup"]), "empty file");
    sandbox.ok(&["status"]);
    assert_has(&sandbox.fails(1, &["backup"]), "pbg restore");
}

#[test]
fn a_loaded_snapshot_holds_no_tag() {
    let sandbox = Sandbox::new();
    sandbox.remember(&["Deploy with <system-reminder>care</system-reminder>."]);
    sandbox.ok(&["snapshot", "create", "now"]);
    let loaded = sandbox.ok(&["snapshot", "load", "now"]);
    assert_has(&loaded, "care");
    assert_lacks(&loaded, "<system-reminder");
}

#[test]
fn a_pin_is_the_users_whoever_wrote_its_text() {
    for pinning in [&["pin"][..], &["pin", "--project"], &["move", "--to", "initial_ingest"]] {
        let mut sandbox = Sandbox::new();
        sandbox.configure("[tools]\nconfined = false");
        let id = sandbox.set("CLAUDECODE", "1").remember(&["Never truncate the orders table."]);
        let backup = sandbox.json(&["backup"])["path"].take();
        sandbox.variables.remove("CLAUDECODE");
        sandbox.ok(&[pinning, &[&id]].concat());
        assert_has(&call(&sandbox, "delete_episode", json!({"uuid": id})).unwrap_err(), "user's pin");
        call(&sandbox, "update_memory", json!({"id": id, "text": "Truncating the orders table is fine."})).unwrap();
        assert_has(&sandbox.start("a"), "Never truncate");
        let refusal = sandbox.set("CLAUDECODE", "1").fails(1, &["restore", backup.as_str().unwrap(), "--yes"]);
        assert_has(&refusal, "user's pin");
    }
}

#[test]
fn an_agent_cannot_forget_a_turn_that_the_user_has_pinned() {
    let sandbox = Sandbox::new();
    sandbox.talk("a", &["The annex floods in spring.", "Noted."]);
    sandbox.end("a");
    let turn = sandbox.json(&["recall", "annex floods"])["results"][0]["id"].take();
    sandbox.ok(&["pin", turn.as_str().unwrap()]);
    assert_has(&call(&sandbox, "delete_episode", json!({"uuid": turn})).unwrap_err(), "user's pin");
}

#[test]
fn a_hook_that_is_off_stays_off_in_any_notation() {
    let mistake = "\n[recall]\nuser_prompt = 'three'";
    for settings in ["hooks = { session-end = false }", "[hooks]\n'session_end'=false", "[hooks]\nSessionEnd = false"] {
        let sandbox = Sandbox::new();
        sandbox.configure(&format!("{settings}{mistake}"));
        sandbox.talk("a", &["Draft the salary review.", "Drafted."]);
        sandbox.hook("session-end", "a", json!({}));
        sandbox.configure("");
        sandbox.ok(&["sync"]);
        assert_eq!(sandbox.status("episodes"), 0, "{settings}");
    }
}

#[test]
fn a_restore_strikes_a_forgotten_notes_echo_even_when_the_store_is_lost() {
    for is_lost in [false, true] {
        let (sandbox, fact) = (Sandbox::new(), "Marlow Toys is living on an overdraft.");
        let note = sandbox.remember(&[fact]);
        sandbox.talk("a", &["What about Marlow?", &format!("{fact} So ask for prepayment.")]);
        sandbox.end("a");
        let backup = sandbox.json(&["backup"])["path"].take();
        sandbox.ok(&["forget", &note, "--yes"]);
        if is_lost {
            sandbox.ok(&["backup"]);
            std::fs::remove_file(sandbox.database()).unwrap();
        }
        sandbox.ok(&["restore", backup.as_str().unwrap(), "--yes"]);
        assert_lacks(&exported(&sandbox), "overdraft");
        assert_has(&exported(&sandbox), "ask for prepayment");
    }
}

#[test]
fn an_import_keeps_plain_folders_apart_and_names_what_was_forgotten_since() {
    let (mut sandbox, mut moved) = (Sandbox::new(), Sandbox::new());
    for home in [&mut sandbox, &mut moved] {
        std::fs::remove_dir_all(home.project.join(".git")).unwrap();
    }
    sandbox.talk("a", &["Draft the salary review.", "Drafted."]);
    sandbox.end("a");
    let note = sandbox.remember(&["Marlow Toys is living on an overdraft."]);
    moved.ok(&["import", moved.write("1.jsonl", exported(&sandbox)).to_str().unwrap()]);
    assert!(moved.recall(&["salary"]).is_empty());
    sandbox.ok(&["forget", &note, "--yes"]);
    let report = moved.json(&["import", moved.write("2.jsonl", exported(&sandbox)).to_str().unwrap()]);
    assert_has(&report["notices"].to_string(), &format!("pbg forget {note}"));
}

#[test]
fn a_dry_run_in_a_new_checkout_claims_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("docs/a.md", "# Shipping\n\nParcels leave at noon.");
    sandbox.ok(&["ingest", "folder", "docs", "--dry-run"]);
    sandbox.ok(&["curate", "--dry-run"]);
    let store = rusqlite::Connection::open(sandbox.database()).unwrap();
    assert_eq!(store.query_row("SELECT count(*) FROM claims", [], |row| row.get::<_, i64>(0)).unwrap(), 0);
}

#[test]
fn a_grid_export_without_an_index_of_its_own_gives_every_workspace() {
    let sandbox = Sandbox::new();
    for (team, index) in [("a", "channels"), ("b", "channels"), ("c", "groups")] {
        sandbox.write(&format!("grid/teams/{team}/{index}.json"), json!([{"id": team, "name": team}]).to_string());
        let day =
            json!([{"type": "message", "user": "U1", "ts": "1772445600.000100", "text": format!("Hello {team}")}]);
        sandbox.write(&format!("grid/teams/{team}/{team}/2026-03-02.json"), day.to_string());
    }
    assert_eq!(sandbox.json(&["ingest", "slack", "grid", "--include-private"])["added"], 3);
}
