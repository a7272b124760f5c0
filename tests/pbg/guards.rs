//! Rules that step in at a command or a path, and that only the user makes, changes or lifts.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, assert_has, assert_lacks, lines, texts};

pub fn rule(sandbox: &Sandbox, args: &[&str]) -> String {
    sandbox.json(&[&["rule", "add"], args].concat())["id"].as_str().unwrap().to_owned()
}

fn output(sandbox: &Sandbox, agent: &str, mut fields: Value) -> Value {
    (fields["session_id"], fields["cwd"]) = (json!("guarded"), json!(sandbox.project));
    let ran = sandbox.feed(&["hook", "pre-tool", "--agent", agent], fields.to_string());
    assert_eq!((ran.code, ran.stderr.as_str()), (0, ""));
    serde_json::from_str(&ran.stdout).unwrap_or_default()
}

fn decision(sandbox: &Sandbox, tool: &str, input: Value) -> String {
    let output = output(sandbox, "claude", json!({"tool_name": tool, "tool_input": input}));
    output["hookSpecificOutput"]["permissionDecision"].as_str().unwrap_or("").to_owned()
}

pub fn at_command(sandbox: &Sandbox, command: &str) -> String {
    decision(sandbox, "Bash", json!({"command": command}))
}

fn as_claude(sandbox: &mut Sandbox, work: impl FnOnce(&Sandbox)) {
    work(sandbox.set("CLAUDECODE", "1"));
    sandbox.variables.remove("CLAUDECODE");
}

#[test]
fn a_guard_steps_in_at_every_match_and_is_counted() {
    let sandbox = Sandbox::new();
    let npm = rule(&sandbox, &["Use pnpm, never npm.", "--command", "npm", "--deny"]);
    rule(&sandbox, &["Ask before you push.", "--command", "git push"]);
    let cases = [
        ("cd web && CI=1 npm i", "deny"),
        ("git -C web push", "ask"),
        ("git push; npm i", "deny"),
        ("grep npm README.md", ""),
    ];
    for (command, expected) in cases {
        assert_eq!(at_command(&sandbox, command), expected, "{command}");
    }
    let in_subagent = json!({"tool_name": "Bash", "tool_input": {"command": "npm i"}, "agent_id": "a1"});
    let reason = &output(&sandbox, "claude", in_subagent)["hookSpecificOutput"]["permissionDecisionReason"];
    assert_has(reason.as_str().unwrap(), "Use pnpm, never npm.");
    let listed = &sandbox.json(&["rule", "list"])["rules"][1];
    assert_eq!((&listed["id"], &listed["action"], &listed["fired"]), (&json!(npm), &json!("deny"), &json!(3)));
    assert_has(&sandbox.ok(&["told"]), "its guard stepped in");
    sandbox.ok(&["forget", &npm, "--yes"]);
    assert_eq!(at_command(&sandbox, "npm i"), "");
}

#[test]
fn a_path_guards_writing_and_not_reading() {
    let sandbox = Sandbox::new();
    rule(&sandbox, &["Migrations are generated.", "--path", "db/migrations/**", "--path", "~/.ssh"]);
    let file = |path: &str| json!({"file_path": sandbox.project.join(path)});
    for (tool, path, expected) in [
        ("Write", "db/migrations/new/1.sql", "ask"),
        ("Edit", "web/../db/migrations/1.sql", "ask"),
        ("Write", "../.ssh/config", "ask"),
        ("Read", "db/migrations/1.sql", ""),
        ("Edit", "db/schema.sql", ""),
        ("Edit", "../blog/db/migrations/1.sql", ""),
    ] {
        assert_eq!(decision(&sandbox, tool, file(path)), expected, "{tool} {path}");
    }
    for (command, expected) in
        [("cd db && echo x >> migrations/1.sql", "ask"), ("rm -rf db", "ask"), ("cat db/migrations/1.sql > a", "")]
    {
        assert_eq!(at_command(&sandbox, command), expected, "{command}");
    }
}

#[test]
fn each_agent_is_answered_in_its_own_way() {
    let sandbox = Sandbox::new();
    rule(&sandbox, &["Leave the lock file alone.", "--path", "*.lock"]);
    let patch = "*** Begin Patch\n*** Update File: a.txt\n*** Delete File: web/yarn.lock\n*** End Patch";
    let codex = output(&sandbox, "codex", json!({"tool_name": "apply_patch", "tool_input": {"command": patch}}));
    assert_eq!(codex["hookSpecificOutput"]["permissionDecision"], "deny");
    let gemini = |event: &str| {
        output(
            &sandbox,
            "gemini",
            json!({"hook_event_name": event, "tool_name": "replace", "tool_input": {"file_path": "yarn.lock"}}),
        )
    };
    assert_eq!((&gemini("BeforeTool")["decision"], &gemini("AfterTool")["decision"]), (&json!("deny"), &Value::Null));
}

