//! Fetches an embedding model from Hugging Face. Only `setup` and `model install` come here.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::bert::{self, WEIGHTS};
use super::choice::{DEFAULT_MODEL, Embedding};
use crate::base::progress::Progress;
use crate::base::{files, http};
use crate::config::Config;

const DEFAULT_MODEL_REVISION: &str = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41";
const DEFAULT_MODEL_SHA256: &str = "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db";

const MAX_WEIGHTS_BYTES: u64 = 4 << 30;

/// Makes sure that the chosen model is there and works. Returns its name and its vectors' size.
pub fn install(config: &Config, progress: &dyn Progress) -> Result<(String, usize)> {
    let embedder =
        Embedding::chosen(config).context("the embedder is off: unset PB_GRAPHITI_EMBEDDER, or name a model in it")?;
    let try_out = || embedder.vector_of("a test").map(|vector| (embedder.name(), vector.len()));
    let Embedding::Local { name, folder } = &embedder else { return try_out() };
    let intact = || {
        name != DEFAULT_MODEL || files::sha256_of(&folder.join(WEIGHTS)).is_ok_and(|sum| sum == DEFAULT_MODEL_SHA256)
    };
    if Path::new(name).is_absolute() {
        return try_out();
    }
    if !(try_out().is_ok() && intact()) {
        let hub = config.environment.get("HF_ENDPOINT").unwrap_or("https://huggingface.co").trim_end_matches('/');
        download(hub, name, folder, progress).with_context(|| format!("cannot install the embedding model {name}"))?;
    }
    try_out()
}

fn download(hub: &str, name: &str, folder: &Path, progress: &dyn Progress) -> Result<()> {
    let plain =
        |part: &str| !part.starts_with('.') && part.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    ensure!(name.split('/').all(plain), "that is not a model's name: give owner/name, or a folder's full path");
    let revision = if name == DEFAULT_MODEL { DEFAULT_MODEL_REVISION } else { "main" };
    let url = |file: &str| format!("{hub}/{name}/resolve/{revision}/{file}");
    let agent = http::agent(hub, Duration::from_secs(3600));
    let get = |file: &str| {
        agent
            .get(url(file))
            .config()
            .max_redirects(5)
            .build()
            .call()
            .context("check the network, then run `pbg model install`")
    };
    files::create_private_dir(files::folder_of(folder))?;
    let draft = tempfile::tempdir_in(files::folder_of(folder))?;
    for (file, required) in
        [("config.json", true), ("vocab.txt", true), ("tokenizer_config.json", false), ("1_Pooling/config.json", false)]
    {
        let mut response = get(file)?;
        match response.status().as_u16() {
            200 => files::publish(&draft.path().join(file), &http::body(&mut response)?)?,
            404 if !required => {}
            status => {
                bail!("the hub answered {status} for {file}: name a public BERT model with a vocab.txt and a {WEIGHTS}")
            }
        }
        if file == "config.json" {
            bert::Shape::read(&fs::read(draft.path().join(file))?)?;
        }
    }
    let expected = if name == DEFAULT_MODEL {
        DEFAULT_MODEL_SHA256.to_owned()
    } else {
        let head = agent.head(url(WEIGHTS)).call()?;
        let tag = ["x-linked-etag", "etag"].iter().find_map(|header| head.headers().get(*header)?.to_str().ok());
        tag.with_context(|| format!("the hub has no checksum for {WEIGHTS}"))?
            .trim_start_matches("W/")
            .trim_matches('"')
            .to_owned()
    };
    let response = get(WEIGHTS)?;
    ensure!(response.status().is_success(), "the hub answered {} for {WEIGHTS}", response.status());
    progress.begin_bytes("Downloading the embedding model", response.body().content_length());
    let mut source = response.into_body().into_reader().take(MAX_WEIGHTS_BYTES);
    let mut weights = File::create(draft.path().join(WEIGHTS))?;
    loop {
        match io::copy(&mut source.by_ref().take(1 << 20), &mut weights)
            .context("the download broke off: run `pbg model install`")?
        {
            0 => break,
            copied => progress.advance(copied),
        }
    }
    progress.end();
    weights.sync_all()?;
    drop(weights);
    let actual = files::sha256_of(&draft.path().join(WEIGHTS))?;
    ensure!(
        actual == expected,
        "the download's checksum is {actual}, not {expected}, so it was thrown away: try again"
    );
    let _ = fs::remove_dir_all(folder);
    // Another process may have installed the same model in the meantime.
    fs::rename(draft.path(), folder)
        .or_else(|error| if folder.join(WEIGHTS).exists() { Ok(()) } else { Err(error.into()) })
}
