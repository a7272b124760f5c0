//! Fetches an embedding model from Hugging Face. Only `setup` and `model install` come here.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::choice::{DEFAULT_MODEL, Embedding, MULTILINGUAL_MODEL};
use super::embedder::Purpose;
use super::local::Model;
use super::local::source::{Architecture, CONFIG, OPTIONAL, VOCABULARIES, WEIGHTS};
use crate::base::progress::Progress;
use crate::base::{files, http};
use crate::config::Config;

/// The models that pbg is tested with, each with its revision and the SHA-256 of its weights.
pub const PINNED: [[&str; 3]; 4] = [
    [
        DEFAULT_MODEL,
        "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
        "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
    ],
    [
        MULTILINGUAL_MODEL,
        "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
        "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b",
    ],
    [
        "sentence-transformers/all-mpnet-base-v2",
        "e8c3b32edf5434bc2275fc9bab85f82640a19130",
        "78c0197b6159d92658e319bc1d72e4c73a9a03dd03815e70e555c5ef05615658",
    ],
    [
        "intfloat/e5-small-v2",
        "ffb93f3bd4047442299a41ebb6fa998a38507c52",
        "45bfa60070649aae2244fbc9d508537779b93b6f353c17b0f95ceccb1c5116c1",
    ],
];

/// A model's revision and checksum.
fn pin_of(name: &str) -> Option<(&'static str, &'static str)> {
    PINNED.iter().find(|[pinned, ..]| *pinned == name).map(|[_, revision, sum]| (*revision, *sum))
}

const WANTED: &str = "`pbg help model install` lists the tested models; another must be a public BERT or MPNet model with a model.safetensors";

const MAX_WEIGHTS_BYTES: u64 = 4 << 30;

/// Makes sure that the chosen model is there and works. Returns its name and its vectors' size.
pub fn install(config: &Config, progress: &dyn Progress) -> Result<(String, usize)> {
    let embedder = Embedding::chosen(config).context(match config.environment.get("PB_GRAPHITI_EMBEDDER") {
        Some("off") => "the embedder is off: unset PB_GRAPHITI_EMBEDDER, or name a model in it",
        _ => "the embedder is off: `pbg model install all-MiniLM-L6-v2` turns it on",
    })?;
    if let Embedding::Local { name, files } = &embedder {
        let is_intact = |(_, pinned)| files::sha256_of(&files.folder.join(WEIGHTS)).is_ok_and(|sum| sum == pinned);
        let cannot = || format!("cannot install the embedding model {name}");
        if !files.is_downloaded {
            Model::pack(files).with_context(cannot)?;
        } else if !(pin_of(name).is_none_or(is_intact) && Model::pack(files).is_ok()) {
            let hub = config.environment.get("HF_ENDPOINT").unwrap_or("https://huggingface.co").trim_end_matches('/');
            download(hub, name, &files.folder, progress).and_then(|()| Model::pack(files)).with_context(cannot)?;
        }
    }
    Ok((embedder.name(), embedder.vector_of("a test", Purpose::Passage)?.len()))
}

fn download(hub: &str, name: &str, folder: &Path, progress: &dyn Progress) -> Result<()> {
    let plain =
        |part: &str| !part.starts_with('.') && part.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    ensure!(name.split('/').all(plain), "that is not a model's name: give owner/name, or a folder's full path");
    let revision = pin_of(name).map_or("main", |(revision, _)| revision);
    let advice =
        if pin_of(name).is_some() { "try again later, or set HF_ENDPOINT to a mirror that has it" } else { WANTED };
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
    let fetch = |file: &str| -> Result<bool> {
        let mut response = get(file)?;
        match response.status().as_u16() {
            200 => files::publish(&draft.path().join(file), &http::body(&mut response)?).map(|()| true),
            404 => Ok(false),
            status => bail!("the hub answered {status} for {file}: {advice}"),
        }
    };
    ensure!(fetch(CONFIG)?, "the hub has no {CONFIG} for it: {advice}");
    Architecture::read(draft.path())?;
    ensure!(fetch(VOCABULARIES[0])? || fetch(VOCABULARIES[1])?, "the hub has no vocabulary for it: {advice}");
    OPTIONAL.iter().try_for_each(|file| fetch(file).map(drop))?;
    let expected = if let Some((_, sum)) = pin_of(name) {
        sum.to_owned()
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
