//! Input past a limit is refused by name, and costs only itself. The second tier does this at full size under a memory cap.

use std::io::Write;

use crate::mail::mail;
use crate::sandbox::{Sandbox, assert_has, counts};

#[track_caller]
fn assert_one_refused(sandbox: &Sandbox, args: &[&str], added: u64) {
    let report = sandbox.partly(args);
    assert_eq!(counts(&report), [added, 0, 0, 0, 1]);
    assert_has(report["failures"][0].as_str().unwrap(), "limit of");
}

#[test]
fn deep_or_crowded_json() {
    for bad in ["[".repeat(100_000), format!("[{}0]", "0,".repeat(2_100_000))] {
        let sandbox = Sandbox::new();
        sandbox.write("a.jsonl", format!("{{\"episode_body\":\"kept\"}}\n{bad}\n"));
        assert_one_refused(&sandbox, &["import", "a.jsonl"], 1);
    }
}

#[test]
fn deep_mime_and_html() {
    let sandbox = Sandbox::new();
    let enclosed = "Content-Type: message/rfc822\n\n".repeat(5000);
    let html = format!("{}Still read{}", "<div>".repeat(20_000), "</div>".repeat(20_000));
    sandbox.write(
        "a.mbox",
        [
            mail("1", 2, "a@x.example", "Content-Type: message/rfc822", &enclosed),
            mail("2", 2, "a@x.example", "Content-Type: text/html", &html),
        ]
        .concat(),
    );
    let report = sandbox.partly(&["ingest", "email", "a.mbox", "--min-words", "1"]);
    assert_has(report["failures"][0].as_str().unwrap(), "limit of 100");
    assert_eq!(sandbox.recall(&["still read"]), ["Still read"]);
}

#[test]
fn deep_xml() {
    let sandbox = Sandbox::new();
    let deep = format!("{}{}", "<a>".repeat(100_000), "</a>".repeat(100_000));
    sandbox.write("app/code/A/B/etc/module.xml", &deep);
    assert_has(&sandbox.fails(1, &["ingest", "magento-modules"]), "limit");
    sandbox.write("a.graphml", &deep);
    assert_has(&sandbox.fails(1, &["import", "a.graphml"]), "not GraphML");
}

#[test]
fn a_zip_bomb() {
    let sandbox = Sandbox::new();
    let mut zip = zip::ZipWriter::new(std::fs::File::create(sandbox.project.join("a.zip")).unwrap());
    for (name, content) in [("channels.json", b"[]".to_vec()), ("general/2026-01-01.json", vec![b' '; 33 << 20])] {
        zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(&content).unwrap();
    }
    zip.finish().unwrap();
    assert_one_refused(&sandbox, &["ingest", "slack", "a.zip"], 0);
}

#[test]
fn a_huge_document() {
    let sandbox = Sandbox::new();
    sandbox.write("docs/a.md", "kept");
    std::fs::File::create(sandbox.project.join("docs/b.md")).unwrap().set_len(33 << 20).unwrap();
    assert_one_refused(&sandbox, &["ingest", "folder", "docs"], 1);
}
