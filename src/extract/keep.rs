//! Checks what a distiller proposed, and stores what passes.

use anyhow::Result;

use super::preferences::{self, Grounds};
use super::prompt::{CATEGORIES, Proposal, SaidAgain};
use super::slice::Slice;
use super::work::Work;
use crate::base::text;
use crate::config::Config;
use crate::lang::terms;
use crate::memory::graph::entities::{self, Mention};
use crate::memory::handoff::Handoff;
use crate::memory::revise::lifecycle;
use crate::memory::rules::misses;
use crate::memory::rules::typed::{self, Sentence};
use crate::memory::write::{repeats, standing};
use crate::memory::{Writer, Written};
use crate::model::{ASSISTANT, Category, Content, Draft, Episode, Part, Passage, Role, Scope, Support, Trust};
use crate::search::{Hit, Query, Search};
use crate::store::Store;

/// An importance, on the scale from 1 to 10.
const MIDDLING: f64 = 5.0;

const SHORTEST_QUOTE: usize = 7;

const LONGEST_MEMORY: usize = 1500;

const LONGEST_HANDOFF: usize = 900;

/// How many passages on each side of a quote may bear out its claim.
const NEAR: u32 = 3;

const KNOWN_MEMORIES: usize = 15;

/// The memories that a slice may repeat or correct, retired ones included.
pub fn known_memories(config: &Config, store: &Store, slice: &Slice) -> Result<Vec<Hit>> {
    let mut known: Vec<Hit> = Vec::new();
    let step = slice.passages.len().div_ceil(24).max(1);
    for passages in slice.passages.chunks(step) {
        let text = passages.iter().map(|passage| passage.text.as_str()).collect::<Vec<_>>().join("\n");
        known.extend(repeats::statements(store, &store.scope_of(&slice.group)?, &text, &config.settings)?);
    }
    known.retain(|hit| !hit.episode.retells() && slice.episode.as_ref().is_none_or(|own| own.row != hit.episode.row));
    known.sort_by(|a, b| b.evidence.rarity.total_cmp(&a.evidence.rarity));
    let mut seen = foldhash::HashSet::default();
    known.retain(|hit| seen.insert(hit.episode.row));
    known.truncate(KNOWN_MEMORIES);
    Ok(known)
}

/// Counts what the user had to say again: what the model has found, if it quotes them, and close repeats.
pub fn note_misses(config: &Config, store: &Store, slice: &Slice, said_again: &[SaidAgain]) -> Result<()> {
    let conversation =
        store.episode_at(&Scope::All, slice.episode.as_ref().map(|read| read.row).unwrap_or_default())?;
    let Some(conversation) = conversation.filter(|episode| episode.role == Role::Conversation) else { return Ok(()) };
    let sentences = typed::sentences(store, &conversation, &slice.passages)?;
    for SaidAgain { id, quote } in said_again {
        let is_quoted =
            |one: &&Sentence| find_quote(&one.text, quote).or_else(|| find_quote(quote, &one.text)).is_some();
        if let Some(sentence) = sentences.iter().find(is_quoted)
            && let Some(memory) = store.episode(&store.scope_of(&slice.group)?, id.trim())?
        {
            misses::note(store, &memory, &conversation, sentence)?;
        }
    }
    misses::look_through(store, &config.settings, &conversation, &sentences)
}

/// Returns how many new memories were stored. Call it inside a transaction.
pub fn keep(config: &Config, writer: &Writer, work: &Work, slice: &Slice, proposals: Vec<Proposal>) -> Result<usize> {
    let store = writer.store;
    let source = slice.episode.as_ref().map(|episode| store.episode_at(&Scope::All, episode.row)).transpose()?;
    if let Some(None) = source {
        return Ok(0);
    }
    let (source, mut kept) = (source.flatten(), 0);
    for proposal in proposals {
        let Some((passage, quote)) =
            slice.passages.iter().find_map(|passage| Some((passage, find_quote(&passage.text, &proposal.quote)?)))
        else {
            continue;
        };
        let still_there = source.as_ref().map(|source| store.passage_numbered(source, passage.serial)).transpose()?;
        let gone = still_there.is_some_and(|now| now.is_none_or(|now| !now.text.contains(quote)));
        if gone || kept == slice.limit || !(1..=LONGEST_MEMORY).contains(&proposal.text.trim().chars().count()) {
            continue;
        }
        if !bears_out(slice, passage, quote, &proposal.text) {
            continue;
        }
        let mut draft = draft(work, slice, source.as_ref(), passage, &proposal);
        if draft.category == Some(Category::Preference) {
            match preferences::grounds(config, store, source.as_ref(), passage, &proposal, quote)? {
                Grounds::Enough => {}
                Grounds::OfANote => draft.category = None,
                Grounds::None => continue,
            }
        }
        let support = |memory: &Episode| Support {
            memory: memory.row,
            episode: source.as_ref().map(|source| source.row),
            serial: passage.serial,
            quote: quote.to_owned(),
        };
        if passage.speaker.as_deref() == Some(ASSISTANT) && was_recalled(config, store, slice, quote)? {
            continue;
        }
        let statement = writer.clean(&proposal.text);
        // A note's own facts are the note itself.
        let itself = source.clone().filter(|source| source.role == Role::Note && source.serials == 1);
        let memory = if let Some(note) = itself {
            note
        } else if let Some(mut repeated) = repeats::repeated(store, &draft, &statement, &config.settings)? {
            if store.add_support(&support(&repeated))? && draft.trust >= repeated.trust.min(Trust::Agent) {
                standing::reinforce(store, &mut repeated, draft.time, config.settings.memory.half_life_days)?;
            }
            repeated
        } else {
            let Written::Stored(_, memory) = writer.write(draft.clone())? else { continue };
            store.add_support(&support(&memory))?;
            store.flush_index()?;
            kept += 1;
            *memory
        };
        // A stranger who repeats a trusted memory gains no say over it.
        if memory.group == slice.group && draft.trust >= memory.trust.min(Trust::Agent) {
            connect(config, writer, slice, &memory, &proposal)?;
            for id in &proposal.replaces {
                lifecycle::contradict(store, &memory, id.trim())?;
            }
        }
    }
    Ok(kept)
}

