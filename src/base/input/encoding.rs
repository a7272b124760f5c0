//! Text in any ordinary encoding.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result};
use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;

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
}
