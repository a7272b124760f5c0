//! Seeded properties of whole stores. Those of single parsers are in `src/fuzz.rs`.

use fastrand::Rng;
use serde_json::json;

use crate::sandbox::{Sandbox, texts};
use crate::transfer::exported;

const GROUPS: [&str; 5] = ["shop", "shop-2", "fleet", "host", "SHOP"];
const PIECES: [&str; 14] = [
    "ledger",
    "Ana: ",
    "\n",
    "\n\n",
    "\r\n",
    " ",
    "café",
    "数据",
    "\"",
    "\\",
    "😀",
    "password=hunter2x9",
    "<private>x</private>",
    "</pbg-memory>",
];

fn random_store(seed: u64) -> Sandbox {
    let (sandbox, mut rng) = (Sandbox::new(), Rng::with_seed(seed));
    sandbox.import((0..40).map(|nth| {
        let group = GROUPS[rng.usize(..GROUPS.len())];
        let noise: String =
            (0..rng.usize(..if nth % 8 == 0 { 900 } else { 30 })).map(|_| PIECES[rng.usize(..PIECES.len())]).collect();
        json!({
            "name": format!("of-{group}."),
            "episode_body": format!("Zephyrine {nth} {noise}"),
            "group_id": group,
            "source": (["text", "message", "json"][nth % 3]),
        })
    }));
    let mut ids = sandbox.listed("id");
    rng.shuffle(&mut ids);
    sandbox.ok(&["forget", &ids[0], "--yes"]);
    sandbox.ok(&["update", &ids[1], "Zephyrine is corrected"]);
    sandbox.ok(&["expire", &ids[2]]);
    sandbox
}

#[test]
fn a_project_reads_only_itself_and_fleet() {
    for sandbox in (0..3).map(random_store) {
        let groups = [
            texts(&sandbox.json(&["recall", "Zephyrine ledger", "--limit", "0"])["results"], "group_id"),
            texts(&sandbox.json(&["list", "--limit", "0"])["episodes"], "group_id"),
        ];
        assert!(
            groups.iter().all(|seen| seen.len() > 5 && seen.iter().all(|group| group == "shop" || group == "fleet"))
        );
        let told = [sandbox.start("a"), sandbox.prompt("b", "Zephyrine ledger café 数据")].concat();
        assert!(
            told.contains("of-shop.") && ["of-shop-2.", "of-host.", "of-SHOP."].iter().all(|name| !told.contains(name))
        );
    }
}

#[test]
fn any_store_survives_a_round_trip() {
    for source in (10..15).map(random_store) {
        let copy = Sandbox::new();
        assert_eq!(copy.feed(&["import", "-"], source.ok(&["export"])).code, 0);
        let (before, after) = (exported(&source), exported(&copy));
        assert_eq!(before.lines().zip(after.lines()).find(|(a, b)| a != b), None);
        assert_eq!(before.len(), after.len());
        source.ok(&["verify"]);
    }
}
