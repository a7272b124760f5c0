//! The SQLite file that holds the memory. All SQL lives in this module.

mod anchors;
pub mod backups;
mod blocks;
mod checkouts;
mod claims;
mod commits;
mod connection;
mod conversations;
mod copies;
mod cursors;
mod deliveries;
mod episodes;
mod events;
mod exclusions;
mod failures;
mod folders;
mod graph;
mod handles;
mod injections;
mod jobs;
mod kinds;
mod looks;
mod lookup;
mod merges;
mod open;
mod paired;
mod passages;
mod pending;
mod projects;
mod rules;
mod servers;
mod snapshots;
mod supports;
mod tombstones;
mod transactions;
mod turns;
mod upgrade;
mod upkeep;
mod vectors;
mod veil;

use rusqlite::ToSql;
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};

pub use commits::{Divergence, Viewpoint};
pub use connection::Store;
pub use conversations::{Conversation, Pause};
pub use deliveries::{Delivery, DeliveryState, Removal};
pub use episodes::{Count, Selection};
pub use events::Event;
pub use exclusions::Exclusions;
pub use failures::Failure;
pub use injections::Injection;
pub use jobs::{Job, Spent};
pub use looks::Looks;
pub use merges::MergeVerdict;
pub use open::{explain, is_damage};
pub use paired::{Subject, Travelling};
pub use pending::Totals;
pub use servers::FailingServer;

use crate::base::time::{Moment, Time};
use crate::model::{
    Agent, Category, Channel, Drift, EpisodeRow, Group, Kind, LookOutcome, Part, PassageKey, Role, State, Trust,
};

macro_rules! stored_as_text {
    ($($type:ty),+) => {$(
        impl ToSql for $type {
            fn to_sql(&self, parameter: Assign) -> rusqlite::Result<()> {
                self.as_str().to_sql(parameter)
            }
        }

        impl FromSql for $type {
            fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
                value.as_str()?.parse().map_err(|error: anyhow::Error| FromSqlError::Other(error.into()))
            }
        }
    )+};
}

stored_as_text!(
    Category,
    Drift,
    Part,
    Group,
    Channel,
    Kind,
    Role,
    State,
    Trust,
    DeliveryState,
    Agent,
    LookOutcome,
    Travelling
);

macro_rules! stored_as_number {
    ($($type:ty),+) => {$(
        impl ToSql for $type {
            fn to_sql(&self, parameter: Assign) -> rusqlite::Result<()> {
                self.0.to_sql(parameter)
            }
        }

        impl FromSql for $type {
            fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
                value.as_i64().map(Self)
            }
        }
    )+};
}
stored_as_number!(Time, Moment, EpisodeRow, PassageKey);
