-- +goose Up
-- English stemming with no stop words, as on SQLite.
CREATE TEXT SEARCH DICTIONARY memory_stem (TEMPLATE = snowball, LANGUAGE = english);
CREATE TEXT SEARCH CONFIGURATION memory_words (COPY = simple);
ALTER TEXT SEARCH CONFIGURATION memory_words ALTER MAPPING FOR asciiword WITH memory_stem;

ALTER TABLE memories ADD COLUMN words tsvector GENERATED ALWAYS AS (to_tsvector('memory_words', terms)) STORED;
CREATE INDEX memory_index ON memories USING gin (words);
