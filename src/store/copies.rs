//! The file as a whole: copying it, checking it, replacing it, and rescuing rows from a damaged one.

use std::fs::{self, File, OpenOptions};
use std::io::{Read, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rusqlite::backup::{Backup, StepResult};
use rusqlite::types::Value;
use rusqlite::{Connection, params_from_iter};

use super::connection::Store;
use crate::base::files;
use crate::model::EpisodeRow;

const SCRUB_PATIENCE: Duration = Duration::from_secs(30);
/// The tables that are rebuilt from the others.
const DERIVED: [&str; 6] = ["blocks", "groups", "branches", "refrains", "vectors", "unembedded"];

impl Store {
    /// Writes a consistent, compact copy while others go on writing. It appears whole or not at all.
    pub fn copy_to(&self, path: &Path) -> Result<()> {
        let copy = || -> Result<()> {
            files::create_private_dir(files::folder_of(path))?;
            let draft = tempfile::NamedTempFile::new_in(files::folder_of(path))?.into_temp_path();
            self.run("VACUUM INTO ?", [draft.to_str().context("the path is not valid Unicode")?])?;
            OpenOptions::new().write(true).open(&draft)?.sync_all()?;
            Ok(draft.persist(path)?)
        };
        copy().with_context(|| format!("cannot write {}", path.display()))
    }

    /// What SQLite's own check finds wrong with the file.
    pub fn damage(&self) -> Result<Vec<String>> {
        let findings: Vec<String> = self.all("PRAGMA integrity_check(5)", [], |row| row.get(0))?;
        Ok(findings.into_iter().filter(|finding| finding != "ok").collect())
    }

    /// Takes over a copy's content in one transaction, which other processes see like any other.
    /// `last_look` runs once writers are locked out, so it sees every write that is about to be replaced.
    pub fn replace_with<T>(&mut self, copy: &Path, last_look: impl FnOnce() -> Result<T>) -> Result<T> {
        const HELD: &str = "another process holds the store, which is unchanged: try again";
        let copy = Self::open_copy(copy)?;
        let replacing = Backup::new(&copy.db, &mut self.db)?;
        ensure!(replacing.step(0)? == StepResult::More, HELD);
        let seen = last_look()?;
        ensure!(replacing.step(-1)? == StepResult::Done, HELD);
        Ok(seen)
    }

    /// Rewrites the file and empties its log, so that nothing deleted is left in either.
    pub fn scrub(&self) -> Result<()> {
        self.db.execute_batch("VACUUM")?;
        // SQLite waits for readers, but gives up at once while another process is emptying the log itself.
        let began = Instant::now();
        while self.value::<bool>("PRAGMA wal_checkpoint(TRUNCATE)", [])? {
            ensure!(
                began.elapsed() < SCRUB_PATIENCE,
                "another process is still reading the old content: end it, then run this again"
            );
            std::thread::sleep(Duration::from_millis(10));
        }
        Ok(())
    }

    /// Fills this empty store, whose file is `own`, with each row that `wreck` still yields.
    /// `wreck` must be a scratch copy, since it may be patched.
    pub fn salvage(&self, wreck: &Path, own: &Path) -> Result<()> {
        let Some(wreck) = open_wreck(wreck, own)? else { return Ok(()) };
        let is_untyped = wreck.prepare("SELECT * FROM settings").is_ok();
        if is_untyped {
            self.db
                .execute_batch("CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID")?;
        }
        let tables = "SELECT name, wr FROM pragma_table_list WHERE schema = 'main' AND name NOT LIKE 'sqlite%'";
        let tables: Vec<(String, bool)> = self.all(tables, [], |row| Ok((row.get(0)?, row.get(1)?)))?;
        self.db.execute_batch("PRAGMA foreign_keys = OFF")?;
        self.transaction(|| {
            for (table, without_rowid) in tables.iter().filter(|(table, _)| !DERIVED.contains(&table.as_str())) {
                self.rescue(&wreck, table, *without_rowid)?;
            }
            if is_untyped {
                self.db.execute_batch(include_str!("migrations/003-settings.sql"))?;
            }
            self.db.execute_batch(
                "DELETE FROM episodes WHERE NOT EXISTS (SELECT 1 FROM passages WHERE key BETWEEN row << 20 AND (row << 20) + 0xfffff);
                 DELETE FROM passages WHERE key >> 20 NOT IN (SELECT row FROM episodes);
                 UPDATE supports SET episode = NULL WHERE episode NOT IN (SELECT row FROM episodes);
                 DELETE FROM supports WHERE memory NOT IN (SELECT row FROM episodes);
                 DELETE FROM bodies WHERE episode NOT IN (SELECT row FROM episodes);
                 DELETE FROM deliveries WHERE episode NOT IN (SELECT row FROM episodes);
                 DELETE FROM extracted WHERE episode NOT IN (SELECT row FROM episodes);
                 DELETE FROM fixes WHERE episode NOT IN (SELECT row FROM episodes);
                 DELETE FROM excerpted_handoffs WHERE episode NOT IN (SELECT row FROM episodes);
                 DELETE FROM mentions WHERE memory NOT IN (SELECT row FROM episodes) OR entity NOT IN (SELECT id FROM entities);
                 DELETE FROM aliases WHERE entity NOT IN (SELECT id FROM entities);
                 DELETE FROM facts WHERE memory NOT IN (SELECT row FROM episodes)
                     OR source NOT IN (SELECT id FROM entities) OR target NOT IN (SELECT id FROM entities);
                 -- What was lost can then be read again from its source.
                 DELETE FROM conversations WHERE session NOT IN (SELECT session FROM episodes WHERE role = 'conversation');
                 DELETE FROM records WHERE session NOT IN (SELECT session FROM conversations);
                 DELETE FROM cursors;
                 UPDATE upkeep SET vector_space = NULL",
            )?;
            if is_untyped { self.settle_types(EpisodeRow::UNSTORED) } else { Ok(()) }
        })?;
        Ok(self.db.execute_batch("PRAGMA foreign_keys = ON")?)
    }

    /// A scan ends at a damaged page. It is then taken up at ever longer strides, and from where it
    /// gets through again, the rows that the stride passed over are read backwards.
    fn rescue(&self, wreck: &Connection, table: &str, without_rowid: bool) -> Result<()> {
        let sql = "SELECT name FROM pragma_table_info(?) WHERE pk > 0 ORDER BY pk";
        let key: Vec<String> =
            if without_rowid { self.all(sql, [table], |row| row.get(0))? } else { vec!["rowid".into()] };
        let scan = |condition: String, direction: &str| {
            let order = key.iter().map(|column| format!("{column} {direction}")).collect::<Vec<_>>().join(", ");
            self.copy_rows(
                wreck,
                table,
                &format!("SELECT {}, * FROM {table} NOT INDEXED WHERE {condition} ORDER BY {order}", key[0]),
            )
        };
        let (mut reached, mut finished) = scan("true".into(), "ASC")?;
        let mut stride = 1_i64;
        while !finished && !without_rowid && stride < 1 << 61 {
            let (last, from) = (reached.unwrap_or(0), reached.unwrap_or(0).saturating_add(stride));
            let (further, at_end) = scan(format!("rowid > {from}"), "ASC")?;
            if further.is_some() || at_end {
                scan(format!("rowid > {last} AND rowid <= {from}"), "DESC")?;
            }
            (reached, finished, stride) = (further.or(reached), at_end, if further.is_some() { 1 } else { stride * 2 });
        }
        if !finished && without_rowid {
            scan("true".into(), "DESC")?;
        }
        Ok(())
    }

    /// Returns the first column of the last row, if it is a number, and whether the query ran to its end.
    fn copy_rows(&self, wreck: &Connection, table: &str, query: &str) -> Result<(Option<i64>, bool)> {
        let Ok(mut statement) = wreck.prepare(query) else { return Ok((None, true)) };
        let columns = statement.column_count();
        // A store of an earlier format lacks the last columns.
        let names: Vec<String> =
            self.all("SELECT name FROM pragma_table_info(?) LIMIT ?", rusqlite::params![table, columns - 1], |row| {
                row.get(0)
            })?;
        let insert = format!(
            "INSERT OR IGNORE INTO {table} ({}) VALUES ({})",
            names.join(", "),
            vec!["?"; columns - 1].join(", ")
        );
        let (mut rows, mut last) = (statement.raw_query(), None);
        loop {
            let row = match rows.next() {
                Ok(Some(row)) => row,
                end => return Ok((last, end.is_ok())),
            };
            last = last.max(row.get(0).ok());
            if let Ok(values) = (1..columns).map(|column| row.get::<_, Value>(column)).collect::<Result<Vec<_>, _>>() {
                // A row of the wrong shape is part of the damage.
                let _ = self.run(&insert, params_from_iter(values));
            }
        }
    }
}

/// Where the file's start is destroyed, that of an empty store is laid over it: first the header
/// alone, then the whole page that leads to the tables.
fn open_wreck(wreck: &Path, empty: &Path) -> Result<Option<Connection>> {
    let mut page = vec![0; 8192];
    File::open(empty)?.read_exact(&mut page)?;
    // A page count of zero makes SQLite go by the file's size.
    page[28..32].fill(0);
    fs::set_permissions(wreck, fs::metadata(empty)?.permissions())?;
    for patch in [0, 100, page.len()] {
        OpenOptions::new().write(true).open(wreck)?.write_all(&page[..patch])?;
        let db = Connection::open(wreck)?;
        db.busy_timeout(Duration::ZERO)?;
        // This setting also has SQLite read a file that is shorter than its header says.
        if db.execute_batch("PRAGMA writable_schema = ON").is_ok() && db.prepare("SELECT * FROM passages").is_ok() {
            return Ok(Some(db));
        }
    }
    Ok(None)
}
