//! A result as the CLI, MCP, the dashboard and the hooks all show it.

use serde::Serialize;

use super::evidence::Evidence;
use super::hit::Hit;
use super::rank::Parts;
use crate::base::time::Time;
use crate::model::{Category, Channel, Group, Part, Role, Trust};

/// One passage or fact, as every adapter shows it.
#[derive(Clone, Serialize)]
pub struct Recalled {
    pub id: String,
    /// `passage`, `fact`, or `entity` for a server's summary of one.
    pub kind: &'static str,
    pub name: String,
    pub text: String,
    /// The part of it that is shown first.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub span: String,
    pub group_id: Group,
    pub source: String,
    pub time: Time,
    pub score: f32,
    pub speaker: Option<String>,
    pub episode_id: Option<String>,
    pub channel: Channel,
    pub trust: Trust,
    pub labels: Vec<&'static str>,
    pub category: Option<Category>,
    pub branch: Option<String>,
    /// It is an instruction of the user's own.
    #[serde(skip)]
    pub is_rule: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub explain: Option<Explanation>,
}

#[derive(Clone, Serialize)]
pub struct Explanation {
    pub parts: Parts,
    pub evidence: Weighed,
    pub hook: String,
}

/// A result's evidence, and what the prompt hook makes of it.
#[derive(Clone, Serialize)]
pub struct Weighed {
    #[serde(flatten)]
    pub measured: Evidence,
    /// At the default threshold, 1 or more is reason enough to speak.
    pub relevance: f32,
}

impl From<&Hit> for Recalled {
    fn from(hit: &Hit) -> Self {
        let Hit { episode, passage, .. } = hit;
        Self {
            id: hit.id(),
            kind: if episode.role == Role::Fact { "fact" } else { "passage" },
            name: episode.name.clone(),
            text: passage.text.clone(),
            span: String::new(),
            group_id: episode.group.clone(),
            source: hit.source().to_owned(),
            time: passage.time,
            score: hit.score(),
            speaker: passage.speaker.clone(),
            episode_id: Some(episode.id.clone()),
            channel: episode.channel,
            trust: episode.trust,
            labels: episode
                .labels()
                .into_iter()
                .chain((passage.part == Some(Part::Rewound)).then_some("rewound"))
                .collect(),
            category: episode.category,
            branch: if episode.role == Role::Conversation { &passage.branch } else { &episode.branch }.clone(),
            is_rule: episode.is_users_rule() && episode.stands(),
            explain: None,
        }
    }
}
