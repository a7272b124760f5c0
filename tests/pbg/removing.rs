//! What is forgotten, erased or left out is in none of pbg's files, and returns by no route.

use std::fs;

use crate::sandbox::{Sandbox, assert_has, assert_lacks, data};

const SECRET: &str = "Marlow Toys is living on an overdraft.";
const OTHER: &str = "The north depot opens at six.";

fn lose_the_store(sandbox: &Sandbox) {
    fs::remove_file(sandbox.database()).unwrap();
}

#[test]
fn removed_text_leaves_the_backups_which_still_restore() {
    for by_id in [true, false] {
        let sandbox = Sandbox::new();
        let id = sandbox.remember(&[SECRET]);
        sandbox.remember(&[OTHER]);
        let own = sandbox.json(&["backup"])["path"].take();
        let outside = sandbox.json(&["backup", "--to", "../usb"])["path"].take();
        sandbox.ok(&[if by_id { "forget" } else { "erase" }, if by_id { &id } else { "--matching=Marlow" }, "--yes"]);
        assert!(sandbox.files_holding("overdraft").is_empty());
        for backup in [own, outside] {
            lose_the_store(&sandbox);
            sandbox.ok(&["restore", backup.as_str().unwrap(), "--yes"]);
            assert_eq!(sandbox.listed("name"), [OTHER]);
            assert!(sandbox.files_holding("overdraft").is_empty());
        }
    }
}

#[test]
fn the_copy_that_an_upgrade_took_is_cleared_too() {
    let sandbox = Sandbox::new();
    sandbox.write("../.pb-graphiti/memory.db", fs::read(data("stores/format-1/memory.db")).unwrap());
    sandbox.ok(&["erase", "--matching", "45 minutes", "--yes"]);
    assert!(sandbox.files_holding("45 minutes").is_empty());
    sandbox.ok(&["restore", sandbox.pbg_home().join("backups/format-1.db").to_str().unwrap(), "--yes"]);
}

#[test]
fn what_was_remembered_again_survives_the_loss_of_the_store() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["forget", &sandbox.remember(&[OTHER]), "--yes"]);
    sandbox.remember(&[OTHER]);
    let backup = sandbox.json(&["backup"])["path"].take();
    lose_the_store(&sandbox);
    sandbox.ok(&["restore", backup.as_str().unwrap(), "--yes"]);
    assert_eq!(sandbox.listed("name"), [OTHER]);
}

#[test]
fn a_forgotten_conversation_is_not_read_into_a_new_store() {
    let sandbox = Sandbox::new();
    sandbox.talk("a", &[SECRET, "Noted."]);
    sandbox.end("a");
    sandbox.ok(&["forget", &sandbox.listed("id")[0], "--yes"]);
    lose_the_store(&sandbox);
    sandbox.ok(&["ingest", "sessions", "--settle-minutes", "0"]);
    assert!(sandbox.files_holding("overdraft").is_empty());
}

#[test]
fn forgetting_names_all_that_goes_and_the_text_that_returns() {
    let sandbox = Sandbox::new();
    let first = sandbox.remember(&["Refunds take nine days."]);
    sandbox.ok(&["update", &first, "Refunds take ten days."]);
    let last = sandbox.json(&["update", &first, "Refunds take eleven days."])["id"].take();
    let warning = sandbox.run(&["forget", last.as_str().unwrap(), "--yes"]).stderr;
    assert_has(&warning, "ten days");
    assert_lacks(&warning, "nine days");
    assert_eq!(sandbox.recall(&["refunds"]), ["Refunds take ten days."]);

    let mut chat = sandbox.chat("a", "main");
    chat.prompt("We decided to round tax per line for the ledger.")
        .edit("tax.php")
        .reply("The totals now match in all cases.")
        .end();
    let decision = sandbox.json(&["list", "--category", "decision"])["episodes"][0]["id"].take();
    let listed = sandbox.run(&["forget", decision.as_str().unwrap(), "--yes"]).stderr;
    ["its words in the turn", "the handoff"].iter().for_each(|part| assert_has(&listed, part));
}

#[test]
fn a_project_stays_left_out_through_an_export_and_a_restore_until_it_is_taken_in() {
    let sandbox = Sandbox::new();
    sandbox.remember(&[OTHER]);
    let backup = sandbox.json(&["backup"])["path"].take();
    sandbox.feed(&["import", "-"], r#"{"record":"left_out","group_id":"shop"}"#);
    sandbox.ok(&["restore", backup.as_str().unwrap(), "--yes"]);
    let moved = Sandbox::new();
    moved.feed(&["import", "-"], sandbox.ok(&["export"]));
    moved.talk("a", &[SECRET, "Noted."]);
    moved.end("a");
    assert!(moved.files_holding("overdraft").is_empty());
    assert_has(&moved.ok(&["status"]), "Left out");
    moved.ok(&["resume", "--project"]);
    moved.talk("b", &["Tidy the wishlist page.", "Tidied."]);
    moved.end("b");
    assert_eq!(moved.recall(&["wishlist"])[0], "Tidy the wishlist page.");
}

#[test]
fn a_forgotten_turn_leaves_the_reply_that_says_it_back() {
    let sandbox = Sandbox::new();
    let said = "My landlord Bartholomew Quince lives at Walnut Crescent.";
    sandbox.talk(
        "a",
        &["Open the lease.", "It is open.", said, "Noted: your landlord Bartholomew Quince lives at Walnut Crescent."],
    );
    sandbox.end("a");
    let conversation = sandbox.json(&["log"])["conversations"][0]["id"].as_str().unwrap().to_owned();
    sandbox.ok(&["forget", &format!("{conversation}.3"), "--yes"]);
    assert!(sandbox.files_holding("Bartholomew").is_empty() && !sandbox.recall(&["lease"]).is_empty());
}

#[test]
fn a_repeat_in_a_running_conversation_goes_with_the_forgotten_note() {
    let sandbox = Sandbox::new();
    let note = "Marlow Toys is living on an overdraft.";
    let id = sandbox.remember(&[note]);
    sandbox.start("a");
    sandbox.talk("a", &["How is that customer doing?", note]);
    sandbox.ok(&["forget", &id, "--yes"]);
    sandbox.end("a");
    assert!(sandbox.files_holding("overdraft").is_empty() && !sandbox.recall(&["customer"]).is_empty());
}

#[test]
fn a_forgotten_request_leaves_its_answer_and_the_same_request_elsewhere() {
    let sandbox = Sandbox::new();
    let request = "fix the redis timeout on staging";
    let answer = "The redis timeout on staging came from a pool of two connections in the worker's Sidekiq settings.";
    sandbox.talk("a", &[request, answer]);
    sandbox.end("a");
    let conversation = sandbox.json(&["log"])["conversations"][0]["id"].as_str().unwrap().to_owned();
    sandbox.talk("b", &[request, "Done."]);
    sandbox.end("b");
    sandbox.ok(&["forget", &format!("{conversation}.1"), "--yes"]);
    let found = sandbox.recall(&["redis timeout"]);
    assert!(found.iter().any(|text| text == answer) && found.iter().any(|text| text == request), "{found:?}");
}
