-- +goose Up
-- An index of the ledgers' events that are decisions. It holds no content: what was decided on is read from the proposal.
CREATE TABLE decisions (
    run_id      TEXT NOT NULL REFERENCES runs,
    seq         BIGINT NOT NULL,
    tenant_id   TEXT NOT NULL,
    owner_id    TEXT NOT NULL,
    at          BIGINT NOT NULL,
    kind        TEXT NOT NULL,
    type        TEXT NOT NULL,
    actor       TEXT NOT NULL,
    actor_id    TEXT NOT NULL,
    proposal_id TEXT NOT NULL REFERENCES proposals,
    tool        TEXT NOT NULL,
    digest      TEXT NOT NULL,
    grant_id    TEXT NOT NULL,
    withdrawn   BOOLEAN NOT NULL,
    PRIMARY KEY (run_id, seq)
);
CREATE INDEX decisions_by_time ON decisions (tenant_id, at, run_id, seq);
CREATE INDEX decisions_by_owner ON decisions (tenant_id, owner_id, at, run_id, seq);
CREATE INDEX decisions_by_actor ON decisions (tenant_id, actor_id, at, run_id, seq);
CREATE INDEX decisions_by_tool ON decisions (tenant_id, tool, at, run_id, seq);
CREATE INDEX decisions_by_kind ON decisions (tenant_id, kind, at, run_id, seq);

CREATE INDEX changes_by_time ON changes (tenant_id, at, seq);
CREATE INDEX changes_by_owner ON changes (tenant_id, owner_id, at, seq);
CREATE INDEX changes_by_actor ON changes (tenant_id, actor_id, at, seq);
CREATE INDEX changes_by_tool ON changes (tenant_id, tool, at, seq);
CREATE INDEX changes_by_kind ON changes (tenant_id, kind, at, seq);
