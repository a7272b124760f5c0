//! `model`.

use anyhow::{Context, Result};
use serde_json::json;

use super::console::Console;
use super::context;
use crate::config::background;
use crate::embed::choice::Embedding;
use crate::embed::install;

#[derive(clap::Subcommand)]
pub enum Model {
    /// Fetch the embedding model from Hugging Face: 91 MB for the default one
    Install,
    /// Print the vector that the model gives a text
    Embed { text: String },
}

impl Model {
    pub fn run(self, console: &Console) -> Result<()> {
        let config = context::config()?;
        if let Self::Embed { text } = self {
            let vector = Embedding::ready(&config)
                .context("there is no embedding model: run `pbg model install`")?
                .vector_of(&text)?;
            return console.tell(&json!({"vector": vector}), json!(vector).to_string());
        }
        let (name, size) = install::install(&config, console)?;
        if config.home.database().exists() {
            background::start(&config, &config.environment.working_dir)?;
        }
        console.tell(
            &json!({"model": name, "size": size}),
            format!("{name} is ready. Memories are embedded in the background; `pbg sync` does it now."),
        )
    }
}
