//! Which embedder the settings choose, and where its files are.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::embedder::{Embedder, Purpose};
use super::{local, server};
use crate::config::Config;

pub const DEFAULT_MODEL: &str = "sentence-transformers/all-MiniLM-L6-v2";

pub const MULTILINGUAL_MODEL: &str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2";

/// A model's full name and its folder. `given` is a folder, `owner/name`, or a bare name.
pub fn locate(config: &Config, given: &str) -> (String, PathBuf) {
    let path = config.environment.expand(given);
    if given.starts_with(['.', '~']) || Path::new(given).is_absolute() {
        return (path.to_string_lossy().into_owned(), path);
    }
    // Xenova publishes the same weights converted to ONNX.
    let bare = given.strip_prefix("Xenova/").filter(|name| name.contains("MiniLM")).unwrap_or(given);
    let owner = if bare.starts_with("e5-") { "intfloat" } else { "sentence-transformers" };
    let name = if bare.contains('/') { bare.to_owned() } else { format!("{owner}/{bare}") };
    let models = config.environment.path("PB_GRAPHITI_MODELS").unwrap_or_else(|| config.home.root().join("models"));
    let folder = models.join(name.replace(['/', '\\'], "--"));
    (name, folder)
}

/// Where vectors come from.
#[derive(Clone)]
pub enum Embedding {
    Local { name: String, files: local::Files },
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
                let (is_downloaded, spare) = (folder != Path::new(&name), config.home.root().join("models"));
                Some(Self::Local { name, files: local::Files { folder, is_downloaded, spare } })
            }
        }
    }

    /// The configured embedder, if it can be used now.
    pub fn ready(config: &Config) -> Option<Self> {
        Self::chosen(config).filter(|embedder| !matches!(embedder, Self::Local { files, .. } if !files.exist()))
    }

    /// Vectors made under different names cannot be compared.
    pub fn name(&self) -> String {
        match self {
            Self::Local { name, .. } => name.clone(),
            Self::Server(server) => server.name(),
        }
    }

    pub fn load(&self) -> Result<Box<dyn Embedder>> {
        self.load_with(local::Model::load)
    }

    /// For vectors that are to be kept, and for `doctor`. It mends a packed model that is damaged.
    pub fn load_checked(&self) -> Result<Box<dyn Embedder>> {
        self.load_with(local::Model::load_checked)
    }

    fn load_with(&self, load: fn(&local::Files) -> Result<local::Model>) -> Result<Box<dyn Embedder>> {
        Ok(match self {
            Self::Local { files, .. } => Box::new(load(files).with_context(|| {
                format!("cannot use the embedding model in {}: run `pbg model install`", files.folder.display())
            })?),
            Self::Server(server) => Box::new(server.clone()),
        })
    }

    /// The vector of one text, of length 1.
    pub fn vector_of(&self, text: &str, purpose: Purpose) -> Result<Vec<f32>> {
        Ok(self.load()?.embed(&[text.to_owned()], purpose)?.swap_remove(0))
    }
}
