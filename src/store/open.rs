//! Opening the file: creating it, migrating it, and refusing what pbg must not touch.

use std::fs::File;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags};

use super::connection::Store;
use super::exclusions::Exclusions;
use crate::base::{files, platform};
use crate::config::{Config, Home};
use crate::model::EpisodeRow;

/// The format's number is the count of these. A released migration is never edited.
const MIGRATIONS: &[&str] = &[
    include_str!("migrations/001-first.sql"),
    include_str!("migrations/002-conversations.sql"),
    concat!(
        include_str!("migrations/003-typed.sql"),
        include_str!("migrations/003-settings.sql"),
        include_str!("migrations/003-rules.sql"),
        include_str!("migrations/003-pairing.sql")
    ),
];

/// The first format in which a memory's kind is stored, and not read from its wording.
const TYPED: usize = 3;

const APPLICATION_ID: i32 = i32::from_be_bytes(*b"pbg1");

const WRITER_PATIENCE: Duration = Duration::from_secs(60);

const POLL: Duration = Duration::from_millis(3);

const HOOK_PATIENCE: Duration = Duration::from_millis(150);

impl Store {
    /// Opens the store, creating or migrating it as needed.
    pub fn open(home: &Home) -> Result<Self> {
        Self::open_with(home, MIGRATIONS).with_context(|| format!("cannot open {}", home.database().display()))
    }

    fn open_with(home: &Home, migrations: &[&str]) -> Result<Self> {
        let path = home.database();
        let mut turn = None;
        if !path.exists() {
            turn = Some(await_turn(home)?);
            files::append_private(&path)?;
        }
        let mut store = Self::connect(&path, WRITER_PATIENCE)?;
        store.be_patient()?;
        store.db.execute_batch("PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 4194304")?;
        if store.format(migrations.len())? < migrations.len() {
            let _turn = turn.map_or_else(|| await_turn(home), Ok)?;
            store.migrate(home, migrations)?;
        }
        store.db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
        // The home may have moved. While another process has the store open, the change waits for a later one.
        let _ = store.choose_journal(platform::is_on_a_network(home.root()));
        store.db.execute_batch("PRAGMA cache_size = -32000")?;
        Ok(store)
    }

    /// SQLite's own waiting looks only every 100 ms, and would miss the gaps in a large ingest.
    fn be_patient(&mut self) -> Result<()> {
        Ok(self.db.busy_handler(Some(|tries: i32| {
            std::thread::sleep(POLL);
            POLL * tries.unsigned_abs() < WRITER_PATIENCE
        }))?)
    }

    /// For a write that is not worth waiting for. It is given up if another process is writing, or if it fails.
    pub(super) fn if_free(&mut self, write: impl FnOnce(&Self) -> Result<()>) -> Result<()> {
        self.db.busy_timeout(HOOK_PATIENCE)?;
        let _ = write(self);
        self.be_patient()
    }

    /// A write-ahead log lets hooks read while the worker writes, but needs memory that no network can share.
    fn choose_journal(&self, is_on_a_network: bool) -> Result<()> {
        if self.has_a_log()? == is_on_a_network {
            self.db.pragma_update(None, "journal_mode", if is_on_a_network { "DELETE" } else { "WAL" })?;
        }
        Ok(())
    }

    fn has_a_log(&self) -> Result<bool> {
        Ok(self.value::<String>("PRAGMA journal_mode", [])? == "wal")
    }

    /// Whether the file has no bytes, although nobody is creating it.
    pub fn is_emptied(home: &Home) -> bool {
        let is_empty = || home.database().metadata().is_ok_and(|file| file.len() == 0);
        is_empty() && {
            let _turn = await_turn(home);
            is_empty()
        }
    }

    /// Opens the store for a hook, which must not wait, sync, create or migrate.
    /// `None` means that there is nothing to read yet.
    pub fn open_quickly(config: &Config) -> Result<Option<Self>> {
        let path = config.home.database();
        if !path.exists() {
            return Ok(None);
        }
        let open = || -> Result<Option<Self>> {
            let store = Self::connect(&path, config.stretched(HOOK_PATIENCE))?;
            if store.format(MIGRATIONS.len())? < MIGRATIONS.len() {
                return Ok(None);
            }
            store
                .db
                .execute_batch("PRAGMA synchronous = OFF; PRAGMA wal_autocheckpoint = 0; PRAGMA cache_size = 24")?;
            // In WAL mode only a write can be kept waiting from here on, and a hook's writes are optional.
            if store.has_a_log()? {
                store.db.busy_timeout(Duration::from_millis(2))?;
            }
            Ok(Some(store))
        };
        open().with_context(|| format!("cannot open {}", path.display()))
    }

    /// Lets a hook that nobody waits for write, although another process is writing.
    pub fn wait_for_writers(&self, patience: Duration) -> Result<()> {
        Ok(self.db.busy_timeout(patience)?)
    }

