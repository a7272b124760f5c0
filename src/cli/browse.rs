//! `list`, `show`, `why` and `events`.

use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::console::{Console, bold, dim, labels, plain, wrapped};
use super::context::{self, Narrowed, Within};
use super::graph;
use super::rows::row;
use crate::base::text::{count, headline, one_line};
use crate::graphiti::Remote;
use crate::memory::review::{self, Order, Review, Reviewed};
use crate::memory::story::{self, Shown};
use crate::memory::workspace::Workspace;
use crate::model::{Category, Channels, Passage, Scope, State};
use crate::search::target;
use crate::store::Event;

/// List episodes, the newest first
#[derive(clap::Args)]
pub struct List {
    #[command(flatten)]
    within: Within,
    #[command(flatten)]
    narrowed: Narrowed,
    /// Only what came by this channel
    #[arg(long)]
    channel: Option<Channels>,
    /// Only notes: what was distilled or remembered
    #[arg(long)]
    notes: bool,
    /// Only decision, cause, preference, quirk, howto, rejected, open, handoff or fix
    #[arg(long)]
    category: Option<Category>,
    /// Only current, superseded, disputed, expired or archived
    #[arg(long)]
    state: Option<State>,
    /// newest, or said: those that the hooks have said most often first
    #[arg(long, value_name = "ORDER")]
    sort: Option<Order>,
    /// At most this many; 0 is all
    #[arg(long, short = 'n', value_name = "N", default_value_t = 20)]
    limit: usize,
}

impl List {
    pub fn run(self, console: &Console) -> Result<()> {
        let workspace = context::workspace()?;
        let review = Review {
            filter: self.narrowed.into(),
            channels: self.channel.unwrap_or_default().0,
            category: self.category,
            state: self.state,
            notes_only: self.notes,
            order: self.sort,
            limit: Some(self.limit).filter(|limit| *limit > 0),
        };
        let episodes = review::list(&workspace, &self.within.scope(&workspace)?, &review)?;
        let line = |one: &Reviewed| {
            let said = (one.said > 0).then(|| format!("said {}", count(one.said, "time")));
            let marks = [
                one.episode.category.map(|category| category.to_string()),
                said,
                one.unhelpful.then(|| "unhelpful".into()),
            ];
            let marks: String =
                marks.into_iter().flatten().map(|mark| format!(" {}", dim(format!("· {mark}")))).collect();
            let reviews = self.notes || self.category.is_some();
            let text = one
                .text
                .as_ref()
                .filter(|text| reviews && **text != one.episode.name)
                .map(|text| format!("\n{}", wrapped(text)));
            format!("{}{marks}{}", row(&one.episode), text.unwrap_or_default())
        };
        #[derive(serde::Serialize)]
        struct Listing<'a> {
            episodes: &'a [Reviewed],
        }
        console.report(&Listing { episodes: &episodes }, || episodes.iter().map(line).collect())
    }
}

fn heading(shown: &Shown) -> Vec<String> {
    let episode = &shown.episode;
    let link = shown.passages.first().and_then(|first| first.link.as_ref()).filter(|_| shown.id != episode.id);
    vec![
        format!("{}{}", bold(&episode.name), labels(&shown.labels())),
        dim(format!(
            "{} · {} · {} · {} · trust: {}",
            shown.id, episode.time, episode.group, episode.channel, episode.trust
        )),
        one_line(link.unwrap_or(&episode.source)),
        String::new(),
    ]
}

/// Prints what an id stands for if that is an entity or a server's result. Says whether it was.
fn show_other(console: &Console, workspace: &Workspace, id: &str) -> Result<bool> {
    if let Some(entity) = workspace.store.entity(&Scope::All, id.trim())? {
        return graph::show_entity(console, workspace, &entity.id, &Scope::All).map(|()| true);
    }
    let Some(remote) = Remote::kept(&workspace.config.home, id) else { return Ok(false) };
    workspace.store.check_reach(&remote.group_id)?;
    let item = remote.recalled();
    let about = format!("{} · {} · {} · {} from {}", item.id, item.time, item.group_id, item.kind, remote.server);
    console.report(&item, || {
        vec![
            format!("{}{}", bold(&item.name), labels(&item.labels)),
            dim(about),
            one_line(&item.source),
            String::new(),
            plain(&item.text),
        ]
    })?;
    Ok(true)
}

