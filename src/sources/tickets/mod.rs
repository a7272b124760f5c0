//! GitHub issues and pull requests, each with its comments and reviews.

mod gh;

use std::collections::HashSet;

use anyhow::{Context, Result};
use serde_json::Value;

use self::gh::Gh;
use super::list::List;
use crate::base::text;
use crate::base::time::Time;
use crate::base::usage::{BadInput, require};
use crate::memory::ingest::Ingest;
use crate::memory::{Outcome, Written};
use crate::model::{Channel, Content, Draft, Episode, Turn};
use crate::repository::checkout::{self, Checkout};

#[derive(clap::Args)]
pub struct Options {
    /// owner/name, host/owner/name or a URL [default: the git origin]
    #[arg(value_name = "REPO", conflicts_with = "repo")]
    given: Option<String>,
    /// The same as REPO
    #[arg(long, value_name = "REPO")]
    pub repo: Option<String>,
    /// Only tickets with activity since this year, date or time
    #[arg(long, value_name = "DATE")]
    pub since: Option<Time>,
    #[arg(long, default_value = "all", value_parser = ["open", "closed", "all"])]
    state: String,
    /// Only tickets with one of these labels
    #[arg(long, value_name = "LIST")]
    include_labels: Option<List>,
    /// No tickets with one of these labels
    #[arg(long, value_name = "LIST", default_value = "dependencies,duplicate,invalid,wontfix")]
    exclude_labels: List,
    /// Leave out tickets with fewer comments by people
    #[arg(long, value_name = "N", default_value_t = 0)]
    min_comments: usize,
    /// Keep the comments of bots
    #[arg(long)]
    include_bots: bool,
    /// Let extraction make entities of files, classes and modules
    #[arg(long)]
    include_code_entities: bool,
}

pub fn read(ingest: &mut Ingest, options: &Options) -> Result<()> {
    ingest.code_entities = options.include_code_entities;
    let (workspace, progress) = (ingest.workspace, ingest.progress);
    let origin = || Checkout::around(&workspace.config.place(None).folder)?.origin;
    let named = options.given.clone().or(options.repo.clone()).or_else(origin);
    let (host, repo) =
        locate(&named.ok_or_else(|| BadInput("this folder has no git origin: give --repo owner/name".into()))?)?;
    let gh = Gh::find(&workspace.config.environment, host, progress)?;
    let since = options.since.map(|since| format!("&since={since}")).unwrap_or_default();
    // In this order a ticket that changes during the run pushes the others onward, so none is skipped.
    let path = format!("repos/{repo}/issues?state={}&per_page=100&sort=updated&direction=desc{since}", options.state);
    let (mut seen, mut failures_in_a_row) = (HashSet::new(), 0);
    progress.begin("Reading tickets", None);
    gh.pages(&path, |tickets| {
        for ticket in tickets.iter().filter(|ticket| seen.insert(ticket["number"].to_string())) {
            match add(ingest, options, &gh, &repo, ticket)? {
                Ok(()) => failures_in_a_row = 0,
                Err(error) if failures_in_a_row == 20 => return Err(error),
                Err(error) => {
                    failures_in_a_row += 1;
                    ingest.fail(&format!("{repo}#{}", ticket["number"]), &error);
                }
            }
            progress.advance(1);
        }
        Ok(())
    })
}

/// The host, unless it is GitHub's own, and `owner/name`.
fn locate(given: &str) -> Result<(Option<String>, String)> {
    let plain =
        if given.contains(':') { checkout::normalise_origin(given) } else { given.trim_matches('/').to_owned() };
    let parts: Vec<_> = plain.split('/').collect();
    let well_formed = |part: &&str| {
        !part.is_empty()
            && !part.starts_with('-')
            && *part != ".."
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
    };
    require!(
        matches!(parts.len(), 2 | 3) && parts.iter().all(well_formed),
        "{plain:?} is no GitHub repository: give --repo owner/name"
    );
    let (host, repo) = parts.split_at(parts.len() - 2);
    // A host without a dot is an alias in the user's ssh configuration.
    let enterprise = host.first().filter(|host| host.contains('.') && !is_github(host));
    Ok((enterprise.map(|host| (*host).to_owned()), repo.join("/")))
}

/// `github.com-work` is how people name a second account in their ssh configuration.
fn is_github(host: &str) -> bool {
    let rest = host.trim_start_matches("ssh.").trim_start_matches("www.").strip_prefix("github.com");
    rest.is_some_and(|rest| rest.is_empty() || (rest.starts_with(['-', '_']) && !rest.contains('.')))
}

fn time(item: &Value, field: &str) -> Option<Time> {
    item[field].as_str()?.parse().ok()
}

fn is_bot(item: &Value) -> bool {
    let known = |login: &str| login.ends_with("[bot]") || ["github-actions", "dependabot", "codecov"].contains(&login);
    item["user"]["type"] == "Bot" || item["user"]["login"].as_str().is_none_or(known)
}

fn labels(ticket: &Value) -> Vec<&str> {
    ticket["labels"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|label| label["name"].as_str().or(label.as_str()))
        .collect()
}

/// Labels keep a ticket out, but one that is stored already must not go stale.
fn objection(options: &Options, ticket: &Value, is_stored: bool) -> Option<&'static str> {
    let has_one = |list: &List| {
        labels(ticket).iter().any(|label| list.0.iter().any(|item| item.to_lowercase() == label.to_lowercase()))
    };
    let active = time(ticket, "updated_at").or(time(ticket, "created_at"));
    let objections = [
        (options.since.zip(active).is_some_and(|(since, active)| active < since), "no activity since --since"),
        (
            options.state != "all" && ticket["state"].as_str().is_some_and(|state| state != options.state),
            "another --state",
        ),
        (!is_stored && has_one(&options.exclude_labels), "one of --exclude-labels"),
        (
            !is_stored && options.include_labels.as_ref().is_some_and(|list| !list.is_empty() && !has_one(list)),
            "none of --include-labels",
        ),
    ];
    objections.into_iter().find(|(applies, _)| *applies).map(|(_, reason)| reason)
}

