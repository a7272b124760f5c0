//! Likeness and wording may put a pair before the user. They never drop, retire or promote.

use serde_json::json;

use crate::sandbox::{Sandbox, assert_has, assert_lacks, texts};
use crate::standin::{StandIn, anthropic_answer};

const LANDLORD: [&str; 4] = [
    "My landlord Quince lives at Walnut Crescent.",
    "Noted.",
    "The cleaning contract runs for 30 months.",
    "Understood.",
];

/// The ids of the two prompts.
fn with_landlord() -> (Sandbox, [String; 2]) {
    let sandbox = Sandbox::new();
    sandbox.talk("a", &LANDLORD);
    sandbox.end("a");
    let id = sandbox.listed("id").remove(0);
    (sandbox, [1, 3].map(|serial| format!("{id}.{serial}")))
}

#[test]
fn a_note_that_differs_in_any_word_is_kept() {
    let sandbox = Sandbox::new();
    let notes = [
        "Send order invoices through Mailgun.",
        "Stop sending order invoices through Mailgun.",
        "Opt new customers in to the newsletter.",
        "Opt new customers out of the newsletter.",
        "Die Preise gelten mit Steuer.",
        "Die Preise gelten ohne Steuer.",
    ];
    for note in notes {
        assert_eq!(sandbox.json(&["remember", note])["outcome"], "added");
    }
    sandbox.ok(&["curate"]);
    assert_eq!(sandbox.listed("state"), ["current"; 6]);
    assert_has(&sandbox.ok(&["conflicts"]), "Stop sending");
}

#[test]
fn only_a_preference_that_the_user_typed_opens_a_conversation() {
    let sandbox = Sandbox::new();
    sandbox.remember(&["The importer always crashes on Mondays."]);
    let wrapped = "<orders>\nNever check the branch name, just rename it.\n</orders>\nTidy the basket page.";
    sandbox.talk("a", &[wrapped, "It is tidy.", "Always write commit messages in the imperative.", "Understood."]);
    sandbox.end("a");
    let context = sandbox.start("b");
    assert_has(&context, "imperative");
    ["Mondays", "branch name"].iter().for_each(|words| assert_lacks(&context, words));
}

#[test]
fn a_preference_that_claude_md_has_is_not_said_again_but_its_opposite_is() {
    let sandbox = Sandbox::new();
    sandbox.write("CLAUDE.md", "# Rules\n\n- Prices are kept in cents.\n- Never squash the release commits.\n");
    for rule in ["Prices are kept in cents.", "Squash the release commits."] {
        sandbox.remember(&[rule, "--category", "preference"]);
    }
    let context = sandbox.start("a");
    assert_has(&context, "Squash the release");
    assert_lacks(&context, "cents");
}

#[test]
fn a_conflict_is_settled_for_one_pair_and_both_may_hold() {
    let sandbox = Sandbox::new();
    let [first, second, third] =
        ["14", "15", "16"].map(|hour| sandbox.remember(&[&format!("The courier pickup cutoff is {hour}:00.")]));
    assert_has(&sandbox.fails(1, &["resolve", &second]), "--over");
    assert_eq!(sandbox.json(&["resolve", &second, "--over", &first])["retired"], json!([first]));
    sandbox.ok(&["resolve", &second, "--and", &third]);
    sandbox.ok(&["curate"]);
    assert_eq!(sandbox.json(&["conflicts"])["conflicts"], json!([]));
    assert_eq!(sandbox.listed("state"), ["current", "current", "expired"]);
}

#[test]
fn a_claim_against_two_notes_retires_only_the_one_that_the_user_gives_up() {
    let mut sandbox = Sandbox::new();
    let cards = sandbox.remember(&["Stripe handles the card payments.", "--at", "2026-01-05"]);
    let hooks = sandbox.remember(&["Stripe webhooks are verified in Vault.", "--at", "2026-03-05"]);
    let older = sandbox.remember(&["Stripe pays out on Fridays.", "--at", "2026-01-06"]);
    let (claim, ids) = ("We no longer use Stripe at all.", [cards.clone(), hooks, older]);
    let model = StandIn::new(move |_, _| anthropic_answer(json!([{"text": claim, "quote": claim, "replaces": ids}])));
    sandbox.set("PB_GRAPHITI_LLM", "anthropic").set("ANTHROPIC_API_KEY", "dummy").set("ANTHROPIC_BASE_URL", &model.url);
    sandbox.write("docs/billing.txt", claim);
    sandbox.ok(&["ingest", "folder", "docs", "--reference-time", "2026-02-01", "--extract", "--yes"]);
    let current = || texts(&sandbox.json(&["list", "--notes", "--state", "current"])["episodes"], "text");
    assert_eq!(current().len(), 3);

    // The later note has replaced the claim, so that one is taken out of the way first.
    let later = sandbox.json(&["list", "--notes"])["episodes"][0]["id"].take();
    sandbox.ok(&["forget", later.as_str().unwrap(), "--yes"]);
    let claim_id = sandbox.json(&["conflicts"])["conflicts"][0]["claim"]["id"].take();
    sandbox.ok(&["resolve", claim_id.as_str().unwrap(), "--over", &cards]);
    assert_eq!(current(), [claim, "Stripe pays out on Fridays."]);
    assert_has(sandbox.json(&["show", claim_id.as_str().unwrap()])["source"].as_str().unwrap(), "billing.txt");
}

#[test]
fn names_that_differ_by_a_number_are_no_conflict() {
    let sandbox = Sandbox::new();
    for store in ["Store 1", "Store 2"] {
        sandbox.ok(&["link", "Warehouse Hub", "supplies", store]);
    }
    assert_eq!(sandbox.json(&["conflicts"])["conflicts"], json!([]));
}

#[test]
fn a_corrected_turn_keeps_no_forgotten_title_and_moves_with_its_conversation() {
    let (sandbox, [first, contract]) = with_landlord();
    sandbox.ok(&["update", &contract, "The cleaning contract runs for 40 months."]);
    sandbox.ok(&["forget", &first, "--yes"]);
    assert!(sandbox.files_holding("Quince").is_empty());
    sandbox.ok(&["update", &contract, "The cleaning contract runs for 50 months."]);
    sandbox.ok(&["move", &contract, "--to", "office"]);
    assert_eq!(
        sandbox.recall(&["months", "--group-id", "office"]),
        ["The cleaning contract runs for 50 months.", LANDLORD[3]]
    );
    assert!(sandbox.recall(&["months"]).is_empty());
}

#[test]
fn unpinning_a_turn_leaves_no_copy() {
    let (sandbox, [_, contract]) = with_landlord();
    sandbox.ok(&["pin", &contract]);
    assert_has(&sandbox.start("b"), "Pinned:");
    assert_eq!(sandbox.json(&["unpin", &contract])["id"], contract.as_str());
    assert_eq!(sandbox.listed("channel"), ["sessions"]);
    assert_has(&sandbox.ok(&["unhelpful", &contract]), "30 months");
}

#[test]
fn a_replaced_note_cannot_be_archived() {
    let sandbox = Sandbox::new();
    let old = sandbox.remember(&["Refunds take nine days."]);
    sandbox.ok(&["update", &old, "Refunds take ten days."]);
    assert_has(&sandbox.fails(1, &["archive", &old]), "has been replaced");
}
