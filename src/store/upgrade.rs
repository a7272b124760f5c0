//! What the step to format 3 cannot do in SQL. Earlier formats told a fix, a handoff or a preference by its wording, each
//! time anew. Here the wording is read once more, and the answer is kept.

use anyhow::Result;

use super::connection::Store;
use super::episodes::Selection;
use crate::base::text;
use crate::lang::spans;
use crate::model::{Category, Change, Channel, Episode, EpisodeRow, Fix, Remedy, Role, Scope, State, Trust};

/// Format 2 looked for rules among so many of a group's newest notes, and of its most important.
const NEWEST: usize = 50;
const IMPORTANT: usize = 40;

impl Store {
    /// Settles the episodes that were stored after the row `before`, by an earlier release or from its export.
    pub fn settle_types(&self, before: EpisodeRow) -> Result<()> {
        for memory in self.episodes_where(&Scope::All, "row > ? AND role IN ('note', 'fact')", [before])? {
            self.settle_kind(memory)?;
        }
        for memory in self.episodes_where(&Scope::All, "row > ? AND state = 'superseded'", [before])? {
            self.name_in_successor(&memory)?;
        }
        self.settle_preferences(before)
    }

    fn settle_kind(&self, mut memory: Episode) -> Result<()> {
        if memory.channel == Channel::FailedCommand {
            if let Some(fix) = fix_in(&self.body(&memory)?, memory.importance) {
                self.put_fix(&memory, &fix)?;
            }
        } else if memory.is_handoff() {
            let text = self.body(&memory)?;
            self.note_handoff(&memory, text.starts_with("Task: ") && text.contains(" Left at: "))?;
        } else if memory.channel == Channel::Profile && memory.category.is_none() {
            memory.category = Some(Category::Preference);
            self.save_episode(&mut memory)?;
        } else if memory.role == Role::Fact && memory.channel == Channel::Sessions {
            // A turn that was corrected bore its conversation's title, which may be made of words that are forgotten.
            memory.name = text::headline(&self.body(&memory)?, 60);
            self.save_episode(&mut memory)?;
            self.set_needs_reindex(true)?;
        }
        Ok(())
    }

    /// A memory could be replaced by one that only shared its subject. It stays so.
    fn name_in_successor(&self, replaced: &Episode) -> Result<()> {
        let Some(lineage) = &replaced.standing.lineage else { return Ok(()) };
        let mut later = self.lineage(&Scope::All, lineage)?;
        later.retain(|member| member.row != replaced.row && Some(member.time) == replaced.standing.invalid_at);
        if later.iter().any(|member| member.standing.replaces.contains(&replaced.id)) {
            return Ok(());
        }
        let Some(mut successor) = later.pop() else { return Ok(()) };
        successor.standing.replaces.push(replaced.id.clone());
        self.save_episode(&mut successor)
    }

    /// A note without a category opened every conversation if it read like a rule.
    fn settle_preferences(&self, before: EpisodeRow) -> Result<()> {
        self.flush_index()?;
        let muted = self.unhelpful()?;
        for group in self.groups(&Scope::All)? {
            let mut notes = self.episodes(&Scope::one(&group), &Selection::of(&[Role::Note]).first(NEWEST))?;
            notes.extend(self.important_episodes(&group, IMPORTANT)?);
            notes.sort_by_key(|note| note.row);
            notes.dedup_by_key(|note| note.row);
            for mut note in notes {
                let could_open = note.role == Role::Note
                    && note.category.is_none()
                    && note.trust > Trust::External
                    && note.state() == State::Current
                    && !note.is_pin()
                    && !muted.contains(&note.id);
                if note.row > before && could_open && spans::is_rule(&self.body(&note)?) {
                    note.category = Some(Category::Preference);
                    self.save_episode(&mut note)?;
                    self.log(&note, &Change::Categorised(Category::Preference))?;
                }
            }
        }
        Ok(())
    }
}

/// A fix's importance was four more than the number of conversations that had met its error.
fn fix_in(sentence: &str, importance: u8) -> Option<Fix> {
    let ["", command, _, error, _, remedy, ending] = sentence.split('`').collect::<Vec<_>>()[..] else { return None };
    let remedy = if ending == "." { Remedy::Instead(remedy.into()) } else { Remedy::Before(remedy.into()) };
    Some(Fix { command: command.into(), error: error.into(), remedy, seen: usize::from(importance.saturating_sub(4)) })
}
