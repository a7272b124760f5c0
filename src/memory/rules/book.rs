//! Making, confirming and listing rules. Whoever is not the user can only propose one.

use anyhow::{Result, ensure};
use serde::Serialize;

use super::rehearsal::{self, Rehearsal};
use crate::memory::revise::edit::{self, Edit, Note};
use crate::memory::told;
use crate::memory::workspace::Workspace;
use crate::memory::write::standing;
use crate::model::{Category, Change, Channel, Episode, Group, Guard, Role, Scope, Trust, Verdict};
use crate::search::lineage;
use crate::search::target::find;
use crate::store::{Selection, Store};

#[derive(Serialize)]
pub struct Rule {
    pub id: String,
    pub text: String,
    pub group_id: Group,
    pub commands: Vec<String>,
    pub paths: Vec<String>,
    /// `None` without a guard.
    pub action: Option<Verdict>,
    /// How often its guard has stepped in, in the last year.
    pub fired: usize,
    /// It waits for the user's yes.
    pub proposed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub would_have_fired: Option<Rehearsal>,
    /// The guard that the rule had, or has until the yes, if that is another.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub in_place_of: Option<String>,
    #[serde(skip)]
    pub guard: Option<Guard>,
}

#[derive(Serialize)]
pub struct Book {
    pub rules: Vec<Rule>,
    /// The guards that wait for a yes, and the preferences that the user has not confirmed.
    pub proposed: Vec<Rule>,
}

impl Rule {
    fn of(store: &Store, note: &Episode, guard: Option<Guard>, proposed: bool) -> Result<Self> {
        Ok(Self {
            id: note.id.clone(),
            text: store.body(note)?,
            group_id: note.group.clone(),
            commands: guard.iter().flat_map(|guard| guard.commands.clone()).collect(),
            paths: guard.iter().flat_map(|guard| guard.paths.clone()).collect(),
            action: guard.as_ref().map(|guard| guard.action),
            fired: 0,
            proposed,
            would_have_fired: None,
            in_place_of: displaced_by(store, note, guard.as_ref())?,
            guard,
        })
    }

    fn rehearsed(mut self, workspace: &Workspace) -> Result<Self> {
        if let Some(guard) = &self.guard {
            self.would_have_fired = Some(rehearsal::of(&workspace.store, guard, &self.group_id, &workspace.project)?);
        }
        Ok(self)
    }
}

/// The rule's present guard in words, if `guard` is another.
fn displaced_by(store: &Store, rule: &Episode, guard: Option<&Guard>) -> Result<Option<String>> {
    Ok(store.guard(rule, true)?.filter(|old| guard.is_some_and(|new| new != old)).map(|old| old.to_string()))
}

/// The newest first.
pub fn list(workspace: &Workspace, scope: &Scope) -> Result<Book> {
    let store = &workspace.store;
    // Counts that are a little behind are no reason to fail where the store cannot be written.
    let _ = told::gather(&workspace.config.home, store);
    let fired = store.times_fired()?;
    let mut book = Book { rules: Vec::new(), proposed: Vec::new() };
    for note in store.episodes(scope, &Selection::of(&[Role::Note]))?.iter().filter(|note| note.stands()) {
        let (guard, proposal) = (store.guard(note, true)?, store.guard(note, false)?);
        let is_rule = note.is_users_rule() || guard.is_some();
        if is_rule {
            let fired = lineage::history(store, note)?.iter().filter_map(|one| fired.get(&one.id)).sum();
            book.rules.push(Rule { fired, ..Rule::of(store, note, guard, false)? });
        }
        if proposal.is_some() || (!is_rule && note.category == Some(Category::Preference)) {
            book.proposed.push(Rule::of(store, note, proposal, true)?);
        }
    }
    Ok(book)
}

/// A rule with the text of a known one gives that one the guard.
pub fn add(workspace: &Workspace, text: &str, guard: Option<Guard>, group: Option<Group>) -> Result<Rule> {
    let (store, is_user) = (&workspace.store, workspace.actor.trust() == Trust::User);
    ensure!(!text.trim().is_empty(), "the rule is empty: say what is to be done, or not done");
    let writer = workspace.writer()?;
    ensure!(
        guard.iter().all(|guard| writer.may_store(guard)),
        "a command or a path holds a secret or erased text, which is never stored: leave that part out"
    );
    let (rule, before) = store.transaction(|| {
        let note = Note { text: text.to_owned(), group, category: Some(Category::Preference), ..Note::default() };
        let remembered = edit::remember(workspace, note)?;
        let rule = find(store, &remembered.id)?.episode;
        let before = displaced_by(store, &rule, guard.as_ref())?;
        match &guard {
            Some(guard) if is_user => store.set_guard(&rule, Some(guard))?,
            Some(guard) if store.guard(&rule, true)?.as_ref() != Some(guard) => {
                store.put_guard(&rule, false, Some(guard))?
            }
            _ => {}
        }
        Ok((rule, before))
    })?;
    Ok(Rule { in_place_of: before, ..shown(workspace, &rule)? })
}

