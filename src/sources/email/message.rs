//! One mail: its headers, and its text without markup or quotes.

use std::borrow::Cow;

use anyhow::{Context, Result, ensure};
use mail_parser::decoders::{base64::base64_decode, html::html_to_text, quoted_printable::quoted_printable_decode};
use mail_parser::{Address, Encoding, HeaderValue, Message, MessageParser, MessagePart, MimeHeaders, PartType};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::quotes;
use crate::time::{DAY, Time};
use crate::{input, text};

/// A longer mail is read this far, which loses at most the names of its last attachments.
pub const MAX_BYTES: u64 = 40 << 20;
const MOST_PARTS: usize = 2000;
const MOST_ENCLOSED: usize = 100;
const DEEPEST_HTML: usize = 1000;
const PREFIXES: &[&str] = &["re", "aw", "sv", "vs", "antw", "回复", "答复"];
const FORWARD_PREFIXES: &[&str] = &["fw", "fwd", "wg", "tr", "rv", "转发"];
const IN_URI: &AsciiSet = &NON_ALPHANUMERIC.remove(b'@').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

#[derive(Default)]
pub struct Head {
    pub id: Option<String>,
    /// The mails that it answers, the oldest first.
    pub references: Vec<String>,
    /// Without the `Re:` and `[list]` before it.
    pub subject: String,
    pub is_reply: bool,
    pub is_forward: bool,
    pub sender: String,
    pub sender_name: String,
    /// Every address on it, in lower case.
    pub addresses: Vec<String>,
    pub time: Time,
    /// The time is from its own Date header.
    pub dated: bool,
    pub automatic: bool,
    pub bulk: bool,
}

pub fn link(id: &str) -> String {
    format!("mid:{}", utf8_percent_encode(id, IN_URI))
}

/// Headers may hold raw bytes of any encoding, which the parser would turn into question marks.
fn with_decoded_headers(raw: &[u8]) -> Cow<'_, [u8]> {
    let raw = raw.strip_prefix(b"\xef\xbb\xbf").unwrap_or(raw).trim_ascii_start();
    let raw = if raw.starts_with(b"From ") { &raw[memchr::memchr(b'\n', raw).map_or(0, |at| at + 1)..] } else { raw };
    let end = [&b"\n\n"[..], b"\n\r\n"]
        .iter()
        .filter_map(|gap| memchr::memmem::find(&raw[..raw.len().min(1 << 18)], gap))
        .min()
        .unwrap_or(raw.len());
    match std::str::from_utf8(&raw[..end]).err().and_then(|_| input::decode(&raw[..end])) {
        Some(headers) => [headers.trim_end().as_bytes(), &raw[end..]].concat().into(),
        None => raw.into(),
    }
}

impl Head {
    /// `arrived` stands in for a date that is missing or absurd.
    pub fn parse(raw: &[u8], arrived: Time) -> Result<Self> {
        let raw = with_decoded_headers(raw);
        let message = MessageParser::default().parse_headers(&*raw).filter(|message| {
            message.from().is_some() || message.subject().is_some() || message.message_id().is_some()
        });
        let message = message.context("it is not a mail: it has no From, Subject or Message-ID")?;
        let ids = |value: &HeaderValue| {
            value
                .as_text_list()
                .unwrap_or_default()
                .iter()
                .map(|id| text::cut(id.trim(), 500).to_owned())
                .filter(|id| id.len() > 2)
                .collect::<Vec<_>>()
        };
        let addresses = |field: Option<&Address>| {
            field
                .into_iter()
                .flat_map(Address::iter)
                .filter_map(|one| Some(one.address()?.to_lowercase()))
                .take(500)
                .collect::<Vec<_>>()
        };
        let header = |name: &'static str| message.header_raw(name).map(|value| value.trim().to_lowercase());
        let sender = addresses(message.from()).into_iter().next().unwrap_or_default();
        let name =
            message.from().and_then(Address::first).and_then(|from| from.name()).filter(|name| !name.trim().is_empty());
        let dated = message.date().filter(|date| date.is_valid()).map(|date| Time(date.to_timestamp()));
        let dated = dated.filter(|time| time.0 > 10 * 365 * DAY && *time < Time::now().plus(2 * DAY));
        let is_report =
            message.content_type().is_some_and(|kind| kind.ctype() == "multipart" && kind.subtype() == Some("report"));
        let mut head = Self {
            id: message.message_id().map(|id| text::cut(id.trim(), 500).to_owned()).filter(|id| !id.is_empty()),
            references: [ids(message.references()), ids(message.in_reply_to())]
                .concat()
                .into_iter()
                .take(1000)
                .collect(),
            sender_name: name.unwrap_or(if sender.is_empty() { "unknown sender" } else { &sender }).to_owned(),
            sender,
            addresses: [
                message.from(),
                message.to(),
                message.cc(),
                message.bcc(),
                message.reply_to(),
                message.sender(),
            ]
            .into_iter()
            .flat_map(addresses)
            .collect(),
            time: dated.unwrap_or(arrived),
            dated: dated.is_some(),
            automatic: is_report
                || header("Auto-Submitted").is_some_and(|value| value != "no")
                || header("Return-Path").as_deref() == Some("<>"),
            bulk: header("List-Unsubscribe").is_some() && header("List-Post").is_none()
                || header("Precedence").is_some_and(|value| value == "bulk" || value == "junk"),
            ..Self::default()
        };
        head.take_subject(&text::one_line(text::cut(message.subject().unwrap_or(""), 2000)));
        Ok(head)
    }

