//! The coding agents that share the memory, and the one table of what differs between them by name alone.

use crate::base::text::named_enum;

named_enum!(Agent, "an agent" { Claude = "claude", Codex = "codex", Gemini = "gemini", });

#[allow(clippy::derivable_impls, reason = "the macro that declares it takes no default")]
impl Default for Agent {
    fn default() -> Self {
        Self::Claude
    }
}

/// How the id of a subagent's conversation begins.
pub const DELEGATED: &str = "agent-";

pub struct Traits {
    pub title: &'static str,
    /// The variable that moves its folder, and what is then added to that path.
    pub folder_variable: (&'static str, &'static str),
    /// The folder within that one which holds its transcripts.
    pub transcripts: &'static str,
    /// Set in the shell that it runs commands in.
    pub shell_variable: &'static str,
    pub session_variable: &'static str,
    /// Names the project's folder to its hooks, where the folder of a call may be another.
    pub project_variable: Option<&'static str>,
    /// The arguments before a session id that go on with that conversation.
    pub resume: &'static str,
    /// How the citations of its memories begin, which differs from its name only for old ones' sake.
    pub cited_as: &'static str,
    /// Whether its transcripts name the branch of every turn.
    pub records_branch: bool,
}

impl Agent {
    pub fn traits(self) -> Traits {
        match self {
            Self::Claude => Traits {
                title: "Claude Code",
                folder_variable: ("CLAUDE_CONFIG_DIR", ""),
                transcripts: "projects",
                shell_variable: "CLAUDECODE",
                session_variable: "CLAUDE_CODE_SESSION_ID",
                project_variable: Some("CLAUDE_PROJECT_DIR"),
                resume: "--resume",
                cited_as: "claude-code",
                records_branch: true,
            },
            Self::Codex => Traits {
                title: "Codex",
                folder_variable: ("CODEX_HOME", ""),
                transcripts: "sessions",
                shell_variable: "CODEX_THREAD_ID",
                session_variable: "CODEX_THREAD_ID",
                project_variable: None,
                resume: "resume",
                cited_as: "codex",
                records_branch: false,
            },
            Self::Gemini => Traits {
                title: "Gemini CLI",
                folder_variable: ("GEMINI_CLI_HOME", ".gemini"),
                transcripts: "tmp",
                shell_variable: "GEMINI_CLI",
                session_variable: "GEMINI_SESSION_ID",
                project_variable: Some("GEMINI_PROJECT_DIR"),
                resume: "--resume",
                cited_as: "gemini",
                records_branch: false,
            },
        }
    }

    /// The agent in whose conversation something with this citation was said.
    pub fn of_citation(citation: &str) -> Option<Self> {
        let scheme = citation.split_once("://")?.0;
        let name = scheme.strip_suffix("-session").or(scheme.strip_suffix("-conversation"))?;
        Self::ALL.iter().copied().find(|agent| [agent.as_str(), agent.traits().cited_as].contains(&name))
    }

    /// The citation of a whole conversation. `folder` is the agent's name for its project.
    pub fn cite_conversation(self, folder: &str, session: &str) -> String {
        if self == Self::Claude {
            format!("{self}-session://{folder}/{session}")
        } else {
            format!("{self}-session://{session}")
        }
    }

    /// The citation of what was drawn from a conversation on an `occasion`, such as `fix 2026-03-01`.
    pub fn cite_drawn(self, session: &str, occasion: &str) -> String {
        format!("{}-session://{session} [{occasion}]", self.traits().cited_as)
    }

    /// The same for a memory that the agent wrote itself.
    pub fn cite_written(self, session: &str, occasion: &str) -> String {
        format!("{}-conversation://{session} [{occasion}]", self.traits().cited_as)
    }
}
