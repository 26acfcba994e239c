-- +goose Up
-- It holds its own copy of the terms, since VACUUM may renumber the rows of memories.
CREATE VIRTUAL TABLE memory_index USING fts5(memory_id UNINDEXED, words, tokenize = 'porter ascii');
-- Otherwise a deleted entry's words stay in the index until some later merge.
INSERT INTO memory_index (memory_index, rank) VALUES ('secure-delete', 1);

-- +goose StatementBegin
CREATE TRIGGER memory_added AFTER INSERT ON memories BEGIN
    INSERT INTO memory_index VALUES (new.id, new.terms);
END;
CREATE TRIGGER memory_corrected AFTER UPDATE OF terms ON memories BEGIN
    UPDATE memory_index SET words = new.terms WHERE memory_id = new.id;
END;
CREATE TRIGGER memory_deleted AFTER DELETE ON memories BEGIN
    DELETE FROM memory_index WHERE memory_id = old.id;
END;
-- +goose StatementEnd
