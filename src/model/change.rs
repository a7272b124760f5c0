//! What can happen to a memory or a project. The log holds these, and nothing else.
//!
//! A change names memories by their ids and holds no text, so it can be exported and replayed in another store.

use super::channel::Channel;
use super::episode::{Category, State};
use super::group::Group;
use crate::base::text::named_enum;

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    Added(Channel),
    Updated,
    /// Part of its text was lost with a damaged store.
    Salvaged,
    Reinforced,
    Became(State, Cause),
    /// The whole memory went, or the passage with this id.
    Removed(Departure, Option<String>),
    Moved {
        from: Group,
    },
    Pinned,
    /// It was made to be the pin of the passage with this id.
    PinnedFor(String),
    Unpinned,
    /// The hooks no longer volunteer the memory or the turn with this id.
    Muted(String),
    Unmuted(String),
    /// It seems to contradict the memory with this id.
    Flagged(String),
    /// The user says that it and the memory with this id both hold.
    Reconciled(String),
    SplitFrom(String),
    /// It gained or lost the edge with this id.
    Linked(String),
    Unlinked(String),
    /// An upgrade gave it this category.
    Categorised(Category),
    /// The user lets a server have it, although it is a preference or a pin.
    Published,
    /// It gained a guard, lost it, or had it changed.
    Guarded,
    /// The user had to say it again, in the turn with this id.
    Missed(String),
    /// The user has accepted or dismissed a suggestion that quoted this conversation's sentence with this hash.
    Answered(String),
    /// A model's daily look at the brief put it away, in favour of the memory with this id.
    Tidied(String),
    /// These four concern a whole project.
    Paused,
    Resumed,
    LeftOut,
    TakenIn,
}

/// Why a memory's state changed.
#[derive(Clone, Debug, PartialEq)]
pub enum Cause {
    /// Someone asked for it.
    Asked,
    /// The memory with this id replaces it, absorbs it or stands against it.
    Memory(String),
    Cold,
    Rewound,
    Reverted,
    StoppedWorking,
    WorkedAgain,
}

named_enum!(
    /// Why something left the store.
    Departure, "a reason for a removal" {
    Forgotten = "forgotten",
    Erased = "erased",
    /// It may be ingested again.
    Wiped = "wiped",
    /// Its source no longer has it.
    Removed = "removed",
    /// The group that it was moved to had it already.
    Moved = "moved",
    /// Its mails have joined another thread.
    Merged = "merged",
    Rewound = "rewound",
});

impl Departure {
    /// Whether nothing may bring it back.
    pub fn is_for_good(self) -> bool {
        matches!(self, Self::Forgotten | Self::Erased)
    }
}

const NAMED_CAUSES: [(Cause, &str); 6] = [
    (Cause::Asked, ""),
    (Cause::Cold, "cold"),
    (Cause::Rewound, "rewound"),
    (Cause::Reverted, "reverted"),
    (Cause::StoppedWorking, "it stopped working"),
    (Cause::WorkedAgain, "it worked again"),
];

impl Cause {
    fn detail(&self) -> &str {
        match self {
            Self::Memory(id) => id,
            named => NAMED_CAUSES.iter().find(|(cause, _)| cause == named).map_or("", |(_, detail)| detail),
        }
    }

    fn of(detail: &str) -> Self {
        let named = NAMED_CAUSES.into_iter().find(|(_, known)| *known == detail);
        named.map_or_else(|| Self::Memory(detail.to_owned()), |(cause, _)| cause)
    }
}

