//! From a transcript to stored memories.

use std::fs;
use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::sandbox::{Sandbox, assert_has, assert_lacks, counts, data, texts};

const DECISION: &str = "We decided to round tax per invoice line, because the Datev export rejects rounded totals.";

fn conversation(sandbox: &Sandbox) -> Vec<String> {
    let id = texts(&sandbox.json(&["list", "--all-groups", "--channel", "sessions"])["episodes"], "id").remove(0);
    texts(&sandbox.json(&["show", &id])["passages"], "text")
}

#[test]
fn a_decision_reaches_the_next_conversation_with_its_citation() {
    let sandbox = Sandbox::new();
    sandbox.talk("monday", &[DECISION, "I will change the rounding."]);
    assert_eq!(sandbox.hook("session-end", "monday", json!({})), "");
    assert_eq!(sandbox.status("pending_jobs"), 1);
    sandbox.ok(&["sync"]);
    let context = sandbox.prompt("tuesday", "why does the Datev export need tax rounded per line?");
    assert_eq!(context.matches("round tax per invoice line").count(), 1);
    assert_has(&context, &format!("({}, claude-code-session://monday) {DECISION}", chrono::Utc::now().date_naive()));
    assert_eq!(sandbox.recall(&["Datev export"]).iter().filter(|text| *text == DECISION).count(), 1);
}

#[test]
fn each_hook_has_its_own_citation_and_limit() {
    for (event, fields, label, limit) in [
        ("precompact", json!({}), "[precompact ", 8),
        ("task-completed", json!({"task_id": "7"}), "[task-completed 7 ", 3),
        ("subagent-stop", json!({"agent_type": "reviewer"}), "[subagent-stop reviewer ", 2),
    ] {
        let (sandbox, mut fields) = (Sandbox::new(), fields);
        let decisions: Vec<_> =
            (100..112).map(|port| format!("We decided that warehouse gateway {port} speaks Kafka.")).collect();
        sandbox.talk("a", &decisions.iter().map(String::as_str).collect::<Vec<_>>());
        fields["agent_transcript_path"] = json!(sandbox.transcript("a"));
        sandbox.hook(event, "a", fields);
        sandbox.ok(&["sync"]);
        assert_eq!(sandbox.listed("source").iter().filter(|source| source.contains(label)).count(), limit, "{event}");
    }
}

#[test]
fn overlapping_hooks_a_fork_and_an_ingest_store_nothing_twice() {
    let sandbox = Sandbox::new();
    sandbox.talk("a", &[DECISION, "Done."]);
    for event in ["stop", "precompact", "task-completed", "session-end", "session-end"] {
        sandbox.hook(event, "a", json!({}));
    }
    sandbox.ok(&["sync"]);
    fs::copy(sandbox.transcript("a"), sandbox.transcript("fork")).unwrap();
    sandbox.talk("fork", &["Now the credit notes too", "They follow the same rule."]);
    sandbox.end("fork");
    assert_eq!(counts(&sandbox.json(&["ingest", "sessions", "--settle-minutes", "0"])), [0, 0, 2, 0, 0]);
    assert_eq!((sandbox.status("episodes"), sandbox.status("passages")), (3, 5));
}

#[test]
fn stop_distils_only_every_so_many_prompts() {
    let sandbox = Sandbox::new();
    sandbox.configure("[capture]\ndistil_every = 2\n");
    for (prompt, episodes) in [(DECISION, 1), ("Thanks", 2)] {
        sandbox.talk("a", &[prompt, "Done."]);
        sandbox.hook("stop", "a", json!({}));
        sandbox.ok(&["sync"]);
        assert_eq!(sandbox.status("episodes"), episodes);
    }
}

#[test]
fn a_conversation_that_died_is_picked_up_later() {
    let sandbox = Sandbox::new();
    sandbox.start("a");
    sandbox.talk("a", &[DECISION, "Done."]);
    fs::File::options()
        .append(true)
        .open(sandbox.transcript("a"))
        .unwrap()
        .set_modified(SystemTime::now() - Duration::from_secs(7200))
        .unwrap();
    sandbox.ok(&["sync"]);
    assert_eq!(sandbox.listed("channel"), ["session-end-hook", "sessions"]);
}

