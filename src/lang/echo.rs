//! Claude tends to say a new rule back in its own words. That echo must not outlive the rule.

use super::{prose, similar};

/// `reply` with a gap for each sentence that takes up two thirds of what `statement` is about.
pub fn without(statement: &str, reply: &str) -> String {
    strike(statement, reply, |_, _| true)
}

/// The same for the sentences that are mostly made of those words. The answer to a request uses them too, and adds its own.
pub fn without_mere_echoes(statement: &str, reply: &str) -> String {
    strike(statement, reply, |shared, own| 2 * shared > own)
}

/// `is_echo` is given how many subjects a sentence shares with the statement, and how many it has.
fn strike(statement: &str, reply: &str, is_echo: fn(usize, usize) -> bool) -> String {
    let (subjects, mut rest) = (similar::subjects(statement), reply.to_owned());
    for (start, end) in prose::sentences(reply).into_iter().rev() {
        let own = similar::subjects(&reply[start..end]);
        let shared = own.intersection(&subjects).count();
        if shared >= 2 && shared * 3 >= subjects.len() * 2 && is_echo(shared, own.len()) {
            rest.replace_range(start..end, GAP);
        }
    }
    rest
}

/// Stands where words were taken out of a passage.
pub const GAP: &str = "[…]";

/// Whether `rest` is what is left of a text once some of its words have been struck.
pub fn is_rest_of(rest: &str, text: &str) -> bool {
    rest != text && rest.split(GAP).all(|piece| text.contains(piece.trim()))
}
