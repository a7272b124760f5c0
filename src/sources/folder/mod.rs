//! A folder of Markdown, reStructuredText and plain text.

mod sections;
mod slots;

use std::path::{Path, PathBuf};

use anyhow::Result;
use globset::{GlobBuilder, GlobSet};

use super::list::List;
use crate::base::time::Time;
use crate::base::usage::{BadInput, require};
use crate::base::{files, input, text};
use crate::memory::ingest::Ingest;
use crate::memory::project::lasting_name;
use crate::model::{Channel, Content, Draft};
use crate::repository::checkout::Checkout;

const NEVER_ENTERED: [&str; 3] = [".git", "node_modules", "vendor"];

#[derive(clap::Args)]
pub struct Options {
    /// The folder, or one file
    #[arg(value_name = "PATH", required_unless_present = "path", conflicts_with = "path")]
    given: Option<PathBuf>,
    /// The same as PATH
    #[arg(long, value_name = "PATH")]
    path: Option<PathBuf>,
    /// Globs for the names of the files to read, in any case
    #[arg(long, value_name = "LIST", default_value = "*.md,*.markdown,*.txt,*.rst")]
    include: List,
    /// A longer section becomes several episodes
    #[arg(long, value_name = "N", default_value_t = 1500, value_parser = clap::value_parser!(u32).range(1..))]
    target_words: u32,
    /// Put before each citation
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    source_prefix: String,
    /// The date of every episode [default: when its file was changed]
    #[arg(long, value_name = "DATE")]
    reference_time: Option<Time>,
    /// Keep extraction from making entities of files, classes and modules
    #[arg(long)]
    suppress_code_entities: bool,
}

pub fn read(ingest: &mut Ingest, options: &Options) -> Result<()> {
    ingest.code_entities = !options.suppress_code_entities;
    let root = files::existing(options.given.as_ref().or(options.path.as_ref()))?;
    let globs = options
        .include
        .0
        .iter()
        .map(|glob| GlobBuilder::new(glob).case_insensitive(true).build())
        .collect::<Result<Vec<_>, _>>();
    let globs = globs.and_then(GlobSet::new).map_err(|error| BadInput(format!("--include has a bad glob: {error}")))?;
    require!(!globs.is_empty(), "--include names no glob");
    let included = |path: &Path| path == root || globs.is_match(path.file_name().unwrap_or_default());
    let mut walk = ignore::WalkBuilder::new(&root);
    // Ignore files count as far up as the checkout's top, and without a checkout only within the folder.
    let in_checkout = Checkout::around(&root).is_some();
    walk.require_git(in_checkout)
        .parents(in_checkout)
        .add_custom_ignore_filename(".pbgignore")
        .sort_by_file_path(Ord::cmp);
    walk.filter_entry(|entry| entry.depth() == 0 || !NEVER_ENTERED.iter().any(|name| entry.file_name() == *name));
    let (mut paths, mut unreadable, mut walked_fully) = (Vec::new(), Vec::new(), true);
    for entry in walk.build() {
        match entry.map(ignore::DirEntry::into_path) {
            // A link may point at any file of the user's, so it is followed only within the folder.
            Ok(path)
                if included(&path)
                    && path.is_symlink()
                    && !path.canonicalize().is_ok_and(|real| real.starts_with(&root)) =>
            {
                ingest.skip("links that lead out of the folder");
            }
            Ok(path) if included(&path) && path.is_file() => paths.push(path),
            Ok(_) => {}
            Err(error) => {
                walked_fully = false;
                ingest.fail("a folder", &error.into());
            }
        }
    }
    let (base, home) = (if root.is_dir() { &root } else { files::folder_of(&root) }, identity(ingest, &root)?);
    ingest.progress.begin("Reading documents", Some(paths.len() as u64));
    if paths.is_empty() {
        ingest.report.notices.push("No file matches --include, apart from hidden and ignored ones.".into());
    }
    for path in &paths {
        match input::read_text(path) {
            Ok(None) => ingest.skip("binary files"),
            Ok(Some(text)) => {
                let relative = path.strip_prefix(base).unwrap_or(path).to_string_lossy().replace('\\', "/");
                let file =
                    if root.is_dir() { format!("{}/{relative}", home.trim_end_matches('/')) } else { home.clone() };
                add_file(ingest, options, path, &text, [&home, &file, &relative])?;
            }
            Err(error) => {
                ingest.fail(&path.to_string_lossy(), &error);
                unreadable.push(path);
            }
        }
        ingest.progress.advance(1);
    }
    // A narrower --include, or a file that could not be read, is no reason to forget anything.
    ingest.remove_missing(Channel::FolderDoc, &home, |episode, in_collection| {
        let path = Path::new(episode.source.split_once("file://").map_or("", |(_, path)| path));
        // A run on a part of this folder, or on one around it, may have stored it.
        let was_read = || paths.binary_search_by(|read| read.as_path().cmp(path)).is_ok();
        let gone = if in_collection {
            included(path) || !path.exists()
        } else {
            path.starts_with(&root) && (was_read() || !path.exists())
        };
        gone && walked_fully && !unreadable.iter().any(|file| *file == path)
    })
}

/// A name for a path that stays the same when its checkout moves, is renamed or is mounted in a container.
pub fn identity(ingest: &Ingest, path: &Path) -> Result<String> {
    let Some(top) = path.ancestors().find(|top| top.join(".git").exists()) else {
        return Ok(path.to_string_lossy().replace('\\', "/"));
    };
    let project = lasting_name(ingest.writer.store, top)?;
    Ok(format!("{project}:/{}", path.strip_prefix(top)?.to_string_lossy().replace('\\', "/")))
}

fn add_file(
    ingest: &mut Ingest,
    options: &Options,
    path: &Path,
    text: &str,
    [collection, file, relative]: [&str; 3],
) -> Result<()> {
    // A private span or a key may run across sections, so it goes before the text is cut.
    let text = ingest.writer.clean(text);
    let source = format!("{}file://{}", options.source_prefix, path.display());
    let time = options.reference_time.or(files::modified(path)).unwrap_or_else(Time::now);
    let mut parts = Vec::new();
    for section in sections::of(path, &text) {
        let title =
            section.title.unwrap_or_else(|| path.file_stem().unwrap_or_default().to_string_lossy().into_owned());
        parts.extend(
            sections::parts(section.text, options.target_words as usize).into_iter().map(|part| (title.clone(), part)),
        );
    }
    if parts.is_empty() {
        ingest.skip("empty files");
    }
    for (index, (key, (title, part))) in slots::keys(ingest, file, &parts)?.into_iter().zip(parts).enumerate() {
        let name = text::cut(&format!("{relative}#{index} — {title}"), 120).to_owned();
        let content = Content::Body(part.to_owned());
        let draft = Draft::document(&ingest.group, Channel::FolderDoc, key, name, source.clone(), content);
        ingest.add(Draft { time, collection: Some(collection.to_owned()), ..draft })?;
    }
    Ok(())
}
