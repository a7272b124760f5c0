//! `pbg --help`: the commands by task, with the everyday ones first, and an example for each.

use std::fmt::Write;

use clap::Command;

/// Each task's heading, and an example of each of its commands. An example's first word names its command.
const TASKS: &[(&str, &[&str])] = &[
    (
        "Every day",
        &[
            r#"recall "why do we round tax per line""#,
            r#"remember "ParcelHop loses parcels in December.""#,
            "brief",
            r#"rule add "Use pnpm, never npm." --command npm --deny"#,
            "log --since 7d",
            "told",
            "show 5499db9c7e",
            "forget 5499db9c7e",
            "status",
            "dashboard",
        ],
    ),
    ("Set up and check", &["setup", "demo", "doctor", "model install", "scope --set acme-shop", "uninstall"]),
    (
        "Look around",
        &[
            "why 5499db9c7e",
            "list --channel sessions",
            "events --follow",
            "conflicts",
            "entity ParcelHop",
            "graph ParcelHop --hops 2",
        ],
    ),
    (
        "Correct and tidy",
        &[
            r#"update 5499db9c7e "Backups run nightly.""#,
            "unhelpful 5499db9c7e",
            "pin 5499db9c7e --project",
            "unpin 5499db9c7e",
            r#"promote 5499db9c7e --path "billing/**""#,
            "reinforce 5499db9c7e",
            "expire 5499db9c7e --at 2026-06-01",
            "archive 5499db9c7e",
            "resolve 5499db9c7e",
            "merge 5499db9c7e 0b7f21c9aa",
            r#"split 5499db9c7e "Backups run weekly." "Invoices run monthly.""#,
            "move 5499db9c7e --to fleet",
            r#"link ParcelHop caused "December label outage""#,
            r#"profile preferences "Short commit messages.""#,
            "curate --dry-run",
            "join --dry-run",
        ],
    ),
    (
        "Bring in docs, chat, tickets and mail",
        &[
            "ingest folder docs",
            "extract --dry-run",
            "automate tickets email",
            "scheduled tickets",
            "wipe-channel --channel slack --dry-run",
        ],
    ),
    ("Keep things out", &["pause --project", "resume", r#"erase --matching "Project Nightjar" --dry-run"#]),
    (
        "Back up, move and repair",
        &[
            "backup",
            "restore backup.db",
            "pack memory.pbg",
            "unpack memory.pbg",
            "export --output memory.jsonl",
            "import memory.jsonl",
            "snapshot list",
            "verify --repair",
            "salvage",
        ],
    ),
    (
        "Share, and connect other programs",
        &[
            "pair ~/Sync/pbg",
            "share 5499db9c7e",
            "sync",
            "serve --port 7475",
            "mcp",
            "hook user-prompt",
            "completions zsh",
            "man",
        ],
    ),
];

/// The examples of the commands within commands.
const NESTED: &[&str] = &[
    "ingest folder docs",
    "ingest git --since 2026",
    "ingest slack export.zip --workspace-slug acme",
    "ingest tickets --since 2026",
    "ingest email mail.mbox --addresses @client.example",
    "ingest magento-modules",
    "ingest sessions --since 2026-01-01",
    r#"rule add "Migrations are generated." --path "db/migrations/**""#,
    "rule list",
    "rule suggest",
    "rule accept 5499db9c7e",
    "rule dismiss 5499db9c7e",
    "rule lift 5499db9c7e",
    "model install paraphrase-multilingual-MiniLM-L12-v2",
    r#"model embed "Which courier in December?" --query"#,
];

/// Also describes the ids that a command takes, which are alike for all.
fn with_example(command: Command, example: &str) -> Command {
    let command = command.after_help(format!("Example: pbg {example}")).mut_args(|arg| {
        let is_bare_id =
            arg.is_positional() && arg.get_help().is_none() && ["id", "ids"].contains(&arg.get_id().as_str());
        if is_bare_id { arg.help("The id of a memory or a turn, as `pbg recall` prints it") } else { arg }
    });
    let within = format!("{} ", command.get_name());
    NESTED.iter().filter_map(|example| Some((example, example.strip_prefix(&within)?))).fold(
        command,
        |command, (example, rest)| {
            command.mut_subcommand(name_in(rest), |inner| inner.after_help(format!("Example: pbg {example}")))
        },
    )
}

fn name_in(example: &str) -> &str {
    example.split(' ').next().unwrap_or(example)
}

/// Gives the root its list by task, and each command its example and its place in that order.
pub fn arranged(mut root: Command) -> Command {
    let mut list = String::new();
    for (place, (heading, examples)) in TASKS.iter().enumerate() {
        let _ = writeln!(list, "\n{}", console::style(format!("{heading}:")).bold().underlined());
        for example in *examples {
            let about = root.find_subcommand(name_in(example)).and_then(Command::get_about).map(ToString::to_string);
            let _ = writeln!(list, "  {:13} {}", name_in(example), about.unwrap_or_default());
            if place == 0 {
                let _ = writeln!(list, "{:18}{}", "", console::style(format!("pbg {example}")).dim());
            }
            root = root.mut_subcommand(name_in(example), |command| with_example(command, example));
        }
        if place > 0 {
            let _ = writeln!(list, "  {}", console::style(format!("For example: pbg {}", examples[0])).dim());
        }
    }
    root.help_template(format!("{{about}}\n\n{{usage-heading}} {{usage}}\n{list}\nOptions:\n{{options}}{{after-help}}"))
}