#[test]
fn a_transcript_that_is_cut_or_replaced_loses_and_doubles_nothing() {
    let sandbox = Sandbox::new();
    sandbox.talk("a", &["one", "two", "three", "four"]);
    let whole = fs::read_to_string(sandbox.transcript("a")).unwrap();
    let replaced = format!(
        "{}{}",
        whole.lines().skip(2).map(|line| format!("{line}\n")).collect::<String>(),
        whole.replace("a-", "b-").replace("one", "five").lines().next().unwrap()
    );
    for content in [&whole[..whole.len() - 30], &whole[..40], &whole, &replaced] {
        fs::write(sandbox.transcript("a"), content).unwrap();
        sandbox.end("a");
    }
    assert_eq!(conversation(&sandbox), ["one", "two", "three", "four", "five"]);
}

#[test]
fn secrets_and_private_spans_reach_no_file() {
    let sandbox = Sandbox::new();
    let token = format!("ghp_{}", "Qx7".repeat(12));
    let prompt = format!(
        "Remember that the Datev export uses {token} <private>Gwendolyn is leaving</private> at commit \
         5f3c2a1be0d94c7788aa0912bb34cc56dd78ee90"
    );
    sandbox.talk("a", &[&prompt, "Connect with postgres://app:hunter2secret@db/shop"]);
    sandbox.prompt("a", &prompt);
    sandbox.end("a");
    sandbox.remember(&[&prompt, "--name", &token]);
    for secret in [&token, "Gwendolyn", "hunter2secret"] {
        assert!(sandbox.files_holding(secret).is_empty(), "{secret}");
    }
    assert_has(&conversation(&sandbox)[0], "5f3c2a1be0d94c7788aa0912bb34cc56dd78ee90");
}

#[test]
fn what_is_said_during_a_pause_is_never_captured() {
    let sandbox = Sandbox::new();
    sandbox.talk("a", &["before", "ok"]);
    sandbox.ok(&["pause"]);
    sandbox.talk("a", &["during", "hush"]);
    sandbox.ok(&["resume"]);
    sandbox.talk("a", &["after", "fine"]);
    sandbox.end("a");
    sandbox.ok(&["ingest", "sessions", "--reingest", "--settle-minutes", "0"]);
    assert_eq!(conversation(&sandbox), ["before", "ok", "after", "fine"]);
}

#[test]
fn a_recorded_transcript_keeps_prompts_prose_and_a_marker_of_tools() {
    let sandbox = Sandbox::new();
    sandbox.ok(&[
        "ingest",
        "sessions",
        data("claude-code/transcripts/print").to_str().unwrap(),
        "--settle-minutes",
        "0",
        "--min-user-turns",
        "1",
    ]);
    let text = conversation(&sandbox).join("\n");
    assert!(text.starts_with("We decided to round tax per line."), "{text}");
    assert_has(&text, "[tools: Read, ");
    for noise in ["RECALLED-AT", "ROUND_PER", "<command-name>", "Prices are stored in cents"] {
        assert_lacks(&text, noise);
    }
}

#[test]
fn a_forgotten_decision_does_not_come_back_from_its_transcript() {
    let sandbox = Sandbox::new();
    sandbox.talk("a", &[DECISION, "Done."]);
    sandbox.end("a");
    let id = texts(&sandbox.json(&["recall", "Datev"])["results"], "id").remove(0);
    assert_has(&sandbox.fails(1, &["forget", &id]), "--yes");
    sandbox.ok(&["forget", &id, "--yes"]);
    sandbox.ok(&["ingest", "sessions", "--reingest", "--settle-minutes", "0"]);
    assert!(sandbox.recall(&["Datev"]).is_empty());
    assert_lacks(&sandbox.start("b"), "round tax per invoice");
}

#[test]
fn a_projects_pause_holds_under_another_group_or_id() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["pause", "--project"]);
    sandbox.talk("a", &["The merger is called Nightjar.", "Noted."]);
    sandbox.ok(&["resume"]);
    sandbox.ok(&["scope", "--set", "acme"]);
    sandbox.ok(&["ingest", "sessions", "--group-id", "team", "--settle-minutes", "0", "--min-user-turns", "1"]);
    assert_eq!(sandbox.status("episodes"), 0);
}

#[test]
fn an_ingest_does_not_keep_a_hooked_conversation_from_being_distilled() {
    let sandbox = Sandbox::new();
    sandbox.start("a");
    sandbox.talk("a", &["We decided that the warehouse gateway speaks Kafka.", "Done."]);
    let ingest = ["ingest", "sessions", "--settle-minutes", "0", "--min-user-turns", "1"];
    assert_eq!(sandbox.json(&[&ingest[..], &["--project=*claude*"]].concat())["added"], 0);
    assert_eq!(sandbox.json(&ingest)["added"], 1);
    sandbox.end("a");
    assert_eq!(sandbox.listed("channel"), ["session-end-hook", "sessions"]);
}
