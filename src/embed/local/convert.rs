//! Packs a model's weights, in the order in which the encoder takes them.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use safetensors::{Dtype, SafeTensors};

use super::dense::Dense;
use super::packed::{Packer, Shape, to_bytes};
use super::source;
use super::vocabulary::Vocabulary;

/// MPNet sorts the distances in each direction into this many buckets. Half of them hold one distance each.
const BUCKETS: usize = 16;

/// `weights` is the content of the folder's weights file.
pub fn convert(folder: &Path, weights: &[u8], origin: String) -> Result<Vec<u8>> {
    let (shape, pieces) = source::describe(folder, origin)?;
    let tensors = Tensors(SafeTensors::deserialize(weights).context("its weights are damaged")?);
    let mut packer = Packer::new(&shape)?;
    Vocabulary::pack(&mut packer, &pieces);
    tensors.pack_embeddings(&mut packer, &shape)?;
    (0..shape.layers).try_for_each(|layer| tensors.pack_layer(&mut packer, &shape, layer))?;
    packer.finish(shape)
}

struct Tensors<'a>(SafeTensors<'a>);

impl<'a> Tensors<'a> {
    /// At least `count` rows of this width, as bytes.
    fn rows(&self, name: &str, count: usize, width: usize) -> Result<std::slice::Chunks<'a, u8>> {
        let found = ["", "bert.", "mpnet."].iter().find_map(|model| self.0.tensor(&format!("{model}{name}")).ok());
        let tensor = found.with_context(|| format!("its weights lack {name}"))?;
        ensure!(tensor.dtype() == Dtype::F32, "its weights are not 32-bit floats");
        let bytes = tensor.data().get(..4 * count * width).filter(|_| tensor.shape().last() == Some(&width));
        Ok(bytes.with_context(|| format!("{name} does not fit its config.json and vocabulary"))?.chunks(4 * width))
    }

    fn floats(&self, name: &str, count: usize, width: usize) -> Result<Vec<f32>> {
        Ok(self.rows(name, count, width)?.flat_map(bytemuck::pod_collect_to_vec::<u8, f32>).collect())
    }

    fn weights_and_biases(&self, name: &str, rows: usize, width: usize, biases: usize) -> Result<[Vec<f32>; 2]> {
        Ok([self.floats(&format!("{name}.weight"), rows, width)?, self.floats(&format!("{name}.bias"), 1, biases)?])
    }

    fn pack_norm(&self, packer: &mut Packer, name: &str, width: usize) -> Result<()> {
        packer.put(&self.weights_and_biases(&format!("{name}.LayerNorm"), 1, width, width)?.concat());
        Ok(())
    }

    fn pack_embeddings(&self, packer: &mut Packer, shape: &Shape) -> Result<()> {
        let Shape { width, most_tokens, heads, .. } = *shape;
        let (mut words, mut steps) = (Vec::new(), Vec::new());
        for row in self.rows("embeddings.word_embeddings.weight", shape.pieces, width)? {
            let row = bytemuck::pod_collect_to_vec(row);
            let (bytes, step) = to_bytes(&row);
            words.extend(bytes);
            steps.push(step);
        }
        packer.put(&words);
        packer.put(&steps);
        let first = source::first_position(shape.relative);
        let mut places = self.floats("embeddings.position_embeddings.weight", first + most_tokens, width)?;
        let mut distances = Vec::new();
        if shape.relative {
            let biases = self.floats("encoder.relative_attention_bias.weight", 2 * BUCKETS, heads)?;
            let buckets = (1..most_tokens)
                .rev()
                .map(bucket)
                .chain([0])
                .chain((1..most_tokens).map(|ahead| BUCKETS + bucket(ahead)));
            (0..heads).for_each(|head| distances.extend(buckets.clone().map(|bucket| biases[bucket * heads + head])));
        } else {
            let kind = self.floats("embeddings.token_type_embeddings.weight", 1, width)?;
            places.iter_mut().zip(kind.iter().cycle()).for_each(|(place, kind)| *place += kind);
        }
        packer.put(&places[first * width..]);
        packer.put(&distances);
        self.pack_norm(packer, "embeddings", width)
    }

    fn pack_layer(&self, packer: &mut Packer, shape: &Shape, layer: usize) -> Result<()> {
        let Shape { width, inner_width, .. } = *shape;
        let part = |name: &str| format!("encoder.layer.{layer}.{name}");
        let dense = |name: &str, inputs, outputs| self.weights_and_biases(&part(name), outputs, inputs, outputs);
        let ([queries, keys, values, attended], norm) = if shape.relative {
            (["attn.q", "attn.k", "attn.v", "attn.o"], "attention")
        } else {
            (["self.query", "self.key", "self.value", "output.dense"], "attention.output")
        };
        let square = |name: &str| dense(&format!("attention.{name}"), width, width);
        let (mut queries, keys, values) = (square(queries)?, square(keys)?, square(values)?);
        let scale = ((width / shape.heads) as f32).sqrt().recip();
        queries.iter_mut().flatten().for_each(|value| *value *= scale);
        let projection = [0, 1].map(|nth| [&queries[nth][..], &keys[nth], &values[nth]].concat());
        let pack = |packer: &mut Packer, [weights, biases]: [Vec<f32>; 2]| Dense::pack(packer, &weights, &biases);
        pack(packer, projection);
        pack(packer, square(attended)?);
        self.pack_norm(packer, &part(norm), width)?;
        pack(packer, dense("intermediate.dense", width, inner_width)?);
        pack(packer, dense("output.dense", inner_width, width)?);
        self.pack_norm(packer, &part("output"), width)
    }
}

/// From 8 tokens on, a bucket is half a doubling of the distance.
fn bucket(distance: usize) -> usize {
    if distance < BUCKETS / 2 { distance } else { ((distance * distance).ilog2() as usize + 2).min(BUCKETS - 1) }
}
