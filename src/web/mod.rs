//! The HTTP server and the dashboard.

pub mod access;
mod dashboard;
pub mod server;
