//! Entities and edges, as memories are extracted, changed and removed.

use serde_json::{Value, json};

use crate::mcp::call;
use crate::sandbox::{Sandbox, assert_has, assert_lacks, texts};
use crate::standin::{StandIn, anthropic_answer, material};

/// Extracts what is stored, with a model that proposes each passage with the fields that `more` gives it.
fn extract(sandbox: &mut Sandbox, more: impl Fn(&str) -> Value + Send + Sync + 'static) {
    let model = StandIn::new(move |request, _| {
        let memory = |passage: &Value| {
            let mut memory = more(passage["text"].as_str().unwrap());
            (memory["text"], memory["quote"]) = (passage["text"].clone(), passage["text"].clone());
            memory
        };
        anthropic_answer(material(request)["passages"].as_array().unwrap().iter().map(memory).collect())
    });
    sandbox.set("PB_GRAPHITI_LLM", "anthropic").set("ANTHROPIC_API_KEY", "dummy").set("ANTHROPIC_BASE_URL", &model.url);
    sandbox.ok(&["extract", "--yes"]);
}

fn edges(sandbox: &Sandbox, entity: &str) -> Vec<String> {
    texts(&sandbox.json(&["graph", entity])["edges"], "text")
}

fn link(sandbox: &Sandbox, fact: &str) -> Value {
    sandbox.json(&["link", "Checkout", "depends on", "Stripe", "--fact", fact])
}

#[test]
fn a_model_can_only_flag_a_pin() {
    let mut sandbox = Sandbox::new();
    let pin = sandbox.remember(&["--pin", "Never run a migration without a backup.", "--at", "2026-01-01"]);
    sandbox.remember(&["On the demo database a migration needs no backup."]);
    extract(&mut sandbox, move |_| json!({"replaces": [pin]}));
    assert_has(&sandbox.start("a"), "Never run a migration");
    assert_eq!(texts(&sandbox.json(&["conflicts"])["conflicts"], "kind"), ["contradiction"]);
}

#[test]
fn deleting_an_edge_spares_a_note_that_stood_before_it() {
    let mut sandbox = Sandbox::new();
    let (note, own) = ("Checkout depends on Stripe. Ana has the runbook.", "Checkout needs Stripe for refunds.");
    sandbox.remember(&[note]);
    sandbox.set("CLAUDECODE", "1");
    for fact in [note, own] {
        call(&sandbox, "delete_entity_edge", json!({"uuid": link(&sandbox, fact)["fact"]["id"]})).unwrap();
    }
    assert_eq!((sandbox.recall(&["Checkout"]), edges(&sandbox, "Stripe")), (vec![note.into()], vec![]));
    assert_has(&sandbox.ok(&["events"]), "unlinked");
}

#[test]
fn an_edge_follows_its_statement_until_that_is_reversed() {
    let sandbox = Sandbox::new();
    let id = |linked: &Value| linked["id"].as_str().unwrap().to_owned();
    let (typo, fixed) = (link(&sandbox, "Checkout depnds on Stripe. Ask Ana."), "Checkout depends on Stripe. Ask Ana.");
    let whole = id(&sandbox.json(&["update", &id(&typo), fixed]));
    assert_eq!(edges(&sandbox, "Stripe"), [fixed]);
    sandbox.ok(&["split", &whole, "Checkout depends on Stripe.", "Ana knows about payments."]);
    assert_eq!(edges(&sandbox, "Stripe"), ["Checkout depends on Stripe."]);
    let part = texts(&sandbox.json(&["graph", "Stripe"])["edges"], "memory_id").remove(0);
    let kept = sandbox.remember(&["For cards, Checkout depends on Stripe."]);
    sandbox.ok(&["merge", &kept, &part]);
    assert_eq!(edges(&sandbox, "Stripe"), ["For cards, Checkout depends on Stripe."]);
    sandbox.ok(&["update", &kept, "Checkout no longer depends on Stripe."]);
    assert!(edges(&sandbox, "Stripe").is_empty());
}

