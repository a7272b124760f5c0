//! The one page of a project.

use serde_json::{Value, json};

use crate::mcp::text_of;
use crate::sandbox::{Sandbox, assert_has, assert_lacks, texts};
use crate::standin::{StandIn, anthropic_object, material};

fn section(sandbox: &Sandbox, name: &str) -> Vec<String> {
    let page = sandbox.json(&["brief"]);
    texts(&page["sections"].as_array().unwrap().iter().find(|one| one["name"] == name).unwrap()["lines"], "text")
}

fn distilled(text: &str, category: &str, day: usize) -> Value {
    json!({
        "episode_body": text, "category": category, "reference_time": format!("2026-03-{day:02}"),
        "source_description": format!("claude-code-session://s{day} [session-end 2026-03-{day:02}]"),
    })
}

#[test]
fn it_has_what_holds_by_kind() {
    let sandbox = Sandbox::new();
    let old = sandbox.remember(&["--category", "decision", "Tax is rounded per invoice."]);
    sandbox.ok(&["update", &old, "Tax is rounded per line."]);
    let rule = crate::guards::rule(&sandbox, &["Never npm.", "--command", "npm", "--deny"]);
    sandbox.remember(&["--category", "rejected", "Kafka, since nobody can run it."]);
    sandbox.remember(&["--group-id", "blog", "--category", "decision", "Posts are in Markdown."]);
    assert_eq!(section(&sandbox, "Decisions"), ["Tax is rounded per line."]);
    assert_eq!(section(&sandbox, "Turned down"), ["Kafka, since nobody can run it."]);
    assert_has(&sandbox.ok(&["brief"]), &format!("## Rules\n- [{rule}] Never npm. (refuses `npm`)\n"));
    assert_has(&text_of(&sandbox, "brief", json!({})).unwrap(), "Never npm.");
}

#[test]
fn it_fits_two_screens_and_keeps_the_users_own() {
    let sandbox = Sandbox::new();
    sandbox.remember(&["--category", "decision", "Tax is rounded per line.", "--at", "2020-01-01"]);
    let mut random = fastrand::Rng::with_seed(1);
    sandbox.import((0..900).map(|nth| {
        let words: Vec<String> = (0..30).map(|_| (0..6).map(|_| random.lowercase()).collect()).collect();
        distilled(&words.join(" "), ["decision", "preference", "rejected", "quirk", "open"][nth % 5], 1 + nth % 28)
    }));
    let page = sandbox.ok(&["brief"]);
    assert!(page.lines().map(|line| line.len().div_ceil(110).max(1)).sum::<usize>() <= 80, "{page}");
    ["Tax is rounded per line.", "## Rules (", "## Open work ("].iter().for_each(|part| assert_has(&page, part));
}

#[cfg(unix)]
#[test]
fn editing_it_corrects_archives_moves_and_adds_after_a_yes() {
    let mut sandbox = Sandbox::new();
    for text in ["Tax is rounded per invoice.", "We ship by ParcelHop.", "Labels need 203 dpi."] {
        sandbox.remember(&["--category", "decision", text]);
    }
    let script = r#"awk '/ParcelHop/ {next} /dpi/ {held = $0; next} {sub("per invoice", "per\n  line"); print}
        /## Quirks/ {print held; print "- The ledger is down on Sundays."}' "$2" > "$2.new"; mv "$2.new" "$2""#;
    sandbox.program("editor", script);
    sandbox.set("EDITOR", "editor --wait");
    assert_has(&sandbox.feed(&["brief", "--edit"], "n\n").stderr, "Add to Quirks: The ledger is down on Sundays.");
    assert_eq!(section(&sandbox, "Decisions").len(), 3);
    assert_has(&sandbox.feed(&["brief", "--edit"], "y\n").stdout, "4 changes");
    assert_eq!(section(&sandbox, "Decisions"), ["Tax is rounded per line."]);
    assert_eq!(section(&sandbox, "Quirks").len(), 2);

    for (script, cause) in
        [(r#": > "$2""#, "empty"), (r#"printf '## Misc\n- Mine.\n' >> "$2""#, "- Mine."), ("exit 1", "failed")]
    {
        sandbox.program("editor", script);
        assert_has(&sandbox.fails(1, &["brief", "--edit", "--yes"]), cause);
    }
    assert_eq!(section(&sandbox, "Quirks").len(), 2);
}

/// Answers with a step for each pair of texts that it is shown.
fn tidying(steps: &'static [(&str, &str, &str, &str)]) -> StandIn {
    StandIn::new(move |request, _| {
        let Some(notes) = material(request)["notes"].as_array().cloned() else {
            return anthropic_object(json!({"memories": []}));
        };
        let id = |part: &str| {
            notes.iter().find(|note| note["text"].as_str().unwrap().contains(part)).map(|note| note["id"].clone())
        };
        let changes = steps
            .iter()
            .map(|(action, gone, by, quote)| json!({"action": action, "id": id(gone), "by": id(by), "quote": quote}));
        anthropic_object(json!({"changes": changes.collect::<Vec<_>>()}))
    })
}

#[test]
fn tidying_needs_evidence_spares_the_user_and_can_be_undone() {
    let mut sandbox = Sandbox::new();
    sandbox.remember(&["--category", "decision", "Invoices are PDFs.", "--at", "2026-01-01"]);
    sandbox.import([
        distilled("Mermaid is loaded lazily.", "decision", 1),
        distilled("The barcode font is still to be embedded.", "open", 2),
        distilled("Search uses trigrams.", "decision", 3),
        distilled("Mermaid is bundled again, and the font is embedded.", "decision", 4),
    ]);
    let model = tidying(&[
        ("retire", "bundled", "lazily", "loaded lazily"),
        ("retire", "lazily", "bundled", "Mermaid is bundled again"),
        ("close", "barcode", "bundled", "the font is embedded"),
        ("retire", "trigrams", "bundled", "trigrams were dropped"),
        ("retire", "PDFs", "bundled", "Mermaid is bundled again"),
    ]);
    model.serve(&mut sandbox);
    let done = sandbox.json(&["brief", "--tidy"]);
    assert_eq!(texts(&done["changes"], "action"), ["retire", "close"]);
    assert_eq!(section(&sandbox, "Decisions").len(), 3);
    assert_lacks(&sandbox.ok(&["brief"]), "barcode");
    sandbox.ok(&["restore", done["changes"][1]["id"].as_str().unwrap()]);
    assert_eq!(sandbox.json(&["brief", "--tidy"])["changes"], json!([]));
    assert_has(&sandbox.ok(&["brief"]), "barcode");
}

#[test]
fn the_daily_call_follows_a_conversation_once() {
    let mut sandbox = Sandbox::new();
    sandbox.import((1..=12).map(|day| distilled(&format!("Depot {day} opens at six."), "quirk", day)));
    sandbox.sql("UPDATE episodes SET created = created - 2 * 86400");
    let model = tidying(&[("merge", "Depot 1 ", "Depot 2 ", "opens at six")]);
    model.serve(&mut sandbox);
    for session in ["one", "two"] {
        sandbox.talk(session, &["The courier wants labels at 203 dpi from now on.", "Noted."]);
        sandbox.end(session);
    }
    assert_eq!((model.requests().len(), sandbox.json(&["brief"])["tidied"].as_array().unwrap().len()), (3, 1));
}
