//! A fix, and the sentence that it is stored as.

/// A command that failed, the line that says why, and what then worked.
#[derive(Clone, Debug, PartialEq)]
pub struct Fix {
    pub command: String,
    pub error: String,
    pub remedy: Remedy,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Remedy {
    /// Another command did the job.
    Instead(String),
    /// After this step, the same command worked.
    Before(String),
}

const AGAIN: &str = ", then the command again.";

impl Remedy {
    pub fn command(&self) -> &str {
        let (Self::Instead(command) | Self::Before(command)) = self;
        command
    }
}

impl Fix {
    /// Whatever the three parts hold, each stays within its backticks.
    pub fn sentence(&self) -> String {
        let [command, error, remedy] =
            [&self.command, &self.error, self.remedy.command()].map(|part| part.replace('`', "'"));
        let ending = if matches!(self.remedy, Remedy::Before(_)) { AGAIN } else { "." };
        format!("`{command}` failed with `{error}`. What worked: `{remedy}`{ending}")
    }

    pub fn from_sentence(sentence: &str) -> Option<Self> {
        let ["", command, _, error, _, remedy, ending] = sentence.split('`').collect::<Vec<_>>()[..] else {
            return None;
        };
        let remedy = if ending == AGAIN { Remedy::Before(remedy.into()) } else { Remedy::Instead(remedy.into()) };
        Some(Self { command: command.into(), error: error.into(), remedy })
    }

    /// A fix's importance rises with the conversations that met its error, so an export keeps that count.
    pub fn importance(conversations: usize) -> u8 {
        conversations.saturating_add(4).min(10) as u8
    }
}
