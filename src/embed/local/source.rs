//! Reads what a model's folder says of it, as Hugging Face lays that out.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::packed::{self, Shape, Splitting};
use super::vocabulary::MOST_PIECES;
use crate::base::input;

pub const WEIGHTS: &str = "model.safetensors";

pub const CONFIG: &str = "config.json";

/// A model needs one of them, and the first is preferred.
pub const VOCABULARIES: [&str; 2] = ["vocab.txt", "tokenizer.json"];

pub const OPTIONAL: [&str; 4] = [
    "tokenizer_config.json",
    "1_Pooling/config.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
];

/// A model with more positions is still given no more than this.
const MOST_TOKENS: usize = 512;

#[derive(Deserialize)]
pub struct Architecture {
    model_type: String,
    hidden_size: usize,
    intermediate_size: usize,
    num_attention_heads: usize,
    num_hidden_layers: usize,
    max_position_embeddings: usize,
    layer_norm_eps: f32,
}

impl Architecture {
    pub fn read(folder: &Path) -> Result<Self> {
        let bytes = fs::read(folder.join(CONFIG)).context("cannot read config.json")?;
        let config: Value = input::parse_json(&bytes).context("its config.json is not JSON")?;
        let is_absolute = config["position_embedding_type"].as_str().is_none_or(|kind| kind == "absolute");
        ensure!(
            ["bert", "mpnet"].iter().any(|kind| config["model_type"] == *kind)
                && config["hidden_act"] == "gelu"
                && is_absolute,
            "it is of type {}, and only BERT and MPNet models run in pbg: serve others through [embedder] url",
            config["model_type"]
        );
        let sizes: Self = serde_json::from_value(config).context("its config.json lacks a size")?;
        let is_sane = |size: &usize| (1..1 << 16).contains(size);
        ensure!(
            [sizes.hidden_size, sizes.intermediate_size, sizes.num_hidden_layers].iter().all(is_sane)
                && sizes.hidden_size.is_multiple_of(sizes.num_attention_heads)
                && sizes.max_position_embeddings >= 8,
            "its config.json gives impossible sizes"
        );
        Ok(sizes)
    }
}

/// MPNet numbers its positions from here.
pub fn first_position(is_mpnet: bool) -> usize {
    if is_mpnet { 2 } else { 0 }
}

/// A model's shape, and its pieces with their scores.
pub fn describe(folder: &Path, origin: String) -> Result<(Shape, Vec<(String, f32)>)> {
    let sizes = Architecture::read(folder)?;
    let [tokenizer, pooling, sentences, prompts] = OPTIONAL.map(|name| input::settings_in(&folder.join(name)));
    let (splitting, pieces) = pieces(folder, tokenizer["do_lower_case"] != false)?;
    ensure!(pieces.len() <= MOST_PIECES, "its vocabulary has more than {MOST_PIECES} pieces");
    let relative = sizes.model_type == "mpnet";
    let marks = match splitting {
        Splitting::Unigram => ["<s>", "</s>", "<unk>"],
        Splitting::WordPiece { .. } if relative => ["<s>", "</s>", "[UNK]"],
        Splitting::WordPiece { .. } => ["[CLS]", "[SEP]", "[UNK]"],
    };
    let [start, end, unknown] = marks.map(|mark| {
        let id = pieces.iter().position(|(piece, _)| piece == mark);
        id.map(|id| id as u32).with_context(|| format!("its vocabulary lacks {mark}"))
    });
    let trained_on = sentences["max_seq_length"].as_u64().map_or(MOST_TOKENS, |tokens| tokens as usize);
    let shape = Shape {
        origin,
        checksum: packed::checksum(&[]),
        width: sizes.hidden_size,
        inner_width: sizes.intermediate_size,
        heads: sizes.num_attention_heads,
        layers: sizes.num_hidden_layers,
        most_tokens: trained_on.clamp(8, MOST_TOKENS).min(sizes.max_position_embeddings - first_position(relative)),
        pieces: pieces.len(),
        epsilon: sizes.layer_norm_eps,
        relative,
        first_token_pools: pooling["pooling_mode_cls_token"] == true,
        splitting,
        marks: [start?, end?, unknown?],
        prefixes: prefixes(folder, &prompts["prompts"]),
    };
    Ok((shape, pieces))
}

/// The E5 models need theirs too, but say so only in their model cards.
fn prefixes(folder: &Path, prompts: &Value) -> [String; 2] {
    let name = folder.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let usual = if name.split(['-', '_']).any(|part| part == "e5") { ["query: ", "passage: "] } else { ["", ""] };
    let stated = |names: &[&str]| names.iter().find_map(|name| prompts[name].as_str().filter(|text| !text.is_empty()));
    [stated(&["query"]).unwrap_or(usual[0]).into(), stated(&["passage", "document"]).unwrap_or(usual[1]).into()]
}

fn pieces(folder: &Path, lower_case: bool) -> Result<(Splitting, Vec<(String, f32)>)> {
    let [list, described] = VOCABULARIES.map(|name| folder.join(name));
    if list.exists() {
        let list = input::read_text(&list)?.context("its vocab.txt is not text")?;
        return Ok((Splitting::WordPiece { lower_case }, list.lines().map(|piece| (piece.into(), 0.0)).collect()));
    }
    let bytes = fs::read(described).context("it has neither a vocab.txt nor a tokenizer.json")?;
    let mut tokenizer: Value = input::parse_json(&bytes).context("its tokenizer.json is not JSON")?;
    let listed = tokenizer["model"]["vocab"].take();
    match tokenizer["model"]["type"].as_str() {
        Some("Unigram") => Ok((Splitting::Unigram, serde_json::from_value(listed)?)),
        Some("WordPiece") => {
            let mut ids = Vec::from_iter(serde_json::from_value::<std::collections::HashMap<String, usize>>(listed)?);
            ids.sort_by_key(|(_, id)| *id);
            ensure!(ids.iter().enumerate().all(|(at, (_, id))| at == *id), "its vocabulary has gaps");
            let lower_case = tokenizer["normalizer"]["lowercase"] != false;
            Ok((Splitting::WordPiece { lower_case }, ids.into_iter().map(|(piece, _)| (piece, 0.0)).collect()))
        }
        _ => bail!("only WordPiece and Unigram tokenizers run in pbg: serve it through [embedder] url"),
    }
}
