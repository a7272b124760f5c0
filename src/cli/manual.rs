//! The man page and the Markdown reference, both made from the command line's own definition.

use std::io::{self, Write};

use anyhow::Result;
use clap::Command;

/// Every command under this one, each before its own.
fn commands(parent: &Command) -> Vec<Command> {
    let shown = parent.get_subcommands().filter(|command| !command.is_hide_set() && command.get_name() != "help");
    shown.flat_map(|command| [command.clone()].into_iter().chain(commands(command))).collect()
}

pub fn print(root: Command, markdown: bool) -> Result<()> {
    let mut root = root.term_width(110);
    root.build();
    let mut page = Vec::new();
    if markdown {
        writeln!(
            page,
            "# Command reference\n\nMade by `pbg man --markdown`. The usage lines are patterns, and are not run."
        )?;
    } else {
        clap_mangen::Man::new(root.clone()).render(&mut page)?;
    }
    for mut command in commands(&root) {
        let name = command.get_bin_name().unwrap_or_default().to_owned();
        if markdown {
            let help = command.render_help().to_string();
            writeln!(
                page,
                "\n## {name}\n\n```text\n{}\n```",
                help.lines().map(str::trim_end).collect::<Vec<_>>().join("\n")
            )?;
        } else {
            let (man, mut sections) = (clap_mangen::Man::new(command), Vec::new());
            man.render_synopsis_section(&mut sections)?;
            man.render_description_section(&mut sections)?;
            man.render_options_section(&mut sections)?;
            writeln!(
                page,
                ".SH \"{}\"\n{}",
                name.to_uppercase(),
                String::from_utf8(sections)?.replace(".SH ", ".SS ")
            )?;
        }
    }
    Ok(io::stdout().write_all(&page)?)
}
