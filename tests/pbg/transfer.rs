//! Export, import and snapshots.

use std::fs;

use serde_json::json;

use crate::history::project_history;
use crate::sandbox::{Sandbox, assert_has, assert_lacks, counts, lines, texts};

/// An export without the project ids, which every home adds its own to.
pub fn exported(sandbox: &Sandbox) -> String {
    sandbox
        .ok(&["export"])
        .lines()
        .filter(|line| !line.starts_with("{\"record\":\"claim\""))
        .map(|line| format!("{line}\n"))
        .collect()
}

#[test]
fn an_export_restores_exactly_and_a_second_import_changes_nothing() {
    let source = project_history();
    source.ok(&["profile", "skills", "Writes Rust"]);
    source.import([json!({"name": "doomed", "episode_body": "Solr is going away"})]);
    source.ok(&["forget", "--yes", &texts(&source.json(&["recall", "Solr"])["results"], "id")[0]]);
    source.ok(&["erase", "--matching", "Gwendolyn", "--yes"]);
    source.start("later");
    source.ok(&["snapshot", "create", "before-launch"]);
    let (copy, export, episodes) = (Sandbox::new(), source.ok(&["export"]), source.status("episodes"));
    copy.write("all.jsonl", &export);
    assert_eq!(counts(&copy.json(&["import", "all.jsonl"])), [episodes, 0, 0, 0, 0]);
    assert_eq!(exported(&copy), exported(&source));
    assert_eq!(counts(&copy.json(&["import", "all.jsonl"])), [0, 0, episodes, 0, 0]);
    assert_eq!(exported(&copy), exported(&source));
    assert_eq!(copy.recall(&["storefront deploys"]), source.recall(&["storefront deploys"]));
    assert_eq!(
        counts(&copy.import([
            json!({"name": "doomed", "episode_body": "Solr is going away"}),
            json!({"episode_body": "Ask Gwendolyn"})
        ])),
        [0, 0, 0, 2, 0]
    );
    copy.ok(&["verify"]);
}

#[test]
fn every_format_that_is_written_is_read() {
    let mut source = project_history();
    source.ok(&["profile", "skills", "Writes <Rust> & \"SQL\""]);
    source.set("PB_GRAPHITI_PASSPHRASE", "correct horse");
    for (flags, query) in [
        (&["-o", "all.jsonl.gz"][..], "bills monthly"),
        (&["-o", "all.age", "--gzip", "--encrypt"], "bills monthly"),
        (&["-o", "vault", "--format", "markdown"], "bills monthly"),
        (&["-o", "graph.xml", "--format", "graphml"], "Label Outage"),
        (&["-o", "me.jsonl", "--format", "profile"], "Rust"),
    ] {
        source.ok(&[&["export"], flags].concat());
        let (mut copy, path) = (Sandbox::new(), source.project.join(flags[1]));
        let import = ["import", path.to_str().unwrap()];
        copy.set("PB_GRAPHITI_PASSPHRASE", "correct horse").ok(&import);
        assert_eq!(copy.recall(&[query])[0], source.recall(&[query])[0], "{flags:?}");
        for home in [&copy, &source] {
            assert_eq!(counts(&home.json(&import))[..2], [0, 0], "{flags:?}");
        }
    }
    assert_has(&source.set("PB_GRAPHITI_PASSPHRASE", "wrong").fails(1, &["import", "all.age"]), "check the passphrase");
    let copy = Sandbox::new();
    assert_eq!(copy.feed(&["import", "-"], source.ok(&["export", "--format", "events"])).code, 0);
    assert_eq!(copy.json(&["events", "-n", "0"]), source.json(&["events", "-n", "0"]));
}

#[test]
fn an_export_of_one_group_holds_no_other_and_lends_claude_no_trust() {
    let (source, mut copy) = (Sandbox::new(), Sandbox::new());
    source.remember(&["Ours"]);
    source.remember(&["Theirs", "--group-id", "other"]);
    let export = source.ok(&["export", "--group-id", "shop"]);
    ["Theirs", "other"].iter().for_each(|word| assert_lacks(&export, word));
    copy.configure("[tools]\nconfined = false");
    copy.set("CLAUDECODE", "1").feed(&["import", "-"], export);
    assert_eq!(copy.listed("trust"), ["agent"]);
}

#[test]
fn a_bad_line_is_named_and_the_rest_is_kept() {
    let sandbox = Sandbox::new();
    sandbox.write("a.jsonl", "\u{feff}{\"name\":\"cut\r\n\r\n{\"episode_body\":\"kept\"}\r\n{\"name\":\"x\"}\r\n{\"episode_body\":\"x\",\"reference_time\":\"soon\"}\r\n{\"record\":\"header\",\"format\":9}");
    let report = sandbox.partly(&["import", "a.jsonl"]);
    assert_eq!(counts(&report), [1, 0, 0, 0, 4]);
    let places: Vec<_> =
        report["failures"].as_array().unwrap().iter().map(|failure| &failure.as_str().unwrap()[..6]).collect();
    assert_eq!(places, ["line 1", "line 4", "line 5", "line 6"]);
}

