//! Many processes at once. Kills, a full disk and a jumping clock are in the second tier.

use serde_json::json;

use crate::sandbox::{Sandbox, lines};

#[test]
fn thirty_two_writers_from_the_first_open_lose_and_double_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("big.jsonl", lines((0..3000).map(|nth| json!({"episode_body": format!("Bulk item {nth}")}))));
    let write = |writer: usize| {
        sandbox.remember(&[&format!("Writer {writer} was here")]);
        sandbox.remember(&["Everyone says the Solr heap is too small"]);
    };
    std::thread::scope(|threads| {
        threads.spawn(|| sandbox.ok(&["import", "big.jsonl"]));
        threads.spawn(|| {
            (0..5).for_each(|_| drop((sandbox.recall(&["writer"]), sandbox.prompt("a", "who was the Solr writer?"))))
        });
        threads.spawn(|| sandbox.ok(&["backup"]));
        (0..32).for_each(|writer| drop(threads.spawn(move || write(writer))));
    });
    assert_eq!(sandbox.status("episodes"), 3000 + 32 + 1);
    sandbox.ok(&["verify"]);
}

/// Runs a command while another process seems to be creating the store. It finishes with `finish`.
fn during_creation(sandbox: &Sandbox, args: &[&str], finish: impl FnOnce()) {
    let lock = std::fs::File::open(sandbox.write("../.pb-graphiti/run/migration.lock", "")).unwrap();
    lock.lock().unwrap();
    std::thread::scope(|threads| {
        let lock = lock;
        threads.spawn(|| sandbox.ok(args));
        // A command that waits passes however slow it is. This only gives one that does not the time to show it.
        std::thread::sleep(std::time::Duration::from_millis(500));
        finish();
        lock.unlock().unwrap();
    });
}

#[test]
fn a_store_that_is_being_created_is_not_taken_for_an_emptied_one() {
    let first = Sandbox::new();
    during_creation(&first, &["remember", "The store exists."], || assert!(!first.database().exists()));
    let whole = first.json(&["backup"])["path"].take();

    let second = Sandbox::new();
    second.write("../.pb-graphiti/memory.db", "");
    during_creation(&second, &["backup"], || std::fs::rename(whole.as_str().unwrap(), second.database()).unwrap());
    assert_eq!(second.status("episodes"), 1);
}

#[test]
fn hooks_alone_get_the_work_done() {
    let mut sandbox = Sandbox::new();
    sandbox.set("PB_GRAPHITI_WORKER", "");
    for session in (0..8).map(|nth| nth.to_string()) {
        sandbox.talk(&session, &[&format!("We decided that warehouse gateway 10{session} speaks Kafka."), "Done."]);
        sandbox.hook("session-end", &session, json!({}));
    }
    let done = || {
        std::thread::sleep(std::time::Duration::from_millis(100));
        sandbox.status("episodes") == 16
    };
    assert!((0..1200).any(|_| done()));
}

#[test]
fn the_failure_log_is_bounded() {
    let sandbox = Sandbox::new();
    let log = sandbox.write("../.pb-graphiti/logs/failures.log", "old line\n".repeat(100_000));
    sandbox.feed(&["hook", "user-prompt"], "{");
    assert_eq!(std::fs::read_to_string(log).unwrap().lines().count(), 1);
}