/// A rule as it would be once it is accepted, and where its guard would have fired.
pub fn proposal(workspace: &Workspace, id: &str) -> Result<Rule> {
    shown(workspace, &note_with(&workspace.store, id)?)
}

fn shown(workspace: &Workspace, note: &Episode) -> Result<Rule> {
    let store = &workspace.store;
    let proposal = store.guard(note, false)?;
    let is_proposed = proposal.is_some() || !note.is_users_rule();
    Rule::of(store, note, proposal.or(store.guard(note, true)?), is_proposed)?.rehearsed(workspace)
}

fn note_with(store: &Store, id: &str) -> Result<Episode> {
    let note = find(store, id)?.episode;
    ensure!(note.role == Role::Note, "{id} is no note: say the rule in your own words, with `pbg rule add`");
    ensure!(note.stands(), "{id} no longer holds: `pbg why {id}` shows what replaced it");
    Ok(note)
}

pub(super) fn require_user(workspace: &Workspace, command: &str) -> Result<()> {
    ensure!(
        workspace.actor.trust() == Trust::User,
        "only the user can do that: `pbg rule {command}` in a terminal, or the Rules page of `pbg dashboard`"
    );
    Ok(())
}

/// Makes a note the user's own rule, with the guard that was proposed for it. `shown` is what the user said yes to.
pub fn accept(workspace: &Workspace, id: &str, shown: Option<&Guard>) -> Result<Rule> {
    require_user(workspace, &format!("accept {id}"))?;
    let store = &workspace.store;
    store.transaction(|| {
        let mut note = note_with(store, id)?;
        let guard = store.guard(&note, false)?.or(store.guard(&note, true)?);
        ensure!(guard.as_ref() == shown, "its guard has changed meanwhile, so nothing was done: look at it again");
        store.put_guard(&note, false, None)?;
        if note.shared || note.channel.is_source() {
            note = own_copy(workspace, &note)?;
        } else {
            let channel = if note.channel == Channel::Profile { note.channel } else { Channel::Manual };
            note = Episode { trust: Trust::User, category: Some(Category::Preference), channel, ..note };
            store.save_episode(&mut note)?;
            store.log(&note, &Change::Reinforced)?;
            note.standing.lineage.iter().try_for_each(|lineage| standing::settle(store, lineage))?;
        }
        store.set_guard(&note, guard.as_ref())?;
        Rule::of(store, &note, guard, false)
    })
}

/// Its author can still edit the original, so the user's yes goes to the words that they have read.
fn own_copy(workspace: &Workspace, original: &Episode) -> Result<Episode> {
    let note = Note {
        text: workspace.store.body(original)?,
        group: Some(original.group.clone()),
        category: Some(Category::Preference),
        ..Note::default()
    };
    let copy = edit::remember(workspace, note)?;
    edit::change(workspace, &original.id, Edit::Archive, None)?;
    Ok(find(&workspace.store, &copy.id)?.episode)
}

/// Turns a proposal down. A rule of the user's own stays as it was.
pub fn dismiss(workspace: &Workspace, id: &str) -> Result<()> {
    require_user(workspace, &format!("dismiss {id}"))?;
    let store = &workspace.store;
    store.transaction(|| {
        let note = note_with(store, id)?;
        let has_proposal = store.guard(&note, false)?.is_some();
        store.put_guard(&note, false, None)?;
        if note.trust < Trust::User {
            return edit::change(workspace, id, Edit::Archive, None).map(drop);
        }
        ensure!(
            has_proposal,
            "{id} is your own rule: `pbg rule lift {id}` ends its guard, and `pbg forget {id}` the rule"
        );
        Ok(())
    })
}

/// Takes a rule's guard off. The rule is still told.
pub fn lift(workspace: &Workspace, id: &str) -> Result<()> {
    require_user(workspace, &format!("lift {id}"))?;
    let store = &workspace.store;
    let rule = find(store, id)?.episode;
    ensure!(store.guard(&rule, true)?.is_some(), "{id} has no guard: `pbg rule list` shows those that have");
    store.transaction(|| store.set_guard(&rule, None))
}
