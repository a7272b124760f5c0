//! `status` and `doctor`.

use anyhow::{Result, ensure};
use serde_json::json;

use super::console::{Console, bold, plain};
use super::context;
use crate::base::text::count;
use crate::config::Environment;
use crate::health::doctor;
use crate::health::doctor::Level;
use crate::health::status::{self, SecondLook, Status};

pub fn status(console: &Console) -> Result<()> {
    let status = status::status(&context::workspace()?)?;
    let Status { llm, .. } = &status;
    let server = status.graphiti_url.as_deref().unwrap_or("none");
    let mut rows = vec![
        ("Project", status.group_id.to_string()),
        (
            "Stored",
            [
                (status.episodes, "episode"),
                (status.passages as usize, "passage"),
                (status.entities, "entity"),
                (status.facts, "fact"),
            ]
            .map(|(n, noun)| count(n, noun))
            .join(", "),
        ),
        ("Pending", format!("{}, {} to embed", count(status.pending_jobs, "job"), count(status.unembedded, "passage"))),
        ("Search", status.embedder.as_ref().map_or("keywords only".into(), |name| format!("keywords and {name}"))),
        (
            "Distiller",
            format!(
                "{}; today {} of {} calls, {} of {} tokens",
                llm.provider, llm.today.calls, llm.daily_calls, llm.today.tokens, llm.daily_tokens
            ),
        ),
    ];
    rows.extend(llm.ledger.iter().map(|day| {
        ("", format!("{}: {}, {}", day.date, count(day.spent.calls, "call"), count(day.spent.tokens, "token")))
    }));
    rows.push(("Looks", second_looks(&status.second_look)));
    let told = &status.told;
    rows.push((
        "Told",
        format!(
            "{} to {} in 7 days, {} each of a budget of {}",
            count(told.characters, "character"),
            count(told.conversations, "conversation"),
            told.characters / told.conversations.max(1),
            told.budget
        ),
    ));
    rows.push(("Misses", format!("{} in 30 days, you had to say again what pbg held", count(status.misses, "time"))));
    rows.extend(status.parked_jobs.iter().map(|job| {
        ("Parked", format!("job {}: {}. Run `pbg sync --retry`", job.number, job.error.as_deref().unwrap_or("")))
    }));
    rows.push((
        "Graphiti",
        match status.undelivered + status.pending_removals {
            0 => server.to_owned(),
            _ => format!(
                "{server}; {} undelivered ({} unconfirmed), {} to remove",
                status.undelivered, status.unconfirmed, status.pending_removals
            ),
        },
    ));
    rows.extend(status.unsent.iter().map(|(group, number)| {
        ("", format!("{} of {group} stayed here; `pbg sync --send {group}` shares them", count(*number, "episode")))
    }));
    if let Some(pairing) = &status.pairing {
        let lines = pairing.lines().into_iter().chain(pairing.problems.iter().chain(&pairing.notices).cloned());
        rows.extend(lines.enumerate().map(|(nth, line)| (if nth == 0 { "Paired" } else { "" }, line)));
    }
    rows.extend(status.paused.iter().map(|place| ("Paused", place.clone())));
    rows.extend(
        status
            .left_out
            .iter()
            .map(|project| ("Left out", format!("{project}; `pbg resume --group-id {project}` takes it in"))),
    );
    let width = status.counts.iter().map(|one| one.group_id.as_str().len()).max().unwrap_or(0);
    let counts =
        status.counts.iter().map(|one| format!("  {:width$}  {:19} {:>7}", one.group_id, one.channel, one.episodes));
    let rows =
        rows.iter().map(|(name, value)| format!("{}{} {}", bold(name), " ".repeat(10 - name.len()), plain(value)));
    console.report(&status, || {
        rows.chain((width > 0).then(|| format!("\n{}", bold("Episodes by group and channel")))).chain(counts).collect()
    })
}

fn second_looks(looks: &SecondLook) -> String {
    let SecondLook { on, daily_calls, today, week } = looks;
    if !on && week.calls == 0 {
        return "the second look is off".into();
    }
    format!(
        "second look {}; today {} of {daily_calls} calls; in 7 days {}, {} failed, {}, {}",
        if *on { "on" } else { "off" },
        today.calls,
        count(week.calls, "call"),
        week.failed,
        count(week.picks, "pick"),
        count(week.tokens, "token")
    )
}

pub fn doctor(console: &Console) -> Result<()> {
    let checks = doctor::examine(Environment::of_this_process())?;
    let problems = checks.iter().filter(|check| check.level == Level::Problem).count();
    let line = |check: &doctor::Check| {
        let level = ::console::style(format!("{:7}", check.level));
        let level = match check.level {
            Level::Ok => level.green(),
            Level::Warning => level.yellow(),
            Level::Problem => level.red(),
        };
        format!("{level}  {}: {}", bold(check.name), plain(&check.detail))
    };
    console.report(&json!({"ok": problems == 0, "checks": checks}), || checks.iter().map(line).collect())?;
    ensure!(problems == 0, "{} found", count(problems, "problem"));
    Ok(())
}
