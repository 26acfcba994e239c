-- +goose Up
-- A key names a series of calls, each made only once the one before can no longer act. key_round is a call's place in it.
ALTER TABLE calls ADD COLUMN key_round BIGINT NOT NULL DEFAULT 0;
ALTER TABLE calls ADD COLUMN invocation TEXT NOT NULL DEFAULT '';
ALTER TABLE calls ADD COLUMN keeps_key BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE calls SET keeps_key = TRUE WHERE status = 'failed' AND key_hash <> '';
DROP INDEX call_key_is_unique;
CREATE UNIQUE INDEX call_key_is_unique ON calls (owner_id, key_hash, key_round) WHERE key_hash <> '';
