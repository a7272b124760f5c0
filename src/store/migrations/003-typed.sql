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
