//! What format 2 told by wording, or kept in its table of settings, is the same after the upgrade.

use std::fs;

use serde_json::json;

use crate::sandbox::{Sandbox, assert_has, assert_lacks, data, texts};

/// The release of format 2 wrote this store, and its export.
fn upgraded(by_import: bool) -> Sandbox {
    let sandbox = Sandbox::new();
    if by_import {
        sandbox.ok(&["import", data("upgrades/format-2/export.jsonl").to_str().unwrap()]);
    } else {
        sandbox.write("../.pb-graphiti/memory.db", fs::read(data("upgrades/format-2/memory.db")).unwrap());
    }
    sandbox
}

#[test]
fn the_notes_that_opened_conversations_become_preferences_and_the_user_is_told_once() {
    for sandbox in [true, false].map(upgraded) {
        let notice = sandbox.run(&["status"]).stderr;
        assert_has(&notice, "Never push to main.");
        assert_lacks(&notice, "north depot");
        assert_eq!(sandbox.run(&["status"]).stderr, "");
        let context = sandbox.start("new");
        ["Never push to main.", "writes Rust"].iter().for_each(|words| assert_has(&context, words));
        assert_lacks(&context, "north depot");
    }
}

#[test]
fn fixes_handoffs_and_replacements_are_kept_as_what_they_are() {
    for sandbox in [true, false].map(upgraded) {
        let export = sandbox.ok(&["export"]);
        assert_has(&export, r#""remedy":{"before":"docker compose up -d db"},"seen":2"#);
        assert_has(&export, r#""made_of_turns":true"#);
        // Format 2 had "ten" replaced by "eleven" for their common subject alone.
        let first = sandbox.json(&["recall", "refunds", "--as-of", "2026-01-15"])["results"][0]["id"].take();
        sandbox.ok(&["forget", first.as_str().unwrap(), "--yes"]);
        assert_eq!(sandbox.recall(&["refunds"]), ["Refunds take eleven days."]);
        sandbox.ok(&["verify"]);
    }
}

#[test]
fn each_family_of_settings_arrives_in_its_table() {
    let sandbox = upgraded(false);
    sandbox.sql(
        r#"INSERT INTO settings VALUES ('left out payroll', ''), ('kept apart shop', ''), ('gone old site', '/srv/old site'),
        ('past folder /srv/old site', 'site'), ('lasting name 01', 'web'), ('folder of s1', '02'), ('handle 03', 'ana'),
        ('cursor shop email 04', 'a "b" c'), ('branch shop 05', 'unmerged 06 07'), ('backup folders', '["/mnt/usb"]'),
        ('vectors', '{}'); REPLACE INTO settings VALUES ('curated', '1970-01-02T00:00:00Z')"#,
    );
    assert_eq!(sandbox.json(&["scope"])["client"], "acme");
    assert_eq!(sandbox.json(&["status"])["left_out"], json!(["payroll"]));
    let store = rusqlite::Connection::open(sandbox.database()).unwrap();
    for (columns, expected) in [
        ("group_id) FROM projects WHERE is_kept_apart", "shop"),
        ("name, folder) FROM gone_names", "old site|/srv/old site"),
        ("folder, group_id) FROM past_folders", "/srv/old site|site"),
        ("root_hash, name) FROM lasting_names", "01|web"),
        ("session, folder_hash) FROM session_folders", "s1|02"),
        ("name_hash, handle) FROM handles", "03|ana"),
        ("group_id, channel, part, position) FROM cursors", r#"shop|email|04|a "b" c"#),
        ("group_id, branch_hash, is_merged, tip, trunks_hash) FROM merge_verdicts", "shop|05|0|06|07"),
        ("folder) FROM backup_folders", "/mnt/usb"),
        ("curated, vector_space) FROM upkeep", "86400|{}"),
    ] {
        let found: String = store.query_row(&format!("SELECT concat_ws('|', {columns}"), [], |row| row.get(0)).unwrap();
        assert_eq!(found, expected);
    }
}

#[test]
fn a_backup_of_each_earlier_format_restores() {
    for format in ["stores/format-1", "stores/format-2"] {
        let sandbox = Sandbox::new();
        let backup = sandbox.write("../old.db", fs::read(data(format).join("memory.db")).unwrap());
        sandbox.ok(&["restore", backup.to_str().unwrap(), "--yes"]);
        assert_has(&texts(&sandbox.json(&["recall", "session length"])["results"], "text")[0], "45 minutes");
    }
}

#[test]
fn the_copy_from_before_an_upgrade_goes_after_a_month() {
    let sandbox = Sandbox::new();
    sandbox.remember(&["Pallets leave from gate nine."]);
    let copies = [(1, 31), (2, 29)].map(|(format, days)| {
        let copy = sandbox.write(&format!("../.pb-graphiti/backups/format-{format}.db"), "");
        let made = std::time::SystemTime::now() - std::time::Duration::from_secs(days * 86_400);
        std::fs::File::options().write(true).open(&copy).unwrap().set_modified(made).unwrap();
        copy
    });
    sandbox.ok(&["sync"]);
    assert_eq!(copies.map(|copy| copy.exists()), [false, true]);
}