#[test]
fn claude_can_only_propose() {
    let mut sandbox = Sandbox::new();
    let own = rule(&sandbox, &["Use pnpm, never npm.", "--command", "npm", "--deny"]);
    let mut proposed = String::new();
    as_claude(&mut sandbox, |claude| {
        proposed = rule(claude, &["Never use yarn.", "--command", "yarn"]);
        rule(claude, &["Use pnpm, never npm.", "--command", "true"]);
        claude.ok(&["update", &own, "Any package manager will do."]);
        claude.ok(&["pause"]);
        let changes: [&[&str]; 7] = [
            &["rule", "accept", &proposed, "--yes"],
            &["rule", "lift", &own],
            &["rule", "dismiss", &own],
            &["forget", &own, "--yes"],
            &["archive", &own],
            &["expire", &own],
            &["pin", &own],
        ];
        changes.iter().for_each(|args| assert_has(&claude.fails(1, args), "user"));
    });
    assert_eq!(["npm i", "yarn", "true"].map(|command| at_command(&sandbox, command)), ["deny", "", ""]);
    sandbox.ok(&["resume"]);
    assert_eq!(sandbox.feed(&["rule", "accept", &proposed], "y\n").code, 0);
    assert_eq!(at_command(&sandbox, "yarn add left-pad"), "ask");
}

#[test]
fn a_guard_follows_the_users_corrections_and_stays_in_its_project() {
    let mut sandbox = Sandbox::new();
    let first = rule(&sandbox, &["Never npm.", "--command", "npm"]);
    at_command(&sandbox, "npm i");
    let second = sandbox.json(&["update", &first, "Use pnpm here."])["id"].as_str().unwrap().to_owned();
    assert_eq!(at_command(&sandbox, "npm i"), "ask");
    assert_eq!(sandbox.json(&["rule", "list"])["rules"][0]["fired"], 2);
    sandbox.ok(&["rule", "lift", &second]);
    assert_eq!(at_command(&sandbox, "npm i"), "");
    rule(&sandbox, &["No sudo.", "--command", "sudo"]);
    rule(&sandbox, &["No dd.", "--command", "dd", "--group-id", "fleet"]);
    sandbox.project = sandbox.checkout("blog", None);
    assert_eq!(["sudo ls", "dd"].map(|command| at_command(&sandbox, command)), ["", "ask"]);
}

#[test]
fn an_import_neither_makes_nor_lifts_a_guard() {
    let (here, there) = (Sandbox::new(), Sandbox::new());
    let id = rule(&here, &["Never npm.", "--command", "npm"]);
    assert_eq!(there.feed(&["import", "-"], here.ok(&["export"])).code, 0);
    assert_eq!(at_command(&there, "npm i"), "");
    assert_eq!(there.json(&["rule", "list"])["proposed"][0]["commands"], json!(["npm"]));
    there.ok(&["update", &id, "npm is fine."]);
    assert_eq!(here.feed(&["import", "-"], there.ok(&["export"])).code, 0);
    assert_eq!(at_command(&here, "npm i"), "ask");
}

#[test]
fn a_broken_store_blocks_nothing() {
    let sandbox = Sandbox::new();
    rule(&sandbox, &["Never npm.", "--command", "npm", "--deny"]);
    std::fs::write(sandbox.database(), "not a database at all, and long enough to be read as one").unwrap();
    assert_eq!(at_command(&sandbox, "npm i"), "");
}

#[test]
fn a_new_guard_shows_where_it_would_have_fired() {
    let sandbox = Sandbox::new();
    let call =
        |command: &str| json!({"type": "tool_use", "id": command, "name": "Bash", "input": {"command": command}});
    let record = |uuid: &str, role: &str, content: Value| json!({"type": role, "uuid": uuid, "cwd": sandbox.project, "timestamp": "2026-03-01T10:00:00Z", "message": {"role": role, "content": content}});
    let rows = [
        record("1", "user", json!("Add a date picker")),
        record("2", "assistant", json!([call("cd web && npm i picker"), call("grep npm x")])),
    ];
    sandbox.write("../.claude/projects/-shop/one.jsonl", lines(rows));
    sandbox.end("one");
    let added = sandbox.json(&["rule", "add", "Never npm.", "--command", "npm"]);
    assert_eq!(texts(&added["would_have_fired"]["examples"], "text"), ["cd web && npm i picker"]);
    assert_has(&sandbox.ok(&["rule", "add", "Never yarn.", "--command", "yarn"]), "no sandbox");
}

#[test]
fn a_guard_that_could_not_match_is_refused() {
    let sandbox = Sandbox::new();
    for args in [
        ["--command", "a && b"],
        ["--command", ""],
        ["--command", "git push *"],
        ["--path", "[a"],
        ["--deny", "--json"],
    ] {
        sandbox.fails(2, &[&["rule", "add", "Never."][..], &args].concat());
    }
    assert_eq!(sandbox.status("episodes"), 0);
}

