-- +goose Up
-- Who each person is at an identity provider, from their first sign-in there.
CREATE TABLE identities (
    tenant_id TEXT NOT NULL REFERENCES tenants,
    owner_id  TEXT NOT NULL REFERENCES users,
    issuer    TEXT NOT NULL,
    subject   TEXT NOT NULL,
    PRIMARY KEY (owner_id, issuer),
    CONSTRAINT identity_is_one_person UNIQUE (issuer, subject, tenant_id)
);

CREATE INDEX users_by_email ON users (email);
