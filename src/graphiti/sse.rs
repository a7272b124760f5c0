//! Reads server-sent events.

use std::io::BufRead;

use anyhow::{Result, ensure};

use crate::base::input;

/// The data of the next event, or `None` at the end of the stream. Comments, such as the pings
/// that a slow call gets, are passed over.
pub fn next_data(stream: &mut impl BufRead, limit: usize) -> Result<Option<Vec<u8>>> {
    let (mut data, mut line) = (None::<Vec<u8>>, Vec::new());
    while let Some(read) = input::read_line(stream, &mut line, limit)? {
        let size = data.as_ref().map_or(0, Vec::len) + line.len();
        ensure!(!read.too_long && size <= limit, "its reply is longer than the limit of {} MiB", limit >> 20);
        let line = line.strip_suffix(b"\n").unwrap_or(&line);
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        if line.is_empty() && data.is_some() {
            break;
        }
        if let Some(value) = line.strip_prefix(b"data:") {
            if let Some(earlier) = &mut data {
                earlier.push(b'\n');
            }
            data.get_or_insert_default().extend(value.strip_prefix(b" ").unwrap_or(value));
        }
    }
    Ok(data)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn skips_pings_and_joins_lines() {
        let mut stream = &b": ping\r\n\r\nevent: message\r\ndata: {\r\ndata:}\r\n\r\ndata: last"[..];
        let events: Vec<_> = std::iter::from_fn(|| next_data(&mut stream, 99).unwrap()).collect();
        assert_eq!(events, [&b"{\n}"[..], b"last"]);
        assert!(next_data(&mut &b"data: 0123456789\n\n"[..], 8).is_err());
    }
}
