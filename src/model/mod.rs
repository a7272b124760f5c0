//! Plain types and their rules.

mod agent;
mod anchor;
mod channel;
mod citation;
mod draft;
mod episode;
mod erasure;
mod event;
mod filter;
mod fix;
mod graph;
mod group;
mod ids;
mod message;
mod part;
mod said;
mod snapshot;
mod trust;

pub use agent::{Agent, DELEGATED};
pub use anchor::{Anchor, COMMIT_FILES, Drift};
pub use channel::{Channel, Channels, Item, Origin};
pub use citation::{session_in, short_citation};
pub use draft::{Content, Draft};
pub use episode::{Category, Episode, Kind, Passage, Role, Standing, State, Support, infer_parts, join};
pub use erasure::{Erasure, blank, occurrences};
pub use event::Event;
pub use filter::Filter;
pub use fix::{Fix, Remedy};
pub use graph::{Entity, Fact, form_of, is_vague, joined};
pub use group::{Claim, Fence, Group, Place, Scope};
pub use ids::{EpisodeRow, PassageKey};
pub use message::{Turn, turns};
pub use part::{ASSISTANT, OTHER_AGENT, Part, TOOLS_MARKER, USER};
pub use said::{LookOutcome, Occasion, Reason, Said};
pub use snapshot::Snapshot;
pub use trust::Trust;
