//! Reads new transcripts on a second core, while the first stores those before them.

use std::path::PathBuf;
use std::sync::mpsc::{Receiver, sync_channel};

use anyhow::Result;

use crate::memory::write::writer::Checked;
use crate::transcript::condense::condense;
use crate::transcript::{self, Reading};

/// How many readings may wait. About so many make a batch.
const WAITING: usize = 160;

pub struct Ahead {
    pub reading: Result<Option<Reading>>,
    /// Looking for secrets and for terms takes longer than reading, so that is done here too.
    pub checked: Checked,
}

/// Gives the readings in the order of the paths. The thread ends with the receiver.
pub fn read(paths: Vec<PathBuf>, sidechains: bool) -> Receiver<Ahead> {
    let (sender, receiver) = sync_channel(WAITING);
    std::thread::spawn(move || {
        paths.iter().try_for_each(|path| {
            let (reading, mut checked) = (transcript::read(path, None, None, sidechains), Checked::default());
            for turn in reading.iter().flatten().flat_map(|reading| condense(&reading.records)) {
                checked.check(turn);
            }
            sender.send(Ahead { reading, checked }).ok()
        })
    });
    receiver
}
