//! The model providers, the daily cap, and jobs that fail.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, assert_has, assert_lacks};
use crate::standin::{StandIn, anthropic_answer};

const SAID: &str =
    "We decided to shard the Typesense catalogue by locale, because Danish stemming broke German ranking.";

fn memories() -> Value {
    json!([{"name": "sharding", "text": "The catalogue is sharded by locale.", "quote": "shard the Typesense catalogue by locale"}])
}

fn completion(content: &str, reason: &str) -> (u16, Value) {
    (
        200,
        json!({
            "choices": [{"message": {"content": content}, "finish_reason": reason}],
            "usage": {"prompt_tokens": 900, "completion_tokens": 100},
        }),
    )
}

/// A home with one conversation that waits for a model.
fn waiting(provider: &str, server: &StandIn) -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox
        .set("PB_GRAPHITI_LLM", provider)
        .set("ANTHROPIC_API_KEY", "dummy")
        .set("ANTHROPIC_BASE_URL", &server.url)
        .set("OPENAI_BASE_URL", &format!("{}/v1", server.url));
    sandbox.talk("a", &[SAID, "Done."]);
    sandbox.hook("session-end", "a", json!({}));
    sandbox
}

#[test]
fn each_api_is_retried_when_overloaded_and_its_tokens_are_booked() {
    let fenced = format!("```json\n{}\n```", json!({"memories": memories()}));
    for (provider, answer, sent) in [
        ("anthropic", anthropic_answer(memories()), "x-api-key: dummy"),
        ("openai-compatible", completion(&fenced, "stop"), "post /v1/chat/completions "),
    ] {
        let server = StandIn::new(move |_, nth| if nth == 0 { (529, json!({})) } else { answer.clone() });
        let sandbox = waiting(provider, &server);
        sandbox.ok(&["sync"]);
        assert_eq!(sandbox.recall(&["sharded"]), ["The catalogue is sharded by locale."]);
        assert_eq!(sandbox.json(&["status"])["llm"]["today"], json!({"calls": 1, "tokens": 1000}));
        assert_has(&server.requests()[1].head, sent);
        assert_eq!(server.requests()[1].head.contains("dummy"), provider == "anthropic");
    }
}

#[test]
fn a_bad_answer_leaves_the_job_queued_and_the_text_searchable() {
    let cut_off =
        (200, json!({"content": [{"type": "tool_use", "input": {"memories": []}}], "stop_reason": "max_tokens"}));
    for (provider, answer, cause) in [
        ("anthropic", cut_off, "cut off"),
        ("anthropic", (401, json!({"error": {"message": "invalid x-api-key"}})), "Check the key"),
        ("anthropic", (200, json!({"content": [{"type": "text", "text": "Hello"}]})), "prose"),
        ("openai-compatible", completion("{\"memories\": [", "length"), "cut off"),
        ("openai-compatible", completion("Sure!", "stop"), "not JSON"),
        ("openai-compatible", completion("{\"memories\": [\"sharding\"]}", "stop"), "schema"),
        ("openai-compatible", (200, json!({"error": {"message": "Insufficient credits"}})), "Insufficient credits"),
    ] {
        let server = StandIn::new(move |_, _| answer.clone());
        let sandbox = waiting(provider, &server);
        assert_has(&sandbox.fails(1, &["sync"]), cause);
        assert_eq!((server.requests().len(), sandbox.status("pending_jobs")), (1, 1));
        assert_eq!(sandbox.recall(&["Typesense"])[0], SAID);
    }
}

#[test]
fn a_job_that_keeps_failing_is_parked() {
    let server = StandIn::new(|_, nth| if nth < 5 { (400, json!({})) } else { anthropic_answer(memories()) });
    let sandbox = waiting("anthropic", &server);
    (0..7).for_each(|_| drop(sandbox.fails(1, &["sync"])));
    assert_eq!(server.requests().len(), 5);
    assert_has(&sandbox.ok(&["status"]), "pbg sync --retry");
    sandbox.ok(&["sync", "--retry"]);
    assert_eq!(sandbox.status("pending_jobs"), 0);
}

