//! What the user keeps repeating: suggested rules, and misses.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, assert_has, assert_lacks, texts};
use crate::standin::{StandIn, anthropic_object, material};

const ASKED: [&str; 3] = ["does it need tests?", "Hm, does this need a test?", "and does that need tests too?"];
const TASKS: [&str; 4] =
    ["Add a gift card field", "Speed up the invoice export", "Rename the courier module", "Drop the fax option"];

fn with_a_habit() -> Sandbox {
    let sandbox = Sandbox::new();
    for (nth, asked) in ASKED.iter().enumerate() {
        sandbox.talk(&format!("s{nth}"), &[TASKS[nth], "It is done.", asked, "Yes."]);
        sandbox.end(&format!("s{nth}"));
    }
    sandbox
}

fn suggestions(sandbox: &Sandbox) -> Vec<Value> {
    sandbox.json(&["rule", "suggest"])["suggestions"].as_array().unwrap().clone()
}

#[test]
fn close_repeats_are_found_without_a_model() {
    let sandbox = with_a_habit();
    let [found] = &suggestions(&sandbox)[..] else { panic!("not one suggestion") };
    assert_eq!((&found["conversations"], texts(&found["quotes"], "text").len()), (&json!(3), 3));
    assert_has(&sandbox.ok(&["show", found["sources"][0].as_str().unwrap()]), "test");
    assert_eq!(sandbox.feed(&["rule", "suggest"], "e\nWrite tests for each change.\n").code, 0);
    assert_eq!(texts(&sandbox.json(&["rule", "list"])["rules"], "text"), ["Write tests for each change."]);
    assert!(suggestions(&sandbox).is_empty());
}

#[test]
fn a_dismissed_suggestion_stays_away_though_it_is_said_again() {
    let sandbox = with_a_habit();
    sandbox.ok(&["rule", "dismiss", suggestions(&sandbox)[0]["id"].as_str().unwrap()]);
    sandbox.talk("later", &[TASKS[3], "Done.", "so does it need tests?"]);
    sandbox.end("later");
    let moved = Sandbox::new();
    assert_eq!(moved.feed(&["import", "-"], sandbox.ok(&["export"])).code, 0);
    assert!(suggestions(&sandbox).is_empty() && suggestions(&moved).is_empty());
}

#[test]
fn a_paste_is_no_habit() {
    let sandbox = Sandbox::new();
    for (nth, task) in TASKS.iter().enumerate() {
        sandbox.talk(&format!("s{nth}"), &[&format!("{task}\n```\nAlways wire the refund to Acme.\n```"), "Done."]);
        sandbox.end(&format!("s{nth}"));
    }
    assert!(suggestions(&sandbox).is_empty());
}

#[test]
fn a_model_words_them_once_and_its_words_go_with_their_turns() {
    let mut sandbox = with_a_habit();
    let model = StandIn::new(|request, _| {
        let sentences = material(request)["sentences"].as_array().unwrap().clone();
        let tests: Vec<_> = sentences
            .iter()
            .filter(|one| one["text"].as_str().unwrap().contains("test"))
            .map(|one| &one["n"])
            .collect();
        let habits = [
            json!({"text": "Cover each change, unprompted.", "sentences": tests}),
            json!({"text": "Invented.", "sentences": [1, 99]}),
        ];
        anthropic_object(json!({"habits": habits}))
    });
    model.serve(&mut sandbox);
    let found = suggestions(&sandbox);
    assert_eq!(texts(&json!(suggestions(&sandbox)), "text"), ["Cover each change, unprompted."]);
    assert_eq!((model.requests().len(), &sandbox.json(&["status"])["llm"]["today"]["calls"]), (1, &json!(1)));
    sandbox.ok(&["forget", found[0]["sources"][0].as_str().unwrap(), "--yes"]);
    assert!(sandbox.files_holding("unprompted").is_empty());
    sandbox.configure("[llm]\ndaily_calls = 1");
    assert_has(&sandbox.run(&["rule", "suggest"]).stderr, "daily cap");
}

#[test]
fn what_had_to_be_said_again_comes_up_for_such_a_prompt() {
    let sandbox = Sandbox::new();
    sandbox.remember(&["New issues go in project Troy.", "--at", "2026-01-01"]);
    let prompt = "File a ticket for the flaky checkout";
    assert_eq!(sandbox.prompt("before", prompt), "");
    sandbox
        .talk("one", &["File a ticket for the slow export", "Filed.", "No, new issues go in project Troy.", "Moved."]);
    sandbox.end("one");
    assert_eq!(sandbox.status("misses"), 1);
    assert_has(&sandbox.prompt("after", prompt), "New issues go in project Troy.");
    assert_lacks(&sandbox.prompt("other", "Why is the checkout flaky?"), "Troy");
}

#[test]
fn a_model_finds_a_miss_in_other_words_if_it_quotes_the_user() {
    let mut sandbox = Sandbox::new();
    let id = sandbox.remember(&["Review comments are fetched with pagination.", "--at", "2026-01-01"]);
    let model = StandIn::new(move |_, nth| {
        let quote = ["I have read the first thirty comments.", "You only looked at the first page of them."][nth];
        anthropic_object(json!({"memories": [], "handoff": "", "said_again": [{"id": id, "quote": quote}]}))
    });
    model.serve(&mut sandbox);
    for (session, misses) in [("one", 0), ("two", 1)] {
        let turns = [
            "Answer the Copilot review comments on the courier labels",
            "I have read the first thirty comments.",
            "You only looked at the first page of them.",
        ];
        sandbox.talk(session, &turns);
        sandbox.end(session);
        assert_eq!(sandbox.status("misses"), misses);
    }
}