    fn take_subject(&mut self, mut subject: &str) {
        loop {
            let tag = subject
                .strip_prefix('[')
                .and_then(|rest| rest.split_once(']'))
                .map_or(subject, |(_, rest)| rest.trim_start());
            let Some((prefix, rest)) = tag.split_once([':', '：']) else { break };
            let prefix = prefix.trim_end_matches(|c: char| c.is_ascii_digit() || "[]() ".contains(c)).to_lowercase();
            let forwards = FORWARD_PREFIXES.contains(&prefix.as_str());
            if !forwards && !PREFIXES.contains(&prefix.as_str()) {
                break;
            }
            self.is_forward |= forwards && !self.is_reply;
            (self.is_reply, subject) = (true, rest.trim_start());
        }
        self.subject = subject.to_owned();
    }

    /// The subject as threading compares it.
    pub fn topic(&self) -> String {
        let untagged = self
            .subject
            .strip_prefix('[')
            .and_then(|rest| rest.split_once(']'))
            .map_or(&*self.subject, |(_, rest)| rest);
        untagged.trim().to_lowercase()
    }
}

/// What the sender wrote, and the names of what was attached.
pub fn body(raw: &[u8], head: &Head) -> Result<(String, Vec<String>)> {
    let lower = raw.to_ascii_lowercase();
    let count = |needle: &str| memchr::memmem::find_iter(&lower, needle).count();
    ensure!(
        count("message/rfc822") + count("multipart/digest") <= MOST_ENCLOSED,
        "it encloses more than the limit of {MOST_ENCLOSED} mails"
    );
    ensure!(count("content-type:") <= MOST_PARTS, "it has more than the limit of {MOST_PARTS} parts");
    drop(lower);
    let raw = with_decoded_headers(raw);
    let message = MessageParser::default().parse(&*raw).context("it is not a mail")?;
    let mut attachments = Vec::new();
    Ok((text_of(&message, head, &mut attachments), attachments))
}

fn text_of(message: &Message, head: &Head, attachments: &mut Vec<String>) -> String {
    let read = |ids: &[u32]| {
        let parts: Vec<_> = ids
            .iter()
            .filter_map(|id| message.parts.get(*id as usize))
            .map(|part| part_text(message, part, head))
            .collect();
        parts.join("\n\n").replace("\r\n", "\n").replace('\u{a0}', " ")
    };
    let plain = read(&message.text_body);
    let own = if plain.trim().is_empty() { read(&message.html_body) } else { plain };
    let own = if own.trim_start().starts_with("-----BEGIN PGP MESSAGE") { "[encrypted]".into() } else { own };
    let mut texts = vec![quotes::trim(&own, head.is_forward)];
    for part in message.attachments() {
        match &part.body {
            PartType::Message(enclosed) => texts.push(format!(
                "Forwarded, {}:\n{}",
                enclosed.subject().unwrap_or(""),
                text_of(enclosed, &Head::default(), attachments)
            )),
            _ => attachments.extend(part.attachment_name().map(|name| text::headline(name, 120))),
        }
    }
    texts.join("\n\n").trim().to_owned()
}

