//! Reads a file of memories.

use std::path::Path;

use anyhow::{Context, Result};

use super::arguments::AddMemory;
use crate::files;
use crate::sources::Ingest;

pub fn read(ingest: &mut Ingest, path: &Path) -> Result<()> {
    let mut source =
        files::decoding(std::fs::File::open(path).with_context(|| format!("cannot read {}", path.display()))?)?;
    let (mut bytes, mut number) = (Vec::new(), 0);
    while files::read_line(&mut source, &mut bytes, 128 << 20)?.is_some() {
        number += 1;
        match files::parse_json::<AddMemory>(&bytes).map_err(Into::into).and_then(|line| line.draft(&ingest.group)) {
            Ok(draft) => ingest.add(draft)?,
            Err(error) => ingest.fail(&format!("line {number}"), &error),
        }
    }
    Ok(())
}
