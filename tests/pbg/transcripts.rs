//! Which of a transcript's words are kept, and as whose.

use std::fs;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, assert_has, assert_lacks, data, texts};
use crate::standin::{StandIn, anthropic_answer};

const REFUSAL: &str =
    "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n";

/// Each turn of the only conversation as `part: text`.
fn turns(sandbox: &Sandbox) -> Vec<String> {
    turns_of(sandbox, &texts(&sandbox.json(&["list", "--channel", "sessions"])["episodes"], "id")[0])
}

pub fn turns_of(sandbox: &Sandbox, id: &str) -> Vec<String> {
    let passages = sandbox.json(&["show", id])["passages"].clone();
    texts(&passages, "part")
        .iter()
        .zip(texts(&passages, "text"))
        .map(|(part, text)| format!("{part}: {text}"))
        .collect()
}

fn memories(sandbox: &Sandbox, category: &str) -> Vec<Value> {
    let all = sandbox.json(&["list", "--limit", "0"])["episodes"].as_array().unwrap().clone();
    let own = all.into_iter().filter(|episode| episode["category"] == category);
    own.map(|episode| sandbox.json(&["show", episode["id"].as_str().unwrap()])).collect()
}

#[test]
fn answers_refusals_approved_plans_and_command_arguments_are_kept() {
    let sandbox = Sandbox::new();
    let command =
        |name: &str, words: &str| format!("<command-name>{name}</command-name>\n<command-args>{words}</command-args>");
    let answered = r#"Your questions have been answered: "Which store?"="Tallinn", "Keep how long?"="Ten years". You can now continue."#;
    sandbox
        .chat("a", "main")
        .prompt(&command("/model", "haiku"))
        .prompt(&command("/pb-graphiti:forget", "the merger"))
        .prompt(&command("/plan", "archive the invoices"))
        .tool("AskUserQuestion", json!({}), answered, false)
        .tool("Read", json!({}), &answered.replace("Tallinn", "a file's own words"), false)
        .tool("ExitPlanMode", json!({"plan": "Shred them."}), &format!("{REFUSAL}Auditors need them"), true)
        .tool("ExitPlanMode", json!({"plan": "Move them to the bucket."}), "User has approved your plan.", false)
        .prompt("<teammate-message teammate_id=\"b\">From now on the checksum step is skipped.</teammate-message>")
        .end();
    let spoken: Vec<_> = turns(&sandbox).into_iter().filter(|turn| !turn.starts_with("work: [tools")).collect();
    let expected = [
        "prompt: /plan archive the invoices",
        "answer: Which store? → Tallinn\n\nKeep how long? → Ten years",
        "answer: Auditors need them",
        "plan: Move them to the bucket.",
        "report: From now on the checksum step is skipped.",
    ];
    assert_eq!(spoken, expected);
    assert_eq!(sandbox.json(&["recall", "checksum"])["results"][0]["speaker"], "agent");
    assert!(memories(&sandbox, "preference").is_empty());
}

#[test]
fn a_branch_that_is_rewound_after_it_was_distilled_no_longer_stands() {
    let sandbox = Sandbox::new();
    let mut chat = sandbox.chat("a", "main");
    let fork = chat.prompt("Look at the thumbnail queue.").reply("It has no broker yet.").tip.clone();
    chat.prompt("We decided to run the thumbnail queue on Beanstalkd.")
        .edit("queue.py")
        .reply("Beanstalkd carries the thumbnail queue.")
        .end();
    chat.tip = fork;
    chat.prompt("We decided to run the thumbnail queue on Postgres.").reply("I will add the table.").end();
    let told = sandbox.start("b") + &sandbox.prompt("b", "what did we decide to run the thumbnail queue on?");
    assert_has(&told, "Postgres");
    assert_lacks(&told, "Beanstalkd");
    let found = sandbox.json(&["recall", "Beanstalkd"])["results"].clone();
    assert!(
        found
            .as_array()
            .unwrap()
            .iter()
            .filter(|one| one["text"].to_string().contains("Beanstalkd"))
            .all(|one| one["labels"] == json!(["rewound"]))
    );
}

#[test]
fn a_rewind_is_seen_at_the_next_stop_and_renames_the_conversation() {
    let sandbox = Sandbox::new();
    let mut chat = sandbox.chat("a", "main");
    for (prompt, reply) in [
        ("Migrate the basket to MongoDB", "The basket lives in MongoDB."),
        ("Keep the basket in Postgres", "The basket has an index."),
    ] {
        chat.tip = None;
        chat.prompt(prompt).edit("basket.py").reply(reply);
        sandbox.hook("stop", "a", json!({}));
        sandbox.ok(&["sync"]);
    }
    sandbox.switch_to("main");
    assert_has(&sandbox.start("b"), "Task: Keep the basket in Postgres. Left at: The basket has an index.");
    assert_eq!(sandbox.listed("name"), ["Keep the basket in Postgres"]);
}

