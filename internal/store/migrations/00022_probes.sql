-- +goose Up
-- It becomes a JSON list of the runs that may send a probe at once.
ALTER TABLE holds DROP COLUMN asked_for;
ALTER TABLE holds ADD COLUMN asked_for TEXT;
