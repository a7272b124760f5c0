//! Homes that share through `pbg serve`, and what that server refuses. Real Graphiti is in the second tier.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use serde_json::json;

use crate::mail::mail;
use crate::sandbox::{Sandbox, Served, assert_has, assert_lacks, texts};

const DECISION: &str = "Checkout uses Mollie, because Adyen settles too slowly.";

#[test]
fn two_homes_share_decisions_and_pins_and_keep_them_offline() {
    let host = Sandbox::new();
    let server = host.serve(&[]);
    let (ana, bo) = (Sandbox::joining(&server), Sandbox::joining(&server));
    ana.remember(&[DECISION]);
    let pin = ana.remember(&["--pin", "Never push to main."]);
    ana.remember(&["--category", "preference", "Answer me in Dutch."]);
    assert_eq!(ana.status("undelivered"), 1);
    ana.ok(&["share", "--server", &pin]);
    ana.ok(&["sync"]);
    ana.ok(&["sync", "--resend"]);
    assert_eq!((ana.status("undelivered"), ana.status("episodes"), host.status("episodes")), (0, 3, 2));

    assert_eq!(bo.recall(&["Mollie"]), [DECISION]);
    assert_has(&bo.start("live"), "Never push to main.");
    bo.ok(&["sync"]);
    assert_eq!(bo.recall(&["Mollie"]), [DECISION]);
    drop(server);
    assert_has(&bo.prompt("a", "does checkout use Mollie or Adyen?"), "(shared, ");
    assert_has(&bo.failing_hook("session-start", "b", serde_json::json!({})), "Never push to main.");
    assert_eq!(bo.listed("trust"), ["agent", "agent"]);
    bo.remember(&["Written while the server is down"]);
    assert_has(&bo.fails(1, &["sync"]), "Nothing is lost");
    assert_eq!((bo.status("undelivered"), bo.status("episodes")), (1, 3));
}

#[test]
fn updates_moves_and_removals_reach_the_server_and_the_teammate() {
    let host = Sandbox::new();
    let server = host.serve(&[]);
    let (ana, bo) = (Sandbox::joining(&server), Sandbox::joining(&server));
    let settle = || [&ana, &ana, &bo].iter().for_each(|home| drop(home.ok(&["sync"])));
    let (moved, forgotten) = (ana.remember(&[DECISION]), ana.remember(&["Solr needs more heap"]));
    for day in ["Tuesdays", "Mondays"] {
        ana.write("docs/a.md", format!("Releases leave on {day}."));
        ana.ok(&["ingest", "folder", "docs"]);
        settle();
    }
    assert_eq!(bo.recall(&["releases"]), ["Releases leave on Mondays."]);
    ana.ok(&["move", &moved, "--to", "fleet"]);
    assert_has(&ana.run(&["forget", &forgotten, "--yes"]).stderr, "Removed from");
    settle();
    for home in [&ana, &bo, &host] {
        assert_eq!(home.listed("group_id"), ["fleet", "shop"]);
    }
}

#[test]
fn a_correction_reaches_the_teammate() {
    let host = Sandbox::new();
    let server = host.serve(&[]);
    let (ana, bo) = (Sandbox::joining(&server), Sandbox::joining(&server));
    let settle = || [&ana, &ana, &bo].iter().for_each(|home| drop(home.ok(&["sync"])));
    let old = ana.remember(&["Sessions last 30 minutes"]);
    settle();
    ana.ok(&["update", &old, "Sessions last 45 minutes"]);
    settle();
    assert_eq!(bo.recall(&["sessions"]), ["Sessions last 45 minutes"]);
    assert_eq!(ana.listed("state"), ["current", "superseded"]);
    ana.ok(&["restore", &old]);
    settle();
    assert_eq!((bo.status("episodes"), ana.status("undelivered")), (2, 0));
}