/// Whether a claim has a word of its quote, or a third of its words in the turns around that, as when the quote only
/// agrees. A quote that is not English may have been translated, and so cannot be judged.
fn bears_out(slice: &Slice, passage: &Passage, quote: &str, claim: &str) -> bool {
    let (claimed, quoted) = (terms::asked(claim), terms::asked(quote));
    let is_english =
        quote.split(' ').any(|word| ["the", "and", "is", "to", "that", "of"].contains(&word.to_lowercase().as_str()));
    let near = slice.passages.iter().filter(|other| other.serial.abs_diff(passage.serial) <= NEAR);
    let around: foldhash::HashSet<_> = near.flat_map(|other| terms::asked(&other.spoken())).collect();
    !is_english
        || claimed.iter().any(|term| quoted.contains(term))
        || 3 * claimed.iter().filter(|term| around.contains(*term)).count() >= claimed.len()
}

/// Stores or updates the conversation's one handoff: the model's, or else one made from its turns.
pub fn hand_off(writer: &Writer, work: &Work, slice: &Slice, by_model: Option<String>) -> Result<()> {
    let store = writer.store;
    let (Some(distilling), Some(read), Some(last)) = (&work.distilling, &slice.episode, slice.passages.last()) else {
        return Ok(());
    };
    let Some(conversation) = store.episode_at(&Scope::All, read.row)? else { return Ok(()) };
    // The model may have read something that has been forgotten or erased since.
    let unchanged = |passage: &Passage| {
        store.passage_numbered(&conversation, passage.serial).is_ok_and(|now| {
            now.is_some_and(|now| {
                now.part == passage.part && (now.text == passage.text || passage.part() == Part::Prompt)
            })
        })
    };
    let by_model = by_model.filter(|_| slice.passages.iter().all(unchanged));
    let is_made_of_turns = by_model.is_none();
    let text = match by_model {
        Some(text) => Some(text::headline(&text, LONGEST_HANDOFF)),
        None => Handoff::of(store, &conversation, last.branch.as_deref())?
            .filter(|made| made.used_tools)
            .map(|made| made.parts().join(" ")),
    };
    let Some(text) = text else { return Ok(()) };
    let plain = Draft::new(conversation.group.clone(), "", &distilling.citation, Content::Body(text));
    let (key, category) = (Some(Handoff::key(&distilling.session)), Some(Category::Handoff));
    match writer.write(Draft { key, category, branch: last.branch.clone(), time: last.time, importance: 4, ..plain })? {
        Written::Stored(_, handoff) => store.note_handoff(&handoff, is_made_of_turns),
        Written::Skipped(_) => Ok(()),
    }
}

fn draft(work: &Work, slice: &Slice, source: Option<&Episode>, passage: &Passage, proposal: &Proposal) -> Draft {
    let plain =
        Draft::new(slice.group.clone(), proposal.name.trim(), "", Content::Body(proposal.text.trim().to_owned()));
    let trust = source.map_or(Trust::Agent, |source| source.trust.min(Trust::Agent));
    // A stranger's text cannot talk itself to the top.
    let importance =
        proposal.importance.unwrap_or(MIDDLING).clamp(1.0, if trust == Trust::External { MIDDLING } else { 10.0 })
            as u8;
    let category =
        proposal.category.trim().to_lowercase().parse().ok().filter(|category| CATEGORIES.contains(category));
    // Only the user has preferences, and those open every conversation.
    let category =
        category.filter(|category| *category != Category::Preference || work.distilling.is_some() && source.is_some());
    let common = Draft {
        category,
        branch: passage.branch.clone(),
        channel: slice.channel,
        trust,
        importance,
        time: passage.time,
        ..plain
    };
    match (&work.distilling, source) {
        (Some(distilling), _) => Draft {
            source: distilling.citation.clone(),
            session: Some(distilling.session.clone()),
            destination: distilling.destination.clone(),
            ..common
        },
        (None, source) => Draft {
            source: passage.link.clone().or(source.map(|source| source.source.clone())).unwrap_or_default(),
            role: Role::Fact,
            shared: source.is_some_and(|source| source.shared),
            ..common
        },
    }
}

