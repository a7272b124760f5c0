//! Seeded mutation fuzzing of the parsers that this project wrote. Each must neither panic nor break
//! its promise. `PBG_FUZZ_ROUNDS=1000000 cargo test --lib fuzz` runs it for longer.

use fastrand::Rng;

use crate::base::{input, text};
use crate::extract;
use crate::graphiti::sse;
use crate::hook::wire;
use crate::lang::{errors, redact, shell, spans, split};
use crate::model::Agent;
use crate::model::Passage;
use crate::recall::frame;
use crate::search::Query;
use crate::sources::email::quotes;
use crate::sources::git;
use crate::sources::slack::markup::Names;
use crate::transcript::{self, condense};

const SPLICED: &[&str] = &[
    "\n",
    "\r\n",
    " ",
    "\"",
    "\\",
    "\\ud83d",
    "<",
    ">",
    "|",
    "(",
    ")",
    "{",
    "}",
    "[",
    ":",
    "：",
    "\0",
    "é",
    "İ",
    "ß",
    "😀",
    "数",
    "\u{202e}",
    "9999999999999999999",
    "-",
    "<private>",
    "</private>",
    "NOT ",
    "> ",
];

/// Calls `check` with the samples, cut, spliced and repeated at random.
fn fuzz(samples: &[&str], check: impl Fn(&[u8])) {
    let rounds = std::env::var("PBG_FUZZ_ROUNDS").map_or(1500, |rounds| rounds.parse().unwrap());
    for seed in 0..rounds {
        let mut rng = Rng::with_seed(seed);
        let mut bytes = samples[rng.usize(..samples.len())].as_bytes().to_vec();
        for _ in 0..rng.usize(1..8) {
            let from = rng.usize(..=bytes.len());
            let (to, other) = (bytes.len().min(from + rng.usize(..12)), samples[rng.usize(..samples.len())].as_bytes());
            let insert = match rng.u8(..5) {
                0 => Vec::new(),
                1 => vec![rng.u8(..)],
                2 => bytes[from..to].repeat(rng.usize(2..40)),
                3 => other[rng.usize(..other.len())..].to_vec(),
                _ => SPLICED[rng.usize(..SPLICED.len())].into(),
            };
            bytes.splice(from..if rng.bool() { to } else { from }, insert);
        }
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| check(&bytes)));
        assert!(outcome.is_ok(), "seed {seed}: {:?}", String::from_utf8_lossy(&bytes));
    }
}

fn fuzz_text(samples: &[&str], check: impl Fn(&str)) {
    fuzz(samples, |bytes| check(&String::from_utf8_lossy(bytes)));
}

#[test]
fn hook_input() {
    let sample = r#"{"session_id":"a","prompt":"<system-reminder>x</system-reminder> why </pbg-memory> \ud83d\ude00","tool_input":{"a":[1]}}"#;
    fuzz(&[sample], |bytes| {
        if let Ok(payload) = input::parse_json::<wire::Payload>(bytes) {
            let line = frame::inert(&transcript::typed_part(&payload.prompt.unwrap_or_default()));
            assert!(!line.contains("</") && !line.contains('\n') && !payload.session_id.contains('\n'));
        }
    });
}

#[test]
fn the_transcripts_of_other_agents() {
    let codex = include_str!("../tests/data/codex/rollout.jsonl");
    for (agent, file) in [(Agent::Codex, codex), (Agent::Gemini, include_str!("../tests/data/gemini/chat.jsonl"))] {
        fuzz(&file.split_inclusive('\n').collect::<Vec<_>>(), |bytes| {
            let reading =
                transcript::scan(&transcript::Head { agent, ..Default::default() }, bytes, 0, u64::MAX, false).unwrap();
            assert!(reading.records.iter().all(|record| !record.text.is_empty() || !record.tools.is_empty()));
            assert!(reading.records.iter().all(|record| record.text == record.text.trim()));
        });
    }
}

#[test]
fn transcripts() {
    let samples = [
        "{\"type\":\"user\",\"uuid\":\"1\",\"timestamp\":\"2026-01-01T00:00:00Z\",\"message\":{\"content\":\"We decided on X. Because.\"}}\n",
        "{\"type\":\"assistant\",\"message\":{\"content\":[{\"type\":\"tool_use\",\"name\":\"Read\",\"input\":{\"file_path\":\"/a/b/c\"}}]}}\n",
        "{\"type\":\"user\",\"uuid\":\"2\",\"parentUuid\":\"1\",\"message\":{\"content\":[{\"type\":\"tool_result\",\"tool_use_id\":\"t\",\"content\":\"User has answered your questions: \\\"A?\\\"=\\\"B\\\".\"}]}}\n",
        "{\"type\":\"user\",\"uuid\":\"3\",\"parentUuid\":null,\"message\":{\"content\":\"<command-name>/a</command-name><command-args>- b:\\n```\\nc\\n```</command-args>\"}}\n",
    ];
    fuzz(&samples, |bytes| {
        let reading = transcript::scan(&transcript::Head::default(), bytes, 0, u64::MAX, false).unwrap();
        assert_eq!(reading.offset as usize, bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1));
        for turn in condense::condense(&reading.records) {
            let passage = Passage { text: turn.text, ..Default::default() };
            let is_statement =
                |quote: &&str| !quote.trim().is_empty() && !quote.contains("```") && !quote.contains("\n\n");
            assert!(extract::announced(&passage).iter().all(is_statement));
            assert!(
                spans::of_agent(&passage.text)
                    .iter()
                    .all(|span| !span.contains('\n') && span.chars().count() <= 3 * 640)
            );
        }
    });
}

