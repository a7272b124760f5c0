//! The hooks say little, and at the right time.

use serde_json::json;

use crate::sandbox::{Sandbox, assert_has, assert_lacks, texts};

const QUESTION: &str = "why does the warehouse label printer skip barcodes";
const ANSWER: &str = "Its firmware drops any job over 64 KB.";

fn ids(context: &str) -> Vec<String> {
    let mut ids: Vec<_> =
        context.lines().filter_map(|line| Some(line.strip_prefix("- [")?.split_once(']')?.0.to_owned())).collect();
    ids.sort();
    ids
}

fn with_answer() -> Sandbox {
    let sandbox = Sandbox::new();
    let mut chat = sandbox.chat("a", "main");
    chat.prompt(QUESTION);
    for nth in 0..12 {
        chat.reply(&format!("Let me read the barcode printer driver, part {nth}.")).tool(
            "Read",
            json!({}),
            "code",
            false,
        );
    }
    chat.reply(&format!("All tests pass. {ANSWER} Would you like me to split the barcode jobs?")).end();
    sandbox
}

#[test]
fn a_question_brings_the_conclusion_of_its_answer_and_nothing_around_it() {
    let sandbox = with_answer();
    let context = sandbox.prompt("b", QUESTION);
    let lines: Vec<_> = context.lines().filter(|line| line.starts_with("- [")).collect();
    assert!(lines.len() == 1 && lines[0].ends_with(&format!("claude-session://a) assistant: {ANSWER}")), "{context}");
    assert_has(&sandbox.ok(&["show", &ids(&context)[0]]), "Would you like");
    assert_has(&sandbox.recall(&["printer driver"])[0], "Let me read");
}

#[test]
fn a_new_subject_is_answered_late_in_a_conversation_too_but_not_one_that_it_has_covered() {
    let sandbox = with_answer();
    let mut other = sandbox.chat("b", "main");
    for nth in 0..9 {
        other.prompt(&format!("Translate wishlist page {nth}")).reply("Translated.");
    }
    assert_has(&sandbox.prompt("b", QUESTION), ANSWER);
    sandbox.chat("c", "main").prompt("Read the manual").reply("It says that the firmware drops any job over 64 KB.");
    assert_eq!(sandbox.prompt("c", QUESTION), "");
}

#[test]
fn explain_names_exactly_what_the_hook_says() {
    let sandbox = with_answer();
    sandbox.remember(&["The warehouse label printer must skip barcodes on returns."]);
    let results = sandbox.json(&["recall", QUESTION, "--explain"])["results"].as_array().unwrap().clone();
    let injected = results.iter().filter(|one| one["explain"]["hook"].as_str().unwrap().starts_with("injects"));
    let mut explained = texts(&injected.cloned().collect(), "id");
    explained.sort();
    assert_eq!((explained.len(), explained), (2, ids(&sandbox.prompt("b", QUESTION))));
}

#[test]
fn a_start_gives_preferences_and_this_branchs_handoff_and_another_branchs_only_when_asked() {
    let sandbox = Sandbox::new();
    sandbox
        .chat("a", "cards")
        .prompt("Add gift cards to the checkout")
        .edit("cards.py")
        .reply("Partial refunds are still missing.")
        .end();
    sandbox
        .chat("b", "search")
        .prompt("Move the catalogue to Typesense. always use pnpm")
        .edit("index.py")
        .reply("Danish stemming is not ported yet.")
        .end();
    sandbox.chat("c", "search").prompt("never push to the release branch").reply("No response requested.").end();
    sandbox.remember(&["Solr drops umlauts.", "--category", "quirk"]);
    sandbox.switch_to("cards");
    let context = sandbox.start("d");
    for wanted in ["always use pnpm", "never push to the release branch", "Partial refunds are still missing."] {
        assert_has(&context, wanted);
    }
    for unwanted in ["Typesense", "umlauts", "No response"] {
        assert_lacks(&context, unwanted);
    }
    sandbox.switch_to("new");
    assert_lacks(&sandbox.start("e"), "refunds");
    assert_has(&sandbox.prompt("e", "let's continue with the Typesense move"), "Danish stemming");
}

#[test]
fn an_activity_brings_how_the_user_wants_it_done_and_a_go_ahead_brings_nothing() {
    let sandbox = Sandbox::new();
    let wish = "When you fix review comments, reply to each with the commit's hash, and go on only after that.";
    sandbox.remember(&[wish, "--category", "preference"]);
    sandbox.remember(&["Wenn der Lagerabgleich scheitert, bitte nicht weiter bestellen, das ist gut so."]);
    sandbox.remember(&["库存同步失败以后不可以继续下单。"]);
    assert_has(&sandbox.prompt("a", "Fix the review comments"), wish);
    for go_ahead in ["yes, go on", "ja, bitte mach weiter", "das ist gut so", "可以,继续吧"] {
        assert_eq!(sandbox.prompt("b", go_ahead), "", "{go_ahead}");
    }
}

