//! Where an episode came from, and the one table of the trust, citation, wiping and sharing that follow.

use std::str::FromStr;

use anyhow::{Error, Result, anyhow};

use super::citation;
use super::trust::Trust;
use crate::base::text::named_enum;

named_enum!(Channel, "a channel" {
    Manual = "manual",
    ClaudeConversation = "claude-conversation",
    Precompact = "precompact-hook",
    TaskCompleted = "task-completed-hook",
    SessionEnd = "session-end-hook",
    SubagentStop = "subagent-stop-hook",
    FailedCommand = "failed-command",
    Sessions = "sessions",
    Git = "git",
    FolderDoc = "folder-doc",
    MagentoModule = "magento-module",
    Tickets = "github-tickets",
    Email = "email",
    SlackPermalinked = "slack-permalinked",
    SlackOpaque = "slack-opaque",
    Profile = "profile",
    AutoMemory = "auto-memory",
    Repository = "repository",
    Other = "other",
});

/// Who brings a channel's episodes.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// Someone asked for each one to be kept, and any name that it has was given by hand.
    Asked,
    /// Claude chose to keep it.
    Claude,
    /// A distiller wrote it of a conversation.
    Distilled,
    /// A source was read, and can be read again after a wipe.
    Source,
}

/// How a source's citation relates to its episodes.
#[derive(Clone, Copy, PartialEq)]
pub enum Item {
    /// One episode, which each reading replaces.
    Whole,
    /// One episode, whose date is only that of its files.
    Undated,
    /// Many episodes, one for each section.
    Sections,
    /// One episode, to which each reading may add messages that no other has seen.
    Thread,
}

/// One row of the table.
#[derive(Clone, Copy)]
pub struct Traits {
    pub origin: Origin,
    /// How far its text is trusted, unless its writer is known to be the user.
    pub trust: Trust,
    /// Whether a source description is one of its citations.
    cites: fn(&str) -> bool,
    pub item: Item,
    /// Whether its episodes may go to a server.
    pub is_shared: bool,
    /// A further name on the command line, which it has in common with others.
    family: Option<&'static str>,
    /// What a model that extracts from it is advised, here and on a Graphiti server.
    pub guidance: &'static str,
}

const ASKED: Traits = Traits {
    origin: Origin::Asked,
    trust: Trust::Agent,
    cites: |_| false,
    item: Item::Whole,
    is_shared: true,
    family: None,
    guidance: "",
};

const DISTILLED: Traits = Traits { origin: Origin::Distilled, family: Some("claude-self-writes"), ..ASKED };

const OWN_SOURCE: Traits = Traits { origin: Origin::Source, ..ASKED };

const STRANGERS: Traits = Traits { trust: Trust::External, ..OWN_SOURCE };

const SLACK: Traits = Traits { family: Some("slack"), guidance: include_str!("guidance/slack.md"), ..STRANGERS };

impl Channel {
    /// The table of channels. A new source needs a name above and a row here.
    pub fn traits(self) -> Traits {
        match self {
            Self::Manual | Self::Other => ASKED,
            Self::Profile => Traits { is_shared: false, ..ASKED },
            Self::ClaudeConversation => Traits { origin: Origin::Claude, cites: citation::is_written, ..DISTILLED },
            Self::Precompact => Traits { cites: |source| cites_hook(source, "[precompact"), ..DISTILLED },
            Self::TaskCompleted => Traits { cites: |source| cites_hook(source, "[task-completed"), ..DISTILLED },
            Self::SubagentStop => Traits { cites: |source| cites_hook(source, "[subagent-stop"), ..DISTILLED },
            Self::SessionEnd => Traits { cites: |source| cites_hook(source, ""), ..DISTILLED },
            Self::FailedCommand => {
                Traits { cites: |source| cites_hook(source, "[fix "), is_shared: false, ..DISTILLED }
            }
            // Everyone on a team has the repository already.
            Self::Git => Traits { cites: |source| source.starts_with("git-commit:"), is_shared: false, ..STRANGERS },
            Self::AutoMemory | Self::Repository => Traits { is_shared: false, ..OWN_SOURCE },
            Self::Sessions => Traits {
                cites: citation::is_conversation,
                guidance: include_str!("guidance/sessions.md"),
                ..OWN_SOURCE
            },
            Self::SlackPermalinked => {
                Traits { cites: |source| source.starts_with("https://") && source.contains(".slack.com/"), ..SLACK }
            }
            Self::SlackOpaque => Traits { cites: |source| source.starts_with("slack:"), ..SLACK },
            Self::Tickets => Traits { cites: cites_ticket, guidance: include_str!("guidance/tickets.md"), ..STRANGERS },
            Self::Email => Traits {
                cites: |source| source.starts_with("mid:"),
                item: Item::Thread,
                guidance: include_str!("guidance/email.md"),
                ..STRANGERS
            },
            Self::MagentoModule => Traits {
                cites: |source| source.starts_with("file://") && source.ends_with('/'),
                item: Item::Undated,
                guidance: include_str!("guidance/magento.md"),
                ..OWN_SOURCE
            },
            Self::FolderDoc => Traits {
                cites: |source| source.contains("file://"),
                item: Item::Sections,
                guidance: include_str!("guidance/folder.md"),
                ..OWN_SOURCE
            },
        }
    }

    /// The channel that a source description points to. Where citations overlap, the narrower decides.
    pub fn infer(source: &str) -> Self {
        let broad = [Self::SessionEnd, Self::FolderDoc];
        let narrow = Self::ALL.iter().copied().filter(|channel| !broad.contains(channel));
        narrow.chain(broad).find(|channel| (channel.traits().cites)(source)).unwrap_or(Self::Other)
    }

    pub fn trust(self) -> Trust {
        self.traits().trust
    }

    pub fn is_source(self) -> bool {
        self.traits().origin == Origin::Source
    }

    pub fn is_distilled(self) -> bool {
        self.traits().origin == Origin::Distilled
    }

    /// The channels by which Claude and the distillers write.
    pub fn self_writes() -> Vec<Self> {
        Self::ALL
            .iter()
            .copied()
            .filter(|channel| matches!(channel.traits().origin, Origin::Claude | Origin::Distilled))
            .collect()
    }
}

fn cites_hook(source: &str, label: &str) -> bool {
    citation::is_drawn(source) && source.contains(label)
}

/// GitHub Enterprise has hosts of its own, but the same paths. Anything else on github.com may be a
/// stranger's too, except for a commit, which is part of the code.
fn cites_ticket(source: &str) -> bool {
    match source.strip_prefix("https://").map(|rest| (rest.starts_with("github.com/"), rest.split('/').nth(3))) {
        Some((_, Some("issues" | "pull"))) => true,
        Some((on_github, kind)) => on_github && !matches!(kind, Some("commit" | "commits")),
        None => false,
    }
}

/// What a channel's name on the command line stands for; two names stand for several.
#[derive(Clone, Default)]
pub struct Channels(pub Vec<Channel>);

impl FromStr for Channels {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let family: Vec<_> =
            Channel::ALL.iter().copied().filter(|channel| channel.traits().family == Some(name)).collect();
        if family.is_empty() {
            return Ok(Self(vec![name.parse().map_err(|error| anyhow!("{error}, slack, claude-self-writes"))?]));
        }
        Ok(Self(family))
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
            ("https://github.com/acme/shop/commit/5f3c2a1", "other"),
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
