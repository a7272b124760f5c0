//! Folders that are gone, and the projects that they belong to.

use std::collections::BTreeSet;

use crate::sandbox::{Sandbox, assert_has, assert_lacks};

const TAX: [&str; 3] = ["billing/tax_rules.py", "billing/rounding.py", "billing/invoice_lines.py"];

const CLINIC: [&str; 3] = ["wards/beds.py", "wards/rota.py", "wards/charts.py"];

impl Sandbox {
    /// A conversation in a folder below the home, which need not exist.
    pub fn worked_in(&mut self, folder: &str, branch: &str, files: &[&str], reply: &str) {
        let here = std::mem::replace(&mut self.project, self.home.join(folder));
        let session = format!("{folder}-{branch}").replace('/', "-");
        let mut chat = self.chat(&session, branch);
        chat.prompt(&format!("Please mend the rounding of francs in {session}."));
        for file in files {
            chat.edit(file);
        }
        chat.reply(reply);
        self.project = here;
    }

    pub fn projects(&self) -> Vec<String> {
        BTreeSet::from_iter(self.listed("group_id")).into_iter().collect()
    }

    fn ingest_sessions(&self) -> String {
        let ran = self.run(&["ingest", "sessions", "--settle-minutes", "0"]);
        assert_eq!(ran.code, 0, "{}", ran.stderr);
        ran.stderr
    }
}

#[test]
fn worktrees_make_one_project_even_without_a_checkout() {
    let mut sandbox = Sandbox::new();
    for name in ["oslo", "lima", "kyiv"] {
        sandbox.worked_in(&format!("tool/workspaces/ledger/{name}"), &format!("ana/{name}"), &TAX, "Done.");
        sandbox.worked_in(&format!("tool/workspaces/clinic/{name}"), &format!("ana/{name}"), &CLINIC, "Done.");
    }
    sandbox.worked_in("tool/workspaces/ledger/riga", "ana/riga", &[], "It only needs a restart.");
    let plan = sandbox.json(&["ingest", "sessions", "--settle-minutes", "0", "--dry-run"]);
    assert_eq!(plan["plan"].as_array().unwrap().iter().filter(|one| one["group_id"] == "ledger").count(), 4);
    assert_lacks(&sandbox.ingest_sessions(), "Left apart");
    assert_eq!(sandbox.projects(), ["clinic", "ledger"]);
    sandbox.worked_in("tool/workspaces/ledger/bern", "ana/bern", &TAX[..1], "Done.");
    sandbox.ingest_sessions();
    assert_eq!(sandbox.projects(), ["clinic", "ledger"]);
}

#[test]
fn an_old_folder_joins_by_its_history_and_its_projects_pause_holds() {
    let mut sandbox = Sandbox::new();
    sandbox.worked_in("shop", "main", &TAX, "Reverted 7f3c9e1.");
    sandbox.worked_in("old/webshop", "main", &TAX, "Committed as 7f3c9e1.");
    sandbox.ingest_sessions();
    assert_eq!(sandbox.listed("group_id"), ["shop", "shop"]);
    sandbox.ok(&["pause", "--project"]);
    sandbox.sql("UPDATE pauses SET began = 0");
    sandbox.worked_in("tool/workspaces/shop/oslo", "ana/oslo", &TAX, "Done.");
    sandbox.ingest_sessions();
    assert_eq!(sandbox.listed("group_id"), ["shop", "shop"]);
}

#[test]
fn clients_that_look_alike_stay_apart_until_the_user_joins_them() {
    let mut sandbox = Sandbox::new();
    for client in ["acme", "globex"] {
        sandbox.worked_in(&format!("clients/{client}/site"), "chore/upgrade-to-php-8", &TAX, "Done.");
        sandbox.worked_in(&format!("workspaces/clients/{client}"), "main", &CLINIC, "Done.");
    }
    assert_has(&sandbox.ingest_sessions(), "may be part of site");
    assert_eq!(sandbox.json(&["join", "--yes"])["moved"], 0);
    let projects = sandbox.projects();
    assert_eq!(projects.len(), 4);
    assert_has(&sandbox.ok(&["doctor"]), "`pbg join` asks");
    assert_has(&sandbox.fails(2, &["join", "nowhere", "--to", "site"]), "no group nowhere");
    assert_has(&sandbox.fails(1, &["join", "site", "--to", "fleet", "--yes"]), "no project");
    sandbox.ok(&["join", &projects[3], "--to", "site", "--yes"]);
    assert_eq!(sandbox.projects(), ["acme", "globex", "site"]);
}