    fn connect(path: &Path, patience: Duration) -> Result<Self> {
        let store = Self::connect_to(path, patience)?;
        let refusal = store.db.execute_batch("PRAGMA schema_version").err().and_then(|error| error.sqlite_error_code());
        // Even a reader must create the log. Where it cannot and there is none, the file alone is the store.
        if matches!(
            refusal,
            Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::DiskFull | ErrorCode::SystemIoFailure)
        ) && !path.with_extension("db-wal").metadata().is_ok_and(|log| log.len() > 0)
            && let Ok(url) = url::Url::from_file_path(path)
        {
            return Self::connect_to(format!("{url}?immutable=1&mode=ro").as_ref(), patience);
        }
        Ok(store)
    }

    fn connect_to(path: &Path, patience: Duration) -> Result<Self> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX | OpenFlags::SQLITE_OPEN_URI;
        let db = Connection::open_with_flags(path, flags)?;
        // Until the file is known to be ours and current, closing it must not write to it.
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_FKEY, true)?;
        db.busy_timeout(patience)?;
        db.set_prepared_statement_cache_capacity(96);
        Ok(Self { db, pending: Default::default(), veil: Default::default(), fence: Default::default(), is_dry: false })
    }

    /// The stored format's number: 0 for an empty file, an error for a foreign or newer one.
    fn format(&self, known: usize) -> Result<usize> {
        let number = |pragma: &str| self.value::<i64>(pragma, []);
        let (format, owner, changes) = self.reading(|| {
            Ok((number("PRAGMA user_version")?, number("PRAGMA application_id")?, number("PRAGMA schema_version")?))
        })?;
        if owner != i64::from(APPLICATION_ID) && (changes > 0 || format > 0) {
            bail!("it is another program's database and was left as it is: move it away or set PB_GRAPHITI_HOME");
        }
        let format = usize::try_from(format)?;
        ensure!(
            format <= known,
            "it has the newer format {format}, and this pbg reads up to {known}: upgrade pbg. \
             The store was left as it is"
        );
        Ok(format)
    }

    fn migrate(&self, home: &Home, migrations: &[&str]) -> Result<()> {
        let format = self.format(migrations.len())?;
        if format == migrations.len() {
            return Ok(());
        }
        if format == 0 {
            self.db.execute_batch("PRAGMA page_size = 8192")?;
            self.choose_journal(platform::is_on_a_network(home.root()))?;
        } else {
            self.copy_to(&home.backups().join(format!("format-{format}.db")))?;
        }
        self.transaction(|| {
            for migration in &migrations[format..] {
                self.db.execute_batch(migration)?;
            }
            if format == 0 {
                self.add_exclusions(&Exclusions::saved(home)?)?;
            } else if format < TYPED {
                self.settle_types(EpisodeRow::UNSTORED)?;
            }
            self.db.pragma_update(None, "application_id", APPLICATION_ID)?;
            Ok(self.db.pragma_update(None, "user_version", migrations.len())?)
        })
    }

    /// Opens a backup, for reading only.
    pub fn open_copy(path: &Path) -> Result<Self> {
        let store = Self::connect(path, WRITER_PATIENCE)?;
        store.db.execute_batch("PRAGMA query_only = ON")?;
        ensure!(store.format(MIGRATIONS.len())? > 0, "it is empty");
        Ok(store)
    }

    pub fn is_of_this_format(&self) -> Result<bool> {
        Ok(self.format(MIGRATIONS.len())? == MIGRATIONS.len())
    }

    /// Opens a copy of a backup in the empty folder `scratch`, where it can be migrated and changed.
    pub fn open_scratch_copy(backup: &Path, scratch: &Path) -> Result<Self> {
        let home = Home::at(scratch);
        std::io::copy(&mut File::open(backup)?, &mut files::append_private(&home.database())?)?;
        Self::open(&home)
    }
}

/// The lock that is held from before the file appears until it has the current format.
/// SQLite does not wait its turn when switching to WAL, so newcomers queue here.
fn await_turn(home: &Home) -> Result<File> {
    let lock = files::append_private(&home.state("migration.lock"))?;
    lock.lock()?;
    Ok(lock)
}

pub fn is_damage(error: &anyhow::Error) -> bool {
    let code = error.downcast_ref::<rusqlite::Error>().and_then(rusqlite::Error::sqlite_error_code);
    matches!(code, Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
}

/// An error with its causes, and the next step if the database is one of them.
pub fn explain(error: &anyhow::Error) -> String {
    let mut causes = Vec::new();
    for cause in error.chain() {
        causes.push(cause.to_string());
        let Some(sqlite) = cause.downcast_ref::<rusqlite::Error>() else { continue };
        let hint = match sqlite.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                "The store is damaged and was left as it is: run `pbg doctor`"
            }
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => "Another process holds the store: try again",
            Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => "Check that the disk has room, then try again",
            Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => {
                "Make pbg's folder writable and give its disk room, or set PB_GRAPHITI_HOME to another"
            }
            _ => "Run `pbg doctor`",
        };
        return format!("{}. {hint}", causes.join(": "));
    }
    causes.join(": ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_migration_takes_a_backup_first_and_is_all_or_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path());
        Store::open(&home).unwrap().put_vector_space(Some("yes")).unwrap();
        let next = |sql| [MIGRATIONS, &[sql]].concat();

        assert!(Store::open_with(&home, &next("UPDATE upkeep SET vector_space = NULL; NOT SQL")).is_err());
        assert_eq!(Store::open(&home).unwrap().vector_space().unwrap().unwrap(), "yes");

        let migrated = Store::open_with(&home, &next("UPDATE upkeep SET vector_space = NULL")).unwrap();
        assert_eq!(migrated.vector_space().unwrap(), None);
        let backup = Store::connect(&home.backups().join(format!("format-{}.db", MIGRATIONS.len())), WRITER_PATIENCE);
        assert_eq!(backup.unwrap().vector_space().unwrap().unwrap(), "yes");
        assert!(format!("{:#}", Store::open(&home).err().unwrap()).contains("upgrade pbg"));
    }

    #[test]
    fn a_store_works_without_a_log_and_gets_one_again_on_a_disk() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path());
        let store = Store::open(&home).unwrap();
        store.choose_journal(true).unwrap();
        store.transaction(|| store.note_traces(false)).and_then(|()| store.scrub()).unwrap();
        assert!(!home.database().with_extension("db-shm").exists());
        drop(store);
        let store = Store::open(&home).unwrap();
        assert!(store.has_a_log().unwrap() && store.traces().unwrap().is_some());
    }
}
