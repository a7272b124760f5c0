//! What another project has learnt of a package or tool that this one uses too. It is off unless the
//! user turns it on. One memory crosses at a time, and only if nothing in it could tell where it is from.

use std::collections::BTreeSet;

use anyhow::Result;

use super::cues::Cue;
use super::situation::Situation;
use crate::base::text::is_among;
use crate::lang::terms;
use crate::model::{Category, Episode, EpisodeRow, Group, Role, Scope, Trust};
use crate::repository::checkout;
use crate::repository::manifest;
use crate::search::briefing;
use crate::search::recalled::Recalled;

/// The most characters for one prompt.
pub const ROOM: usize = 700;

/// How many memories are read, and how many of a prompt's words choose them.
const CONTENDERS: usize = 50;
const MOST_WORDS: usize = 24;

/// What the prompt must have in common with a lesson. Its package's name counts as two words.
const SHARED_WORDS: usize = 3;

/// Words that errors and technical prose write with capitals, and that are nobody's name.
const NO_NAMES: &str = "error fatal cannot could unable failed no unknown permission connection module exception \
    err api cli cpu css csv dns html http https id json jwt orm ram sql ssl tcp tls ttl url utc uuid xml yaml \
    eacces eaddrinuse econnrefused econnreset emfile enoent enospc eperm eresolve etimedout";

pub struct Lessons<'a> {
    situation: &'a Situation<'a>,
    /// The projects that may give one.
    pub groups: Vec<Group>,
    packages: BTreeSet<String>,
}

impl<'a> Lessons<'a> {
    pub fn open_to(situation: &'a Situation<'a>) -> Result<Option<Self>> {
        let settings = &situation.config.settings.lessons;
        if !settings.enabled || settings.leaves_out(&situation.project) {
            return Ok(None);
        }
        let mut groups = situation.store.groups(&Scope::All)?;
        groups.retain(|group| !group.is_reserved() && !situation.scope.allows(group) && !settings.leaves_out(group));
        // What was learnt for a client stays with that client.
        let (clients, own) = (situation.store.clients()?, situation.store.client_of(&situation.project)?);
        groups.retain(|group| {
            clients
                .iter()
                .all(|(project, client)| (project != group && client != group) || own.as_ref() == Some(client))
        });
        let packages = manifest::packages(&[checkout::top_of(&situation.folder), &situation.folder]);
        Ok(Some(Self { situation, groups, packages }))
    }

    /// The lesson that has most in common with a prompt.
    pub fn bearing_on(&self, cue: &Cue) -> Result<Option<Recalled>> {
        let (store, mut found) = (self.situation.store, Vec::new());
        for memory in self.contenders(cue)? {
            let text = store.body(&memory)?;
            let packages: Vec<_> = words(&text).map(str::to_lowercase).filter(|word| self.is_package(word)).collect();
            if packages.is_empty() || self.situation.told.contains(&memory.id) {
                continue;
            }
            let asked = |text: &str| {
                let own = terms::asked(text);
                cue.query.terms.iter().filter(|term| !terms::is_everyday(term) && own.contains(term)).count()
            };
            found.push((asked(&text) + asked(&packages.join(" ")), memory));
        }
        found.retain(|(shared, _)| *shared >= SHARED_WORDS);
        found.sort_by_key(|(shared, memory)| std::cmp::Reverse((*shared, memory.time)));
        found.into_iter().find_map(|(_, memory)| self.crossing(memory).transpose()).transpose()
    }

    /// The other projects' quirks, causes and fixes that have most of a prompt's words, by the index alone.
    fn contenders(&self, cue: &Cue) -> Result<Vec<Episode>> {
        let store = self.situation.store;
        let telling: Vec<_> =
            cue.query.terms.iter().filter(|term| !terms::is_everyday(term)).take(MOST_WORDS).collect();
        if self.packages.is_empty() || telling.len() < 2 {
            return Ok(Vec::new());
        }
        let mut scores = foldhash::HashMap::<EpisodeRow, usize>::default();
        let packages: terms::Terms = self.packages.iter().flat_map(|package| terms::asked(package)).collect();
        for term in telling {
            let weight = if packages.contains(term) { 2 } else { 1 };
            store.postings_across(&self.groups, term, |key| *scores.entry(key.row()).or_default() += weight)?;
        }
        scores.retain(|_, score| *score >= SHARED_WORDS);
        let rows: Vec<_> = scores.keys().copied().collect();
        let mut rows = store.rows_of_categories(&rows, &[Category::Quirk, Category::Cause, Category::Fix])?;
        rows.sort_by_key(|row| std::cmp::Reverse((scores[row], *row)));
        rows.into_iter().take(CONTENDERS).filter_map(|row| store.episode_at(&Scope::All, row).transpose()).collect()
    }

