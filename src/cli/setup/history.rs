//! The steps of setup that bring in what is already on disk.

use anyhow::{Result, anyhow};
use serde::Serialize;

use crate::base::progress::Progress;
use crate::base::text::count;
use crate::base::usage::BadInput;
use crate::capture::history;
use crate::cli::console::Console;
use crate::cli::join;
use crate::memory::ingest::Ingest;
use crate::memory::joining::Doubt;
use crate::memory::workspace::Workspace;
use crate::model::{Agent, Group, Scope};
use crate::repository::git::Git;
use crate::sources::sessions::survey::Found;
use crate::sources::{git, sessions};

#[derive(Default, Serialize)]
pub struct Imported {
    pub conversations: usize,
    pub projects: Vec<Found>,
    pub left_out: Vec<Group>,
    pub unclear: Vec<Doubt>,
}

/// Lists the projects whose transcripts are on disk, and offers to import them.
pub fn import(
    yes: bool,
    agents: &[Agent],
    leave_out: &[String],
    workspace: &Workspace,
    console: &Console,
) -> Result<Imported> {
    let options = sessions::Options { settle_minutes: 0, agent: agents.to_vec(), ..crate::sources::defaults()? };
    let (store, paths) = (&workspace.store, sessions::chosen(&workspace.config, &options)?);
    let ingest = Ingest::new(workspace, None, false, console)?;
    let survey = sessions::survey(&ingest, &paths, &|doubt| join::ask(console, yes, doubt))?;
    let projects = survey.projects(&ingest)?;
    let mut left_out = Vec::new();
    for name in leave_out {
        let known = store
            .groups(&Scope::All)?
            .into_iter()
            .chain([workspace.project.clone()])
            .find(|group| group.as_str() == name);
        let group = named(workspace, &projects, name).or_else(|error| known.ok_or(error));
        left_out.push(group.map_err(|error| BadInput(format!("{error}. Nothing was imported")))?);
    }
    for one in &projects {
        if !left_out.contains(&one.group_id) && store.is_left_out(&one.group_id)? {
            left_out.push(one.group_id.clone());
        }
    }
    list(console, &projects, &left_out);
    let more = if yes || paths.is_empty() { Some(Vec::new()) } else { ask(workspace, console, &projects)? };
    let agreed = more.is_some() && !paths.is_empty();
    left_out.extend(more.into_iter().flatten());
    left_out.iter().try_for_each(|group| store.set_left_out(group, true))?;
    store.save_exclusions(&workspace.config.home)?;
    let mut conversations = 0;
    if agreed {
        let report = ingest.run(|ingest| sessions::read_surveyed(ingest, &options, paths, Some(&survey)))?;
        report.notices.iter().for_each(|notice| console.say(notice));
        report.failures.iter().for_each(|failure| console.say(&format!("Warning: {failure}")));
        conversations = report.added;
        console.say(&format!("Imported {}.", count(conversations, "conversation")));
    }
    for group in &left_out {
        console.say(&format!(
            "No conversation of {group} is kept, past or new. `pbg resume --group-id {group}` takes it in."
        ));
    }
    Ok(Imported { conversations, projects, left_out, unclear: survey.unclear })
}

fn list(console: &Console, projects: &[Found], left_out: &[Group]) {
    if !projects.is_empty() {
        console.say(&format!("Found conversations of {}:", count(projects.len(), "project")));
    }
    let width = projects.iter().map(|one| one.group_id.as_str().len()).max().unwrap_or(0);
    for (nth, Found { group_id, transcripts, folders }) in projects.iter().enumerate() {
        let others = if folders.len() > 1 {
            format!(" and {}", count(folders.len() - 1, "other folder"))
        } else {
            String::new()
        };
        let mark = if left_out.contains(group_id) { " (left out)" } else { "" };
        console.say(&format!(
            "{:4}. {group_id:width$} {transcripts:4} in {}{others}{mark}",
            nth + 1,
            folders[0].display()
        ));
    }
}

