//! A flag's comma-separated values.

use std::convert::Infallible;
use std::str::FromStr;

#[derive(Clone, Debug, Default)]
pub struct List(pub Vec<String>);

impl FromStr for List {
    type Err = Infallible;

    fn from_str(value: &str) -> Result<Self, Infallible> {
        Ok(Self(value.split(',').map(str::trim).filter(|item| !item.is_empty()).map(String::from).collect()))
    }
}

impl List {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The items without the `@` or `#` that people write before names in chat.
    pub fn bare(&self) -> Self {
        Self(
            self.0
                .iter()
                .map(|item| item.trim_start_matches(['@', '#']).to_owned())
                .filter(|item| !item.is_empty())
                .collect(),
        )
    }

    /// Whether any item is part of `text`, in any case.
    pub fn occurs_in(&self, text: &str) -> bool {
        let text = if self.is_empty() { String::new() } else { text.to_lowercase() };
        self.0.iter().any(|item| text.contains(&item.to_lowercase()))
    }
}

/// Why a text is dropped by keywords that it must or must not have, if it is.
pub fn keyword_objection(include: &List, exclude: &List, text: &str) -> Option<&'static str> {
    let missing = (!include.is_empty() && !include.occurs_in(text)).then_some("none of --include-keywords");
    exclude.occurs_in(text).then_some("one of --exclude-keywords").or(missing)
}
