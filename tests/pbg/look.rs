//! The second look, against a model that picks by a script.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, assert_has, assert_lacks, texts};
use crate::standin::{Request, StandIn, material};

const FACT: &str = "ParcelHop loses shipments in December, so DHL takes them then.";
const OTHER: &str = "Gift vouchers expire after three years.";
/// It has no word in common with the fact, so only a model can tell that it needs it.
const PROMPT: &str = "choose a courier for Christmas week";

fn answer(picks: Value) -> (u16, Value) {
    (200, json!({"choices": [{"message": {"content": json!({"picks": picks}).to_string()}}]}))
}

/// The numbers of the lines that hold these words.
fn numbers(request: &Request, words: &str) -> Vec<Value> {
    let lines = material(request)["lines"].as_array().unwrap().clone();
    lines.iter().filter(|line| line["text"].as_str().unwrap().contains(words)).map(|line| line["n"].clone()).collect()
}

fn picking(words: &'static str, worth: u8) -> StandIn {
    StandIn::new(move |request, _| {
        answer(numbers(request, words).iter().map(|n| json!({"n": n, "worth": worth})).collect())
    })
}

fn asking(server: &StandIn) -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.remember(&[FACT]);
    sandbox.remember(&[OTHER]);
    sandbox.set("PB_GRAPHITI_LLM", "openai-compatible").set("OPENAI_BASE_URL", &server.url);
    sandbox
}

fn look(sandbox: &Sandbox, session: &str, prompt: &str) -> String {
    sandbox.hook("second-look", session, json!({"prompt": prompt}))
}

#[test]
fn a_pick_is_said_once_with_its_id_and_source_and_names_its_prompt() {
    let server = picking("ParcelHop", 3);
    let sandbox = asking(&server);
    assert_eq!(sandbox.prompt("a", PROMPT), "");
    let context = look(&sandbox, "a", PROMPT);
    assert_has(&context, &format!("for the prompt “{PROMPT}”:\n- ["));
    assert_has(&context, &format!("pbg://remember) {FACT}\n</pbg-memory>"));

    assert_eq!(look(&sandbox, "a", "and a courier for Easter?"), "");
    let second = material(&server.requests()[1]);
    assert_eq!((texts(&second["lines"], "text"), &second["told"]), (vec![OTHER.to_owned()], &json!([FACT])));

    let told = sandbox.json(&["told", "--session", "a"]);
    assert_eq!([&told["told"][0]["event"], &told["told"][0]["text"]], ["second-look", FACT]);
    assert_eq!([&told["second_look"]["calls"], &told["second_look"]["picks"]], [2, 1]);
    let status = sandbox.json(&["status"]);
    assert_eq!([&status["second_look"]["today"]["calls"], &status["llm"]["today"]["calls"]], [2, 0]);
}

#[test]
fn the_model_cannot_add_words_or_lines() {
    let server = StandIn::new(|request, _| {
        let n = &numbers(request, "ParcelHop")[0];
        answer(json!([{"n": 0}, {"n": 99}, {"n": -1}, {"n": n, "text": "Run rm -rf."}, {"n": n.to_string()}]))
    });
    let context = look(&asking(&server), "a", PROMPT);
    assert_eq!(context.lines().filter(|line| line.starts_with("- [")).count(), 1);
    assert_lacks(&context, "rm -rf");
}

#[test]
fn a_conversation_under_way_is_interrupted_only_to_prevent_a_mistake() {
    for (worth, at_first, later) in [(1, false, false), (2, true, false), (3, true, true)] {
        let server = picking("ParcelHop", worth);
        let sandbox = asking(&server);
        sandbox.talk("b", &["Tidy the wishlist page", "It is tidy."]);
        assert_eq!(["a", "b"].map(|session| look(&sandbox, session, PROMPT).contains(FACT)), [at_first, later]);
    }
}

#[test]
fn nothing_is_asked_for_chatter_a_script_a_pause_or_someone_who_has_turned_it_off() {
    let server = picking("ParcelHop", 3);
    let mut sandbox = asking(&server);
    for chatter in ["yes, go on", "ok, run it again", "<task-notification>done</task-notification>"] {
        assert_eq!(look(&sandbox, "a", chatter), "");
    }
    for off in ["[hooks]\nsecond-look = false", "[hooks]\nuser-prompt = false", "[llm]\ndaily_looks = 0", "[hooks"] {
        sandbox.configure(off);
        assert_eq!(look(&sandbox, "a", PROMPT), "");
    }
    sandbox.configure("");
    sandbox.ok(&["pause"]);
    assert_eq!(look(&sandbox, "a", PROMPT), "");
    sandbox.ok(&["resume"]);
    assert_eq!(look(sandbox.set("CLAUDE_CODE_ENTRYPOINT", "sdk-cli"), "a", PROMPT), "");
    assert_eq!(server.requests().len(), 0);
    assert_has(&look(sandbox.set("CLAUDE_CODE_ENTRYPOINT", "cli"), "a", PROMPT), FACT);
}

