-- Each call that a second look made. It holds no text.
CREATE TABLE looks (
    number INTEGER PRIMARY KEY,
    time INTEGER NOT NULL,
    session TEXT NOT NULL,
    group_id TEXT NOT NULL,
    agent TEXT NOT NULL,
    outcome TEXT,                   -- none while the model is being asked
    picks INTEGER NOT NULL,
    tokens INTEGER NOT NULL
);
CREATE INDEX looks_by_time ON looks (time);
CREATE INDEX looks_by_account ON looks (group_id, agent);
CREATE INDEX looks_by_session ON looks (session);

-- What the user has decided of a project.
CREATE TABLE projects (
    group_id TEXT PRIMARY KEY,
    client TEXT,
    is_left_out INTEGER NOT NULL DEFAULT 0,
    is_kept_apart INTEGER NOT NULL DEFAULT 0,   -- it is not to be joined to another
    tidied INTEGER                              -- when a model last went through its brief
) WITHOUT ROWID;

-- The parts of a fix that was captured. Its episode has the sentence that is made of them.
CREATE TABLE fixes (
    episode INTEGER PRIMARY KEY REFERENCES episodes ON DELETE CASCADE,
    command TEXT NOT NULL,
    error TEXT NOT NULL,
    remedy TEXT NOT NULL,
    remedy_goes_first INTEGER NOT NULL,
    seen INTEGER NOT NULL
);

-- The handoffs that were put together from turns, and so say nothing that those do not.
CREATE TABLE excerpted_handoffs (episode INTEGER PRIMARY KEY REFERENCES episodes ON DELETE CASCADE);

-- How far each source has been read. `part` is a hash of what tells it from others of its channel.
CREATE TABLE cursors (
    group_id TEXT NOT NULL,
    channel TEXT NOT NULL,
    part TEXT NOT NULL,
    position TEXT NOT NULL,
    PRIMARY KEY (group_id, channel, part)
) WITHOUT ROWID;

-- The project of each vanished folder, once that is settled.
CREATE TABLE past_folders (folder TEXT PRIMARY KEY, group_id TEXT NOT NULL) WITHOUT ROWID;

-- The first vanished folder that had each name.
CREATE TABLE gone_names (name TEXT PRIMARY KEY, folder TEXT NOT NULL) WITHOUT ROWID;

-- The id that a checkout had when its files were first ingested, which is part of their keys.
CREATE TABLE lasting_names (root_hash TEXT PRIMARY KEY, name TEXT NOT NULL) WITHOUT ROWID;

-- Where each conversation outside git began.
CREATE TABLE session_folders (session TEXT PRIMARY KEY, folder_hash TEXT NOT NULL) WITHOUT ROWID;

-- What each name or address is called in chat.
CREATE TABLE handles (name_hash TEXT PRIMARY KEY, handle TEXT NOT NULL) WITHOUT ROWID;

-- The last few commits that changed each file, on whichever branch, numbered as they were read. It can be worked out again from git.
CREATE TABLE last_commits (
    group_id TEXT NOT NULL,
    path_hash INTEGER NOT NULL,
    revision TEXT NOT NULL,
    nth INTEGER NOT NULL,
    PRIMARY KEY (group_id, path_hash, revision)
) WITHOUT ROWID;

-- Where a worktree differs from the history that has been read: it lacks a commit, or still has one that was reverted.
-- `checkout` is a hash of its folder and its branch.
CREATE TABLE divergences (
    checkout INTEGER NOT NULL,
    revision TEXT NOT NULL,
    is_lacking INTEGER NOT NULL,
    repository INTEGER NOT NULL,
    PRIMARY KEY (checkout, revision)
) WITHOUT ROWID;

-- How each note stood against each of the commits that were last checked out. `head` is a hash of the commit.
CREATE TABLE drifts (
    episode INTEGER NOT NULL REFERENCES episodes ON DELETE CASCADE,
    head INTEGER NOT NULL,
    drift TEXT,
    PRIMARY KEY (episode, head)
) WITHOUT ROWID;
CREATE TRIGGER drifts_follow_the_note AFTER UPDATE OF checked ON episodes WHEN coalesce(new.checked, 0) = 0 BEGIN
    DELETE FROM drifts WHERE episode = new.row;
END;

-- The commit at which each checkout or worktree was last seen.
CREATE TABLE checkouts (top_hash INTEGER PRIMARY KEY, head INTEGER NOT NULL, seen INTEGER NOT NULL);

-- The commits that are reverted as of a checkout's head, while the trunk still has them.
CREATE TABLE branch_reverts (
    episode INTEGER NOT NULL REFERENCES episodes ON DELETE CASCADE,
    head INTEGER NOT NULL,
    PRIMARY KEY (episode, head)
) WITHOUT ROWID;

CREATE TABLE merge_verdicts (
    group_id TEXT NOT NULL,
    branch_hash TEXT NOT NULL,
    is_merged INTEGER NOT NULL,
    tip TEXT NOT NULL,
    trunks_hash TEXT NOT NULL,
    PRIMARY KEY (group_id, branch_hash)
) WITHOUT ROWID;

-- The servers with which the last exchange went wrong.
CREATE TABLE failing_servers (url TEXT PRIMARY KEY, failures INTEGER NOT NULL, tried INTEGER NOT NULL) WITHOUT ROWID;

-- When each group was last fetched from each server.
CREATE TABLE listings (
    url TEXT NOT NULL,
    group_id TEXT NOT NULL,
    time INTEGER NOT NULL,
    PRIMARY KEY (url, group_id)
) WITHOUT ROWID;

-- The other folders that backups have gone to.
CREATE TABLE backup_folders (folder TEXT PRIMARY KEY) WITHOUT ROWID;

-- Conversations of format 1, whose transcripts have more to give than that kept.
CREATE TABLE rereads (session TEXT PRIMARY KEY) WITHOUT ROWID;

-- It has one row.
CREATE TABLE upkeep (
    one INTEGER PRIMARY KEY CHECK (one = 1),
    curated INTEGER,
    gathered INTEGER,
    vector_space TEXT,
    needs_reindex INTEGER NOT NULL DEFAULT 0,
    removals INTEGER NOT NULL DEFAULT 0,        -- how many have left traces that are not cleared yet
    group_erased INTEGER NOT NULL DEFAULT 0     -- one of those was of a whole group
);
INSERT INTO upkeep (one) VALUES (1);

CREATE INDEX upgrade_events ON events (number) WHERE kind = 'categorised';
CREATE INDEX reconciled_events ON events (subject) WHERE kind = 'reconciled';

-- Preferences and pins used to go to a server unasked. Those that one has stay shared.
INSERT INTO events SELECT NULL, updated, 'published', group_id, id, '' FROM episodes
WHERE role = 'note' AND NOT shared AND (pinned OR group_id = 'initial_ingest' OR category = 'preference')
AND row IN (SELECT episode FROM deliveries);
