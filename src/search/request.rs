//! What a search is asked for.

use super::query::Query;
use crate::base::time::Time;
use crate::config;
use crate::model::{Channel, EpisodeRow, Filter, Scope};

pub type Rows = std::rc::Rc<foldhash::HashSet<EpisodeRow>>;

pub struct Search<'a> {
    pub query: &'a Query,
    pub scope: &'a Scope,
    pub limit: usize,
    pub as_of: Option<Time>,
    pub filter: Option<&'a Filter>,
    /// Empty means all.
    pub channels: &'a [Channel],
    /// The rows of episodes to leave out.
    pub without: &'a [EpisodeRow],
    pub use_keywords: bool,
    /// Finds only notes and facts, whether they still hold or not.
    pub statements_only: bool,
    /// What [`Self::allowed`] gave for a like search, which spares many searches in a row from listing it again.
    pub among: Option<&'a Rows>,
    pub half_life: f64,
}

impl<'a> Search<'a> {
    pub fn new(query: &'a Query, scope: &'a Scope, limit: usize, settings: &config::Settings) -> Self {
        let half_life = settings.memory.half_life_days;
        Self {
            query,
            scope,
            limit,
            as_of: None,
            filter: None,
            channels: &[],
            without: &[],
            use_keywords: true,
            statements_only: false,
            among: None,
            half_life,
        }
    }
}