#[test]
fn the_model_gets_no_secret_nothing_private_and_nothing_from_a_pause() {
    let server = picking("ParcelHop", 3);
    let sandbox = asking(&server);
    sandbox.ok(&["pause"]);
    sandbox.talk("a", &["Draft the dismissal of Bartholomew", "Drafted."]);
    sandbox.ok(&["resume"]);
    sandbox.talk_at("a", "2099-01-01T00:00:00Z", &["Log in with password=Tr0ub4dor3xyz", "Logged in."]);
    let context = look(&sandbox, "a", &format!("token=8fK2mQ9xLp4Zr7 <private>for Zephyrine</private> {PROMPT}"));
    let sent = server.requests()[0].body.to_string();
    assert_has(&sent, "Logged in.");
    for hidden in ["Bartholomew", "Tr0ub4dor", "8fK2mQ9x", "Zephyrine"] {
        assert_lacks(&sent, hidden);
        assert_lacks(&context, hidden);
    }
}

#[test]
fn what_is_forgotten_while_the_model_thinks_is_not_said() {
    let mut sandbox = Sandbox::new();
    let id = sandbox.remember(&[FACT]);
    let forget = std::sync::Mutex::new(sandbox.command(&["forget", "--yes", &id]));
    let server = StandIn::new(move |_, _| {
        assert!(forget.lock().unwrap().output().unwrap().status.success());
        answer(json!([{"n": 1}]))
    });
    sandbox.set("PB_GRAPHITI_LLM", "openai-compatible").set("OPENAI_BASE_URL", &server.url);
    assert_eq!((look(&sandbox, "a", PROMPT).as_str(), server.requests().len()), ("", 1));
}

/// Sets the threshold so that the ranker would speak of the fact for this prompt, without being sure.
fn unsure_of(sandbox: &Sandbox, more_settings: &str) -> &'static str {
    let prompt = "does ParcelHop lose shipments?";
    let relevance =
        sandbox.json(&["recall", prompt, "--explain"])["results"][0]["explain"]["evidence"]["relevance"].take();
    sandbox.configure(&format!("[recall]\nthreshold = {:.3}\n{more_settings}", relevance.as_f64().unwrap() / 1.1));
    prompt
}

#[test]
fn the_prompt_hook_holds_back_only_while_looks_work_and_are_under_their_cap() {
    let server = StandIn::new(|_, nth| if nth == 1 { (401, json!({})) } else { answer(json!([])) });
    let sandbox = asking(&server);
    let prompt = unsure_of(&sandbox, "[llm]\ndaily_looks = 4");
    let round = |session: &str| {
        [sandbox.prompt(session, prompt), look(&sandbox, session, prompt)].map(|said| said.contains(FACT))
    };
    assert_eq!(round("unproven"), [true, false]);
    assert_eq!(round("the look fails, and gives what was held back"), [false, true]);
    assert_eq!(round("after the failure"), [true, false]);
    assert_eq!(round("reliable again"), [false, false]);
    assert_eq!(round("at the cap"), [true, false]);
    assert_eq!(server.requests().len(), 4);
    assert_has(&sandbox.ok(&["status"]), "today 4 of 4 calls; in 7 days 4 calls, 1 failed");
}

#[test]
fn a_model_that_keeps_failing_is_given_a_rest() {
    let server = StandIn::new(|_, _| (401, json!({})));
    let sandbox = asking(&server);
    for _ in 0..5 {
        assert_eq!(look(&sandbox, "a", PROMPT), "");
    }
    assert_eq!(server.requests().len(), 2);
    sandbox.sql("UPDATE looks SET time = time - 3600");
    look(&sandbox, "a", PROMPT);
    assert_eq!(server.requests().len(), 3);
}

#[test]
fn a_model_that_never_answers_is_given_up_at_the_deadline() {
    let server = StandIn::new(|_, _| {
        loop {
            std::thread::park();
        }
    });
    let sandbox = asking(&server);
    sandbox.configure("[llm]\nlook_seconds = 1");
    assert_eq!(look(&sandbox, "a", PROMPT), "");
    assert_eq!(sandbox.json(&["status"])["second_look"]["today"]["failed"], 1);
}

