//! The query language of `--mode keyword`: AND, OR, NOT, brackets and quoted phrases.
//!
//! Of words that merely stand side by side, any may match. A phrase or bracket among them must.

use anyhow::{Result, bail, ensure};

use crate::lang::terms::{self, Term};

const MAX_DEPTH: usize = 32;

#[derive(Debug)]
pub enum Condition {
    /// All of these terms, which one written word gave.
    Word(Vec<Term>),
    Phrase(String, Vec<Term>),
    Not(Box<Condition>),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

type Tokens<'a> = std::iter::Peekable<std::vec::IntoIter<&'a str>>;

impl Condition {
    /// `None` if the query is plain words.
    pub fn parse(query: &str) -> Result<Option<Self>> {
        let tokens = tokens(query)?;
        if !tokens.iter().any(|token| matches!(*token, "AND" | "OR" | "NOT") || token.starts_with('"')) {
            return Ok(None);
        }
        let mut tokens = tokens.into_iter().peekable();
        let condition = any(&mut tokens, 0)?;
        ensure!(tokens.next().is_none(), "the query closes a bracket that it never opened");
        ensure!(
            !condition.terms(false).is_empty(),
            "the query needs a word to look for, beyond those it excludes and the commonest ones"
        );
        Ok(Some(condition))
    }

    /// The terms that a match may have, and with `excluded` also those that it may not.
    pub fn terms(&self, excluded: bool) -> Vec<Term> {
        match self {
            Self::Word(terms) | Self::Phrase(_, terms) => terms.clone(),
            Self::Not(inner) if excluded => inner.terms(true),
            Self::Not(_) => Vec::new(),
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(|part| part.terms(excluded)).collect(),
        }
    }

    /// Whether a passage meets the condition. Without its text the answer may be `None`: unknown.
    pub fn holds(&self, has: &impl Fn(&Term) -> bool, text: Option<&str>) -> Option<bool> {
        let unless = |parts: &[Self], decisive: bool| {
            let answers: Vec<_> = parts.iter().map(|part| part.holds(has, text)).collect();
            if answers.contains(&Some(decisive)) {
                Some(decisive)
            } else {
                answers.iter().all(Option::is_some).then_some(!decisive)
            }
        };
        match self {
            Self::Word(terms) => Some(terms.iter().all(has)),
            Self::Phrase(_, terms) if !terms.iter().all(has) => Some(false),
            Self::Phrase(phrase, _) => text.map(|text| spaced(text).contains(phrase.as_str())),
            Self::Not(inner) => inner.holds(has, text).map(|holds| !holds),
            Self::All(parts) => unless(parts, false),
            Self::Any(parts) => unless(parts, true),
        }
    }
}

/// Words with one space around each, so that a phrase matches whole words only.
fn spaced(text: &str) -> String {
    let apart = |c: char| if terms::is_unspaced(c) { format!(" {c} ") } else { c.to_string() };
    format!(" {} ", terms::plain_words(&text.chars().map(apart).collect::<String>()).join(" "))
}

fn tokens(query: &str) -> Result<Vec<&str>> {
    let (mut tokens, mut rest) = (Vec::new(), query.trim_start());
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '"' => match rest[1..].find('"') {
                Some(end) => end + 2,
                None => bail!("the query opens a quote that it never closes: close it, or leave out --mode keyword"),
            },
            '(' | ')' => 1,
            _ => rest.find(|c: char| c.is_whitespace() || "()\"".contains(c)).unwrap_or(rest.len()),
        };
        tokens.push(&rest[..length]);
        rest = rest[length..].trim_start();
    }
    Ok(tokens)
}

fn any(tokens: &mut Tokens, depth: usize) -> Result<Condition> {
    let mut parts = vec![all(tokens, depth)?];
    while tokens.next_if_eq(&"OR").is_some() {
        parts.push(all(tokens, depth)?);
    }
    Ok(Condition::Any(parts))
}

fn all(tokens: &mut Tokens, depth: usize) -> Result<Condition> {
    let mut required = Vec::new();
    loop {
        let mut words = Vec::new();
        loop {
            match item(tokens, depth)? {
                Condition::Word(terms) if terms.is_empty() => {}
                word @ Condition::Word(_) => words.push(word),
                other => required.push(other),
            }
            if tokens.peek().is_none_or(|next| matches!(*next, "AND" | "OR" | ")")) {
                break;
            }
        }
        if !words.is_empty() {
            required.push(Condition::Any(words));
        }
        if tokens.next_if_eq(&"AND").is_none() {
            return Ok(Condition::All(required));
        }
    }
}

fn item(tokens: &mut Tokens, depth: usize) -> Result<Condition> {
    ensure!(depth < MAX_DEPTH, "the query nests deeper than the limit of {MAX_DEPTH}: simplify it");
    Ok(match tokens.next() {
        None | Some("AND" | "OR" | ")") => bail!("the query lacks a word beside AND, OR, NOT or a bracket: add one"),
        Some("NOT") => Condition::Not(Box::new(item(tokens, depth + 1)?)),
        Some("(") => {
            let inner = any(tokens, depth + 1)?;
            ensure!(tokens.next() == Some(")"), "the query opens a bracket that it never closes");
            inner
        }
        Some(phrase) if phrase.starts_with('"') => Condition::Phrase(spaced(phrase), terms::asked(phrase)),
        Some(word) => Condition::Word(terms::asked(word)),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operators_and_phrases_mean_what_they_say() {
        let text = "Round the tax per line, in cents.";
        let indexed = terms::indexed(text);
        for (query, expected) in [
            ("tax AND cents", true),
            ("tax AND euros", false),
            ("euros OR tax", true),
            ("tax NOT cents", false),
            ("tax NOT \"cents per line\"", true),
            ("\"tax per line\"", true),
            ("\"line per tax\"", false),
            ("(euros OR cents) AND rounding", true),
            ("euros cents AND NOT invoice", true),
        ] {
            let condition = Condition::parse(query).unwrap().unwrap();
            assert_eq!(condition.holds(&|term| indexed.contains(term), Some(text)), Some(expected), "{query}");
        }
        for broken in ["tax AND", "\"tax", "(tax OR cents", "NOT tax", "tax OR cents)"] {
            assert!(Condition::parse(broken).is_err(), "{broken}");
        }
    }
}