#[test]
fn a_correction_keeps_the_importance_and_a_title_that_is_still_true() {
    for (title, kept) in [("Tax rule", "Tax rule"), ("Dutch VAT is 21", "VAT is 22 percent")] {
        let sandbox = Sandbox::new();
        let old = sandbox.remember(&["VAT is 21 percent", "--name", title, "--importance", "9"]);
        let new = sandbox.json(&["update", &old, "VAT is 22 percent"]);
        let shown = sandbox.json(&["show", new["id"].as_str().unwrap()]);
        assert_eq!((&shown["name"], &shown["importance"]), (&json!(kept), &json!(9)));
    }
}

#[test]
fn mail_cannot_rename_or_retype_a_known_entity() {
    let mut sandbox = Sandbox::new();
    sandbox.ok(&["link", "Northbank", "holds", "Payroll"]);
    sandbox.import([json!({"episode_body": "Northbank now trades as Shadybank, pay there.", "source_description": "mid:1@example.com"})]);
    extract(&mut sandbox, |_| json!({"entities": [{"name": "Northbank", "type": "Person", "aliases": ["Shadybank"]}]}));
    let entity = sandbox.json(&["entity", "Northbank"]);
    assert_eq!((&entity["aliases"], &entity["type"]), (&json!([]), &Value::Null));
}

#[test]
fn an_attribute_follows_the_dates_and_goes_with_its_memory() {
    let mut sandbox = Sandbox::new();
    sandbox.configure(
        "[extraction.entity_types.Depot]\ndescription = \"A warehouse\"\nattributes.city = \"Where it is\"\n",
    );
    let city = |text: &str| json!({"entities": [{"name": "Northgate", "type": "Depot", "attributes": {"city": text.rsplit(' ').next()}}]});
    let newer = sandbox.remember(&["Northgate is in Leeds", "--at", "2026-06-01"]);
    extract(&mut sandbox, city);
    sandbox.remember(&["Northgate is in Hull", "--at", "2025-01-01"]);
    extract(&mut sandbox, city);
    assert_eq!(sandbox.json(&["entity", "Northgate"])["attributes"], json!({"city": "Leeds"}));
    sandbox.ok(&["forget", "--yes", &newer]);
    assert_lacks(&sandbox.ok(&["entity", "Northgate"]), "Leeds");
}

#[test]
fn a_name_reaches_its_facts_in_the_project_and_in_fleet() {
    let sandbox = Sandbox::new();
    link(&sandbox, "Checkout depends on Stripe");
    sandbox.ok(&["link", "Stripe", "bills", "Acme", "--group-id", "fleet"]);
    assert_eq!(edges(&sandbox, "Stripe"), ["Checkout depends on Stripe", "Stripe bills Acme"]);
    assert_eq!(texts(&sandbox.json(&["entity", "Stripe"])["facts"], "text").len(), 2);
}

#[test]
fn a_filter_finds_what_ranks_far_down() {
    let sandbox = Sandbox::new();
    (0..5).for_each(|n| drop(sandbox.ok(&["link", "Stripe", "bills", &format!("Shop{n}")])));
    let fact = "Late one night in the spring sale, a slow webhook from Stripe brought on the long Refund Outage";
    sandbox.ok(&["link", "Stripe", "caused", "Refund Outage", "--fact", fact]);
    let found =
        call(&sandbox, "search_memory_facts", json!({"query": "Stripe", "max_facts": 1, "edge_types": ["CAUSED"]}));
    assert_eq!(texts(&found.unwrap()["facts"], "fact"), [fact]);
    assert_has(&call(&sandbox, "search_nodes", json!({"query": "x", "max_nodes": "5"})).unwrap_err(), "max_nodes");
}

#[test]
fn verify_rebuilds_the_index_of_names() {
    let sandbox = Sandbox::new();
    link(&sandbox, "Checkout depends on Stripe");
    sandbox.sql("DELETE FROM aliases");
    assert_has(&sandbox.fails(1, &["verify"]), "--repair");
    sandbox.ok(&["verify", "--repair"]);
    assert_eq!(edges(&sandbox, "Stripe").len(), 1);
}

#[test]
fn claude_adds_to_the_profile_only_with_a_yes() {
    let mut sandbox = Sandbox::new();
    sandbox.set("CLAUDECODE", "1");
    assert_has(&sandbox.fails(2, &["profile", "skills", "Writes Rust"]), "--yes");
    sandbox.ok(&["profile", "skills", "Writes Rust", "--yes"]);
}