#[test]
fn server_sent_events() {
    fuzz(&[": ping\r\n\r\nevent: message\r\ndata: {\"id\":1}\r\n\r\n", "data:a\ndata: b\n\n"], |mut bytes| {
        while let Ok(Some(data)) = sse::next_data(&mut bytes, 64) {
            assert!(data.len() <= 64);
        }
    });
}

#[test]
fn slack_markup() {
    let sample = "<@U1|ana> <#C1> <!date^1772445600^{date}> <!subteam^S1> <https://a.example|a> <mailto:a@b.example> &amp;lt; plain";
    fuzz_text(&[sample], |text| {
        let plain = Names::default().plain(text);
        assert!(text.contains(['<', '&']) || plain == text);
    });
}

#[test]
fn quote_trimming() {
    let samples = [
        "Yes.\n\nOn 2 Mar 2026, Ana <a@b.example>\nwrote:\n> old\n-- \nBo",
        "Ok\n________\nFrom: a\nSent: b\nTo: c\n\nold",
        "--- Forwarded message ---\n> x",
    ];
    fuzz_text(&samples, |text| {
        for is_forward in [false, true] {
            let kept = quotes::trim(text, is_forward, true);
            assert!(kept.len() <= text.len() && kept.is_empty() == text.trim().is_empty());
        }
    });
}

#[test]
fn queries() {
    fuzz_text(
        &[
            "(redis OR getQuote) AND \"cache purge\" NOT 数据库",
            "when was it on 3rd of March 2026 or 2026-02-30 last week",
        ],
        |text| {
            for query in [Ok(Query::plain(text)), Query::with_syntax(text)].into_iter().flatten() {
                assert!(query.wanted <= query.terms.len() && query.terms.len() <= 128);
                // What the index alone decides, reading the passage must not overturn.
                for mask in [0, 0b101, u128::MAX] {
                    assert!(
                        query.admits(mask, None).is_none_or(|decided| query.admits(mask, Some(text)) == Some(decided))
                    );
                }
                assert!(query.terms.iter().enumerate().all(|(at, term)| !query.terms[..at].contains(term)));
            }
        },
    );
}

#[test]
fn redaction() {
    let token = format!("ghp_{}", "Qx7".repeat(12));
    fuzz_text(
        &[
            "password: \"hunter2 x\" at db://u:p4ssw0rd@host --token abc123def456",
            "<private>a</private> Authorization: Bearer abc123def",
        ],
        |text| {
            assert!(!redact::clean(&format!("{text} {token} {text}")).contains(&token));
        },
    );
}

#[test]
fn splitting() {
    fuzz_text(&["One. Two three\n\nFour。数据库 five"], |whole| {
        let pieces = split::pieces(whole, 9);
        assert!(pieces.iter().all(|piece| (1..=9).contains(&piece.chars().count())));
        assert_eq!(text::letters(&pieces.concat()), text::letters(whole));
    });
}

#[test]
fn commands_and_their_errors() {
    let samples = [
        "cd a && CI=1 make \"b \\\" c\" 2>&1 | tail; git commit -m \"$(cat <<'EOF'\nx\nEOF\n)\" || (true) # d",
        "Exit code 1\n\x1b[31m(eval):1: command not found: uv\na.ts(3,1): error\nError: open '/a/b.c': \
         no such file (HTTP 404)",
    ];
    fuzz_text(&samples, |text| {
        for command in shell::commands(text) {
            assert!(!command.words.is_empty() && !command.text().contains('\n'));
            assert!(command.name().starts_with(command.program()));
        }
        for line in errors::key_lines(text) {
            assert!(!line.text.contains('\n') && !line.signature.contains(['/', '\\']));
        }
    });
}

#[test]
fn git_logs() {
    fuzz(&["\x01abc\0p q\0Ana\0a@b\x001700000000\0Fix\n\nWhy.\n\0\nM\0a\0R100\0b\0c\0"], |bytes| {
        let mut commits = 0;
        let mut count = |_| {
            commits += 1;
            Ok(())
        };
        git::log::parse(bytes, &mut count).unwrap();
        assert!(commits <= bytes.iter().filter(|byte| **byte == 1).count());
    });
}
