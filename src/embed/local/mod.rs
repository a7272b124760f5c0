//! Runs a sentence encoder in this process, in 8-bit integers.
//!
//! A model is packed once into the layout that the kernels read. After that there is nothing to load or copy,
//! which is what lets a new process answer in time.

mod attention;
mod convert;
mod dense;
mod encoder;
mod files;
mod kernel;
mod packed;
pub mod source;
mod unigram;
mod vocabulary;
mod wordpiece;

use std::thread::available_parallelism;

use anyhow::{Result, ensure};
use memmap2::Mmap;
use rayon::ThreadPoolBuilder;
use rayon::prelude::*;

use self::encoder::Encoder;
pub use self::files::Files;
use self::packed::{Shape, Splitting, Unpacker};
use self::vocabulary::Vocabulary;
use self::wordpiece::WordPiece;
use super::embedder::{Embedder, Purpose};

/// Enough tokens to pay for reading the weights, and few enough to stay in a core's cache.
const BATCH_TOKENS: usize = 144;

/// A single text is shared among threads if each gets this many tokens.
const LEAST_SHARE: usize = 5;
const MOST_SHARES: usize = 4;

pub struct Model {
    shape: Shape,
    packed: Mmap,
}

impl Model {
    /// Packs it first if need be.
    pub fn load(files: &Files) -> Result<Self> {
        let origin = files.origin()?;
        let current = files.packed().find_map(|packed| Self::of(packed).ok().filter(|one| one.shape.origin == origin));
        current.map_or_else(|| Self::pack(files), Ok)
    }

    /// The same, but it reads the whole file, and packs it again if it is damaged. That takes too long for a hook.
    pub fn load_checked(files: &Files) -> Result<Self> {
        let model = Self::load(files)?;
        if model.shape.checksum == packed::checksum(&model.packed) {
            return Ok(model);
        }
        // Windows does not replace a file that is mapped.
        drop(model);
        Self::pack(files)
    }

    pub fn pack(files: &Files) -> Result<Self> {
        Self::of(files.pack()?)
    }

    fn of(packed: Mmap) -> Result<Self> {
        let model = Self { shape: Unpacker::new(&packed).shape()?, packed };
        ensure!(model.shape.marks.iter().all(|mark| (*mark as usize) < model.shape.pieces), "its header is damaged");
        model.parts()?;
        Ok(model)
    }

    fn parts(&self) -> Result<(Vocabulary<'_>, Encoder<'_>)> {
        let mut unpacker = Unpacker::new(&self.packed);
        unpacker.shape()?;
        let vocabulary = Vocabulary::unpack(&mut unpacker, self.shape.pieces)?;
        let encoder = Encoder::unpack(&self.shape, &mut unpacker)?;
        unpacker.finish().map(|()| (vocabulary, encoder))
    }

    fn word_piece<'a>(&self, vocabulary: &'a Vocabulary) -> Option<WordPiece<'a>> {
        let Splitting::WordPiece { lower_case } = self.shape.splitting else { return None };
        Some(WordPiece { vocabulary, lower_case, unknown: self.shape.marks[2] })
    }

    /// A text that is too long loses its middle.
    fn tokens(&self, vocabulary: &Vocabulary, text: &str, purpose: Purpose) -> Vec<u32> {
        let Shape { marks: [start, end, unknown], prefixes, most_tokens, .. } = &self.shape;
        let is_prefixed = prefixes.iter().any(|prefix| !prefix.is_empty() && text.starts_with(prefix));
        let text = [if is_prefixed { "" } else { &prefixes[usize::from(purpose == Purpose::Passage)] }, text].concat();
        let pieces = match self.word_piece(vocabulary) {
            Some(tokenizer) => tokenizer.encode(&text),
            None => unigram::encode(vocabulary, *unknown, &text),
        };
        let (mut tokens, limit) = ([&[*start], &pieces[..], &[*end]].concat(), purpose.tokens().min(*most_tokens));
        if tokens.len() > limit {
            tokens.drain(limit - limit / 4..tokens.len() - limit / 4);
        }
        tokens
    }
}

impl Embedder for Model {
    fn vectors(&self, texts: &[String], purpose: Purpose) -> Result<Vec<Vec<f32>>> {
        let (vocabulary, encoder) = self.parts()?;
        if let [text] = texts {
            let tokens = self.tokens(&vocabulary, text, purpose);
            let shares = (tokens.len() / LEAST_SHARE).clamp(1, MOST_SHARES);
            let shares = if shares > 1 { shares.min(available_parallelism().map_or(1, usize::from)) } else { 1 };
            return Ok(match (shares > 1).then(|| ThreadPoolBuilder::new().num_threads(shares).build()) {
                Some(Ok(pool)) => pool.install(|| encoder.encode(&[&tokens], shares)),
                _ => encoder.encode(&[&tokens], 1),
            });
        }
        let tokens: Vec<_> = texts.par_iter().map(|text| self.tokens(&vocabulary, text, purpose)).collect();
        let encode = |batch: Vec<usize>| {
            let vectors = encoder.encode(&batch.iter().map(|at| &tokens[*at][..]).collect::<Vec<_>>(), 1);
            batch.into_iter().zip(vectors)
        };
        let mut vectors: Vec<_> = batches(&tokens).into_iter().par_bridge().flat_map_iter(encode).collect();
        vectors.sort_by_key(|(at, _)| *at);
        Ok(vectors.into_iter().map(|(_, vector)| vector).collect())
    }

    fn is_remote(&self) -> bool {
        false
    }

    fn knows_language_of(&self, text: &str) -> bool {
        let knows = |(vocabulary, _)| self.word_piece(&vocabulary).is_none_or(|pieces| pieces.knows_language_of(text));
        self.parts().is_ok_and(knows)
    }
}

/// The places of the texts in each batch. The longest go first, so that no core is left with one at the end.
fn batches(texts: &[Vec<u32>]) -> Vec<Vec<usize>> {
    let mut order: Vec<_> = (0..texts.len()).collect();
    order.sort_by_key(|at| std::cmp::Reverse(texts[*at].len()));
    let (mut batches, mut tokens) = (Vec::<Vec<_>>::new(), 0);
    for at in order {
        tokens += texts[at].len();
        match batches.last_mut().filter(|_| tokens <= BATCH_TOKENS) {
            Some(batch) => batch.push(at),
            None => {
                tokens = texts[at].len();
                batches.push(vec![at]);
            }
        }
    }
    batches
}

#[cfg(test)]
mod tests;