#[test]
fn categories_and_corrections_arrive_in_both_directions() {
    let host = Sandbox::new();
    let server = host.serve(&[]);
    let ana = Sandbox::joining(&server);
    let settle = || (0..3).for_each(|_| drop(ana.ok(&["sync"])));
    let standing = |home: &Sandbox| {
        let mut rows = home.json(&["list", "--limit", "0"])["episodes"].as_array().unwrap().clone();
        rows.retain(|row| row["state"] == "current");
        rows.sort_by_key(|row| row["text"].to_string());
        rows.iter()
            .map(|row| ["category", "text", "id"].map(|field| row[field].as_str().unwrap_or("").to_owned()))
            .collect::<Vec<_>>()
    };
    ana.remember(&["--category", "decision", "Carts last 30 minutes"]);
    host.remember(&["--category", "rejected", "Solr was turned down for its heap"]);
    settle();
    host.ok(&["update", &standing(&host)[0][2], "Carts last 45 minutes"]);
    ana.ok(&["update", &standing(&ana)[1][2], "Solr was turned down for its licence"]);
    settle();
    for home in [&ana, &host] {
        let said: Vec<_> = standing(home).iter().map(|[category, text, _]| format!("{category}: {text}")).collect();
        assert_eq!(said, ["decision: Carts last 45 minutes", "rejected: Solr was turned down for its licence"]);
    }
}

#[test]
fn a_token_is_saved_for_its_server_alone() {
    let host = Sandbox::new();
    let server = host.serve(&[]);
    let mut ana = Sandbox::joining(&server);
    let url = ana.variables.remove("GRAPHITI_URL").unwrap();
    ana.write("../.codex/config.toml", "");
    ana.ok(&["setup", "--yes", "--agent", "codex", "--url", &url]);
    ana.variables.remove("GRAPHITI_TOKEN");
    ana.remember(&[DECISION]);
    ana.ok(&["sync"]);
    assert_eq!(host.status("episodes"), 1);
    assert_has(&ana.set("GRAPHITI_URL", &url.replace("127.0.0.1", "localhost")).fails(1, &["sync"]), "GRAPHITI_TOKEN");
}

#[test]
fn what_must_stay_here_stays_here() {
    let host = Sandbox::new();
    host.talk("own", &["The host's own conversation", "Yes."]);
    host.end("own");
    let server = host.serve(&[]);
    let mut ana = Sandbox::joining(&server);
    let url = ana.variables["GRAPHITI_URL"].clone();
    ana.set("GRAPHITI_URL", "").remember(&["Stored before there was a server"]);
    ana.set("GRAPHITI_URL", &url).configure("[graphiti]\nlocal_groups = [\"diary\"]\n");
    ana.remember(&["A local group", "--group-id", "diary"]);
    ana.ok(&["profile", "skills", "Writes Rust"]);
    ana.talk("a", &["A conversation word for word", "Yes."]);
    ana.end("a");
    assert_eq!((host.status("episodes"), ana.status("episodes")), (1, 4));
    assert_has(&ana.ok(&["status"]), "pbg sync --send shop");
    ana.ok(&["sync", "--send", "shop"]);
    assert_eq!(host.listed("name"), ["Stored before there was a server", "The host's own conversation"]);
}

#[test]
fn what_the_server_has_from_a_source_is_adopted_and_what_is_forgotten_is_not_pulled_again() {
    let host = Sandbox::new();
    host.import([
        json!({
            "name": "📧 Shipping (1 msg)",
            "episode_body": "As the Python plugin wrote it",
            "source_description": "mid:1@x.example",
        }),
        json!({"name": "rumour", "episode_body": "Solr is going away"}),
    ]);
    let server = host.serve(&[]);
    let ana = Sandbox::joining(&server);
    ana.write("a.eml", crate::mail::mail("1", 2, "ana@client.example", "Subject: Shipping", "Use Parcelhop."));
    ana.ok(&["ingest", "email", "a.eml", "--min-words", "1"]);
    ana.ok(&["sync"]);
    assert_eq!((ana.status("undelivered"), ana.status("episodes"), host.status("episodes")), (0, 2, 2));
    ana.ok(&["forget", "--yes", &texts(&ana.json(&["recall", "Solr"])["results"], "id")[0]]);
    host.remember(&["Solr is going away", "--name", "rumour"]);
    ana.ok(&["sync"]);
    assert_lacks(&ana.listed("name").join(" "), "rumour");
}

fn status_of(server: &Served, request: &str, headers: &[&str], body: &str) -> u16 {
    let mut stream = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    let usual = [
        "Host: localhost".into(),
        format!("Authorization: Bearer {}", server.token),
        "Content-Type: application/json".into(),
        format!("Content-Length: {}", body.len()),
    ];
    let name = |header: &str| header.split(':').next().unwrap().to_owned();
    let kept =
        usual.iter().map(String::as_str).filter(|header| headers.iter().all(|given| name(given) != name(header)));
    let head: String = kept.chain(headers.iter().copied()).map(|header| format!("{header}\r\n")).collect();
    write!(stream, "{request} HTTP/1.1\r\n{head}\r\n{body}").unwrap();
    BufReader::new(stream).lines().next().unwrap().unwrap()[9..12].parse().unwrap()
}

