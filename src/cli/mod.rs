//! The command line: parse, call, print.

mod automate;
mod brief;
mod browse;
mod console;
mod context;
mod edit;
mod editor;
mod extract;
mod graph;
mod help;
mod history;
mod ingest;
mod join;
mod manual;
mod model;
mod pack;
mod pair;
mod project;
mod recall;
mod recover;
mod remove;
mod rows;
mod rule;
mod serve;
mod setup;
mod status;
mod transfer;
mod upkeep;

use std::ffi::OsString;
use std::io;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use self::console::Console;
use self::context::{Within, config};
use crate::base::progress::Progress;
use crate::base::time;
use crate::base::usage::BadInput;
use crate::config::failures;
use crate::memory::revise::edit::Edit;
use crate::model::{Agent, Event};
use crate::store::explain;
use crate::{hook, mcp, worker};

/// Long-term memory for Claude Code
#[derive(Parser)]
#[command(
    name = "pbg",
    version,
    infer_long_args = true,
    max_term_width = 110,
    after_help = "Start with `pbg demo`, then `pbg setup`. `pbg help COMMAND` gives any command's options and an example."
)]
struct Cli {
    /// Print the result as JSON
    #[arg(long, global = true, display_order = 900)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Setup(setup::Setup),
    Uninstall(setup::Uninstall),
    /// Show the memory loop on a sample conversation, in a temporary home
    Demo,
    /// Find out why something does not work
    Doctor,
    Remember(edit::Remember),
    Recall(recall::Recall),
    List(browse::List),
    Brief(brief::Brief),
    /// Add, list and find standing instructions, and guard commands and paths with them
    #[command(subcommand)]
    Rule(rule::Command),
    Promote(brief::Promote),
    /// Show the full text of a memory, a turn or a conversation
    Show {
        /// An id, or any citation that pbg prints
        id: String,
    },
    /// Show where a memory came from, what it replaced and when it was recalled
    Why {
        id: String,
    },
    Forget(remove::Forget),
    /// Read a source into the memory
    #[command(subcommand)]
    Ingest(ingest::Source),
    Import(transfer::Import),
    Export(transfer::Export),
    Erase(remove::Erase),
    Backup(recover::Backup),
    Pack(pack::Pack),
    Unpack(pack::Unpack),
    Join(join::Join),
    Snapshot(transfer::Snapshot),
    /// Check every hash and index
    Verify {
        /// Rebuild the indexes
        #[arg(long)]
        repair: bool,
    },
    /// Rebuild a damaged store from what can still be read
    Salvage {
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
    },
    Automate(automate::Automate),
    Scheduled(automate::Scheduled),
    WipeChannel(remove::WipeChannel),
    Move(edit::Move),
    Extract(extract::Extract),
    Update(edit::Update),
    /// Keep the first memory, and archive the others in its favour
    Merge {
        #[arg(required = true, num_args = 2..)]
        ids: Vec<String>,
    },
    /// Replace a memory by one for each part
    Split {
        id: String,
        #[arg(required = true, num_args = 2..)]
        parts: Vec<String>,
    },
    /// Confirm that a memory still holds
    Reinforce {
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
    },
    /// Mark a memory as no longer true
    Expire {
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,

        /// When it stopped being true, or will [default: now]
        #[arg(long, value_name = "DATE")]
        at: Option<time::Time>,
    },
    /// Take a memory out of recall without deleting it
    Archive {
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
    },
    /// Keep the hooks from volunteering a memory or a turn
    Unhelpful {
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
        /// Take the mark off again
        #[arg(long)]
        undo: bool,
    },
    Pin(edit::Pin),
    /// Make a pin an ordinary memory again
    Unpin {
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
    },
    Log(history::Log),
    Told(history::Told),
    Restore(recover::Restore),
    /// List the memories that contradict each other
    Conflicts(Within),
    Resolve(edit::Resolve),
    Curate(upkeep::Curate),
    Events(browse::Events),
    Entity(graph::Entity),
    Link(graph::Link),
    Graph(graph::Graph),
    Profile(graph::Profile),
    Sync(upkeep::Sync),
    Pair(pair::Pair),
    Share(pair::Share),
    /// Show what is stored, what is pending and what was spent
    Status,
    Scope(project::ScopeId),
    /// Stop capturing and recalling
    Pause(project::Where),
    /// Start capturing and recalling again
    Resume(project::Where),
    /// Manage the embedding model
    #[command(subcommand)]
    Model(model::Model),
    /// Serve MCP on standard input and output
    Mcp {
        /// The agent that it serves, for citations: claude, codex or gemini
        #[arg(long, default_value = "claude")]
        agent: Agent,
    },
    /// Serve MCP over HTTP, and the dashboard
    Serve(serve::Serve),
    /// Open the dashboard in a browser, serving it if nothing does yet
    Dashboard(serve::Dashboard),
    /// Answer an agent's hook, with its JSON on standard input. It always exits 0
    Hook {
        #[arg(value_parser = clap::builder::PossibleValuesParser::new(Event::ALL.iter().map(|event| event.as_str())))]
        event: String,
        /// Whose JSON it is: claude, codex or gemini
        #[arg(long, default_value = "claude")]
        agent: Agent,
    },
    /// Print shell completions
    Completions {
        shell: clap_complete::Shell,
    },
    /// Print the man page
    Man {
        /// Print the reference of all commands as Markdown instead
        #[arg(long)]
        markdown: bool,
    },
    #[command(hide = true)]
    Worker,
}

