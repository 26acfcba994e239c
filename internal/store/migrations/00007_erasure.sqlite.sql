-- +goose Up
-- The budget that a script's batch needs, while the run has less.
ALTER TABLE runs ADD COLUMN steps_needed BIGINT NOT NULL DEFAULT 0;

-- An erasure looks among these for other users of a file.
CREATE INDEX revisions_with_files ON revisions (owner_id, id, revision DESC) WHERE documents <> '[]';

-- The words in the search index, for the wipe. It is a view of the index, and stores nothing.
CREATE VIRTUAL TABLE memory_words USING fts5vocab(memory_index, row);

-- FTS5 would read every entry to find one by its memory_id, which it keeps in the column c0.
CREATE INDEX memory_index_by_id ON memory_index_content (c0);
DROP TRIGGER memory_corrected;
DROP TRIGGER memory_deleted;
-- +goose StatementBegin
CREATE TRIGGER memory_corrected AFTER UPDATE OF terms ON memories BEGIN
    UPDATE memory_index SET words = new.terms WHERE rowid = (SELECT id FROM memory_index_content WHERE c0 = new.id);
END;
CREATE TRIGGER memory_deleted AFTER DELETE ON memories BEGIN
    DELETE FROM memory_index WHERE rowid = (SELECT id FROM memory_index_content WHERE c0 = old.id);
END;
-- +goose StatementEnd
