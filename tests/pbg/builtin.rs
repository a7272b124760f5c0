//! Beside CLAUDE.md, rule files and Claude Code's auto memory.

use std::fs;

use serde_json::json;

use crate::sandbox::{Sandbox, assert_has, assert_lacks, texts};

const RULE: &str = "Amounts in ledger.py are kept in cents.";

/// The path of a file of the project's auto memory, as `Sandbox::write` takes it.
fn auto(sandbox: &Sandbox, name: &str) -> String {
    let folder = sandbox.project.to_str().unwrap().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    format!("../.claude/projects/{folder}/memory/{name}")
}

#[test]
fn what_a_loaded_file_says_is_not_said_again() {
    let index = format!("- [Cents](cents.md) — {RULE}");
    let cases: [(&[(&str, &str)], bool); 7] = [
        (&[("CLAUDE.md", "Nothing of money.")], true),
        (&[("AGENTS.md", RULE)], false),
        (&[("AGENTS.md", RULE), ("CLAUDE.md", "Be brief.")], true),
        (&[("AGENTS.md", RULE), ("CLAUDE.md", "@AGENTS.md")], false),
        (&[(".claude/rules/money/cents.md", RULE)], false),
        (&[(".claude/rules/cents.md", "---\npaths: [\"*.py\"]\n---\nAmounts in ledger.py are kept in cents.")], true),
        (&[("MEMORY.md", &index)], false),
    ];
    for (files, is_said) in cases {
        let sandbox = Sandbox::new();
        sandbox.remember(&["--pin", RULE]);
        for (name, page) in files {
            sandbox.write(&if *name == "MEMORY.md" { auto(&sandbox, name) } else { (*name).to_owned() }, page);
        }
        assert_eq!(sandbox.start("one").contains(RULE), is_said, "{files:?}");
    }
}

#[test]
fn a_promoted_memory_is_shown_first_and_then_left_to_its_file() {
    let sandbox = Sandbox::new();
    let id = sandbox.remember(&[RULE]);
    let read = |session: &str| {
        sandbox.hook(
            "pre-tool",
            session,
            json!({"tool_name": "Read", "tool_input": {"file_path": "billing/ledger.py"}}),
        )
    };
    assert_has(&read("before"), RULE);
    let file = sandbox.project.join(".claude/rules/billing.md");
    assert_has(&sandbox.feed(&["promote", &id, "--path", "billing/**"], "n\n").stdout, &format!("+- {RULE}"));
    assert!(!file.exists());
    sandbox.ok(&["promote", &id, "--path", "billing/**", "--yes"]);
    assert_eq!(fs::read_to_string(file).unwrap(), format!("---\npaths:\n  - \"billing/**\"\n---\n\n- {RULE}\n"));
    let question = "Are the amounts in ledger.py kept in euros?";
    assert_eq!([read("after"), sandbox.prompt("after", question)], ["", ""]);
    assert_has(&sandbox.prompt("elsewhere", question), RULE);

    let main = sandbox.write("CLAUDE.md", "# Shop\r\nBe brief.");
    (0..2).for_each(|_| drop(sandbox.ok(&["promote", &id, "--yes"])));
    assert_eq!(fs::read_to_string(main).unwrap(), format!("# Shop\r\nBe brief.\r\n\r\n- {RULE}\r\n"));
}

#[cfg(unix)]
#[test]
fn promoting_follows_no_link_out_of_the_checkout() {
    let sandbox = Sandbox::new();
    let outside = sandbox.write("../.bashrc", "");
    std::os::unix::fs::symlink(&outside, sandbox.project.join("CLAUDE.md")).unwrap();
    assert_has(&sandbox.fails(1, &["promote", &sandbox.remember(&[RULE]), "--yes"]), "link");
    assert_eq!(fs::read(outside).unwrap(), b"");
}

