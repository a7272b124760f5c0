//! The first questions that an owner asks: what did I work on, and what was Claude told?

use serde_json::{Value, json};

use crate::mcp::call;
use crate::sandbox::{Sandbox, assert_has, assert_lacks, texts};

const SESSION: &str = "6af70815-0000-4000-8000-000000000001";
const HEAP: &str = "The Solr heap must stay at 4 GB on the search host.";

fn worked() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.talk_at(
        "old",
        "2025-03-01T23:00:00Z",
        &["Why do parcel labels print blank?", "The parcel labels exceed the printer's 64 KB."],
    );
    sandbox.end("old");
    sandbox
        .chat(SESSION, "labels")
        .prompt("Shrink the parcel labels to fit the printer")
        .edit("label.rs")
        .reply("The parcel labels now take 20 KB. The barcode font still needs to be embedded.")
        .end();
    sandbox
}

#[test]
fn conversations_are_listed_by_date_and_branch() {
    let sandbox = worked();
    let sessions = |filter: &[&str]| texts(&sandbox.json(&[&["log"], filter].concat())["conversations"], "session");
    assert_eq!(sessions(&[]), [SESSION, "old"]);
    assert_eq!(sessions(&["--since", "7d"]), [SESSION]);
    assert_eq!(sessions(&["--since", "2025-03-01", "--until", "2025-03-01"]), ["old"]);
    assert_eq!(sessions(&["--branch", "labels"]), [SESSION]);
    let log = sandbox.ok(&["log", "--branch", "labels"]);
    ["Shrink the parcel labels", "barcode font", "claude --resume"].iter().for_each(|part| assert_has(&log, part));
    assert_has(&sandbox.fails(2, &["log", "--since", "whenever"]), "yesterday");

    assert!(sandbox.recall(&["parcel labels", "--until", "2025-12-31"]).iter().all(|text| !text.contains("Shrink")));
    assert!(sandbox.recall(&["parcel labels", "--branch", "labels"]).iter().all(|text| !text.contains("blank")));
    assert_eq!(sandbox.json(&["list", "--until", "2025-12-31"])["episodes"].as_array().unwrap().len(), 1);
    let recent = call(&sandbox, "recall", json!({"since": "2w"})).unwrap().to_string();
    assert!(recent.contains("barcode font") && !recent.contains("blank"), "{recent}");
}

#[test]
fn the_log_gives_the_correction_of_a_closing_reply() {
    let sandbox = worked();
    let id = sandbox.json(&["log"])["conversations"][0]["id"].take();
    let reply = texts(&sandbox.json(&["show", id.as_str().unwrap()])["passages"], "id").pop().unwrap();
    sandbox.ok(&["update", &reply, "The barcode font is embedded already."]);
    assert_eq!(sandbox.json(&["log"])["conversations"][0]["handoff"], "The barcode font is embedded already.");
}

#[test]
fn every_citation_opens() {
    let sandbox = worked();
    let id = sandbox.json(&["log"])["conversations"][0]["id"].clone();
    let (long, distilled) = (
        format!("claude-session://-shop/{SESSION}"),
        format!("claude-code-session://{SESSION} [session-end 2026-01-01]"),
    );
    for citation in ["claude-session://6af70815", &long, &distilled, SESSION] {
        assert_eq!(sandbox.json(&["show", citation])["id"], id);
    }
    sandbox.import([json!({"name": "Heap", "episode_body": HEAP, "source_description": "https://wiki.example/solr"})]);
    assert_eq!(sandbox.json(&["show", "https://wiki.example/solr"])["text"], HEAP);
    sandbox.remember(&["Apples."]);
    sandbox.remember(&["Pears."]);
    assert_has(&sandbox.fails(1, &["show", "pbg://remember"]), "2 memories");
}

#[test]
fn a_long_result_is_shown_by_its_span_first() {
    let sandbox = Sandbox::new();
    sandbox.remember(&[&format!("{}{HEAP}", "The warehouse opens early and closes late. ".repeat(14))]);
    let text = |arguments: Value| {
        call(&sandbox, "recall", arguments).unwrap()["results"][0]["text"].as_str().unwrap().to_owned()
    };
    assert_eq!(text(json!({"query": "Solr heap"})), format!("… {HEAP}"));
    assert!(text(json!({"query": "Solr heap", "full": true})).len() > 600);
    assert!(sandbox.recall(&["Solr heap"])[0].len() > 600 && sandbox.ok(&["recall", "Solr heap"]).len() < 300);
    assert_eq!(call(&sandbox, "get_episodes", json!({})).unwrap()["episodes"][0]["shortened"], true);
}

#[test]
fn a_match_in_another_project_is_pointed_out_to_the_user_only() {
    let mut sandbox = Sandbox::new();
    sandbox.remember(&["--group-id", "search", HEAP]);
    assert_has(&sandbox.run(&["recall", "Solr heap"]).stderr, "--group-id search");
    assert_lacks(&sandbox.set("CLAUDECODE", "1").run(&["recall", "Solr heap"]).stderr, "--group-id search");
}

#[test]
fn each_line_is_shown_with_its_prompt_and_reason_until_it_is_erased() {
    let (sandbox, prompt) = (Sandbox::new(), "how large must the Solr heap be on the search host?");
    let (id, pin) = (sandbox.remember(&[HEAP]), sandbox.remember(&["--pin", "Never deploy on Fridays."]));
    sandbox.start("talk");
    let ask = |session: &str| {
        let payload = json!({"session_id": session, "cwd": sandbox.project, "prompt": prompt});
        serde_json::from_str::<Value>(&sandbox.feed(&["hook", "user-prompt"], payload.to_string()).stdout).unwrap()
    };
    assert_eq!(ask("talk")["systemMessage"], format!("pbg recalled “{HEAP}” · pbg told"));
    sandbox.talk("talk", &[prompt, "Four."]);
    sandbox.end("talk");
    let told = sandbox.json(&["told"])["told"].take();
    assert_eq!(
        (texts(&told, "id"), texts(&told, "event")),
        (vec![pin, id.clone()], vec!["session-start".into(), "user-prompt".into()])
    );
    assert_eq!(
        (&told[0]["reason"], &told[1]["text"], &told[1]["prompt"]),
        (&json!("it is pinned"), &json!(HEAP), &json!(prompt))
    );
    assert_has(told[1]["reason"].as_str().unwrap(), "solr, heap");
    assert_eq!(sandbox.json(&["list", "--sort", "said", "--notes"])["episodes"][0]["said"], 1);

    sandbox.configure("[recall]\nannounce = false\n");
    assert_eq!(ask("quiet").get("systemMessage"), None);
    sandbox.ok(&["erase", "--matching", "4 GB", "--yes"]);
    assert_has(&sandbox.ok(&["told", "--session", "talk"]), "removed since");
    assert!(sandbox.files_holding("4 GB").is_empty());
}
