//! One mail's text, without markup or quotes.

use anyhow::{Context, Result, ensure};
use mail_parser::decoders::base64::base64_decode;
use mail_parser::decoders::html::html_to_text;
use mail_parser::decoders::quoted_printable::quoted_printable_decode;
use mail_parser::{Encoding, Message, MessageParser, MessagePart, MimeHeaders, PartType};

use super::message::{Head, with_decoded_headers};
use super::quotes;
use crate::base::{input, text};

const MOST_PARTS: usize = 2000;

const MOST_ENCLOSED: usize = 100;

const DEEPEST_HTML: usize = 1000;

/// What the sender wrote, and the names of what was attached.
pub fn read(raw: &[u8], head: &Head) -> Result<(String, Vec<String>)> {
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
    // Some programs send a plain part that only points to the other.
    let is_stub = plain.len() < 200 && plain.contains("HTML") && !message.html_body.is_empty();
    let own = if plain.trim().is_empty() || is_stub { read(&message.html_body) } else { plain };
    let own = if own.trim_start().starts_with("-----BEGIN PGP MESSAGE") { "[encrypted]".into() } else { own };
    let is_plain = message.text_part(0).is_some_and(|part| !part.is_text_html());
    let keeps_quotes = head.is_forward
        || (head.passes_on() && quotes::encloses_mail(&own))
        || (head.opens_thread() && is_plain && !quotes::names_a_writer(&own));
    let mut texts = vec![quotes::trim(&own, keeps_quotes, head.of_list)];
    for part in message.attachments() {
        match &part.body {
            PartType::Message(enclosed) => texts.push(format!(
                "Forwarded, {}:\n{}",
                enclosed.subject().unwrap_or(""),
                // What it quotes is not in this mailbox.
                text_of(enclosed, &Head { is_forward: true, ..Head::default() }, attachments)
            )),
            PartType::Text(text)
                if part.attachment_name().is_none()
                    && !part.is_content_type("text", "calendar")
                    && own.trim().is_empty() =>
            {
                let text =
                    if part.is_content_type("text", "enriched") { from_enriched(text) } else { text.to_string() };
                texts.push(quotes::trim(&text, head.is_forward, head.of_list));
            }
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

/// Drops the commands of `text/enriched` and their parameters. There, `<<` is a plain `<`.
fn from_enriched(text: &str) -> String {
    static COMMAND: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
        regex::Regex::new("(?is)(<)<|<param>.*?</param>|</?[a-z0-9-]+>").expect("it is fixed and tested")
    });
    COMMAND.replace_all(text, "$1").replace("\r\n", "\n")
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
        if !flowing {
            joined.push('\n');
        }
    }
    joined
}

/// A `blockquote` comes out with `>` before its lines, so it is trimmed like a quote in plain text.
fn from_html(html: &str, head: &Head) -> String {
    let outlook = ["divRplyFwdMsg", "stopSpelling"].iter().filter_map(|mark| html[..html.find(mark)?].rfind('<')).min();
    let html = &html[..outlook.filter(|_| !head.passes_on()).unwrap_or(html.len())];
    // In a mail that answers none, a plain `blockquote` is part of what is said.
    let opens_thread = !head.is_reply
        && head.references.is_empty()
        && !["type=cite", "\"cite\"", "gmail_quote"].iter().any(|mark| html.contains(mark));
    let gmail = html.find(r#"<div class="gmail_quote"#).and_then(|at| Some(at + html[at..].find('>')? + 1));
    let html = &match gmail.filter(|_| !html.contains("<blockquote") && !html.contains("Forwarded message")) {
        // The `div`'s own end closes it.
        Some(inside) => format!("{}<blockquote>{}", &html[..inside], &html[inside..]),
        None if opens_thread => html.replace("<blockquote", "<div").replace("</blockquote", "</div"),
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
