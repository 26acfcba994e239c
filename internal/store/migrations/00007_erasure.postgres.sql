-- +goose Up
-- The budget that a script's batch needs, while the run has less.
ALTER TABLE runs ADD COLUMN steps_needed BIGINT NOT NULL DEFAULT 0;

-- An erasure looks among these for other users of a file.
CREATE INDEX revisions_with_files ON revisions (owner_id, id, revision DESC) WHERE documents <> '[]';