/// The outer error is the store's, and ends the run. The inner one is this ticket's.
fn add(ingest: &mut Ingest, options: &Options, gh: &Gh, repo: &str, ticket: &Value) -> Result<Result<()>> {
    let (Some(number), Some(url)) = (ticket["number"].as_u64(), ticket["html_url"].as_str()) else {
        return Ok(None.context("it has no number or no address"));
    };
    let key = format!("ticket:{}/{}#{number}", url.split('/').nth(2).unwrap_or(""), repo.to_lowercase());
    // A ticket that has not changed since it was stored costs no further call.
    let version = text::fingerprint(&[&ticket.to_string(), if options.include_bots { "bots" } else { "" }]);
    let stored = ingest.writer.store.episode_keyed(&ingest.group, &Episode::key_for(&key))?;
    if let Some(reason) = objection(options, ticket, stored.is_some()) {
        ingest.skip(reason);
        return Ok(Ok(()));
    }
    if let Some(stored) =
        stored.filter(|_| ingest.cursor(Channel::Tickets, &[&key]).is_ok_and(|at| at.as_ref() == Some(&version)))
    {
        ingest.count(Written::Stored(Outcome::Unchanged, Box::new(stored)));
        return Ok(Ok(()));
    }
    let is_pull = ticket["pull_request"]["html_url"].is_string();
    let mut discussion = match discussion(gh, repo, number, ticket["comments"] != 0, is_pull) {
        Ok(discussion) => discussion,
        Err(error) => return Ok(Err(error)),
    };
    let by_people = discussion.iter().filter(|(bot, _)| !bot).count();
    if by_people < options.min_comments {
        ingest.skip("under --min-comments");
        return Ok(Ok(()));
    }
    if !options.include_bots {
        ingest.dropped("comments by bots", discussion.len() - by_people);
        discussion.retain(|(bot, _)| !bot);
    }
    let title = ticket["title"].as_str().unwrap_or("");
    let state = if ticket["pull_request"]["merged_at"].is_string() {
        "merged"
    } else {
        ticket["state"].as_str().unwrap_or("open")
    };
    let about = [state].into_iter().chain(labels(ticket)).collect::<Vec<_>>().join(", ");
    let turns = [turn(ticket, &format!("{title} [{about}]\n\n"))]
        .into_iter()
        .chain(discussion.into_iter().map(|(_, turn)| turn));
    let name = format!(
        "{repo}#{number} ({}): {}",
        if is_pull { "PR" } else { "issue" },
        text::cut(&ingest.writer.clean(title), 100)
    );
    let draft = Draft::document(
        &ingest.group,
        Channel::Tickets,
        key.clone(),
        name,
        url.to_owned(),
        Content::Turns(turns.collect()),
    );
    let failed = ingest.report.failed;
    ingest.add(Draft { time: time(ticket, "created_at").unwrap_or(draft.time), ..draft })?;
    if ingest.report.failed == failed {
        ingest.mark(Channel::Tickets, &[&key], &version)?;
    }
    Ok(Ok(()))
}

/// Comments, inline comments and reviews in order of time, each with whether a bot wrote it.
fn discussion(gh: &Gh, repo: &str, number: u64, has_comments: bool, is_pull: bool) -> Result<Vec<(bool, Turn)>> {
    let mut said = Vec::new();
    for (wanted, path) in
        [(has_comments, "issues/{}/comments"), (is_pull, "pulls/{}/comments"), (is_pull, "pulls/{}/reviews")]
    {
        let items = if wanted {
            gh.all(&format!("repos/{repo}/{}", path.replace("{}", &number.to_string())))?
        } else {
            Vec::new()
        };
        for item in items.iter().filter(|item| item["state"] != "PENDING") {
            let line = item["line"].as_u64().map(|line| format!(":{line}")).unwrap_or_default();
            let verdict = item["state"]
                .as_str()
                .filter(|state| *state != "COMMENTED")
                .map(|state| format!("[review: {}] ", state.to_lowercase().replace('_', " ")));
            let opening =
                item["path"].as_str().map(|path| format!("[on {path}{line}] ")).or(verdict).unwrap_or_default();
            said.extend(
                Some(turn(item, &opening)).filter(|turn| !turn.text.is_empty()).map(|turn| (is_bot(item), turn)),
            );
        }
    }
    said.sort_by_key(|(_, turn)| turn.time);
    Ok(said)
}

fn turn(item: &Value, opening: &str) -> Turn {
    let body = item["body"].as_str().unwrap_or("").replace("\r\n", "\n");
    // Templates leave their instructions in comments.
    let mut parts = body.split("<!--");
    let first = parts.next().unwrap_or("").to_owned();
    let body = parts.fold(first, |kept, part| {
        let in_code = kept.matches('`').count() % 2 == 1;
        kept + &part
            .split_once("-->")
            .filter(|_| !in_code)
            .map_or_else(|| format!("<!--{part}"), |(_, after)| after.to_owned())
    });
    Turn {
        speaker: Some(item["user"]["login"].as_str().unwrap_or("ghost").to_owned()),
        time: time(item, "created_at").or(time(item, "submitted_at")),
        link: item["html_url"].as_str().map(String::from),
        text: format!("{opening}{}", body.trim()).trim().to_owned(),
        ..Turn::default()
    }
}
