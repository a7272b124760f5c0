//! Owner-only files, and readers for text as people really save it.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;
use sha2::{Digest, Sha256};

use crate::time::Time;

pub fn create_private_dir(path: &Path) -> Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path).with_context(|| format!("cannot create {}", path.display()))
}

/// Opens a file for appending, creating it and its folder for the owner alone.
pub fn append_private(path: &Path) -> Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true).read(true).append(true);
    if let Ok(file) = options.open(path) {
        return Ok(file);
    }
    create_private_dir(folder_of(path))?;
    options.open(path).with_context(|| format!("cannot write {}", path.display()))
}

/// Replaces a file in one step, so that no reader sees half of it. It does not wait for the disk.
pub fn publish(path: &Path, content: &[u8]) -> Result<()> {
    publish_with(path, false, |file| Ok(file.write_all(content)?))
}

/// Like [`publish`], and the content is on the disk when this returns.
pub fn publish_durably(path: &Path, content: &[u8]) -> Result<()> {
    publish_with(path, true, |file| Ok(file.write_all(content)?))
}

/// Like [`publish`], for content that is streamed.
pub fn publish_with<T>(path: &Path, durable: bool, write: impl FnOnce(&mut dyn Write) -> Result<T>) -> Result<T> {
    create_private_dir(folder_of(path))?;
    let replace = || -> Result<T> {
        // A device or a pipe, such as /dev/stdout, must not be replaced by a file.
        if path.metadata().is_ok_and(|found| !found.is_file()) {
            return write(&mut OpenOptions::new().write(true).open(path)?);
        }
        let mut draft = tempfile::NamedTempFile::new_in(folder_of(path))?;
        let value = write(&mut draft)?;
        if durable {
            draft.as_file().sync_all()?;
        }
        draft.persist(path).map_err(|failed| failed.error)?;
        Ok(value)
    };
    replace().with_context(|| format!("cannot write {}", path.display()))
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Removes a file; one that is already gone is no failure.
pub fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            Err(error).with_context(|| format!("cannot remove {}", path.display()))
        }
        _ => Ok(()),
    }
}

pub fn modified(path: &Path) -> Option<Time> {
    Some(fs::metadata(path).ok()?.modified().ok()?.into())
}

/// What a folder holds, in name order; nothing if it cannot be read.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

pub fn sha256_of(path: &Path) -> io::Result<String> {
    let (mut reader, mut hasher) = (BufReader::with_capacity(1 << 20, File::open(path)?), Sha256::new());
    while !reader.fill_buf()?.is_empty() {
        hasher.update(reader.buffer());
        reader.consume(reader.buffer().len());
    }
    Ok(crate::text::hex(&hasher.finalize()))
}

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

/// The most that one document, or one file of an export, may hold.
pub const MAX_TEXT_BYTES: u64 = 32 << 20;

/// A file's text, decoded. `None` means binary content.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", path.display()))?;
    anyhow::ensure!(
        bytes.len() as u64 <= MAX_TEXT_BYTES,
        "it is larger than the limit of {} MiB: split it, or leave it out",
        MAX_TEXT_BYTES >> 20
    );
    Ok(decode(&bytes))
}

/// Decodes text in any ordinary encoding, with `\n` line ends. `None` means binary content.
pub fn decode(bytes: &[u8]) -> Option<String> {
    let text = match Encoding::for_bom(bytes).map(|(encoding, _)| encoding).or_else(|| unmarked_utf16(bytes)) {
        Some(encoding) => encoding.decode(bytes).0,
        None if bytes.contains(&0) => return None,
        None => std::str::from_utf8(bytes).map_or_else(|_| guess_encoding(bytes).decode(bytes).0, Into::into),
    };
    Some(text.replace("\r\n", "\n").replace('\r', "\n"))
}

fn guess_encoding(bytes: &[u8]) -> &'static Encoding {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    let guess = detector.guess(None, Utf8Detection::Deny);
    if !guess.is_single_byte() {
        return guess;
    }
    // A sign that stands apart, as in "£50", is no evidence of another alphabet.
    let (guessed, western) = (guess.decode(bytes).0, WINDOWS_1252.decode(bytes).0);
    let is_letter = |at: usize| bytes.get(at).is_some_and(|byte| byte.is_ascii_alphabetic() || *byte >= 0xc0);
    let mut differences = guessed.chars().zip(western.chars()).enumerate().filter(|(_, (a, b))| a != b);
    if differences.any(|(at, _)| is_letter(at.wrapping_sub(1)) || is_letter(at + 1)) { guess } else { WINDOWS_1252 }
}

/// UTF-16 without a byte order mark shows as a zero in most second bytes.
fn unmarked_utf16(bytes: &[u8]) -> Option<&'static Encoding> {
    let pairs = bytes[..bytes.len().min(4096)].chunks_exact(2);
    let total = pairs.len();
    let zeros = |side: usize| pairs.clone().filter(|pair| pair[side] == 0).count();
    match (zeros(0), zeros(1)) {
        (even, odd) if odd * 2 > total && even * 20 < total => Some(UTF_16LE),
        (even, odd) if even * 2 > total && odd * 20 < total => Some(UTF_16BE),
        _ => None,
    }
}

