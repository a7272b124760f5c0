//! `rule`: adding, listing, confirming and suggesting rules.

use anyhow::Result;
use serde_json::json;

use super::console::{Console, bold, dim, plain};
use super::context::{self, Within};
use super::editor;
use crate::base::progress::Progress;
use crate::base::text::{count, headline};
use crate::base::usage::BadInput;
use crate::extract;
use crate::memory::rules::book::{self, Rule};
use crate::memory::rules::suggestions::{self, History, Suggestion};
use crate::memory::workspace::{Actor, Workspace};
use crate::model::{Group, Guard};

const QUOTES: usize = 3;
const PROPOSALS: usize = 15;

const NO_SANDBOX: &str =
    "A guard reads commands as they are written. It is no sandbox: a script or an alias gets past it.";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add a standing instruction, with the commands or paths at which it steps in. A guard is no sandbox
    Add {
        text: String,
        /// Ask before this command, such as "npm" or "git push main"; may be repeated
        #[arg(long, value_name = "WORDS")]
        command: Vec<String>,
        /// Ask before a file that this glob names is written; may be repeated
        #[arg(long, value_name = "GLOB")]
        path: Vec<String>,
        /// Refuse instead of asking
        #[arg(long)]
        deny: bool,
        /// The group that it holds for, such as fleet for every project [default: this project]
        #[arg(long, value_name = "GROUP")]
        group_id: Option<Group>,
    },
    /// List the rules, and those that wait for your yes
    List(Within),
    /// Find what you keep repeating, and make rules of it
    Suggest {
        /// Call no language model, and find only close repeats
        #[arg(long)]
        no_model: bool,
    },
    /// Make a proposed or suggested rule your own
    Accept {
        id: String,
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
    },
    /// Turn a proposed or suggested rule down for good
    Dismiss { id: String },
    /// Take a rule's guard off, and keep the rule
    Lift { id: String },
}

impl Command {
    pub fn run(self, console: &Console) -> Result<()> {
        let workspace = context::workspace()?;
        match self {
            Self::Add { text, command, path, deny, group_id } => {
                let guard = Guard::of(command, path, deny).map_err(|error| BadInput(error.to_string()))?;
                report(console, &workspace, &book::add(&workspace, &text, guard, group_id)?)
            }
            Self::List(within) => list(console, &workspace, &within),
            Self::Suggest { no_model } => suggest(console, &workspace, !no_model),
            Self::Accept { id, .. } if Suggestion::is_id(&id) => {
                report(console, &workspace, &Suggestion::find(&workspace, &id)?.accept(&workspace, None)?)
            }
            Self::Accept { id, yes } => accept(console, &workspace, &id, yes),
            Self::Dismiss { id } => {
                if Suggestion::is_id(&id) {
                    Suggestion::find(&workspace, &id)?.dismiss(&workspace)?;
                } else {
                    book::dismiss(&workspace, &id)?;
                }
                workspace.wake_worker();
                console.tell(&json!({"id": id}), "Dismissed.")
            }
            Self::Lift { id } => {
                book::lift(&workspace, &id)?;
                workspace.wake_worker();
                console.tell(&json!({"id": id}), "The guard is off. The rule is still told.")
            }
        }
    }
}

fn report(console: &Console, workspace: &Workspace, rule: &Rule) -> Result<()> {
    let Rule { id, group_id, .. } = rule;
    workspace.wake_worker();
    let mut lines = vec![if rule.proposed {
        format!("Proposed as {id}. It is in force once the user runs `pbg rule accept {id}` in a terminal.")
    } else {
        format!("The rule {id} holds in {group_id}.")
    }];
    lines.extend(guarding(rule));
    console.report(rule, || lines)
}

/// What its guard does, and would have done.
fn guarding(rule: &Rule) -> Vec<String> {
    let Some(guard) = &rule.guard else { return Vec::new() };
    let mut lines = vec![plain(&format!("Its guard {guard}."))];
    lines.extend(rule.in_place_of.iter().map(|old| plain(&format!("That ends the guard which {old}."))));
    match &rule.would_have_fired {
        Some(past) if past.times > 0 => {
            lines.push(format!(
                "It would have stepped in at least {}, in {}:",
                count(past.times, "time"),
                count(past.conversations, "conversation")
            ));
            lines.extend(
                past.examples
                    .iter()
                    .map(|one| format!("  {}  {}  {}", one.time.date(), plain(&one.text), dim(&one.id))),
            );
        }
        Some(_) => lines.push("It would have stepped in nowhere in the stored history.".into()),
        None => {}
    }
    lines.push(NO_SANDBOX.into());
    lines
}

