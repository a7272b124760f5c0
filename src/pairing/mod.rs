//! Keeps one person's stores in step through a folder or a git remote.
//!
//! Machines send states, never orders. Each part of a thing that travels, such as a memory's text or its pin, has a
//! stamp, and the higher stamp wins. So files may come in any order, twice, or late. The ledger has the stamp and the hash
//! of each part. If taking a file in leaves a part other than its hash says, as when an erasure thins it, that is a change
//! like any other, and is sent on. Once nobody has anything left to send, all stores are the same.
//!
//! ```text
//! store ─ view ─ ledger ─ send ─ file ─ target ─ file ─ receive ─ merge ─ store
//! ```

mod exchange;
mod file;
mod git;
mod ledger;
mod lineages;
mod merge;
mod names;
mod receive;
mod record;
mod send;
mod setup;
mod sources;
mod state;
mod target;
mod turns;
mod view;

pub use exchange::{exchange, is_due};
pub use setup::{drop_history, pair, unpair};
pub use state::{Pairing, Summary, summary};