/// Streams text without its byte order mark, turning UTF-16 into UTF-8. Other bytes pass through.
pub fn decoding<'a>(source: impl Read + 'a) -> io::Result<impl BufRead + 'a> {
    let mut source = BufReader::new(source);
    let unmarked = unmarked_utf16(source.fill_buf()?);
    let decoder = DecodeReaderBytesBuilder::new().encoding(unmarked).utf8_passthru(true).strip_bom(true).build(source);
    Ok(BufReader::new(decoder))
}

/// What [`read_line`] consumed.
pub struct Line {
    pub bytes: u64,
    /// It ended in a line break rather than at the end of the input.
    pub complete: bool,
    /// It passed the limit, and the buffer holds only its beginning.
    pub too_long: bool,
}

/// Reads one line into `buffer`, never holding more than `limit` bytes of it.
pub fn read_line(reader: &mut impl BufRead, buffer: &mut Vec<u8>, limit: usize) -> io::Result<Option<Line>> {
    buffer.clear();
    let mut line = Line { bytes: 0, complete: false, too_long: false };
    while !line.complete {
        let available = reader.fill_buf()?;
        if available.is_empty() {
            break;
        }
        let end = memchr::memchr(b'\n', available);
        let taken = end.map_or(available.len(), |at| at + 1);
        line.complete = end.is_some();
        line.too_long |= buffer.len() + taken > limit;
        if !line.too_long {
            buffer.extend_from_slice(&available[..taken]);
        }
        line.bytes += taken as u64;
        reader.consume(taken);
    }
    Ok((line.bytes > 0).then_some(line))
}

/// Rewrites JSON that a strict parser refuses though its meaning is plain: bytes that are not
/// UTF-8, and the lone surrogate escapes that a cut-off emoji leaves.
pub fn mend_json(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    let unit = |rest: &str| u16::from_str_radix(rest.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut mended = String::with_capacity(text.len());
    let mut rest = text.trim_start_matches('\u{feff}');
    while let Some(at) = rest.find('\\') {
        mended.push_str(&rest[..at]);
        rest = &rest[at..];
        let (kept, length) = match unit(rest) {
            Some(0xd800..=0xdbff) if matches!(unit(&rest[6..]), Some(0xdc00..=0xdfff)) => (&rest[..12], 12),
            Some(0xd800..=0xdfff) => ("\u{fffd}", 6),
            _ => (crate::text::cut(rest, 2), crate::text::cut(rest, 2).len()),
        };
        mended.push_str(kept);
        rest = &rest[length..];
    }
    mended + rest
}

/// Refuses JSON that would fill the memory: parsed, a value takes 70 bytes, however short it is written.
pub fn check_value_count(json: &[u8]) -> Result<()> {
    let few = json.len() < 1 << 21 || memchr::memchr_iter(b',', json).count() <= 2_000_000;
    anyhow::ensure!(few, "it has more than the limit of 2 million values: split it");
    Ok(())
}

/// Parses JSON, mending it first if it has to be.
pub fn parse_json<T: serde::de::DeserializeOwned>(bytes: &[u8]) -> serde_json::Result<T> {
    serde_json::from_slice(bytes).or_else(|_| serde_json::from_str(&mend_json(bytes)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_ordinary_encoding_gives_the_same_text() {
        let text = "Die Größe der Straße wurde geändert, café für alle.\nZweite Zeile\n";
        let crlf = text.replace('\n', "\r\n");
        let utf16 = |text: &str, order: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(order).collect::<Vec<_>>();
        for bytes in [
            format!("\u{feff}{crlf}").into_bytes(),
            utf16(&format!("\u{feff}{crlf}"), u16::to_le_bytes),
            utf16(text, u16::to_le_bytes),
            utf16(text, u16::to_be_bytes),
            WINDOWS_1252.encode(text).0.into_owned(),
        ] {
            assert_eq!(decode(&bytes).unwrap(), text);
        }
        for (text, encoding) in [
            ("Delivery is free for orders over £50. Below that the courier charges £4.95.", WINDOWS_1252),
            ("Доставка бесплатна для заказов дороже ста рублей.", encoding_rs::WINDOWS_1251),
            ("Dostawa jest bezpłatna dla zamówień powyżej stu złotych.", encoding_rs::WINDOWS_1250),
        ] {
            assert_eq!(decode(&encoding.encode(text).0).unwrap(), text);
        }
        assert_eq!(decode(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"), None);
    }

    #[test]
    fn a_long_line_is_skipped_without_being_held() {
        let mut reader = BufReader::with_capacity(4, &b"0123456789\nok"[..]);
        let mut buffer = Vec::new();
        let first = read_line(&mut reader, &mut buffer, 5).unwrap().unwrap();
        assert!(first.too_long && first.complete && first.bytes == 11 && buffer.len() <= 5);
        let second = read_line(&mut reader, &mut buffer, 5).unwrap().unwrap();
        assert!(!second.complete && buffer == b"ok");
    }

    #[test]
    fn a_cut_emoji_does_not_cost_the_line() {
        let parsed: String = parse_json(br#""a\ud83d b \ud83d\ude00 \\ud83d""#).unwrap();
        assert_eq!(parsed, "a\u{fffd} b 😀 \\ud83d");
    }
}