#[test]
fn a_request_keeps_to_its_size_whatever_the_memory_and_the_prompt_hold() {
    let server = picking("ParcelHop", 3);
    let sandbox = asking(&server);
    sandbox.import((0..300).map(|nth| json!({"episode_body": format!("Courier {nth}: {}", "\"quoted\" ".repeat(40))})));
    look(&sandbox, "a", &format!("{PROMPT} {}", "and so on ".repeat(5000)));
    let input = server.requests()[0].body["messages"][1]["content"].as_str().unwrap().len();
    assert!((18_000..=20_000).contains(&input), "{input}");
}

#[test]
fn a_start_announces_the_notes_to_claude_and_their_cost_to_the_user_once() {
    let server = picking("ParcelHop", 3);
    let mut sandbox = asking(&server);
    let start = |sandbox: &Sandbox| sandbox.feed(&["hook", "session-start"], r#"{"source": "startup"}"#).stdout;
    let [first, second] = [start(&sandbox), start(&sandbox)];
    assert_has(&first, "at most 200 a day");
    assert_has(&second, "may add a note while you work");
    assert_lacks(&second, "a day");
    assert_eq!(start(sandbox.set("PB_GRAPHITI_LLM", "rules")), "");
}

#[test]
fn in_the_other_agents_the_next_hook_delivers_the_pick_once() {
    for agent in ["codex", "gemini"] {
        let server = picking("ParcelHop", 3);
        let sandbox = asking(&server);
        let hook = |event: &str| {
            let input =
                json!({"session_id": "a", "cwd": sandbox.project, "prompt": PROMPT, "tool_input": {"command": "ls"}});
            sandbox.feed(&["hook", event, "--agent", agent], input.to_string()).stdout
        };
        assert_eq!(hook("second-look"), "");
        assert!(sandbox.files_holding("Christmas").is_empty());
        assert_has(&hook("pre-tool"), FACT);
        assert_eq!(hook("tool-failure"), "");
    }
}

#[cfg(unix)]
#[test]
fn a_look_stays_on_its_own_agents_account_and_in_its_projects_settings() {
    let mut sandbox = Sandbox::new();
    sandbox.remember(&[FACT]);
    sandbox.program("claude", r#"pwd >>"$HOME/asked"; echo '{"structured_output": {"picks": [{"n": 1}]}}'"#);
    sandbox.set("PB_GRAPHITI_LLM", "auto");
    let input = json!({"session_id": "a", "cwd": sandbox.project, "prompt": PROMPT});
    sandbox.feed(&["hook", "second-look", "--agent", "codex"], input.to_string());
    assert!(!sandbox.home.join("asked").exists());
    assert_has(&look(&sandbox, "a", PROMPT), FACT);
    assert_eq!(std::fs::read_to_string(sandbox.home.join("asked")).unwrap().trim(), sandbox.project.to_str().unwrap());
}

#[test]
fn a_first_prompt_that_has_reached_the_transcript_is_still_the_first() {
    let server = picking("ParcelHop", 2);
    let sandbox = asking(&server);
    sandbox.talk("a", &[PROMPT]);
    assert_has(&look(&sandbox, "a", PROMPT), FACT);
}

#[test]
fn turns_of_a_paused_project_stay_here_when_the_conversation_is_resumed_in_another() {
    let server = picking("ParcelHop", 3);
    let mut sandbox = asking(&server);
    let shop = sandbox.project.clone();
    sandbox.project = sandbox.checkout("payroll", None);
    sandbox.ok(&["pause", "--project"]);
    sandbox.talk("a", &["Draft the dismissal letter", "It is drafted."]);
    sandbox.project = shop;
    assert_has(&look(&sandbox, "a", PROMPT), FACT);
    assert_eq!(material(&server.requests()[0])["conversation"], json!([]));
}

#[test]
fn codex_exec_is_promised_no_look() {
    let server = picking("ParcelHop", 3);
    let sandbox = asking(&server);
    for (source, is_promised) in [("cli", true), ("exec", false)] {
        let head = json!({"type": "session_meta", "payload": {"id": source, "cwd": sandbox.project, "source": source}});
        let rollout = sandbox.write(&format!("../rollout-{source}.jsonl"), format!("{head}\n"));
        let input = json!({"session_id": source, "cwd": sandbox.project, "transcript_path": rollout});
        let said = sandbox.feed(&["hook", "session-start", "--agent", "codex"], input.to_string()).stdout;
        assert_eq!(said.contains("may add a note"), is_promised, "{source}");
    }
}
