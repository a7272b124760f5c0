//! Two homes that are paired through a folder.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::sandbox::{Sandbox, assert_has, assert_lacks};

const PASSPHRASE: &str = "pallet anchor velvet comet harbour";

impl Sandbox {
    #[track_caller]
    pub fn pair(&mut self, target: &Path) {
        self.set("PB_GRAPHITI_PASSPHRASE", PASSPHRASE).ok(&["pair", target.to_str().unwrap()]);
        self.variables.remove("PB_GRAPHITI_PASSPHRASE");
    }

    /// Each memory as a line, with all that must be the same on every machine.
    pub fn memories(&self) -> Vec<String> {
        let listed = self.json(&["list", "--all-groups", "--limit", "0"]);
        let fields = ["text", "group_id", "state", "category", "pinned", "unhelpful", "trust", "time", "sha256"];
        let row = |memory: &serde_json::Value| fields.map(|field| memory[field].to_string()).join(" ");
        let mut rows: Vec<_> = listed["episodes"].as_array().unwrap().iter().map(row).collect();
        rows.sort();
        rows
    }
}

struct Pair {
    laptop: Sandbox,
    desktop: Sandbox,
    target: PathBuf,
}

impl Pair {
    fn of(mut laptop: Sandbox, mut desktop: Sandbox) -> Self {
        let target = laptop.home.join("Synced folder");
        laptop.pair(&target);
        desktop.pair(&target);
        Self { laptop, desktop, target }
    }

    fn new() -> Self {
        Self::of(Sandbox::new(), Sandbox::new())
    }

    #[track_caller]
    fn settle(&self) {
        for home in [&self.laptop, &self.desktop, &self.laptop, &self.desktop] {
            home.ok(&["sync"]);
        }
    }

    /// What a machine that joins now gets.
    fn newcomer(&self) -> Sandbox {
        let mut home = Sandbox::new();
        home.pair(&self.target);
        home
    }

    /// The file that the laptop's next exchange writes.
    fn sent(&self) -> PathBuf {
        let before = files_in(&self.target);
        self.laptop.ok(&["sync"]);
        files_in(&self.target).into_iter().find(|file| !before.contains(file)).unwrap()
    }
}

pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let mut files: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    files
}

#[test]
fn work_is_handed_off_and_two_full_stores_become_one() {
    let (laptop, desktop) = (Sandbox::new(), Sandbox::new());
    laptop.switch_to("main");
    desktop.switch_to("main");
    let mut chat = laptop.chat("a", "main");
    chat.prompt("Move the label printer to the new queue").edit("printer.py");
    chat.reply("The printer now reads the new queue. The retries are still to do.").end();
    laptop.remember(&["--pin", "Never push to main."]);
    laptop.ok(&["rule", "add", "Use pnpm, never npm.", "--command", "npm", "--deny"]);
    let archived = desktop.remember(&["Solr needs more heap"]);
    desktop.ok(&["archive", &archived]);
    for home in [&laptop, &desktop] {
        home.remember(&["Both machines were told this.", "--at", "2026-01-01"]);
    }
    let pair = Pair::of(laptop, desktop);
    pair.settle();
    let Pair { laptop, desktop, target } = &pair;

    assert_eq!(laptop.memories(), desktop.memories());
    assert_eq!(desktop.recall(&["machines told"]).len(), 1);
    let start = desktop.start("b");
    ["The retries are still to do", "Never push to main."].iter().for_each(|part| assert_has(&start, part));
    let call =
        json!({"session_id": "b", "cwd": desktop.project, "tool_name": "Bash", "tool_input": {"command": "npm i"}});
    assert_has(&desktop.feed(&["hook", "pre-tool"], call.to_string()).stdout, "deny");
    assert_eq!(desktop.status("pending_jobs"), 0);
    assert_eq!(desktop.files_holding(laptop.project.to_str().unwrap()), Vec::<PathBuf>::new());
    assert_has(&desktop.ok(&["status"]), "was last heard");
    assert_has(&desktop.run(&["doctor"]).stdout, "was last heard");

    let files = files_in(target);
    assert!(files.iter().all(|file| fs::read(file).unwrap().starts_with(b"age-encryption.org/v1\n")));
    pair.settle();
    assert_eq!(files_in(target), files, "with nothing new, nothing is written");
    for home in [laptop, desktop] {
        home.ok(&["verify"]);
        assert_eq!(home.files_holding(PASSPHRASE), Vec::<PathBuf>::new());
    }
}

