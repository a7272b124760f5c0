//! Reads the parts of a Claude Code transcript that people and the model wrote to each other.
//!
//! Most of a file is bookkeeping, and new kinds of it keep coming, so records are picked by an
//! allow-list. Tool results and recalled context are never picked.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::time::Time;
use crate::{input, text};

const MAX_LINE_BYTES: usize = 64 << 20;
const TAIL_BYTES: u64 = 256;

/// User records that begin like this were written by the client.
const MACHINE_TEXT: &[&str] = &[
    "<command-name>",
    "<command-message>",
    "<command-args>",
    "<local-command-",
    "<bash-input>",
    "<bash-stdout>",
    "<bash-stderr>",
    "<task-notification>",
    "<user-prompt-submit-hook>",
    "[Request interrupted",
];
/// Spans that the client adds to what the user typed.
const INJECTED_TAGS: &[&str] =
    &["system-reminder", "ide_opened_file", "ide_selection", "ide_diagnostics", "pbg-memory"];

#[derive(Default)]
pub struct Reading {
    pub records: Vec<Record>,
    /// Where the next reading starts, and a hash of the bytes before that.
    pub offset: u64,
    pub tail: String,
    /// The first working directory named.
    pub folder: Option<PathBuf>,
    pub bad_lines: usize,
}

pub struct Record {
    /// A hash of the record's uuid.
    pub mark: i64,
    /// In milliseconds.
    pub moment: Option<i64>,
    pub from_user: bool,
    pub text: String,
    pub tools: Vec<ToolUse>,
}

#[derive(Default)]
pub struct ToolUse {
    pub name: String,
    pub file: Option<String>,
    pub command: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Row<'a> {
    #[serde(rename = "type")]
    kind: Option<String>,
    uuid: Option<String>,
    timestamp: Option<serde_json::Value>,
    cwd: Option<PathBuf>,
    is_sidechain: Option<bool>,
    is_meta: Option<bool>,
    is_compact_summary: Option<bool>,
    is_api_error_message: Option<bool>,
    #[serde(default)]
    origin: serde_json::Value,
    #[serde(borrow)]
    message: Option<&'a RawValue>,
    #[serde(borrow)]
    attachment: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Message<'a> {
    model: Option<String>,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Attachment<'a> {
    #[serde(rename = "type")]
    kind: Option<String>,
    command_mode: Option<String>,
    #[serde(default)]
    origin: serde_json::Value,
    #[serde(borrow)]
    prompt: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Block<'a> {
    #[serde(rename = "type")]
    kind: Option<String>,
    text: Option<String>,
    name: Option<String>,
    #[serde(borrow)]
    input: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
struct Input {
    #[serde(alias = "notebook_path")]
    file_path: Option<String>,
    command: Option<String>,
}

/// Reads on from `resume`, or from the start if the file is no longer the one that was read.
/// `None` if there is no such file.
pub fn read(path: &Path, resume: Option<(u64, &str)>, up_to: Option<u64>, sidechains: bool) -> Result<Option<Reading>> {
    if !path.is_file() {
        return Ok(None);
    }
    let read = || -> io::Result<Reading> {
        let mut file = File::open(path)?;
        let mut head = Vec::new();
        file.by_ref().take(4).read_to_end(&mut head)?;
        if head.contains(&0) {
            // Saved again as UTF-16, so offsets mean nothing. Records are still taken only once.
            file.rewind()?;
            return Ok(Reading { offset: 0, ..scan(input::decoding(file)?, 0, u64::MAX, sidechains)? });
        }
        let unchanged = |(offset, tail): &(u64, &str)| tail_at(&file, *offset).is_ok_and(|found| found == *tail);
        let from = resume.filter(unchanged).map_or(0, |(offset, _)| offset);
        file.seek(SeekFrom::Start(from))?;
        let reading = scan(BufReader::with_capacity(1 << 18, &file), from, up_to.unwrap_or(u64::MAX), sidechains)?;
        Ok(Reading { tail: tail_at(&file, reading.offset).unwrap_or_default(), ..reading })
    };
    read().map(Some).with_context(|| format!("cannot read {}", path.display()))
}

/// When the model last wrote, if that is near the file's end.
pub fn last_response(path: &Path) -> Option<Time> {
    let mut file = File::open(path).ok()?;
    file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(1 << 20))).ok()?;
    let records = scan(BufReader::new(file), 0, u64::MAX, false).ok()?.records;
    Some(Time(records.iter().rfind(|record| !record.from_user)?.moment? / 1000))
}

fn tail_at(mut file: &File, offset: u64) -> io::Result<String> {
    let mut tail = vec![0; offset.min(TAIL_BYTES) as usize];
    file.seek(SeekFrom::Start(offset - tail.len() as u64))?;
    file.read_exact(&mut tail)?;
    Ok(text::sha256(tail))
}

