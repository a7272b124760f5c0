//! Folders, Slack exports and Magento modules.

use std::fs;
use std::io::Write;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, assert_has, assert_lacks, counts, texts};

const GUIDE: &str = "---\ntitle: x\n---\n# Deploys\nReleases leave the café on Tuesdays.\n```\n## no heading\n```\n## Rollback\nSwitch the symlink.\n";

#[test]
fn a_folder_is_cut_by_heading_and_kept_current() {
    let sandbox = Sandbox::new();
    let ingest = || sandbox.json(&["ingest", "folder", "docs"]);
    sandbox.write("docs/guide.md", GUIDE);
    let old = sandbox.write("docs/old.txt", "The fax gateway is on port 9.");
    sandbox.write("docs/.gitignore", "drafts/\n");
    sandbox.write("docs/drafts/a.md", "ignored");
    sandbox.write("docs/node_modules/a.md", "ignored");
    assert_eq!(counts(&sandbox.json(&["ingest", "folder", "--path=docs", "--dry-run"])), [3, 0, 0, 0, 0]);
    assert_eq!(sandbox.status("episodes"), 0);
    assert_eq!(counts(&ingest()), [3, 0, 0, 0, 0]);
    assert_eq!(sandbox.listed("name"), ["guide.md#0 — Deploys", "guide.md#1 — Rollback", "old.txt#0 — old"]);
    assert_eq!(counts(&ingest()), [0, 0, 3, 0, 0]);

    sandbox.write(
        "docs/guide.md",
        GUIDE.replace("## Rollback", "## Freeze\nNone in December.\n## Rollback").replace("Tuesdays", "Mondays"),
    );
    fs::remove_file(old).unwrap();
    assert_eq!(counts(&ingest()), [1, 1, 1, 0, 0]);
    assert!(sandbox.recall(&["fax Tuesdays"]).is_empty());
    sandbox.ok(&["verify"]);
}

#[test]
fn a_file_gives_the_same_result_however_it_was_saved() {
    let utf16 = |order: fn(u16) -> [u8; 2], mark: &str| {
        format!("{mark}{GUIDE}").encode_utf16().flat_map(order).collect::<Vec<_>>()
    };
    let saved = [
        GUIDE.as_bytes().to_vec(),
        format!("\u{feff}{}", GUIDE.replace('\n', "\r\n")).into_bytes(),
        utf16(u16::to_le_bytes, "\u{feff}"),
        utf16(u16::to_be_bytes, "\u{feff}"),
        encoding_rs::WINDOWS_1252.encode(GUIDE).0.into_owned(),
    ];
    let hashes = saved.map(|bytes| {
        let sandbox = Sandbox::new();
        sandbox.write("docs/GUIDE.MD", bytes);
        sandbox.ok(&["ingest", "folder", "docs"]);
        sandbox.listed("sha256")
    });
    assert!(hashes.iter().all(|own| own.len() == 2 && *own == hashes[0]), "{hashes:?}");
}

#[test]
fn what_is_wiped_can_be_ingested_again_and_what_is_forgotten_cannot() {
    let sandbox = Sandbox::new();
    sandbox.write("docs/guide.md", GUIDE);
    sandbox.remember(&["A note"]);
    sandbox.ok(&["ingest", "folder", "docs", "--state-file", "old.json"]);
    assert_eq!(sandbox.feed(&["wipe-channel", "folder-doc"], "no\n").code, 0);
    assert_eq!(sandbox.status("episodes"), 3);
    assert_eq!(sandbox.feed(&["wipe-channel", "--channel", "folder-doc"], "wipe\n").code, 0);
    assert_eq!(sandbox.listed("channel"), ["manual"]);
    assert_eq!(counts(&sandbox.json(&["ingest", "folder", "docs"])), [2, 0, 0, 0, 0]);
    sandbox.ok(&["forget", "--yes", &texts(&sandbox.json(&["recall", "symlink"])["results"], "id")[0]]);
    assert_eq!(counts(&sandbox.json(&["ingest", "folder", "docs", "--reingest"])), [0, 0, 1, 1, 0]);
}

#[test]
fn missing_input_is_bad_usage() {
    let sandbox = Sandbox::new();
    for source in ["folder", "slack", "email", "magento-modules", "sessions"] {
        assert_has(&sandbox.fails(2, &["ingest", source, "nowhere"]), "Check the path");
    }
    assert_has(&sandbox.fails(2, &["ingest", "tickets"]), "--repo");
}

