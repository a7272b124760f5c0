//! Everything that the command line prints or asks. Results go to stdout, the rest to stderr.

use std::cell::RefCell;
use std::io::{self, BufRead, IsTerminal, Write};

use anyhow::{Result, bail, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

use crate::base::progress::Progress;
use crate::base::text;

pub struct Console {
    pub json: bool,
    bar: RefCell<ProgressBar>,
}

/// Stored text, made safe for a terminal.
pub fn plain(text: &str) -> String {
    text::printable(text)
}

/// Text that is indented, and folded to the terminal's width if there is one.
pub fn wrapped(text: &str) -> String {
    let width =
        console::Term::stdout().size_checked().map_or(usize::MAX, |(_, columns)| usize::from(columns).clamp(30, 110));
    textwrap::fill(text, textwrap::Options::new(width).initial_indent("  ").subsequent_indent("  "))
}

pub fn dim(text: impl std::fmt::Display) -> String {
    console::style(text::one_line(&text.to_string())).dim().to_string()
}

pub fn bold(text: &str) -> String {
    console::style(text::one_line(text)).bold().to_string()
}

pub fn labels(labels: &[&str]) -> String {
    labels.iter().map(|label| format!(" {}", console::style(format!("[{label}]")).yellow())).collect()
}

impl Console {
    pub fn new(json: bool) -> Self {
        Self { json, bar: RefCell::new(ProgressBar::hidden()) }
    }

    /// Prints a result: as JSON, or as the lines that `human` gives.
    pub fn report(&self, value: &impl Serialize, human: impl FnOnce() -> Vec<String>) -> Result<()> {
        let mut out = io::BufWriter::new(io::stdout().lock());
        for line in if self.json { vec![serde_json::to_string(value)?] } else { human() } {
            writeln!(out, "{line}")?;
        }
        Ok(out.flush()?)
    }

    pub fn tell(&self, value: &impl Serialize, line: impl Into<String>) -> Result<()> {
        self.report(value, || vec![line.into()])
    }

    /// A line of input, or `None` at its end.
    pub fn ask(&self, question: &str) -> Result<Option<String>> {
        write!(io::stderr(), "{question} ")?;
        let mut answer = String::new();
        Ok((io::stdin().lock().read_line(&mut answer)? > 0).then(|| answer.trim().to_owned()))
    }

    /// One key, or where there is no terminal the first letter of a line. `None` at the end of the input.
    pub fn key(&self, question: &str) -> Result<Option<char>> {
        let terminal = console::Term::stderr();
        if !terminal.is_term() || !io::stdin().is_terminal() {
            return Ok(self.ask(question)?.map(|line| line.to_lowercase().chars().next().unwrap_or(' ')));
        }
        terminal.write_str(&format!("{question} "))?;
        let key = match terminal.read_key()? {
            console::Key::Char(key) if !key.is_control() => Some(key.to_ascii_lowercase()),
            console::Key::Char(_) | console::Key::Escape => None,
            _ => Some(' '),
        };
        terminal.write_line(&key.map(String::from).unwrap_or_default())?;
        Ok(key)
    }

    /// Asks for a yes, unless `--yes` gave one. With nobody there to answer, that is an error.
    pub fn agrees(&self, yes: bool, question: &str) -> Result<bool> {
        if yes {
            return Ok(true);
        }
        let Some(answer) = self.ask(&format!("{question} [y/N]"))? else {
            self.say("");
            bail!("there was no answer, so nothing was done: pass --yes to go ahead")
        };
        // The Python plugin has its users type the verb, as in `wipe`.
        let repeats_verb = answer.len() > 3 && question.to_lowercase().starts_with(&format!("{answer} "));
        Ok(repeats_verb || matches!(answer.to_lowercase().as_str(), "y" | "yes"))
    }

    /// Like [`Self::agrees`], and says so when the answer is no.
    pub fn confirm(&self, yes: bool, question: &str) -> Result<bool> {
        let agreed = self.agrees(yes, question)?;
        if !agreed {
            self.say("Nothing was changed.");
        }
        Ok(agreed)
    }

    /// Lists what could not be done, and fails if there is any.
    pub fn fail_on(&self, problems: &[String]) -> Result<()> {
        problems.iter().for_each(|problem| self.say(&format!("pbg: {problem}")));
        ensure!(problems.is_empty(), "{} could not be done", text::count(problems.len(), "thing"));
        Ok(())
    }

    fn show_bar(&self, what: &str, total: Option<u64>, amounts: &str) {
        self.end();
        if total == Some(0) {
            return;
        }
        let (bar, template) = match total {
            Some(total) => (ProgressBar::new(total), format!("{{msg}} {{bar:30}} {amounts} {{eta}}")),
            None => (ProgressBar::no_length(), "{msg} {spinner} {pos}".into()),
        };
        self.bar.replace(
            bar.with_style(ProgressStyle::with_template(&template).unwrap_or_else(|_| ProgressStyle::default_bar()))
                .with_message(what.to_owned()),
        );
    }
}

impl Progress for Console {
    fn begin(&self, what: &str, total: Option<u64>) {
        self.show_bar(what, total, "{pos}/{len}");
    }

    fn begin_bytes(&self, what: &str, total: Option<u64>) {
        self.show_bar(what, total, "{bytes}/{total_bytes}");
    }

    fn advance(&self, done: u64) {
        self.bar.borrow().inc(done);
    }

    fn end(&self) {
        self.bar.replace(ProgressBar::hidden()).finish_and_clear();
    }

    fn say(&self, message: &str) {
        let _ = self.bar.borrow().suspend(|| writeln!(io::stderr(), "{}", plain(message)));
    }
}
