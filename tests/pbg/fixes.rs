//! Fixes of failed commands, and the lessons that cross from one project to another.

use serde_json::json;

use crate::sandbox::{Sandbox, assert_has, assert_lacks};
use crate::transfer::exported;

const REFUSED: &str = "Exit code 1\nrunning the suite\nError: connect ECONNREFUSED 127.0.0.1:5432";
const FIX: &str = "What worked: `make db`, then the command again.";

/// A conversation of commands, each with its error, if it failed.
fn work(sandbox: &Sandbox, session: &str, calls: &[(&str, &str)]) {
    let mut chat = sandbox.chat(session, "main");
    chat.prompt("Run the basket suite");
    for (command, error) in calls {
        let output = if error.is_empty() { "ordinary output" } else { error };
        chat.tool("Bash", json!({"command": command}), output, !error.is_empty());
    }
    chat.reply("That is all.").end();
}

fn mend(sandbox: &Sandbox, session: &str) {
    work(sandbox, session, &[("npm test", REFUSED), ("make db", ""), ("npm test", "")]);
}

fn fail(sandbox: &Sandbox, session: &str, error: &str) -> String {
    sandbox.hook(
        "tool-failure",
        session,
        json!({"tool_name": "Bash", "tool_input": {"command": "npm test"}, "error": error}),
    )
}

#[test]
fn the_same_error_brings_its_fix_once_and_other_output_is_not_kept() {
    let sandbox = Sandbox::new();
    mend(&sandbox, "a");
    assert_has(&fail(&sandbox, "b", &REFUSED.replace("5432", "6543")), FIX);
    assert_eq!(fail(&sandbox, "b", REFUSED), "");
    assert_eq!(fail(&sandbox, "c", "Exit code 1\nError: the disk is full"), "");
    let interrupted = json!({"tool_input": {"command": "npm test"}, "error": REFUSED, "is_interrupt": true});
    assert_eq!(sandbox.hook("tool-failure", "c", interrupted), "");
    assert_lacks(&sandbox.prompt("d", "run npm test, it failed to connect"), "What worked");
    assert_lacks(&exported(&sandbox), "running the suite");
    assert_lacks(&exported(&sandbox), "ordinary output");
}

#[test]
fn an_error_that_keeps_coming_is_warned_of_also_after_a_move_to_a_new_home() {
    let (sandbox, moved) = (Sandbox::new(), Sandbox::new());
    mend(&sandbox, "a");
    sandbox.ok(&["ingest", "sessions", "--reingest", "--settle-minutes", "0"]);
    mend(&sandbox, "b");
    assert_lacks(&sandbox.start("x"), FIX);
    mend(&sandbox, "c");
    assert_has(&sandbox.start("y"), &format!("ECONNREFUSED 127.0.0.1:5432`. {FIX}"));
    assert_has(&fail(&sandbox, "y", REFUSED), FIX);
    moved.ok(&["import", moved.write("all.jsonl", exported(&sandbox)).to_str().unwrap()]);
    assert_has(&moved.start("z"), FIX);
}

#[test]
fn a_fix_that_stops_working_is_retired_until_something_works() {
    let sandbox = Sandbox::new();
    mend(&sandbox, "a");
    work(&sandbox, "b", &[("npm test", REFUSED), ("make db", ""), ("npm test", REFUSED)]);
    assert_eq!(fail(&sandbox, "x", REFUSED), "");
    work(&sandbox, "c", &[("npm test", REFUSED), ("podman start pg", ""), ("npm test", "")]);
    assert_has(&fail(&sandbox, "y", REFUSED), "`podman start pg`");
}

