//! A Graphiti server as a second home for episodes: sending with proof, pulling, and asking.

mod client;
pub mod delivery;
mod listing;
pub mod lookup;
pub mod merge;
mod pull;
mod remote;
pub mod route;
pub mod sse;

pub use client::Client;
pub use remote::{Remote, RemoteKind};
