//! `automate`, against a `crontab` that keeps its lines in a file.

use std::fs;
use std::process::Command;

use crate::sandbox::{Sandbox, assert_has, assert_lacks};

#[test]
fn only_its_own_lines_are_edited_and_they_run() {
    let sandbox = Sandbox::new();
    let (own, tab) = ("MAILTO=me\n5 4 * * * backup.sh\n", sandbox.write("../tab", ""));
    fs::write(&tab, own).unwrap();
    sandbox.program("crontab", r#"if [ "$1" = -l ]; then cat "$HOME/tab"; else cat >"$HOME/tab"; fi"#);
    sandbox.ok(&["automate", "--yes"]);
    sandbox.ok(&["automate", "--yes", "tickets", "backup"]);
    let lines = fs::read_to_string(&tab).unwrap();
    assert!(lines.starts_with(own) && lines.lines().count() == 6, "{lines}");
    ["\n0 */6 * * * ", "\n0 2 * * * ", "\n30 2 * * * "].iter().for_each(|when| assert_has(&lines, when));

    let backup = lines.lines().find_map(|line| line.strip_prefix("0 3 * * * ")).unwrap();
    assert!(
        Command::new("/bin/sh").args(["-c", backup]).env_clear().env("HOME", &sandbox.home).status().unwrap().success()
    );
    assert_has(&fs::read_to_string(sandbox.pbg_home().join("logs/backup.log")).unwrap(), "wrote ");
    sandbox.ok(&["automate", "--remove", "--yes"]);
    assert_eq!(fs::read_to_string(&tab).unwrap(), own);
}

#[test]
fn a_crontab_that_cannot_be_read_is_not_replaced() {
    let sandbox = Sandbox::new();
    sandbox.program("crontab", r#"[ "$1" = -l ] && { echo denied >&2; exit 1; }; touch "$HOME/replaced""#);
    assert_has(&sandbox.fails(1, &["automate", "--yes"]), "left alone");
    assert!(!sandbox.home.join("replaced").exists());
}

#[test]
fn inside_ddev_hooks_and_cron_share_a_home_on_a_volume() {
    let mut sandbox = Sandbox::new();
    sandbox.write(".ddev/config.yaml", "name: store\n");
    sandbox.set("DDEV_PROJECT", "store").ok(&["automate", "--yes"]);
    let read = |path: &str| fs::read_to_string(sandbox.project.join(".ddev").join(path)).unwrap();
    for file in ["web-build/pb-graphiti.cron", "config.pb-graphiti.yaml"] {
        assert_has(&read(file), "PB_GRAPHITI_HOME=/mnt/ddev-global-cache/pb-graphiti/store");
    }
    assert_eq!(read("pb-graphiti/.gitignore"), "*\n");
    assert_has(&read("pb-graphiti/env"), "IMAP_HOST");
}

#[test]
fn a_run_reads_the_env_file_and_catches_up_after_downtime() {
    let sandbox = Sandbox::new();
    sandbox.program("gh", r#"echo "$GH_TOKEN $*" >>"$HOME/calls"; printf 'HTTP/1.1 200 OK\r\n\r\n[]'"#);
    sandbox.write(
        "../.pb-graphiti/env",
        format!(
            "export PB_REPO=acme/shop\nGH_TOKEN='from file'\nPB_GRAPHITI_FLEET_LOGS='{}/fleet'\n",
            sandbox.home.display()
        ),
    );
    sandbox.ok(&["scheduled", "tickets"]);
    sandbox.sql("UPDATE cursors SET position = '2026-01-05T00:00:00Z' WHERE part = 'scheduled'");
    sandbox.ok(&["scheduled", "tickets"]);
    let calls = fs::read_to_string(sandbox.home.join("calls")).unwrap();
    let (first, second) = calls.split_once('\n').unwrap();
    assert_has(first, "from file api -i -X GET repos/acme/shop/issues");
    assert_lacks(first, "2026-01-05");
    assert_has(second, "since=2026-01-05");
    assert_has(&fs::read_to_string(sandbox.home.join("fleet/shop/ingest-tickets.log")).unwrap(), "0 added");
}

#[test]
fn removing_one_projects_lines_leaves_the_others_running() {
    let mut sandbox = Sandbox::new();
    let (tab, shop) = (sandbox.write("../tab", ""), sandbox.project.clone());
    sandbox.program("crontab", r#"if [ "$1" = -l ]; then cat "$HOME/tab"; else cat >"$HOME/tab"; fi"#);
    let marks = || {
        fs::read_to_string(&tab)
            .unwrap()
            .lines()
            .map(|line| line.rsplit("# pbg:").next().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    sandbox.ok(&["automate", "--yes"]);
    sandbox.project = sandbox.checkout("blog", None);
    sandbox.ok(&["automate", "--yes"]);
    sandbox.ok(&["scope", "--set", "journal"]);
    sandbox.ok(&["automate", "--remove", "--yes"]);
    assert_eq!(marks(), ["tickets:shop", "email:shop", "sessions"]);
    sandbox.project = shop;
    sandbox.ok(&["automate", "--remove", "--yes"]);
    assert!(marks().is_empty());
}

#[test]
fn where_there_is_launchd_it_takes_the_tasks_over_from_cron() {
    let sandbox = Sandbox::new();
    let tab = sandbox.write("../tab", "5 4 * * * own.sh\n");
    sandbox.program("crontab", r#"if [ "$1" = -l ]; then cat "$HOME/tab"; else cat >"$HOME/tab"; fi"#);
    sandbox.ok(&["automate", "--yes", "backup"]);
    sandbox.program("launchctl", r#"echo "$1 ${2%%[0-9]*} ${3##*/}" >>"$HOME/told""#);
    sandbox.ok(&["automate", "--yes", "backup", "tickets"]);
    assert_eq!(fs::read_to_string(tab).unwrap(), "5 4 * * * own.sh\n");

    let agents = sandbox.home.join("Library/LaunchAgents");
    let plist = fs::read_to_string(agents.join("pb-graphiti.tickets.shop.plist")).unwrap();
    let plist = roxmltree::Document::parse(&plist).unwrap();
    assert!(plist.descendants().any(|node| node.text().is_some_and(|text| text.contains("shop' && PB_"))));
    assert_eq!(plist.descendants().filter(|node| node.has_tag_name("integer")).count(), 8);
    sandbox.ok(&["automate", "--remove", "--yes"]);
    assert_eq!(fs::read_dir(agents).unwrap().count(), 0);
    assert_has(
        &fs::read_to_string(sandbox.home.join("told")).unwrap(),
        "bootstrap gui/ pb-graphiti.backup.plist\nbootstrap",
    );
    sandbox.program("launchctl", "echo 'Bootstrap failed: 5' >&2; exit 5");
    assert_has(&sandbox.fails(1, &["automate", "--yes", "backup"]), "Bootstrap failed");
}
