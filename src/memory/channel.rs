//! Where an episode came from.

use std::str::FromStr;

use anyhow::{Error, Result, anyhow};

use super::Trust;
use crate::text::named_enum;

named_enum!(Channel, "a channel" {
    Manual = "manual",
    ClaudeConversation = "claude-conversation",
    Precompact = "precompact-hook",
    TaskCompleted = "task-completed-hook",
    SessionEnd = "session-end-hook",
    SubagentStop = "subagent-stop-hook",
    Sessions = "sessions",
    FolderDoc = "folder-doc",
    MagentoModule = "magento-module",
    Tickets = "github-tickets",
    Email = "email",
    SlackPermalinked = "slack-permalinked",
    SlackOpaque = "slack-opaque",
    Profile = "profile",
    Other = "other",
});

impl Channel {
    pub const SELF_WRITES: [Self; 5] =
        [Self::ClaudeConversation, Self::Precompact, Self::TaskCompleted, Self::SessionEnd, Self::SubagentStop];

    pub const DISTILLED: [Self; 4] = [Self::Precompact, Self::TaskCompleted, Self::SessionEnd, Self::SubagentStop];

    /// The channel that a source description points to.
    pub fn infer(source: &str) -> Self {
        let begins = |prefix: &str| source.starts_with(prefix);
        let hook = |name: &str| begins("claude-code-session://") && source.contains(&format!("[{name}"));
        // GitHub Enterprise has hosts of its own, but the same paths.
        let ticket = begins("https://") && matches!(source.split('/').nth(5), Some("issues" | "pull"));
        let cases = [
            (begins("https://") && source.contains(".slack.com/"), Self::SlackPermalinked),
            (begins("https://github.com/") || ticket, Self::Tickets),
            (begins("mid:"), Self::Email),
            (begins("slack:"), Self::SlackOpaque),
            (hook("precompact"), Self::Precompact),
            (hook("task-completed"), Self::TaskCompleted),
            (hook("subagent-stop"), Self::SubagentStop),
            (begins("claude-code-session://"), Self::SessionEnd),
            (begins("claude-code-conversation://"), Self::ClaudeConversation),
            (begins("claude-session://"), Self::Sessions),
            (begins("file://") && source.ends_with('/'), Self::MagentoModule),
            (source.contains("file://"), Self::FolderDoc),
        ];
        cases.into_iter().find(|(applies, _)| *applies).map_or(Self::Other, |(_, channel)| channel)
    }

    /// The most that text from this channel can be trusted without the user's own say.
    pub fn trust(self) -> Trust {
        match self {
            Self::Tickets | Self::Email | Self::SlackPermalinked | Self::SlackOpaque => Trust::External,
            _ => Trust::Agent,
        }
    }
}

/// What a channel's name on the command line stands for; two names stand for several.
#[derive(Clone, Default)]
pub struct Channels(pub Vec<Channel>);

impl FromStr for Channels {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Ok(Self(match name {
            "slack" => vec![Channel::SlackPermalinked, Channel::SlackOpaque],
            "claude-self-writes" => Channel::SELF_WRITES.to_vec(),
            _ => vec![name.parse().map_err(|error| anyhow!("{error}, slack, claude-self-writes"))?],
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn citations_name_their_channels() {
        for (source, channel) in [
            ("https://github.com/acme/shop/issues/4", "github-tickets"),
            ("https://git.acme.example/acme/shop/pull/4", "github-tickets"),
            ("mid:a@b", "email"),
            ("https://acme.slack.com/archives/C1 (2026-01-01)", "slack-permalinked"),
            ("slack:dev:2026-01-01", "slack-opaque"),
            ("claude-code-session://s [precompact 2026-01-01]", "precompact-hook"),
            ("claude-code-session://s [task-completed 1 2026-01-01]", "task-completed-hook"),
            ("claude-code-session://s [subagent-stop Explore 2026-01-01]", "subagent-stop-hook"),
            ("claude-code-session://s [session-end 2026-01-01]", "session-end-hook"),
            ("claude-code-conversation://s [add_memory 2026-01-01]", "claude-conversation"),
            ("file:///shop/app/code/Acme/Tax/", "magento-module"),
            ("wiki file:///docs/a.md", "folder-doc"),
            ("pbg://remember", "other"),
        ] {
            assert_eq!(Channel::infer(source).as_str(), channel, "{source}");
        }
    }
}