pub fn run(args: Vec<OsString>) -> ExitCode {
    // Building the whole parser is most of what this would otherwise cost.
    if args.len() == 2 && args[1] == "--version" {
        let _ = Console::new(false).tell(&(), concat!("pbg ", env!("CARGO_PKG_VERSION")));
        return ExitCode::SUCCESS;
    }
    let matches = help::arranged(Cli::command()).get_matches_from(args);
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    context::note_dry_run(&matches);
    let console = Console::new(cli.json);
    let Err(error) = dispatch(cli.command, &console) else { return ExitCode::SUCCESS };
    console.end();
    if error.downcast_ref::<io::Error>().is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
        && error.chain().count() == 1
    {
        return ExitCode::SUCCESS;
    }
    console.say(&format!("pbg: {}", explain(&error)));
    ExitCode::from(if error.is::<BadInput>() { 2 } else { 1 })
}

fn dispatch(command: Command, console: &Console) -> Result<()> {
    match command {
        Command::Setup(args) => args.run(console),
        Command::Uninstall(args) => args.run(console),
        Command::Demo => setup::demo(console),
        Command::Doctor => status::doctor(console),
        Command::Remember(args) => args.run(console),
        Command::Recall(args) => args.run(console),
        Command::List(args) => args.run(console),
        Command::Brief(args) => args.run(console),
        Command::Rule(command) => command.run(console),
        Command::Promote(args) => args.run(console),
        Command::Show { id } => browse::show(console, &id),
        Command::Why { id } => browse::why(console, &id),
        Command::Forget(args) => args.run(console),
        Command::Ingest(source) => source.run(console),
        Command::Import(args) => args.run(console),
        Command::Export(args) => args.run(console),
        Command::Erase(args) => args.run(console),
        Command::Backup(args) => args.run(console),
        Command::Pack(args) => args.run(console),
        Command::Unpack(args) => args.run(console),
        Command::Join(args) => args.run(console),
        Command::Snapshot(args) => args.run(console),
        Command::Verify { repair } => recover::verify(console, repair),
        Command::Salvage { yes } => recover::salvage(console, yes),
        Command::Serve(args) => args.run(console),
        Command::Dashboard(args) => args.run(console),
        Command::Man { markdown } => manual::print(help::arranged(Cli::command()), markdown),
        Command::Automate(args) => args.run(console),
        Command::Scheduled(args) => args.run(console),
        Command::WipeChannel(args) => args.run(console),
        Command::Move(args) => args.run(console),
        Command::Extract(args) => args.run(console),
        Command::Update(args) => args.run(console),
        Command::Merge { ids } => edit::merge(console, &ids),
        Command::Split { id, parts } => edit::split(console, &id, &parts),
        Command::Reinforce { ids } => edit::change(console, &ids, Edit::Reinforce, None),
        Command::Expire { ids, at } => edit::change(console, &ids, Edit::Expire, at),
        Command::Unhelpful { ids, undo } => {
            edit::change(console, &ids, if undo { Edit::Helpful } else { Edit::Unhelpful }, None)
        }
        Command::Pin(args) => args.run(console),
        Command::Unpin { ids } => edit::unpin(console, &ids),
        Command::Log(args) => args.run(console),
        Command::Told(args) => args.run(console),
        Command::Archive { ids } => edit::change(console, &ids, Edit::Archive, None),
        Command::Restore(args) => args.run(console),
        Command::Conflicts(within) => edit::conflicts(console, &within),
        Command::Resolve(args) => args.run(console),
        Command::Curate(args) => args.run(console),
        Command::Events(args) => args.run(console),
        Command::Entity(args) => args.run(console),
        Command::Link(args) => args.run(console),
        Command::Graph(args) => args.run(console),
        Command::Profile(args) => args.run(console),
        Command::Sync(args) => args.run(console),
        Command::Pair(args) => args.run(console),
        Command::Share(args) => args.run(console),
        Command::Status => status::status(console),
        Command::Scope(args) => args.run(console),
        Command::Pause(place) => place.set_paused(console, true),
        Command::Resume(place) => place.set_paused(console, false),
        Command::Model(args) => args.run(console),
        Command::Mcp { agent } => mcp::Server { config: config()?.serving(agent)?, remote: false }
            .serve_stdio(io::stdin().lock(), io::stdout().lock()),
        Command::Hook { event, agent } => {
            hook::run(&[event.into(), "--agent".into(), agent.as_str().into()]);
            Ok(())
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "pbg", &mut script);
            Ok(io::Write::write_all(&mut io::stdout(), &script)?)
        }
        Command::Worker => {
            let config = config()?;
            worker::run(&config).inspect_err(|error| failures::record(&config.home, "worker", &explain(error)))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_is_listed_once_with_an_example_that_parses() {
        let mut root = help::arranged(Cli::command());
        let listing = console::plain(&root.render_help().to_string());
        for command in root.get_subcommands().filter(|command| !command.is_hide_set() && command.get_name() != "help") {
            let name = command.get_name();
            assert_eq!(listing.matches(&format!("\n  {name} ")).count(), 1, "{name}");
            assert!(command.get_after_help().is_some(), "{name}");
            for example in command.get_subcommands().chain([command]).filter_map(|one| one.get_after_help()) {
                let example = example.to_string();
                let parts = example["Example: ".len()..].split('"').enumerate();
                let words = parts
                    .flat_map(|(at, part)| if at % 2 == 1 { vec![part] } else { part.split_whitespace().collect() });
                assert!(Cli::try_parse_from(words).is_ok(), "{example}");
            }
        }
    }
}
