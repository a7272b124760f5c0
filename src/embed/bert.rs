//! Runs a BERT sentence encoder on the `rten` kernels, straight from its mapped weights file.
//! There is no graph to load and nothing to copy, which is what lets a new process answer in time.

use std::fs::{self, File};
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use memmap2::Mmap;
use rayon::prelude::*;
use rten_gemm::{BiasVector, GemmExecutor, GemmInputA, GemmInputB, GemmOptions};
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_tensor::Matrix;
use rten_tensor::prelude::*;
use rten_vecmath::{Gelu, Softmax, Sum, SumSquareSub};
use safetensors::tensor::Metadata;
use safetensors::{Dtype, SafeTensors};
use serde::Deserialize;
use serde_json::Value;

use super::embedder;
use super::wordpiece::WordPiece;

pub const WEIGHTS: &str = "model.safetensors";

#[derive(Deserialize)]
pub struct Shape {
    hidden_size: usize,
    num_attention_heads: usize,
    num_hidden_layers: usize,
    max_position_embeddings: usize,
    layer_norm_eps: f32,
}

impl Shape {
    pub fn read(config: &[u8]) -> Result<Self> {
        let config: Value = serde_json::from_slice(config).context("its config.json is not JSON")?;
        ensure!(
            config["model_type"] == "bert" && config["hidden_act"] == "gelu",
            "it is of type {}, and only BERT models run in pbg: serve others through [embedder] url",
            config["model_type"]
        );
        let shape: Self = serde_json::from_value(config)?;
        let whole_heads = shape.hidden_size > 0 && shape.hidden_size.is_multiple_of(shape.num_attention_heads);
        ensure!(whole_heads && shape.max_position_embeddings >= 8, "its config.json gives impossible sizes");
        Ok(shape)
    }
}

pub struct Model {
    shape: Shape,
    tokenizer: WordPiece,
    /// The sentence is its first token's vector, instead of the mean of all.
    first_token_pools: bool,
    file: Mmap,
    data_start: usize,
    tensors: Metadata,
}

impl Model {
    pub fn load(folder: &Path) -> Result<Self> {
        let read = |name: &str| fs::read(folder.join(name)).with_context(|| format!("cannot read {name}"));
        let optional = |name: &str| {
            read(name).ok().and_then(|bytes| serde_json::from_slice::<Value>(&bytes).ok()).unwrap_or_default()
        };
        let shape = Shape::read(&read("config.json")?)?;
        let lower_case = optional("tokenizer_config.json")["do_lower_case"] != false;
        let tokenizer = WordPiece::new(&String::from_utf8(read("vocab.txt")?)?, lower_case)?;
        #[allow(unsafe_code)]
        // SAFETY: an installed model is only ever replaced by a rename, never written in place.
        let file = unsafe { Mmap::map(&File::open(folder.join(WEIGHTS))?)? };
        let (header, tensors) = SafeTensors::read_metadata(&file).context("its weights are damaged")?;
        let first_token_pools = optional("1_Pooling/config.json")["pooling_mode_cls_token"] == true;
        Ok(Self { shape, tokenizer, first_token_pools, file, data_start: 8 + header, tensors })
    }

    fn encode(&self, tokens: &[u32]) -> Result<Vec<f32>> {
        let width = self.shape.hidden_size;
        let row = |table: &str, number: usize| {
            let table = self.tensor(&format!("embeddings.{table}_embeddings.weight"))?;
            table.get(number * width..(number + 1) * width).context("its vocabulary does not fit its weights")
        };
        let mut state = Vec::with_capacity(tokens.len() * width);
        for (position, token) in tokens.iter().enumerate() {
            let (word, place, kind) =
                (row("word", *token as usize)?, row("position", position)?, row("token_type", 0)?);
            state.extend((0..width).map(|at| word[at] + place[at] + kind[at]));
        }
        self.normalise("embeddings.LayerNorm", &mut state, None)?;
        for layer in 0..self.shape.num_hidden_layers {
            let part = |name: &str| format!("encoder.layer.{layer}.{name}");
            let project = |name: &str| self.dense(&part(name), &state, tokens.len());
            let (queries, keys) = (project("attention.self.query")?, project("attention.self.key")?);
            let attended = self.attend(&queries, &keys, &project("attention.self.value")?)?;
            let change = self.dense(&part("attention.output.dense"), &attended, tokens.len())?;
            self.normalise(&part("attention.output.LayerNorm"), &mut state, Some(&change))?;
            let mut wide = self.dense(&part("intermediate.dense"), &state, tokens.len())?;
            Gelu {}.map_mut(&mut wide);
            let change = self.dense(&part("output.dense"), &wide, tokens.len())?;
            self.normalise(&part("output.LayerNorm"), &mut state, Some(&change))?;
        }
        // Only the direction is used, so a sum does for the mean.
        let pooled = if self.first_token_pools { 1 } else { tokens.len() };
        Ok((0..width).map(|at| (0..pooled).map(|token| state[token * width + at]).sum()).collect())
    }