pub fn show(console: &Console, id: &str) -> Result<()> {
    let workspace = context::workspace()?;
    if show_other(console, &workspace, id)? {
        return Ok(());
    }
    let shown = Shown::of(&workspace.store, target::cited(&workspace.store, id)?)?;
    let turn = |passage: &Passage| {
        let about = dim(format!(
            "{} {} {}",
            shown.episode.passage_id(passage.serial),
            passage.time,
            passage.link.as_deref().unwrap_or("")
        ));
        let mark = labels(if shown.corrected.contains(&passage.serial) { &["corrected"] } else { &[] });
        format!("{}{mark}  {about}\n{}\n", bold(passage.speaker.as_deref().unwrap_or("")), plain(&passage.text))
    };
    let spoken = shown.passages.iter().any(|passage| passage.speaker.is_some());
    console.report(&shown, || {
        [heading(&shown), if spoken { shown.passages.iter().map(turn).collect() } else { vec![plain(&shown.text)] }]
            .concat()
    })
}

pub fn why(console: &Console, id: &str) -> Result<()> {
    let workspace = context::workspace()?;
    if show_other(console, &workspace, id)? {
        return Ok(());
    }
    let story = story::tell(&workspace, id)?;
    let version = |one: &Shown| {
        let until = one.episode.standing.invalid_at.map_or("now".into(), |end| end.date().to_string());
        format!(
            "{} to {until:10}  {}  {}{}",
            one.episode.time.date(),
            one.id,
            headline(&one.text, 200),
            labels(&one.episode.labels())
        )
    };
    let quote = |one: &story::Quote| {
        format!(
            "“{}”  {}",
            one_line(&one.quote),
            dim([&one.passage, &one.source].map(|part| part.clone().unwrap_or_default()).join(" "))
        )
    };
    let sections: [(&str, Vec<String>); 9] = [
        ("Rests on", story.quotes.iter().map(quote).collect()),
        ("Versions", story.history.iter().map(version).collect()),
        ("Distilled into", story.distilled.clone()),
        ("About", story.entities.iter().map(|entity| one_line(&entity.name)).collect()),
        ("Code", story.anchors.iter().map(|anchor| one_line(&anchor.to_string())).collect()),
        ("Settled on a branch that is not merged", story.unmerged.iter().map(|branch| one_line(branch)).collect()),
        ("Changes", story.events.iter().map(event).collect()),
        (
            "Recalled",
            story
                .recalled
                .iter()
                .map(|one| format!("{}  {} in {}", one.time, one.hook, one_line(&one.session)))
                .collect(),
        ),
        ("Servers", story.deliveries.iter().map(|(server, state)| format!("{server}: {state}")).collect()),
    ];
    console.report(&story, || {
        let mut lines = heading(&story.memory);
        lines.push(headline(&story.memory.text, 1500));
        lines.push(dim(format!(
            "importance {} of 10, confidence {:.2}",
            story.memory.episode.importance, story.confidence
        )));
        for (title, items) in sections.into_iter().filter(|(_, items)| !items.is_empty()) {
            lines.push(format!("\n{}", bold(title)));
            lines.extend(items.iter().map(|item| format!("  {item}")));
        }
        lines
    })
}

fn event(event: &Event) -> String {
    plain(
        format!("{}  {:10}  {}  {}  {}", event.time, event.kind, event.subject, event.group_id, event.detail)
            .trim_end(),
    )
}

/// Show the log of changes
#[derive(clap::Args)]
pub struct Events {
    #[command(flatten)]
    within: Within,
    /// The last so many; 0 is all
    #[arg(long, short = 'n', value_name = "N", default_value_t = 50)]
    limit: usize,
    /// Keep printing new events; with --json, one object on each line
    #[arg(long, short)]
    follow: bool,
}

impl Events {
    pub fn run(self, console: &Console) -> Result<()> {
        let workspace = context::workspace()?;
        let (store, scope) = (&workspace.store, self.within.scope(&workspace)?);
        let mut events = store.latest_events(&scope, if self.limit == 0 { usize::MAX } else { self.limit })?;
        if !self.follow {
            return console.report(&json!({"events": events}), || events.iter().map(event).collect());
        }
        let mut last = 0;
        loop {
            events.iter().try_for_each(|one| console.tell(one, event(one)))?;
            match events.last() {
                Some(one) => last = one.number,
                None => std::thread::sleep(Duration::from_millis(250)),
            }
            events = store.events(&scope, last, 1000)?;
        }
    }
}
