//! Mail, from IMAP or from files: one episode for each thread.

mod body;
mod connection;
mod episode;
mod mailbox;
mod message;
mod noise;
mod options;
pub mod quotes;
mod server;
mod threads;

use std::process::Command;
use std::time::Duration;

use anyhow::Result;

pub use options::Options;

use self::connection::Account;
use self::episode::Mail;
use self::mailbox::{Mailbox, Window};
use self::threads::Entry;
use crate::base::process;
use crate::base::time::{DAY, Time};
use crate::base::usage::{BadInput, require};
use crate::config::Config;
use crate::memory::ingest::Ingest;
use crate::model::Channel;

const FETCHED_AT_ONCE: usize = 200;

const BYTES_AT_ONCE: u64 = 16 << 20;

pub fn read(ingest: &mut Ingest, options: &Options) -> Result<()> {
    ingest.code_entities = options.include_code_entities;
    let gated = [&options.addresses, &options.include_keywords].into_iter().flatten().any(|list| !list.is_empty());
    require!(gated || !options.require_relevance, "--require-relevance needs --addresses or --include-keywords");
    let filter = noise::Filter::new(options)?;
    let mut mailbox: Box<dyn Mailbox> = if options.paths.is_empty() {
        let account = account(&ingest.workspace.config, options)?;
        Box::new(server::Server::open(account, options.batch_days, options.parallel_workers.into())?)
    } else {
        Box::new(mailbox::Files::open(&options.paths)?)
    };
    let name = mailbox.name();
    let window = if options.backlog_mode {
        let to = ingest
            .cursor(Channel::Email, &[&name])?
            .and_then(|at| at.parse().ok())
            .unwrap_or_else(|| Time::midnight(Time::now().date()).plus(DAY));
        Window { from: Some(to.plus(-i64::from(options.backlog_window_days) * DAY)), to: Some(to) }
    } else {
        Window { from: options.since, to: None }
    };
    let (mut entries, mut suggestions) = (Vec::new(), noise::Suggestions::default());
    ingest.progress.begin("Listing mail", None);
    let older = mailbox.scan(ingest, window, &mut |ingest, place, head| {
        if ingest.report.dry_run && filter.concerns_us(&head) {
            suggestions.observe(&head);
        }
        let objection = filter.objection(&head).inspect(|reason| ingest.dropped(reason, 1));
        let stored = head.id.as_ref().filter(|_| !ingest.from_scratch).and_then(|id| {
            ingest
                .writer
                .store
                .episode_linking(&ingest.group, &message::link(id), head.dated.then_some(head.time))
                .ok()?
        });
        entries.push(Entry::new(place, &head, objection.is_none(), stored.map(|episode| episode.row)));
    })?;
    let complete = store_threads(ingest, options, &mut *mailbox, threads::assemble(entries))?;
    if ingest.report.dry_run {
        let file = options.suggestions_in.join(format!("suggested-excludes-{}.txt", ingest.group));
        let written = suggestions
            .write(&file)
            .map_or_else(|error| format!("{error:#}."), |()| format!("Suggested excludes are in {}.", file.display()));
        ingest.report.notices.push(written);
    }
    match window.from.filter(|_| options.backlog_mode && complete) {
        Some(from) if older => ingest.advance(Channel::Email, &[&name], &from.to_string())?,
        Some(_) => ingest.report.notices.push("The backlog has reached the oldest mail.".into()),
        None => {}
    }
    Ok(())
}

fn account(config: &Config, options: &Options) -> Result<Account> {
    let imap = &config.settings.imap;
    let needed = |value: Option<&String>, what: &str| {
        value.cloned().ok_or_else(|| {
            BadInput(format!(
                "there is no IMAP {what}: give --imap-{what}, or the path of an mbox, a Maildir or .eml files"
            ))
        })
    };
    let (host, user) = (
        needed(options.imap_host.as_ref().or(imap.host.as_ref()), "host")?,
        needed(options.imap_user.as_ref().or(imap.user.as_ref()), "user")?,
    );
    require!(
        options.since.is_some() || options.backlog_mode,
        "give --since DATE, or --backlog-mode to work back through the mailbox"
    );
    let variable = options.password_env.as_deref().or(imap.password_env.as_deref()).unwrap_or("IMAP_PASSWORD");
    // Someone who gave the password itself must not see it repeated in a log.
    let shown = if variable.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_') {
        variable
    } else {
        "that --password-env names"
    };
    let from_variable = || {
        config
            .environment
            .get(variable)
            .map(String::from)
            .ok_or_else(|| BadInput(format!("the variable {shown} is not set: put the password in it")))
    };
    let secret = match &options.password_command {
        Some(line) => printed_by(line)?,
        None => from_variable()?,
    };
    let port = imap
        .port
        .as_ref()
        .map(|port| {
            port.to_string()
                .trim_matches(['"', ' '])
                .parse()
                .map_err(|_| BadInput(format!("the IMAP port {port} is no port number")))
        })
        .transpose()?;
    let folder = options.folder.clone().or(imap.folder.clone()).unwrap_or_else(|| "INBOX".into());
    Ok(Account {
        host,
        port: options.imap_port.or(port).unwrap_or(993),
        user,
        secret,
        oauth: options.xoauth2,
        folder,
        extra_roots: options.ca_file.clone(),
    })
}

