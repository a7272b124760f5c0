//! Setup's questions and what it leaves behind, with a `claude` that does nothing.

use std::fs;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, assert_has, assert_lacks};

fn with_history() -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.program("claude", "true");
    sandbox.worked_in("shop", "main", &["billing/tax.py"], "Francs now round to five centimes.");
    sandbox.worked_in("clients/clinic", "main", &["wards/beds.py"], "The beds are counted.");
    sandbox
}

#[test]
fn wrong_answers_are_asked_again_and_graphiti_comes_last() {
    let sandbox = with_history();
    let ran = sandbox.feed(&["setup"], "n\nclinik\nclinic\nwhat?\nhttp://127.0.0.1:1/mcp\n");
    assert_eq!(ran.code, 0, "{}", ran.stderr);
    assert_has(&ran.stderr, "Found conversations of 2 projects");
    assert_lacks(ran.stderr.split("Imported 1 conversation").next().unwrap(), "Graphiti");
    assert_has(&ran.stdout, "Francs now round to five centimes.");
    assert_eq!(sandbox.json(&["status"])["graphiti_url"], "http://127.0.0.1:1/mcp");
    assert!(!sandbox.home.join(".claude/settings.json").exists());
    assert_eq!(sandbox.projects(), ["shop"]);
}

#[test]
fn a_project_that_was_left_out_stays_out_until_it_is_named() {
    let sandbox = with_history();
    assert_has(&sandbox.fails(2, &["setup", "--yes", "--leave-out", "clinik"]), "clinic");
    assert!(sandbox.projects().is_empty());
    assert_eq!(sandbox.json(&["setup", "--yes", "--leave-out", "~/clients/clinic"])["left_out"], json!(["clinic"]));
    sandbox.ok(&["setup", "--yes"]);
    sandbox.ok(&["ingest", "sessions", "--settle-minutes", "0"]);
    assert_eq!(sandbox.projects(), ["shop"]);
    sandbox.ok(&["ingest", "sessions", "--settle-minutes", "0", "../.claude/projects"]);
    assert_eq!(sandbox.projects(), ["clinic", "shop"]);
}

#[test]
fn allowing_the_reading_tools_disturbs_nothing_and_is_undone() {
    let (sandbox, rule) = (with_history(), |tool| format!("mcp__plugin_pb-graphiti_graphiti__{tool}"));
    let own = json!({
        "theme": "dark",
        "permissions": {"deny": [rule("get_episodes")], "allow": [rule("get_status")]},
        "env": {},
    });
    let (file, link) =
        (sandbox.write("../dotfiles/claude.json", format!("{own:#}\n")), sandbox.home.join(".claude/settings.json"));
    std::os::unix::fs::symlink(&file, &link).unwrap();
    sandbox.ok(&["setup", "--yes"]);
    let once = fs::read_to_string(&file).unwrap();
    let allowed = serde_json::from_str::<Value>(&once).unwrap()["permissions"]["allow"].to_string();
    assert_has(&allowed, &rule("recall"));
    ["add_memory", "use_tool", "delete", "get_episodes"].iter().for_each(|tool| assert_lacks(&allowed, tool));
    sandbox.ok(&["setup", "--yes"]);
    assert_eq!(fs::read_to_string(&file).unwrap(), once);
    sandbox.ok(&["uninstall"]);
    assert!(link.is_symlink() && !sandbox.pbg_home().join("plugin").exists());
    assert_eq!(fs::read_to_string(&file).unwrap(), format!("{own:#}\n"));

    fs::write(&file, "{ broken").unwrap();
    assert_has(&sandbox.run(&["setup", "--yes"]).stderr, "was left alone");
    assert_eq!(fs::read_to_string(&file).unwrap(), "{ broken");
}

#[test]
fn a_purge_asks_and_then_removes_the_schedule_and_the_home() {
    let mut sandbox = with_history();
    sandbox.program("crontab", r#"if [ "$1" = -l ]; then cat "$HOME/cron"; else cat >"$HOME/cron"; fi"#);
    let cron = sandbox.write("../cron", "@daily water-plants\n");
    sandbox.ok(&["setup", "--yes"]);
    sandbox.ok(&["automate", "backup", "--yes"]);
    let backup = sandbox.json(&["backup", "--to", "copies"])["path"].clone();
    sandbox.fails(1, &["uninstall", "--purge"]);
    assert_has(&sandbox.set("CLAUDECODE", "1").fails(1, &["uninstall", "--purge", "--yes"]), "only the user");
    assert!(sandbox.database().exists());
    sandbox.set("CLAUDECODE", "").set("GRAPHITI_URL", "http://127.0.0.1:1/mcp");
    let purged = sandbox.json(&["uninstall", "--purge", "--yes"]);
    assert_eq!((&purged["backups"], &purged["servers"]), (&json!([backup]), &json!(["http://127.0.0.1:1/mcp"])));
    assert_eq!(fs::read_to_string(cron).unwrap(), "@daily water-plants\n");
    sandbox.ok(&["uninstall", "--purge", "--yes"]);
    assert!(!sandbox.pbg_home().exists());
}

#[test]
fn a_purge_spares_what_else_is_in_its_home() {
    let mut sandbox = with_history();
    let home = sandbox.home.join("stuff");
    sandbox.set("PB_GRAPHITI_HOME", home.to_str().unwrap());
    let own = [
        "backups/photos.db",
        "config.toml",
        "env/bin/python",
        "logs/web.log",
        "models/a--b/c",
        "notes.txt",
        "plugin/mine.js",
        "run/app.lock",
        "token",
    ];
    for file in own {
        sandbox.write(&format!("../stuff/{file}"), "[site]\n");
    }
    sandbox.ok(&["setup", "--yes"]);
    sandbox.ok(&["backup"]);
    sandbox.prompt("a", "How do francs round in billing?");
    sandbox.end("shop-main");
    sandbox.ok(&["uninstall", "--purge", "--yes"]);
    let all = walkdir::WalkDir::new(&home).sort_by_file_name().into_iter().flatten();
    let left: Vec<_> = all.map(walkdir::DirEntry::into_path).filter(|path| path.is_file()).collect();
    assert_eq!(left, own.map(|file| home.join(file)));
}
