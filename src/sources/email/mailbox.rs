//! Where mail is read from. Headers come first and bodies only on demand, so that a mailbox of
//! any size is threaded in little memory.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::message::{Head, MAX_BYTES, is_for_discards};
use crate::base::time::Time;
use crate::base::usage::require;
use crate::base::{files, input};
use crate::memory::ingest::Ingest;

const MAX_HEADER_BYTES: usize = 256 << 10;

/// Whether a file's own name, or that of a folder above it, marks its mail as spam, trash or a draft.
fn is_discarded(path: &Path) -> bool {
    let (names, is_mbox) = (path.iter().map(|name| name.to_string_lossy()), !files::has_extension(path, "eml"));
    let mut names = names.rev().skip(usize::from(!is_mbox));
    names.any(|name| match name.rsplit_once(":2,") {
        Some((_, flags)) => flags.contains(['T', 'D']),
        // Maildir++ and IMAP servers join the names of nested folders with dots, as in `[Gmail].Spam`.
        None if name.starts_with(['.', '[']) || name.starts_with("INBOX.") => name.split('.').any(is_for_discards),
        None => is_for_discards(name.trim_end_matches(".mbox").trim_end_matches(".sbd")),
    })
}

/// Where one mail is: a file's number and an offset in it, or a UID.
#[derive(Clone, Copy)]
pub struct Place {
    pub file: usize,
    pub at: u64,
    pub size: u64,
}

/// Mail that arrived from `from` on and before `to`.
#[derive(Clone, Copy)]
pub struct Window {
    pub from: Option<Time>,
    pub to: Option<Time>,
}

impl Window {
    pub fn holds(self, time: Time) -> bool {
        self.from.is_none_or(|from| time >= from) && self.to.is_none_or(|to| time < to)
    }
}

pub trait Mailbox {
    /// What tells it from other mailboxes.
    fn name(&self) -> String;

    /// Calls `found` with each mail in the window. Says whether there is any older mail.
    fn scan(
        &mut self,
        ingest: &mut Ingest,
        window: Window,
        found: &mut dyn FnMut(&mut Ingest, Place, Head),
    ) -> Result<bool>;

    /// Each of these mails, whole. `None` is one that has been deleted since the scan.
    fn fetch(&mut self, places: &[Place]) -> Vec<Result<Option<Vec<u8>>>>;
}

/// An mbox, a Maildir, an `.eml` file, or a folder of any of them.
pub struct Files {
    paths: Vec<PathBuf>,
    /// For each file: whether its mail is discarded. A folder or file that was named itself is always read.
    discarded: Vec<bool>,
    /// How many files hold mail in a form that pbg does not read.
    unreadable: usize,
    /// For each file: whether it is an mbox, and a copy in UTF-8 if it was saved as UTF-16.
    opened: Vec<(bool, Option<File>)>,
    name: String,
}

impl Files {
    pub fn open(roots: &[PathBuf]) -> Result<Self> {
        let (mut paths, mut discarded, mut unreadable) = (Vec::new(), Vec::new(), 0);
        for root in roots {
            let root = files::existing(Some(root))?;
            let in_maildir = |path: &Path| ["cur", "new"].iter().any(|name| files::folder_of(path).ends_with(name));
            // Thunderbird keeps an index beside each mbox.
            let has_index = |path: &Path| path.extension().is_none() && path.with_extension("msf").exists();
            let is_mail = |path: &PathBuf| {
                let hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
                *path == root
                    || !hidden
                        && (in_maildir(path)
                            || path.ends_with("mbox")
                            || has_index(path)
                            || ["eml", "mbox", "mbx"].iter().any(|kind| files::has_extension(path, kind)))
            };
            let found = walkdir::WalkDir::new(&root)
                .sort_by_file_name()
                .into_iter()
                .flatten()
                .map(walkdir::DirEntry::into_path);
            let before = paths.len();
            for path in found.filter(|path| path.is_file()) {
                if is_mail(&path) {
                    discarded.push(path.strip_prefix(&root).is_ok_and(is_discarded));
                    paths.push(path);
                } else if ["emlx", "msg", "pst"].iter().any(|kind| files::has_extension(&path, kind)) {
                    unreadable += 1;
                }
            }
            require!(
                paths.len() > before || root.join("cur").is_dir(),
                "{} holds no mbox, Maildir or .eml file",
                root.display()
            );
        }
        Ok(Self {
            name: paths.first().map_or_else(String::new, |_| {
                format!("{:?}", roots.iter().flat_map(|root| root.canonicalize()).collect::<Vec<_>>())
            }),
            opened: Vec::new(),
            paths,
            discarded,
            unreadable,
        })
    }

    fn file(&self, number: usize) -> io::Result<File> {
        self.opened[number].1.as_ref().map_or_else(|| File::open(&self.paths[number]), File::try_clone)
    }

