//! A Slack export: one episode for each channel and day.

mod archive;
mod days;
mod history;
pub mod markup;
mod options;

use std::collections::HashMap;

use anyhow::{Context, Result};

pub use options::Options;

use self::archive::{Archive, normal};
use self::days::Days;
use self::history::History;
use self::markup::{Names, first_text};
use self::options::{Conversation, DIRECT, bare};
use crate::base::time::{DAY, HOUR, Time};
use crate::base::usage::require;
use crate::base::{files, text};
use crate::memory::ingest::Ingest;
use crate::memory::remove::person;

pub fn read(ingest: &mut Ingest, options: &Options) -> Result<()> {
    ingest.code_entities = options.include_code_entities;
    let slug = options
        .workspace_slug
        .as_deref()
        .map(|slug| slug.trim_start_matches("https://").trim_end_matches('/').trim_end_matches(".slack.com"));
    let slug = slug.filter(|slug| !slug.is_empty());
    require!(
        slug.is_none_or(|slug| slug.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c))),
        "--workspace-slug is the acme of acme.slack.com"
    );
    let mut archive = Archive::open(&files::existing(options.given.as_ref().or(options.export.as_ref()))?)?;
    let wanted: Vec<_> = bare(&options.channels).0.iter().map(|name| normal(name)).collect();
    let mut known = std::collections::BTreeSet::new();
    for workspace in archive.workspaces().into_iter().filter(|_| !wanted.is_empty()) {
        archive.workspace = workspace;
        known.extend(archive.days().into_keys().chain(directory(ingest, &mut archive, options)?.1.into_keys()));
    }
    let unknown: Vec<_> = wanted.iter().filter(|name| !known.contains(*name)).cloned().collect();
    require!(
        unknown.len() < wanted.len().max(1),
        "the export has no channel {}: it has {}",
        unknown.join(", "),
        text::headline(&Vec::from_iter(known).join(", "), 300)
    );
    ingest.report.notices.extend(unknown.iter().map(|name| format!("The export has no channel {name}.")));
    archive.workspaces().into_iter().try_for_each(|workspace| {
        archive.workspace = workspace;
        read_workspace(ingest, &mut archive, options, slug, &wanted)
    })
}

fn read_workspace(
    ingest: &mut Ingest,
    archive: &mut Archive,
    options: &Options,
    slug: Option<&str>,
    wanted: &[String],
) -> Result<()> {
    let (names, conversations) = directory(ingest, archive, options)?;
    let mut days = archive.days();
    // A day file's last hour is up to eight behind UTC's.
    let end = days.values().flatten().max().map_or(Time(0), |last| Time::midnight(*last).plus(DAY + 8 * HOUR));
    days.retain(|folder, _| wanted.is_empty() || wanted.contains(folder));
    ingest.progress.begin("Reading Slack", Some(days.values().map(|days| days.len() as u64).sum()));
    for (folder, days) in days {
        // A folder that no index lists may be a private one, in an export that has any.
        let is_direct =
            folder.starts_with("mpdm-") || (folder.starts_with('D') && !folder.contains(char::is_lowercase));
        let withheld = if is_direct {
            (!options.include_dms).then_some(DIRECT)
        } else {
            (!options.include_private && conversations.values().any(|known| known.withheld.is_some()))
                .then_some("folders that no index lists (--include-private)")
        };
        let unlisted = Conversation { id: None, name: folder.clone(), withheld };
        let conversation = conversations.get(&folder).unwrap_or(&unlisted);
        if let Some(reason) = conversation.withheld {
            days.iter().for_each(|_| ingest.skip(reason));
            ingest.progress.advance(days.len() as u64);
            continue;
        }
        let (mut history, mut broken) = (History::default(), Vec::new());
        for day in days {
            let file = format!("{folder}/{day}.json");
            match archive.list(&file) {
                Ok(rows) => rows.iter().for_each(|row| history.add(row, day, &names)),
                Err(error) => {
                    ingest.fail(&file, &error);
                    broken.push(day);
                }
            }
            ingest.progress.advance(1);
        }
        ingest.dropped("joins, leaves and other events", history.noise);
        Days { options, slug, conversation, broken, end }.add(ingest, history.by_day())?;
    }
    Ok(())
}

/// Everyone's names, and each conversation by its folder.
fn directory(
    ingest: &Ingest,
    archive: &mut Archive,
    options: &Options,
) -> Result<(Names, HashMap<String, Conversation>)> {
    let (mut names, mut conversations) = (Names::default(), HashMap::new());
    let mut list = |file: &str| archive.list(file).with_context(|| format!("cannot read the export's {file}"));
    let (users, mut handles) = ([list("org_users.json")?, list("users.json")?].concat(), Vec::new());
    for user in &users {
        let name = first_text([
            &user["profile"]["display_name"],
            &user["profile"]["real_name"],
            &user["real_name"],
            &user["name"],
        ]);
        names.0.extend(user["id"].as_str().zip(name).map(|(id, name)| (id.to_owned(), name.to_owned())));
        let others = [&user["profile"]["real_name"], &user["real_name"], &user["profile"]["email"]];
        let others = others.into_iter().filter_map(|other| first_text([other])).filter(|other| Some(*other) != name);
        handles.extend(others.filter_map(|other| Some((other, name?))));
    }
    ingest
        .in_store(|writer| handles.iter().try_for_each(|(name, handle)| person::note_handle(writer, name, handle)))?;
    let private = (!options.include_private).then_some("private channels (--include-private)");
    let direct = (!options.include_dms).then_some(DIRECT);
    for (file, withheld) in
        [("channels.json", None), ("groups.json", private), ("mpims.json", direct), ("dms.json", direct)]
    {
        for entry in list(file)? {
            let (id, Some(folder)) =
                (entry["id"].as_str().map(String::from), first_text([&entry["name"], &entry["id"]]).map(normal))
            else {
                continue;
            };
            let members =
                entry["members"].as_array().into_iter().flatten().filter_map(|id| names.0.get(id.as_str()?).cloned());
            let name = if entry["name"].is_string() {
                folder.clone()
            } else {
                ["dm".to_owned()].into_iter().chain(members).collect::<Vec<_>>().join("-")
            };
            names.0.extend(id.clone().map(|id| (id, name.clone())));
            let withheld = withheld.or(private.filter(|_| file == "channels.json" && entry["is_private"] == true));
            conversations.insert(folder, Conversation { id, name, withheld });
        }
    }
    Ok((names, conversations))
}
