//! How far a memory is believed.

use crate::base::text::named_enum;

named_enum!(
    /// In rising order. It comes from the way that something arrived, never from its text.
    Trust, "a trust level" {
    External = "external",
    Agent = "agent",
    User = "user",
});

impl Trust {
    /// The confidence that a new memory starts with.
    pub fn first_confidence(self) -> f64 {
        match self {
            Self::User => 1.0,
            Self::Agent => 0.8,
            Self::External => 0.6,
        }
    }
}
