-- +goose Up
-- A restore sets this, since it cannot know who has been removed after the backup.
ALTER TABLE people ADD COLUMN suspended_at BIGINT;
