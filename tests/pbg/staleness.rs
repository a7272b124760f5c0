//! What was corrected or forgotten does not come back by a side door.

use serde_json::json;

use crate::mail::mail;
use crate::sandbox::{Sandbox, assert_has, assert_lacks, counts};

/// A conversation in which Claude says a rule back, and the id of the memory of that rule.
fn with_echoed_rule() -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    let reply = "Understood. I will schedule every deploy for Mondays, once the standup has finished.";
    sandbox.talk("a", &["We decided to deploy only on Mondays after the standup.", reply]);
    sandbox.end("a");
    let id = id_of(&sandbox, "decided");
    (sandbox, id)
}

fn id_of(sandbox: &Sandbox, query: &str) -> String {
    sandbox.json(&["recall", query])["results"][0]["id"].as_str().unwrap().to_owned()
}

#[test]
fn a_prompt_in_the_words_of_a_replaced_rule_brings_its_correction_alone() {
    let (sandbox, id) = with_echoed_rule();
    sandbox.ok(&["update", &id, "Releases leave on Thursdays at noon."]);
    let told = sandbox.prompt("b", "schedule the deploy for Monday after the standup");
    assert_has(&told, "Thursdays");
    assert_lacks(&told, "Mondays");
}

#[test]
fn forgetting_takes_the_echoes_too() {
    let (sandbox, id) = with_echoed_rule();
    sandbox.talk("b", &["When do we ship?", "We decided to deploy only on Mondays after the standup, it says."]);
    sandbox.hook("stop", "b", json!({}));
    sandbox.ok(&["sync"]);
    sandbox.ok(&["forget", &id, "--yes"]);
    assert_lacks(&sandbox.ok(&["export"]), "Mondays");
}

#[test]
fn a_split_whole_does_not_outlive_a_corrected_part() {
    let sandbox = Sandbox::new();
    let whole = sandbox.remember(&["Backups run weekly, invoices monthly.", "--at", "2026-01-01"]);
    sandbox.ok(&["split", &whole, "Backups run weekly.", "Invoices run monthly."]);
    sandbox.remember(&["Backups run nightly.", "--at", "2026-03-01", "--supersedes", &id_of(&sandbox, "backups")]);
    assert_eq!(sandbox.recall(&["backups", "--as-of", "2026-02-01"]), ["Backups run weekly."]);
    assert_eq!(sandbox.recall(&["backups", "--as-of", "2026-06-01"]), ["Backups run nightly."]);
}

#[test]
fn a_forgotten_section_stays_out_when_it_shifts_and_when_its_project_is_renamed() {
    let sandbox = Sandbox::new();
    let (leak, purge) = ("## Fixed\n\nDana leaked the list.\n", "## Fixed\n\nVarnish purges on a price change.\n");
    sandbox.write("docs/log.md", format!("# Changes\n\n{leak}"));
    sandbox.ok(&["ingest", "folder", "docs"]);
    sandbox.ok(&["forget", &id_of(&sandbox, "Dana"), "--yes"]);
    sandbox.write("docs/log.md", format!("# Changes\n\n{purge}\n{leak}"));
    assert_eq!(counts(&sandbox.json(&["ingest", "folder", "docs"])), [1, 0, 0, 1, 0]);
    sandbox.ok(&["scope", "--set", "acme"]);
    sandbox.ok(&["move", "--from", "shop", "--to", "acme", "--yes"]);
    assert_eq!(counts(&sandbox.json(&["ingest", "folder", "docs"])), [0, 0, 1, 1, 0]);
    assert_eq!((sandbox.recall(&["Dana"]).len(), sandbox.recall(&["Varnish"]).len()), (0, 1));
}

#[test]
fn a_move_onto_the_same_thread_keeps_the_mails_of_both() {
    let sandbox = Sandbox::new();
    let opening = mail("1", 2, "cy@client.example", "Subject: Labels", "Labels come in June.");
    let reply =
        mail("2", 3, "cy@client.example", "Subject: Re: Labels\nIn-Reply-To: <1@x.example>", "They slip to July.");
    for (group, mbox) in [("typo", format!("{opening}{reply}")), ("shop", opening.clone())] {
        sandbox.write("a.mbox", mbox);
        sandbox.ok(&["ingest", "email", "a.mbox", "--min-words", "1", "--group-id", group]);
    }
    sandbox.ok(&["move", "--from", "typo", "--to", "shop", "--yes"]);
    assert_eq!(sandbox.listed("name"), ["📧 Labels (2 msg)"]);
    assert_eq!(sandbox.recall(&["July"])[0], "They slip to July.");
}

#[test]
fn slack_exports_of_other_dates_neither_lose_a_reply_nor_bring_back_a_forgotten_one() {
    let sandbox = Sandbox::new();
    let said = |ts: &str, text: &str| json!({"ts": ts, "thread_ts": "1772445600.1", "user": "U1", "text": text});
    let ingest = |export: &str| {
        sandbox.ok(&["ingest", "slack", export, "--min-day-messages", "1", "--workspace-slug", "acme"]);
        sandbox.recall(&["Saturday"]).iter().filter(|text| text.contains("Saturday")).count()
    };
    let write = |exports: [&str; 2], day: &str, message: serde_json::Value| {
        for export in exports {
            sandbox.write(&format!("{export}/channels.json"), json!([{"id": "C1", "name": "dev"}]).to_string());
            sandbox.write(&format!("{export}/dev/{day}.json"), json!([message]).to_string());
        }
    };
    write(["whole", "early"], "2026-03-02", said("1772445600.1", "Shall we use ParcelHop?"));
    write(["whole", "late"], "2026-03-05", said("1772704800.1", "They have no Saturday round"));
    assert_eq!(["whole", "early", "late"].map(ingest), [1, 1, 1]);
    sandbox.ok(&["forget", &id_of(&sandbox, "Saturday"), "--yes"]);
    assert_eq!(ingest("late"), 0);
    write(["whole", "late"], "2026-03-05", said("1772704800.1", "They have no Saturday round at all"));
    assert_eq!(ingest("whole"), 0);
}
