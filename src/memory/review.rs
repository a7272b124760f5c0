//! Lists memories for their owner to go through.

use std::cmp::Reverse;
use std::collections::HashMap;

use anyhow::Result;
use serde::Serialize;

use super::story::Listed;
use super::told;
use super::workspace::Workspace;
use crate::base::text::{self, named_enum};
use crate::base::time::Time;
use crate::model::{Category, Channel, Episode, Filter, Role, Scope, State};
use crate::store::{Selection, Store};

const TEXT_CHARACTERS: usize = 300;

named_enum!(Order, "an order" { Newest = "newest", Said = "said", });

/// Which memories to list. Whatever is empty or `None` does not narrow it.
#[derive(Default)]
pub struct Review {
    pub filter: Filter,
    pub channels: Vec<Channel>,
    pub category: Option<Category>,
    pub state: Option<State>,
    /// Leaves out conversations and the items of sources.
    pub notes_only: bool,
    pub order: Option<Order>,
    pub limit: Option<usize>,
}

#[derive(Serialize)]
pub struct Reviewed {
    #[serde(flatten)]
    listed: Listed,
    /// How often the hooks have said it, or a passage of it, in the last year.
    pub said: usize,
    pub unhelpful: bool,
    /// How a note begins.
    pub text: Option<String>,
    #[serde(skip)]
    pub episode: Episode,
}

pub fn list(workspace: &Workspace, scope: &Scope, review: &Review) -> Result<Vec<Reviewed>> {
    let store = &workspace.store;
    // Counts that are a little behind are no reason to fail where the store cannot be written.
    let _ = told::gather(&workspace.config.home, store);
    let (said, unhelpful) = (store.times_said()?, store.unhelpful()?);
    let times = |episode: &Episode| said.get(&episode.id).copied().unwrap_or(0);
    let needs_all = review.filter.narrows()
        || review.category.is_some()
        || review.state.is_some()
        || review.order == Some(Order::Said);
    let roles = if review.notes_only { Selection::of(&[Role::Note]) } else { Selection::listed() };
    let selection =
        Selection { channels: review.channels.clone(), limit: review.limit.filter(|_| !needs_all), ..roles };
    let mut episodes = store.episodes(scope, &selection)?;
    episodes.retain(|episode| {
        review.category.is_none_or(|category| episode.category == Some(category))
            && review.state.is_none_or(|state| episode.state() == state)
    });
    if review.filter.narrows() {
        episodes = admitted(store, scope, episodes, &review.filter)?.into_iter().map(|(episode, _)| episode).collect();
    }
    if review.order == Some(Order::Said) {
        episodes.sort_by_key(|episode| Reverse(times(episode)));
    }
    let reviewed = |episode: Episode| {
        let opening = (episode.role == Role::Note).then(|| store.passage_at(&episode, 0)).transpose()?.flatten();
        Ok(Reviewed {
            listed: Listed::from(&episode),
            said: times(&episode),
            unhelpful: unhelpful.contains(&episode.id),
            text: opening.map(|passage| text::headline(&passage.text, TEXT_CHARACTERS)),
            episode,
        })
    };
    episodes.into_iter().take(review.limit.unwrap_or(usize::MAX)).map(reviewed).collect()
}

/// Those of `episodes` with a passage that `filter` admits, each with the time of the last one, the latest first.
pub fn admitted(store: &Store, scope: &Scope, episodes: Vec<Episode>, filter: &Filter) -> Result<Vec<(Episode, Time)>> {
    let times: HashMap<_, _> = store.rows_admitted(&store.groups(scope)?, filter)?.into_iter().collect();
    let mut found: Vec<_> =
        episodes.into_iter().filter_map(|episode| times.get(&episode.row).map(|time| (episode, *time))).collect();
    found.sort_by_key(|(episode, time)| Reverse((*time, episode.row)));
    Ok(found)
}
