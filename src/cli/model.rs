//! `model`.

use anyhow::{Context, Result};
use serde_json::json;

use super::console::Console;
use super::context;
use crate::base::progress::Progress;
use crate::config::{self};
use crate::embed::choice::{Embedding, locate};
use crate::embed::embedder::Purpose;
use crate::embed::install;
use crate::launch;

#[derive(clap::Subcommand)]
pub enum Model {
    /// Fetch the embedding model from Hugging Face: 91 MB for the default one
    Install {
        /// Change to this model, and save that in the settings. These are tested: all-MiniLM-L6-v2 (the default),
        /// paraphrase-multilingual-MiniLM-L12-v2, e5-small-v2 and all-mpnet-base-v2
        name: Option<String>,
    },
    /// Print the vector that the model gives a text
    Embed {
        /// Any text
        text: String,
        /// Read it as a question, and not as a memory
        #[arg(long)]
        query: bool,
    },
}

impl Model {
    pub fn run(self, console: &Console) -> Result<()> {
        let mut config = context::config()?;
        let wanted = match self {
            Self::Install { name } => name,
            Self::Embed { text, query } => {
                let embedder =
                    Embedding::ready(&config).context("there is no embedding model: run `pbg model install`")?;
                let vector = embedder.vector_of(&text, if query { Purpose::Query } else { Purpose::Passage })?;
                return console.tell(&json!({"vector": vector}), json!(vector).to_string());
            }
        };
        config.settings.embedder.model = wanted.clone().or(config.settings.embedder.model);
        let (name, size) = install::install(&config, console)?;
        if let Some(wanted) = wanted {
            let saved = if config.settings.embedder.url.is_some() { &wanted } else { &name };
            config::set(&config.home.config_file(), "embedder", "model", saved)?;
            if config
                .environment
                .get("PB_GRAPHITI_EMBEDDER")
                .is_some_and(|other| locate(&config, other).0 != locate(&config, &wanted).0)
            {
                console.say("Warning: PB_GRAPHITI_EMBEDDER names another model, and wins over the settings: unset it.");
            }
        }
        if config.home.database().exists() {
            launch::start(&config, &config.environment.working_dir)?;
        }
        console.tell(
            &json!({"model": name, "size": size}),
            format!("{name} is ready. Memories are embedded in the background; `pbg sync` does it now."),
        )
    }
}
