//! Holds a project's memories against its checkout. Only the worker and commands come here, since it starts git.

pub mod branches;
pub mod drift;
pub mod named;
