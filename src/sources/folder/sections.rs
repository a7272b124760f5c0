//! Cuts a document at its headings of the first two levels.

use std::ops::Range;
use std::path::Path;

use pulldown_cmark::{Event, HeadingLevel, Parser, Tag, TagEnd};

use crate::base::{files, text};
use crate::lang::{prose, split};

pub struct Section<'a> {
    pub title: Option<String>,
    pub text: &'a str,
}

type Heading = (Range<usize>, String);

pub fn of<'a>(path: &Path, text: &'a str) -> Vec<Section<'a>> {
    let is = |extensions: &[&str]| extensions.iter().any(|extension| files::has_extension(path, extension));
    let (text, headings) = if is(&["md", "markdown", "mdx"]) {
        let text = without_front_matter(text);
        (text, markdown_headings(text))
    } else {
        (text, if is(&["rst", "rest"]) { rst_headings(text) } else { Vec::new() })
    };
    let (mut sections, mut from, mut own_text, mut title) = (Vec::new(), 0, 0, None);
    for (range, next) in headings {
        // A heading with nothing under it opens the section that follows.
        if !text[own_text.min(range.start)..range.start].trim().is_empty() {
            sections.push(Section { title: title.take(), text: text[from..range.start].trim() });
            from = range.start;
        }
        (own_text, title) = (range.end.min(text.len()), Some(text::one_line(&next)).filter(|title| !title.is_empty()));
    }
    sections.push(Section { title, text: text[from..].trim() });
    sections
}

fn without_front_matter(text: &str) -> &str {
    let Some((fence, rest)) = text.split_once('\n').filter(|(first, _)| matches!(first.trim_end(), "---" | "+++"))
    else {
        return text;
    };
    // A rule at the top of a document is followed by prose, not by a key.
    let keyed = rest
        .lines()
        .find(|line| !line.starts_with('#'))
        .is_some_and(|line| line.contains([':', '=']) || line.trim() == fence.trim());
    let mut end = 0;
    for line in rest.split_inclusive('\n').filter(|_| keyed) {
        end += line.len();
        if line.trim_end() == fence.trim_end() || line.trim_end() == "..." {
            return &rest[end..];
        }
    }
    text
}

fn markdown_headings(text: &str) -> Vec<Heading> {
    let (mut headings, mut depth, mut open) = (Vec::new(), 0, None::<Heading>);
    for (event, range) in Parser::new(text).into_offset_iter() {
        match (event, &mut open) {
            (Event::Start(tag), _) => {
                if depth == 0 && matches!(tag, Tag::Heading { level: HeadingLevel::H1 | HeadingLevel::H2, .. }) {
                    open = Some((range, String::new()));
                }
                depth += 1;
            }
            (Event::End(tag), _) => {
                depth -= 1;
                if matches!(tag, TagEnd::Heading(_)) {
                    headings.extend(open.take());
                }
            }
            (Event::Text(words) | Event::Code(words), Some((_, title))) => title.push_str(&words),
            (Event::SoftBreak, Some((_, title))) => title.push(' '),
            _ => {}
        }
    }
    headings
}

/// A title is underlined, and perhaps overlined, with one mark. Levels follow the order of first use.
fn rst_headings(text: &str) -> Vec<Heading> {
    let lines: Vec<_> = text
        .split_inclusive('\n')
        .scan(0, |at, line| Some((std::mem::replace(at, *at + line.len()), line.trim_end())))
        .collect();
    let mark = |line: &str| {
        line.chars()
            .next()
            .filter(|mark| mark.is_ascii_punctuation() && line.len() >= 3 && line.chars().all(|c| c == *mark))
    };
    let (mut styles, mut headings) = (Vec::new(), Vec::new());
    for at in 1..lines.len() {
        let ((start, title), (under_start, under)) = (lines[at - 1], lines[at]);
        let Some(style) = mark(under).filter(|_| title.contains(char::is_alphanumeric)) else { continue };
        let above = at.checked_sub(2).map(|at| lines[at]);
        let over = above.filter(|(_, line)| *line == under);
        if over.is_none()
            && (title.starts_with(char::is_whitespace)
                || above.is_some_and(|(_, line)| !line.is_empty() && mark(line).is_none()))
        {
            continue;
        }
        let style = (style, over.is_some());
        if !styles.contains(&style) {
            styles.push(style);
        }
        if styles.iter().take(2).any(|known| *known == style) {
            headings.push((over.map_or(start, |(start, _)| start)..under_start + under.len(), title.to_owned()));
        }
    }
    headings
}

/// A section in parts of about `words` words at most, cut between paragraphs where it can be.
pub fn parts(section: &str, words: usize) -> Vec<&str> {
    let total = prose::word_count(section).max(1);
    let characters = section.chars().count();
    split::pieces(section, if total <= words { characters } else { characters.saturating_mul(words) / total }.max(1))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn titles(name: &str, text: &str) -> Vec<String> {
        of(Path::new(name), text).into_iter().map(|section| section.title.unwrap_or_default()).collect()
    }

    #[test]
    fn only_real_markdown_headings_cut() {
        let text = "---\nstatus: done\n---\nIntro\n\n# One `x`\n\n````\n```\n## fenced\n````\n> ## quoted\n\n<!--\n## \
            hidden\n-->\n\nTwo\n---\n### deep\n~~~\n## open";
        assert_eq!(titles("a.MD", text), ["", "One x", "Two"]);
    }

    #[test]
    fn rst_levels_follow_first_use() {
        let text =
            "=====\nTitle\n=====\n\na\n\nPart\n----\n\nb::\n\n  Code\n  ----\n\nDeep\n~~~~\n\nc\n\nNext\n----\n\nd\n";
        assert_eq!(titles("a.rst", text), ["Title", "Part", "Next"]);
    }
}
