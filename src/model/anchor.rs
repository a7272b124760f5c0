//! The code that a memory is about, and what has become of it.

use serde::{Deserialize, Serialize};

use crate::base::text::named_enum;

/// Opens the last line of a stored commit, which lists its files.
pub const COMMIT_FILES: &str = "Files changed: ";

named_enum!(Drift, "a change to the code" {
    Deleted = "deleted",
    Renamed = "renamed",
    Rewritten = "rewritten",
});

impl Drift {
    pub fn label(self) -> &'static str {
        match self {
            Self::Deleted => "stale: code since deleted",
            Self::Renamed => "stale: file since renamed",
            Self::Rewritten => "stale: code since rewritten",
        }
    }
}

/// A file or symbol that a memory names, with a commit that had it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Anchor {
    /// The symbol, or the file's path at `commit`.
    pub name: String,
    pub is_symbol: bool,
    /// The file's path when it was last seen. For a symbol, that of a file which had it.
    pub path: String,
    pub commit: String,
    pub drift: Option<Drift>,
}

impl std::fmt::Display for Anchor {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} at {}", self.name, crate::base::text::cut(&self.commit, 10))?;
        match self.drift {
            Some(Drift::Deleted) => write!(f, ", since deleted"),
            _ if !self.is_symbol && self.path != self.name => write!(f, ", since renamed to {}", self.path),
            Some(drift) => write!(f, ", since {drift}"),
            None => Ok(()),
        }
    }
}
