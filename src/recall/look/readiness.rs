//! Whether a second look will be taken. The prompt hook and the look run side by side, and both go by this.

use anyhow::Result;

use crate::base::files;
use crate::base::time::{MINUTE, Time};
use crate::config::Config;
use crate::llm::Model;
use crate::model::{Event, Group, LookOutcome};
use crate::store::Store;

/// What a conversation is told at its start. A note in the middle of a tool's result could otherwise be taken for
/// something that the tool had slipped in.
pub const ANNOUNCEMENT: &str =
    "pbg, the long-term memory, may add a note while you work. Each names the prompt that it answers.";

/// After each failure in a row from the second on, the rest is twice as long, up to this many doublings.
const LONGEST_REST: usize = 6;

#[derive(Clone, Copy, PartialEq)]
pub enum Readiness {
    AtCap,
    /// It has failed again and again, and is not tried for some minutes.
    Resting,
    /// The last look in this project failed, or there has been none. The agent may not even have the hook.
    Unproven,
    /// The prompt hook can leave to it whatever the ranker is not sure of.
    Reliable,
}

impl Readiness {
    pub fn of(config: &Config, store: &Store, project: &Group) -> Result<Self> {
        if store.looks_since(Time::midnight(Time::now().date()))?.calls >= config.settings.llm.daily_looks {
            return Ok(Self::AtCap);
        }
        // Each project and agent may have an account of its own.
        let latest = store.latest_looks(project, config.agent, LONGEST_REST)?;
        let failures = latest.iter().take_while(|(_, outcome)| *outcome == LookOutcome::Failed).count();
        Ok(match latest.first() {
            Some((_, LookOutcome::Answered)) => Self::Reliable,
            Some((failed, _)) if failures > 1 && failed.is_within(MINUTE << failures) => Self::Resting,
            _ => Self::Unproven,
        })
    }

    pub fn may_ask(self) -> bool {
        matches!(self, Self::Unproven | Self::Reliable)
    }
}

/// The model that takes this conversation's second looks. `None` if they are off.
pub fn model(config: &Config) -> Option<Model> {
    let settings = &config.settings;
    let is_wanted = [Event::UserPrompt, Event::SecondLook].iter().all(|hook| settings.hook_is_on(hook.as_str()))
        && settings.recall.user_prompt > 0
        && settings.llm.daily_looks > 0;
    if !is_wanted || config.is_scripted {
        return None;
    }
    Model::for_conversation(config)
}

/// What the user must know before a call is made on most of their prompts.
pub fn cost(config: &Config) -> String {
    format!(
        "After most prompts, pbg asks that conversation's small model what to recall, without making you wait. \
         A second look sends about 4,000 tokens, and there are at most {} a day. \
         `second-look = false` under [hooks] in {} turns it off.",
        config.settings.llm.daily_looks,
        config.home.config_file().display()
    )
}

/// The same, for someone who has upgraded and has not been told. It is given once.
pub fn untold_cost(config: &Config) -> Option<String> {
    if config.home.state(COST_TOLD).exists() {
        return None;
    }
    note_cost_told(config);
    Some(format!("New: {}", cost(config)))
}

pub fn note_cost_told(config: &Config) {
    // At worst it is told again.
    let _ = files::append_private(&config.home.state(COST_TOLD));
}

const COST_TOLD: &str = "told-of-second-look";
