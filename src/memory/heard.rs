//! What the hooks have said, as its owner reads it. The words are looked up again, since no record holds them.

use anyhow::{Result, bail};
use serde::Serialize;

use super::handoff::Handoff;
use super::story::Shown;
use super::told;
use super::workspace::{Actor, Workspace};
use crate::base::text;
use crate::base::time::Time;
use crate::lang::{gist, terms};
use crate::model::{Event, Group, Occasion, Part, Passage, Reason, Said, Scope};
use crate::search::{refrain, target};
use crate::store::{Injection, Looks, Store};

const PROMPT_CHARACTERS: usize = 200;
const LINE_CHARACTERS: usize = 1300;
const SHARED_WORDS: usize = 5;

#[derive(Serialize)]
pub struct Line {
    pub id: String,
    /// The hook that said it.
    pub event: String,
    pub session: String,
    pub time: Time,
    pub text: String,
    pub reason: String,
    /// The prompt that was being answered, once that has been captured.
    pub prompt: Option<String>,
    /// As they are today.
    pub labels: Vec<&'static str>,
}

/// A conversation that has been told something.
#[derive(Serialize)]
pub struct Listener {
    pub session: String,
    /// These two are known once it has been captured.
    pub id: Option<String>,
    pub name: Option<String>,
    pub group_id: Option<Group>,
    /// When it was last told something.
    pub time: Time,
    pub lines: usize,
    pub characters: usize,
    pub looks: Looks,
}

fn by_hooks(store: &Store, session: &str) -> Result<Vec<Injection>> {
    Ok(store.injections_in(session)?.into_iter().filter(|one| one.hook != told::RECALL_TOOL).collect())
}

/// The one that was told something last comes first.
pub fn conversations(workspace: &Workspace, scope: &Scope) -> Result<Vec<Listener>> {
    let (store, mut listeners) = (&workspace.store, Vec::new());
    told::gather(&workspace.config.home, store)?;
    for session in store.sessions_told()? {
        let (injections, stored) = (by_hooks(store, &session)?, store.episode_of_session(&session)?);
        let Some(last) = injections.last() else { continue };
        let group = stored.as_ref().map(|episode| &episode.group).or(last.occasion.project.as_ref());
        if group.map_or(matches!(scope, Scope::All), |group| scope.allows(group)) {
            let group_id = group.cloned();
            let (id, name) = stored.map(|episode| (episode.id, episode.name)).unzip();
            let lines = injections.iter().map(|one| one.ids.len()).sum();
            let characters = injections.iter().map(|one| one.characters).sum();
            let looks = store.looks_in(&session)?;
            listeners.push(Listener {
                session,
                id,
                name,
                group_id,
                time: last.moment.time(),
                lines,
                characters,
                looks,
            });
        }
    }
    Ok(listeners)
}

/// The conversation with this id or a session id that begins so. Without one it is the agent's own, or
/// for the user the project's newest. `None` if that was told nothing.
pub fn chosen(workspace: &Workspace, given: Option<&str>) -> Result<Option<Listener>> {
    let Some(given) = given.map(str::trim) else {
        let mut all = conversations(workspace, &workspace.scope(&[]))?;
        if let Actor::Agent(own) = &workspace.actor
            && own != Actor::UNKNOWN
        {
            all.retain(|one| one.session == *own);
        }
        return Ok(all.into_iter().next());
    };
    let scope = if workspace.is_confined() { workspace.scope(&[]) } else { Scope::All };
    let mut all = conversations(workspace, &scope)?;
    let is_whole = all.iter().any(|one| one.session == given);
    all.retain(|one| {
        if is_whole { one.session == given } else { one.session.starts_with(given) || one.id.as_deref() == Some(given) }
    });
    if all.len() > 1 {
        bail!("{given:?} begins the ids of {}: give more of it", text::count(all.len(), "conversation"));
    }
    Ok(all.pop())
}

/// Each line that one conversation was told, in order.
pub fn of(workspace: &Workspace, session: &str) -> Result<Vec<Line>> {
    let (store, mut lines) = (&workspace.store, Vec::new());
    let prompts =
        store.episode_of_session(session)?.map(|episode| store.first_of_part(&episode, Part::Prompt, 1 << 20));
    let (prompts, unhelpful) = (prompts.transpose()?.unwrap_or_default(), store.unhelpful()?);
    for injection in by_hooks(store, session)? {
        let prompt = prompt_of(&injection, &prompts).map(|prompt| refrain::without(store, &prompt.text)).transpose()?;
        for id in &injection.ids {
            let said = injection.occasion.lines.iter().find(|said| said.id == *id);
            let shown = target::find(store, id).and_then(|target| Shown::of(store, target)).ok();
            let text = shown.as_ref().map(|shown| words_of(store, shown, said)).transpose()?;
            let reason = said
                .map_or_else(|| format!("the hook {} chose it", injection.hook), |said| said.reason.explained().into());
            let asked = prompt.as_deref().filter(|_| said.is_some_and(|said| said.reason == Reason::Prompt));
            let shared = asked.zip(text.as_deref()).map(|(asked, text)| shared_words(asked, text)).unwrap_or_default();
            let labels = shown.as_ref().map_or(vec!["not stored"], Shown::labels);
            lines.push(Line {
                id: id.clone(),
                event: injection.hook.clone(),
                session: session.to_owned(),
                time: injection.moment.time(),
                text: text.unwrap_or_else(|| "(It has been removed since, or came from a server.)".into()),
                reason: if shared.is_empty() { reason } else { format!("{reason}: {}", shared.join(", ")) },
                prompt: prompt.as_deref().map(|prompt| text::headline(prompt, PROMPT_CHARACTERS)),
                labels: labels.into_iter().chain(unhelpful.contains(id).then_some("unhelpful")).collect(),
            });
        }
    }
    Ok(lines)
}

fn prompt_of<'a>(injection: &Injection, prompts: &'a [Passage]) -> Option<&'a Passage> {
    // A prompt reaches the transcript about when its hook runs.
    let before = || prompts.iter().filter(|prompt| prompt.time <= injection.moment.time().plus(1));
    match injection.occasion.prompt {
        Some(mark) => prompts
            .iter()
            .find(|prompt| Occasion::mark_of(&prompt.text) == mark)
            .or_else(|| before().rfind(|prompt| injection.moment.time().since(prompt.time) < 5)),
        None if injection.hook == Event::SessionStart.as_str() => None,
        None => before().next_back(),
    }
}

fn words_of(store: &Store, shown: &Shown, said: Option<&Said>) -> Result<String> {
    let branch = shown.passages.first().and_then(|turn| turn.branch.as_deref());
    if said.is_some_and(|said| said.retold)
        && let Some(handoff) = Handoff::of(store, &shown.episode, branch)?
    {
        return Ok(handoff.parts().join(" "));
    }
    Ok(text::headline(&gist::numbered(&shown.text, said.map_or(&[], |said| &said.statements)), LINE_CHARACTERS))
}

/// The prompt's telling words that the line has too.
fn shared_words(prompt: &str, line: &str) -> Vec<String> {
    let mut left = terms::asked(line);
    let is_shared = |word: &String| {
        let (own, before) = (terms::asked(word), left.len());
        left.retain(|term| terms::is_everyday(term) || !own.contains(term));
        left.len() < before
    };
    terms::plain_words(prompt).into_iter().filter(is_shared).take(SHARED_WORDS).collect()
}
