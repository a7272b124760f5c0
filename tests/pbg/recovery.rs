//! Backups, damage, and the formats that a store may have.

use std::fs;

use serde_json::json;

use crate::sandbox::{Sandbox, assert_has, data};
use crate::transfer::exported;

fn filled() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.import((0..600).map(
        |nth| json!({"name": format!("note {nth}"), "episode_body": format!("Marker{nth}x {}", "padding ".repeat(40))}),
    ));
    sandbox
}

#[test]
fn a_restore_saves_what_it_replaces() {
    let sandbox = Sandbox::new();
    sandbox.remember(&["first"]);
    let backup = sandbox.json(&["backup"])["path"].clone();
    sandbox.remember(&["second"]);
    let previous = sandbox.json(&["restore", backup.as_str().unwrap(), "--yes"])["previous"].clone();
    assert_eq!(sandbox.listed("name"), ["first"]);
    sandbox.ok(&["restore", previous.as_str().unwrap(), "--yes"]);
    sandbox.write("bad.db", "rubbish ".repeat(2000));
    assert_has(&sandbox.fails(1, &["restore", "bad.db", "--yes"]), "no sound backup");
    assert_eq!(sandbox.listed("name"), ["first", "second"]);
    assert_eq!(fs::read(sandbox.database()).unwrap()[18], 2, "the store left WAL mode");
}

#[test]
fn old_backups_go_but_never_the_last_three_or_other_files() {
    let sandbox = Sandbox::new();
    for name in ["memory-20200101T000000Z.db", "memory-20200102T000000Z.db", "memory-20200103T000000Z.db", "mine.db"] {
        sandbox.write(&format!("saved/{name}"), "");
    }
    assert_eq!(
        sandbox.json(&["backup", "--to", "saved"])["removed"],
        json!([sandbox.project.join("saved").join("memory-20200101T000000Z.db")])
    );
}

#[test]
fn verify_finds_a_wrong_index_and_altered_text() {
    let sandbox = filled();
    for breakage in [
        "DELETE FROM blocks WHERE term = 'marker7x'",
        "UPDATE groups SET words = 1",
        "UPDATE blocks SET entries = x'ff'",
    ] {
        sandbox.sql(breakage);
        assert_has(&sandbox.fails(1, &["verify"]), "--repair");
        sandbox.ok(&["verify", "--repair"]);
        assert_eq!(sandbox.recall(&["Marker7x"]).len(), 1);
    }
    sandbox.sql("UPDATE passages SET text = 'altered' WHERE text LIKE 'Marker7x%'");
    assert_eq!(sandbox.partly(&["verify", "--repair"])["altered"].as_array().unwrap().len(), 1);
}

#[test]
fn a_damaged_store_is_untouched_until_doctor_leads_to_salvage() {
    let text_page = |bytes: &[u8]| memchr::memmem::find(bytes, b"Marker300x pad").unwrap() / 8192 * 8192;
    type Breakage = Box<dyn Fn(&mut Vec<u8>)>;
    let breakages: [(Breakage, u64); 4] = [
        (Box::new(|bytes| bytes[..100].fill(7)), 600),
        (Box::new(|bytes| bytes[..4096].fill(7)), 600),
        (
            Box::new(move |bytes| {
                let at = text_page(bytes);
                bytes[at..at + 8192].fill(7);
            }),
            550,
        ),
        (Box::new(|bytes| bytes.truncate(bytes.len() * 9 / 10)), 450),
    ];
    for (breakage, least) in breakages {
        let sandbox = filled();
        assert_has(&sandbox.fails(1, &["salvage", "--yes"]), "not damaged");
        let mut bytes = fs::read(sandbox.database()).unwrap();
        breakage(&mut bytes);
        fs::write(sandbox.database(), &bytes).unwrap();
        assert_has(&sandbox.fails(1, &["doctor"]), "`pbg salvage`");
        let salvaged = sandbox.json(&["salvage", "--yes"]);
        assert!(salvaged["episodes"].as_u64().unwrap() >= least, "{salvaged}");
        assert!(fs::read(salvaged["previous"].as_str().unwrap()).unwrap() == bytes);
        sandbox.ok(&["verify"]);
        assert_eq!(sandbox.recall(&["Marker7x"]).len(), 1);
    }
}

#[test]
fn doctor_leads_from_a_destroyed_store_to_its_backup() {
    let sandbox = filled();
    let backup = sandbox.json(&["backup"])["path"].as_str().unwrap().to_owned();
    fs::write(sandbox.database(), "gone ".repeat(9000)).unwrap();
    assert_has(&sandbox.fails(1, &["remember", "x"]), "pbg doctor");
    assert_has(&sandbox.fails(1, &["doctor"]), &backup);
    assert_eq!(sandbox.json(&["restore", &backup, "--yes"])["episodes"], 600);
}

#[test]
fn a_newer_format_is_refused_untouched() {
    let sandbox = Sandbox::new();
    let backup = sandbox.json(&["backup"])["path"].clone();
    sandbox.sql("PRAGMA user_version = 999");
    let before = fs::read(sandbox.database()).unwrap();
    for args in
        [&["remember", "x"][..], &["sync"], &["salvage", "--yes"], &["restore", backup.as_str().unwrap(), "--yes"]]
    {
        assert_has(&sandbox.fails(1, args), "upgrade pbg");
    }
    assert_eq!(sandbox.failing_hook("session-start", "a", serde_json::json!({})), "");
    assert!(fs::read(sandbox.database()).unwrap() == before);
}

/// Each folder holds a store as a release wrote it, and that release's export of it.
#[test]
fn every_released_format_opens_whole() {
    for release in fs::read_dir(data("stores")).unwrap().map(|entry| entry.unwrap().path()) {
        let (opened, imported) = (Sandbox::new(), Sandbox::new());
        opened.write("../.pb-graphiti/memory.db", fs::read(release.join("memory.db")).unwrap());
        imported.ok(&["import", release.join("export.jsonl").to_str().unwrap()]);
        opened.ok(&["verify"]);
        assert_eq!(exported(&opened), exported(&imported));
        assert_eq!(opened.recall(&["session length"])[0], "The session length is 45 minutes.");
        assert_eq!(opened.recall(&["session length", "--as-of", "2026-02-01"]), ["The session length is 30 minutes."]);
        assert_eq!(opened.json(&["graph", "Parcelhop"])["edges"][0]["relation"], "CAUSED");
    }
}

#[test]
fn a_backup_with_one_changed_letter_is_neither_restored_nor_made() {
    let sandbox = Sandbox::new();
    sandbox.remember(&["Refunds take 14 days.", "--name", "refunds"]);
    let backup = sandbox.json(&["backup"])["path"].as_str().unwrap().to_owned();
    let change = "UPDATE passages SET text = 'Refunds take 94 days.'";
    rusqlite::Connection::open(&backup).unwrap().execute_batch(change).unwrap();
    assert_has(&sandbox.fails(1, &["restore", &backup, "--yes"]), "does not match its hash");
    sandbox.sql(change);
    assert_has(&sandbox.fails(1, &["backup"]), "run `pbg verify`");
    assert_eq!(fs::read_dir(sandbox.pbg_home().join("backups")).unwrap().count(), 1);
}
