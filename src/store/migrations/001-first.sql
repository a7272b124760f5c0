-- Times are seconds since 1970, unless a column says otherwise.

CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

-- Running totals that ranking needs. They can be counted again from the passages.
CREATE TABLE groups (
    name TEXT PRIMARY KEY,
    episodes INTEGER NOT NULL,
    passages INTEGER NOT NULL,
    words INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE claims (
    root TEXT PRIMARY KEY,
    origin TEXT,
    mark TEXT NOT NULL,
    group_id TEXT NOT NULL,
    chosen INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE episodes (
    row INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    group_id TEXT NOT NULL,
    key TEXT NOT NULL,
    name TEXT NOT NULL,
    source TEXT NOT NULL,
    kind TEXT NOT NULL,
    channel TEXT NOT NULL,
    trust TEXT NOT NULL,
    role TEXT NOT NULL,
    hash TEXT NOT NULL,
    time INTEGER NOT NULL,
    created INTEGER NOT NULL,
    updated INTEGER NOT NULL,
    importance INTEGER NOT NULL,
    serials INTEGER NOT NULL,       -- how many passage numbers have been given out
    session TEXT,
    collection TEXT,
    shared INTEGER NOT NULL,
    code_entities INTEGER NOT NULL,
    state TEXT NOT NULL,
    lineage TEXT,                   -- common to memories that replace one another
    invalid_at INTEGER,
    expired_at INTEGER,
    confidence REAL NOT NULL,
    confirmed INTEGER NOT NULL,
    used INTEGER,
    replaces TEXT NOT NULL, -- the ids of the earlier members of its lineage that it was said to replace
    UNIQUE (group_id, key)
);
CREATE INDEX episodes_by_role ON episodes (group_id, role, time);
CREATE INDEX episodes_by_source ON episodes (group_id, source);
CREATE INDEX episodes_by_importance ON episodes (group_id, importance, time) WHERE importance > 5;
CREATE INDEX episodes_by_session ON episodes (session) WHERE session IS NOT NULL;
CREATE INDEX episodes_by_state ON episodes (state) WHERE state != 'current';
CREATE INDEX episodes_by_lineage ON episodes (lineage) WHERE lineage IS NOT NULL;

-- Only for a body that joining its passages would not give back.
CREATE TABLE bodies (episode INTEGER PRIMARY KEY REFERENCES episodes ON DELETE CASCADE, body TEXT NOT NULL);

-- The key is the episode's row * 2^20 + the passage's position, so neighbours lie together.
CREATE TABLE passages (
    key INTEGER PRIMARY KEY,
    serial INTEGER NOT NULL,        -- stays with the passage when its position changes
    speaker TEXT,
    time INTEGER NOT NULL,
    link TEXT,
    text TEXT NOT NULL
);

CREATE INDEX passages_by_mail ON passages (link) WHERE link GLOB 'mid:*';

-- The keyword index and the vector sketches, in packed blocks: see `blocks.rs`.
-- With the blocks in their key's own tree, that tree would be several times as deep.
CREATE TABLE blocks (group_id TEXT NOT NULL, term TEXT NOT NULL, first INTEGER NOT NULL, entries BLOB NOT NULL);
CREATE INDEX blocks_by_term ON blocks (group_id, term, first, length(entries));

CREATE TABLE vectors (key INTEGER PRIMARY KEY REFERENCES passages ON DELETE CASCADE, vector BLOB NOT NULL);
CREATE TABLE unembedded (
    key INTEGER PRIMARY KEY REFERENCES passages ON DELETE CASCADE,
    urgency INTEGER NOT NULL
);
CREATE INDEX unembedded_by_urgency ON unembedded (urgency);

-- The words in a passage that a distilled or extracted memory rests on.
CREATE TABLE supports (
    memory INTEGER NOT NULL REFERENCES episodes ON DELETE CASCADE,
    episode INTEGER REFERENCES episodes ON DELETE SET NULL,
    serial INTEGER NOT NULL,
    quote TEXT NOT NULL
);
CREATE INDEX supports_by_memory ON supports (memory);
CREATE INDEX supports_by_passage ON supports (episode, serial);

-- Hashes of what was forgotten or erased, never its text.
CREATE TABLE tombstones (group_id TEXT NOT NULL, mark TEXT NOT NULL, PRIMARY KEY (group_id, mark)) WITHOUT ROWID;

-- Holds ids and words of pbg's own, never a memory's text.
CREATE TABLE events (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    time INTEGER NOT NULL,
    kind TEXT NOT NULL,
    group_id TEXT NOT NULL,
    subject TEXT NOT NULL,
    detail TEXT NOT NULL
);
CREATE INDEX events_by_subject ON events (subject);
CREATE INDEX flagged_events ON events (kind) WHERE kind = 'flagged';
CREATE TRIGGER events_are_never_changed BEFORE UPDATE ON events BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;
CREATE TRIGGER events_are_never_removed BEFORE DELETE ON events BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;

-- How far each conversation has been read and distilled.
CREATE TABLE conversations (
    session TEXT PRIMARY KEY,
    group_id TEXT NOT NULL,
    offset INTEGER NOT NULL,
    tail TEXT NOT NULL,             -- a hash of the bytes before the offset, to notice a replaced file
    distilled INTEGER NOT NULL,     -- the last passage serial handed to a distiller
    prompts INTEGER NOT NULL,       -- since then
    last_turn INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX conversations_by_time ON conversations (group_id, last_turn);

-- Transcript records already taken. A fork repeats them under another session.
CREATE TABLE records (mark INTEGER PRIMARY KEY, session TEXT);

-- In milliseconds. No group means everywhere; no end means still paused.
CREATE TABLE pauses (group_id TEXT, began INTEGER NOT NULL, ended INTEGER);

CREATE TABLE jobs (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    work TEXT NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    tried INTEGER,
    error TEXT
);

CREATE TABLE model_calls (
    number INTEGER PRIMARY KEY,
    time INTEGER NOT NULL,
    provider TEXT NOT NULL,
    tokens INTEGER NOT NULL
);
CREATE INDEX model_calls_by_time ON model_calls (time);

CREATE TABLE deliveries (
    episode INTEGER NOT NULL REFERENCES episodes ON DELETE CASCADE,
    destination TEXT NOT NULL,
    state TEXT NOT NULL,
    attempts INTEGER NOT NULL,
    sent INTEGER,
    print TEXT,                     -- a hash of the name, source and body as the server holds them
    hash TEXT,                      -- the episode's, when it was sent
    uuid TEXT,                      -- the server's id for it
    PRIMARY KEY (episode, destination)
) WITHOUT ROWID;
CREATE INDEX deliveries_by_state ON deliveries (state);
CREATE INDEX deliveries_by_uuid ON deliveries (uuid);

-- Copies that a server must drop.
CREATE TABLE removals (
    destination TEXT NOT NULL,
    group_id TEXT NOT NULL,
    print TEXT NOT NULL,
    asked INTEGER NOT NULL,
    seen INTEGER NOT NULL,          -- the server is known to have stored it
    resent INTEGER NOT NULL, -- so more than one copy may turn up
    PRIMARY KEY (destination, group_id, print)
) WITHOUT ROWID;

CREATE TABLE entities (
    id TEXT PRIMARY KEY,
    group_id TEXT NOT NULL,
    name TEXT NOT NULL,
    kind TEXT,
    attributes TEXT NOT NULL,       -- a JSON object
    created INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX entities_by_group ON entities (group_id);

CREATE TABLE aliases (
    group_id TEXT NOT NULL,
    form TEXT NOT NULL,             -- what is left of the alias without case, spaces and legal suffix
    entity TEXT NOT NULL REFERENCES entities ON DELETE CASCADE,
    alias TEXT NOT NULL,
    PRIMARY KEY (group_id, form, alias)
) WITHOUT ROWID;
CREATE INDEX aliases_by_entity ON aliases (entity);

CREATE TABLE mentions (
    entity TEXT NOT NULL REFERENCES entities ON DELETE CASCADE,
    memory INTEGER NOT NULL REFERENCES episodes ON DELETE CASCADE,
    PRIMARY KEY (entity, memory)
) WITHOUT ROWID;
CREATE INDEX mentions_by_memory ON mentions (memory);
CREATE TRIGGER an_entity_goes_with_its_last_mention AFTER DELETE ON mentions
WHEN NOT EXISTS (SELECT 1 FROM mentions WHERE entity = old.entity)
BEGIN DELETE FROM entities WHERE id = old.entity; END;

-- A fact's wording, dates and state are those of its memory. One that is no edge has no ends.
CREATE TABLE facts (
    id TEXT PRIMARY KEY,
    memory INTEGER NOT NULL REFERENCES episodes ON DELETE CASCADE,
    source TEXT REFERENCES entities ON DELETE CASCADE,
    relation TEXT,
    target TEXT REFERENCES entities ON DELETE CASCADE
) WITHOUT ROWID;
CREATE INDEX facts_by_memory ON facts (memory);
CREATE INDEX facts_by_source ON facts (source);
CREATE INDEX facts_by_target ON facts (target);

-- The last passage serial of each episode that has been queued for extraction.
CREATE TABLE extracted (episode INTEGER PRIMARY KEY REFERENCES episodes ON DELETE CASCADE, serial INTEGER NOT NULL);

-- What hooks told each conversation.
CREATE TABLE injections (
    session TEXT NOT NULL,
    moment INTEGER NOT NULL,        -- in milliseconds
    hook TEXT NOT NULL,
    ids TEXT NOT NULL,              -- a JSON list
    characters INTEGER NOT NULL,
    PRIMARY KEY (moment, session, hook)
) WITHOUT ROWID;

-- What was erased, as hashes that find it again in new text: see `memory/erasure.rs`.
CREATE TABLE erasures (
    digest TEXT PRIMARY KEY,
    length INTEGER NOT NULL,
    rolling INTEGER NOT NULL,
    whole_words INTEGER NOT NULL
) WITHOUT ROWID;

-- A checkpoint of a group's working context. It holds ids, so what is removed leaves it too.
CREATE TABLE snapshots (
    group_id TEXT NOT NULL,
    name TEXT NOT NULL,
    created INTEGER NOT NULL,
    note TEXT NOT NULL,
    ids TEXT NOT NULL,              -- a JSON list
    PRIMARY KEY (group_id, name)
) WITHOUT ROWID;
