//! An OpenAI-compatible embedding server, such as Ollama.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::json;

use super::embedder;
use crate::base::http;
use crate::lang::{redact, refusal};

#[derive(Clone)]
pub struct Server {
    url: String,
    model: String,
    key: Option<String>,
}

#[derive(Deserialize)]
struct Reply {
    data: Vec<Item>,
}

#[derive(Deserialize)]
struct Item {
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

impl Server {
    pub fn new(base_url: &str, model: &str, key: Option<&str>) -> Self {
        let base = base_url.trim().trim_end_matches('/').trim_end_matches("/embeddings");
        Self { url: format!("{base}/embeddings"), model: model.to_owned(), key: key.map(str::to_owned) }
    }

    pub fn name(&self) -> String {
        format!("{} at {}", self.model, redact::clean(&self.url))
    }
}

impl embedder::Embedder for Server {
    fn is_remote(&self) -> bool {
        true
    }

    fn vectors(&self, texts: &[String], _: embedder::Purpose) -> Result<Vec<Vec<f32>>> {
        let ask = || -> Result<Vec<Vec<f32>>> {
            let mut request = http::agent(&self.url, Duration::from_secs(120)).post(&self.url);
            if let Some(key) = &self.key {
                request = request.header("Authorization", format!("Bearer {key}"));
            }
            let mut response = request.send_json(json!({"model": self.model, "input": texts}))?;
            let body = http::body(&mut response)?;
            ensure!(response.status().is_success(), "{}", refusal::refusal(response.status(), &body));
            let mut items = serde_json::from_slice::<Reply>(&body)?.data;
            items.sort_by_key(|item| item.index);
            let sized = |item: &Item| !item.embedding.is_empty() && item.embedding.len() == items[0].embedding.len();
            ensure!(
                items.len() == texts.len() && items.iter().all(sized),
                "it did not return one vector for each text"
            );
            Ok(items.into_iter().map(|item| item.embedding).collect())
        };
        ask().with_context(|| format!("the embedding server failed ({}); check [embedder] in config.toml", self.name()))
    }
}
