//! `forget`, `wipe-channel` and `erase`.

use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::console::Console;
use super::{context, rows};
use crate::base::progress::Progress;
use crate::base::text::{count, headline};
use crate::base::usage::require;
use crate::capture;
use crate::graphiti::{Remote, delivery};
use crate::memory::remove::erase::{self, Subject};
use crate::memory::remove::preview::{self, Affected};
use crate::memory::remove::{forget, person, traces};
use crate::memory::story::Listed;
use crate::memory::team;
use crate::memory::workspace::Workspace;
use crate::model::{Channels, Group, Role, Scope};
use crate::pairing::Pairing;
use crate::search::target;
use crate::store::Selection;

/// Remove a memory, so that no ingest or pull brings it back
#[derive(clap::Args)]
pub struct Forget {
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
}

impl Forget {
    pub fn run(self, console: &Console) -> Result<()> {
        let workspace = context::workspace()?;
        let (config, store) = (&workspace.config, &workspace.store);
        let remote = |id: &String| Remote::kept(&config.home, id);
        for id in &self.ids {
            let text = match remote(id) {
                Some(remote) => store.check_reach(&remote.group_id).map(|()| remote.text)?,
                None => target::find(store, id)?.text(store)?,
            };
            if !self.yes {
                console.say(&format!("{id}  {}", headline(&text, 200)));
            }
        }
        let stored: Vec<_> = self.ids.iter().filter(|id| remote(id).is_none()).cloned().collect();
        capture::catch_up(config, store)?;
        let preview = preview::of(&workspace, &stored)?;
        for Affected { id, kind, text } in &preview.also {
            let what = if *kind == "turn" { "its words in the turn" } else { &format!("the {kind}") };
            console.say(&format!("With it: {what} {id}  {text}"));
        }
        for Affected { id, text, .. } in &preview.revived {
            console.say(&format!(
                "Warning: this is a correction, so the old text returns: “{text}”. `pbg forget {id}` removes that too."
            ));
        }
        if preview.ends_capture {
            console.say("If a forgotten conversation goes on, its later turns are not kept either.");
        }
        if !console.confirm(
            self.yes,
            if config.graphiti.is_some() {
                "Forget this for good, on the server too?"
            } else {
                "Forget this for good?"
            },
        )? {
            return Ok(());
        }
        let mut gone = Vec::new();
        for id in &self.ids {
            match remote(id) {
                Some(remote) => {
                    console.say(&remote.forget(config, store)?);
                    gone.push(remote.id);
                }
                None if target::find(store, id).is_ok() => gone.extend(forget::forget(&workspace, id)?),
                // It has gone with an earlier one.
                None => {}
            }
        }
        traces::clear(&config.home, store, traces::BRIEFLY)?;
        let mut notices = reach_servers(console, &workspace)?;
        notices.extend(tell_of_copies(console, &workspace, |_, id| gone.iter().any(|gone| gone == id)));
        console.tell(&json!({"forgotten": gone, "notices": notices}), format!("Forgot {}.", gone.join(", ")))
    }
}

/// What only a server holds must be here to be removed from both. Says whether that worked.
fn pull_first(console: &Console, workspace: &Workspace, groups: &[Group]) -> bool {
    let pulled = delivery::pull_now(&workspace.config, &workspace.store, groups);
    pulled.inspect_err(|error| warn_of_server(console, error)).is_ok()
}

fn warn_of_server(console: &Console, error: &anyhow::Error) {
    console.say(&format!(
        "Warning: {error:#}. What only the server holds is not included: run this again when it answers."
    ));
}

/// Has the servers drop their copies, and passes on what they could not.
pub fn reach_servers(console: &Console, workspace: &Workspace) -> Result<Vec<String>> {
    let notices = delivery::remove_now(&workspace.config, &workspace.store)?;
    notices.iter().for_each(|notice| console.say(notice));
    workspace.wake_worker();
    Ok(notices)
}

/// Says what a removal for good does to paired machines, and which shared files it leaves.
fn tell_of_copies(console: &Console, workspace: &Workspace, is_gone: impl Fn(&str, &str) -> bool) -> Vec<String> {
    let files = team::files_with(&workspace.config.place(None).folder, is_gone);
    let mut notices: Vec<_> =
        files.iter().map(|file| format!("The shared file {} still has it: delete that too.", file.display())).collect();
    notices.extend(Pairing::of(&workspace.config).ok().flatten().map(|pairing| pairing.after_removal()));
    notices.iter().for_each(|notice| console.say(notice));
    notices
}

/// Remove all that came into a group by one channel. A source can be ingested again, and a note cannot
#[derive(clap::Args)]
pub struct WipeChannel {
    /// Such as slack, email, github-tickets, folder-doc, sessions or claude-self-writes
    #[arg(value_name = "CHANNEL", required_unless_present = "channel", conflicts_with = "channel")]
    given: Option<Channels>,
    /// The same as CHANNEL
    #[arg(long)]
    channel: Option<Channels>,
    /// [default: this project]
    #[arg(long, value_name = "GROUP")]
    group_id: Option<Group>,
    /// The Graphiti server to wipe it from as well [default: the one that is set]
    #[arg(long)]
    url: Option<String>,
    /// Only show what would go
    #[arg(long)]
    dry_run: bool,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
    #[arg(long, hide = true)]
    neo4j_url: Option<String>,
    #[arg(long, hide = true)]
    neo4j_user: Option<String>,
    #[arg(long, hide = true)]
    neo4j_password_env: Option<String>,
}

