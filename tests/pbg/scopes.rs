//! Project ids, and what each project may read.

use std::path::Path;

use serde_json::json;

use crate::sandbox::{Sandbox, assert_has, assert_lacks};

fn id_at(sandbox: &mut Sandbox, folder: &Path) -> String {
    sandbox.project = folder.to_owned();
    sandbox.ok(&["scope"]).trim().to_owned()
}

#[test]
fn worktrees_subfolders_and_clones_share_an_id_and_namesakes_do_not() {
    let mut sandbox = Sandbox::new();
    let first = sandbox.checkout("a/my.site", Some("git@github.com:acme/site.git"));
    let clone = sandbox.checkout("b/copy", Some("https://github.com/acme/site"));
    let namesake = sandbox.checkout("c/my.site", Some("https://github.com/other/site"));
    sandbox.write("../a/my.site/.git/worktrees/fix/commondir", "../..\n");
    let worktree = sandbox
        .write("../fix/.git", format!("gitdir: {}/.git/worktrees/fix\n", first.display()))
        .parent()
        .unwrap()
        .to_owned();
    let inside = sandbox.write("../a/my.site/src/x", "").parent().unwrap().to_owned();
    for folder in [&first, &inside, &worktree, &clone] {
        assert_eq!(id_at(&mut sandbox, folder), "my-site");
    }
    assert!(id_at(&mut sandbox, &namesake).starts_with("my-site-"));
    assert_has(&sandbox.ok(&["doctor"]), "agree on one");
}

#[test]
fn reserved_names_ddev_and_the_users_choice() {
    let mut sandbox = Sandbox::new();
    let (fleet, home) = (sandbox.checkout("fleet", None), sandbox.home.clone());
    assert_eq!(id_at(&mut sandbox, &home), "host");
    assert!(id_at(&mut sandbox, &fleet).starts_with("fleet-"));
    assert_eq!(sandbox.ok(&["scope", "--set", "ships"]), "ships\n");
    assert_eq!(id_at(sandbox.set("DDEV_PROJECT", "store"), &fleet), "store");
    assert_has(&sandbox.fails(2, &["remember", "x", "--group-id", "a.b"]), "such as a-b");
}

#[test]
fn move_mends_a_wrong_group() {
    let sandbox = Sandbox::new();
    let id = sandbox.remember(&["Payouts run on Fridays", "--group-id", "wrong"]);
    assert!(sandbox.recall(&["payouts"]).is_empty());
    sandbox.ok(&["move", "--from", "wrong", "--to", "shop", "--yes"]);
    assert_eq!(sandbox.json(&["recall", "payouts"])["results"][0]["id"], id);
    sandbox.ok(&["verify"]);
}

#[test]
fn the_environment_beats_a_plugin_option_which_beats_the_file() {
    let mut sandbox = Sandbox::new();
    let url = |sandbox: &Sandbox| sandbox.json(&["status"])["graphiti_url"].clone();
    sandbox.configure("[graphiti]\nurl = \"http://127.0.0.1:1/file\"\n");
    assert_eq!(url(sandbox.set("GRAPHITI_URL", "")), "http://127.0.0.1:1/file");
    sandbox.write(
        "../.claude/settings.json",
        r#"{"pluginConfigs":{"pb-graphiti@pb-graphiti":{"options":{"graphiti_url":"http://127.0.0.1:1/option"}}}}"#,
    );
    assert_eq!(url(&sandbox), "http://127.0.0.1:1/option");
    assert_eq!(url(sandbox.set("GRAPHITI_URL", "http://127.0.0.1:1/variable/")), "http://127.0.0.1:1/variable");
}

#[test]
fn a_conversation_follows_its_folder_into_a_new_checkout() {
    let mut sandbox = Sandbox::new();
    sandbox.project = sandbox.write("../app/README.md", "").parent().unwrap().to_owned();
    sandbox.talk("a", &["We decided to use SQLite because it ships as one file.", "Good."]);
    sandbox.end("a");
    assert_eq!(sandbox.listed("group_id"), ["host", "host"]);
    sandbox.checkout("app", None);
    sandbox.talk("a", &["Now run git init", "Done."]);
    sandbox.end("a");
    assert_eq!(sandbox.listed("group_id"), ["app", "app"]);
}