#[test]
fn at_the_cap_work_waits_and_small_talk_costs_no_call() {
    let server = StandIn::new(|_, _| anthropic_answer(memories()));
    let sandbox = waiting("anthropic", &server);
    for cap in ["daily_calls = 0", "daily_tokens = 100"] {
        sandbox.configure(&format!("[llm]\n{cap}\n"));
        assert_has(&sandbox.fails(1, &["sync"]), "daily cap");
    }
    assert!(server.requests().is_empty());
    sandbox.configure("");
    sandbox.talk("b", &["thanks", "You are welcome."]);
    sandbox.end("b");
    assert_eq!((server.requests().len(), sandbox.status("pending_jobs")), (1, 0));
}

#[test]
fn extraction_is_quoted_first_and_follows_the_settings() {
    let server = StandIn::new(|_, _| anthropic_answer(json!([])));
    let mut sandbox = Sandbox::new();
    sandbox.set("PB_GRAPHITI_LLM", "auto").set("ANTHROPIC_API_KEY", "dummy").set("ANTHROPIC_BASE_URL", &server.url);
    sandbox.configure("[extraction]\nexcluded_types = [\"Topic\"]\ngroups.shop = \"Mind the depots.\"\nentity_types.Depot.description = \"A warehouse\"\n");
    sandbox.write("docs/a.md", SAID);
    sandbox.ok(&["ingest", "folder", "docs"]);
    sandbox.ok(&["sync"]);
    assert_has(&sandbox.fails(1, &["extract"]), "takes 1 call to anthropic");
    assert!(server.requests().is_empty());
    sandbox.ok(&["extract", "--yes"]);
    sandbox.ok(&["extract", "--yes"]);
    let [request] = &server.requests()[..] else { panic!("not one call") };
    let instructions = request.body["system"].as_str().unwrap();
    ["Mind the depots.", "- Depot: A warehouse"].iter().for_each(|part| assert_has(instructions, part));
    assert_lacks(instructions, "- Topic:");
    sandbox.configure("[extraction.entity_types.Depot]\nattributes.summary = \"x\"\n");
    assert_has(&sandbox.fails(1, &["status"]), "reserved");
}

#[cfg(unix)]
#[test]
fn a_claude_that_fails_hangs_or_prints_rubbish_never_moves_spending_to_the_api() {
    let server = StandIn::new(|_, _| anthropic_answer(memories()));
    let sandbox = waiting("auto", &server);
    sandbox.configure("[llm]\ntimeout_seconds = 2\n");
    let recorded = |name: &str| {
        format!("cat '{}'; exit 1", crate::sandbox::data(&format!("claude-code/extraction/{name}.json")).display())
    };
    for (script, cause) in [
        (recorded("api-error"), "claude failed"),
        (recorded("schema-failure"), "structured_output_retries"),
        ("head -c 9999 /dev/urandom".into(), "no JSON"),
        ("exec sleep 600".into(), "was stopped"),
    ] {
        sandbox.program("claude", &script);
        assert_has(&sandbox.fails(1, &["sync"]), cause);
    }
    sandbox.program(
        "claude",
        &format!("[ \"$PB_GRAPHITI_NESTED\" ] && echo '{}'", json!({"structured_output": {"memories": memories()}})),
    );
    sandbox.ok(&["sync"]);
    assert_eq!(sandbox.listed("channel"), ["session-end-hook", "sessions"]);
    assert!(server.requests().is_empty());
}

#[test]
fn an_answer_with_small_slips_is_kept() {
    let mut answer = memories();
    (answer[0]["replaces"], answer[0]["importance"]) = (Value::Null, json!("8"));
    let server = StandIn::new(move |_, _| anthropic_answer(answer.clone()));
    let sandbox = waiting("anthropic", &server);
    sandbox.ok(&["sync"]);
    assert_eq!(sandbox.recall(&["sharded"]), ["The catalogue is sharded by locale."]);
}

