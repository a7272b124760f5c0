//! Searching by hand.

use serde_json::json;

use crate::sandbox::{Sandbox, assert_has};
use crate::standin::StandIn;

fn holding(notes: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.import(notes.iter().map(|note| json!({"episode_body": note})));
    sandbox
}

#[test]
fn keywords_suit_programmers() {
    let cases = [
        ("quote totals", "collectQuoteTotals runs twice"),
        ("maxRetryCount", "set max_retry_count to 4"),
        ("di.xml", "see app/etc/di.xml"),
        ("ECONNRESET", "Error: read ECONNRESET at TLSWrap"),
        ("cafe", "Das Café öffnet früh"),
        ("数据库", "我们决定使用数据库迁移工具"),
        ("請求書", "請求書は毎月送ります"),
    ];
    let sandbox = holding(&cases.map(|(_, note)| note));
    for (query, note) in cases {
        assert_eq!(sandbox.recall(&[query])[0], note);
    }
}

#[test]
fn only_keyword_mode_reads_operators() {
    let sandbox = holding(&["redis cache eviction", "varnish cache purge", "purge redis queue"]);
    let found = |query: &str| {
        let mut found = sandbox.recall(&[query, "--mode", "keyword"]);
        found.sort();
        found
    };
    assert_eq!(found("redis AND cache"), ["redis cache eviction"]);
    assert_eq!(found("cache NOT redis"), ["varnish cache purge"]);
    assert_eq!(found("eviction OR queue"), ["purge redis queue", "redis cache eviction"]);
    assert_eq!(found("\"purge redis\""), ["purge redis queue"]);
    assert_has(&sandbox.fails(2, &["recall", "\"purge", "--mode", "keyword"]), "never closes");
    assert_eq!(sandbox.recall(&["cache NOT \"redis ('; DROP TABLE episodes"]).len(), 3);
}

#[test]
fn results_have_the_promised_fields_and_the_project_comes_before_fleet() {
    let sandbox = Sandbox::new();
    sandbox.remember(&["Deploys use Capistrano", "--group-id", "fleet"]);
    sandbox.remember(&["Deploys use Deployer"]);
    let results = sandbox.json(&["recall", "deploys", "--explain"])["results"].clone();
    assert_eq!([&results[0]["group_id"], &results[1]["group_id"]], ["shop", "fleet"]);
    assert!(["id", "kind", "name", "text", "source", "time"].iter().all(|field| results[0][field].is_string()));
    assert!(results[0]["score"].as_f64() > results[1]["score"].as_f64());
    assert_has(results[0]["explain"]["hook"].as_str().unwrap(), "relevance");
}

#[test]
fn a_message_is_found_by_its_turn() {
    let sandbox = Sandbox::new();
    sandbox.import([json!({"name": "standup", "source": "message", "episode_body": "Ana: the importer is slow\nBo: Elasticsearch needs more heap\nAna: ok"})]);
    let best = sandbox.json(&["recall", "elasticsearch heap"])["results"][0].clone();
    assert_eq!([&best["text"], &best["speaker"]], ["Elasticsearch needs more heap", "Bo"]);
    assert_eq!(sandbox.json(&["show", best["id"].as_str().unwrap()])["text"], best["text"]);
}

#[test]
fn an_embedding_server_adds_meaning_and_its_failure_leaves_keywords() {
    let server = StandIn::new(|request, _| {
        let vector = |text: &serde_json::Value| {
            let text = text.as_str().unwrap();
            let axis = if text.contains("automobile") || text.contains("car ") { 0 } else { 1 + text.len() % 63 };
            json!({"embedding": (0..64).map(|at| if at == axis { 1.0 } else { -0.01 }).collect::<Vec<_>>()})
        };
        let inputs = request.body["input"].as_array().unwrap();
        (if inputs[0] == "garage" { 500 } else { 200 }, json!({"data": inputs.iter().map(vector).collect::<Vec<_>>()}))
    });
    let mut sandbox = holding(&["The car stands in the garage", "Lunch is at noon"]);
    sandbox.set("PB_GRAPHITI_EMBEDDER", "toy").configure(&format!("[embedder]\nurl = \"{}/v1\"\n", server.url));
    assert_eq!(sandbox.status("unembedded"), 2);
    sandbox.ok(&["sync"]);
    assert_eq!(sandbox.recall(&["automobile"]), ["The car stands in the garage"]);
    assert_eq!(sandbox.recall(&["garage"]), ["The car stands in the garage"]);
    sandbox.ok(&["verify", "--repair"]);
    assert_eq!((sandbox.status("unembedded"), sandbox.recall(&["automobile"]).len()), (0, 1));

    let asked = server.requests().len();
    assert_eq!(sandbox.prompt("a", "yes go on"), "");
    assert_eq!(server.requests().len(), asked);
    assert_eq!(sandbox.set("PB_GRAPHITI_EMBEDDER", "another").status("unembedded"), 2);
}