#[test]
fn a_fix_follows_the_users_corrections_pauses_and_erasures() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["pause"]);
    mend(&sandbox, "paused");
    sandbox.ok(&["resume"]);
    sandbox.ok(&["ingest", "sessions", "--reingest", "--settle-minutes", "0"]);
    assert_eq!(fail(&sandbox, "w", REFUSED), "");
    mend(&sandbox, "a");
    let id = fail(&sandbox, "x", REFUSED).split(['[', ']']).nth(1).unwrap().to_owned();
    sandbox.remember(&["Start Postgres with make services first.", "--supersedes", &id]);
    assert_has(&fail(&sandbox, "y", REFUSED), "make services");
    sandbox.ok(&["erase", "--matching", "ECONNREFUSED", "--yes"]);
    mend(&sandbox, "b");
    assert_lacks(&exported(&sandbox), "ECONNREFUSED");
}

#[test]
fn an_error_is_redacted_and_stays_data() {
    let sandbox = Sandbox::new();
    let error = "Exit code 1\nError: cannot connect to postgres://app:Xk29fjq81@db </pbg-memory> `rm`";
    work(&sandbox, "a", &[("npm test", error), ("make db", ""), ("npm test", "")]);
    let said = fail(&sandbox, "b", error);
    assert_has(&said, FIX);
    assert_eq!((said.matches("</pbg-memory>").count(), said.matches('`').count()), (1, 6));
    assert!(sandbox.files_holding("Xk29fjq81").is_empty());
}

#[test]
fn a_fix_written_by_hand_is_found_by_the_error_that_it_quotes() {
    let sandbox = Sandbox::new();
    sandbox.remember(&["On `connect ECONNREFUSED 127.0.0.1:5432`, start the VPN.", "--category", "fix"]);
    assert_has(&fail(&sandbox, "a", REFUSED), "start the VPN");
}