fn accept(console: &Console, workspace: &Workspace, id: &str, yes: bool) -> Result<()> {
    let proposal = book::proposal(workspace, id)?;
    if matches!(workspace.actor, Actor::User) {
        console.say(&proposal.text);
        guarding(&proposal).iter().for_each(|line| console.say(line));
        if !console.confirm(yes, "Accept it as your own rule?")? {
            return Ok(());
        }
    }
    let rule = book::accept(workspace, id, proposal.guard.as_ref())?;
    workspace.wake_worker();
    console.tell(&rule, format!("The rule {} holds in {}.", rule.id, rule.group_id))
}

fn list(console: &Console, workspace: &Workspace, within: &Within) -> Result<()> {
    let book = book::list(workspace, &within.scope(workspace)?)?;
    let row = |rule: &Rule| {
        let fired = if rule.proposed { String::new() } else { format!("; stepped in {}", count(rule.fired, "time")) };
        let guard = rule.guard.as_ref().map(|guard| format!("\n{:12}{}", "", dim(format!("{guard}{fired}"))));
        format!("{}  {}{}", rule.id, headline(&rule.text, 300), guard.unwrap_or_default())
    };
    let mut lines: Vec<_> = book.rules.iter().map(row).collect();
    if lines.is_empty() {
        lines.push(
            "You have no rules here yet. `pbg rule suggest` looks for some, and `pbg rule add` makes one.".into(),
        );
    }
    if !book.proposed.is_empty() {
        let mut proposed: Vec<_> = book.proposed.iter().collect();
        proposed.sort_by_key(|rule| rule.guard.is_none());
        lines.push(format!("\n{}", bold("Not confirmed: `pbg rule accept ID` or `pbg rule dismiss ID`")));
        lines.extend(proposed.iter().take(PROPOSALS).map(|rule| row(rule)));
        lines.extend((proposed.len() > PROPOSALS).then(|| dim(format!("and {} more", proposed.len() - PROPOSALS))));
    }
    console.report(&book, || lines)
}

fn suggest(console: &Console, workspace: &Workspace, asks_model: bool) -> Result<()> {
    let Workspace { config, store, project, .. } = workspace;
    workspace.keep_to_this_folder()?;
    let history = History::of(store, project)?;
    if asks_model {
        console.begin("Reading what you have typed", None);
        let outcome = extract::suggest::refresh(workspace, project, &config.place(None).folder, &history);
        console.end();
        if let Err(error) = outcome {
            console.say(&format!("Warning: {error:#}. Only close repeats were looked for."));
        }
    }
    let open = suggestions::open(store, project, &history)?;
    if console.json || open.is_empty() || !matches!(workspace.actor, Actor::User) {
        let mut lines: Vec<_> = open.iter().map(described).collect();
        lines.push(if open.is_empty() {
            format!("You have not been repeating yourself in {project}, as far as pbg can tell.")
        } else {
            "The user decides, in a terminal: `pbg rule accept ID` or `pbg rule dismiss ID`.".into()
        });
        return console.report(&json!({"suggestions": open}), || lines);
    }
    let mut is_heard = true;
    for suggestion in &open {
        console.tell(&(), described(suggestion))?;
        is_heard = is_heard && decide(console, workspace, suggestion)?;
    }
    workspace.wake_worker();
    if is_heard { Ok(()) } else { console.tell(&(), "`pbg rule accept ID` and `pbg rule dismiss ID` decide on one.") }
}

fn described(suggestion: &Suggestion) -> String {
    let Suggestion { id, text, conversations, quotes, .. } = suggestion;
    let quotes = quotes
        .iter()
        .take(QUOTES)
        .map(|one| format!("    “{}”  {}\n", headline(&one.text, 140), dim(format!("{} {}", one.time.date(), one.id))));
    format!(
        "{id}  {}\n  in {}, such as:\n{}",
        bold(text),
        count(*conversations, "conversation"),
        quotes.collect::<String>()
    )
}

/// Says whether the user goes on answering.
fn decide(console: &Console, workspace: &Workspace, suggestion: &Suggestion) -> Result<bool> {
    let wording = match console.key("[a]ccept, [e]dit, [d]ismiss, [s]kip or [q]uit?")? {
        Some('a' | 'y') => None,
        Some('e') => match console.ask("Your wording, or Enter to open your editor:")? {
            Some(typed) if typed.is_empty() => {
                Some(editor::edit(&workspace.config, &suggestion.text)?.trim().to_owned())
            }
            Some(typed) => Some(typed),
            None => return Ok(false),
        },
        Some('d') => return suggestion.dismiss(workspace).map(|()| true),
        Some('q') | None => return Ok(false),
        Some(_) => return Ok(true),
    };
    let rule = suggestion.accept(workspace, wording.as_deref())?;
    console.say(&format!("The rule {} holds in {}.\n", rule.id, rule.group_id));
    Ok(true)
}
