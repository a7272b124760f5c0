//! Mail from files. IMAP is tested against Dovecot, in the second tier.

use std::fs;

use crate::sandbox::{Sandbox, assert_has, assert_lacks, counts};

pub fn mail(id: &str, day: u32, from: &str, headers: &str, body: &str) -> String {
    format!(
        "From x Mon Mar {day} 10:00:00 2026\nMessage-ID: <{id}@x.example>\nDate: {day} Mar 2026 10:00:00 -0000\nFrom: \
         {from}\nTo: us@agency.example\n{headers}\n\n{body}\n\n"
    )
}

const ANA: &str = "Ana Ruiz <ana@client.example>";

fn ingest(sandbox: &Sandbox, mbox: &str, flags: &[&str]) -> [u64; 5] {
    sandbox.write("mail.mbox", mbox);
    counts(&sandbox.json(&[&["ingest", "email", "mail.mbox", "--min-words", "1"], flags].concat()))
}

#[test]
fn a_thread_is_one_episode_that_grows_in_any_order() {
    let sandbox = Sandbox::new();
    let opening = mail("1", 2, ANA, "Subject: Shipping", "Use Parcelhop.\n>From March on.");
    let reply = mail(
        "2",
        3,
        "bo@agency.example",
        "Subject: Re: Shipping\nIn-Reply-To: <1@x.example>",
        "Agreed.\n\nOn Mon, 2 Mar 2026, Ana <ana@client.example>\nwrote:\n> Use Parcelhop.\n\n-- \nBo",
    );
    let namesake = mail("3", 4, "cy@else.example", "Subject: Shipping", "Unrelated offer.");
    assert_eq!(ingest(&sandbox, &reply, &[]), [1, 0, 0, 0, 0]);
    assert_eq!(ingest(&sandbox, &format!("{opening}{namesake}"), &[]), [1, 1, 0, 0, 0]);
    assert_eq!(ingest(&sandbox, &format!("{opening}{reply}{namesake}"), &[]), [0, 0, 2, 0, 0]);
    assert_eq!(sandbox.listed("name"), ["📧 Shipping (1 msg)", "📧 Shipping (2 msg)"]);
    let found = sandbox.json(&["recall", "agreed"])["results"][0].clone();
    assert_eq!([&found["text"], &found["source"]], ["Agreed.", "mid:2@x.example"]);
    let thread = sandbox.json(&["show", found["episode_id"].as_str().unwrap()]);
    assert_eq!(
        thread["text"],
        "Ana Ruiz (ana@client.example): Use Parcelhop.\nFrom March on.\nbo@agency.example: Agreed."
    );
}

#[test]
fn html_is_converted_and_attachments_are_named() {
    let sandbox = Sandbox::new();
    let body = "--b\nContent-Type: text/html; charset=iso-8859-1\nContent-Transfer-Encoding: quoted-printable\n\n<style>p{}</style>Caf=E9<br>costs =8010<blockquote type=3Dcite>old</blockquote>\n--b\nContent-Type: application/pdf\nContent-Disposition: attachment; filename=offer.pdf\n\nxx\n--b--";
    sandbox.write(
        "Maildir/cur/1.host,S",
        mail("1", 2, ANA, "Subject: Offer\nContent-Type: multipart/mixed; boundary=b", body),
    );
    sandbox.ok(&["ingest", "email", "Maildir", "--min-words", "1"]);
    assert_eq!(sandbox.recall(&["costs"]), ["Café\ncosts €10\n[attached: offer.pdf]"]);
}

#[test]
fn gates_and_the_noise_filter() {
    let sandbox = Sandbox::new();
    let mbox = [
        mail("1", 2, ANA, "Subject: Checkout", "It is broken."),
        mail("2", 2, "eve@client.example.evil.example", "Subject: Checkout offer", "Buy now."),
        mail("3", 2, ANA, "Subject: Away\nAuto-Submitted: auto-replied", "Back soon."),
    ]
    .concat();
    let added = |flags: &[&str]| ingest(&sandbox, &mbox, &[flags, &["--dry-run"]].concat())[0];
    assert_eq!(added(&[]), 2);
    assert_eq!(added(&["--addresses", "@CLIENT.example"]), 1);
    assert_eq!(added(&["--include-keywords", "offer"]), 1);
    assert_eq!(added(&["--no-default-noise-filter"]), 3);
    assert_eq!(added(&["--max-threads", "1"]), 1);
    assert_eq!(added(&["--since", "2026-03-03"]), 0);
    assert_has(&sandbox.fails(2, &["ingest", "email", "mail.mbox", "--require-relevance"]), "--addresses");
}

#[test]
fn a_dry_runs_suggestions_can_be_given_back() {
    let sandbox = Sandbox::new();
    let builds = (1..=3)
        .map(|nth| mail(&format!("b{nth}"), 2, "robot@ci.example", &format!("Subject: build #{nth} passed"), "Green."));
    let others = [
        mail("s", 2, "alerts@sentry.io", "Subject: TypeError", "In checkout."),
        mail("p", 2, ANA, "Subject: build the importer", "Please."),
    ];
    let mbox: String = builds.chain(others).collect();
    ingest(&sandbox, &mbox, &["--dry-run"]);
    let suggested = fs::read_to_string(sandbox.project.join("suggested-excludes-shop.txt")).unwrap();
    assert_has(&suggested, "# flagged: from alerts@sentry.io");
    assert_lacks(&suggested, "ana@");
    assert_eq!(ingest(&sandbox, &mbox, &["--exclude-list-file", "suggested-excludes-shop.txt"])[0], 2);
}

