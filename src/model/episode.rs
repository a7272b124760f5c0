//! Episodes and passages, as they are stored.

use serde::{Deserialize, Serialize};

use super::agent::Agent;
use super::anchor::Drift;
use super::channel::Channel;
use super::group::Group;
use super::ids::{EpisodeRow, PassageKey};
use super::message;
use super::part::{ASSISTANT, Part, TOOLS_MARKER, USER};
use super::trust::Trust;
use crate::base::text::{self, named_enum};
use crate::base::time::{DAY, HOUR, Time};

named_enum!(
    /// Graphiti calls this `source`.
    Kind, "an episode kind" {
    Text = "text",
    Message = "message",
    Json = "json",
});

named_enum!(Role, "a role" {
    /// A statement that someone chose to keep.
    Note = "note",
    /// An item of a source, kept whole.
    Document = "document",
    Conversation = "conversation",
    /// A statement extracted from another episode. It is searched, but neither listed nor sent.
    Fact = "fact",
});

impl Role {
    /// Whether it says one thing, as against the raw text of a source.
    pub fn is_statement(self) -> bool {
        matches!(self, Self::Note | Self::Fact)
    }
}

named_enum!(
    /// What a memory is for, which decides when it is said.
    Category, "a category" {
    Decision = "decision",
    Cause = "cause",
    Preference = "preference",
    Quirk = "quirk",
    Howto = "howto",
    /// An approach that was turned down, with the reason.
    Rejected = "rejected",
    /// Work that was put off.
    Open = "open",
    /// Where one conversation left its work.
    Handoff = "handoff",
    /// A command that failed, and what then worked.
    Fix = "fix",
});

impl Category {
    /// These retell a conversation, so they stay on this machine as it does.
    pub fn stays_here(self) -> bool {
        matches!(self, Self::Handoff | Self::Fix)
    }
}

named_enum!(State, "a state" {
    Current = "current",
    Superseded = "superseded",
    /// It claims to replace something of higher trust.
    Disputed = "disputed",
    Expired = "expired",
    Archived = "archived",
});

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Episode {
    #[serde(skip)]
    pub row: EpisodeRow,
    pub id: String,
    #[serde(rename = "group_id")]
    pub group: Group,
    /// A hash that tells this item from every other in its group.
    pub key: String,
    pub name: String,
    pub source: String,
    pub kind: Kind,
    pub channel: Channel,
    pub trust: Trust,
    pub role: Role,
    /// The body's SHA-256.
    #[serde(rename = "sha256")]
    pub hash: String,
    /// When it happened or became true.
    pub time: Time,
    #[serde(rename = "created_at")]
    pub created: Time,
    #[serde(rename = "updated_at")]
    pub updated: Time,
    pub importance: u8,
    pub serials: u32,
    pub session: Option<String>,
    /// The set that a source read it from, such as one folder.
    pub collection: Option<String>,
    /// A teammate wrote it.
    pub shared: bool,
    pub code_entities: bool,
    #[serde(default)]
    pub category: Option<Category>,
    /// The git branch that it was said on. For a conversation, that of its last turn.
    #[serde(default)]
    pub branch: Option<String>,
    /// What has become of the code that it names. Each machine works this out from its own checkout.
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub drift: Option<Drift>,
    /// It opens every conversation that reads its group.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub pinned: bool,
    #[serde(flatten)]
    pub standing: Standing,
}

/// Whether a memory still holds, and how sure that is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    pub state: State,
    pub lineage: Option<String>,
    /// The ids of the earlier members of its lineage that it was said to replace.
    #[serde(default)]
    pub replaces: Vec<String>,
    /// When it stopped being true.
    pub invalid_at: Option<Time>,
    /// When pbg learnt that.
    pub expired_at: Option<Time>,
    /// As of `confirmed`, from when it fades.
    pub confidence: f64,
    #[serde(rename = "confirmed_at")]
    pub confirmed: Time,
    #[serde(rename = "used_at")]
    pub used: Option<Time>,
}