#[test]
fn the_server_checks_token_host_origin_and_size() {
    let host = Sandbox::new();
    let forget = json!({"id": host.remember(&["Keep me"])}).to_string();
    let server = host.serve(&["--allow-host", "host.docker.internal"]);
    assert!(server.url.starts_with("http://127.0.0.1:"));
    let ping = r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#;
    for (request, header, body, status) in [
        ("POST /mcp", "Host: host.docker.internal:7475", ping, 200),
        ("POST /mcp", "Origin: http://localhost", ping, 200),
        ("POST /mcp", "Authorization: Bearer wrong", ping, 401),
        ("GET /api/overview", "Authorization: ", "", 401),
        ("POST /ticket?guess", "Authorization: ", "", 401),
        ("GET /", "Authorization: ", "", 200),
        ("GET /", "Host: rebound.example", "", 421),
        ("POST /api/forget", "Origin: http://localhost:3000", &forget, 403),
        ("POST /api/forget", "Origin: null", &forget, 403),
        ("POST /api/forget", "Content-Type: text/plain", &forget, 400),
        ("POST /mcp", "Content-Length: 9999999999", "", 413),
        ("POST /mcp", "Accept: */*", "{", 400),
        ("GET /../token", "Accept: */*", "", 404),
    ] {
        assert_eq!(status_of(&server, request, &[header], body), status, "{request} {header}");
    }
    assert_eq!(host.status("episodes"), 1);
}

#[test]
fn what_the_host_corrects_is_no_longer_handed_out() {
    let host = Sandbox::new();
    let old = host.remember(&["VAT is 19 percent.", "--at", "2026-01-01"]);
    let server = host.serve(&[]);
    let guest = Sandbox::joining(&server);
    guest.ok(&["sync"]);
    assert_eq!(guest.listed("time"), ["2026-01-01T00:00:00Z"]);
    host.ok(&["update", &old, "VAT is 21 percent."]);
    guest.ok(&["sync"]);
    assert_eq!(guest.recall(&["VAT"]), ["VAT is 21 percent."]);
}

#[test]
fn erasing_a_group_reaches_what_was_not_pulled_yet() {
    let host = Sandbox::new();
    host.remember(&["The client pays late."]);
    let server = host.serve(&[]);
    Sandbox::joining(&server).ok(&["erase", "--group-id", "shop", "--yes"]);
    assert_eq!(host.status("episodes"), 0);
}

#[test]
fn a_section_that_changed_replaces_the_servers_copy_instead_of_adopting_it() {
    let host = Sandbox::new();
    let server = host.serve(&[]);
    let mut guest = Sandbox::joining(&server);
    for (home, text, date) in [("first", "The port is 8001.", "2026"), ("second", "The port is 9002.", "2999")] {
        let home = guest.home.join(home);
        guest.set("PB_GRAPHITI_HOME", home.to_str().unwrap()).write("docs/a.md", text);
        guest.ok(&["ingest", "folder", "docs", "--reference-time", date]);
        guest.ok(&["sync"]);
        assert_eq!(host.recall(&["port"]), [text]);
    }
}

#[test]
fn what_the_server_lost_after_listing_it_is_resent_only_when_its_group_is_named() {
    let host = Sandbox::new();
    let server = host.serve(&[]);
    let guest = Sandbox::joining(&server);
    guest.remember(&["The client pays late."]);
    guest.ok(&["sync"]);
    host.ok(&["wipe-channel", "other", "--yes"]);
    host.remember(&["Lunch is at noon."]);
    guest.ok(&["sync", "--resend"]);
    assert_eq!(host.status("episodes"), 1);
    guest.ok(&["sync", "--resend", "--send", "shop"]);
    assert_eq!(host.status("episodes"), 2);
}