impl WipeChannel {
    pub fn run(self, console: &Console) -> Result<()> {
        let workspace = context::workspace_at(self.url.as_deref())?;
        let group = self.group_id.unwrap_or_else(|| workspace.project.clone());
        workspace.store.check_reach(&group)?;
        if self.neo4j_url.or(self.neo4j_user).or(self.neo4j_password_env).is_some() {
            console.say("The --neo4j flags are ignored: pbg does not talk to Neo4j, and Graphiti since mid-2026 removes such entities itself.");
        }
        pull_first(console, &workspace, std::slice::from_ref(&group));
        let selection =
            Selection { channels: self.given.or(self.channel).unwrap_or_default().0, ..Selection::listed() };
        let episodes = workspace.store.episodes(&Scope::one(&group), &selection)?;
        let (amount, shown) =
            (format!("{} of {group}", count(episodes.len(), "episode")), &episodes[..episodes.len().min(15)]);
        let listed: Vec<_> = shown.iter().map(Listed::from).collect();
        let summary = |removed: usize| json!({"matched": episodes.len(), "removed": removed, "dry_run": self.dry_run, "episodes": listed});
        let notes = episodes.iter().filter(|episode| episode.role == Role::Note).count();
        if notes > 0 {
            console.say(&format!("Warning: this takes {}, which no ingest brings back.", count(notes, "note")));
        }
        if self.dry_run || episodes.is_empty() {
            return console.report(&summary(0), || {
                shown.iter().map(rows::row).chain([format!("{amount} would be removed.")]).collect()
            });
        }
        if !self.yes {
            shown.iter().for_each(|episode| console.say(&::console::strip_ansi_codes(&rows::row(episode))));
        }
        if !console.confirm(self.yes, &format!("Wipe {amount}, here and on any server?"))? {
            return Ok(());
        }
        workspace.spare_users_notes(&episodes)?;
        forget::wipe(&workspace.writer()?, &episodes)?;
        reach_servers(console, &workspace)?;
        console.tell(&summary(episodes.len()), format!("Removed {amount}."))
    }
}

/// Destroy text and all that was derived from it, in every group, and keep it out from now on
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("subject").required(true))]
pub struct Erase {
    /// Every passage that holds this text, in any case
    #[arg(long, value_name = "TEXT", group = "subject", allow_hyphen_values = true)]
    matching: Option<String>,
    /// What this person wrote, and what names them
    #[arg(long, alias = "address", value_name = "NAME|ADDRESS", group = "subject")]
    person: Option<String>,
    /// Do not look for the person's other names and addresses
    #[arg(long, conflicts_with_all = ["matching", "group_id"])]
    exact: bool,
    /// All that this group holds
    #[arg(long, value_name = "GROUP", group = "subject")]
    group_id: Option<Group>,
    /// Only show what would go
    #[arg(long)]
    dry_run: bool,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
}

impl Erase {
    pub fn run(self, console: &Console) -> Result<()> {
        let workspace = context::workspace()?;
        let (config, store) = (&workspace.config, &workspace.store);
        let long_enough = self.matching.iter().chain(&self.person).all(|text| erase::is_long_enough(text));
        require!(
            long_enough,
            "so short a text is part of too many others: give {} letters or more, or two Chinese or Japanese \
             characters",
            erase::SHORTEST
        );
        let groups = match &self.group_id {
            Some(group) => store.check_reach(group).map(|()| vec![group.clone()])?,
            None => {
                workspace.refuse_if_confined()?;
                [store.groups(&Scope::All)?, vec![workspace.project.clone(), Group::fleet(), Group::pins()]].concat()
            }
        };
        let reached = pull_first(console, &workspace, &groups);
        let subject = match (self.group_id, &self.person) {
            (Some(group), _) => Subject::Group(group),
            (_, Some(name)) if self.exact => Subject::Names(vec![name.clone()]),
            (_, Some(name)) => Subject::Names(person::names_of(store, name)?),
            _ => Subject::Text(self.matching.unwrap_or_default()),
        };
        if let Subject::Names(names) = &subject {
            console.say(&format!("Looking for {}.", names.join(", ")));
        }
        if self.dry_run || !self.yes {
            let plan = erase::preview(&workspace, &subject)?;
            plan.examples.iter().for_each(|episode| console.say(&::console::strip_ansi_codes(&rows::row(episode))));
            if self.dry_run {
                return console.tell(&plan, format!("This would erase {plan}."));
            }
            if !console.confirm(false, &format!("Erase {plan}? It cannot be undone."))? {
                return Ok(());
            }
        }
        let mut receipt = erase::erase(&workspace, &subject)?;
        traces::clear(&config.home, store, Duration::MAX)?;
        receipt.backups = traces::uncleared_backups(&config.home, store)?;
        if reached && let Err(error) = delivery::purge(config, &workspace.writer()?, &groups, &subject.erasures()) {
            warn_of_server(console, &error);
        }
        let mut json = json!(receipt);
        let (mut notices, writer) = (reach_servers(console, &workspace)?, workspace.writer()?);
        notices.extend(tell_of_copies(console, &workspace, |text, _| writer.holds_erased(text)));
        json["notices"] = notices.into();
        let backups = receipt.backups.iter().map(|file| format!("  the backup {}", file.display()));
        let servers = receipt.servers.iter().map(|url| format!("  the server {url}"));
        let sources = "  your exports, and the sources it was read from, such as Claude Code's transcripts".to_owned();
        console.report(&json, || {
            [format!("Erased {receipt}. These may still hold it:")]
                .into_iter()
                .chain(backups)
                .chain(servers)
                .chain([sources])
                .collect()
        })
    }
}
