//! The file that a model is packed into: a line of JSON, then arrays that are used where they lie.

use anyhow::{Context, Result, ensure};
use bytemuck::Pod;
use serde::{Deserialize, Serialize};

/// Arrays begin on a cache line.
const ALIGNMENT: usize = 64;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Splitting {
    WordPiece { lower_case: bool },
    Unigram,
}

/// All that is known of a model but its arrays.
#[derive(Serialize, Deserialize)]
pub struct Shape {
    /// Tells the files that it was packed from.
    pub origin: String,
    /// Of all that follows the header. It has a fixed length, so that it can be filled in afterwards.
    #[serde(default)]
    pub checksum: String,
    pub width: usize,
    pub inner_width: usize,
    pub heads: usize,
    pub layers: usize,
    pub most_tokens: usize,
    pub pieces: usize,
    pub epsilon: f32,
    /// Attention has a bias for each distance between two tokens, as in MPNet.
    pub relative: bool,
    /// The sentence is its first token's vector, instead of the mean of all.
    pub first_token_pools: bool,
    pub splitting: Splitting,
    /// The ids of the tokens for a text's start, its end and what is unknown.
    pub marks: [u32; 3],
    /// What goes before a query, and before a passage.
    pub prefixes: [String; 2],
}

pub struct Packer(pub Vec<u8>);

impl Packer {
    pub fn new(shape: &Shape) -> Result<Self> {
        Ok(Self([serde_json::to_vec(shape)?, vec![b'\n']].concat()))
    }

    /// The file, with the checksum in its header.
    pub fn finish(mut self, shape: Shape) -> Result<Vec<u8>> {
        let header = Self::new(&Shape { checksum: checksum(&self.0), ..shape })?.0;
        self.0[..header.len()].copy_from_slice(&header);
        Ok(self.0)
    }

    pub fn put<T: Pod>(&mut self, array: &[T]) {
        self.0.resize(self.0.len().next_multiple_of(ALIGNMENT), 0);
        self.0.extend_from_slice(bytemuck::cast_slice(array));
    }
}

/// Takes the arrays in the order in which they were put.
pub struct Unpacker<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Unpacker<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, at: 0 }
    }

    pub fn shape(&mut self) -> Result<Shape> {
        self.at = memchr::memchr(b'\n', self.bytes).context("it has no header")? + 1;
        Ok(serde_json::from_slice(&self.bytes[..self.at])?)
    }

    pub fn take<T: Pod>(&mut self, count: usize) -> Result<&'a [T]> {
        let start = self.at.next_multiple_of(ALIGNMENT);
        self.at = start + count * size_of::<T>();
        let array = self.bytes.get(start..self.at).and_then(|bytes| bytemuck::try_cast_slice(bytes).ok());
        array.context("it is cut short")
    }

    pub fn finish(self) -> Result<()> {
        ensure!(self.at == self.bytes.len(), "it is longer than its header says");
        Ok(())
    }
}

/// A row of weights as bytes, and what one step of those is worth.
pub fn to_bytes(row: &[f32]) -> (impl Iterator<Item = i8>, f32) {
    let step = row.iter().fold(1e-20f32, |largest, value| largest.max(value.abs())) / 127.0;
    (row.iter().map(move |value| (value / step + 0.5f32.copysign(*value)) as i8), step)
}

pub fn checksum(packed: &[u8]) -> String {
    let mut sum = flate2::Crc::new();
    sum.update(&packed[memchr::memchr(b'\n', packed).unwrap_or(packed.len())..]);
    format!("{:08x}", sum.sum())
}
