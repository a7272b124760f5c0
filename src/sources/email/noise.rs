//! Mail that nobody wrote: filtering it, and suggesting more filters.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};

use super::message::Head;
use super::options::Options;
use crate::base::usage::require;
use crate::base::{files, input, text};
use crate::lang::redact;
use crate::sources::list::List;

const SENDERS: &str = "mailer-daemon,postmaster@,noreply@,no-reply@,donotreply@,do-not-reply@,@uptimerobot.com,\
    notifications@github.com,@bounce.,@bounces.,@notifications.";

const SUBJECTS: &str = "monitor is down,monitor is up,undeliverable:,delivery status notification,delivery failure,auto-submitted,\
    out of office,automatic reply,automatic response,vacation autoreply,calendar invite,meeting invitation,appointment:";

/// Automatic, but often the only record of an incident or a charge.
const SERVICES: &[&str] = &[
    "sentry",
    "getsentry",
    "pagerduty",
    "opsgenie",
    "datadoghq",
    "newrelic",
    "bugsnag",
    "rollbar",
    "statuspage",
    "stripe",
    "atlassian",
];

const ROBOT_NAMES: &[&str] = &[
    "noreply",
    "no-reply",
    "no_reply",
    "notif",
    "newsletter",
    "news@",
    "alert",
    "mailer",
    "marketing",
    "bounce",
    "digest",
    "updates",
    "cron",
    "jenkins",
    "ci@",
    "builds",
    "monitor",
    "automat",
];

const REPEATS: usize = 3;

pub struct Filter {
    addresses: List,
    senders: List,
    subjects: List,
    drops_automatic: bool,
}

fn is_service(sender: &str) -> bool {
    sender.rsplit_once('@').is_some_and(|(_, domain)| domain.split('.').any(|label| SERVICES.contains(&label)))
}

impl Filter {
    pub fn new(options: &Options) -> Result<Self> {
        let drops_automatic = !options.no_default_noise_filter;
        let list = |given: &Option<List>, built_in: &str| {
            List(
                given
                    .iter()
                    .flat_map(|list| list.0.clone())
                    .chain(built_in.split(',').filter(|_| drops_automatic).map(String::from))
                    .collect(),
            )
        };
        let addresses =
            List(options.addresses.iter().flat_map(|list| &list.0).map(|address| address.to_lowercase()).collect());
        let mut filter = Self {
            addresses,
            senders: list(&options.exclude_from, SENDERS),
            subjects: list(&options.exclude_subjects, SUBJECTS),
            drops_automatic,
        };
        if let Some(file) = &options.exclude_list_file {
            filter.read(file)?;
        }
        Ok(filter)
    }

    /// `#` begins a comment, and `\#` stands for the character.
    fn read(&mut self, file: &Path) -> Result<()> {
        let text =
            input::read_text(&files::existing(Some(&file.to_owned()))?)?.context("the exclude list is not text")?;
        for (line, number) in text.lines().zip(1..) {
            let line = line.replace("\\#", "\0").split('#').next().unwrap_or("").trim().replace('\0', "#");
            match line
                .split_once(char::is_whitespace)
                .map(|(kind, pattern)| (kind.to_lowercase(), pattern.trim().to_owned()))
            {
                Some((kind, pattern)) if kind == "from" => self.senders.0.push(pattern),
                Some((kind, pattern)) if kind == "subject" => self.subjects.0.push(pattern),
                _ => require!(
                    line.is_empty(),
                    "line {number} of {} is neither `from PATTERN` nor `subject PATTERN`",
                    file.display()
                ),
            }
        }
        Ok(())
    }

    /// Whether one of its addresses is a wanted one, or ends in a wanted `@domain`.
    pub fn concerns_us(&self, head: &Head) -> bool {
        let matches = |address: &String, wanted: &String| {
            address == wanted
                || address.rsplit_once('@').is_some_and(|(_, domain)| domain == wanted.trim_start_matches('@'))
        };
        self.addresses.is_empty()
            || head.addresses.iter().any(|address| self.addresses.0.iter().any(|wanted| matches(address, wanted)))
    }

    pub fn objection(&self, head: &Head) -> Option<&'static str> {
        let objections = [
            (head.discarded, "spam, trash and drafts"),
            (!self.concerns_us(head), "messages with none of --addresses"),
            (
                self.senders.occurs_in(&format!("{} <{}>", head.sender_name, head.sender)),
                "messages from excluded senders",
            ),
            (self.subjects.occurs_in(&head.subject), "messages with excluded subjects"),
            (self.drops_automatic && head.automatic && !is_service(&head.sender), "automatic messages"),
        ];
        objections.into_iter().find(|(applies, _)| *applies).map(|(_, reason)| reason)
    }
}

/// What a dry run saw that looks like noise.
#[derive(Default)]
pub struct Suggestions {
    senders: BTreeMap<String, (usize, &'static str)>,
    subjects: BTreeMap<String, usize>,
}

impl Suggestions {
    pub fn observe(&mut self, head: &Head) {
        let signs = [
            (is_service(&head.sender), "a known service, whose mail may be worth keeping"),
            (head.automatic, "marked as automatic"),
            (head.bulk, "marked as bulk mail"),
            (
                ROBOT_NAMES
                    .iter()
                    .any(|name| head.sender.split_inclusive('@').next().is_some_and(|local| local.contains(name))),
                "named like a robot",
            ),
        ];
        if let Some((_, why)) = signs.into_iter().find(|(applies, _)| *applies && !head.sender.is_empty()) {
            self.senders.entry(head.sender.clone()).or_insert((0, why)).0 += 1;
        }
        // What a robot repeats is the part of its subject that has no number in it.
        let subject = head.subject.to_lowercase();
        let fixed = subject.split(|c: char| c.is_ascii_digit()).map(str::trim).find(|part| part.chars().count() >= 6);
        if let Some(fixed) = fixed.filter(|_| !head.is_reply && head.references.is_empty() && !is_service(&head.sender))
        {
            *self.subjects.entry(fixed.to_owned()).or_default() += 1;
        }
    }

    pub fn write(&self, file: &Path) -> Result<()> {
        let pattern = |text: &str| text::one_line(&redact::clean(text)).replace('#', "\\#");
        let senders = self.senders.iter().map(|(sender, (number, why))| {
            format!(
                "{}from {}  # {}, {why}\n",
                if is_service(sender) { "# flagged: " } else { "" },
                pattern(sender),
                text::count(*number, "message")
            )
        });
        let repeated = self.subjects.iter().filter(|(_, number)| **number >= REPEATS);
        let subjects =
            repeated.map(|(subject, number)| format!("subject {}  # opens {number} threads\n", pattern(subject)));
        let opening = "# Mail that looks like noise. Delete the lines that are wrong, save this under another \
            name,\n# and give it to --exclude-list-file. A dry run writes this file anew.\n";
        files::publish(
            file,
            [opening.to_owned()].into_iter().chain(senders).chain(subjects).collect::<String>().as_bytes(),
        )
    }
}