#[test]
fn a_worktree_that_fits_two_projects_joins_neither() {
    let mut sandbox = Sandbox::new();
    for folder in ["acme/site", "globex/site"] {
        sandbox.checkout(folder, None);
        sandbox.worked_in(folder, "main", &TAX, "Done.");
    }
    sandbox.worked_in("tool/workspaces/site/oslo", "ana/oslo", &TAX, "Done.");
    assert_has(&sandbox.ingest_sessions(), "Left apart");
    assert_eq!(sandbox.projects().len(), 3);
}

#[test]
fn neighbours_with_nothing_in_common_get_an_id_each() {
    let mut sandbox = Sandbox::new();
    sandbox.worked_in("workspaces/clients/acme", "ana/tax", &TAX, "Done.");
    sandbox.worked_in("workspaces/clients/globex", "ana/beds", &CLINIC, "Done.");
    assert_has(&sandbox.ingest_sessions(), "Left apart");
    assert_eq!(sandbox.projects().len(), 2);
    sandbox.configure("[tools]\nconfined = true\n");
    for command in ["join", "pack"] {
        assert_has(&sandbox.set("CLAUDECODE", "1").fails(1, &[command]), "only the user");
    }
}

#[test]
fn doctor_finds_the_orphans_of_an_earlier_import_and_join_merges_them() {
    let mut sandbox = Sandbox::new();
    sandbox.worked_in("shop", "main", &TAX, "Done.");
    sandbox.ingest_sessions();
    for name in ["oslo", "lima"] {
        let folder = format!("tool/workspaces/shop/{name}");
        sandbox.worked_in(&folder, name, &TAX, "Done.");
        sandbox.ok(&["ingest", "sessions", "--settle-minutes", "0", "--group-id", name]);
        sandbox.sql(&format!("INSERT INTO gone_names VALUES ('{name}', '{}')", sandbox.home.join(folder).display()));
    }
    std::fs::remove_dir_all(sandbox.home.join(".claude")).unwrap();
    assert_has(&sandbox.ok(&["doctor"]), "shop is split over 2 groups");
    sandbox.ok(&["join", "--dry-run"]);
    sandbox.fails(1, &["join"]);
    assert_eq!(sandbox.projects(), ["lima", "oslo", "shop"]);
    assert_eq!(sandbox.json(&["join", "--yes"])["moved"], 2);
    assert_eq!(sandbox.projects(), ["shop"]);
    assert_lacks(&sandbox.ok(&["doctor"]), "pbg join");
    sandbox.ok(&["verify"]);
}

#[test]
fn a_folder_without_git_takes_an_id_that_its_subfolders_follow() {
    let mut sandbox = Sandbox::new();
    let (below, own) = (sandbox.write("../thesis/figures/a", ""), sandbox.checkout("thesis/plots", None));
    sandbox.project = sandbox.home.join("thesis");
    assert_eq!(sandbox.ok(&["scope", "--set", "phd"]), "phd\n");
    sandbox.remember(&["The ParcelHop survey closes in December."]);
    for (folder, id) in [(sandbox.home.clone(), "host\n"), (own, "plots\n"), (below.with_file_name(""), "phd\n")] {
        sandbox.project = folder;
        assert_eq!(sandbox.ok(&["scope"]), id);
    }
    assert_has(&sandbox.prompt("a", "When does the ParcelHop survey close?"), "December");
    assert_eq!(sandbox.ok(&["scope", "--reset"]), "host\n");
}