#[test]
fn a_later_run_keeps_a_repeated_id_and_joins_a_reply_without_references() {
    let sandbox = Sandbox::new();
    ingest(&sandbox, &mail("1", 2, ANA, "Subject: Shipping", "Use Parcelhop."), &[]);
    assert_eq!(ingest(&sandbox, &mail("1", 3, ANA, "Subject: Shipping", "And insure it."), &[]), [0, 1, 0, 0, 0]);
    let reply = mail("2", 4, "us@agency.example", "Subject: Re: Shipping\nCc: ana@client.example", "Agreed.");
    assert_eq!(ingest(&sandbox, &reply, &[]), [0, 1, 0, 0, 0]);
    assert_eq!(sandbox.listed("name"), ["📧 Shipping (3 msg)"]);
}

#[test]
fn a_blockquote_that_quotes_no_mail_stays_and_a_gmail_quote_goes() {
    let sandbox = Sandbox::new();
    let html = |id, subject, body| mail(id, 2, ANA, &format!("Subject: {subject}\nContent-Type: text/html"), body);
    let clause = html("1", "Terms", "<blockquote>The penalty is 400.</blockquote>See?");
    ingest(&sandbox, &(clause + &html("2", "Re: Other", "<div class=\"gmail_quote\">No penalty</div>Agreed.")), &[]);
    assert_eq!(sandbox.recall(&["penalty"]), ["The penalty is 400.\nSee?"]);
    assert_eq!(sandbox.recall(&["agreed"]), ["Agreed."]);
}

#[test]
fn a_reply_to_an_expired_mail_is_found_and_that_mail_is_not() {
    let sandbox = Sandbox::new();
    ingest(&sandbox, &mail("1", 2, ANA, "Subject: Offer", "Shipping costs 10 euros."), &[]);
    sandbox.ok(&["expire", &sandbox.listed("id")[0]]);
    ingest(&sandbox, &mail("2", 3, ANA, "Subject: Re: Offer\nReferences: <1@x.example>", "Shipping is free."), &[]);
    assert_eq!(sandbox.recall(&["shipping"]), ["Shipping is free."]);
}

/// Whether the words in the body are found after an ingest with the default filters.
fn is_kept(path: &str, headers: &str, body: &str) -> bool {
    let sandbox = Sandbox::new();
    let body = format!("I am passing this on from the carrier, since it changes what we charge.\n\n{body}");
    sandbox.write(&format!("mail/{path}"), mail("1", 2, ANA, headers, &body));
    sandbox.ok(&["ingest", "email", "mail"]);
    !sandbox.recall(&["surcharge"]).is_empty()
}

#[test]
fn what_a_mail_passes_on_is_kept_however_its_program_marks_it() {
    let outlook = "________________\nFrom: Cleo <cleo@carrier.example>\nSent: Monday\nSubject: Tariff\n\nA surcharge.";
    for subject in ["New prices", "I: Tariffa", "EXT: FW: Tariff", "[EXTERNAL] [list] FW: Tariff"] {
        assert!(is_kept("a.mbox", &format!("Subject: {subject}\nReferences: <0@x.example>"), outlook), "{subject}");
    }
    for subject in ["RE: Tariff", "Válasz: Tariff", "EXTERNAL EMAIL: Re: Tariff"] {
        assert!(!is_kept("a.mbox", &format!("Subject: {subject}\nReferences: <0@x.example>"), outlook), "{subject}");
    }
    let apple =
        "> Begin forwarded message:\n>\n> From: cleo@carrier.example\n> Subject: T\n> To: Ana\n>\n> A surcharge.";
    for body in [apple, "The clause reads:\n\n> A surcharge applies.\n\nDo we accept?"] {
        assert!(is_kept("a.mbox", "Subject: Prices", body), "{body}");
    }
    let footer = "-=-=-=-\nLinks:\nView: https://list.example/1\nMute\nOwner\nUnsubscribe from the surcharge list";
    assert!(!is_kept("a.mbox", "Subject: Prices\nList-Id: <list.example>", footer));
}

#[test]
fn discarded_mail_is_known_by_its_folder_flags_or_label() {
    let dotted = [".INBOX.Trash/cur/8", "[Gmail].Spam/cur/9", "[Google Mail].Drafts.mbox"];
    for path in ["cur/2:2,ST", "cur/3:2,DS", "[Gmail]/Spam/cur/7", "Junk.mbox"].into_iter().chain(dotted) {
        assert!(!is_kept(path, "Subject: Prices", "A surcharge."), "{path}");
    }
    for path in ["cur/2:2,RS", "draft.eml", "contract.draft.mbox", "li.bin/cur/4", "[Gmail].Sent Mail/cur/5"] {
        assert!(is_kept(path, "Subject: Prices", "A surcharge."), "{path}");
    }
    assert!(!is_kept("a.mbox", "Subject: Prices\nX-Gmail-Labels: =?UTF-8?Q?Spam,Ge=C3=B6ffnet?=", "A surcharge."));
}

#[test]
fn a_short_reply_is_kept_by_default() {
    let sandbox = Sandbox::new();
    sandbox.write("mail.mbox", mail("2", 3, ANA, "Subject: Re: Carrier\nIn-Reply-To: <1@x.example>", "Approved."));
    sandbox.ok(&["ingest", "email", "mail.mbox"]);
    assert_eq!(sandbox.recall(&["approved"]), ["Approved."]);
}