#[test]
fn other_tools_graphs_are_read() {
    let ana = json!({
        "type": "entity",
        "name": "Ana Ruiz",
        "entityType": "person",
        "observations": ["Prefers tabs", "Speaks Basque"],
    });
    let works = json!({"type": "relation", "from": "Ana Ruiz", "to": "Parcelhop", "relationType": "works_at"});
    let core = json!({"entities": [ana], "relations": [works]});
    for content in [format!("{core:#}"), core.to_string(), lines([ana, works])] {
        let sandbox = Sandbox::new();
        sandbox.write("graph.json", content);
        assert_eq!(counts(&sandbox.json(&["import", "graph.json"])), [3, 0, 0, 0, 0]);
        let before = exported(&sandbox);
        assert_eq!(counts(&sandbox.json(&["import", "graph.json"])), [0, 0, 3, 0, 0]);
        assert_eq!(exported(&sandbox), before);
        assert_eq!(sandbox.json(&["graph", "Parcelhop"])["edges"][0]["relation"], "WORKS_AT");
        assert_eq!(sandbox.json(&["entity", "Ana Ruiz"])["type"], "Person");
    }
}

#[test]
fn claude_codes_memory_folders_go_each_into_its_project() {
    let mut sandbox = Sandbox::new();
    sandbox.talk("a", &["hello"]);
    sandbox.write("../.claude/projects/-shop/memory/MEMORY.md", "# Index\n- [Tabs](tabs.md) — indentation\n");
    let note = sandbox
        .write("../.claude/projects/-shop/memory/tabs.md", "---\nname: Indentation\ntype: feedback\n---\nUse tabs.\n");
    sandbox.project = sandbox.home.clone();
    assert_eq!(counts(&sandbox.json(&["import", ".claude/projects"])), [1, 0, 0, 0, 0]);
    assert_eq!((sandbox.listed("name"), sandbox.listed("group_id")), (vec!["Indentation".into()], vec!["shop".into()]));
    fs::write(note, "Use spaces.").unwrap();
    assert_eq!(counts(&sandbox.json(&["import", ".claude/projects"])), [0, 1, 0, 0, 0]);
}

#[test]
fn a_snapshot_keeps_the_working_context_of_its_moment() {
    let sandbox = Sandbox::new();
    let old = sandbox.remember(&["The basket is half ported"]);
    sandbox.ok(&["snapshot", "create", "friday", "--note", "Next: coupons"]);
    sandbox.ok(&["update", &old, "The basket is ported"]);
    assert_has(&sandbox.fails(1, &["snapshot", "create", "friday"]), "already");
    assert_eq!(texts(&sandbox.json(&["snapshot", "list"])["snapshots"], "name"), ["friday"]);
    let loaded = sandbox.ok(&["snapshot", "load", "friday"]);
    ["Next: coupons", "half ported", "[superseded]"].iter().for_each(|part| assert_has(&loaded, part));
}

#[test]
fn a_memory_index_keeps_its_own_words_and_tool_output_stays_out() {
    let sandbox = Sandbox::new();
    let own = "## Never\n- Migrate on Friday\n- Deploy without the VPN, see [deploy](deploy.md)\n```\n# staging\n```";
    sandbox.write(
        "projects/-shop/memory/MEMORY.md",
        format!("## Notes\n- [Tabs](tabs.md) — indentation\n\n{own}\n## Later\n"),
    );
    sandbox.write(
        "projects/-shop/memory/tabs.md",
        "---\ndescription: >-\n  How to\n  indent\nname: Tabs\n---\nUse tabs.\n",
    );
    sandbox.write("projects/-shop/s1/tool-results/page.md", "A fetched page");
    sandbox.ok(&["import", "projects"]);
    let mut stored = sandbox.recall(&["Friday tabs fetched"]);
    stored.sort();
    assert_eq!(stored, [own, "How to indent\n\nUse tabs."]);
}

#[test]
fn one_observation_of_two_entities_is_two_memories() {
    let sandbox = Sandbox::new();
    let entity =
        |name| json!({"type": "entity", "name": name, "observations": ["Must never restart in business hours"]});
    sandbox.import([entity("Billing"), entity("Cart")]);
    sandbox.ok(&["curate"]);
    assert_eq!(sandbox.recall(&["restart"]).len(), 2);
    assert_eq!(sandbox.json(&["conflicts"])["conflicts"], json!([]));
    sandbox.ok(&["forget", "--yes", &sandbox.listed("id")[0]]);
    assert_eq!(counts(&sandbox.import([entity("Ledger")]))[0], 1);
}

#[test]
fn a_vault_keeps_documents_and_importance_and_an_edited_page_is_reported() {
    let (source, copy) = (Sandbox::new(), Sandbox::new());
    let docs = source.write("../docs/tax.md", "Tax is rounded per line.").parent().unwrap().display().to_string();
    source.ok(&["ingest", "folder", &docs]);
    source.remember(&["Invoices are kept for ten years", "--importance", "9"]);
    let vault = source.project.join("vault");
    source.ok(&["export", "--format", "markdown", "-o", "vault"]);
    copy.ok(&["import", vault.to_str().unwrap()]);
    assert_has(&copy.ok(&["export"]), "\"importance\":9");
    assert_eq!(counts(&copy.json(&["ingest", "folder", &docs])), [0, 0, 1, 0, 0]);
    let page = fs::read_dir(vault.join("shop/manual")).unwrap().next().unwrap().unwrap().path();
    fs::write(&page, fs::read_to_string(&page).unwrap() + "Or eleven.").unwrap();
    assert_has(&source.ok(&["import", "vault"]), "pbg update");
}

#[test]
fn an_export_that_is_cut_short_or_of_an_unknown_group_says_so() {
    let (source, copy) = (Sandbox::new(), Sandbox::new());
    source.remember(&["Invoices are kept for ten years"]);
    copy.write("part.jsonl", source.ok(&["export"]).split_inclusive('\n').take(2).collect::<String>());
    assert_has(&copy.partly(&["import", "part.jsonl"]).to_string(), "cut short");
    assert_eq!(copy.status("episodes"), 1);
    assert_has(&source.run(&["export", "--group-id", "shpo"]).stderr, "shpo holds nothing");
}