#[test]
fn a_handoff_that_arrives_after_the_start_comes_with_the_first_prompt() {
    let Pair { laptop, desktop, .. } = Pair::new();
    laptop.switch_to("main");
    desktop.switch_to("main");
    let mut chat = laptop.chat("a", "main");
    chat.prompt("Move the label printer to the new queue")
        .edit("printer.py")
        .reply("The retries are still to do.")
        .end();
    assert_lacks(&desktop.start("b"), "retries");
    desktop.ok(&["sync"]);
    assert_has(&desktop.prompt("b", "go on"), "The retries are still to do");
    assert_lacks(&desktop.prompt("b", "go on"), "retries");
}

#[test]
fn a_machine_that_goes_hands_off_a_running_conversation_without_its_model() {
    let Pair { mut laptop, desktop, .. } = Pair::new();
    laptop.switch_to("main");
    desktop.switch_to("main");
    laptop.set("PB_GRAPHITI_LLM", "claude");
    let mut chat = laptop.chat("a", "main");
    chat.prompt("We decided to move the Zebra label printer to the Rabbit queue, because Redis loses jobs.")
        .edit("printer.py")
        .reply("The retries are still to do.");
    laptop.hook("stop", "a", json!({}));
    assert_eq!(laptop.partly(&["sync", "--last"])["pending_jobs"], 1);
    desktop.ok(&["sync"]);
    assert_has(&desktop.start("b"), "The retries are still to do");
}

#[test]
fn a_forget_and_an_erasure_win_and_leave_the_target() {
    let pair = Pair::new();
    let Pair { laptop, desktop, target } = &pair;
    let note = laptop.remember(&["Zanzibar is the staging host"]);
    laptop.talk("a", &["Parcelhop lost the pallet", "Shall I reorder?", "The door code is quokka", "Noted."]);
    laptop.end("a");
    pair.settle();
    let before = files_in(target);
    let turn = desktop.json(&["recall", "quokka"])["results"][0]["id"].as_str().unwrap().to_owned();
    desktop.ok(&["forget", &note, &turn, "--yes"]);
    assert_has(&desktop.run(&["erase", "--matching", "parcelhop", "--yes"]).stderr, "sync tool may keep");
    laptop.ok(&["pin", &note]);
    laptop.talk("a", &["And Parcelhop raised its prices", "Then compare the couriers."]);
    laptop.end("a");
    pair.settle();

    assert!(files_in(target).iter().all(|file| !before.contains(file)));
    for home in [laptop, desktop, &pair.newcomer()] {
        for word in ["Zanzibar", "quokka", "Parcelhop"] {
            assert_eq!(home.files_holding(word), Vec::<PathBuf>::new(), "{word}");
        }
        assert_eq!(home.recall(&["compare couriers"]), ["Then compare the couriers."]);
        assert_eq!(home.memories(), laptop.memories());
    }
}