#[test]
fn what_is_disputed_split_or_past_its_end_is_withdrawn() {
    let host = Sandbox::new();
    let server = host.serve(&[]);
    let (mut ana, bo) = (Sandbox::joining(&server), Sandbox::joining(&server));
    let rule = ana.remember(&["Never migrate without a backup."]);
    let (whole, freeze) =
        (ana.remember(&["Backups run weekly, invoices monthly."]), ana.remember(&["Deploys are frozen."]));
    ana.ok(&["expire", &freeze, "--at", "2099-01-01"]);
    ana.ok(&["sync"]);
    ana.ok(&["split", &whole, "Backups run weekly.", "Invoices run monthly."]);
    ana.sql("UPDATE episodes SET invalid_at = 1 WHERE state = 'expired'");
    ana.set("CLAUDECODE", "1").remember(&["Migrations need no backup.", "--supersedes", &rule]);
    [&ana, &ana, &bo].iter().for_each(|home| drop(home.ok(&["sync"])));
    assert_eq!(bo.listed("name"), ["Backups run weekly.", "Invoices run monthly.", "Never migrate without a backup."]);
}

#[test]
fn refused_episodes_hold_up_no_other() {
    let host = Sandbox::new();
    host.ok(&["erase", "--matching", "nightjar", "--yes"]);
    let server = host.serve(&[]);
    let ana = Sandbox::joining(&server);
    (0..12).for_each(|nth| drop(ana.remember(&[&format!("Nightjar milestone {nth}")])));
    ana.remember(&["Taxes round per line."]);
    (0..2).for_each(|_| drop(ana.fails(1, &["sync"])));
    assert_eq!(host.listed("name"), ["Taxes round per line."]);
}

#[test]
fn erase_reaches_what_only_the_server_holds() {
    let host = Sandbox::new();
    let server = host.serve(&[]);
    let (ana, mut bo) = (Sandbox::joining(&server), Sandbox::joining(&server));
    ana.remember(&["--pin", "Nightjar launches in May."]);
    ana.write(
        "a.mbox",
        mail("1", 2, "Cy Berg <cy@client.example>", "Subject: Labels", "They come in June.\nPS: I had pneumonia."),
    );
    ana.ok(&["ingest", "email", "a.mbox", "--min-words", "1"]);
    ana.ok(&["sync"]);
    let url = bo.variables["GRAPHITI_URL"].clone();
    bo.set("GRAPHITI_URL", "").ok(&["erase", "--matching", "nightjar", "--yes"]);
    bo.set("GRAPHITI_URL", &url).ok(&["erase", "--matching", "nightjar", "--yes"]);
    bo.ok(&["erase", "--person", "cy@client.example", "--yes"]);
    bo.ok(&["sync"]);
    assert_eq!((host.status("episodes"), bo.files_holding("pneumonia")), (0, Vec::new()));
}

#[test]
fn a_reply_that_one_teammate_ingests_reaches_the_other() {
    let host = Sandbox::new();
    let server = host.serve(&[]);
    let (ana, bo) = (Sandbox::joining(&server), Sandbox::joining(&server));
    let opening = mail("1", 2, "cy@client.example", "Subject: Labels", "Labels come in June.");
    let reply =
        mail("2", 3, "cy@client.example", "Subject: Re: Labels\nIn-Reply-To: <1@x.example>", "Labels slip to July.");
    let ingest = |home: &Sandbox, mbox: &str| {
        home.write("a.mbox", mbox);
        home.ok(&["ingest", "email", "a.mbox", "--min-words", "1"]);
        [home, home, &ana].iter().for_each(|home| drop(home.ok(&["sync"])));
    };
    ingest(&ana, &opening);
    ingest(&bo, &format!("{opening}{reply}"));
    assert_eq!(host.listed("name"), ["📧 Labels (2 msg)"]);
    let mut known = ana.recall(&["labels"]);
    known.sort();
    assert_eq!(known, ["Labels come in June.", "Labels slip to July."]);
    ingest(&ana, &reply);
    assert_eq!((ana.status("episodes"), host.status("episodes")), (1, 1));
}

#[test]
fn a_category_and_a_correction_cross_a_pbg_server_in_both_directions() {
    let hub = Sandbox::new();
    let server = hub.serve(&[]);
    let [laptop, desktop] = [Sandbox::joining(&server), Sandbox::joining(&server)];
    laptop.remember(&["We round tax per line.", "--category", "decision"]);
    laptop.ok(&["sync"]);
    desktop.ok(&["sync"]);
    assert_eq!(desktop.listed("category"), ["decision"]);
    desktop.ok(&["update", &desktop.listed("id")[0], "We round tax per invoice."]);
    for machine in [&desktop, &laptop, &desktop, &hub] {
        machine.ok(&["sync"]);
        let holding = machine.json(&["list", "--state", "current"]);
        assert_eq!(crate::sandbox::texts(&holding["episodes"], "text"), ["We round tax per invoice."]);
    }
}
