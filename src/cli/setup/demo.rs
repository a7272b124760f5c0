//! `demo`.

use anyhow::Result;
use serde_json::json;

use crate::cli::console::{Console, bold};
use crate::config::Environment;
use crate::install::demo;

pub fn demo(console: &Console) -> Result<()> {
    let steps = demo::run(Environment::of_this_process().find_program("git"))?;
    let ending = "Nothing was kept, and no model was called. `pbg setup` installs the real thing.".to_owned();
    console.report(&json!({"steps": steps}), || {
        steps
            .iter()
            .map(|step| format!("{}\n{}\n", bold(&format!("{}:", step.title)), step.text))
            .chain([ending])
            .collect()
    })
}
