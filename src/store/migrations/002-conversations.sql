-- What a memory is for, and the git branch that it belongs to. Memories of format 1 have neither.
ALTER TABLE episodes ADD COLUMN category TEXT;
ALTER TABLE episodes ADD COLUMN branch TEXT;
CREATE INDEX episodes_by_category ON episodes (group_id, category, time) WHERE category IS NOT NULL;

-- Only the turns of a conversation have these.
ALTER TABLE passages ADD COLUMN part TEXT;
ALTER TABLE passages ADD COLUMN branch TEXT;
ALTER TABLE passages ADD COLUMN record INTEGER;     -- the mark of the transcript record that it began in

-- The turns up to this serial were imported as history, and no distiller has read them.
ALTER TABLE conversations ADD COLUMN history INTEGER NOT NULL DEFAULT 0;

-- When each conversation last replied on each branch. An unknown branch is ''.
CREATE TABLE branches (
    episode INTEGER NOT NULL REFERENCES episodes ON DELETE CASCADE,
    branch TEXT NOT NULL,
    time INTEGER NOT NULL,
    PRIMARY KEY (episode, branch)
) WITHOUT ROWID;
CREATE INDEX branches_by_time ON branches (branch, time);

-- A hash of each sentence of each prompt, with the first few conversations that held it.
CREATE TABLE refrains (
    mark INTEGER NOT NULL,
    episode INTEGER NOT NULL REFERENCES episodes ON DELETE CASCADE,
    PRIMARY KEY (mark, episode)
) WITHOUT ROWID;
CREATE INDEX refrains_by_episode ON refrains (episode);

-- Each time that a command failed. The error and what then worked are hashes.
CREATE TABLE failures (
    conversation INTEGER NOT NULL REFERENCES episodes ON DELETE CASCADE,
    error INTEGER NOT NULL,
    time INTEGER NOT NULL,
    remedy INTEGER,
    in_vain INTEGER NOT NULL        -- the fix that was known by then was tried, and did not help
);
CREATE INDEX failures_by_error ON failures (error, time);
CREATE INDEX failures_by_conversation ON failures (conversation);

-- The files and symbols that a memory or a commit is about. They can be worked out again from git.
CREATE TABLE anchors (
    episode INTEGER NOT NULL REFERENCES episodes ON DELETE CASCADE,
    name TEXT NOT NULL,
    is_symbol INTEGER NOT NULL,
    path TEXT NOT NULL,
    revision TEXT NOT NULL,
    drift TEXT,
    PRIMARY KEY (episode, name)
) WITHOUT ROWID;
CREATE INDEX anchors_by_path ON anchors (path);

ALTER TABLE episodes ADD COLUMN drift TEXT;
ALTER TABLE episodes ADD COLUMN checked INTEGER;    -- a hash of the commit that its anchors were last held against
CREATE INDEX drifted_episodes ON episodes (time) WHERE drift IS NOT NULL;
CREATE TRIGGER anchors_follow_the_text AFTER UPDATE OF hash, group_id ON episodes
WHEN new.hash != old.hash OR new.group_id != old.group_id BEGIN
    DELETE FROM anchors WHERE episode = new.row;
    UPDATE episodes SET drift = NULL, checked = NULL WHERE row = new.row;
END;

-- A pin for its own group alone.
ALTER TABLE episodes ADD COLUMN pinned INTEGER NOT NULL DEFAULT 0;
CREATE INDEX pinned_episodes ON episodes (group_id, time) WHERE pinned;

-- Where and why each line was said, as JSON. It holds no text.
ALTER TABLE injections ADD COLUMN occasion TEXT;
CREATE INDEX injections_by_session ON injections (session);
CREATE INDEX verdicts ON events (number) WHERE kind IN ('unhelpful', 'helpful');

-- Format 1 kept a reply and its narration together, so the last passage of each stands for the reply.
UPDATE passages SET part = CASE
    WHEN speaker = 'user' THEN iif(text GLOB '<teammate-message*', 'report', 'prompt')
    WHEN (SELECT speaker FROM passages next WHERE next.key = passages.key + 1) = 'assistant' THEN 'work'
    ELSE 'reply' END
WHERE key >> 20 IN (SELECT row FROM episodes WHERE role = 'conversation');

UPDATE conversations SET history = distilled
WHERE session NOT IN (SELECT session FROM episodes WHERE role = 'note' AND session IS NOT NULL);

-- What SQL cannot do is left to the worker, which reads these.
INSERT INTO settings SELECT 'reread ' || session, '' FROM conversations;
INSERT INTO settings SELECT 'reindex', '' WHERE EXISTS (SELECT 1 FROM episodes);
