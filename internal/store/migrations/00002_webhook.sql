-- +goose Up
-- The configured webhooks, without their addresses and secrets. Each has at most one message on its way.
CREATE TABLE webhooks (
    id           TEXT PRIMARY KEY,
    tenant_id    TEXT NOT NULL REFERENCES tenants,
    name         TEXT NOT NULL,
    format       TEXT NOT NULL,
    host         TEXT NOT NULL,
    events       TEXT NOT NULL,
    public_url   TEXT NOT NULL,
    bulletin     TEXT,
    delivered_at BIGINT,
    failed_at    BIGINT,
    error        TEXT NOT NULL DEFAULT '',
    CONSTRAINT webhook_name_is_unique UNIQUE (tenant_id, name)
);

-- What is in no message yet. There is no foreign key, so that removing a webhook cannot fail a run's change.
CREATE TABLE notices (
    id         TEXT PRIMARY KEY,
    tenant_id  TEXT NOT NULL,
    owner_id   TEXT NOT NULL,
    webhook_id TEXT NOT NULL,
    kind       TEXT NOT NULL,
    subject    TEXT NOT NULL,
    run_id     TEXT NOT NULL,
    tool       TEXT NOT NULL,
    reason     TEXT NOT NULL,
    at         BIGINT NOT NULL
);
CREATE INDEX notices_by_webhook ON notices (webhook_id, at, id);
