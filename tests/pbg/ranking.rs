//! What the prompt hook says first, and what it keeps room for.

use serde_json::json;

use crate::sandbox::{Sandbox, assert_has, assert_lacks};

const QUESTION: &str = "can we lazy-load the Leaflet bundle?";
const DONE: [&str; 3] = [
    "The Leaflet bundle is now lazy-loaded through a dynamic import, which saves 140 KB on first paint.",
    "Lazy-loading the Leaflet bundle works in Safari too, after a polyfill for IntersectionObserver.",
    "A skeleton is shown while the lazy Leaflet bundle loads, so nothing jumps on the storefinder.",
];

fn lines(context: &str) -> Vec<&str> {
    context.lines().filter(|line| line.starts_with("- [")).collect()
}

fn having_done_it() -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.set("PB_GRAPHITI_LLM", "off");
    for (day, reply) in DONE.iter().enumerate() {
        let session = format!("done{day}");
        sandbox.talk_at(&session, &format!("2026-03-0{}T10:00:00Z", day + 1), &["Speed up the storefinder", reply]);
        sandbox.end(&session);
    }
    sandbox
}

#[test]
fn a_reversal_leads_and_what_it_overturned_is_marked() {
    for reversal in [
        "I reverted the lazy Leaflet import, because crawlers saw no addresses.",
        "The storefinder no longer lazy-loads Leaflet, because crawlers saw no addresses.",
    ] {
        let sandbox = having_done_it();
        assert!(lines(&sandbox.prompt("a", QUESTION)).iter().all(|line| !line.contains("reversed")));
        sandbox.talk_at("undone", "2026-03-09T10:00:00Z", &["Google dropped our shops", reversal]);
        sandbox.end("undone");
        let context = sandbox.prompt("b", QUESTION);
        let [first, second] = lines(&context)[..] else { panic!("{context}") };
        assert_has(first, "crawlers");
        assert_has(second, "may no longer hold");
    }
}

#[test]
fn what_was_done_again_after_a_reversal_is_not_marked() {
    let sandbox = having_done_it();
    sandbox.talk_at("undone", "2026-02-09T10:00:00Z", &["Fix the map", "I reverted the lazy Leaflet import for now."]);
    sandbox.end("undone");
    assert_lacks(&sandbox.prompt("a", QUESTION), "may no longer hold");
}

#[test]
fn an_order_to_undo_need_not_name_its_subject() {
    let mut sandbox = Sandbox::new();
    sandbox.set("PB_GRAPHITI_LLM", "off");
    sandbox.chat("a", "main").prompt("Speed up the storefinder").reply(DONE[0]).prompt("no, revert that").end();
    let context = sandbox.prompt("b", QUESTION);
    assert_has(lines(&context)[0], "user: no, revert that");
    assert_has(lines(&context)[1], "may no longer hold");
}

#[test]
fn the_users_earlier_requests_are_not_said_back() {
    let mut sandbox = Sandbox::new();
    let mut chat = sandbox.set("PB_GRAPHITI_LLM", "off").chat("a", "main");
    chat.prompt("Make the Leaflet bundle lazy-load on the storefinder and on the contact page").reply(DONE[0]);
    chat.prompt("ok now lazy... can you lazy-load the Leaflet bundle in the checkout as well").reply("Done.");
    chat.prompt("please check that the Leaflet bundle is lazy-loaded in production").reply("It is.").end();
    let context = sandbox.prompt("b", QUESTION);
    assert_has(&context, "140 KB");
    assert_lacks(&context, "user:");
}

#[test]
fn a_question_in_everyday_words_or_about_a_short_name_is_answered() {
    let sandbox = Sandbox::new();
    sandbox.remember(&["The index job fails when the merge step runs first."]);
    sandbox.remember(&["We chose ES over Solr because ES has better faceting."]);
    assert_has(&sandbox.prompt("a", "why does the index job fail?"), "merge step");
    assert_has(&sandbox.prompt("a", "why ES?"), "faceting");
    assert_eq!(sandbox.prompt("b", "ok, run it again"), "");
}

/// Each of these prompts brings five long notes.
fn broad_prompts(sandbox: &Sandbox) -> Vec<String> {
    let gateways = ["Adyen", "Klarna", "Mollie", "Stripe", "Worldpay", "Braintree"];
    let notes = gateways.iter().flat_map(|name| {
        ["refund", "capture", "dispute", "payout", "mandate"].map(|part| {
            let fields: Vec<_> = (0..14).map(|nth| format!("{part}_field_{nth}")).collect();
            json!({"episode_body": format!("The {name}Hook is signed with {name}Key over {}.", fields.join(", "))})
        })
    });
    sandbox.import(notes);
    gateways.iter().map(|name| format!("How is the {name}Hook signed with {name}Key?")).collect()
}

#[test]
fn broad_prompts_leave_room_for_a_plain_hit_and_a_compaction_renews_the_budget() {
    let sandbox = Sandbox::new();
    sandbox.remember(&["Cover images must not be AVIF, because the optimizer renames them and each gives a 404."]);
    let broad = broad_prompts(&sandbox);
    let sizes: Vec<_> = broad.iter().map(|prompt| sandbox.prompt("a", prompt).len()).collect();
    assert!(sizes[0] > 1500 && sizes[5] == 0, "{sizes:?}");
    assert_has(&sandbox.prompt("a", "Can cover images be AVIF with the optimizer?"), "404");
    sandbox.hook("session-start", "a", json!({"source": "compact"}));
    assert_eq!(lines(&sandbox.prompt("a", &broad[5])).len(), 5);
}

#[test]
fn a_subagent_gets_the_standing_preferences() {
    let sandbox = Sandbox::new();
    sandbox.remember(&["Open a pull request for every change.", "--category", "preference"]);
    assert_has(&sandbox.start("a"), "pull request");
    assert_has(
        &sandbox.hook("subagent-start", "a", json!({"agent_id": "x", "agent_type": "explorer"})),
        "pull request",
    );
}

#[test]
fn a_reversal_that_was_told_already_still_marks_what_it_overturned() {
    let sandbox = having_done_it();
    let reversal = "I reverted the lazy Leaflet import, because crawlers saw no addresses.";
    sandbox.talk_at("undone", "2026-03-09T10:00:00Z", &["Google dropped our shops", reversal]);
    sandbox.end("undone");
    assert_has(&sandbox.prompt("b", QUESTION), "crawlers");
    let context = sandbox.prompt("b", "does the lazy Leaflet bundle need a polyfill or a skeleton?");
    assert!(!context.is_empty() && lines(&context).iter().all(|line| line.contains("may no longer hold")), "{context}");
}

#[test]
fn a_rule_that_is_restated_with_a_change_leads_whatever_the_prompts_words() {
    let mut sandbox = Sandbox::new();
    sandbox.set("PB_GRAPHITI_LLM", "off");
    let rule = "vouchers stack with bundles, ignore shipping surcharges and round per basket position";
    let amended = format!("This supersedes the original: {rule}. Staff discounts are excluded, however.");
    sandbox.talk_at("a", "2026-03-01T10:00:00Z", &["Settle the coupon policy", &format!("For coupons, {rule}.")]);
    sandbox.talk_at("b", "2026-04-01T10:00:00Z", &["An amendment is due", &amended]);
    sandbox.end("a");
    sandbox.end("b");
    assert_has(lines(&sandbox.prompt("c", "do coupons and vouchers stack with bundles?"))[0], "Staff discounts");
}