fn slack_export() -> Vec<(&'static str, Value)> {
    let said = |ts: &str, user: &str, text: &str| json!({"ts": ts, "user": user, "text": text});
    let day = json!([
        said("1772445600.000100", "U1", "Should <@U2> move us to Mollie &amp; Co?"),
        {"ts": "1772445601.000100", "subtype": "channel_join", "user": "U2", "text": "has joined the channel"},
        said("1772445700.000100", "U2", "The pager password is on a sticky note"),
        said("1772445800.000100", "U2", "Lunch is at noon today"),
        said("1772445900.000100", "U1", "See <https://wiki.example/psp|the wiki> for fees"),
        {"ts": "1772446000.000100", "subtype": "message_deleted", "deleted_ts": "1772445700.000100"},
    ]);
    let reply = json!([{"ts": "1772532000.000200", "thread_ts": "1772445600.000100", "user": "U2", "text": "Yes, Adyen settles too slowly"}]);
    let private = json!(
        (0..3).map(|nth| said(&format!("177244560{nth}.000100"), "U1", "Salaries rise in June")).collect::<Vec<_>>()
    );
    vec![
        (
            "users.json",
            json!([{"id": "U1", "profile": {"display_name": "", "real_name": "Ana Ruiz"}}, {"id": "U2", "name": "bo"}]),
        ),
        ("channels.json", json!([{"id": "C1", "name": "payments"}])),
        ("groups.json", json!([{"id": "G1", "name": "leads"}])),
        ("payments/2026-03-02.json", day),
        ("payments/2026-03-03.json", reply),
        ("leads/2026-03-02.json", private),
    ]
}

#[test]
fn slack_threads_names_and_links() {
    let sandbox = Sandbox::new();
    slack_export().iter().for_each(|(name, json)| drop(sandbox.write(&format!("export/{name}"), json.to_string())));
    assert_eq!(
        counts(&sandbox.json(&[
            "ingest",
            "slack",
            "export",
            "--min-words=3",
            "--min-day-messages=3",
            "--workspace-slug",
            "acme"
        ])),
        [1, 0, 0, 1, 0]
    );
    assert_eq!(sandbox.listed("source"), ["https://acme.slack.com/archives/C1 (2026-03-02)"]);
    let text = sandbox.json(&["show", &sandbox.listed("id")[0]])["text"].clone();
    assert_eq!(
        text,
        "Ana Ruiz: Should @bo move us to Mollie & Co?\nbo: Yes, Adyen settles too slowly\nbo: \
         Lunch is at noon today\nAna Ruiz: See the wiki (https://wiki.example/psp) for fees"
    );
    let reply = sandbox.json(&["recall", "Adyen"])["results"][0].clone();
    assert_eq!(
        reply["source"],
        "https://acme.slack.com/archives/C1/p1772532000000200?thread_ts=1772445600.000100&cid=C1"
    );
    assert_eq!(reply["labels"], json!(["external"]));
    assert_lacks(&sandbox.start("a"), "Mollie");
    assert_eq!(
        counts(&sandbox.json(&[
            "ingest",
            "slack",
            "export",
            "--min-words=3",
            "--min-day-messages=3",
            "--workspace-slug",
            "acme",
            "--include-private"
        ])),
        [1, 0, 1, 0, 0]
    );
    assert_eq!(
        counts(&sandbox.json(&[
            "ingest",
            "slack",
            "export",
            "--min-words=3",
            "--min-day-messages=3",
            "--exclude-users",
            "@bo",
            "--channels",
            "#payments",
            "--dry-run"
        ])),
        [0, 0, 0, 1, 0]
    );
}

#[test]
fn a_rezipped_export_with_one_bad_day_costs_only_that_day() {
    let sandbox = Sandbox::new();
    let mut zip = zip::ZipWriter::new(fs::File::create(sandbox.project.join("EXPORT.ZIP")).unwrap());
    let files = slack_export()
        .into_iter()
        .map(|(name, json)| (format!("Acme export\\{}", name.replace('/', "\\")), format!("\u{feff}{json:#}")));
    for (name, content) in files.chain([
        ("__MACOSX/._channels.json".into(), "x".into()),
        ("Acme export/payments/2026-03-09.json".into(), "[{".into()),
    ]) {
        zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(content.as_bytes()).unwrap();
    }
    zip.finish().unwrap();
    let report = sandbox.partly(&["ingest", "slack", "--export", "EXPORT.ZIP"]);
    assert_eq!(counts(&report), [1, 0, 0, 1, 1]);
    assert_has(report["failures"][0].as_str().unwrap(), "payments/2026-03-09.json");
    assert_eq!(sandbox.listed("source"), ["slack:payments:2026-03-02"]);
}