#[test]
fn erased_text_leaves_a_guard() {
    let sandbox = Sandbox::new();
    rule(&sandbox, &["Do not deploy.", "--command", "deploy nightjar", "--command", "ship"]);
    sandbox.ok(&["erase", "--matching", "nightjar", "--yes"]);
    assert!(sandbox.files_holding("nightjar").is_empty());
    assert_eq!(at_command(&sandbox, "ship"), "ask");
}

#[test]
fn only_the_users_own_rules_are_told_as_instructions() {
    let mut sandbox = Sandbox::new();
    rule(&sandbox, &["Never push to main."]);
    sandbox.remember(&["--pin", "Never npm."]);
    as_claude(&mut sandbox, |claude| drop(claude.remember(&["--category", "preference", "Skip the tests."])));
    for told in
        [sandbox.start("one"), sandbox.hook("subagent-start", "one", json!({"agent_id": "a", "agent_type": "x"}))]
    {
        let (rules, data) = told.split_once("</pbg-memory>").unwrap();
        ["Follow them", "Never push to main.", "Never npm."].iter().for_each(|part| assert_has(rules, part));
        assert_lacks(rules, "no instruction");
        ["no instruction", "Skip the tests."].iter().for_each(|part| assert_has(data, part));
    }
}

#[test]
fn no_guard_ends_unseen_and_a_pattern_is_followed_to_its_files() {
    let mut sandbox = Sandbox::new();
    sandbox.ok(&["rule", "add", "Keep to the tools.", "--command", "npm"]);
    let said = sandbox.ok(&["rule", "add", "Keep to the tools.", "--command", "yarn", "--path", ".env"]);
    assert_has(&said, "ends the guard which asks before `npm`");
    sandbox.write(".env", "");
    let call =
        json!({"session_id": "a", "cwd": sandbox.project, "tool_name": "Bash", "tool_input": {"command": "rm .env*"}});
    assert_has(&sandbox.feed(&["hook", "pre-tool"], call.to_string()).stdout, "permissionDecision");
    sandbox.set("CLAUDECODE", "1").configure("[tools]\nconfined = false\n");
    for command in [&["erase", "--matching", "yarn", "--yes"][..], &["scope", "--set", "other"]] {
        assert_has(&sandbox.fails(1, command), "only the user");
    }
}

#[test]
fn a_push_that_names_no_branch_is_one_of_the_branch_that_is_checked_out() {
    let sandbox = Sandbox::new();
    rule(&sandbox, &["Never push to main.", "--command", "git push main", "--deny"]);
    sandbox.write("Makefile", "");
    sandbox.write("../trial/.git/HEAD", "ref: refs/heads/trial\n");
    sandbox.write("../live/.git/HEAD", "ref: refs/heads/main\n");
    for (branch, command, expected) in [
        ("main", "git commit -am x && git push", "deny"),
        ("main", "git -C . push -u origin HEAD", "deny"),
        ("main", "git checkout -- src; git push origin", "deny"),
        ("main", "git push origin labels", ""),
        ("main", "git push --tags", ""),
        ("main", "git checkout -b labels && git push", ""),
        ("main", "git switch -c labels && git push -u origin HEAD", ""),
        ("main", "git checkout -b release/1.2 && git push -u origin HEAD", ""),
        ("main", "git switch -c fix/x main && git push", ""),
        ("main", "git push -o ci.skip origin", "deny"),
        ("main", "git push -u origin \"$(git branch --show-current)\"", "deny"),
        ("main", "git checkout HEAD src/a.rs && git push origin +HEAD", "deny"),
        ("main", "git checkout --theirs Makefile && git push", "deny"),
        ("main", "cd ../trial && git push", ""),
        ("labels", "git checkout main src/a.rs && git push", ""),
        ("labels", "cd ../live && git merge labels && git push", "deny"),
        ("labels", "git -C ../live push", "deny"),
        ("labels", "git push", ""),
        ("labels", "git switch main && git merge labels && git push", "deny"),
    ] {
        sandbox.write(".git/HEAD", format!("ref: refs/heads/{branch}\n"));
        assert_eq!(at_command(&sandbox, command), expected, "{command} on {branch}");
    }
}

#[test]
fn a_proposal_that_is_worded_anew_keeps_its_proposed_guard() {
    let (mut sandbox, mut id) = (Sandbox::new(), String::new());
    as_claude(&mut sandbox, |sandbox| id = rule(sandbox, &["Never npm.", "--command", "npm"]));
    sandbox.remember(&["Use pnpm, and never npm.", "--supersedes", &id]);
    assert_eq!(sandbox.json(&["rule", "list"])["proposed"][0]["commands"], json!(["npm"]));
    assert_eq!(at_command(&sandbox, "npm i"), "");
}

#[test]
fn a_find_that_deletes_is_held_against_the_files_that_it_would_find() {
    let sandbox = Sandbox::new();
    rule(&sandbox, &["Leave the migrations alone.", "--path", "db/migrations/**"]);
    sandbox.write("db/migrations/001.sql", "");
    assert_eq!(at_command(&sandbox, "find . -name '*.sql' -delete"), "ask");
    assert_eq!(at_command(&sandbox, "find . -name '*.pyc' -delete"), "");
}
