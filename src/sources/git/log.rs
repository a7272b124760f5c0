//! Streams commits out of `git log`, the newest first.

use std::io::{BufRead, BufReader, Read, Seek};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};

use crate::base::time::Time;
use crate::repository::git::Git;

/// Opens a commit, which no status letter does. Every field ends in a NUL, which no field can hold.
const OPENING: char = '\u{1}';
const FORMAT: &str = "--format=%x01%H%x00%P%x00%aN%x00%aE%x00%at%x00%B";

#[derive(Default)]
pub struct Commit {
    pub id: String,
    pub parents: usize,
    pub author: String,
    pub address: String,
    pub time: Option<Time>,
    pub message: String,
    pub changes: Vec<Change>,
}

pub struct Change {
    pub path: String,
    pub renamed_from: Option<String>,
}

pub fn each(git: &Git, args: &[String], mut visit: impl FnMut(Commit) -> Result<()>) -> Result<()> {
    let mut errors = tempfile::tempfile()?;
    let mut command = git.command(["log", "-z", "--no-notes", "--encoding=UTF-8", "--ignore-missing", FORMAT]);
    command.args(args).arg("--").stdin(Stdio::null()).stdout(Stdio::piped()).stderr(errors.try_clone()?);
    let mut child = command.spawn().context("cannot run git")?;
    // An error closes the pipe, which ends git.
    let read =
        child.stdout.take().map_or(Ok(()), |output| parse(BufReader::with_capacity(1 << 16, output), &mut visit));
    let (status, mut said) = (child.wait()?, String::new());
    read?;
    errors.rewind().and_then(|()| errors.take(2000).read_to_string(&mut said))?;
    ensure!(status.success(), "git cannot read the history of {}: {}", git.top.display(), said.trim());
    Ok(())
}

pub fn parse(source: impl BufRead, visit: &mut impl FnMut(Commit) -> Result<()>) -> Result<()> {
    let mut fields = source.split(0).map(|field| field.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()));
    let mut open: Option<Commit> = None;
    while let Some(field) = fields.next().transpose()? {
        let (field, mut next) = (field.trim_start_matches('\n'), || fields.next().unwrap_or(Ok(String::new())));
        if let Some(id) = field.strip_prefix(OPENING) {
            let commit = Commit {
                id: id.to_owned(),
                parents: next()?.split_whitespace().count(),
                author: next()?,
                address: next()?,
                time: next()?.parse().ok().map(Time),
                message: next()?.replace("\r\n", "\n"),
                changes: Vec::new(),
            };
            open.replace(commit).map_or(Ok(()), &mut *visit)?;
        } else if let Some(commit) = open.as_mut().filter(|_| !field.is_empty()) {
            let origin = field.starts_with(['R', 'C']).then(&mut next).transpose()?;
            commit.changes.push(Change { path: next()?, renamed_from: origin.filter(|_| field.starts_with('R')) });
        }
    }
    open.map_or(Ok(()), visit)
}