    fn attend(&self, queries: &[f32], keys: &[f32], values: &[f32]) -> Result<Vec<f32>> {
        let width = self.shape.hidden_size;
        ensure!(
            [keys.len(), values.len()] == [queries.len(); 2] && queries.len().is_multiple_of(width),
            "its layers do not fit its config.json"
        );
        let (tokens, size) = (queries.len() / width, width / self.shape.num_attention_heads);
        let attend_one = |head: usize| -> Result<Vec<f32>> {
            let slice = |all| Matrix::from_data([tokens, width], all).slice((.., head * size..(head + 1) * size));
            let scale = GemmOptions { alpha: (size as f32).powf(-0.5), ..GemmOptions::default() };
            let mut weights = multiply(slice(queries), slice(keys).transposed(), scale)?;
            for row in weights.chunks_mut(tokens) {
                Softmax::new_mut(row).dispatch();
            }
            multiply(Matrix::from_data([tokens, tokens], &weights[..]), slice(values), GemmOptions::default())
        };
        let heads: Vec<_> =
            (0..self.shape.num_attention_heads).into_par_iter().map(attend_one).collect::<Result<_>>()?;
        Ok((0..tokens)
            .flat_map(|token| heads.iter().flat_map(move |head| &head[token * size..][..size]))
            .copied()
            .collect())
    }

    fn dense(&self, name: &str, input: &[f32], tokens: usize) -> Result<Vec<f32>> {
        let (weight, bias) = (self.tensor(&format!("{name}.weight"))?, self.tensor(&format!("{name}.bias"))?);
        let inputs = input.len() / tokens;
        let weight = Matrix::try_from_data([bias.len(), inputs], weight)
            .with_context(|| format!("{name} has the wrong size"))?;
        // The right-hand matrix gets repacked, so the weights, which are far larger, go on the left.
        let options = GemmOptions { bias: Some(BiasVector::Column(bias)), ..GemmOptions::default() };
        let product = multiply(weight, Matrix::from_data([tokens, inputs], input).transposed(), options)?;
        Ok(Matrix::from_data([bias.len(), tokens], &product[..]).transposed().to_vec())
    }

    /// Adds `change` to the state and normalises each token's vector.
    fn normalise(&self, name: &str, state: &mut [f32], change: Option<&[f32]>) -> Result<()> {
        let (scale, shift) = (self.tensor(&format!("{name}.weight"))?, self.tensor(&format!("{name}.bias"))?);
        state.iter_mut().zip(change.unwrap_or(&[])).for_each(|(value, change)| *value += change);
        for token in state.chunks_mut(self.shape.hidden_size) {
            let mean = Sum::new(token).dispatch() / token.len() as f32;
            let variance = SumSquareSub::new(token, mean).dispatch() / token.len() as f32;
            let spread = (variance + self.shape.layer_norm_eps).sqrt().recip();
            for ((value, scale), shift) in token.iter_mut().zip(scale).zip(shift) {
                *value = (*value - mean) * spread * scale + shift;
            }
        }
        Ok(())
    }

    fn tensor(&self, name: &str) -> Result<&[f32]> {
        let info = self.tensors.info(name).or_else(|| self.tensors.info(&format!("bert.{name}")));
        let info = info.with_context(|| format!("its weights lack {name}"))?;
        ensure!(info.dtype == Dtype::F32, "its weights are not 32-bit floats");
        let bytes = &self.file[self.data_start + info.data_offsets.0..self.data_start + info.data_offsets.1];
        bytemuck::try_cast_slice(bytes)
            .map_err(|_| anyhow!("its weights are not aligned: save them with a current safetensors"))
    }
}

impl embedder::Embedder for Model {
    fn vectors(&self, texts: &[String], max_tokens: usize) -> Result<Vec<Vec<f32>>> {
        let limit = max_tokens.min(self.shape.max_position_embeddings);
        texts.par_iter().map(|text| self.encode(&self.tokenizer.encode(text, limit))).collect()
    }

    fn is_remote(&self) -> bool {
        false
    }

    fn knows_language_of(&self, text: &str) -> bool {
        self.tokenizer.knows_language_of(text)
    }
}

fn multiply(a: Matrix, b: Matrix, options: GemmOptions<f32, f32, f32>) -> Result<Vec<f32>> {
    let mut product = vec![0.0; a.size(0) * b.size(1)];
    let done = GemmExecutor::<f32, f32, f32>::new().gemm(
        &mut product,
        GemmInputA::Unpacked(a),
        GemmInputB::Unpacked(b),
        options,
    );
    done.map(|()| product).map_err(|error| anyhow!("its layers do not fit together: {error:?}"))
}