    fn is_package(&self, word: &str) -> bool {
        self.packages.contains(word) && terms::asked(word).iter().any(|term| !terms::is_everyday(term))
    }

    /// A memory as it may be said here, without its name, branch and source. `None` if it may not.
    pub fn crossing(&self, memory: Episode) -> Result<Option<Recalled>> {
        let store = self.situation.store;
        if memory.role != Role::Note || memory.trust == Trust::External || !briefing::may_brief(&memory) {
            return Ok(None);
        }
        let mut own = vec![memory.group.to_string()];
        for claim in store.claims()?.into_iter().filter(|claim| claim.group == memory.group) {
            own.extend(claim.root.file_name().map(|name| name.to_string_lossy().into_owned()));
            own.extend(claim.origin.and_then(|origin| Some(origin.split_once('/')?.1.to_owned())));
        }
        own.extend(store.entities_in(&memory)?.into_iter().map(|entity| entity.name));
        let own = own.join(" ").to_lowercase();
        let own: Vec<_> = own.split(|c: char| !c.is_alphanumeric()).filter(|word| word.len() > 2).collect();
        let gives_away = |text: &str| {
            let befores = [""].into_iter().chain(text.split_whitespace());
            words(text).zip(befores).any(|(word, before)| {
                let lower = word.to_lowercase();
                let is_own = lower.split(|c: char| !c.is_alphanumeric()).any(|part| own.contains(&part));
                !self.packages.contains(&lower) && (is_own || is_name(word, before) || is_place(word, before))
            })
        };
        let hit = briefing::whole(store, memory, 0.0)?.filter(|hit| !gives_away(&hit.passage.text));
        let bare = |line: Recalled| Recalled {
            name: String::new(),
            source: "another project".into(),
            branch: None,
            speaker: None,
            ..line
        };
        Ok(hit.map(|hit| bare(Recalled::from(&hit))))
    }
}

/// In a script without capitals, any word may be one.
fn is_name(word: &str, before: &str) -> bool {
    let opens = before.is_empty() || before.ends_with(['.', ':', '!', '?']);
    let is_plain =
        || opens && word.contains(char::is_lowercase) && terms::asked(word).iter().all(|term| terms::is_everyday(term));
    // A name can hide in a variable or a class. The last term is all the parts as one.
    let is_usual = |term: &terms::Term| terms::is_routine(term) || is_among(term, NO_NAMES);
    let has_usual_parts = || terms::asked(word).iter().rev().skip(1).all(is_usual);
    let is_flag = word.starts_with("--") && !word.contains('=');
    let is_code = is_flag || ((word.ends_with("Error") || word.contains('_')) && has_usual_parts());
    let is_known = is_code || word == "I" || is_among(&word.to_lowercase(), NO_NAMES);
    (word.contains(char::is_uppercase) && !is_known && !is_plain())
        || word.contains(|c: char| c.is_alphabetic() && !c.is_lowercase() && !c.is_uppercase())
}

fn is_place(word: &str, before: &str) -> bool {
    let is_version =
        word.split('.').count() < 4 && word.trim_start_matches('v').chars().all(|c| c.is_ascii_digit() || c == '.');
    let is_address =
        word.matches(':').count() > 1 || word.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
    let names_a_host = is_among(word, "ssh scp rsync") || is_among(before, "host -h --host");
    word.contains(['/', '\\', '@', '~'])
        || (word.contains('.') && !is_version && !is_among(word, "e.g i.e"))
        || is_address
        || names_a_host
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split_whitespace()
        .map(|word| word.trim_matches(|c: char| !c.is_alphanumeric() && !"/\\@~-".contains(c)).trim_end_matches("'s"))
}
