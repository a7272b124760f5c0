//! After `erase`, the text is in no byte that pbg keeps.

use serde_json::json;

use crate::history::project_history;
use crate::mail::mail;
use crate::sandbox::{Sandbox, assert_has, assert_lacks};

#[track_caller]
fn assert_gone(sandbox: &Sandbox, text: &str) {
    assert_eq!(sandbox.files_holding(text), Vec::<std::path::PathBuf>::new(), "{text}");
    sandbox.ok(&["verify"]);
}

#[test]
fn erased_text_and_all_derived_from_it_is_gone_and_stays_out() {
    let sandbox = project_history();
    sandbox.talk(
        "x",
        &[
            "Parcelhop lost the pallet",
            "Shall I reorder?",
            "We decided to insure pallets through Parcelhop and Allianz.",
        ],
    );
    sandbox.end("x");
    sandbox.ok(&["snapshot", "create", "s", "--note", "call Parcelhop"]);
    sandbox.write(
        "../.pb-graphiti/logs/failures.log",
        "2026-01-01T00:00:00Z worker: Parcelhop\n2026-01-01T00:00:00Z worker: other\n",
    );
    // An open connection keeps the write-ahead log from being removed at exit.
    let reader = rusqlite::Connection::open(sandbox.database()).unwrap();
    reader.execute_batch("SELECT * FROM groups").unwrap();
    assert_has(&sandbox.fails(1, &["erase", "--matching", "parcelhop"]), "cannot be undone");
    assert!(!sandbox.recall(&["Allianz"]).is_empty());

    sandbox.ok(&["erase", "--matching", "parcelhop", "--yes"]);
    ["parcelhop", "Allianz", "bills monthly"].iter().for_each(|text| assert_gone(&sandbox, text));
    assert_eq!(sandbox.recall(&["reorder"]), ["Shall I reorder?"]);
    sandbox.ok(&["ingest", "folder", "docs"]);
    sandbox.ok(&["ingest", "sessions", "--reingest", "--settle-minutes", "0"]);
    assert_has(&sandbox.fails(1, &["remember", "PARCELHOP is back"]), "erased");
    assert_gone(&sandbox, "bills monthly");
}

#[test]
fn a_person_is_erased_by_name_or_address() {
    for person in ["ana ruiz", "ana@client.example"] {
        let sandbox = Sandbox::new();
        let thread = [
            mail("1", 2, "Ana Ruiz <ana@client.example>", "Subject: Leave", "My surgery is in May."),
            mail("2", 3, "bo@agency.example", "Subject: Re: Leave\nReferences: <1@x.example>", "Get well soon."),
        ];
        sandbox.write("a.mbox", thread.concat());
        sandbox.remember(&["Ana Ruiz approves invoices"]);
        let ingest = ["ingest", "email", "a.mbox", "--min-words", "1"];
        sandbox.ok(&ingest);
        sandbox.ok(&["erase", "--person", person, "--yes"]);
        sandbox.ok(&ingest);
        ["surgery", "Ruiz", "ana@client"].iter().for_each(|text| assert_gone(&sandbox, text));
        assert_eq!(sandbox.recall(&["get well soon"]), ["Get well soon."]);
    }
}

#[test]
fn a_group_is_erased_and_the_others_stay() {
    let sandbox = project_history();
    sandbox.remember(&["Unrelated", "--group-id", "other"]);
    sandbox.ok(&["erase", "--group-id", "shop", "--yes"]);
    sandbox.ok(&["ingest", "folder", "docs"]);
    sandbox.ok(&["ingest", "sessions", "--settle-minutes", "0", "--min-user-turns", "1"]);
    ["storefront", "Parcelhop"].iter().for_each(|text| assert_gone(&sandbox, text));
    assert_eq!(sandbox.listed("name"), ["Unrelated"]);
}

#[test]
fn the_receipt_names_backups_and_servers_and_a_restore_does_not_bring_it_back() {
    let host = Sandbox::new();
    let server = host.serve(&[]);
    let sandbox = Sandbox::joining(&server);
    sandbox.remember(&["Gwendolyn is leaving"]);
    sandbox.remember(&["Solr needs heap"]);
    sandbox.ok(&["sync"]);
    let backup = sandbox.json(&["backup", "--to", "elsewhere"])["path"].clone();
    let receipt = sandbox.json(&["erase", "--matching", "Gwendolyn", "--yes"]);
    assert_eq!((&receipt["backups"], &receipt["servers"]), (&json!([backup]), &json!([format!("{}/mcp", server.url)])));
    assert_eq!(host.listed("name"), ["Solr needs heap"]);
    sandbox.ok(&["restore", backup.as_str().unwrap(), "--yes"]);
    assert_gone(&sandbox, "Gwendolyn");
    assert_lacks(&sandbox.ok(&["list"]), "leaving");
}

#[test]
fn a_name_is_not_erased_inside_other_words_and_no_stale_memory_returns() {
    let sandbox = Sandbox::new();
    let old = sandbox.remember(&["The annual audit is in May.", "--at", "2026-01-01"]);
    sandbox.remember(&["Ann moved the audit to June.", "--supersedes", &old]);
    sandbox.ok(&["erase", "--person", "Ann", "--yes"]);
    assert_eq!(sandbox.listed("state"), ["expired"]);
    sandbox.remember(&["We cannot scan barcodes."]);
}

#[test]
fn an_import_erases_nothing() {
    let (first, second) = (Sandbox::new(), Sandbox::new());
    first.ok(&["erase", "--matching", "Stripe", "--yes"]);
    first.ok(&["erase", "--matching", "Nightjar", "--yes"]);
    second.remember(&["We take cards through Stripe."]);
    second.write("a.jsonl", first.ok(&["export"]));
    assert_has(second.json(&["import", "a.jsonl"])["notices"][0].as_str().unwrap(), "pbg erase");
    second.fails(1, &["remember", "Nightjar ships in May."]);
    assert_eq!(second.status("episodes"), 1);
}

#[test]
fn a_person_is_found_by_their_chat_handle_and_an_office_is_no_person() {
    let sandbox = Sandbox::new();
    let profile = json!({"display_name": "will", "real_name": "William Berg", "email": "wb@client.example"});
    sandbox
        .write("export/users.json", json!([{"id": "U1", "profile": profile}, {"id": "U2", "name": "ana"}]).to_string());
    sandbox.write("export/channels.json", "[]");
    let day = [("U1", "Off sick with pneumonia"), ("U2", "Get well <@U1>, rest"), ("U2", "Labels will print today")];
    let day = day
        .iter()
        .zip(0..)
        .map(|((user, text), nth)| json!({"ts": format!("177244560{nth}.1"), "user": user, "text": text}));
    sandbox.write("export/general/2026-03-02.json", json!(day.collect::<Vec<_>>()).to_string());
    sandbox.write("a.mbox", mail("1", 2, "Customer Service <cs@parcelhop.example>", "Subject: Fees", "Our fees rise."));
    sandbox.ok(&["ingest", "email", "a.mbox", "--min-words", "1"]);
    sandbox.remember(&["Refunds go to customer service."]);
    sandbox.ok(&["ingest", "slack", "export"]);
    for address in ["wb@client.example", "cs@parcelhop.example"] {
        sandbox.ok(&["erase", "--person", address, "--yes"]);
    }
    sandbox.ok(&["ingest", "slack", "export"]);
    ["pneumonia", "Get well", "fees rise"].iter().for_each(|text| assert_gone(&sandbox, text));
    assert_eq!((sandbox.recall(&["labels"]).len(), sandbox.recall(&["refunds"]).len()), (1, 1));
}
