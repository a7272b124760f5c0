//! The citations of conversations.

use crate::base::text;

/// The session id in the citation of a conversation, or of a memory that was made in one.
pub fn session_in(citation: &str) -> Option<&str> {
    let (scheme, rest) = citation.split_once("://")?;
    let session = rest.split(" [").next()?.rsplit('/').next()?;
    ((scheme.ends_with("-session") || scheme.ends_with("-conversation")) && !session.is_empty()).then_some(session)
}

/// A citation in short. A conversation is named by the start of its id, which is enough to find it.
pub fn short_citation(citation: &str) -> String {
    let (Some((scheme, _)), Some(session)) = (citation.split_once("://"), session_in(citation)) else {
        return if citation.is_empty() { "no source given" } else { text::cut(citation, 400) }.to_owned();
    };
    let is_uuid = session.len() == 36 && session.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    // The newer kind of UUID begins with the time, which conversations of the same minute share.
    let telling = if !is_uuid {
        60
    } else if session.as_bytes()[14] == b'7' {
        13
    } else {
        8
    };
    format!("{scheme}://{}", text::cut(session, telling))
}