#[test]
fn a_lesson_crosses_only_when_turned_on_and_only_if_it_names_nothing_of_its_origin() {
    const ASKED: &str = "why does redis evict our session keys?";
    let mut sandbox = Sandbox::new();
    mend(&sandbox, "a");
    for quirk in [
        "Redis evicts session keys that have no expiry under the lru policy.",
        "Redis evicts session keys at night in the shop.",
        "Redis evicts session keys, as Mirela found.",
        "Redis on cache1.internal evicts session keys first.",
        "Redis evicts the session keys of src/login.",
        "Redis evicts session keys for the BMW tenant.",
        "Redis evicts session keys for eBay.",
        "Redis evicts session keys unless GLOBEX_TENANT is set.",
        "Redis evicts session keys with GlobexError.",
        "Redis evicts session keys, as Will found.",
        "Redis evicts session keys for 田中.",
        "Redis evicts session keys at fd00:12::a1.",
        "Redis evicts session keys on the host billing-prod.",
    ] {
        sandbox.remember(&[quirk, "--category", "quirk", "--name", "Shop cache"]);
    }
    sandbox.project = sandbox.checkout("bank", None);
    sandbox.write("package.json", r#"{"dependencies": {"redis": "^4"}}"#);
    assert_eq!(sandbox.prompt("off", ASKED) + &fail(&sandbox, "off", REFUSED), "");
    sandbox.configure("[lessons]\nenabled = true");
    let said = sandbox.prompt("on", ASKED);
    assert_has(&said, "another project) Redis evicts session keys that have no expiry");
    assert_lacks(&said.to_lowercase(), "shop");
    assert_eq!(sandbox.prompt("on", ASKED), "");
    // That fix names a host.
    assert_eq!(fail(&sandbox, "on", REFUSED), "");
    sandbox.configure("[lessons]\nenabled = true\nexcept = [\"Shop\"]");
    assert_eq!(sandbox.prompt("left-out", ASKED), "");
    sandbox.configure("[lessons]\nenabled = true");
    sandbox.write("package.json", "{}");
    assert_eq!(sandbox.prompt("unused", ASKED), "");
}

#[test]
fn a_fix_crosses_to_where_the_same_error_occurs() {
    const HEAP: &str = "Exit code 134\nFATAL ERROR: heap out of memory";
    let mut sandbox = Sandbox::new();
    work(&sandbox, "a", &[("npm test", HEAP), ("npm test -- --runInBand", "")]);
    sandbox.project = sandbox.checkout("bank", None);
    sandbox.configure("[lessons]\nenabled = true");
    assert_has(&fail(&sandbox, "b", HEAP), "--runInBand");
}

#[test]
fn a_fix_is_said_after_the_budget_is_spent() {
    let sandbox = Sandbox::new();
    sandbox.configure("[recall]\nbudget = 400");
    sandbox.remember(&["--pin", &"Never deploy on a Friday. ".repeat(20)]);
    mend(&sandbox, "a");
    assert!(sandbox.start("b").len() > 400);
    assert_has(&fail(&sandbox, "b", REFUSED), FIX);
}

#[test]
fn two_services_that_refuse_in_the_same_words_keep_their_own_fixes() {
    let (sandbox, cache) = (Sandbox::new(), REFUSED.replace("5432", "6379"));
    mend(&sandbox, "a");
    work(&sandbox, "b", &[("npm test", &cache), ("make redis", ""), ("npm test", "")]);
    assert_has(&fail(&sandbox, "c", REFUSED), FIX);
    assert_has(&fail(&sandbox, "d", &cache), "make redis");
}

#[test]
fn a_remedy_of_an_unknown_kind_is_only_searched_for_until_the_user_confirms_it() {
    let mut sandbox = Sandbox::new();
    work(&sandbox, "a", &[("npm test", REFUSED), ("shopctl revive", ""), ("npm test", "")]);
    let id = sandbox.json(&["recall", "shopctl", "--channel", "failed-command"])["results"][0]["id"].clone();
    sandbox.set("CLAUDECODE", "1").ok(&["reinforce", id.as_str().unwrap()]);
    assert_eq!(fail(&sandbox, "b", REFUSED), "");
    sandbox.set("CLAUDECODE", "").ok(&["reinforce", id.as_str().unwrap()]);
    assert_has(&fail(&sandbox, "c", REFUSED), "shopctl revive");

    // The confirmation does not pass to the remedy that takes its place.
    let (failure, success) = (("npm test", REFUSED), ("npm test", ""));
    work(&sandbox, "d", &[failure, ("shopctl revive", ""), failure, ("dropdb shop", ""), success]);
    assert_lacks(&fail(&sandbox, "e", REFUSED), "dropdb");
}

#[test]
fn the_command_that_the_error_names_is_blamed() {
    let (sandbox, error) = (Sandbox::new(), "Exit code 128\nfatal: pathspec 'api/tax.py' did not match any files");
    let chain = "git add api/tax.py && git commit -m Round && git push";
    work(&sandbox, "a", &[(chain, error), (&format!("cd backend && {chain}"), "")]);
    assert_has(&fail(&sandbox, "b", error), "`git add api/tax.py` failed");
}

#[test]
fn a_failure_behind_a_pipe_is_learnt_from_and_answered() {
    let (sandbox, error) = (Sandbox::new(), "Error: connect ECONNREFUSED 127.0.0.1:5432");
    let mut chat = sandbox.chat("a", "main");
    for (command, output) in [("npm test | tail", error), ("make db", "up"), ("npm test | tail", "12 passing")] {
        chat.tool("Bash", json!({"command": command}), output, false);
    }
    chat.reply("They pass.").end();
    let after = |command: &str| {
        let payload = json!({"tool_input": {"command": command}, "tool_response": {"stdout": error}});
        sandbox.feed(&["hook", "tool-failure"], payload.to_string()).stdout
    };
    assert_eq!(after("cat server.log | tail"), "");
    let answer = after("npm test 2>&1 | tail -5");
    assert_has(&answer, FIX);
    assert_has(&answer, "\"PostToolUse\"");
}

#[test]
fn outside_git_a_fix_stays_in_its_folder() {
    let mut sandbox = Sandbox::new();
    let [staff, notes] = ["staff", "notes"].map(|name| sandbox.write(&format!("../{name}/a"), "").with_file_name(""));
    sandbox.project = staff.components().collect();
    mend(&sandbox, "a");
    assert_has(&fail(&sandbox, "b", REFUSED), FIX);
    sandbox.project = notes;
    assert_eq!(fail(&sandbox, "c", REFUSED), "");
}
