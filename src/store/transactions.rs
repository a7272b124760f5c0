//! Transactions, which also carry the changes to the keyword index.

use anyhow::Result;

use super::connection::Store;

impl Store {
    /// Runs `work` under the write lock; all of it is committed, or none. Inside another
    /// transaction it simply joins that one.
    pub fn transaction<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.enclose("BEGIN IMMEDIATE", work)
    }

    /// Runs `work` on one unchanging view of the store, while others may write.
    pub fn reading<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.enclose("BEGIN", work)
    }

    /// Runs `work` as a transaction and then undoes it, to show what it would do.
    pub fn rehearse<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.db.execute_batch("BEGIN IMMEDIATE")?;
        let outcome = work();
        self.abandon();
        outcome
    }

    /// In a dry run, only what a rehearsal will undo may be written.
    pub fn may_keep_notes(&self) -> bool {
        !self.is_dry || !self.db.is_autocommit()
    }

    fn abandon(&self) {
        self.pending.take();
        let _ = self.db.execute_batch("ROLLBACK");
    }

    fn enclose<T>(&self, begin: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
        if !self.db.is_autocommit() {
            return work();
        }
        self.db.execute_batch(begin)?;
        let outcome = work().and_then(|value| {
            self.flush_index()?;
            self.db.execute_batch("COMMIT")?;
            Ok(value)
        });
        if outcome.is_err() {
            self.abandon();
        }
        outcome
    }
}
