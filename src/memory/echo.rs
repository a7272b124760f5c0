//! Claude tends to say a new rule back in its own words. That echo must not outlive the rule.

use std::ops::Range;

use super::remove::GAP;
use super::similar;
use crate::text;

/// The serials of the passages that can hold the answer to the one with this serial.
pub fn replies_to(serial: u32) -> Range<u32> {
    serial + 1..serial + 3
}

/// `reply` with a gap for each sentence that takes up two thirds of what `statement` is about.
pub fn without(statement: &str, reply: &str) -> String {
    let (subjects, mut rest) = (similar::subjects(statement), reply.to_owned());
    for (start, end) in text::sentences(reply).into_iter().rev() {
        let shared = similar::subjects(&reply[start..end]).intersection(&subjects).count();
        if shared >= 2 && shared * 3 >= subjects.len() * 2 {
            rest.replace_range(start..end, GAP);
        }
    }
    rest
}
