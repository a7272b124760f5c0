//! Why a hook said a line, and which part of its memory that was.

use serde::{Deserialize, Serialize};

use super::group::Group;
use crate::base::text::{cut, letters, mark, named_enum};

named_enum!(Reason, "a reason" {
    Pin = "pin", Preference = "preference", TeamRule = "team-rule", Warning = "warning", Handoff = "handoff",
    Settled = "settled", Prompt = "prompt", Task = "task", Tool = "tool", Commit = "commit", Fix = "fix", Lesson = "lesson",
    Look = "look", Guard = "guard", Missed = "missed",
});

impl Reason {
    /// What the model reads above such lines.
    pub fn heading(self) -> &'static str {
        match self {
            Self::Pin => "Pinned",
            Self::Preference => "The user's standing preferences",
            Self::TeamRule => "The team's rules",
            Self::Warning => "Commands that keep failing here",
            Self::Handoff => "Where earlier conversations on this branch left off",
            Self::Settled => "Settled earlier in this conversation",
            Self::Task => "Bearing on your task",
            Self::Missed => "The user had to say this again after a prompt like this one",
            Self::Guard | Self::Prompt | Self::Look | Self::Tool | Self::Commit | Self::Fix | Self::Lesson => "",
        }
    }

    /// What the user is told of it.
    pub fn explained(self) -> &'static str {
        match self {
            Self::Pin => "it is pinned",
            Self::Preference => "it is a standing preference",
            Self::TeamRule => "it is a rule of the team's",
            Self::Warning => "this command keeps failing here",
            Self::Handoff => "an earlier conversation on this branch left off there",
            Self::Settled => "it was settled before the conversation was compacted",
            Self::Prompt => "it bears on the prompt",
            Self::Look => "the second look picked it for the prompt",
            Self::Guard => "its guard stepped in",
            Self::Missed => "you had to say it again after such a prompt",
            Self::Task => "it bears on a subagent's task",
            Self::Tool => "it names the file or command in use",
            Self::Commit => "this commit explains the file in use",
            Self::Fix => "a command failed with this error",
            Self::Lesson => "another project learnt it of a package that this one uses",
        }
    }
}

named_enum!(LookOutcome, "an outcome of a second look" { Answered = "answered", Failed = "failed" });

/// One line. It holds no text, so that what is forgotten or erased is gone from here too.
#[derive(Clone, Serialize, Deserialize)]
pub struct Said {
    pub id: String,
    pub reason: Reason,
    /// The numbers of the statements of its passage that were said. None stands for all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub statements: Vec<usize>,
    /// It was a handoff, put together from the turns of this conversation.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub retold: bool,
}

impl Said {
    pub fn whole(id: &str) -> Self {
        Self { id: id.to_owned(), reason: Reason::Prompt, statements: Vec::new(), retold: false }
    }
}

/// Where a hook spoke, and why it said each line.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Occasion {
    pub project: Option<Group>,
    /// A hash of the prompt's opening.
    pub prompt: Option<i64>,
    pub lines: Vec<Said>,
}

impl Occasion {
    pub fn mark_of(prompt: &str) -> i64 {
        mark(cut(&letters(cut(prompt, 400)), 80))
    }
}
