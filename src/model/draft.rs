//! An episode on its way in, before it is checked and redacted.

use super::anchor::Anchor;
use super::channel::Channel;
use super::citation;
use super::episode::{Category, Kind, Role};
use super::group::Group;
use super::message::Turn;
use super::trust::Trust;
use crate::base::time::Time;

#[derive(Clone)]
pub struct Draft {
    pub group: Group,
    /// A source's own name for the item, so that one that changed is updated. Without it the
    /// name, source and content together identify the episode.
    pub key: Option<String>,
    /// When empty, the content's first words are used.
    pub name: String,
    pub source: String,
    pub kind: Kind,
    pub channel: Channel,
    pub trust: Trust,
    pub role: Role,
    pub content: Content,
    pub time: Time,
    pub importance: u8,
    pub session: Option<String>,
    pub collection: Option<String>,
    pub shared: bool,
    pub code_entities: bool,
    pub category: Option<Category>,
    pub pinned: bool,
    pub branch: Option<String>,
    /// The files that it is known to be about.
    pub anchors: Vec<Anchor>,
    /// The Graphiti server that is to get it.
    pub destination: Option<String>,
    /// Someone asked for exactly this, which lifts an earlier `forget` of it.
    pub deliberate: bool,
    /// It is stored even if it only repeats a known memory.
    pub verbatim: bool,
}

#[derive(Clone)]
pub enum Content {
    Body(String),
    Turns(Vec<Turn>),
}

impl Draft {
    /// A note of this moment, whose channel and trust follow from its source description.
    pub fn new(group: Group, name: impl Into<String>, source: impl Into<String>, content: Content) -> Self {
        let source = source.into();
        let channel = Channel::infer(&source);
        let session = citation::session_in(&source)
            .filter(|_| citation::is_drawn(&source))
            .and_then(|rest| rest.split(' ').next())
            .map(String::from);
        Self {
            group,
            key: None,
            name: name.into(),
            source,
            kind: Kind::Text,
            channel,
            trust: channel.trust(),
            role: Role::Note,
            content,
            time: Time::now(),
            importance: 5,
            session,
            collection: None,
            shared: false,
            code_entities: true,
            category: None,
            pinned: false,
            branch: None,
            anchors: Vec::new(),
            destination: None,
            deliberate: false,
            verbatim: false,
        }
    }

    /// The same as an entry of the user's profile, which goes to no server.
    pub fn in_profile(self) -> Self {
        Self {
            group: Group::fleet(),
            channel: Channel::Profile,
            source: "pbg://profile".into(),
            category: Some(Category::Preference),
            destination: None,
            ..self
        }
    }

    /// An item that a source read.
    pub fn document(
        group: &Group,
        channel: Channel,
        key: String,
        name: String,
        source: String,
        content: Content,
    ) -> Self {
        let plain = Self::new(group.clone(), name, source, content);
        Self { key: Some(key), channel, trust: channel.trust(), role: Role::Document, ..plain }
    }
}

impl Content {
    pub fn bytes(&self) -> usize {
        match self {
            Self::Body(body) => body.len(),
            Self::Turns(turns) => turns.iter().map(|turn| turn.text.len()).sum(),
        }
    }
}
