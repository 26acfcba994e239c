-- +goose Up
-- A step names the provider whose connection it waits for. Gmail was the only one.
ALTER TABLE steps ADD COLUMN needed_provider TEXT NOT NULL DEFAULT '';
UPDATE steps SET needed_provider = 'gmail' WHERE needs_connection;
DROP INDEX steps_needing_connection;
ALTER TABLE steps DROP COLUMN needs_connection;
CREATE INDEX steps_needing_connection ON steps (owner_id) WHERE needed_provider <> '';
