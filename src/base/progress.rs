//! How a long operation tells its caller where it is, without printing anything itself.

pub trait Progress {
    /// A stage starts, with this many items if that is known.
    fn begin(&self, _what: &str, _total: Option<u64>) {}

    /// A stage starts that is counted in bytes.
    fn begin_bytes(&self, _what: &str, _total: Option<u64>) {}

    fn advance(&self, _done: u64) {}

    fn end(&self) {}

    /// Something that the user should hear now, such as an item that failed or a wait.
    fn say(&self, _message: &str) {}
}

/// For work that nobody is watching.
pub struct Unwatched;

impl Progress for Unwatched {}
