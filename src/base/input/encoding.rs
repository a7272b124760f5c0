//! Text in any ordinary encoding.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result};
use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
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
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    // A byte order mark overrules the guess. Signs alone, as in "£50", are no evidence of another alphabet.
    let western = bytes.iter().all(|byte| *byte < 0xc0).then_some(&b"uk"[..]);
    let text = detector.guess(western, Utf8Detection::Allow).decode(bytes).0;
    (!text.contains('\0')).then(|| text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// Streams text without its byte order mark, turning UTF-16 into UTF-8. Other bytes pass through.
pub fn decoding<'a>(source: impl Read + 'a) -> impl BufRead + 'a {
    BufReader::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source))
}

#[cfg(test)]
mod tests {
    use encoding_rs::WINDOWS_1252;

    use super::*;

    #[test]
    fn every_ordinary_encoding_gives_the_same_text() {
        let text = "Die Größe der Straße wurde geändert, café für alle.\nZweite Zeile\n";
        let crlf = text.replace('\n', "\r\n");
        let utf16 = |text: &str, order: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(order).collect::<Vec<_>>();
        for bytes in [
            format!("\u{feff}{crlf}").into_bytes(),
            utf16(&format!("\u{feff}{crlf}"), u16::to_le_bytes),
            utf16(&format!("\u{feff}{text}"), u16::to_be_bytes),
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