#[test]
fn a_corrected_rule_comes_back_by_no_way() {
    let sandbox = Sandbox::new();
    let old = sandbox.remember(&["Catalogue exports go to the printer on Tuesdays.", "--at", "2026-01-10"]);
    let asked = "When do catalogue exports go to the printer?";
    sandbox
        .chat("a", "main")
        .prompt(asked)
        .edit("cron.py")
        .reply("They go to the printer on Tuesdays. The crontab names the bindery.")
        .end();
    sandbox.remember(&["Catalogue exports go to the printer on Fridays.", "--supersedes", &old]);
    sandbox.switch_to("main");
    let task = json!({"tool_name": "Agent", "tool_input": {"prompt": asked}});
    sandbox.hook("pre-tool", "b", task);
    let subagent = sandbox.hook("subagent-start", "b", json!({"agent_id": "x", "agent_type": "explorer"}));
    for (context, wanted) in
        [(sandbox.start("b"), "bindery"), (sandbox.prompt("c", asked), "Fridays"), (subagent, "Fridays")]
    {
        assert_has(&context, wanted);
        assert_lacks(&context, "Tuesdays");
    }
}

#[test]
fn of_two_notes_that_contradict_each_other_the_newer_is_marked() {
    let sandbox = Sandbox::new();
    sandbox.remember(&["The courier pickup cutoff is 16:00.", "--at", "2026-03-02T11:35:00Z"]);
    sandbox.remember(&["The courier pickup cutoff is 14:00.", "--at", "2026-03-02T09:05:00Z"]);
    let context = sandbox.prompt("a", "what is the courier pickup cutoff?");
    assert_has(&context, "(newer, 2026-03-02, pbg://remember) The courier pickup cutoff is 16:00.");
    assert_has(&context, "(older, may conflict, 2026-03-02, pbg://remember) The courier pickup cutoff is 14:00.");
}

#[test]
fn pre_tool_speaks_once_and_only_of_this_very_command() {
    let sandbox = Sandbox::new();
    for harm in ["drops the sessions table", "locks the orders table", "needs the VPN"] {
        sandbox.remember(&[&format!("`npm run migrate` {harm}.")]);
    }
    let run =
        |command: &str| sandbox.hook("pre-tool", "a", json!({"tool_name": "Bash", "tool_input": {"command": command}}));
    assert_eq!([run("npm run build"), run("grep -r migrate sessions")], ["", ""]);
    assert_eq!(ids(&run("cd api && npm run migrate -- --force")).len(), 2);
    assert_eq!(run("npm run migrate"), "");
}

#[test]
fn a_conversation_is_told_no_more_than_its_budget_and_status_shows_what_was_spent() {
    let sandbox = Sandbox::new();
    let vendors = ["Adyen", "Klarna", "Mollie", "Stripe", "Worldpay", "Braintree"];
    sandbox.import(
        vendors.map(|vendor| json!({"episode_body": format!("{vendor} signs its {vendor}Hook with {vendor}Key.")})),
    );
    sandbox.configure("[recall]\nbudget = 700\n");
    let sizes =
        vendors.map(|vendor| sandbox.prompt("a", &format!("{vendor}Hook {vendor}Key {vendor}")).chars().count());
    let spent: usize = sizes.iter().sum();
    assert!(sizes[0] > 0 && sizes[5] == 0 && spent <= 700, "{sizes:?}");
    assert_eq!(sandbox.json(&["status"])["told"], json!({"conversations": 1, "characters": spent, "budget": 700}));
}

#[test]
fn the_same_query_gives_the_same_results() {
    let sandbox = Sandbox::new();
    sandbox
        .import((0..400).map(
            |nth| json!({"episode_body": format!("Crate {nth} left."), "reference_time": "2026-03-03T12:00:00Z"}),
        ));
    let ask = || sandbox.recall(&["what happened on 3 March 2026"]);
    assert_eq!([ask(), ask()], [ask(), ask()]);
    assert_eq!(ask().len(), 10);
}

#[test]
fn a_handoff_has_the_task_from_before_its_branch_and_the_work_that_is_really_open() {
    let sandbox = Sandbox::new();
    let mut chat = sandbox.chat("a", "main");
    chat.prompt("Move product search to Meilisearch").reply("Meilisearch needs an index for each locale.").branch =
        "search";
    chat.edit("index.py").reply("The importer batches its rows.\n\nThe regression case is still missing.");
    chat.prompt("add it").edit("test.py").reply("Added the regression case. Two tests still fail.").end();
    sandbox.switch_to("search");
    let expected = "Task: Move product search to Meilisearch. Left at: The importer batches its rows. \
        Added the regression case. Two tests still fail.";
    assert_has(&sandbox.start("b"), expected);
    sandbox.switch_to("main");
    assert_eq!(sandbox.start("c"), "");
}

#[test]
fn a_change_of_mind_between_preferences_is_marked() {
    let sandbox = Sandbox::new();
    sandbox.remember(&["When handling review comments, fix each in its own commit."]);
    sandbox.remember(&["Always use npm for installing packages.", "--category", "preference", "--at", "2026-01-01"]);
    sandbox.chat("a", "main").prompt("no, use pnpm instead of npm").end();
    assert_has(&sandbox.prompt("b", "Fix the review comments"), "its own commit");
    assert_has(&sandbox.start("c"), "(older, may conflict, 2026-01-01, pbg://remember) Always use npm");
}

#[test]
fn the_reason_for_refusing_a_command_comes_with_that_command() {
    let (sandbox, input) = (Sandbox::new(), json!({"command": "docker compose down -v"}));
    let refusal =
        "The user doesn't want to proceed with this tool use. the user said:\nnever run that, it wipes my database";
    sandbox.chat("a", "main").prompt("Reset the stack").tool("Bash", input.clone(), refusal, true).end();
    assert_has(
        &sandbox.hook("pre-tool", "b", json!({"tool_name": "Bash", "tool_input": input})),
        "it wipes my database",
    );
}