/// Records the memory's entities, and the edges whose two ends are among them.
fn connect(config: &Config, writer: &Writer, slice: &Slice, memory: &Episode, proposal: &Proposal) -> Result<()> {
    let settings = &config.settings.extraction;
    let (types, excluded) = (settings.types(slice.code_entities), settings.excluded(slice.code_entities));
    let said = slice
        .passages
        .iter()
        .map(Passage::spoken)
        .chain(slice.title().map(String::from))
        .collect::<Vec<_>>()
        .join("\n");
    let said = text::letters(&said);
    let occurs = |name: &String| said.contains(&text::letters(name));
    let mut entities = Vec::new();
    for named in
        proposal.entities.iter().filter(|named| !excluded.iter().any(|kind| kind.eq_ignore_ascii_case(&named.kind)))
    {
        let kind = types.iter().find(|(kind, _)| kind.eq_ignore_ascii_case(&named.kind));
        let attributes = named
            .attributes
            .iter()
            .filter(|given| kind.is_some_and(|(_, kind)| kind.attributes.contains_key(&given.name)));
        let mention = Mention {
            name: named.name.clone(),
            kind: kind.map(|(kind, _)| kind.clone()),
            aliases: named.aliases.iter().filter(|alias| occurs(alias)).cloned().collect(),
            attributes: attributes.map(|given| (given.name.clone(), given.value.clone())).collect(),
        };
        // Decisions and incidents are given names; anything else must be named in the text.
        let coined = ["Decision", "Incident", "Procedure", "Preference"].contains(&named.kind.as_str());
        if coined || occurs(&named.name) || !mention.aliases.is_empty() {
            entities.extend(entities::mention(writer, memory, &mention)?.map(|entity| (named, entity)));
        }
    }
    let end = |name: &String| {
        let called = |other: &String| text::letters(other) == text::letters(name);
        entities
            .iter()
            .find(|(named, _)| called(&named.name) || named.aliases.iter().any(called))
            .map(|(_, entity)| entity)
    };
    for relation in &proposal.relations {
        let name = entities::relation_name(&writer.clean(&relation.relation));
        let allowed = settings.relation_types.is_empty()
            || settings.relation_types.iter().any(|known| entities::relation_name(known) == name);
        if let (Some(source), Some(target), true) = (end(&relation.source), end(&relation.target), allowed) {
            entities::add_edge(writer.store, memory, source, &name, target)?;
        }
    }
    entities::add_statement(writer.store, memory)
}

/// Whether the assistant was only saying again, word for word, what another episode already holds.
fn was_recalled(config: &Config, store: &Store, slice: &Slice, quote: &str) -> Result<bool> {
    let (query, scope) = (Query::plain(quote), store.scope_of(&slice.group)?);
    let own: Vec<_> = slice.episode.iter().map(|episode| episode.row).collect();
    let hits = Search { without: &own, ..Search::new(&query, &scope, 3, &config.settings) }.run(store, || None)?;
    Ok(hits.iter().any(|hit| text::letters(&hit.passage.text).contains(&text::letters(quote))))
}

/// The passage's own words for a quote. Case, spacing and punctuation may differ; no letter may.
pub(super) fn find_quote<'a>(passage: &'a str, quote: &str) -> Option<&'a str> {
    let wanted = text::letters(quote);
    if wanted.len() < SHORTEST_QUOTE {
        return None;
    }
    if let Some(at) = passage.find(quote.trim()) {
        return Some(&passage[at..at + quote.trim().len()]);
    }
    let (mut letters, mut origins) = (String::new(), Vec::new());
    for (at, letter) in passage.char_indices().filter(|(_, c)| c.is_alphanumeric()) {
        letters.extend(letter.to_lowercase());
        origins.resize(letters.len(), (at, at + letter.len_utf8()));
    }
    letters.find(&wanted).map(|at| &passage[origins[at].0..origins[at + wanted.len() - 1].1])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quote_may_be_retyped_but_not_changed() {
        let passage = "So: we **don’t** round\ntax on the Total. Fine.";
        assert_eq!(
            find_quote(passage, "We don't round tax on the total."),
            Some("we **don’t** round\ntax on the Total")
        );
        assert_eq!(find_quote(passage, "we round tax on the total"), None);
        assert_eq!(find_quote(passage, "tax"), None);
    }
}