#[test]
fn a_quote_includes_waiting_jobs_and_a_dropped_one_can_be_asked_for_again() {
    let server = StandIn::new(|_, nth| if nth < 5 { (401, json!({})) } else { anthropic_answer(memories()) });
    let mut sandbox = Sandbox::new();
    sandbox.set("PB_GRAPHITI_LLM", "auto").set("ANTHROPIC_API_KEY", "dummy").set("ANTHROPIC_BASE_URL", &server.url);
    sandbox.configure(&format!("[llm]\nmodel = \"llama\"\nbase_url = \"{}/v1\"\n", server.url));
    sandbox.write("docs/a.md", SAID);
    sandbox.ok(&["ingest", "folder", "docs"]);
    for _ in 0..5 {
        assert_eq!(sandbox.json(&["extract", "--dry-run"])["calls"], 1);
        sandbox.fails(1, &["extract", "--yes"]);
    }
    sandbox.ok(&["sync", "--drop-parked"]);
    assert_has(&sandbox.ok(&["extract", "--yes"]), "1 fact");
    assert_has(&server.requests()[0].body.to_string(), "claude-haiku");
}

#[test]
fn a_field_that_a_newer_model_refuses_is_sent_in_its_other_form() {
    let answer = json!({"memories": memories()}).to_string();
    for (provider, field, answer) in [
        ("anthropic", "tool_choice", anthropic_answer(memories())),
        ("openai-compatible", "max_tokens", completion(&answer, "stop")),
    ] {
        let server = StandIn::new(move |request, _| match &request.body[field] {
            sent if sent.is_null() || sent["type"] == "auto" => answer.clone(),
            _ => (400, json!({"error": {"message": format!("{field} is not supported with this model")}})),
        });
        let sandbox = waiting(provider, &server);
        sandbox.ok(&["sync"]);
        assert_eq!(sandbox.recall(&["sharded"]), ["The catalogue is sharded by locale."]);
    }
}

#[test]
fn a_claim_that_its_quote_says_nothing_of_is_dropped() {
    let claim =
        json!([{"name": "", "text": "Refunds need no approval.", "quote": "shard the Typesense catalogue by locale"}]);
    let server = StandIn::new(move |_, _| anthropic_answer(claim.clone()));
    let sandbox = waiting("anthropic", &server);
    sandbox.ok(&["sync"]);
    assert_eq!(sandbox.recall(&["refunds approval"]), [""; 0]);
}

#[test]
fn a_job_larger_than_the_whole_cap_lets_the_others_pass() {
    let server = StandIn::new(|_, _| anthropic_answer(memories()));
    let mut sandbox = Sandbox::new();
    sandbox
        .set("PB_GRAPHITI_LLM", "anthropic")
        .set("ANTHROPIC_API_KEY", "dummy")
        .set("ANTHROPIC_BASE_URL", &server.url);
    sandbox.configure("[llm]\ndaily_tokens = 8000");
    let long: String =
        (0..900).map(|aisle| format!("Aisle {aisle} keeps its heavy crates low for pickers. ")).collect();
    for (session, turns) in [("large", ["Describe the aisles.", &long]), ("small", [SAID, "Done."])] {
        sandbox.talk(session, &turns);
        sandbox.hook("session-end", session, json!({}));
    }
    assert_has(&sandbox.fails(1, &["sync"]), "whole daily cap");
    assert_eq!((server.requests().len(), sandbox.status("pending_jobs")), (1, 1));
}

#[cfg(unix)]
#[test]
fn claude_gets_a_key_only_if_the_user_has_no_login_or_approved_it() {
    for (state, given) in [
        (json!({}), "key-0001"),
        (json!({"oauthAccount": {}}), ""),
        (json!({"oauthAccount": {}, "customApiKeyResponses": {"approved": ["key-0001"]}}), "key-0001"),
    ] {
        let mut sandbox = Sandbox::new();
        sandbox.set("PB_GRAPHITI_LLM", "claude").set("ANTHROPIC_API_KEY", "key-0001");
        sandbox.program(
            "claude",
            r#"printf %s "$ANTHROPIC_API_KEY" >"$HOME/key"; echo '{"structured_output":{"memories":[]}}'"#,
        );
        sandbox.write("../.claude.json", state.to_string());
        sandbox.talk("a", &[SAID, "Done."]);
        sandbox.end("a");
        assert_eq!(std::fs::read_to_string(sandbox.home.join("key")).unwrap(), given);
    }
}
