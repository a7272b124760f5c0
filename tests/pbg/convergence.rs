//! Three paired machines make random changes, are killed and hear of each other late. In the end they agree.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use fastrand::Rng;

use crate::pairing::files_in;
use crate::sandbox::Sandbox;

const STEPS: usize = 60;

struct Simulation {
    rng: Rng,
    machines: Vec<Sandbox>,
    /// Each machine's copy of the synced folder. There are none with git.
    folders: Vec<PathBuf>,
    /// What the sync tool's server holds, and the names that it has seen deleted.
    cloud: BTreeMap<String, Vec<u8>>,
    deleted: BTreeSet<String>,
    /// The names that the sync tool has put in each folder, or taken from it.
    known: [BTreeSet<String>; 3],
    /// Every text has a word of its own. These were written, and these must be gone.
    words: Vec<String>,
    removed: BTreeSet<String>,
    steps: Vec<String>,
}

impl Simulation {
    fn new(seed: u64, machines: Vec<Sandbox>, folders: Vec<PathBuf>) -> Self {
        Self {
            rng: Rng::with_seed(seed),
            machines,
            folders,
            cloud: BTreeMap::new(),
            deleted: BTreeSet::new(),
            known: Default::default(),
            words: Vec::new(),
            removed: BTreeSet::new(),
            steps: vec![format!("seed {seed}")],
        }
    }

    /// Does the sync tool's work for one folder. Unless it is `thorough`, files are late or half there.
    fn carry(&mut self, machine: usize, thorough: bool) {
        let Some(folder) = self.folders.get(machine) else { return };
        let here: BTreeSet<_> =
            files_in(folder).iter().map(|file| file.file_name().unwrap().to_str().unwrap().to_owned()).collect();
        self.deleted.extend(self.known[machine].difference(&here).cloned());
        for name in here.iter().filter(|name| !name.starts_with('.')) {
            if !self.cloud.contains_key(name) && (thorough || self.rng.bool()) {
                self.cloud.insert(name.clone(), fs::read(folder.join(name)).unwrap());
            }
        }
        for (name, content) in &self.cloud {
            let luck = if thorough { 0 } else { self.rng.usize(..4) };
            match (self.deleted.contains(name), luck) {
                (true, 0 | 1) => drop(fs::remove_file(folder.join(name))),
                (false, 0 | 1) if fs::read(folder.join(name)).ok().as_ref() != Some(content) => {
                    fs::write(folder.join(name), content).unwrap()
                }
                (false, 2) if !here.contains(name) => {
                    fs::write(folder.join(name), &content[..content.len() / 2]).unwrap()
                }
                _ => {}
            }
            if folder.join(name).exists() {
                self.known[machine].insert(name.clone());
            }
        }
    }

    fn new_text(&mut self) -> String {
        let word = format!("w{}q", (0..8).map(|_| self.rng.lowercase()).collect::<String>());
        self.words.push(word.clone());
        format!("The depot {word} ships on time.")
    }