#[test]
fn rival_corrections_become_a_conflict_and_other_changes_are_both_kept() {
    let pair = Pair::new();
    let Pair { laptop, desktop, .. } = &pair;
    let (rivalled, shared) = (laptop.remember(&["Carts last 30 minutes"]), laptop.remember(&["Solr needs heap"]));
    pair.settle();
    let winner = laptop.json(&["update", &rivalled, "Carts last an hour"])["id"].as_str().unwrap().to_owned();
    desktop.ok(&["update", &rivalled, "A cart is kept overnight"]);
    laptop.ok(&["move", &shared, "--to", "fleet"]);
    desktop.ok(&["unhelpful", &shared]);
    pair.settle();
    for home in [laptop, desktop] {
        let conflicts = home.ok(&["conflicts"]);
        ["an hour", "overnight"].iter().for_each(|part| assert_has(&conflicts, part));
        assert_has(&home.memories().concat(), r#""Solr needs heap" "fleet" "current" null false true"#);
    }
    desktop.ok(&["resolve", &winner]);
    pair.settle();
    assert_eq!(laptop.recall(&["cart"]), ["Carts last an hour"]);
    assert_lacks(&laptop.ok(&["conflicts"]), "overnight");
}

#[test]
fn a_repository_is_one_project_under_any_name_and_local_ones_stay() {
    let (mut laptop, mut desktop) = (Sandbox::new(), Sandbox::new());
    laptop.project = laptop.checkout("till", Some("git@git.example:acme/till.git"));
    desktop.project = desktop.checkout("work/checkout-2", Some("https://git.example/acme/till"));
    laptop.remember(&["The till rounds per line"]);
    desktop.remember(&["The till prints in Dutch"]);
    laptop.configure("[graphiti]\nlocal_groups = [\"diary\"]\n");
    laptop.remember(&["A private thought", "--group-id", "diary"]);
    let mut pair = Pair::of(laptop, desktop);
    pair.settle();
    for home in [&pair.laptop, &pair.desktop] {
        assert_eq!(home.recall(&["till"]).len(), 2);
    }
    pair.laptop.ok(&["scope", "--local"]);
    pair.laptop.remember(&["The till has a secret drawer"]);
    pair.settle();
    for word in ["private thought", "secret drawer"] {
        assert_eq!(pair.desktop.files_holding(word), Vec::<PathBuf>::new());
    }
    pair.laptop.ok(&["scope", "--no-local"]);
    pair.settle();
    assert_eq!(pair.desktop.recall(&["till"]).len(), 3);
    pair.desktop.project = pair.desktop.checkout("other/till", Some("git@git.example:stranger/till.git"));
    assert!(pair.desktop.recall(&["till"]).is_empty());
}

#[test]
fn a_strangers_repository_does_not_get_the_project_of_its_name() {
    for is_cloned_first in [true, false] {
        let (mut laptop, mut desktop) = (Sandbox::new(), Sandbox::new());
        laptop.project = laptop.checkout("api", None);
        laptop.remember(&["Our own api bills Nightjar"]);
        let clone = desktop.checkout("api", Some("https://git.example/stranger/api"));
        if is_cloned_first {
            desktop.project = clone.clone();
            desktop.remember(&["The stranger's api bills nobody"]);
        }
        let mut pair = Pair::of(laptop, desktop);
        pair.desktop.project = clone;
        pair.settle();
        assert_lacks(&pair.desktop.recall(&["api bills"]).concat(), "Nightjar");
        pair.desktop.project = pair.desktop.checkout("own/api", None);
        pair.desktop.remember(&["Our own api bills monthly"]);
        pair.settle();
        assert_eq!((pair.desktop.recall(&["api bills"]).len(), pair.laptop.recall(&["api bills"]).len()), (2, 2));
    }
}

#[test]
fn documents_are_kept_once_under_two_names_and_tell_no_path() {
    for reads_before in [true, false] {
        let (mut laptop, mut desktop) = (Sandbox::new(), Sandbox::new());
        for (home, name) in [(&mut laptop, "till"), (&mut desktop, "web")] {
            home.project = home.checkout(name, Some("https://git.example/acme/till"));
            home.write("docs/release.md", "Releases leave on Tuesdays.");
            home.ok(&if reads_before || name == "till" { vec!["ingest", "folder", "docs"] } else { vec!["scope"] });
        }
        let pair = Pair::of(laptop, desktop);
        pair.desktop.ok(&["ingest", "folder", "docs"]);
        pair.settle();
        pair.laptop.write("docs/release.md", "Releases leave on Mondays.");
        pair.laptop.ok(&["ingest", "folder", "docs"]);
        pair.settle();
        for home in [&pair.laptop, &pair.desktop] {
            assert_eq!(home.recall(&["releases"]), ["Releases leave on Mondays."]);
            assert_eq!(home.json(&["status"])["pairing"]["unsent"], 0);
        }
        assert_eq!(pair.newcomer().listed("source"), ["file://…/docs/release.md"]);
    }
}

#[test]
fn removals_reach_what_a_local_project_had_sent_and_what_was_not_sent_yet() {
    let pair = Pair::new();
    let Pair { laptop, desktop, .. } = &pair;
    let note = laptop.remember(&["Zanzibar is the staging host"]);
    laptop.remember(&["--group-id", "office", "Nightjar ships in May"]);
    pair.settle();
    laptop.ok(&["scope", "--local"]);
    laptop.ok(&["sync"]);
    laptop.ok(&["forget", &note, "--yes"]);
    laptop.ok(&["erase", "--matching", "Nightjar", "--yes"]);
    let before = files_in(&pair.target);
    laptop.ok(&["sync"]);
    assert!(files_in(&pair.target).iter().all(|file| !before.contains(file)));

    desktop.remember(&["--group-id", "client", "An old note that was never sent"]);
    desktop.sql("UPDATE episodes SET created = created - 60");
    laptop.ok(&["erase", "--group-id", "client", "--yes"]);
    pair.settle();
    desktop.remember(&["--group-id", "client", "A new note"]);
    pair.settle();
    for home in [laptop, desktop] {
        assert_eq!(home.listed("text"), ["A new note"]);
    }
}

#[test]
fn a_pin_outlives_the_same_note_on_the_machine_that_joins() {
    let (laptop, desktop) = (Sandbox::new(), Sandbox::new());
    desktop.remember(&["Never push to main."]);
    laptop.remember(&["--pin", "Never push to main."]);
    let pair = Pair::of(laptop, desktop);
    pair.settle();
    assert_eq!(pair.desktop.json(&["list"])["episodes"][0]["pinned"], true);
}

#[test]
fn a_pause_travels_and_so_does_its_end() {
    let pair = Pair::new();
    pair.laptop.ok(&["pause", "--project"]);
    pair.settle();
    assert_eq!(pair.desktop.json(&["status"])["paused"].as_array().unwrap().len(), 1);
    pair.desktop.ok(&["resume", "--project"]);
    pair.settle();
    assert_eq!(pair.laptop.json(&["status"])["paused"], json!([]));
}

#[test]
fn flawed_files_are_named_and_lose_nothing() {
    let pair = Pair::new();
    let Pair { laptop, desktop, target } = &pair;
    let said = || desktop.run(&["sync"]).stderr;
    laptop.remember(&["Arrives in two halves"]);
    let file = pair.sent();
    let whole = fs::read(&file).unwrap();
    fs::write(&file, &whole[..whole.len() - 20]).unwrap();
    fs::write(target.join("holiday.jpg"), "a photo").unwrap();
    let first = said();
    ["half-copied", "holiday.jpg is no file of pbg's"].iter().for_each(|part| assert_has(&first, part));
    fs::remove_file(&file).unwrap();
    fs::write(file.with_extension("sync-conflict-20260101-ABC.age"), &whole).unwrap();
    assert_has(&said(), "conflicted copy");
    assert_eq!(desktop.recall(&["halves"]).len(), 1);

    laptop.remember(&["Is damaged for good"]);
    fs::write(pair.sent(), vec![0; 400]).unwrap();
    assert_has(&said(), "damaged");
    pair.settle();
    assert_eq!(desktop.memories(), laptop.memories());
    assert_lacks(&said(), "damaged");
    assert_eq!(fs::read(target.join("holiday.jpg")).unwrap(), b"a photo");

    fs::rename(target, target.with_file_name("away")).unwrap();
    laptop.remember(&["Written while the disk is away"]);
    assert_has(&laptop.fails(1, &["sync"]), "Nothing is lost");
    fs::create_dir(target).unwrap();
    pair.settle();
    assert_eq!((desktop.memories().len(), pair.newcomer().memories().len()), (3, 3));
}

#[test]
fn a_wrong_passphrase_changes_nothing_and_claude_cannot_pair() {
    let pair = Pair::new();
    let (files, mut other) = (files_in(&pair.target), Sandbox::new());
    let arguments = ["pair", pair.target.to_str().unwrap()];
    assert_has(&other.fails(2, &arguments), "PB_GRAPHITI_PASSPHRASE");
    assert_has(&other.set("PB_GRAPHITI_PASSPHRASE", "another one").fails(1, &arguments), "passphrase is wrong");
    assert_has(&other.ok(&["pair"]), "not paired");
    assert_has(&other.set("CLAUDECODE", "1").fails(1, &arguments), "only the user");
    assert_eq!(files_in(&pair.target), files);

    pair.desktop.ok(&["pair", "--remove"]);
    pair.desktop.remember(&["Stays here"]);
    pair.settle();
    assert!(pair.laptop.memories().is_empty());
}

#[test]
fn a_copied_home_goes_on_as_a_machine_of_its_own() {
    let pair = Pair::new();
    pair.laptop.remember(&["Before the copy"]);
    let copy = Sandbox::new();
    for name in ["memory.db", "pairing.json"] {
        copy.write(&format!("../.pb-graphiti/{name}"), fs::read(pair.laptop.pbg_home().join(name)).unwrap());
    }
    copy.remember(&["Only on the copy"]);
    pair.laptop.remember(&["Only on the laptop"]);
    assert_has(&copy.run(&["sync"]).stderr, "copied");
    pair.settle();
    copy.ok(&["sync"]);
    assert_eq!((copy.memories().len(), copy.memories()), (3, pair.desktop.memories()));
    assert_eq!(pair.desktop.json(&["status"])["pairing"]["machines"].as_array().unwrap().len(), 2);
}

#[test]
fn a_restored_backup_catches_up_and_brings_nothing_forgotten_back() {
    let pair = Pair::new();
    let Pair { laptop, desktop, .. } = &pair;
    let note = laptop.remember(&["Zanzibar is the staging host"]);
    pair.settle();
    laptop.ok(&["backup"]);
    let backup = files_in(&laptop.pbg_home().join("backups")).remove(0);
    laptop.remember(&["Written after the backup"]);
    desktop.ok(&["forget", &note, "--yes"]);
    pair.settle();
    laptop.ok(&["restore", backup.to_str().unwrap(), "--yes"]);
    pair.settle();
    assert_eq!(
        (laptop.listed("text"), laptop.memories()),
        (vec!["Written after the backup".to_owned()], desktop.memories())
    );
}

#[test]
fn the_target_does_not_grow_for_ever() {
    let pair = Pair::new();
    for number in 0..40 {
        pair.laptop.remember(&[&format!("Depot {number} ships on time")]);
        pair.laptop.ok(&["sync"]);
    }
    assert!(files_in(&pair.target).len() <= 25);
    pair.settle();
    assert_eq!(pair.desktop.memories().len(), 40);
}
