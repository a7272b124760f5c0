//! Entities and facts: giving each name one entity, and connecting memories to them.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::base::text;
use crate::base::time::Time;
use crate::lang::{similar, terms};
use crate::memory::write::writer::Writer;
use crate::model::{Entity, Episode, Fact, Group, Trust, form_of, is_vague};
use crate::search::entities::named_in;
use crate::store::Store;

/// A name as some text uses it.
#[derive(Default)]
pub struct Mention {
    pub name: String,
    pub kind: Option<String>,
    pub aliases: Vec<String>,
    pub attributes: BTreeMap<String, String>,
}

impl From<&Entity> for Mention {
    fn from(entity: &Entity) -> Self {
        Self {
            name: entity.name.clone(),
            kind: entity.kind.clone(),
            aliases: entity.aliases.clone(),
            attributes: entity.attributes.clone(),
        }
    }
}

/// How many names a new one is compared with.
const RIVALS: usize = 100;

/// The entity of a group that goes by this name, or by one a slip of the pen away.
pub fn resolve(store: &Store, group: &Group, name: &str) -> Result<Option<Entity>> {
    let form = form_of(name);
    if let Some(entity) = store.entity_called(group, &form)? {
        return Ok(Some(entity));
    }
    // In a short name, or a number, one character is the whole difference.
    let digits = |form: &str| form.matches(|c: char| c.is_numeric() || c == '.').collect::<String>();
    let near = |other: &String| {
        other.len().min(form.len()) >= 8
            && digits(other) == digits(&form)
            && strsim::damerau_levenshtein(other, &form) == 1
    };
    // Where many names begin alike, a slip is looked for only after the part that they share.
    let mut rivals = Vec::new();
    for shared in [2, 4, 8, 16, 32] {
        rivals = store.forms_from(group, text::cut(&form, shared), RIVALS)?;
        if rivals.len() < RIVALS {
            break;
        }
    }
    let similar = rivals.into_iter().find(near);
    let entity = similar.map(|similar| store.entity_called(group, &similar)).transpose()?.flatten();
    // "Tenant A" and "Tenant B" are two things, and so are Daniel and Daniela Costa.
    let labelled = |name: &str| name.split([' ', '-', '_']).any(|word| word.chars().count() <= 2);
    let may_be_person = |entity: &Entity| match entity.kind.as_deref() {
        None | Some("Topic") => entity.name.contains(' '),
        Some(kind) => kind == "Person",
    };
    Ok(entity.filter(|entity| !may_be_person(entity) && !labelled(name) && !labelled(&entity.name)))
}

/// Connects a memory to the entity of this name, which is created if it is new. `None` if the
/// name is too vague to be one.
pub fn mention(writer: &Writer, memory: &Episode, mention: &Mention) -> Result<Option<Entity>> {
    let (store, group) = (writer.store, &memory.group);
    let tidy = |name: &String| text::one_line(&writer.clean(name));
    let name = tidy(&mention.name);
    if is_vague(&name) || writer.holds_erased(&name) {
        return Ok(None);
    }
    let names: Vec<_> =
        [name.clone()].into_iter().chain(mention.aliases.iter().map(tidy).filter(|alias| !is_vague(alias))).collect();
    let holders = names.iter().map(|name| resolve(store, group, name)).collect::<Result<Vec<_>>>()?;
    let known = holders.iter().flatten().next().cloned();
    // A stranger may add an entity, but not rename or describe one that others have spoken of.
    let (trusted, latest) = known.as_ref().map_or(Ok((false, None)), |known| store.standing_of(known))?;
    let may_describe = !trusted || memory.trust > Trust::External;
    let mut entity = known.unwrap_or_else(|| Entity {
        id: format!("e{}", &text::fingerprint(&[group.as_str(), &form_of(&name)])[..10]),
        group: group.clone(),
        name,
        kind: None,
        aliases: Vec::new(),
        attributes: BTreeMap::new(),
        created: Time::now(),
    });
    for (name, holder) in names.into_iter().zip(holders) {
        if holder.map_or(may_describe, |holder| holder.id == entity.id)
            && name != entity.name
            && !entity.aliases.contains(&name)
        {
            entity.aliases.push(name);
        }
    }
    if may_describe && entity.kind.as_deref().is_none_or(|kind| kind == "Topic") {
        entity.kind = mention.kind.as_ref().map(tidy).or(entity.kind);
    }
    for (name, value) in mention.attributes.iter().filter(|_| may_describe) {
        if Some(memory.time) >= latest || !entity.attributes.contains_key(name) {
            entity.attributes.insert(name.clone(), text::headline(&writer.clean(value), 200));
        }
    }
    store.save_entity(&entity, form_of)?;
    store.add_mention(&entity.id, memory)?;
    Ok(Some(entity))
}

