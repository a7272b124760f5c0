//! A model's pieces of words, in a hash table that is used straight from its file.

use anyhow::Result;

use super::packed::{Packer, Unpacker};

/// A slot has a piece's id in these low bits, and the rest of its hash above them.
const ID: u64 = (1 << 20) - 1;

pub const MOST_PIECES: usize = ID as usize;

const EMPTY: u64 = u64::MAX;

pub struct Vocabulary<'a> {
    slots: &'a [u64],
    /// The logarithm of each piece's probability, where the model has those.
    pub scores: &'a [f32],
}

/// FNV-1a, which must never change, since it is stored.
fn hash(parts: [&str; 2]) -> u64 {
    let bytes = parts.iter().flat_map(|part| part.bytes());
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

fn slots_for(pieces: usize) -> usize {
    (2 * pieces).next_power_of_two()
}

/// The slot that has this hash, or else the empty one that would.
fn place(slots: &[u64], hash: u64) -> Option<usize> {
    let tried = (0..slots.len()).map(|step| (hash as usize).wrapping_add(step) & (slots.len() - 1));
    tried.into_iter().find(|at| slots[*at] == EMPTY || slots[*at] & !ID == hash & !ID)
}

impl<'a> Vocabulary<'a> {
    pub fn pack(packer: &mut Packer, pieces: &[(String, f32)]) {
        let mut slots = vec![EMPTY; slots_for(pieces.len())];
        for ((piece, _), id) in pieces.iter().zip(0..) {
            let hash = hash(["", piece]);
            if let Some(at) = place(&slots, hash) {
                slots[at] = hash & !ID | id;
            }
        }
        packer.put(&slots);
        packer.put(&pieces.iter().map(|(_, score)| *score).collect::<Vec<_>>());
    }

    pub fn unpack(unpacker: &mut Unpacker<'a>, pieces: usize) -> Result<Self> {
        Ok(Self { slots: unpacker.take(slots_for(pieces))?, scores: unpacker.take(pieces)? })
    }

    pub fn id(&self, prefix: &str, piece: &str) -> Option<u32> {
        let id = self.slots[place(self.slots, hash([prefix, piece]))?] & ID;
        (id < self.scores.len() as u64).then_some(id as u32)
    }
}

#[cfg(test)]
impl Vocabulary<'static> {
    pub fn of(pieces: &[(&str, f32)]) -> Self {
        let mut packer = Packer(Vec::new());
        Self::pack(&mut packer, &pieces.iter().map(|(piece, score)| (piece.to_string(), *score)).collect::<Vec<_>>());
        let aligned = bytemuck::pod_collect_to_vec::<u8, u64>(&packer.0).leak();
        Self::unpack(&mut Unpacker::new(bytemuck::cast_slice(aligned)), pieces.len()).unwrap()
    }
}
