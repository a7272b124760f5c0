//! `pair` and `share`.

use anyhow::{Result, ensure};
use serde_json::json;

use super::console::{Console, plain};
use super::{context, transfer};
use crate::base::progress::Progress;
use crate::base::text::{count, headline};
use crate::memory::remove::traces;
use crate::memory::share::{self, Sharing};
use crate::memory::workspace::{Actor, Workspace};
use crate::{launch, pairing};

/// In characters.
const SHORT_PASSPHRASE: usize = 16;

/// Keep your machines in step through a synced folder or a private git remote
#[derive(clap::Args)]
pub struct Pair {
    /// A folder or a git URL. The passphrase is asked for, or taken from PB_GRAPHITI_PASSPHRASE [default: show the pairing]
    #[arg(conflicts_with_all = ["remove", "drop_history"])]
    target: Option<String>,
    /// Stop exchanging. The memory stays here, and the target stays as it is
    #[arg(long)]
    remove: bool,
    /// Leave the git remote's branch with one commit, so that what was removed is gone from its history
    #[arg(long, conflicts_with = "remove")]
    drop_history: bool,
}

impl Pair {
    pub fn run(self, console: &Console) -> Result<()> {
        let workspace = context::workspace()?;
        let Workspace { config, store, actor, .. } = &workspace;
        if self.target.is_none() && !self.remove && !self.drop_history {
            let summary = pairing::summary(config, store)?;
            let unpaired = || vec!["This machine is not paired. `pbg pair TARGET` does that.".into()];
            return console.report(&json!({"pairing": summary}), || {
                summary.as_ref().map_or_else(unpaired, pairing::Summary::lines)
            });
        }
        ensure!(matches!(actor, Actor::User), "only the user can change the pairing: run this in a terminal");
        let no_worker = launch::exclude(config, console)?;
        if self.remove {
            let line = if pairing::unpair(config, store)? {
                "This machine is no longer paired, and keeps its memory."
            } else {
                "This machine was not paired."
            };
            return console.tell(&json!({"pairing": null}), line);
        }
        if let Some(target) = &self.target {
            pairing::pair(config, target, |is_new| {
                if is_new {
                    console.say("No machine has written there yet, so this begins a new pairing.");
                }
                let passphrase = transfer::passphrase(config, is_new)?;
                if is_new && passphrase.chars().count() < SHORT_PASSPHRASE {
                    console.say(
                        "Warning: whoever gets these files can try passphrases at leisure. Five random words are safe.",
                    );
                }
                Ok(passphrase)
            })?;
        }
        let report = pairing::exchange(config, store, console)?.unwrap_or_default();
        traces::clear(&config.home, store, traces::BRIEFLY)?;
        report.notices.iter().for_each(|notice| console.say(&format!("Note: {notice}.")));
        console.fail_on(&report.problems)?;
        let line = if self.drop_history {
            pairing::drop_history(config)?;
            "The branch now has one commit. The host may keep the old ones until it collects its garbage.".into()
        } else {
            format!(
                "Paired. {} came from your other machines. From now on pbg exchanges by itself.",
                count(report.received, "memory")
            )
        };
        drop(no_worker);
        workspace.wake_worker();
        console.tell(
            &json!({"received": report.received, "sent": report.sent, "pairing": pairing::summary(config, store)?}),
            line,
        )
    }
}

/// Write memories under .pbg/memory, for teammates to get through the repository. Nothing is committed
#[derive(clap::Args)]
pub struct Share {
    /// The memories to share [default: propose some from the brief]
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// These preferences are the team's rules, and no personal ones
    #[arg(long, requires = "ids")]
    team: bool,
    /// Let the team's server have these preferences or pins, instead of writing files
    #[arg(long, requires = "ids")]
    server: bool,
    /// Write all that is proposed, without asking
    #[arg(long, short)]
    yes: bool,
}

impl Share {
    pub fn run(self, console: &Console) -> Result<()> {
        let workspace = context::workspace()?;
        if self.server {
            workspace
                .store
                .transaction(|| self.ids.iter().try_for_each(|id| share::publish(&workspace, id).map(drop)))?;
            workspace.wake_worker();
            return console.tell(
                &json!({"shared": self.ids}),
                format!("The server may now have {}.", count(self.ids.len(), "memory")),
            );
        }
        let sharing = Sharing::at(&workspace, &workspace.config.place(None).folder)?;
        let mut chosen = self.ids.iter().map(|id| sharing.plan(id, self.team)).collect::<Result<Vec<_>>>()?;
        if self.ids.is_empty() {
            chosen = sharing.proposals()?;
            if !self.yes {
                let ending = if chosen.is_empty() {
                    "The brief has nothing that is still to be shared."
                } else {
                    "`pbg share ID…` writes some of these, and `pbg share --yes` all."
                };
                let lines = chosen.iter().map(|one| format!("{}  {}", one.id, headline(&one.text, 200)));
                return console.report(&json!({"proposed": chosen}), || lines.chain([ending.into()]).collect());
            }
        }
        chosen.iter().try_for_each(|one| sharing.write(one))?;
        let ending =
            format!("Wrote {}. Read them, and commit them like any other change.", count(chosen.len(), "file"));
        console
            .report(&json!({"shared": chosen}), || chosen.iter().map(|one| plain(&one.path)).chain([ending]).collect())
    }
}
