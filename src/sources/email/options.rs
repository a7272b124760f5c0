//! The options of `ingest email`.

use std::path::PathBuf;

use crate::base::time::Time;
use crate::sources::list::List;

#[derive(clap::Args, Clone)]
pub struct Options {
    /// An mbox, a Maildir, .eml files or a folder of them [default: the IMAP account]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// [default: IMAP_HOST, the plugin option, or host under [imap]]
    #[arg(long, value_name = "HOST", conflicts_with = "paths")]
    pub imap_host: Option<String>,
    /// [default: IMAP_USER, the plugin option, or user under [imap]]
    #[arg(long, value_name = "USER")]
    pub imap_user: Option<String>,
    /// TLS from the start, or STARTTLS if the server expects it [default: 993]
    #[arg(long, value_name = "PORT")]
    pub imap_port: Option<u16>,
    /// The name of the variable that holds the password [default: IMAP_PASSWORD]
    #[arg(long, value_name = "NAME")]
    pub password_env: Option<String>,
    /// A command that prints the password, or a fresh token for --xoauth2
    #[arg(long, value_name = "COMMAND")]
    pub password_command: Option<String>,
    /// That variable holds an OAuth access token
    #[arg(long)]
    pub xoauth2: bool,
    /// A PEM file of further certificates to trust
    #[arg(long, value_name = "FILE")]
    pub ca_file: Option<PathBuf>,
    /// [default: INBOX]
    #[arg(long)]
    pub folder: Option<String>,
    /// Only messages from or to these addresses or @domains
    #[arg(long, alias = "address", value_name = "LIST")]
    pub addresses: Option<List>,
    /// Refuse to run without --addresses or --include-keywords
    #[arg(long)]
    pub require_relevance: bool,
    /// Only mail from this day on. IMAP needs it, outside backlog mode
    #[arg(long, value_name = "DATE")]
    pub since: Option<Time>,
    /// Write at most this many threads, the newest first; 0 is no cap
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub max_threads: usize,
    /// Read the window of days before where the last such run stopped
    #[arg(long)]
    pub backlog_mode: bool,
    #[arg(long, value_name = "N", default_value_t = 30, value_parser = clap::value_parser!(u32).range(1..=36500))]
    pub backlog_window_days: u32,
    /// Only threads that hold one of these
    #[arg(long, value_name = "LIST")]
    pub include_keywords: Option<List>,
    /// No threads that hold one of these
    #[arg(long, value_name = "LIST")]
    pub exclude_keywords: Option<List>,
    /// Leave out messages with fewer words of their own [default: 10, and 1 for a reply]
    #[arg(long, value_name = "N")]
    pub min_words: Option<usize>,
    /// Leave out threads with fewer messages
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub min_thread_messages: usize,
    /// Let extraction make entities of files, classes and modules
    #[arg(long)]
    pub include_code_entities: bool,
    /// No messages whose sender holds one of these
    #[arg(long, value_name = "LIST")]
    pub exclude_from: Option<List>,
    /// No messages whose subject holds one of these
    #[arg(long, value_name = "LIST")]
    pub exclude_subjects: Option<List>,
    /// Keep bounces, auto-replies and no-reply mail
    #[arg(long)]
    pub no_default_noise_filter: bool,
    /// A file of `from PATTERN` and `subject PATTERN` lines
    #[arg(long, value_name = "FILE")]
    pub exclude_list_file: Option<PathBuf>,
    /// Days of mail to list in one request
    #[arg(long, value_name = "N", default_value_t = 30, value_parser = clap::value_parser!(u32).range(1..=36500))]
    pub batch_days: u32,
    /// IMAP connections to use at once
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=32))]
    pub parallel_workers: u8,
    /// The folder for a dry run's suggestions.
    #[arg(skip)]
    pub suggestions_in: PathBuf,
}
