-- Formats 1 and 2 kept all of this in `settings`, under names that began with a word for their kind.

INSERT OR IGNORE INTO projects (group_id, client) SELECT substr(name, 11), value FROM settings WHERE name GLOB 'client of *';
INSERT INTO projects (group_id, is_left_out) SELECT substr(name, 10), 1 FROM settings WHERE name GLOB 'left out *'
ON CONFLICT DO UPDATE SET is_left_out = 1;
INSERT INTO projects (group_id, is_kept_apart) SELECT substr(name, 12), 1 FROM settings WHERE name GLOB 'kept apart *'
ON CONFLICT DO UPDATE SET is_kept_apart = 1;

INSERT OR IGNORE INTO past_folders SELECT substr(name, 13), value FROM settings WHERE name GLOB 'past folder *';
INSERT OR IGNORE INTO gone_names SELECT substr(name, 6), value FROM settings WHERE name GLOB 'gone *';
INSERT OR IGNORE INTO lasting_names SELECT substr(name, 14), value FROM settings WHERE name GLOB 'lasting name *';
INSERT OR IGNORE INTO session_folders SELECT substr(name, 11), value FROM settings WHERE name GLOB 'folder of *';
INSERT OR IGNORE INTO handles SELECT substr(name, 8), value FROM settings WHERE name GLOB 'handle *';
INSERT OR IGNORE INTO rereads SELECT substr(name, 8) FROM settings WHERE name GLOB 'reread *';
INSERT OR IGNORE INTO backup_folders
SELECT folder.value FROM settings, json_each(settings.value) folder WHERE name = 'backup folders';

-- These names and values are words with spaces between them, and hold no quotes.
WITH cursor (words, position) AS (
    SELECT '["' || replace(name, ' ', '","') || '"]', value FROM settings WHERE name GLOB 'cursor *'
)
INSERT OR IGNORE INTO cursors SELECT words ->> 1, words ->> 2, words ->> 3, position FROM cursor;

WITH verdict (words) AS (
    SELECT '["' || replace(name || ' ' || value, ' ', '","') || '"]' FROM settings WHERE name GLOB 'branch *'
)
INSERT OR IGNORE INTO merge_verdicts
SELECT words ->> 1, words ->> 2, words ->> 3 = 'merged', words ->> 4, words ->> 5 FROM verdict;

-- When a server was last listed, and whether it was failing, is found out again at the next exchange.

UPDATE upkeep SET
    curated = (SELECT unixepoch(value) FROM settings WHERE name = 'curated'),
    gathered = (SELECT unixepoch(value) FROM settings WHERE name = 'gathered'),
    vector_space = (SELECT value FROM settings WHERE name = 'vectors'),
    -- Hebrew and Arabic were indexed with their vowel points.
    needs_reindex = EXISTS (SELECT 1 FROM settings WHERE name = 'reindex')
        OR EXISTS (SELECT 1 FROM passages WHERE text GLOB '*[' || char(0x5b0) || '-' || char(0x6ff) || ']*'),
    -- Earlier formats left forgotten text in the file's free pages and in the backups.
    removals = EXISTS (SELECT 1 FROM tombstones) OR EXISTS (SELECT 1 FROM erasures),
    group_erased = EXISTS (SELECT 1 FROM settings WHERE name = 'erasing' AND value != '');

DROP TABLE settings;