/// Runs the user's own command line, as their shell would. What it prints is secret, so no error repeats it.
fn printed_by(line: &str) -> Result<String> {
    let mut shell = Command::new(if cfg!(windows) { "cmd" } else { "/bin/sh" });
    #[cfg(unix)]
    shell.args(["-c", line]);
    // `cmd` does not know the escapes of an ordinary argument. With `/S` it takes off the outer quotes alone.
    #[cfg(windows)]
    std::os::windows::process::CommandExt::raw_arg(&mut shell, format!("/S /C \"{line}\""));
    let done = process::run(&mut shell, b"", Duration::from_secs(60))?;
    let printed = String::from_utf8_lossy(&done.stdout).lines().next().unwrap_or("").to_owned();
    anyhow::ensure!(
        done.status.success() && !printed.is_empty(),
        "--password-command printed no password ({}): try it by itself",
        done.status
    );
    Ok(printed)
}

/// Says whether it got through them all.
fn store_threads(
    ingest: &mut Ingest,
    options: &Options,
    mailbox: &mut dyn Mailbox,
    threads: Vec<Vec<Entry>>,
) -> Result<bool> {
    ingest.progress.begin("Reading threads", Some(threads.len() as u64));
    let room = |ingest: &Ingest| {
        if options.max_threads == 0 {
            usize::MAX
        } else {
            options.max_threads.saturating_sub(ingest.report.added + ingest.report.updated)
        }
    };
    let mut rest = &threads[..];
    while !rest.is_empty() && room(ingest) > 0 {
        let (mut mails, mut bytes) = (0, 0);
        let fitting = rest.iter().take(room(ingest)).take_while(|thread| {
            let had_room = mails < FETCHED_AT_ONCE && bytes < BYTES_AT_ONCE;
            (mails, bytes) = (mails + thread.len(), bytes + thread.iter().map(|entry| entry.place.size).sum::<u64>());
            had_room
        });
        let batch;
        (batch, rest) = rest.split_at(fitting.count());
        store_batch(ingest, options, mailbox, batch)?;
        if options.max_threads > 0 {
            ingest.flush()?;
        }
    }
    rest.iter().for_each(|_| ingest.skip("threads beyond --max-threads"));
    Ok(rest.is_empty())
}

fn store_batch(
    ingest: &mut Ingest,
    options: &Options,
    mailbox: &mut dyn Mailbox,
    threads: &[Vec<Entry>],
) -> Result<()> {
    // A mail never changes, so a stored one is not fetched again.
    let unread: Vec<_> = threads
        .iter()
        .enumerate()
        .flat_map(|(number, thread)| {
            thread.iter().filter(|entry| entry.wanted && entry.stored.is_none()).map(move |entry| (number, entry))
        })
        .collect();
    let mut mails: Vec<Vec<Mail>> = threads.iter().map(|_| Vec::new()).collect();
    let mut bytes = 0;
    let fits = |a: &(usize, &Entry), _: &(usize, &Entry)| {
        bytes += a.1.place.size;
        bytes < BYTES_AT_ONCE || std::mem::take(&mut bytes) == 0
    };
    for part in unread.chunk_by(fits) {
        let fetched = mailbox.fetch(&part.iter().map(|(_, entry)| entry.place).collect::<Vec<_>>());
        for ((number, entry), raw) in part.iter().zip(fetched) {
            match raw.and_then(|raw| raw.map(|raw| Mail::parse(&raw, entry.time)).transpose()) {
                Ok(mail) => mails[*number].extend(mail),
                Err(error) => ingest.fail(&format!("the mail of {}", entry.time), &error),
            }
        }
    }
    for (thread, mails) in threads.iter().zip(mails) {
        episode::add(ingest, options, mails, &thread.iter().filter_map(|entry| entry.stored).collect::<Vec<_>>())?;
        ingest.progress.advance(1);
    }
    Ok(())
}
