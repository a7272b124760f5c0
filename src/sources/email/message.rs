//! One mail's headers.

use std::borrow::Cow;

use anyhow::{Context, Result};
use mail_parser::{Address, HeaderForm, HeaderValue, MessageParser, MimeHeaders};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::base::time::{DAY, Time};
use crate::base::{input, text};

/// A longer mail is read this far, which loses at most the names of its last attachments.
pub const MAX_BYTES: u64 = 40 << 20;

const PREFIXES: &[&str] = &["re", "aw", "sv", "vs", "antw", "antwort", "r", "res", "odp", "ynt", "回复", "答复"];

const FORWARD_PREFIXES: &[&str] = &["fw", "fwd", "wg", "tr", "rv", "i", "enc", "vb", "vl", "pd", "doorst", "转发"];

/// What a company's gateway puts before a subject.
const WARNING_PREFIXES: &[&str] = &["ext", "extern", "external"];

/// The names of folders and labels for spam, trash and drafts.
const DISCARDED: &str = "spam,junk,junk e-mail,junk email,junk-e-mail,trash,bin,deleted items,deleted messages,draft,\
    drafts,papierkorb,gelöschte elemente,entwürfe,entwurf,corbeille,brouillons,papelera,borradores,cestino,bozze,\
    lixeira,rascunhos,prullenbak,concepten,корзина,спам,черновики";

/// Thunderbird's flag for a mail that is deleted but still in the file.
const EXPUNGED: u32 = 8;

/// The same, in its second header of flags, for a mail that is deleted on the server.
const IMAP_DELETED: u32 = 0x20_0000;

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
    /// A mailing list has sent it on.
    pub of_list: bool,
    /// Its mail program has it as spam, trash or a draft.
    pub discarded: bool,
}

pub fn is_for_discards(folder_or_label: &str) -> bool {
    let name = folder_or_label.trim().to_lowercase();
    DISCARDED.split(',').any(|known| known == name)
}

pub fn link(id: &str) -> String {
    format!("mid:{}", utf8_percent_encode(id, IN_URI))
}

/// Headers may hold raw bytes of any encoding, which the parser would turn into question marks.
pub fn with_decoded_headers(raw: &[u8]) -> Cow<'_, [u8]> {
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
        let has_flag = |name, flag: u32| {
            header(name).and_then(|flags| u32::from_str_radix(&flags, 16).ok()).is_some_and(|flags| flags & flag != 0)
        };
        let labels = message.header_as("X-Gmail-Labels", HeaderForm::Text);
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
            of_list: ["List-Id", "List-Post", "Mailing-List"].into_iter().any(|name| header(name).is_some()),
            discarded: labels
                .iter()
                .filter_map(HeaderValue::as_text)
                .flat_map(|all| all.split(','))
                .any(is_for_discards)
                || has_flag("X-Mozilla-Status", EXPUNGED)
                || has_flag("X-Mozilla-Status2", IMAP_DELETED)
                || header("X-Status").is_some_and(|flags| flags.contains('d'))
                || header("X-Unsent").as_deref() == Some("1"),
            ..Self::default()
        };
        head.take_subject(&text::one_line(text::cut(message.subject().unwrap_or(""), 2000)));

        Ok(head)
    }

    fn take_subject(&mut self, mut subject: &str) {
        loop {
            let mut tag = subject;
            while let Some((_, rest)) = tag.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
                tag = rest.trim_start();
            }
            let Some((prefix, rest)) = tag.split_once([':', '：']) else { break };
            let prefix = prefix.trim_end_matches(|c: char| c.is_ascii_digit() || "[]() ".contains(c)).to_lowercase();
            if WARNING_PREFIXES.contains(&prefix.as_str()) {
                subject = rest.trim_start();
                continue;
            }
            let forwards = FORWARD_PREFIXES.contains(&prefix.as_str());
            if !forwards && !PREFIXES.contains(&prefix.as_str()) {
                break;
            }
            self.is_forward |= forwards && !self.is_reply;
            (self.is_reply, subject) = (true, rest.trim_start());
        }
        self.subject = subject.to_owned();
    }

    /// Whether another mail inside it is being passed on: its subject says so, or does not call it a reply.
    pub fn passes_on(&self) -> bool {
        // Outlook gives a forward references too. Whatever has a colon may be "Re:" in another language.
        let may_reply = self.subject.contains([':', '：']);
        self.is_forward || self.opens_thread() || (!self.is_reply && !self.references.is_empty() && !may_reply)
    }

    /// A mail that has lost its own id may have lost its references too.
    pub fn opens_thread(&self) -> bool {
        !self.is_reply && self.references.is_empty() && self.id.is_some()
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
