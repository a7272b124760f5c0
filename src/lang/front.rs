//! The front matter of a Markdown page. People and agents write it loosely, so a YAML parser would refuse much of it.

use std::collections::HashMap;

/// Each top-level property, with its lines.
#[derive(Default)]
pub struct Front<'a>(HashMap<&'a str, Vec<&'a str>>);

/// A page's properties, and the text after them.
pub fn split(page: &str) -> (Front<'_>, &str) {
    let opened = page.strip_prefix("---").filter(|rest| rest.trim_start_matches([' ', '\r']).starts_with('\n'));
    let Some((head, body)) = opened.and_then(|rest| rest.split_once("\n---")) else { return (Front::default(), page) };
    let (mut front, mut lines) = (Front::default(), head.lines().peekable());
    while let Some(line) = lines.next() {
        let Some((name, first)) = line.split_once(':') else { continue };
        // A long value goes on in indented lines, often after a mark such as `>-`.
        let first = Some(first.trim()).filter(|first| !first.trim_matches(['>', '|', '-', '+']).is_empty());
        let rest = std::iter::from_fn(|| lines.next_if(|line| line.is_empty() || line.starts_with([' ', '\t', '-'])));
        front.0.insert(name.trim(), first.into_iter().chain(rest.map(str::trim)).collect());
    }
    (front, body.split_once('\n').map_or("", |(_, body)| body))
}

impl Front<'_> {
    /// `None` if it is missing or empty.
    pub fn text(&self, name: &str) -> Option<String> {
        Some(unquoted(&self.0.get(name)?.join(" "))).filter(|value| !value.is_empty())
    }

    /// A property of a property.
    pub fn inner(&self, outer: &str, name: &str) -> Option<String> {
        let mut pairs = self.0.get(outer)?.iter().filter_map(|line| line.split_once(':'));
        pairs.find(|(found, _)| *found == name).map(|(_, value)| unquoted(value))
    }

    /// A list with an item to a line, one in brackets, or a single value.
    pub fn list(&self, name: &str) -> Vec<String> {
        let lines = self.0.get(name).map_or(&[][..], Vec::as_slice);
        let joined = lines.join(" ");
        let items = match joined.trim().strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            Some(inner) => serde_json::from_str(&joined).unwrap_or_else(|_| items_of(inner)),
            None => Vec::from_iter(
                lines
                    .iter()
                    .filter(|line| !line.starts_with('#'))
                    .map(|line| unquoted(line.strip_prefix("- ").unwrap_or(line))),
            ),
        };
        items.into_iter().filter(|item| !item.is_empty()).collect()
    }
}

/// Cuts at the commas, but for those in a glob's braces.
fn items_of(list: &str) -> Vec<String> {
    let mut braces = 0;
    let is_cut = |c: char| {
        braces += i32::from(c == '{') - i32::from(c == '}');
        c == ',' && braces == 0
    };
    list.split(is_cut).map(unquoted).collect()
}

fn unquoted(value: &str) -> String {
    serde_json::from_str(value).unwrap_or_else(|_| value.trim().trim_matches('\'').to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn properties_are_read_in_each_usual_form() {
        let page = "---\r\nname: Tax: per line\r\nmetadata:\r\n  type: feedback\r\na:\r\n- \"x/*\"\r\n- y\r\nb: [x, 'y']\r\n---\r\nText";
        let (front, body) = split(page);
        assert_eq!((front.text("name").unwrap().as_str(), body), ("Tax: per line", "Text"));
        assert_eq!(front.inner("metadata", "type").unwrap(), "feedback");
        assert_eq!([front.list("a"), front.list("b")], [["x/*", "y"], ["x", "y"]]);
    }
}
