//! Chooses the lines of the brief, and writes it as Markdown.

use std::collections::VecDeque;
use std::fmt::Write;

use anyhow::Result;
use serde::Serialize;

use crate::base::text;
use crate::base::time::{DAY, Time};
use crate::lang::prose;
use crate::lang::terms::{self, Terms};
use crate::memory::code::branches;
use crate::memory::team;
use crate::memory::workspace::Workspace;
use crate::model::{Category, Change, Channel, Episode, Group, Role, Trust};
use crate::search::briefing;
use crate::store::{Selection, Store};

/// Two screens, as rows of this many characters, with the headings apart.
const ROWS: usize = 62;
const COLUMNS: usize = 110;

/// In characters. A longer note is cut, except where it is to be edited.
const LONGEST_LINE: usize = 300;
const TWO_ROWS: usize = 2 * COLUMNS - 17;

/// How many of the latest notes compete.
const CONTENDERS: usize = 3000;

/// A line is passed over for now once this share of its terms is in one that is on the page.
const REPEAT: f32 = 0.6;

/// Each section's name, its categories, and how many lines it gets in each round until the page is full.
/// A line that the user adds has the first of the categories.
pub const SECTIONS: [(&str, &[Option<Category>], usize); 6] = [
    ("Rules", &[Some(Category::Preference)], 3),
    ("Decisions", &[Some(Category::Decision)], 3),
    ("Turned down", &[Some(Category::Rejected)], 1),
    ("Quirks", &[Some(Category::Quirk), Some(Category::Howto), Some(Category::Cause)], 2),
    ("Open work", &[Some(Category::Open), Some(Category::Handoff)], 1),
    ("Notes", &[None], 1),
];

/// How many handoffs count as open work, and for how long after the project's latest.
const HANDOFFS: usize = 2;
const HANDOFF_DAYS: i64 = 7;

#[derive(Serialize)]
pub struct Brief {
    pub group_id: Group,
    pub sections: Vec<Section>,
    /// What a model has put away in the last week.
    pub tidied: Vec<Line>,
}

#[derive(Serialize)]
pub struct Section {
    pub name: &'static str,
    pub lines: Vec<Line>,
    /// How many more there are.
    pub more: usize,
}

#[derive(Serialize)]
pub struct Line {
    pub id: String,
    pub text: String,
    /// What is to be borne in mind, such as its guard or its branch.
    pub labels: Vec<String>,
}

impl Brief {
    pub fn of(workspace: &Workspace, project: &Group) -> Result<Self> {
        let store = &workspace.store;
        let mut waiting = contenders(workspace, project)?;
        let mut sections: Vec<_> =
            SECTIONS.iter().map(|(name, ..)| Section { name, lines: Vec::new(), more: 0 }).collect();
        let (mut rows, mut taken) = (0, Vec::<Terms>::new());
        while rows < ROWS && waiting.iter().any(|notes| !notes.is_empty()) {
            for ((section, notes), (.., share)) in sections.iter_mut().zip(&mut waiting).zip(SECTIONS) {
                let mut left = share;
                while left > 0
                    && rows < ROWS
                    && let Some(note) = notes.pop_front()
                {
                    let line = Line::of(store, &note, project)?;
                    let own = terms::distinct(&line.text);
                    if note.trust < Trust::User && taken.iter().any(|other| repeats(&own, other)) {
                        section.more += 1;
                        continue;
                    }
                    rows += line.written(false).chars().count().div_ceil(COLUMNS);
                    // The user's own rules come before all else, as long as they leave half the page.
                    left -= usize::from(!note.is_users_rule() || rows > ROWS / 2);
                    taken.push(own);
                    section.lines.push(line);
                }
            }
        }
        for (section, notes) in sections.iter_mut().zip(&waiting) {
            section.more += notes.len();
        }
        Ok(Self { group_id: project.clone(), sections, tidied: tidied(store, project)? })
    }

    pub fn is_empty(&self) -> bool {
        self.sections.iter().all(|section| section.lines.is_empty())
    }

    pub fn markdown(&self) -> String {
        let mut page = format!("# {}\n", self.group_id);
        for Section { name, lines, more } in self.sections.iter().filter(|section| !section.lines.is_empty()) {
            let more = if *more > 0 { format!(" ({} of {})", lines.len(), lines.len() + more) } else { String::new() };
            let _ = writeln!(page, "\n## {name}{more}");
            page.extend(lines.iter().map(|line| line.written(false) + "\n"));
        }
        page
    }

    /// With every section, whole texts, and the labels as comments.
    pub fn for_editing(&self) -> String {
        let mut page = format!("# {}\n\n", self.group_id);
        page.push_str(
            "<!-- Change a line to correct it, delete it to archive it, or add one that begins with a dash. -->\n",
        );
        for section in &self.sections {
            let _ = writeln!(page, "\n## {}", section.name);
            page.extend(section.lines.iter().map(|line| line.written(true) + "\n"));
        }
        page
    }
}

impl Line {
    fn of(store: &Store, note: &Episode, project: &Group) -> Result<Self> {
        let mut labels: Vec<_> = note.labels().into_iter().map(String::from).collect();
        let is_a_proposal = note.category == Some(Category::Preference) && !note.is_users_rule();
        labels.extend(is_a_proposal.then(|| "unconfirmed".into()));
        labels.extend(store.guard(note, true)?.map(|guard| guard.to_string()));
        labels.extend(
            (note.group != *project)
                .then(|| if note.group.is_reserved() { "every project".into() } else { note.group.to_string() }),
        );
        if let Some(branch) = &note.branch
            && (note.is_handoff() || branches::is_unmerged(store, note, branch)?)
        {
            labels.push(format!("on {branch}"));
        }
        if matches!(note.category, Some(Category::Open | Category::Handoff)) {
            labels.push(note.time.date().to_string());
        }
        Ok(Self { id: note.id.clone(), text: text::one_line(&store.body(note)?), labels })
    }

