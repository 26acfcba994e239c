-- +goose Up
-- An erasure looks among these for other users of a file.
CREATE INDEX revisions_with_files ON revisions (owner_id, id, revision DESC) WHERE documents <> '[]';
