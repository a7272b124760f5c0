//! How far a memory is believed.

use crate::base::text::named_enum;

named_enum!(
    /// In rising order. It comes from the way that something arrived, never from its text.
    Trust, "a trust level" {
    External = "external",
    Agent = "agent",
    User = "user",
});
