//! The citations of conversations.

use super::agent::Agent;
use crate::base::text;

/// That of a note which the user wrote.
pub const USERS_CITATION: &str = "pbg://remember";

/// The session id in the citation of a conversation, or of a memory that was made in one.
pub fn session_in(citation: &str) -> Option<&str> {
    let rest = Agent::of_citation(citation).and(citation.split_once("://"))?.1;
    let session = rest.split(" [").next()?.rsplit('/').next()?;
    (!session.is_empty()).then_some(session)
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

/// Whether it cites what was drawn from a conversation, rather than all of that.
pub fn is_drawn(citation: &str) -> bool {
    let is_a_session = Agent::of_citation(citation).is_some() && !is_written(citation);
    is_a_session
        && (citation.starts_with("claude-code-") || (citation.contains(" [") && !citation.starts_with("claude-")))
}

/// Whether it cites a memory that an agent wrote itself.
pub fn is_written(citation: &str) -> bool {
    Agent::of_citation(citation).is_some()
        && citation.split("://").next().is_some_and(|scheme| scheme.ends_with("-conversation"))
}

pub fn is_conversation(citation: &str) -> bool {
    Agent::of_citation(citation).is_some() && !is_drawn(citation) && !is_written(citation)
}