    fn written(&self, is_for_editing: bool) -> String {
        if is_for_editing {
            let labels =
                if self.labels.is_empty() { String::new() } else { format!(" <!-- {} -->", self.labels.join("; ")) };
            return format!("- [{}] {}{labels}", self.id, self.text);
        }
        let labels = if self.labels.is_empty() {
            String::new()
        } else {
            format!(" ({})", text::headline(&self.labels.join("; "), 120))
        };
        format!("- [{}] {}{labels}", self.id, shortened(&self.text))
    }
}

/// As many whole sentences as fit two rows, or else the start of the first.
fn shortened(text: &str) -> String {
    let fitting = prose::sentences(text).into_iter().map(|(_, end)| end).rfind(|end| *end <= TWO_ROWS);
    match fitting.filter(|end| *end < text.len() && *end > COLUMNS / 2) {
        Some(end) => format!("{} …", &text[..end]),
        None => text::headline(text, LONGEST_LINE),
    }
}

fn repeats(own: &Terms, other: &Terms) -> bool {
    own.len() > 4 && own.intersection(other).count() as f32 >= REPEAT * own.union(other).count() as f32
}

/// For each section, the notes that hold, the most useful first.
fn contenders(workspace: &Workspace, project: &Group) -> Result<Vec<VecDeque<Episode>>> {
    let store = &workspace.store;
    let scope = store.scope_of(project)?;
    let (unhelpful, said) = (store.unhelpful()?, store.times_said()?);
    let mut notes = store.episodes(&scope, &Selection::of(&[Role::Note]))?;
    notes.retain(|note| briefing::may_brief(note) && !unhelpful.contains(&note.id));
    let folder = workspace.config.place(None).folder;
    notes.retain(|note| {
        note.channel != Channel::Repository || *project != workspace.project || team::is_checked_out(note, &folder)
    });
    let latest = notes.first().map_or_else(Time::now, |note| note.time);
    let mut ranked = Vec::new();
    let mut branches_handed_off = Vec::new();
    for (nth, note) in notes.into_iter().enumerate() {
        if note.is_handoff() {
            let is_late = latest.since(note.time) < HANDOFF_DAYS * DAY && branches_handed_off.len() < HANDOFFS;
            if !is_late || branches_handed_off.contains(&note.branch) {
                continue;
            }
            branches_handed_off.push(note.branch.clone());
        }
        if nth < CONTENDERS || note.trust == Trust::User {
            ranked.push((worth(store, &note, latest, said.get(&note.id).copied().unwrap_or(0))?, note));
        }
    }
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    // One conversation's notes tend to be about one matter, so each further one counts for less.
    let mut from_each = foldhash::HashMap::default();
    for (worth, note) in ranked.iter_mut().filter(|(_, note)| note.is_distilled()) {
        let earlier: &mut f32 = from_each.entry((note.session.clone(), note.category)).or_default();
        *worth -= *earlier;
        *earlier += 1.0;
    }
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut sections = vec![VecDeque::new(); SECTIONS.len()];
    for (_, note) in ranked {
        let category = if note.is_users_rule() { note.category.or(Some(Category::Preference)) } else { note.category };
        if let Some(at) = SECTIONS.iter().position(|(_, categories, _)| categories.contains(&category)) {
            sections[at].push_back(note);
        }
    }
    Ok(sections)
}

/// On the scale of importance. What the user wrote comes first, then what keeps coming up. Work that was left open
/// and the cause of one fault go out of date soonest.
fn worth(store: &Store, note: &Episode, latest: Time, times_said: usize) -> Result<f32> {
    let days = latest.since(note.time) as f32 / DAY as f32;
    let days_to_lose_one = match note.category {
        Some(Category::Open | Category::Handoff) => 7.0,
        Some(Category::Cause) => 14.0,
        Some(Category::Preference) => 365.0,
        _ => 60.0,
    };
    let came_again = store
        .changes_of(note)?
        .iter()
        .filter(|change| matches!(change, Change::Reinforced | Change::Missed(_)))
        .count();
    let mut worth = f32::from(note.importance) - (days / days_to_lose_one).min(10.0);
    worth += (came_again as f32).min(3.0) + 0.5 * (times_said as f32).ln_1p();
    worth += if note.trust == Trust::User || note.is_pin() { 20.0 } else { 0.0 };
    worth += if note.channel == Channel::Repository { 2.0 } else { 0.0 };
    worth -= if note.category == Some(Category::Cause) { 1.0 } else { 0.0 };
    worth -= if note.drift.is_some() { 5.0 } else { 0.0 };
    Ok(worth)
}

fn tidied(store: &Store, project: &Group) -> Result<Vec<Line>> {
    let mut lines = Vec::new();
    for (id, by) in store.tidied_since(project, Time::now().plus(-7 * DAY))? {
        if let Some(note) = store.episode(&store.scope_of(project)?, &id)?.filter(|note| !note.holds(None)) {
            lines.push(Line {
                id,
                text: text::one_line(&store.body(&note)?),
                labels: vec![format!("{} for {by}", note.state())],
            });
        }
    }
    Ok(lines)
}
