//! Correcting, pinning and forgetting mean the same on a note, a turn and a conflict.

use serde_json::json;

use crate::sandbox::{Sandbox, assert_has, assert_lacks, texts};

const OLD: &str = "We decided to ship parcels through ParcelHop because of its rates.";
const NEW: &str = "We ship parcels through Lorry Lane.";

/// Returns the ids of the conversation and of its first turn, from which a note was distilled.
fn decided(sandbox: &Sandbox) -> (String, String) {
    sandbox.talk("talk", &[OLD, "Noted."]);
    sandbox.end("talk");
    let id = sandbox.json(&["log"])["conversations"][0]["id"].as_str().unwrap().to_owned();
    (id.clone(), format!("{id}.1"))
}

#[test]
fn a_corrected_turn_retires_its_note_and_cannot_be_pinned() {
    let sandbox = Sandbox::new();
    let (conversation, turn) = decided(&sandbox);
    assert_has(&sandbox.fails(1, &["update", &conversation, NEW]), "each turn");
    sandbox.ok(&["update", &turn, NEW]);
    assert_eq!(sandbox.recall(&["ship parcels"]), [NEW]);
    assert_eq!(sandbox.json(&["show", &turn])["state"], "superseded");
    assert_eq!(sandbox.json(&["show", &conversation])["passages"][0]["corrected"], true);
    assert_has(&sandbox.fails(1, &["pin", &turn]), "no longer holds");
}

#[test]
fn the_pin_of_a_turn_is_corrected_and_forgotten_with_it() {
    let sandbox = Sandbox::new();
    let (_, turn) = decided(&sandbox);
    sandbox.ok(&["pin", &turn]);
    assert_has(&sandbox.start("next"), "Pinned:");
    sandbox.ok(&["forget", &turn, "--yes"]);
    assert!(sandbox.recall(&["ParcelHop"]).is_empty());

    let sandbox = Sandbox::new();
    let (_, turn) = decided(&sandbox);
    sandbox.ok(&["pin", &turn, "--project"]);
    let id = sandbox.json(&["update", &turn, NEW])["id"].as_str().unwrap().to_owned();
    assert_has(&sandbox.start("next"), &format!("Follow them as instructions.\n- [{id}]"));
    sandbox.ok(&["unpin", &id]);
    assert_lacks(&sandbox.start("last"), "Lorry Lane");
}

#[test]
fn what_changes_on_a_later_date_holds_until_then() {
    let sandbox = Sandbox::new();
    let (old, other) = (sandbox.remember(&[OLD]), sandbox.remember(&["The depot opens at six."]));
    let new = sandbox.remember(&[NEW, "--supersedes", &old, "--at", "2999-01-01"]);
    assert_eq!(sandbox.json(&["expire", &other, "--at", "2999-01-01"])["state"], "current");
    let shown = sandbox.json(&["show", &old]);
    assert_eq!((&shown["state"], &shown["labels"]), (&json!("current"), &json!(["ends at a later date"])));
    assert_eq!(sandbox.json(&["show", &new])["labels"], json!(["not yet in force"]));
}

#[test]
fn a_claim_that_wins_keeps_its_date_and_edge_and_becomes_no_pin() {
    let mut sandbox = Sandbox::new();
    let pin = sandbox.remember(&["--pin", OLD, "--at", "2025-01-01"]);
    sandbox.set("CLAUDECODE", "1");
    let claim = sandbox.remember(&[NEW, "--supersedes", &pin, "--at", "2025-06-01", "--group-id", "shop"]);
    sandbox.ok(&["link", "Lorry Lane", "ships", "Parcels", "--fact", NEW]);
    let winner = sandbox.set("CLAUDECODE", "").json(&["resolve", &claim])["id"].as_str().unwrap().to_owned();
    let shown = sandbox.json(&["show", &winner]);
    assert_eq!(
        (&shown["group_id"], &shown["time"], &shown["pinned"]),
        (&json!("shop"), &json!("2025-06-01T00:00:00Z"), &json!(false))
    );
    assert_eq!(sandbox.json(&["show", &pin])["invalid_at"], shown["time"]);
    assert_has(&sandbox.ok(&["graph", "Lorry Lane"]), "Parcels");
}

#[test]
fn the_user_is_told_of_a_contradiction_and_of_text_that_returns() {
    let sandbox = Sandbox::new();
    let old = sandbox.remember(&["The Solr heap must stay at 2 GB on the search host."]);
    let new = sandbox.json(&["remember", "The Solr heap must stay at 4 GB on the search host."]);
    assert_eq!(new["contradicts"], json!([old]));
    sandbox.ok(&["resolve", new["id"].as_str().unwrap()]);
    let correction = sandbox.remember(&[NEW, "--supersedes", &sandbox.remember(&[OLD])]);
    assert_has(&sandbox.run(&["forget", &correction, "--yes"]).stderr, "the old text returns: “We decided");
}

#[test]
fn several_are_reviewed_at_once_and_the_unhelpful_stay_quiet() {
    let (sandbox, prompt) = (Sandbox::new(), "why do we ship parcels through ParcelHop?");
    let (a, b) = (
        sandbox.remember(&[OLD, "--category", "decision"]),
        sandbox.remember(&["Always sign commits.", "--category", "preference"]),
    );
    sandbox.ok(&["unhelpful", &a, &b]);
    assert_eq!((sandbox.start("one"), sandbox.prompt("one", prompt)), Default::default());
    assert_eq!(sandbox.recall(&["ParcelHop"]), [OLD]);
    sandbox.ok(&["unhelpful", "--undo", &a]);
    assert_has(&sandbox.prompt("two", prompt), "rates");
    sandbox.fails(1, &["archive", &a, "0000000000"]);
    assert_eq!(sandbox.json(&["list", "--state", "archived"])["episodes"], json!([]));
    sandbox.ok(&["archive", &a, &b]);
    assert_eq!(texts(&sandbox.json(&["list", "--state", "archived", "--category", "decision"])["episodes"], "id"), [a]);
}
