-- What pairing keeps track of. None of it holds a memory's text.

-- It has one row while this store is paired.
CREATE TABLE pairing (one INTEGER PRIMARY KEY CHECK (one = 1), state TEXT NOT NULL);

-- What may have changed since the last exchange. `group_id` is empty for what has an id of its own.
CREATE TABLE touched (kind TEXT, group_id TEXT, name TEXT, PRIMARY KEY (kind, group_id, name)) WITHOUT ROWID;

-- The version of each thing that travels, as JSON.
CREATE TABLE ledger (
    kind TEXT,
    group_id TEXT,
    name TEXT,
    entry TEXT NOT NULL,
    is_unsent INTEGER NOT NULL,
    PRIMARY KEY (kind, group_id, name)
) WITHOUT ROWID;
CREATE INDEX unsent_entries ON ledger (kind) WHERE is_unsent;

-- The files of the target that this store has taken in, or written. A suspect one may hold removed text.
CREATE TABLE paired_files (name TEXT PRIMARY KEY, facts TEXT NOT NULL, is_suspect INTEGER NOT NULL) WITHOUT ROWID;

-- The ids that another machine's memories and projects have here, where they differ.
CREATE TABLE paired_names (theirs TEXT PRIMARY KEY, ours TEXT NOT NULL) WITHOUT ROWID;
CREATE INDEX paired_names_by_ours ON paired_names (ours);
CREATE INDEX sections_by_hash ON episodes (hash) WHERE collection NOT NULL;

-- The quotes whose source has not arrived yet.
CREATE TABLE awaited_sources (
    source TEXT,
    memory INTEGER,
    serial INTEGER,
    PRIMARY KEY (source, memory, serial)
) WITHOUT ROWID;

-- When each group was last erased as a whole.
CREATE TABLE erased_groups (group_id TEXT PRIMARY KEY, time INTEGER NOT NULL) WITHOUT ROWID;
