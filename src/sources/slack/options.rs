//! The options of `ingest slack`, and the conversations that they choose among.

use std::path::PathBuf;

use crate::base::time::Time;
use crate::sources::list::List;

pub(super) const DIRECT: &str = "direct messages (--include-dms)";

#[derive(clap::Args)]
pub struct Options {
    /// The export, as a zip or a folder
    #[arg(value_name = "EXPORT", required_unless_present = "export", conflicts_with = "export")]
    pub given: Option<PathBuf>,
    /// The same as EXPORT
    #[arg(long, value_name = "EXPORT")]
    pub export: Option<PathBuf>,
    /// Only these channels
    #[arg(long, value_name = "LIST")]
    pub channels: Option<List>,
    /// Only days from this one on
    #[arg(long, value_name = "DATE")]
    pub since: Option<Time>,
    /// The first part of the workspace's address, which turns on links
    #[arg(long, value_name = "SLUG")]
    pub workspace_slug: Option<String>,
    /// Leave out shorter messages
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub min_words: usize,
    /// Only messages from these ids or display names
    #[arg(long, value_name = "LIST")]
    pub include_users: Option<List>,
    /// No messages from these ids or display names
    #[arg(long, value_name = "LIST")]
    pub exclude_users: Option<List>,
    /// Only days that hold one of these
    #[arg(long, value_name = "LIST")]
    pub include_keywords: Option<List>,
    /// No days that hold one of these
    #[arg(long, value_name = "LIST")]
    pub exclude_keywords: Option<List>,
    /// Leave out days on which fewer messages remain
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub min_day_messages: usize,
    /// Also read private channels
    #[arg(long)]
    pub include_private: bool,
    /// Also read direct messages and group chats
    #[arg(long)]
    pub include_dms: bool,
    /// Let extraction make entities of files, classes and modules
    #[arg(long)]
    pub include_code_entities: bool,
}

pub(super) fn bare(list: &Option<List>) -> List {
    list.as_ref().map(List::bare).unwrap_or_default()
}

pub struct Conversation {
    pub id: Option<String>,
    pub name: String,
    /// Why it is not read, if it is not.
    pub withheld: Option<&'static str>,
}