fn part_text(message: &Message, part: &MessagePart, head: &Head) -> String {
    let parameter = |name: &str| part.content_type().and_then(|kind| kind.attribute(name)).map(str::to_lowercase);
    let (PartType::Text(parsed) | PartType::Html(parsed)) = &part.body else { return String::new() };
    // These labels are the ones that are often wrong, so the bytes decide.
    let label = parameter("charset").unwrap_or_default();
    let doubtful = !parsed.is_ascii()
        && (parsed.contains('\u{fffd}') || ["", "us-ascii", "iso-8859-1", "latin1"].contains(&label.as_str()));
    let bytes =
        message.raw_message.get(part.offset_body as usize..part.offset_end as usize).filter(|_| doubtful).and_then(
            |raw| match part.encoding {
                Encoding::None => Some(raw.to_vec()),
                Encoding::QuotedPrintable => quoted_printable_decode(raw),
                Encoding::Base64 => base64_decode(raw),
            },
        );
    let western = |bytes: &[u8]| {
        (label.contains('1') && std::str::from_utf8(bytes).is_err())
            .then(|| encoding_rs::WINDOWS_1252.decode(bytes).0.into_owned())
    };
    let text =
        bytes.and_then(|bytes| western(&bytes).or_else(|| input::decode(&bytes))).unwrap_or_else(|| parsed.to_string());
    match part.body {
        PartType::Html(_) => from_html(&text, head),
        _ if parameter("format").as_deref() == Some("flowed") => {
            unflow(&text, parameter("delsp").as_deref() == Some("yes"))
        }
        _ => text,
    }
}

/// Joins the lines that `format=flowed` broke.
fn unflow(text: &str, space_was_added: bool) -> String {
    let (mut joined, mut flowing) = (String::new(), false);
    for line in text.lines().map(|line| line.strip_prefix(' ').unwrap_or(line)) {
        let quoted = line.starts_with('>');
        if flowing && quoted {
            joined.push('\n');
        }
        flowing = line.ends_with(' ') && line != "-- " && !quoted;
        joined.push_str(if flowing && space_was_added { &line[..line.len() - 1] } else { line });
        joined.extend((!flowing).then_some('\n'));
    }
    joined
}

/// A `blockquote` comes out with `>` before its lines, so it is trimmed like a quote in plain text.
fn from_html(html: &str, head: &Head) -> String {
    let outlook = ["divRplyFwdMsg", "stopSpelling"].iter().filter_map(|mark| html[..html.find(mark)?].rfind('<')).min();
    let html = &html[..outlook.filter(|_| !head.is_forward).unwrap_or(html.len())];
    // In a mail that answers none, a plain `blockquote` is part of what is said.
    let opens_thread = !head.is_reply && head.references.is_empty() && !html.contains("<blockquote ");
    let gmail = html.find(r#"<div class="gmail_quote"#).and_then(|at| Some(at + html[at..].find('>')? + 1));
    let html = &match gmail.filter(|_| !html.contains("<blockquote") && !html.contains("Forwarded message")) {
        // The `div`'s own end closes it.
        Some(inside) => format!("{}<blockquote>{}", &html[..inside], &html[inside..]),
        None if opens_thread => html.replace("blockquote>", "div>"),
        None => html.to_owned(),
    };
    // The parser's time grows with the square of the depth.
    let step = |depth: usize, tag: &str| match tag.as_bytes() {
        [b'/', ..] => depth.saturating_sub(1),
        _ if ["br", "BR", "img", "p>", "hr", "meta", "!"].iter().any(|flat| tag.starts_with(flat)) => depth,
        _ => depth + 1,
    };
    let too_deep = html
        .split('<')
        .try_fold(0, |depth, tag| Some(step(depth, tag)).filter(|depth| *depth < DEEPEST_HTML))
        .is_none();
    let render = || {
        html2text::config::plain_no_decorate()
            .raw_mode(true)
            .allow_width_overflow()
            .link_footnotes(false)
            .string_from_read(html.as_bytes(), 10_000)
            .ok()
    };
    let rendered = (!too_deep && html.len() < 4 << 20).then(render).flatten();
    rendered.map_or_else(|| html_to_text(html), |text| text.replace("\n--\n", "\n-- \n"))
}
