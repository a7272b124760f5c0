//! Who speaks in a conversation, and what place a turn has in it.

use crate::base::text::named_enum;

named_enum!(
    /// The place of a turn in its conversation.
    Part, "a part of a conversation" {
    /// What the user typed.
    Prompt = "prompt",
    /// The user's answer to a question of the agent's, or their reason for refusing a tool.
    Answer = "answer",
    /// A plan that the user approved.
    Plan = "plan",
    /// Short narration between tool calls.
    Work = "work",
    /// A longer text between tool calls.
    Remark = "remark",
    /// What the agent closed its turn with.
    Reply = "reply",
    /// A message from another agent.
    Report = "report",
    /// A turn that the user rewound or edited away.
    Rewound = "rewound",
});

impl Part {
    pub fn is_users(self) -> bool {
        matches!(self, Self::Prompt | Self::Answer)
    }

    /// Whether a hook may say it unasked. Every part can be searched for.
    pub fn is_volunteered(self) -> bool {
        !matches!(self, Self::Work | Self::Report | Self::Rewound)
    }
}

/// The speakers of a conversation.
pub const USER: &str = "user";

pub const ASSISTANT: &str = "assistant";

/// In the user's place, where a program drives the agent.
pub const SCRIPT: &str = "script";

pub const OTHER_AGENT: &str = "agent";

/// Opens the last line of an agent's turn that used tools.
pub const TOOLS_MARKER: &str = "[tools: ";
