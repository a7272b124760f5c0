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