    fn step(&mut self) {
        let (at, text) = (self.rng.usize(..3), self.new_text());
        let machine = &self.machines[at];
        let mut found =
            machine.json(&["recall", "depot", "--all-groups", "--limit", "0"])["results"].as_array().unwrap().clone();
        found.sort_by_key(|one| one["text"].to_string());
        let choice = if found.len() < 3 { self.rng.usize(..3) } else { self.rng.usize(..16) };
        let chosen = self.rng.choice(&found);
        let id = chosen.map_or("", |one| one["id"].as_str().unwrap());
        let word = chosen
            .and_then(|one| self.words.iter().find(|word| one["text"].as_str().unwrap().contains(*word)))
            .cloned()
            .unwrap_or_default();
        let is_turn = id.contains('.');
        let arguments = match choice {
            0 | 1 => vec!["remember", &text],
            2 => {
                let session = format!("talk-{at}-{}", self.rng.usize(..2));
                machine.talk(&session, &[&text, "Noted."]);
                machine.hook("session-end", &session, serde_json::json!({}));
                vec!["sync"]
            }
            3 | 4 if !is_turn => vec!["update", id, &text],
            5 if !is_turn => vec![["archive", "expire", "pin", "unpin"][self.rng.usize(..4)], id],
            6 if !is_turn => vec!["move", id, "--to", ["shop", "office"][self.rng.usize(..2)]],
            7 => vec!["unhelpful", id],
            8 => vec!["forget", id, "--yes"],
            9 if !word.is_empty() => vec!["erase", "--matching", &word, "--yes"],
            10 => {
                let mut child = machine.command(&["sync"]).spawn().unwrap();
                std::thread::sleep(Duration::from_millis(self.rng.u64(5..120)));
                let _ = (child.kill(), child.wait());
                vec!["status"]
            }
            _ => vec!["sync"],
        };
        let ran = machine.run(&arguments);
        self.steps.push(format!("{at}: {} ({word}, {choice}): {} {}", arguments.join(" "), ran.code, ran.stderr));
        assert!(ran.code == 0 || ["pin", "unpin", "move", "unhelpful"].contains(&arguments[0]), "{:#?}", self.steps);
        if choice != 2 && !arguments.contains(&text.as_str()) {
            self.words.pop();
        }
        if ["forget", "erase"].contains(&arguments[0]) {
            self.removed.insert(word.clone());
        }
        self.carry(at, false);
    }

    fn run(mut self) {
        (0..STEPS).for_each(|_| self.step());
        for at in (0..3).cycle().take(12) {
            self.carry(at, true);
            self.machines[at].ok(&["sync"]);
            self.carry(at, true);
        }
        // What ended by a fast clock has not ended yet by a slow one.
        for machine in &mut self.machines {
            machine.set("FAKETIME", "+4d");
        }
        for machine in &self.machines {
            assert_eq!(machine.memories(), self.machines[0].memories(), "{:#?}", self.steps);
            assert_eq!(machine.json(&["status"])["pairing"]["unsent"], 0, "{:#?}", self.steps);
            let all = machine.ok(&["export"]);
            for word in &self.words {
                if self.removed.contains(word) {
                    assert_eq!(machine.files_holding(word), Vec::<PathBuf>::new(), "{word}: {:#?}", self.steps);
                } else {
                    assert!(all.contains(word), "{word} is lost: {:#?}", self.steps);
                }
            }
            machine.ok(&["verify"]);
        }
    }
}

/// `PBG_SEEDS=50` tries more.
fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("PBG_SEEDS").map_or(usual, |seeds| seeds.parse().unwrap())
}

#[test]
fn three_machines_agree_through_a_folder() {
    for seed in seeds(2) {
        let mut machines: Vec<_> = (0..3).map(|_| Sandbox::new()).collect();
        let folders: Vec<_> = machines.iter().map(|machine| machine.home.join("synced")).collect();
        machines.iter_mut().zip(&folders).for_each(|(machine, folder)| machine.pair(folder));
        Simulation::new(seed, machines, folders).run();
    }
}

#[test]
#[ignore = "second tier: it needs git and libfaketime"]
fn three_machines_with_wrong_clocks_agree_through_git() {
    for seed in seeds(3) {
        let mut machines: Vec<_> = (0..3).map(|_| Sandbox::new()).collect();
        let remote = machines[0].home.join("memory.git");
        let git = |arguments: &[&str]| {
            let done = std::process::Command::new("git")
                .env_clear()
                .env("PATH", "/usr/bin:/bin")
                .arg("--git-dir")
                .arg(&remote)
                .args(arguments)
                .output()
                .unwrap();
            assert!(done.status.success());
            String::from_utf8(done.stdout).unwrap()
        };
        git(&["init", "--bare"]);
        let faketime = std::env::var("PBG_FAKETIME").expect("PBG_FAKETIME is the path of libfaketime");
        assert!(fs::exists(&faketime).unwrap());
        for (machine, clock) in machines.iter_mut().zip(["+0", "+3d", "+20m"]) {
            machine.set("PATH", "/usr/bin:/bin").set("LD_PRELOAD", &faketime).set("FAKETIME", clock).pair(&remote);
        }
        Simulation::new(100 + seed, machines, Vec::new()).run();
    }
}
