//! Scheduled runs.

use crate::config::Config;

pub fn is_installed(config: &Config) -> bool {
    config.home.state("scheduled").exists()
}
