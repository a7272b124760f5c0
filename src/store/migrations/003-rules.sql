-- Where a rule steps in, as JSON. Beside the one in force it may have one that waits for the user's yes.
CREATE TABLE guards (
    episode INTEGER NOT NULL REFERENCES episodes ON DELETE CASCADE,
    is_accepted INTEGER NOT NULL,
    guard TEXT NOT NULL,
    PRIMARY KEY (episode, is_accepted)
) WITHOUT ROWID;

-- What a model last made of each project's repeated requests, as JSON. Any removal empties it.
CREATE TABLE suggestions (group_id TEXT PRIMARY KEY, asked TEXT NOT NULL, answer TEXT NOT NULL) WITHOUT ROWID;

CREATE INDEX missed_events ON events (time) WHERE kind = 'missed';
