-- +goose Up
-- A call that only waits is in a queue, of which a change to its run reads the first. An older call joins its queue at the next change.
ALTER TABLE calls ADD COLUMN queue TEXT NOT NULL DEFAULT '';
ALTER TABLE calls ADD COLUMN queued_at BIGINT NOT NULL DEFAULT 0;
DROP INDEX calls_open;
CREATE INDEX calls_open ON calls (run_id, queue, queued_at, number) WHERE (status IN ('running', 'pending', 'unknown') OR untold);