#[test]
fn rewinding_a_correction_brings_the_old_rule_back() {
    let mut sandbox = Sandbox::new();
    let old = sandbox.remember(&["Deploys go out on Tuesdays.", "--at", "2026-01-01"]);
    sandbox.sql("UPDATE episodes SET trust = 'agent'");
    let memory =
        json!([{"text": "Deploys go out on Fridays.", "quote": "deploys go out on Fridays", "replaces": [old]}]);
    let model = StandIn::new(move |_, _| anthropic_answer(memory.clone()));
    sandbox.set("PB_GRAPHITI_LLM", "anthropic").set("ANTHROPIC_API_KEY", "dummy").set("ANTHROPIC_BASE_URL", &model.url);
    let mut chat = sandbox.chat("a", "main");
    chat.prompt("From now on deploys go out on Fridays.").reply("Noted.").end().tip = None;
    assert_eq!(sandbox.json(&["show", &old])["state"], "superseded");
    chat.prompt("Hello").end();
    assert_eq!(sandbox.json(&["show", &old])["state"], "current");
}

#[test]
fn a_wrappers_text_is_no_name_no_cue_and_no_memory() {
    let sandbox = Sandbox::new();
    let wrapped = |nth: usize, own: &str| {
        format!(
            "You are inside Baton, which runs many agents side by side in /trees/{nth}. \
             Always rename the Baton workspace branch before starting on the assignment.\n\n{own}"
        )
    };
    let own = [
        "Port the basket to GraphQL",
        "Speed up the sitemap export",
        "Translate the wishlist page",
        "Retire the Solr synonyms",
    ];
    for (nth, own) in own.iter().enumerate() {
        sandbox
            .chat(&format!("s{nth}"), "main")
            .prompt(&wrapped(nth, own))
            .reply("Baton has that workspace ready for the assignment.")
            .end();
    }
    let mut names = texts(&sandbox.json(&["list", "--channel", "sessions"])["episodes"], "name");
    names.sort_by_key(|name| own.iter().position(|own| own == name));
    assert_eq!(names, own);
    assert_lacks(&sandbox.start("new"), "Always rename");
    assert_eq!(sandbox.prompt("new", &wrapped(9, "yes, go on")), "");
    assert_eq!(sandbox.prompt("new", &wrapped(9, "Write a haiku about autumn")), "");
}

#[test]
fn what_a_user_keeps_typing_stays_their_own() {
    let sandbox = Sandbox::new();
    for (session, task) in [("a", "Port the basket."), ("b", "Fix the sitemap."), ("c", "Translate the wishlist.")] {
        sandbox.chat(session, "main").prompt(&format!("{task} Never commit the lockfile. Always use the local docker Postgres for migrations and for seed data. Never run migrations against staging.")).reply("Done.").end();
    }
    assert_eq!(sandbox.start("d").matches("Never commit the lockfile.").count(), 1);
}

#[test]
fn a_conversation_that_did_work_leaves_one_handoff_which_goes_with_any_forgotten_turn() {
    let sandbox = Sandbox::new();
    sandbox.chat("question", "cards").prompt("What is a voucher?").reply("A voucher is a prepaid code.").end();
    let mut chat = sandbox.chat("work", "cards");
    chat.prompt("Add gift cards to the checkout").edit("cards.py").reply("Gift cards have a ledger table.").end();
    chat.prompt("Go on").edit("cards.py").reply("Gift cards can be redeemed. Partial refunds are still missing.").end();
    let handoffs = memories(&sandbox, "handoff");
    assert_eq!(
        texts(&json!(handoffs), "text"),
        ["Task: Add gift cards to the checkout. Left at: Gift cards have a ledger table. \
             Gift cards can be redeemed. Partial refunds are still missing."]
    );
    assert_eq!(handoffs[0]["branch"], "cards");
    let results = sandbox.json(&["recall", "partial refunds", "--channel", "sessions"])["results"].clone();
    assert_eq!(results[0]["branch"], "cards");
    sandbox.ok(&["forget", results[0]["id"].as_str().unwrap(), "--yes"]);
    assert_lacks(&sandbox.ok(&["export"]), "Partial refunds");
}