#[test]
fn a_documented_module_is_one_episode_wherever_the_checkout_is() {
    let mut sandbox = Sandbox::new();
    let manifest = |name: &str| {
        format!(
            "<config><!-- <module name=\"Old\"/> --><module name=\"{name}\"><sequence><module name=\"Magento_Tax\"/></sequence></module></config>"
        )
    };
    sandbox.write("app/code/Acme/Folder/etc/module.xml", manifest("Acme_Tax"));
    sandbox.write("app/code/Acme/Folder/Readme.MD", "Rounds per line.");
    sandbox.write("app/code/Acme/Folder/CHANGELOG.md", "## 1.3.0\nc\n## 1.2.0\nb\n## 1.1.0\na\n## 1.0.0\nancient");
    sandbox.write("app/code/Acme/Bare/etc/module.xml", manifest("Acme_Bare"));
    sandbox.write("vendor/pay/psp/src/etc/module.xml", manifest("Pay_Psp"));
    sandbox
        .write("vendor/pay/psp/composer.json", r#"{"name":"pay/psp","description":"Card payments","license":["MIT"]}"#);
    assert_eq!(
        counts(&sandbox.json(&["ingest", "magento-modules", "--project-root", ".", "--include-vendor"])),
        [2, 0, 0, 1, 0]
    );
    assert_eq!(sandbox.listed("name"), ["Acme_Tax", "Pay_Psp"]);
    let text = sandbox.recall(&["rounds per line"]).remove(0);
    assert_has(&text, "Loads after: Magento_Tax");
    assert_lacks(&text, "ancient");
    fs::rename(&sandbox.project, sandbox.home.join("moved")).unwrap();
    sandbox.project = sandbox.home.join("moved");
    assert_eq!(counts(&sandbox.json(&["ingest", "magento-modules", "--include-vendor"])), [0, 0, 2, 1, 0]);
}

#[test]
fn a_stored_slack_day_survives_a_bad_file_and_a_later_since_and_follows_deletions() {
    let sandbox = Sandbox::new();
    let write = || {
        slack_export().iter().for_each(|(name, json)| drop(sandbox.write(&format!("export/{name}"), json.to_string())))
    };
    write();
    sandbox.ok(&["ingest", "slack", "export"]);
    sandbox.write("export/payments/2026-03-03.json", "[{");
    sandbox.partly(&["ingest", "slack", "export"]);
    write();
    let since = sandbox.json(&["ingest", "slack", "export", "--since", "2026-03-03", "--min-day-messages", "1"]);
    assert_eq!(counts(&since), [0, 0, 1, 1, 0]);
    let deleted = ["1772445800.000100", "1772445900.000100"]
        .map(|ts| json!({"ts": format!("9{ts}"), "subtype": "message_deleted", "deleted_ts": ts}));
    sandbox.write("export/payments/2026-03-04.json", json!(deleted).to_string());
    sandbox.write("export/D0123/2026-03-02.json", slack_export()[5].1.to_string());
    sandbox.ok(&["ingest", "slack", "export", "--include-private"]);
    assert_eq!(sandbox.recall(&["lunch"]), [""; 0]);
    assert_eq!(sandbox.listed("name"), ["#leads 2026-03-02", "#payments 2026-03-02"]);
}

#[test]
fn a_folder_is_the_same_one_after_gaining_an_origin_or_being_read_in_part() {
    let sandbox = Sandbox::new();
    sandbox.write("../.gitignore", "*");
    sandbox.write("docs/a.md", "The port is 8001.");
    let part = sandbox.write("docs/adr/b.md", "The port was 80.");
    sandbox.ok(&["ingest", "folder", "docs"]);
    sandbox.ok(&["ingest", "folder", "docs/adr/b.md"]);
    sandbox.checkout("shop", Some("git@github.com:acme/shop.git"));
    sandbox.write("docs/a.md", "The port is 9002.");
    fs::remove_file(part).unwrap();
    assert_eq!(counts(&sandbox.json(&["ingest", "folder", "docs"])), [0, 1, 0, 0, 0]);
    assert_eq!(sandbox.recall(&["port"]), ["The port is 9002."]);
}