    /// Calls `found` with the place, the headers and the arrival time of each mail in one file.
    fn scan_file(&mut self, number: usize, mut found: impl FnMut(Place, &[u8], Time)) -> Result<()> {
        let (mut file, modified) = (self.file(number)?, files::modified(&self.paths[number]).unwrap_or_else(Time::now));
        let mut start = Vec::new();
        file.by_ref().take(4096).read_to_end(&mut start)?;
        file.rewind()?;
        anyhow::ensure!(
            start.contains(&b'\n') || !start.contains(&b'\r'),
            "its lines end in CR alone, as on old Macs: convert it first, for example with mac2unix"
        );
        if start.iter().take(4).any(|byte| *byte == 0) {
            let mut copy = tempfile::tempfile()?;
            io::copy(&mut input::decoding(file), &mut copy)?;
            copy.rewind()?;
            file = self.opened[number].1.insert(copy).try_clone()?;
        }
        let single = files::has_extension(&self.paths[number], "eml");
        let (mut reader, mut line) = (BufReader::with_capacity(1 << 18, file), Vec::new());
        let (mut place, mut headers, mut arrived) = (Place { file: number, at: 0, size: 0 }, Vec::new(), modified);
        let (mut offset, mut in_headers, mut after_gap) = (0, true, true);
        while let Some(read) = input::read_line(&mut reader, &mut line, MAX_HEADER_BYTES)? {
            let text = line.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&line);
            let may_open = !single && text.starts_with(b"From ") && (self.opened[number].0 || headers.is_empty());
            let date = may_open.then(|| separator_date(text)).flatten();
            // Some writers do not escape a body's "From " lines, so one needs a date, or a header after it.
            if date.is_some() || (may_open && after_gap && opens_with_header(reader.fill_buf()?)) {
                if !headers.is_empty() {
                    found(Place { size: offset - place.at, ..place }, &std::mem::take(&mut headers), arrived);
                }
                (place.at, arrived, in_headers, self.opened[number].0) =
                    (offset + read.bytes, date.unwrap_or(modified), true, true);
            } else if in_headers && text.trim_ascii().is_empty() && !read.too_long {
                in_headers = headers.is_empty();
            } else if in_headers && headers.len() < MAX_HEADER_BYTES {
                headers.extend_from_slice(if read.too_long { b"?\n" } else { text });
            }
            (offset, after_gap) = (offset + read.bytes, text.trim_ascii().is_empty());
        }
        if !headers.is_empty() {
            found(Place { size: offset - place.at, ..place }, &headers, arrived);
        }
        Ok(())
    }

    fn read(&self, place: Place) -> Result<Vec<u8>> {
        let (mut file, mut raw) = (self.file(place.file)?, Vec::with_capacity(place.size.min(MAX_BYTES) as usize));
        file.seek(SeekFrom::Start(place.at))?;
        file.take(place.size.min(MAX_BYTES)).read_to_end(&mut raw)?;
        if self.opened[place.file].0 && memchr::memmem::find(&raw, b">From ").is_some() {
            let escaped = |line: &[u8]| {
                line.starts_with(b">")
                    && line[line.iter().take_while(|byte| **byte == b'>').count()..].starts_with(b"From ")
            };
            raw = raw
                .split_inclusive(|byte| *byte == b'\n')
                .flat_map(|line| &line[usize::from(escaped(line))..])
                .copied()
                .collect();
        }
        Ok(raw)
    }
}

/// The date on a line like `From ana@a.example Mon Mar  2 10:00:00 2026`.
fn separator_date(line: &[u8]) -> Option<Time> {
    let words: Vec<_> = std::str::from_utf8(line).ok()?.split_whitespace().take(12).collect();
    let clock = words.iter().position(|word| word.len() >= 5 && word.as_bytes()[2] == b':')?;
    let year =
        words[clock + 1..].iter().find(|word| word.len() == 4 && word.bytes().all(|byte| byte.is_ascii_digit()))?;
    let date = format!("{} {} {year}", words.get(clock.checked_sub(2)?)?, words[clock - 1]);
    format!("{}T{}", chrono::NaiveDate::parse_from_str(&date, "%b %d %Y").ok()?, words[clock]).parse().ok()
}

fn opens_with_header(next: &[u8]) -> bool {
    let name = next.iter().take(80).take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'-').count();
    let common = ["from", "to", "date", "subject", "received"]
        .iter()
        .any(|known| next[..name].eq_ignore_ascii_case(known.as_bytes()));
    next.get(name) == Some(&b':') && (common || next[..name].contains(&b'-'))
}

impl Mailbox for Files {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn scan(
        &mut self,
        ingest: &mut Ingest,
        window: Window,
        found: &mut dyn FnMut(&mut Ingest, Place, Head),
    ) -> Result<bool> {
        self.opened = self.paths.iter().map(|_| (false, None)).collect();
        let mut older = false;
        ingest.dropped("files of Apple Mail or Outlook (save them as mbox or .eml)", self.unreadable);
        for number in 0..self.paths.len() {
            let (path, discarded) = (self.paths[number].to_string_lossy().into_owned(), self.discarded[number]);
            let outcome = self.scan_file(number, |place, headers, arrived| {
                ingest.progress.advance(1);
                match Head::parse(headers, arrived) {
                    Ok(head) if window.holds(head.time) => {
                        found(ingest, place, Head { discarded: discarded || head.discarded, ..head })
                    }
                    Ok(head) => {
                        older |= window.from.is_some_and(|from| head.time < from);
                        ingest.dropped("messages outside the dates", 1);
                    }
                    Err(error) => ingest.fail(&format!("{path} at byte {}", place.at), &error),
                }
            });
            outcome.unwrap_or_else(|error| ingest.fail(&path, &error));
        }
        Ok(older)
    }

    fn fetch(&mut self, places: &[Place]) -> Vec<Result<Option<Vec<u8>>>> {
        places
            .iter()
            .map(|place| {
                self.read(*place).map(Some).with_context(|| format!("cannot read {}", self.paths[place.file].display()))
            })
            .collect()
    }
}
