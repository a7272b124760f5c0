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
