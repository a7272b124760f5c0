//! Any sequence of changes leaves the store as a small model of it says, and the same after an export and an import.

use fastrand::Rng;

use crate::sandbox::{Sandbox, texts};
use crate::transfer::exported;

const GROUPS: [&str; 2] = ["shop", "office"];
const STEPS: usize = 30;

/// Any two of these are as alike as a rule and its reversal.
const OPENINGS: [&str; 6] = ["Send", "Stop sending", "Always send", "Never send", "Do send", "Try to send"];
const ENDINGS: [&str; 5] =
    ["through Mailgun", "out through Mailgun", "in through Mailgun", "to Mailgun", "for Mailgun"];

#[derive(Clone, Debug)]
struct Note {
    id: String,
    text: String,
    group: &'static str,
    /// `current`, `expired` or `archived`, for as long as nothing replaces it.
    own_state: &'static str,
    replaced_by: Option<String>,
    is_muted: bool,
}

#[derive(Default)]
struct Model(Vec<Note>);

impl Model {
    fn add(&mut self, id: String, text: String, group: &'static str) {
        self.0.push(Note { id, text, group, own_state: "current", replaced_by: None, is_muted: false });
    }

    /// What it had replaced is taken over by what had replaced it, or else holds again.
    fn forget(&mut self, at: usize) {
        let gone = self.0.remove(at);
        for note in self.0.iter_mut().filter(|note| note.replaced_by.as_ref() == Some(&gone.id)) {
            note.replaced_by.clone_from(&gone.replaced_by);
        }
    }

    fn rows(&self) -> Vec<String> {
        let row = |note: &Note| {
            let state = if note.replaced_by.is_some() { "superseded" } else { note.own_state };
            format!("{} {} {state} {} {}", note.id, note.group, note.is_muted, note.text)
        };
        sorted(self.0.iter().map(row))
    }
}

fn sorted(rows: impl Iterator<Item = String>) -> Vec<String> {
    let mut rows: Vec<_> = rows.collect();
    rows.sort();
    rows
}

fn stored_rows(sandbox: &Sandbox) -> Vec<String> {
    let listed = sandbox.json(&["list", "--all-groups", "--limit", "0"]);
    let row = |note: &serde_json::Value| {
        let [id, group, state, text] = ["id", "group_id", "state", "text"].map(|field| note[field].as_str().unwrap());
        format!("{id} {group} {state} {} {text}", note["unhelpful"])
    };
    sorted(listed["episodes"].as_array().unwrap().iter().map(row))
}

/// Makes one change in both, and says which.
fn step(sandbox: &Sandbox, model: &mut Model, rng: &mut Rng, new_text: String) -> String {
    let group = GROUPS[rng.usize(..GROUPS.len())];
    if model.0.len() < 3 || rng.usize(..6) == 0 {
        model.add(sandbox.remember(&[&new_text, "--group-id", group]), new_text, group);
        return "remember".into();
    }
    let at = rng.usize(..model.0.len());
    let note = model.0[at].clone();
    let is_latest = note.replaced_by.is_none();
    let holds = is_latest && note.own_state == "current";
    let run = |args: &[&str]| {
        sandbox.ok(args);
        args.join(" ")
    };
    match rng.usize(..9) {
        0..=2 if holds => {
            let id = sandbox.json(&["update", &note.id, &new_text])["id"].as_str().unwrap().to_owned();
            model.0[at].replaced_by = Some(id.clone());
            model.add(id, new_text, note.group);
            format!("update {}", note.id)
        }
        3 if holds => run(&["remember", &note.text, "--group-id", note.group]),
        4 | 5 if holds => {
            let (command, state) = if rng.bool() { ("expire", "expired") } else { ("archive", "archived") };
            model.0[at].own_state = state;
            run(&[command, &note.id])
        }
        6 if is_latest => {
            model.0[at].group = group;
            run(&["move", &note.id, "--to", group])
        }
        0..=5 if is_latest => {
            model.0[at].own_state = "current";
            run(&["restore", &note.id])
        }
        7 => {
            model.0[at].is_muted = !note.is_muted;
            run(&[&["unhelpful", &note.id][..], if note.is_muted { &["--undo"][..] } else { &[] }].concat())
        }
        _ => {
            model.forget(at);
            run(&["forget", &note.id, "--yes"])
        }
    }
}

#[test]
fn the_store_follows_the_model_and_survives_a_round_trip() {
    for seed in 0..4 {
        let (sandbox, mut model, mut rng) = (Sandbox::new(), Model::default(), Rng::with_seed(seed));
        let mut unused: Vec<_> = OPENINGS
            .iter()
            .flat_map(|opening| ENDINGS.map(|ending| format!("{opening} order invoices {ending}.")))
            .collect();
        rng.shuffle(&mut unused);
        let mut steps = Vec::new();
        for text in unused.into_iter().take(STEPS) {
            steps.push(step(&sandbox, &mut model, &mut rng, text));
            assert_eq!(stored_rows(&sandbox), model.rows(), "seed {seed}: {steps:#?}");
        }
        sandbox.ok(&["curate", "--all-groups"]);
        let holding = model.0.iter().filter(|note| note.replaced_by.is_none() && note.own_state == "current");
        let found = sandbox.json(&["recall", "Mailgun", "--all-groups", "--limit", "0"]);
        assert_eq!(sorted(texts(&found["results"], "id").into_iter()), sorted(holding.map(|note| note.id.clone())));

        let copy = Sandbox::new();
        assert_eq!(copy.feed(&["import", "-"], sandbox.ok(&["export"])).code, 0);
        assert_eq!(stored_rows(&copy), model.rows(), "seed {seed}");
        assert_eq!(exported(&copy), exported(&sandbox));
        sandbox.ok(&["verify"]);
    }
}
