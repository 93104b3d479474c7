-- Every release runs this. A rollback does not undo it, so the earlier code must work with the result.
CREATE TABLE IF NOT EXISTS greetings (english text PRIMARY KEY);
INSERT INTO greetings VALUES ('hello') ON CONFLICT DO NOTHING;