#[test]
fn a_memory_against_an_instruction_is_a_conflict() {
    let sandbox = Sandbox::new();
    sandbox.write("CLAUDE.md", "# Shop\n\n- Use npm for installs.\n- Releases go out on Tuesday mornings.\n");
    let id = sandbox.remember(&["Use pnpm instead of npm for installs."]);
    sandbox.remember(&["Releases go out on Tuesday mornings."]);
    let conflicts = sandbox.json(&["conflicts"])["conflicts"].clone();
    assert_eq!(texts(&conflicts, "kind"), ["instructions"]);
    assert_eq!((&conflicts[0]["standing"]["name"], &conflicts[0]["claim"]["id"]), (&json!("CLAUDE.md:3"), &json!(id)));
    sandbox.ok(&["resolve", &id, "--and", conflicts[0]["standing"]["id"].as_str().unwrap()]);
    assert_has(&sandbox.ok(&["conflicts"]), "no conflicts");
}

#[test]
fn auto_memory_is_followed_in_its_own_project() {
    let mut sandbox = Sandbox::new();
    let page = |body: &str| {
        format!("---\nname: Commits\ndescription: Small commits\nmetadata:\n  type: feedback\n---\n{body}\n")
    };
    let file = sandbox.write(&auto(&sandbox, "commits.md"), page("Commit each step apart."));
    sandbox.write(&auto(&sandbox, "MEMORY.md"), "- [Commits](commits.md) — Small commits\n");
    sandbox.ok(&["sync"]);
    assert_eq!([sandbox.listed("category"), sandbox.listed("channel")], [["preference"], ["auto-memory"]]);
    assert_eq!(sandbox.start("one"), "");
    sandbox.write(&auto(&sandbox, "commits.md"), page("Squash the steps before merging."));
    sandbox.ok(&["sync"]);
    assert_has(&sandbox.recall(&["commits"]).concat(), "Squash");
    assert_lacks(&sandbox.recall(&["commits"]).concat(), "apart");

    let shop = sandbox.project.clone();
    sandbox.project = sandbox.checkout("blog", None);
    sandbox.write(".claude/settings.json", json!({"autoMemoryDirectory": file.parent()}).to_string());
    sandbox.ok(&["sync"]);
    assert_eq!(sandbox.listed("group_id"), ["shop"]);
    sandbox.project = shop;
    fs::remove_file(file).unwrap();
    sandbox.ok(&["sync"]);
    assert_eq!(sandbox.status("episodes"), 0);
}

#[test]
fn a_line_counts_as_it_is_meant_and_not_as_it_is_laid_out() {
    let sandbox = Sandbox::new();
    let page = "## Never\n- Push directly to the main branch.\n\n## Style\n<!--\nAnswer in Dutch, and briefly.\n-->\n\
                Round the tax for each line\nof an invoice.\n\n- Never use npm for the installs.\n";
    sandbox.write("CLAUDE.md", page);
    for rule in [
        "Push directly to the main branch.",
        "Answer in Dutch, and briefly.",
        "Round the tax for each line of an invoice.",
    ] {
        sandbox.ok(&["rule", "add", rule]);
    }
    let told = sandbox.start("a");
    assert_eq!(["Push", "Dutch", "Round"].map(|word| told.contains(word)), [true, true, false]);
    let opposite = sandbox.remember(&["Use npm for the installs."]);
    assert_has(&sandbox.ok(&["promote", &opposite, "--dry-run"]), "+- Use npm");
}

#[test]
fn a_note_of_auto_memory_that_is_no_text_is_named_and_costs_only_itself() {
    let sandbox = Sandbox::new();
    sandbox.write(&auto(&sandbox, "cents.md"), RULE);
    sandbox.write(&auto(&sandbox, "broken.md"), b"Refunds\0\x01\x02 take a week.\0\0\0");
    assert_has(&sandbox.run(&["sync"]).stderr, "broken.md: it is no text");
    assert_eq!(sandbox.recall(&["cents"]), [RULE]);
}
