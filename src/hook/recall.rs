//! What the recall hooks share, and the two that answer a prompt or a subagent's task.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;

use super::frame::Frame;
use super::{Call, Reply};
use crate::capture::pause::Pauses;
use crate::capture::{USER, prose, transcript};
use crate::memory::{self, Role};
use crate::scope::{Group, Scope, project_of};
use crate::search::{Hit, Query, Search, briefing, embed, gate};
use crate::store::Store;
use crate::told::{Note, Notes};

/// Past this, the prompt is answered by keywords alone.
const MODEL_DEADLINE: Duration = Duration::from_millis(500);

/// The memory as one conversation sees it.
pub struct View<'a> {
    call: &'a Call<'a>,
    pub store: Store,
    pub project: Group,
    pub scope: Scope,
    pub notes: Notes,
    pub told: HashSet<String>,
    /// The rows of this conversation, and of what was distilled from turns still in its context.
    pub own: Vec<i64>,
}

impl<'a> View<'a> {
    /// `None` if there is no store yet, or pbg is paused here.
    pub fn open(call: &'a Call<'a>) -> Result<Option<Self>> {
        let Some(store) = Store::open_quickly(&call.config.home)? else { return Ok(None) };
        let project = project_of(&store, &call.place)?.group;
        if Pauses::of(&store, &project)?.in_force() {
            return Ok(None);
        }
        let (payload, scope) = (call.payload, Scope::around(&project));
        let notes = Notes::of(&call.config.home, &payload.session_id);
        let mut own = Vec::new();
        for session in notes.ancestors().chain([payload.session_id.as_str()]) {
            let in_context = |episode: &memory::Episode| {
                payload.agent_id.is_empty() && notes.compacted().is_none_or(|at| episode.time > at)
            };
            let episodes = store.episodes_of_session(&scope, session)?;
            own.extend(
                episodes
                    .iter()
                    .filter(|episode| episode.role == Role::Conversation || in_context(episode))
                    .map(|episode| episode.row),
            );
        }
        Ok(Some(Self { call, told: notes.in_context(&payload.agent_id), store, project, scope, notes, own }))
    }

    /// The results that pass the gate, best first, whether they were told before or not.
    pub fn relevant(&self, query: &Query, limit: usize, with_model: bool, threshold: f32) -> Result<Vec<Hit>> {
        let config = self.call.config;
        let thinking = if with_model { embed::begin(config, &self.store, &self.scope, query)? } else { None };
        let search = Search {
            without: &self.own,
            threshold: Some(threshold),
            ..Search::new(query, &self.scope, limit.saturating_add(10), &config.settings)
        };
        search.run(&self.store, || {
            let meaning = thinking?.wait(MODEL_DEADLINE.saturating_sub(self.call.began.elapsed()));
            meaning.map_err(|error| crate::failures::record(&config.home, "embedding", &format!("{error:#}"))).ok()
        })
    }

    /// What is best for a prompt or a task.
    pub fn bearing_on(&self, query: &Query, limit: usize, with_model: bool) -> Result<Vec<Hit>> {
        let threshold = self.call.config.settings.recall.threshold;
        let mut hits =
            gate::select(self.relevant(query, limit, with_model, gate::COMPANY * threshold)?, limit, threshold);
        // An earlier prompt that matches is of use mostly for the reply that it got.
        let prompt = hits.iter().position(|hit| {
            hit.episode.role == Role::Conversation
                && hit.passage.speaker.as_deref() == Some(USER)
                && hit.passage.text.contains('?')
        });
        if let Some(at) = prompt.filter(|at| at + 1 < limit && hits.iter().all(|hit| hit.key() != hits[*at].key() + 1))
        {
            let passage = self
                .store
                .passage_at(&hits[at].episode, hits[at].passage.position + 1)?
                .filter(|next| !prose(&next.text).is_empty());
            if let Some(reply) = passage.map(|passage| Hit { passage, ..hits[at].clone() })
                && reply
                    .derived(&self.store)?
                    .iter()
                    .all(|(memory, _)| memory.holds(None) && hits.iter().all(|hit| hit.episode.row != memory.row))
            {
                hits.insert(at + 1, reply);
                hits.truncate(limit);
            }
        }
        Ok(hits)
    }

    /// Leaves out what is in the context already, as itself or as what it was distilled from or into.
    pub fn untold(&self, hits: Vec<Hit>) -> Result<Vec<Hit>> {
        let mut untold = Vec::new();
        for hit in hits {
            let mut ids = vec![hit.id(), hit.episode.id.clone()];
            if !self.told.is_empty() {
                ids.extend(hit.derived(&self.store)?.into_iter().map(|(memory, _)| memory.id));
                for support in self.store.supports_of(&hit.episode)? {
                    ids.extend(
                        self.store
                            .episode_at(&self.scope, support.episode.unwrap_or(0))?
                            .map(|source| source.passage_id(support.serial)),
                    );
                }
            }
            if ids.iter().all(|id| !self.told.contains(id)) {
                untold.push(hit);
            }
        }
        Ok(untold)
    }
}

impl Call<'_> {
    pub fn note(&self) -> Note {
        Note { hook: self.event.to_string(), agent: self.payload.agent_id.clone(), ..Note::default() }
    }

    pub fn reply(&self, frame: Frame) -> Reply {
        let context = frame.text();
        let note = Note { ids: frame.ids, characters: context.chars().count(), ..self.note() };
        Reply { note: (!context.is_empty()).then_some(note), context, message: None }
    }

    pub fn reply_with(&self, hits: &[Hit]) -> Reply {
        let mut frame = Frame::default();
        frame.section("", hits.iter().map(Into::into), 0);
        self.reply(frame)
    }
}

pub fn for_prompt(call: &Call) -> Result<Reply> {
    super::capture::note_running(call);
    let typed = transcript::typed_part(call.payload.prompt.as_deref().unwrap_or(""));
    let typed = if typed.len() < 1 << 20 && typed.to_ascii_lowercase().contains("<private") {
        crate::redact::drop_private(&typed).into_owned()
    } else {
        typed
    };
    // pbg's own commands do their own recalling.
    let query = Query::plain(if typed.starts_with("/pb-graphiti:") { "" } else { &typed });
    if query.is_chatter() {
        return Ok(Reply::default());
    }
    let Some(view) = View::open(call)? else { return Ok(Reply::default()) };
    Ok(call.reply_with(&view.untold(view.bearing_on(&query, call.config.settings.recall.user_prompt, true)?)?))
}

/// The task is not in this hook's input, so `pre-tool` searched for it and left the ids.
pub fn for_subagent(call: &Call) -> Result<Reply> {
    let Some(view) = View::open(call)? else { return Ok(Reply::default()) };
    let mut bearing = Vec::new();
    for id in view.notes.waiting_task(&call.payload.agent_type) {
        let Ok(target) = memory::find(&view.store, &id) else { continue };
        if view.scope.allows(&target.episode.group) && target.episode.holds(None) {
            bearing.extend(briefing::shown(&view.store, target)?);
        }
    }
    let mut frame = Frame::default();
    let reserve = bearing.iter().map(|hit| hit.passage.text.len() + 200).sum::<usize>().min(4000);
    frame.section(
        "Pinned",
        view.untold(briefing::pins(&view.store, &call.config.settings)?)?.iter().map(Into::into),
        reserve,
    );
    frame.section("Bearing on your task", view.untold(bearing)?.iter().map(Into::into), 0);
    let mut reply = call.reply(frame);
    reply.note.get_or_insert_with(|| call.note()).took = Some(call.payload.agent_type.clone());
    Ok(reply)
}