/// The projects to leave out, or `None` to import nothing.
fn ask(workspace: &Workspace, console: &Console, projects: &[Found]) -> Result<Option<Vec<Group>>> {
    let question = "Import the conversations on disk? No model is called, and nothing leaves this machine.\n\
        [y/N, or the numbers or ids of the projects to leave out]";
    let project = |word: &str| match word.parse::<usize>().ok().and_then(|number| projects.get(number.checked_sub(1)?))
    {
        Some(one) => Ok(one.group_id.clone()),
        None => named(workspace, projects, word),
    };
    let answer = join::until_understood(console, question, |answer| match answer.to_lowercase().as_str() {
        "y" | "yes" | "import" => Ok(Some(Vec::new())),
        "" | "n" | "no" => Ok(None),
        _ => answer.split([' ', ',']).filter(|word| !word.is_empty()).map(project).collect::<Result<_>>().map(Some),
    })?;
    Ok(answer.flatten())
}

/// The project that has this id, or this folder.
fn named(workspace: &Workspace, projects: &[Found], name: &str) -> Result<Group> {
    let folder = workspace.config.environment.expand(name);
    let folder = dunce::canonicalize(&folder).unwrap_or(folder);
    let by_id = projects.iter().find(|one| one.group_id.as_str() == name);
    let found = by_id.or_else(|| projects.iter().find(|one| one.folders.contains(&folder)));
    found.map(|one| one.group_id.clone()).ok_or_else(|| {
        let ids: Vec<_> = projects.iter().map(|one| one.group_id.as_str()).collect();
        anyhow!("{name:?} is none of the projects that were found ({})", ids.join(", "))
    })
}

/// Offers to read the history of the checkout that it runs in. Returns how many commits were kept.
pub fn read_commits(yes: bool, workspace: &Workspace, console: &Console) -> Result<usize> {
    let Some(checkout) = Git::if_any(&workspace.config.environment, &workspace.config.place(None).folder) else {
        return Ok(0);
    };
    if workspace.store.is_left_out(&workspace.project)? {
        return Ok(0);
    }
    let offer = format!(
        "Keep the commits of {} that explain something, now and as they come? Nothing leaves this machine.",
        checkout.top.display()
    );
    if !console.agrees(yes, &offer).unwrap_or(false) {
        return Ok(0);
    }
    let options = git::Options { path: Some(checkout.top), since: None };
    let read = Ingest::new(workspace, None, false, console)?.run(|ingest| git::read(ingest, &options));
    let kept = read.map_err(|error| console.say(&format!("Warning: {error:#}"))).map_or(0, |report| report.added);
    let outcome =
        if kept == 0 { "No new commit explains a change".into() } else { format!("Kept {}", count(kept, "commit")) };
    console.say(&format!("{outcome}. `pbg ingest git` does the same in another checkout."));
    Ok(kept)
}

/// Offers to distil the newest imported conversations. Returns how many were queued.
pub fn distil_history(yes: bool, workspace: &Workspace, console: &Console) -> Result<usize> {
    // A provider that cannot be used has been warned of already.
    let Ok(offer) = history::offer(&workspace.config, &workspace.store) else { return Ok(0) };
    let (quote, llm) = (&offer.quote, &workspace.config.settings.llm);
    let (number, free) = (quote.episodes, quote.calls == 0);
    let cost = format!(
        "Distilling the {} takes {} to {} and about {} tokens, within the daily cap of {} and {}.",
        count(number, "newest conversation"),
        count(quote.calls, "call"),
        quote.provider,
        quote.tokens,
        llm.daily_calls,
        llm.daily_tokens
    );
    if !free {
        console.say(&cost);
    }
    if number == 0
        || !console
            .agrees(yes || free, "Distil them, so that Claude knows your preferences and decisions from the start?")
            .unwrap_or(false)
    {
        return Ok(0);
    }
    offer.accept(&workspace.config, &workspace.store)?;
    workspace.wake_worker();
    console.say(&format!(
        "Distilling {} in the background. `pbg status` shows what is left.",
        count(number, "conversation")
    ));
    Ok(number)
}
