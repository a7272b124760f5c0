//! The agents' own memory: their instruction files, such as CLAUDE.md, and Claude Code's auto memory.

pub mod auto;
pub mod folder;
pub mod instructions;
pub mod promote;
pub mod proofread;