#[test]
fn a_pause_outside_git_holds_for_that_folder_alone_and_outlasts_git_init() {
    let mut sandbox = Sandbox::new();
    sandbox.remember(&["--pin", "Pallets leave from gate nine."]);
    let [diary, inner, recipes] = ["diary", "diary/june", "recipes"].map(|name| sandbox.home.join(name));
    [&inner, &recipes].iter().for_each(|folder| std::fs::create_dir_all(folder).unwrap());
    let cloned = sandbox.checkout("diary/cloned", None);
    sandbox.project = diary.clone();
    sandbox.ok(&["pause", "--project"]);
    for (session, folder, is_paused) in [("a", &inner, true), ("b", &recipes, false), ("c", &cloned, false)] {
        sandbox.project = folder.clone();
        assert_eq!(sandbox.start(session).is_empty(), is_paused, "{session}");
        sandbox.talk(session, &[&format!("The word of the day is quokka{session}."), "Noted."]);
        sandbox.end(session);
        assert_eq!(sandbox.files_holding(&format!("quokka{session}")).is_empty(), is_paused, "{session}");
    }
    // The shell's `cd` does not take a conversation out of the pause.
    sandbox.project = recipes;
    sandbox.talk("strayed", &["The word of the day is numbat.", "Noted."]);
    sandbox.project = diary.clone();
    sandbox.end("strayed");
    assert!(sandbox.files_holding("numbat").is_empty());

    sandbox.project = sandbox.home.join("journal");
    std::fs::rename(&diary, &sandbox.project).unwrap();
    assert_eq!(sandbox.start("renamed"), "");
    std::fs::rename(&sandbox.project, &diary).unwrap();

    sandbox.project = inner;
    assert_has(&sandbox.ok(&["resume", "--project"]), "Paused: folder-diary-");
    sandbox.talk("unseen", &["The word of the day is wombat.", "Noted."]);
    sandbox.project = sandbox.checkout("diary", None);
    assert_eq!(sandbox.start("d"), "");
    sandbox.ok(&["resume", "--project"]);
    assert_has(&sandbox.start("e"), "gate nine");
    sandbox.ok(&["ingest", "sessions", "--settle-minutes", "0"]);
    assert!(sandbox.files_holding("wombat").is_empty());
}

#[test]
fn after_cd_the_hooks_and_the_tools_are_those_of_the_new_project() {
    let mut sandbox = Sandbox::new();
    let (shop, blog) = (sandbox.project.clone(), sandbox.checkout("blog", None));
    sandbox.remember(&["Thumbnails are cached in Redis, because rendering them is slow."]);
    sandbox.remember(&["Thumbnails are cached on disk, because rendering them is slow.", "--group-id", "blog"]);
    sandbox.set("CLAUDE_PROJECT_DIR", shop.to_str().unwrap());
    let hook = |event: &str, session: &str, transcript_of: &std::path::Path| {
        let name = transcript_of.to_str().unwrap().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let input = json!({
            "session_id": session, "cwd": blog.join("src"), "prompt": "Where are thumbnails cached after rendering?",
            "transcript_path": sandbox.home.join(format!(".claude/projects/{name}/{session}.jsonl")),
            "tool_name": "mcp__graphiti__recall", "tool_use_id": "t1",
        });
        sandbox.feed(&["hook", event], input.to_string()).stdout
    };
    // The shell's own `cd` moves nothing.
    assert_has(&hook("user-prompt", "a", &shop), "in Redis");
    let told = hook("user-prompt", "b", &blog);
    assert_has(&told, "on disk");
    assert_lacks(&told, "Redis");
    // After `/clear`, the new transcript has no record of the move.
    let name = blog.to_str().unwrap().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    sandbox.talk("b", &["Never use Tailwind for the article pages.", "Understood."]);
    sandbox.write(&format!("../.claude/projects/{name}/b.jsonl"), std::fs::read(sandbox.transcript("b")).unwrap());
    hook("session-end", "b", &blog);
    sandbox.ok(&["sync"]);
    assert!(
        sandbox.recall(&["Tailwind"]).is_empty() && !sandbox.recall(&["Tailwind", "--group-id", "blog"]).is_empty()
    );

    hook("pre-tool", "b", &blog);
    let params =
        json!({"name": "recall", "arguments": {"query": "thumbnails"}, "_meta": {"claudecode/toolUseId": "t1"}});
    let found =
        sandbox.feed(&["mcp"], format!("{}\n", json!({"id": 1, "method": "tools/call", "params": params}))).stdout;
    assert_has(&found, "on disk");
    assert_lacks(&found, "Redis");
}
