//! Tells from its first lines whose transcript a file is, and what holds for all of it.

use std::fs::{self, File};
use std::io::{self, BufRead, Read};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::record::Reading;
use crate::base::{files, input, text};
use crate::model::Agent;

/// Codex's first line holds its instructions and tools, which take some tens of kilobytes.
const LONGEST_HEAD: u64 = 2 << 20;
/// The first line may be damaged, so the next few can tell too.
const LINES: usize = 4;

#[derive(Default)]
pub struct Head {
    pub agent: Agent,
    pub session: Option<String>,
    pub folder: Option<PathBuf>,
    pub folder_hash: Option<String>,
    pub branch: Option<String>,
    pub is_delegated: bool,
    pub is_scripted: bool,
    pub model_provider: Option<String>,
    /// It begins with a copy of another conversation.
    pub is_fork: bool,
    /// The rollout that it goes on from after a revert, and the length of what stands of that.
    pub base: Option<(String, u64)>,
    /// The file is one JSON object, and is rewritten at every turn.
    pub is_whole: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct First {
    payload: Option<Meta>,
    session_id: Value,
    project_hash: Option<String>,
    kind: Value,
    messages: Option<serde::de::IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Meta {
    id: Value,
    cwd: Option<PathBuf>,
    git: Value,
    source: Value,
    originator: Value,
    model_provider: Value,
    forked_from_id: Value,
    history_base: Value,
}

/// Codex compresses the rollouts that lie idle.
pub fn is_compressed(path: &Path) -> bool {
    files::has_extension(path, "zst")
}

pub fn open(path: &Path) -> io::Result<Box<dyn Read>> {
    let file = File::open(path)?;
    if !is_compressed(path) {
        return Ok(Box::new(file));
    }
    Ok(Box::new(ruzstd::decoding::StreamingDecoder::new(io::BufReader::new(file)).map_err(io::Error::other)?))
}

impl Head {
    pub fn of(path: &Path) -> io::Result<Self> {
        let lines = input::decoding(open(path)?.take(LONGEST_HEAD)).split(b'\n').map_while(Result::ok);
        let mut head = Self::default();
        for line in lines.filter(|line| !line.trim_ascii().is_empty()).take(LINES) {
            if line.trim_ascii() == b"{" {
                head = Self { agent: Agent::Gemini, is_whole: true, ..head };
                break;
            }
            if let Ok(first) = serde_json::from_slice(&line) {
                head = Self::from_first(first);
                break;
            }
        }
        if head.agent == Agent::Gemini {
            // It lies beside the folder of the chats, and a subagent's chat lies one deeper.
            let root = path
                .ancestors()
                .skip(2)
                .take(2)
                .find_map(|folder| fs::read_to_string(folder.join(".project_root")).ok());
            head.folder = root.map(|root| root.trim().into());
        }
        Ok(head)
    }

    fn from_first(first: First) -> Self {
        let word = |id: &Value| id.as_str().map(|id| text::headline(id, 200)).filter(|id| !id.is_empty());
        match first {
            First { payload: Some(meta), .. } => Self {
                agent: Agent::Codex,
                session: word(&meta.id).filter(|_| meta.cwd.is_some() || !meta.originator.is_null()),
                folder: meta.cwd,
                branch: word(&meta.git["branch"]),
                is_delegated: meta.source.get("subagent").is_some(),
                is_scripted: meta.source == "exec",
                model_provider: word(&meta.model_provider),
                is_fork: !meta.forked_from_id.is_null(),
                base: word(&meta.history_base["thread_id"]).zip(meta.history_base["end_byte_offset"].as_u64()),
                ..Self::default()
            },
            First { project_hash: Some(hash), .. } => Self {
                agent: Agent::Gemini,
                session: word(&first.session_id),
                folder_hash: Some(hash),
                is_delegated: first.kind == "subagent",
                is_whole: first.messages.is_some(),
                ..Self::default()
            },
            _ => Self::default(),
        }
    }

    /// A reading that starts at `offset`, and has nothing yet.
    pub(super) fn reading(&self, offset: u64) -> Reading {
        let Self { agent, session, folder, folder_hash, is_delegated, .. } = self;
        Reading {
            agent: *agent,
            session: session.clone(),
            folder: folder.clone(),
            folder_hash: folder_hash.clone(),
            is_delegated: *is_delegated,
            offset,
            ..Reading::default()
        }
    }
}