/// Connects a note to the entities that it names, without a model.
pub fn mention_known(store: &Store, memory: &Episode) -> Result<()> {
    named_in(store, &memory.group, &format!("{}\n{}", memory.name, store.body(memory)?))?
        .iter()
        .try_for_each(|entity| store.add_mention(&entity.id, memory))
}

/// `works at` becomes `WORKS_AT`.
pub fn relation_name(text: &str) -> String {
    let name = terms::plain_words(text::cut(text, 60)).join("_").to_uppercase();
    if name.is_empty() { "RELATES_TO".into() } else { name }
}

/// Makes a memory the statement of an edge. `None` if both ends are one entity.
pub fn add_edge(
    store: &Store,
    memory: &Episode,
    source: &Entity,
    relation: &str,
    target: &Entity,
) -> Result<Option<Fact>> {
    if source.id == target.id {
        return Ok(None);
    }
    let id = format!("f{}", &text::fingerprint(&[&memory.id, &source.id, relation, &target.id])[..10]);
    let fact = Fact {
        id,
        memory: memory.row,
        source: Some(source.id.clone()),
        relation: Some(relation.into()),
        target: Some(target.id.clone()),
    };
    store.delete_fact(&memory.id)?;
    store.add_fact(&fact)?;
    Ok(Some(fact))
}

/// Gives `heir` those edges of `memory` that it still states: it mentions both ends, denies as much
/// as before, and has the relation's words or nearly the old wording.
pub fn pass_on_edges(store: &Store, memory: &Episode, heir: &Episode) -> Result<()> {
    let entities = store.entities_in(heir)?;
    let end = |id: &Option<String>| entities.iter().find(|entity| Some(&entity.id) == id.as_ref());
    let edge = |fact: Fact| Some((end(&fact.source)?, fact.relation?, end(&fact.target)?));
    let edges: Vec<_> = store.facts_of(memory)?.into_iter().filter_map(edge).collect();
    if edges.is_empty() {
        return Ok(());
    }
    let (before, now) = (store.body(memory)?, store.body(heir)?);
    if similar::negations(&now) != similar::negations(&before) {
        return Ok(());
    }
    let words = terms::asked(&now);
    let reworded = similar::seems_reworded(&before, &now)
        || strsim::damerau_levenshtein(text::cut(&before, 2000), text::cut(&now, 2000)) <= 2;
    for (source, relation, target) in edges {
        if reworded || terms::asked(&relation.replace('_', " ")).iter().all(|word| words.contains(word)) {
            add_edge(store, heir, source, &relation, target)?;
        }
    }
    Ok(())
}

/// Two facts of the graph that each have an entity of their own: one may maintain both Billing and Checkout.
pub fn are_about_different_things(store: &Store, a: &Episode, b: &Episode) -> Result<bool> {
    if store.facts_of(a)?.is_empty() || store.facts_of(b)?.is_empty() {
        return Ok(false);
    }
    let ids = |memory| {
        store.entities_in(memory).map(|all| std::collections::BTreeSet::from_iter(all.into_iter().map(|one| one.id)))
    };
    let (a, b) = (ids(a)?, ids(b)?);
    Ok(!a.is_subset(&b) && !b.is_subset(&a))
}

/// Makes a memory that states no edge a fact by itself.
pub fn add_statement(store: &Store, memory: &Episode) -> Result<()> {
    if store.facts_of(memory)?.is_empty() {
        store.add_fact(&Fact::statement(memory))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_share_a_form_and_vague_names_are_refused() {
        for name in ["ParcelHop", "Parcel Hop Ltd.", "the parcel-hop", "parcelhop.com"] {
            assert_eq!(form_of(name), "parcelhop");
        }
        assert_ne!(form_of("C++"), form_of("C#"));
        assert_ne!(form_of("Node 1.10"), form_of("Node 11.0"));
        for name in ["the", "The", "HTTP", "user", "#general", "42", "the code", "it"] {
            assert!(is_vague(name), "{name}");
        }
        for name in ["Stripe", "Go", "Ana Silva", "C++", "checkout outage", "東京倉庫"] {
            assert!(!is_vague(name), "{name}");
        }
    }
}
