//! A fix: what put a failed command right.

use serde::{Deserialize, Serialize};

use crate::lang::harmless;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fix {
    pub command: String,
    /// The line that says why it failed.
    pub error: String,
    pub remedy: Remedy,
    /// How many conversations have met the error.
    pub seen: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Remedy {
    /// Another command did the job.
    Instead(String),
    /// After this step, the same command worked.
    Before(String),
}

impl Remedy {
    pub fn command(&self) -> &str {
        let (Self::Instead(command) | Self::Before(command)) = self;
        command
    }
}

impl Fix {
    /// Whether it is of a kind that may be passed on before anyone has looked at it.
    pub fn is_harmless(&self) -> bool {
        harmless::is_harmless(self.remedy.command(), &self.command)
    }

    /// How it is searched for and said. Whatever the three parts hold, each stays within its backticks.
    pub fn sentence(&self) -> String {
        let [command, error, remedy] =
            [&self.command, &self.error, self.remedy.command()].map(|part| part.replace('`', "'"));
        let ending = if matches!(self.remedy, Remedy::Before(_)) { ", then the command again." } else { "." };
        format!("`{command}` failed with `{error}`. What worked: `{remedy}`{ending}")
    }
}
