//! Reads memories from a file, working out its format from its content.

use std::fs::File;
use std::io::{self, BufRead, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::arguments::AddMemory;
use super::envelope::{self, Keys};
use super::foreign::{self, Statement};
use super::record::{Record, Restoring};
use super::{graphml, notes};
use crate::base::usage::{BadInput, require};
use crate::base::{files, input};
use crate::memory::Written;
use crate::memory::ingest::{Ingest, count_unchanged};
use crate::memory::remove::{erase, traces};
use crate::model::{Draft, Erasure, Role, Scope, Trust};

/// An exported episode may hold its text twice: as passages and as a body.
const MAX_LINE_BYTES: usize = 160 << 20;

const BATCH_ITEMS: usize = 5000;

const BATCH_BYTES: usize = 6 << 20;

/// What is stored in batches of its own. A plain draft goes straight to the [`Ingest`].
enum Item {
    Statement(Box<Statement>),
    Record(Record),
}

struct Reader<'a, 'b> {
    ingest: &'a mut Ingest<'b>,
    batch: Vec<Item>,
    bytes: usize,
    restoring: Restoring,
    erasures: Vec<Erasure>,
    /// An export has begun, and its last line has not come yet.
    open: bool,
    /// It is an export of a release that told kinds by their wording.
    is_untyped: bool,
}

/// `path` is a file, a folder of Markdown notes, or `-` for standard input.
pub fn read(ingest: &mut Ingest, path: &Path, keys: &Keys, one_group: bool) -> Result<()> {
    let source: Box<dyn Read> = if path == Path::new("-") {
        Box::new(io::stdin())
    } else if path.is_dir() || files::has_extension(path, "md") {
        return notes::read(ingest, &files::existing(Some(&path.to_owned()))?, one_group);
    } else {
        Box::new(
            File::open(path)
                .map_err(|error| BadInput(format!("cannot read {}: {error}. Check the path", path.display())))?,
        )
    };
    let (start, source) = envelope::peek(envelope::unwrap(source, keys)?, 16)?;
    require!(!start.starts_with(b"SQLite format"), "{} is a backup: `pbg restore` takes those", path.display());
    let mut reader = Reader {
        ingest,
        batch: Vec::new(),
        bytes: 0,
        restoring: Restoring::default(),
        erasures: Vec::new(),
        open: false,
        is_untyped: false,
    };
    let last_row = reader.ingest.writer.store.last_row()?;
    reader.ingest.progress.begin("Importing", None);
    let outcome = reader.read(input::decoding(source)).with_context(|| format!("cannot read {}", path.display()));
    reader.flush()?;
    if reader.is_untyped {
        reader.ingest.in_store(|writer| writer.store.settle_types(last_row))?;
    }
    if reader.open && outcome.is_ok() {
        reader.ingest.fail("the export", &anyhow!("it is cut short: import the whole file to add the rest"));
    }
    // An import only adds, so it never erases what is here.
    let erasures = erase::harmless(reader.ingest.writer.store, &reader.erasures)?;
    if erasures.len() < reader.erasures.len() {
        let notice = "Text that was erased where this export was made is still stored here: `pbg erase` removes it.";
        reader.ingest.report.notices.push(notice.into());
    }
    if !reader.restoring.forgotten.is_empty() {
        let ids = reader.restoring.forgotten.join(" ");
        let notice =
            format!("What was forgotten where this export was made is still here: `pbg forget {ids}` removes it.");
        reader.ingest.report.notices.push(notice);
    }
    if !reader.ingest.report.dry_run {
        let (home, store) = (&reader.ingest.workspace.config.home, reader.ingest.writer.store);
        erase::again(store, &erasures)?;
        store.save_exclusions(home)?;
        traces::clear(home, store, traces::BRIEFLY)?;
    }
    outcome
}

/// The parser's own message can quote the input, which may be a secret.
fn parse(bytes: &[u8]) -> Result<Value> {
    input::check_value_count(bytes)?;
    let decoded = std::str::from_utf8(bytes).err().and_then(|_| input::decode(bytes));
    input::parse_json(decoded.as_ref().map_or(bytes, String::as_bytes)).map_err(|error| match error.to_string() {
        message if message.contains("recursion limit") => anyhow!("it nests deeper than the limit of 128"),
        _ => anyhow!("it is not JSON, from column {}", error.column()),
    })
}

impl Reader<'_, '_> {
    fn read(&mut self, mut source: impl BufRead) -> Result<()> {
        let mut first = Vec::new();
        let mut skipped = 0;
        while let Some(line) = input::read_line(&mut source, &mut first, MAX_LINE_BYTES)? {
            if line.too_long || !first.trim_ascii().is_empty() {
                if line.too_long {
                    self.refuse_length(skipped + 1);
                    first = vec![b'\n'];
                }
                break;
            }
            skipped += 1;
        }
        let opening = first.trim_ascii_start().first().copied();
        let unfinished = serde_json::from_slice::<serde::de::IgnoredAny>(&first).is_err_and(|error| error.is_eof());
        if opening == Some(b'<') || (unfinished && opening.is_some()) {
            source.by_ref().take(2 * input::MAX_TEXT_BYTES).read_to_end(&mut first)?;
            let whole = source.fill_buf()?.is_empty();
            ensure!(
                whole || first.trim_ascii_start().starts_with(b"{\""),
                "one document may hold up to 64 MiB: give it as JSON Lines"
            );
            if opening == Some(b'<') {
                return self.read_graphml(&first);
            }
            // If it is not one document laid out over lines, its first line is merely broken.
            if let Ok(document) = parse(&first) {
                return self.take("the file", Ok(document), first.len());
            }
            let is_laid_out = first
                .trim_ascii_start()
                .split(|byte| *byte == b'\n')
                .next()
                .is_some_and(|line| line.trim_ascii().len() == 1);
            if let Some(error) = input::parse_json::<serde::de::IgnoredAny>(&first)
                .err()
                .filter(|_| is_laid_out || opening == Some(b'['))
            {
                bail!(
                    "it is not JSON, from line {}, column {}: mend that, and import it again",
                    error.line() + skipped,
                    error.column()
                );
            }
        }
        self.read_lines(io::Cursor::new(first).chain(source), skipped)
    }

    fn read_graphml(&mut self, xml: &[u8]) -> Result<()> {
        for (id, statement) in graphml::read(&input::decode(xml).unwrap_or_default(), &self.ingest.group)? {
            match self.ingest.writer.store.episode(&Scope::All, id.as_deref().unwrap_or(""))? {
                Some(known) => count_unchanged(self.ingest, known),
                None => self.push(Item::Statement(statement.into()))?,
            }
        }
        Ok(())
    }

    fn read_lines(&mut self, mut source: impl BufRead, mut number: usize) -> Result<()> {
        let mut bytes = Vec::new();
        while let Some(line) = input::read_line(&mut source, &mut bytes, MAX_LINE_BYTES)? {
            number += 1;
            if line.too_long {
                self.refuse_length(number);
            } else if !bytes.trim_ascii().is_empty() {
                self.take(&format!("line {number}"), parse(bytes.trim_ascii_end()), bytes.len())?;
            }
        }
        Ok(())
    }

    fn refuse_length(&mut self, number: usize) {
        self.ingest
            .fail(&format!("line {number}"), &anyhow!("it is longer than the limit of {} MiB", MAX_LINE_BYTES >> 20));
    }

    /// Takes one item or a list of them. One that is bad costs only itself.
    fn take(&mut self, place: &str, value: Result<Value>, bytes: usize) -> Result<()> {
        self.bytes += bytes;
        let items = match value {
            Ok(Value::Array(values)) => return self.take_each(&format!("{place}, item"), values),
            Ok(mut graph) if graph["data"]["entities"].is_array() => {
                return self.take(place, Ok(graph["data"].take()), 0);
            }
            Ok(mut graph) if graph["entities"].is_array() || graph["relations"].is_array() => {
                for (list, item) in [("entities", "entity"), ("relations", "relation")] {
                    let Value::Array(values) = graph[list].take() else { continue };
                    self.take_each(&format!("{place}, {item}"), values)?;
                }
                return Ok(());
            }
            Ok(value) if value.get("episode_body").is_some() => match self.draft(value) {
                Ok(draft) => self.ingest.add(draft).map(|()| Ok(Vec::new()))?,
                Err(error) => Err(error),
            },
            value => value.and_then(|value| self.items(value)),
        };
        self.ingest.progress.advance(1);
        match items {
            Ok(items) => items.into_iter().try_for_each(|item| self.push(item)),
            Err(error) => {
                self.ingest.fail(place, &error);
                Ok(())
            }
        }
    }

    fn take_each(&mut self, place: &str, values: Vec<Value>) -> Result<()> {
        values
            .into_iter()
            .zip(1..)
            .try_for_each(|(value, number)| self.take(&format!("{place} {number}"), Ok(value), 0))
    }

    fn draft(&mut self, value: Value) -> Result<Draft> {
        let mut draft = AddMemory::deserialize(value)?.draft(&self.ingest.group)?;
        if draft.group.is_pins() && draft.trust == Trust::External {
            self.ingest.dropped("pins of mail, chat or tickets, which went to the project instead", 1);
            draft.group = self.ingest.workspace.project.clone();
        }
        Ok(draft)
    }

    fn items(&self, value: Value) -> Result<Vec<Item>> {
        let (group, has) = (&self.ingest.group, |field: &str| value.get(field).is_some());
        Ok(if has("record") {
            let record = Record::deserialize(value)?;
            record.check().map(|()| vec![Item::Record(record)])?
        } else if has("observations") || has("entityType") || value["type"] == "entity" {
            foreign::observations(&value, group)?.into_iter().map(|one| Item::Statement(one.into())).collect()
        } else if has("relationType") || has("relation_type") || has("from") {
            vec![Item::Statement(foreign::relation(&value, group)?.into())]
        } else {
            bail!("it has no episode_body, and is no entity, relation or line of an export")
        })
    }

    fn push(&mut self, item: Item) -> Result<()> {
        // An export also says which groups a project reads, and what is erased in all of them.
        if matches!(item, Item::Record(_)) {
            self.ingest.workspace.refuse_if_confined()?;
        }
        match item {
            Item::Record(Record::Erasure(erasure)) => self.erasures.push(erasure),
            Item::Record(Record::Header { format, ends }) => (self.open, self.is_untyped) = (ends, format < 2),
            Item::Record(Record::End) => self.open = false,
            item => self.batch.push(item),
        }
        if self.batch.len() >= BATCH_ITEMS || self.bytes >= BATCH_BYTES { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        let (batch, workspace, restoring) =
            (std::mem::take(&mut self.batch), self.ingest.workspace, &mut self.restoring);
        self.bytes = 0;
        let written = self.ingest.in_store(|writer| {
            let store = |item| match item {
                Item::Record(record) => record.restore(workspace, writer, restoring),
                Item::Statement(mut statement) => {
                    statement.draft.destination = workspace.config.destination(&statement.draft.group);
                    statement.store(writer).map(Some)
                }
            };
            batch.into_iter().map(store).collect::<Result<Vec<_>>>()
        })?;
        let is_listed =
            |written: &Written| !matches!(written, Written::Stored(_, episode) if episode.role == Role::Fact);
        written.into_iter().flatten().filter(is_listed).for_each(|written| self.ingest.count(written));
        Ok(())
    }
}
