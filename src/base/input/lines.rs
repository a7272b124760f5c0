//! Lines, of which any may be too long to hold.

use std::io::{self, BufRead};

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

#[cfg(test)]
mod tests {
    use std::io::BufReader;

    use super::*;

    #[test]
    fn a_long_line_is_skipped_without_being_held() {
        let mut reader = BufReader::with_capacity(4, &b"0123456789\nok"[..]);
        let mut buffer = Vec::new();
        let first = read_line(&mut reader, &mut buffer, 5).unwrap().unwrap();
        assert!(first.too_long && first.complete && first.bytes == 11 && buffer.len() <= 5);
        let second = read_line(&mut reader, &mut buffer, 5).unwrap().unwrap();
        assert!(!second.complete && buffer == b"ok");
    }
}
