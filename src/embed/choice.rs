//! Which embedder the settings choose, and where its files are.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::embedder::{Embedder, PASSAGE_TOKENS};
use super::{bert, server};
use crate::config::Config;

pub const DEFAULT_MODEL: &str = "sentence-transformers/all-MiniLM-L6-v2";

/// A model's full name and its folder. `given` is a folder, `owner/name`, or a bare name.
pub fn locate(config: &Config, given: &str) -> (String, PathBuf) {
    let path = config.environment.expand(given);
    if given.starts_with(['.', '~']) || Path::new(given).is_absolute() {
        return (path.to_string_lossy().into_owned(), path);
    }
    // Xenova publishes the same weights converted to ONNX.
    let bare = given.strip_prefix("Xenova/").filter(|name| name.contains("MiniLM")).unwrap_or(given);
    let name = if bare.contains('/') { bare.to_owned() } else { format!("sentence-transformers/{bare}") };
    let models = config.environment.path("PB_GRAPHITI_MODELS").unwrap_or_else(|| config.home.root().join("models"));
    let folder = models.join(name.replace(['/', '\\'], "--"));
    (name, folder)
}

/// Where vectors come from.
#[derive(Clone)]
pub enum Embedding {
    Local { name: String, folder: PathBuf },
    Server(server::Server),
}

impl Embedding {
    /// The configured embedder, installed or not. `None` is `off`.
    pub fn chosen(config: &Config) -> Option<Self> {
        let settings = &config.settings.embedder;
        let name = settings.model.as_deref().filter(|name| !name.trim().is_empty()).unwrap_or(DEFAULT_MODEL);
        match settings.url.as_deref().filter(|url| !url.trim().is_empty()) {
            _ if name == "off" => None,
            Some(url) => {
                Some(Self::Server(server::Server::new(url, name, config.environment.get(&settings.api_key_env))))
            }
            None => {
                let (name, folder) = locate(config, name);
                Some(Self::Local { name, folder })
            }
        }
    }

    /// The configured embedder, if it can be used now.
    pub fn ready(config: &Config) -> Option<Self> {
        Self::chosen(config)
            .filter(|embedder| !matches!(embedder, Self::Local { folder, .. } if !folder.join(bert::WEIGHTS).exists()))
    }

    /// Vectors made under different names cannot be compared.
    pub fn name(&self) -> String {
        match self {
            Self::Local { name, .. } => name.clone(),
            Self::Server(server) => server.name(),
        }
    }

    pub fn load(&self) -> Result<Box<dyn Embedder>> {
        Ok(match self {
            Self::Local { folder, .. } => Box::new(bert::Model::load(folder).with_context(|| {
                format!("cannot use the embedding model in {}: run `pbg model install`", folder.display())
            })?),
            Self::Server(server) => Box::new(server.clone()),
        })
    }

    /// The vector of one text, of length 1.
    pub fn vector_of(&self, text: &str) -> Result<Vec<f32>> {
        Ok(self.load()?.embed(&[text.to_owned()], PASSAGE_TOKENS)?.swap_remove(0))
    }
}
