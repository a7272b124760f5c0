//! The first tier: the real binary, in a scratch home with an empty environment. It needs only Rust.

mod chat;
mod sandbox;
mod standin;

#[cfg(unix)]
mod accounts;
mod agents;
mod asking;
mod brief;
mod builtin;
mod capture;
mod clients;
mod convergence;
mod erase;
mod exclusions;
mod faults;
mod fence;
mod fixes;
mod graph;
mod guards;
mod guesses;
mod habits;
mod history;
mod hooks;
mod joining;
mod layers;
mod limits;
mod look;
mod mail;
mod manual;
mod mcp;
mod moving;
mod pairing;
mod properties;
mod providers;
mod quiet;
mod ranking;
mod recall;
mod recovery;
mod reference;
mod removing;
#[cfg(unix)]
mod schedule;
mod scopes;
#[cfg(unix)]
mod setup;
mod sharing;
mod sources;
mod staleness;
mod steering;
mod team;
mod transcripts;
mod transfer;
mod upgrade;
mod voices;
