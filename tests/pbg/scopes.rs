//! Project ids, and what each project may read.

use std::path::Path;

use crate::sandbox::{Sandbox, assert_has};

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