pub fn scan(mut source: impl BufRead, from: u64, up_to: u64, sidechains: bool) -> io::Result<Reading> {
    let (mut reading, mut bytes) = (Reading { offset: from, ..Reading::default() }, Vec::new());
    while reading.offset < up_to
        && let Some(line) = input::read_line(&mut source, &mut bytes, MAX_LINE_BYTES)?
    {
        let mut take = |json: &[u8]| take_row(json, sidechains, &mut reading);
        let understood = !line.too_long && (take(&bytes).is_ok() || take(input::mend_json(&bytes).as_bytes()).is_ok());
        // A last line without its break may still be being written, so it is read again next time.
        if line.complete {
            reading.offset += line.bytes;
            reading.bad_lines += usize::from(!understood && !bytes.trim_ascii().is_empty());
        }
    }
    Ok(reading)
}

fn take_row(json: &[u8], sidechains: bool, reading: &mut Reading) -> serde_json::Result<()> {
    let row: Row = serde_json::from_slice(json)?;
    if reading.folder.is_none() {
        reading.folder.clone_from(&row.cwd);
    }
    let by_person = |origin: &serde_json::Value| origin["kind"].as_str().is_none_or(|kind| kind == "human");
    let flagged = [row.is_meta, row.is_compact_summary, row.is_api_error_message].contains(&Some(true));
    if flagged || (row.is_sidechain == Some(true) && !sidechains) {
        return Ok(());
    }
    let content = match (row.kind.as_deref(), row.message, row.attachment) {
        (Some(kind @ ("user" | "assistant")), Some(message), _)
            if kind == "assistant" || sidechains || by_person(&row.origin) =>
        {
            let message: Message = serde_json::from_str(message.get())?;
            message.content.filter(|_| message.model.as_deref() != Some("<synthetic>"))
        }
        (Some("attachment"), _, Some(attachment)) => {
            let attachment: Attachment = serde_json::from_str(attachment.get())?;
            let typed =
                attachment.command_mode.as_deref().is_none_or(|mode| mode == "prompt") && by_person(&attachment.origin);
            attachment.prompt.filter(|_| typed && attachment.kind.as_deref() == Some("queued_command"))
        }
        _ => None,
    };
    let Some(content) = content else { return Ok(()) };
    let from_user = row.kind.as_deref() != Some("assistant");
    let (texts, tools) = parts_of(content)?;
    let texts: Vec<_> = texts
        .iter()
        .map(|text| if from_user { typed_part(text) } else { text.trim().to_owned() })
        .filter(|text| !text.is_empty())
        .collect();
    if !texts.is_empty() || !tools.is_empty() {
        let identity = text::fingerprint(&[row.uuid.as_deref().unwrap_or(&String::from_utf8_lossy(json.trim_ascii()))]);
        let moment = row.timestamp.as_ref().and_then(|at| chrono::DateTime::parse_from_rfc3339(at.as_str()?).ok());
        reading.records.push(Record {
            mark: u64::from_str_radix(&identity[..16], 16).unwrap_or(0).cast_signed(),
            moment: moment.map(|at| at.timestamp_millis()),
            from_user,
            text: texts.join("\n\n"),
            tools,
        });
    }
    Ok(())
}

fn parts_of(content: &RawValue) -> serde_json::Result<(Vec<String>, Vec<ToolUse>)> {
    if content.get().starts_with('"') {
        return Ok((vec![serde_json::from_str(content.get())?], Vec::new()));
    }
    let (mut texts, mut tools) = (Vec::new(), Vec::new());
    for block in serde_json::from_str::<Vec<Block>>(content.get())? {
        match block.kind.as_deref() {
            Some("text") => texts.extend(block.text),
            Some("tool_use") => {
                let input: Input =
                    block.input.and_then(|input| serde_json::from_str(input.get()).ok()).unwrap_or_default();
                tools.push(ToolUse {
                    name: block.name.unwrap_or_default(),
                    file: input.file_path,
                    command: input.command,
                });
            }
            _ => {}
        }
    }
    Ok((texts, tools))
}

/// What the user typed, of a text that the client may have added to or written entirely.
pub fn typed_part(text: &str) -> String {
    let mut text = text.to_owned();
    for tag in INJECTED_TAGS.iter().filter(|_| text.contains("</")).collect::<Vec<_>>() {
        let (open, close) = (format!("<{tag}>"), format!("</{tag}>"));
        let (mut kept, mut rest) = (String::new(), text.as_str());
        while let Some((before, after)) =
            rest.split_once(&open).and_then(|(before, inside)| Some((before, inside.split_once(&close)?.1)))
        {
            kept.push_str(before);
            rest = after;
        }
        text = kept + rest;
    }
    let text = text.trim();
    if MACHINE_TEXT.iter().any(|start| text.starts_with(start)) { String::new() } else { text.to_owned() }
}
