-- +goose Up
-- The keys that the records were written with. A signing key's fingerprint is its public half.
CREATE TABLE server_keys (
    kind        TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    added_at    BIGINT NOT NULL,
    retired_at  BIGINT,
    PRIMARY KEY (kind, fingerprint)
);
CREATE UNIQUE INDEX one_key_of_a_kind_is_current ON server_keys (kind) WHERE retired_at IS NULL;

-- Each time that the records were put back to an earlier state.
CREATE TABLE restores (
    at BIGINT PRIMARY KEY
);