impl Episode {
    pub fn passage_key(&self, position: u32) -> PassageKey {
        self.row.key(position)
    }

    /// The id that people see. A memory of one passage goes by its episode's.
    pub fn passage_id(&self, serial: u32) -> String {
        if self.serials == 1 && self.role != Role::Conversation {
            self.id.clone()
        } else {
            format!("{}.{serial}", self.id)
        }
    }

    /// Whether it is for this machine alone. A conversation leaves only when the user shares it.
    pub fn stays_here(&self) -> bool {
        self.role == Role::Conversation || self.is_never_sent()
    }

    pub fn is_never_sent(&self) -> bool {
        !self.channel.traits().is_shared || self.category.is_some_and(Category::stays_here)
    }

    /// Whether a server gets it only once the user has shared it.
    pub fn is_personal(&self) -> bool {
        self.role.is_statement() && !self.shared && (self.is_pin() || self.category == Some(Category::Preference))
    }

    /// The agent in whose conversation it was said.
    pub fn agent(&self) -> Agent {
        Agent::of_citation(&self.source).unwrap_or_default()
    }

    pub fn is_pin(&self) -> bool {
        self.pinned || self.group.is_pins()
    }

    /// Whether it is an instruction that the user has typed or confirmed: a preference, or a pin in their own words.
    pub fn is_users_rule(&self) -> bool {
        let is_typed = matches!(self.channel, Channel::Manual | Channel::Profile);
        let is_rule = self.category == Some(Category::Preference) || (self.is_pin() && is_typed);
        is_rule && self.trust == Trust::User && self.role == Role::Note && !self.shared
    }

    /// Whoever pins a memory vouches for it, so that nobody less trusted can change it.
    pub fn adopt_if_pin(&mut self, pinner: Trust) {
        if self.is_pin() {
            self.trust = self.trust.max(pinner);
        }
    }

    /// Its state today. One that is to be replaced or to expire on a later date is current until then.
    pub fn state(&self) -> State {
        let is_announced = matches!(self.standing.state, State::Superseded | State::Expired) && self.holds(None);
        if is_announced { State::Current } else { self.standing.state }
    }

    pub fn is_handoff(&self) -> bool {
        self.category == Some(Category::Handoff)
    }

    /// Whether it retells what happened in a conversation, and so has its own moment to be said.
    pub fn retells(&self) -> bool {
        self.is_handoff() || self.channel == Channel::FailedCommand
    }

    /// Whether a distiller wrote it of a conversation, with nobody asking for it.
    pub fn is_distilled(&self) -> bool {
        self.role == Role::Note && (self.channel.is_distilled() || self.is_handoff())
    }

    /// Whether it holds now, and is more than a disputed claim.
    pub fn stands(&self) -> bool {
        self.holds(None) && self.standing.state != State::Disputed
    }

    /// Whether it holds now, or held at `moment`.
    pub fn holds(&self, moment: Option<Time>) -> bool {
        let ended = |at: Time| self.standing.invalid_at.is_some_and(|end| end <= at);
        match moment {
            Some(moment) => self.time <= moment && !ended(moment),
            None => {
                let Standing { state, invalid_at, expired_at, .. } = self.standing;
                // A change that is announced for a later date leaves this in force until then.
                let announced = invalid_at > expired_at.map(|learnt| learnt.max(self.time).plus(HOUR));
                state != State::Archived && (state != State::Superseded || announced) && !ended(Time::now())
            }
        }
    }

    /// How sure the memory is today. That halves every `half_life` days, except for a pin.
    pub fn confidence(&self, half_life: f64) -> f64 {
        let days = Time::now().since(self.standing.confirmed).max(0) as f64 / DAY as f64;
        let fades = !self.is_pin() && half_life > 0.0;
        self.standing.confidence * if fades { 0.5_f64.powf(days / half_life) } else { 1.0 }
    }