impl Change {
    /// Its `kind` and `detail`, as it is stored and shown.
    pub fn words(&self) -> (&'static str, &str) {
        match self {
            Self::Added(channel) => ("added", channel.as_str()),
            Self::Updated => ("updated", ""),
            Self::Salvaged => ("salvaged", ""),
            Self::Reinforced => ("reinforced", ""),
            Self::Became(State::Current, cause) => ("restored", cause.detail()),
            Self::Became(state, cause) => (state.as_str(), cause.detail()),
            Self::Removed(why, passage) => (why.as_str(), passage.as_deref().unwrap_or("")),
            Self::Moved { from } => ("moved", from.as_str()),
            Self::Pinned => ("pinned", ""),
            Self::PinnedFor(id) => ("pinned", id),
            Self::Unpinned => ("unpinned", ""),
            Self::Muted(id) => ("unhelpful", id),
            Self::Unmuted(id) => ("helpful", id),
            Self::Flagged(id) => ("flagged", id),
            Self::Reconciled(id) => ("reconciled", id),
            Self::SplitFrom(id) => ("split", id),
            Self::Linked(id) => ("linked", id),
            Self::Unlinked(id) => ("unlinked", id),
            Self::Categorised(category) => ("categorised", category.as_str()),
            Self::Published => ("published", ""),
            Self::Guarded => ("guarded", ""),
            Self::Missed(turn) => ("missed", turn),
            Self::Answered(hash) => ("answered", hash),
            Self::Tidied(id) => ("tidied", id),
            Self::Paused => ("paused", ""),
            Self::Resumed => ("resumed", ""),
            Self::LeftOut => ("left-out", ""),
            Self::TakenIn => ("taken-in", ""),
        }
    }

    /// The reverse. `None` for words that this version would not write.
    pub fn from_words(kind: &str, detail: &str) -> Option<Self> {
        let id = detail.to_owned();
        Some(match (kind, detail) {
            ("added", channel) => Self::Added(channel.parse().ok()?),
            ("updated", _) => Self::Updated,
            ("salvaged", _) => Self::Salvaged,
            ("reinforced", _) => Self::Reinforced,
            ("restored", cause) => Self::Became(State::Current, Cause::of(cause)),
            ("moved", from) if !from.is_empty() => Self::Moved { from: from.parse().ok()? },
            ("pinned", "") => Self::Pinned,
            ("pinned", _) => Self::PinnedFor(id),
            ("unpinned", _) => Self::Unpinned,
            ("unhelpful", _) => Self::Muted(id),
            ("helpful", _) => Self::Unmuted(id),
            ("flagged", _) => Self::Flagged(id),
            ("reconciled", _) => Self::Reconciled(id),
            ("split", _) => Self::SplitFrom(id),
            ("linked", _) => Self::Linked(id),
            ("unlinked", _) => Self::Unlinked(id),
            ("categorised", category) => Self::Categorised(category.parse().ok()?),
            ("published", _) => Self::Published,
            ("guarded", _) => Self::Guarded,
            ("missed", _) => Self::Missed(id),
            ("answered", _) => Self::Answered(id),
            ("tidied", _) => Self::Tidied(id),
            ("paused", _) => Self::Paused,
            ("resumed", _) => Self::Resumed,
            ("left-out", _) => Self::LeftOut,
            ("taken-in", _) => Self::TakenIn,
            _ => match kind.parse() {
                Ok(state) => Self::Became(state, Cause::of(detail)),
                Err(_) => Self::Removed(kind.parse().ok()?, (!id.is_empty()).then_some(id)),
            },
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_is_read_back_as_it_was_written() {
        let id = || "0a1b2c3d4e.7".to_owned();
        let causes = NAMED_CAUSES.map(|(cause, _)| cause).into_iter().chain([Cause::Memory(id())]);
        let mut changes = vec![
            Change::Added(Channel::Git),
            Change::Moved { from: Group::fleet() },
            Change::Categorised(Category::Preference),
            Change::Updated,
            Change::Salvaged,
            Change::Reinforced,
            Change::Pinned,
            Change::Unpinned,
            Change::Paused,
            Change::Resumed,
            Change::LeftOut,
            Change::TakenIn,
            Change::Removed(Departure::Forgotten, Some(id())),
        ];
        let naming = [Change::PinnedFor, Change::Muted, Change::Unmuted, Change::Flagged, Change::Reconciled];
        changes.extend(naming.iter().map(|change| change(id())));
        changes.extend([Change::SplitFrom, Change::Linked, Change::Unlinked].map(|change| change(id())));
        changes.extend(Departure::ALL.iter().map(|why| Change::Removed(*why, None)));
        changes
            .extend(causes.flat_map(|cause| State::ALL.iter().map(move |state| Change::Became(*state, cause.clone()))));
        for change in changes {
            let (kind, detail) = change.words();
            assert_eq!(Change::from_words(kind, detail).as_ref(), Some(&change));
        }
    }
}