#[test]
fn without_the_model_keywords_work_and_doctor_says_so() {
    let mut sandbox = holding(&["Lunch is at noon"]);
    sandbox.set("PB_GRAPHITI_EMBEDDER", "");
    assert_eq!(sandbox.recall(&["lunch"]).len(), 1);
    sandbox.ok(&["sync"]);
    assert_has(&sandbox.ok(&["doctor"]), "keywords only: run `pbg model install`");
}

#[test]
fn a_history_in_another_language_brings_the_advice_to_change_the_model() {
    let english = ["Never deploy on Fridays, since nobody is on call.", "fix src/api/über.rs pls", "npm run e2e"];
    let german = [
        "Rechnungsnummern müssen lückenlos fortlaufend sein, weil das Finanzamt es verlangt.",
        "Bitte verschiebe getQuoteTotals() in ein eigenes Modul und lass die Schnittstelle, wie sie ist.",
        "Die Newsletter landeten im Spam, bis die Absenderdomain eine Signatur bekam.",
    ];
    let chinese = ["周五绝不发布到生产环境", "把 src/billing/tax.py 里的函数拆开", "搜索索引每晚两点重建"];
    for (notes, language) in [(english, None), (german, Some("German")), (chinese, Some("Chinese"))] {
        let mut sandbox = holding(&[english, notes].concat());
        let advice = sandbox.set("PB_GRAPHITI_EMBEDDER", "").ok(&["doctor"]);
        assert_eq!(advice.contains("pbg model install paraphrase-multilingual"), language.is_some(), "{advice}");
        assert_has(&advice, language.unwrap_or(""));
        sandbox.set("PB_GRAPHITI_EMBEDDER", "paraphrase-multilingual-MiniLM-L12-v2");
        assert!(!sandbox.ok(&["doctor"]).contains("cannot read"));
    }
}

#[test]
fn who_spoke_is_matched_by_name_and_kept_out_of_the_meaning() {
    let server = StandIn::new(|request, _| {
        let vector =
            |text: &serde_json::Value| json!({"embedding": [1.0, text.as_str().unwrap().len() as f64 % 7.0 - 3.0]});
        (200, json!({"data": request.body["input"].as_array().unwrap().iter().map(vector).collect::<Vec<_>>()}))
    });
    let mut sandbox = Sandbox::new();
    let chat = "Ana: refunds take a week\nBo: refunds take a day\nStripe: Stripe paid the refunds out";
    sandbox.import([json!({"name": "chat", "source": "message", "episode_body": chat})]);
    sandbox.set("PB_GRAPHITI_EMBEDDER", "toy").configure(&format!("[embedder]\nurl = \"{}/v1\"\n", server.url));
    sandbox.ok(&["sync"]);
    let embedded = || server.requests().last().unwrap().body["input"].to_string();
    assert_has(&embedded(), "\"refunds take a day\"");
    sandbox.recall(&["What did Ana say about Stripe refunds?"]);
    assert_has(&embedded(), "What did say about Stripe refunds?");
    sandbox.recall(&["Ana"]);
    assert_has(&embedded(), "Ana");
}

#[test]
fn in_a_large_history_a_long_prompt_is_judged_by_its_rare_words() {
    let common: Vec<_> = (0..200).map(|nth| format!("topic{nth}")).collect();
    let mut rng = fastrand::Rng::with_seed(5);
    let line = |_| format!("Bo: {}\n", rng.choose_multiple(common.iter().map(String::as_str), 8).join(" "));
    let sandbox = holding(&["Zephyrine drops the ledger webhook during reconciliation."]);
    sandbox.import([json!({"source": "message", "episode_body": (0..10_000).map(line).collect::<String>()})]);
    let rambling = common[..40].join(" ");
    assert_eq!(sandbox.prompt("a", &rambling), "");
    let prompt = format!("{rambling} and Zephyrine drops our ledger webhook at reconciliation");
    assert_has(&sandbox.prompt("b", &prompt), "during reconciliation");
}