    /// The warnings that go with it wherever it is shown.
    pub fn labels(&self) -> Vec<&'static str> {
        let state = match self.state() {
            State::Current if self.standing.state != State::Current => Some("ends at a later date"),
            State::Current => {
                (self.role == Role::Note && self.time > Time::now().plus(HOUR)).then_some("not yet in force")
            }
            state => Some(state.as_str()),
        };
        let external = (self.trust == Trust::External).then_some("external");
        [external, self.shared.then_some("shared"), state, self.drift.map(Drift::label)].into_iter().flatten().collect()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Passage {
    #[serde(skip)]
    pub position: u32,
    pub serial: u32,
    pub speaker: Option<String>,
    pub time: Time,
    pub link: Option<String>,
    pub text: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub part: Option<Part>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    /// The mark of the transcript record that it began in.
    #[serde(skip)]
    pub record: Option<i64>,
}

impl Passage {
    /// Its place in a conversation. For a turn that was stored without one, the speaker decides.
    pub fn part(&self) -> Part {
        self.part.unwrap_or(if self.speaker.as_deref() == Some(USER) { Part::Prompt } else { Part::Reply })
    }

    /// The text without the marker of the tools that its turn used.
    pub fn prose(&self) -> &str {
        self.split_marker().0
    }

    /// The marker of the tools that its turn used, or nothing.
    pub fn tools(&self) -> &str {
        self.split_marker().1
    }

    fn split_marker(&self) -> (&str, &str) {
        let marker = self.text.rfind(TOOLS_MARKER).filter(|&at| at == 0 || self.text[..at].ends_with('\n'));
        marker.map_or((&self.text, ""), |at| (self.text[..at].trim_end(), &self.text[at..]))
    }

    /// The text, after its speaker's name if it has one.
    pub fn spoken(&self) -> String {
        self.speaker.as_ref().map_or_else(|| self.text.clone(), |speaker| format!("{speaker}: {}", self.text))
    }
}

/// Gives a part to the turns that came without one, as the migration from format 1 does.
pub fn infer_parts(turns: &mut [Passage]) {
    for at in 0..turns.len() {
        let goes_on = turns.get(at + 1).is_some_and(|next| next.speaker.as_deref() == Some(ASSISTANT));
        let inferred = match turns[at].speaker.as_deref() {
            Some(USER) if turns[at].text.starts_with("<teammate-message") => Part::Report,
            Some(USER) => Part::Prompt,
            _ if goes_on => Part::Work,
            _ => Part::Reply,
        };
        turns[at].part.get_or_insert(inferred);
    }
}

/// The body that passages add up to.
pub fn join(kind: Kind, passages: &[Passage]) -> String {
    let part = |passage: &Passage| match (kind, &passage.speaker) {
        (Kind::Message, Some(speaker)) => message::lines_of(speaker, &passage.text),
        _ => passage.spoken(),
    };
    passages.iter().map(part).collect::<Vec<_>>().join(if kind == Kind::Message { "\n" } else { "\n\n" })
}

/// The words of a passage that a memory rests on.
#[derive(Clone, Debug)]
pub struct Support {
    pub memory: EpisodeRow,
    /// `None` once the source is gone, or if it was never stored.
    pub episode: Option<EpisodeRow>,
    pub serial: u32,
    pub quote: String,
}

impl Episode {
    /// Identifies content wherever it is held: here, or on a server.
    pub fn print(name: &str, source: &str, body: &str) -> String {
        text::fingerprint(&[name, source, body])
    }

    /// The stored form of a source's own key. One that has that form already is kept, so that
    /// a source can name an episode that it found in the store.
    pub fn key_for(key: &str) -> String {
        if key.len() == 32 && key.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            key.to_owned()
        } else {
            text::fingerprint(&[key])
        }
    }
}