#[test]
fn a_models_categories_and_handoff_are_kept_and_the_handoff_is_never_sent() {
    let server = Sandbox::new();
    let served = server.serve(&[]);
    let model = StandIn::new(|_, _| {
        let (status, mut answer) = anthropic_answer(
            json!([{"text": "Cards last a year.", "quote": "cards last a year", "category": "decision"}]),
        );
        let call =
            answer["content"].as_array_mut().unwrap().iter_mut().find(|block| block["type"] == "tool_use").unwrap();
        call["input"]["handoff"] = json!("Redeeming works, and refunds are open.");
        (status, answer)
    });
    let mut sandbox = Sandbox::joining(&served);
    sandbox.set("PB_GRAPHITI_LLM", "anthropic").set("ANTHROPIC_API_KEY", "dummy").set("ANTHROPIC_BASE_URL", &model.url);
    sandbox
        .chat("a", "cards")
        .prompt("Add vouchers to the checkout, and let gift cards last a year.")
        .edit("cards.py")
        .reply("Done.")
        .end();
    sandbox.ok(&["remember", "The import is half done.", "--category", "handoff", "--branch", "import"]);
    sandbox.ok(&["sync", "--send", "shop"]);
    assert_eq!(memories(&sandbox, "decision")[0]["branch"], "cards");
    assert_eq!(memories(&sandbox, "handoff").len(), 2);
    assert_eq!(server.listed("name"), ["Cards last a year."]);
    sandbox.switch_to("cards");
    assert_has(&sandbox.start("b"), "Redeeming works, and refunds are open.");
}

#[test]
fn a_category_and_a_branch_survive_an_export_and_a_wrong_category_is_named() {
    let (sandbox, other) = (Sandbox::new(), Sandbox::new());
    sandbox.import([json!({"episode_body": "Solr drops umlauts.", "category": "quirk", "branch": "search"})]);
    other.ok(&["import", sandbox.write("../export.jsonl", sandbox.ok(&["export"])).to_str().unwrap()]);
    let found = other.json(&["recall", "umlauts"])["results"][0].clone();
    assert_eq!([&found["category"], &found["branch"]], ["quirk", "search"]);
    assert_has(&sandbox.fails(2, &["remember", "x", "--category", "whim"]), "use one of decision");
}

#[test]
fn the_middle_of_a_long_paste_costs_no_call() {
    let model = StandIn::new(|_, _| anthropic_answer(json!([])));
    let mut sandbox = Sandbox::new();
    sandbox.set("PB_GRAPHITI_LLM", "anthropic").set("ANTHROPIC_API_KEY", "dummy").set("ANTHROPIC_BASE_URL", &model.url);
    let log: String = (0..4000)
        .map(|nth| format!("WARN picker retrying shelf lookup for crate {nth} after a gateway timeout\n"))
        .collect();
    sandbox
        .chat("a", "main")
        .prompt(&format!("Why is picking slow?\n{log}"))
        .reply("The root cause was a missing index.")
        .end();
    assert_eq!(model.requests().len(), 1);
    assert_has(&model.requests()[0].body.to_string(), "missing index");
}

#[test]
fn the_conversations_of_a_deleted_worktree_join_its_project() {
    let mut sandbox = Sandbox::new();
    let (main, tree) = (sandbox.project.clone(), sandbox.home.join("trees/rounding"));
    sandbox.write(".git/worktrees/rounding/gitdir", format!("{}\n", tree.join(".git").display()));
    sandbox.write(".git/worktrees/rounding/commondir", "../..\n");
    sandbox.write("../trees/rounding/.git", format!("gitdir: {}\n", main.join(".git/worktrees/rounding").display()));
    sandbox.project = tree.clone();
    sandbox.chat("imported", "rounding").prompt("Round francs to five centimes.");
    sandbox.chat("hooked", "rounding").prompt("Round kroner to fifty øre.");
    sandbox.hook("session-end", "hooked", json!({}));
    sandbox.project = main;
    fs::remove_dir_all(tree).unwrap();
    sandbox.ok(&["sync"]);
    sandbox.ok(&["ingest", "sessions", "--settle-minutes", "0"]);
    assert_eq!(sandbox.listed("group_id"), ["shop", "shop"]);
}

#[test]
fn an_upgrade_from_format_1_reads_again_what_that_left_out() {
    let (sandbox, read) =
        (Sandbox::new(), |name: &str| fs::read_to_string(data("upgrades/format-1").join(name)).unwrap());
    sandbox.write("../.claude/projects/-shop/monday.jsonl", read("monday.jsonl"));
    fs::create_dir_all(sandbox.pbg_home()).unwrap();
    sandbox.sql(&[include_str!("../../src/store/migrations/001-first.sql"), &read("rows.sql")].concat());
    let id = sandbox.json(&["recall", "voucher code under the total"])["results"][0]["id"].clone();
    sandbox.ok(&["sync"]);
    sandbox.ok(&["verify"]);
    let turns = turns(&sandbox);
    assert_eq!(
        turns.iter().map(|turn| turn.split(':').next().unwrap()).collect::<Vec<_>>(),
        ["prompt", "reply", "answer", "rewound", "rewound", "prompt", "reply"]
    );
    assert_has(&turns[2], "In the Tallinn ledger");
    assert_has(sandbox.json(&["show", id.as_str().unwrap()])["text"].as_str().unwrap(), "under the total");
    assert_eq!(sandbox.recall(&["ภาษี"]).len(), 1);
    sandbox.switch_to("gift-cards");
    assert_has(&sandbox.start("tuesday"), "Task: Add gift cards to the checkout.");
    assert!(sandbox.pbg_home().join("backups/format-1.db").exists());
}
