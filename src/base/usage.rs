//! Bad usage, which exits 2, as against a failure, which exits 1.

/// The input is not what the command needs.
#[derive(Debug)]
pub struct BadInput(pub String);

impl std::fmt::Display for BadInput {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for BadInput {}

/// Like `ensure!`, for input that is missing or of the wrong kind.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        anyhow::ensure!($condition, $crate::base::usage::BadInput(format!($($message)+)))
    };
}

pub(crate) use require;
