//! Reads the parts of an agent's transcript that people and the model wrote to each other.

mod chain;
mod claude;
pub mod codex;
pub mod condense;
pub mod gemini;
mod head;
mod queued;
mod record;
mod typed;

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use anyhow::{Context, Result};
use walkdir::{DirEntry, WalkDir};

pub use head::Head;
pub use record::{AFTERMATH, Action, Call, Reading, Record, Voice};
pub use typed::typed_part;

use crate::base::time::Time;
use crate::base::{files, input, text};
use crate::model::Agent;

const MAX_LINE_BYTES: usize = 64 << 20;

/// How far back the end of an earlier reading is looked at again.
const RECENT_BYTES: u64 = 64 << 10;
const TAIL_BYTES: u64 = 256;

/// In bytes. What is still open after so many was never going to be settled.
const LONGEST_SUSPENSE: u64 = 1 << 20;

/// Reads on from `resume`, or from the start if the file is no longer the one that was read.
/// `None` if there is no such file.
pub fn read(path: &Path, resume: Option<(u64, &str)>, up_to: Option<u64>, sidechains: bool) -> Result<Option<Reading>> {
    if !path.is_file() {
        return Ok(None);
    }
    let read = || -> io::Result<Reading> {
        let known = Head::of(path)?;
        if known.is_whole {
            return gemini::read_whole(path, known.reading(0), sidechains);
        }
        if head::is_compressed(path) {
            let mut reading = scan(&known, BufReader::new(head::open(path)?), 0, u64::MAX, sidechains)?;
            reading.rewound.extend(reverted_before(path, &known)?);
            return Ok(Reading { offset: 0, ..reading });
        }
        let mut file = File::open(path)?;
        let mut head = Vec::new();
        file.by_ref().take(4).read_to_end(&mut head)?;
        if head.contains(&0) {
            // Saved again as UTF-16, so offsets mean nothing. Records are still taken only once.
            file.rewind()?;
            return Ok(Reading { offset: 0, ..scan(&known, input::decoding(file), 0, u64::MAX, sidechains)? });
        }
        let unchanged = |(offset, tail): &(u64, &str)| tail_at(&file, *offset).is_ok_and(|found| found == *tail);
        let from = resume.filter(unchanged).map_or(0, |(offset, _)| offset);
        let scan_between = |from: u64, to: u64| {
            (&file).seek(SeekFrom::Start(from))?;
            scan(&known, BufReader::with_capacity(1 << 18, &file), from, to, sidechains)
        };
        let mut reading = scan_between(from, up_to.unwrap_or(u64::MAX))?;
        // A prompt that does not go on from the end of the last reading may have rewound it. Only the whole file can tell.
        let recent = || scan_between(from.saturating_sub(RECENT_BYTES), from);
        let entry = reading.chain.entry().filter(|_| from > 0);
        if (reading.rewinds && from > 0)
            || entry.map_or(Ok(false), |entry| recent().map(|recent| !recent.chain.is_continued_by(entry)))?
        {
            reading.rewound = scan_between(0, up_to.unwrap_or(u64::MAX))?.rewound;
        }
        if from == 0 {
            reading.rewound.extend(reverted_before(path, &known)?);
        }
        Ok(Reading { tail: tail_at(&file, reading.offset).unwrap_or_default(), ..reading })
    };
    read().map(Some).with_context(|| format!("cannot read {}", path.display()))
}

/// The marks of what a revert took back. Codex goes on in a new file, and leaves the earlier ones as they are.
fn reverted_before(path: &Path, known: &Head) -> io::Result<HashSet<i64>> {
    let mut marks = HashSet::new();
    let (Some(thread), Some((base, standing_bytes)), false) = (&known.session, &known.base, known.is_fork) else {
        return Ok(marks);
    };
    let top = path.ancestors().take(5).find(|folder| folder.ends_with("sessions")).unwrap_or(files::folder_of(path));
    let name = |file: &Path| file.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let mut earlier: Vec<_> = WalkDir::new(top).max_depth(4).into_iter().flatten().map(DirEntry::into_path).collect();
    // Their names begin with the time.
    earlier.retain(|file| name(file).contains(thread) && name(file) < name(path));
    earlier.sort_by_key(|file| name(file));
    let is_base = |file: &Path| name(file).contains(&format!("{base}.jsonl"));
    for file in earlier.iter().skip_while(|file| !is_base(file)) {
        let mut source = BufReader::new(head::open(file)?);
        io::copy(&mut source.by_ref().take(if is_base(file) { *standing_bytes } else { 0 }), &mut io::sink())?;
        marks.extend(scan(known, source, 0, u64::MAX, false)?.records.iter().map(|record| record.mark));
    }
    Ok(marks)
}

/// The records that stand within the last `bytes` of a file, and none before the offset `from`. None if it cannot be read.
pub fn latest(path: &Path, from: u64, bytes: u64) -> Reading {
    let read = || -> io::Result<Reading> {
        let size = path.metadata().ok().filter(std::fs::Metadata::is_file).ok_or(io::ErrorKind::NotFound)?.len();
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(size.saturating_sub(bytes).max(from.min(size))))?;
        scan(&Head::of(path)?, BufReader::with_capacity(1 << 16, file), 0, bytes, false)
    };
    let mut reading = read().unwrap_or_default();
    reading.records.retain(|record| !reading.rewound.contains(&record.mark));
    reading
}

/// When the model last wrote, if that is near the file's end.
pub fn last_response(path: &Path) -> Option<Time> {
    Some(latest(path, 0, 1 << 20).records.iter().rfind(|record| record.voice == Voice::Assistant)?.moment?.time())
}

fn tail_at(mut file: &File, offset: u64) -> io::Result<String> {
    let mut tail = vec![0; offset.min(TAIL_BYTES) as usize];
    file.seek(SeekFrom::Start(offset - tail.len() as u64))?;
    file.read_exact(&mut tail)?;
    Ok(text::sha256(tail))
}

pub fn scan(head: &Head, mut source: impl BufRead, from: u64, up_to: u64, sidechains: bool) -> io::Result<Reading> {
    let (mut reading, mut bytes) = (head.reading(from), Vec::new());
    if head.is_delegated && !sidechains {
        return Ok(reading);
    }
    let mut reader: Box<dyn record::Reader> = match head.agent {
        Agent::Claude => Box::new(claude::Reader::new(sidechains)),
        Agent::Codex => Box::new(codex::Reader::of(head)),
        Agent::Gemini => Box::new(gemini::Reader::default()),
    };
    let mut settled = from;
    while reading.offset < up_to
        && let Some(line) = input::read_line(&mut source, &mut bytes, MAX_LINE_BYTES)?
    {
        let mut take = |json: &[u8]| reader.take_row(json, &mut reading);
        let understood = !line.too_long && (take(&bytes).is_ok() || take(input::mend_json(&bytes).as_bytes()).is_ok());
        // A last line without its break may still be being written, so it is read again next time.
        if line.complete {
            reading.offset += line.bytes;
            reading.bad_lines += usize::from(!understood && !bytes.trim_ascii().is_empty());
        }
        if !reader.is_in_suspense() {
            settled = reading.offset;
        }
    }
    // The next reading begins at what is still open. No record is taken twice.
    if reading.offset - settled < LONGEST_SUSPENSE {
        reading.offset = settled;
    }
    reading.rewound.extend(reading.chain.rewound());
    Ok(reading)
}
