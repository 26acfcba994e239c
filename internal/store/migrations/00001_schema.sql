-- One schema serves SQLite and Postgres. Times are microseconds since 1970, by the database's clock.
-- A column that holds a document holds it as JSON text.

-- +goose Up
CREATE TABLE tenants (
    id         TEXT PRIMARY KEY,
    name       TEXT NOT NULL CONSTRAINT tenant_name_is_unique UNIQUE,
    created_at BIGINT NOT NULL
);

CREATE TABLE people (
    id         TEXT PRIMARY KEY,
    tenant_id  TEXT NOT NULL REFERENCES tenants,
    name       TEXT NOT NULL,
    email      TEXT NOT NULL,
    role       TEXT NOT NULL,
    may_send   BOOLEAN NOT NULL,
    created_at BIGINT NOT NULL,
    removed_at BIGINT,
    CONSTRAINT person_name_is_unique UNIQUE (tenant_id, name)
);
CREATE INDEX people_by_email ON people (email);

CREATE TABLE policies (
    tenant_id    TEXT NOT NULL REFERENCES tenants,
    version      BIGINT NOT NULL,
    rules        TEXT NOT NULL,
    tenant_rules TEXT NOT NULL,
    PRIMARY KEY (tenant_id, version)
);

-- A tenant's audit trail, and the row on which its writers queue.
CREATE TABLE changes (
    tenant_id TEXT NOT NULL REFERENCES tenants,
    seq       BIGINT NOT NULL,
    type      TEXT NOT NULL,
    at        BIGINT NOT NULL,
    kind      TEXT NOT NULL,
    actor     TEXT NOT NULL,
    actor_id  TEXT NOT NULL,
    subject   TEXT NOT NULL,
    owner_id  TEXT NOT NULL,
    tool      TEXT NOT NULL,
    detail    TEXT NOT NULL,
    prev_hash TEXT NOT NULL,
    hash      TEXT NOT NULL,
    PRIMARY KEY (tenant_id, seq)
);
CREATE INDEX changes_by_time ON changes (tenant_id, at, seq);
CREATE INDEX changes_by_owner ON changes (tenant_id, owner_id, at, seq);
CREATE INDEX changes_by_actor ON changes (tenant_id, actor_id, at, seq);
CREATE INDEX changes_by_tool ON changes (tenant_id, tool, at, seq);
CREATE INDEX changes_by_kind ON changes (tenant_id, kind, at, seq);

CREATE TABLE change_heads (
    tenant_id TEXT PRIMARY KEY REFERENCES tenants,
    seq       BIGINT NOT NULL,
    hash      TEXT NOT NULL
);

-- A browser's sign-in and a sign-in link are tokens too. Each dies with the API token that is its root.
CREATE TABLE tokens (
    id          TEXT PRIMARY KEY,
    tenant_id   TEXT NOT NULL REFERENCES tenants,
    owner_id    TEXT NOT NULL REFERENCES people,
    name        TEXT NOT NULL,
    role        TEXT NOT NULL,
    kind        TEXT NOT NULL,
    root_id     TEXT NOT NULL,
    tools       TEXT,
    budget      TEXT NOT NULL,
    per_minute  BIGINT NOT NULL,
    issuer      TEXT NOT NULL,
    secret_hash TEXT NOT NULL CONSTRAINT token_secret_is_unique UNIQUE,
    created_at  BIGINT NOT NULL,
    expires_at  BIGINT,
    revoked_at  BIGINT,
    suspended_at BIGINT
);

CREATE TABLE connections (
    tenant_id     TEXT NOT NULL REFERENCES tenants,
    owner_id      TEXT NOT NULL REFERENCES people,
    provider      TEXT NOT NULL,
    account       TEXT NOT NULL,
    status        TEXT NOT NULL,
    sealed_secret TEXT NOT NULL,
    connected_at  BIGINT NOT NULL,
    PRIMARY KEY (owner_id, provider)
);

CREATE TABLE idempotency_keys (
    tenant_id    TEXT NOT NULL REFERENCES tenants,
    owner_id     TEXT NOT NULL REFERENCES people,
    token_id     TEXT NOT NULL REFERENCES tokens,
    key          TEXT NOT NULL,
    request_hash TEXT NOT NULL,
    created      TEXT NOT NULL,
    PRIMARY KEY (token_id, key)
);
CREATE INDEX idempotency_keys_by_created ON idempotency_keys (created);

CREATE TABLE work_items (
    id         TEXT PRIMARY KEY,
    tenant_id  TEXT NOT NULL REFERENCES tenants,
    owner_id   TEXT NOT NULL REFERENCES people,
    created_by TEXT NOT NULL REFERENCES tokens,
    revision   BIGINT NOT NULL
);

CREATE TABLE revisions (
    id           TEXT NOT NULL REFERENCES work_items,
    revision     BIGINT NOT NULL,
    tenant_id    TEXT NOT NULL REFERENCES tenants,
    owner_id     TEXT NOT NULL REFERENCES people,
    created_by   TEXT NOT NULL REFERENCES tokens,
    title        TEXT NOT NULL,
    instructions TEXT NOT NULL,
    documents    TEXT NOT NULL,
    author       TEXT NOT NULL,
    acceptance   TEXT,
    created_at   BIGINT NOT NULL,
    erased_at    BIGINT,
    erased_by    TEXT,
    PRIMARY KEY (id, revision)
);
CREATE INDEX revisions_by_owner ON revisions (owner_id, created_at, id);
CREATE INDEX revisions_by_tenant ON revisions (tenant_id, created_at, id);

CREATE TABLE files (
    tenant_id TEXT NOT NULL REFERENCES tenants,
    owner_id  TEXT NOT NULL REFERENCES people,
    sha256    TEXT NOT NULL,
    content   BYTEA NOT NULL,
    PRIMARY KEY (owner_id, sha256)
);

CREATE TABLE runs (
    id               TEXT PRIMARY KEY,
    tenant_id        TEXT NOT NULL REFERENCES tenants,
    owner_id         TEXT NOT NULL REFERENCES people,
    created_by       TEXT NOT NULL REFERENCES tokens,
    work_item_id     TEXT NOT NULL,
    revision         BIGINT NOT NULL,
    parent_id        TEXT REFERENCES runs,
    root_id          TEXT NOT NULL REFERENCES runs,
    instructions     TEXT NOT NULL,
    lent             TEXT NOT NULL,
    title            TEXT NOT NULL,
    driver           TEXT NOT NULL,
    model            TEXT NOT NULL,
    tools            TEXT NOT NULL,
    deadline         BIGINT NOT NULL,
    approval_timeout BIGINT NOT NULL,
    contract         TEXT NOT NULL,
    task_type        TEXT NOT NULL,
    request_id       TEXT NOT NULL,
    correlation_id   TEXT NOT NULL,
    carried          BOOLEAN NOT NULL,
    evaluation_id    TEXT NOT NULL,
    case_id          TEXT NOT NULL,
    created_at       BIGINT NOT NULL,
    status           TEXT NOT NULL,
    reason           TEXT NOT NULL,
    error            TEXT,
    budget           TEXT NOT NULL,
    used             TEXT NOT NULL,
    answer           TEXT NOT NULL,
    verdict          TEXT,
    progress         TEXT NOT NULL,
    needs            TEXT,
    ended_at         BIGINT,
    erase_at         BIGINT,
    erased_at        BIGINT,
    erased_by        TEXT,
    -- On a root: how often its tree has changed since it ended, and how many of those its row of run_reports covers.
    report_wanted    BIGINT NOT NULL DEFAULT 0,
    report_made      BIGINT NOT NULL DEFAULT 0,
    -- For the sweep: a change that the workflow has yet to see, its next timer, and whether it is needed at all.
    wake_pending     BOOLEAN NOT NULL,
    wake_at          BIGINT,
    closed           BOOLEAN NOT NULL,
    CONSTRAINT run_is_bound_to_a_revision FOREIGN KEY (work_item_id, revision) REFERENCES revisions,
    CONSTRAINT only_an_ended_run_has_an_end CHECK ((status IN ('running', 'waiting', 'paused')) = (ended_at IS NULL)),
    CONSTRAINT a_held_run_has_a_reason CHECK ((status IN ('waiting', 'paused')) = (reason <> ''))
);
CREATE INDEX runs_to_report ON runs (id) WHERE report_wanted > report_made;
CREATE INDEX runs_by_case ON runs (case_id) WHERE case_id <> '';
CREATE INDEX runs_by_evaluation ON runs (evaluation_id) WHERE evaluation_id <> '';
CREATE INDEX runs_by_owner ON runs (owner_id, created_at, id);
CREATE INDEX runs_by_status ON runs (owner_id, status, created_at, id);
CREATE INDEX runs_by_tenant ON runs (tenant_id, created_at, id);
CREATE INDEX runs_by_work_item ON runs (work_item_id);
CREATE INDEX runs_by_root ON runs (root_id);
CREATE INDEX runs_to_wake ON runs (id) WHERE wake_pending;
CREATE INDEX runs_by_timer ON runs (wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX runs_to_erase ON runs (erase_at) WHERE erase_at IS NOT NULL;
CREATE INDEX runs_not_closed ON runs (id) WHERE NOT closed;

CREATE TABLE steps (
    run_id           TEXT NOT NULL REFERENCES runs,
    number           BIGINT NOT NULL,
    tenant_id        TEXT NOT NULL,
    owner_id         TEXT NOT NULL,
    kind             TEXT NOT NULL,
    tool             TEXT NOT NULL,
    call_id          TEXT NOT NULL,
    proposal_id      TEXT NOT NULL,
    created_at       BIGINT NOT NULL,
    status           TEXT NOT NULL,
    attempts         TEXT NOT NULL,
    not_before       BIGINT,
    failures         BIGINT NOT NULL,
    needs_connection BOOLEAN NOT NULL,
    is_open          BOOLEAN NOT NULL,
    PRIMARY KEY (run_id, number),
    CONSTRAINT a_completed_step_is_closed CHECK (status <> 'completed' OR NOT is_open)
);
CREATE INDEX steps_open ON steps (run_id, number) WHERE is_open;
CREATE INDEX steps_needing_connection ON steps (owner_id) WHERE needs_connection;

CREATE TABLE calls (
    id          TEXT PRIMARY KEY,
    tenant_id   TEXT NOT NULL,
    owner_id    TEXT NOT NULL,
    run_id      TEXT NOT NULL REFERENCES runs,
    number      BIGINT NOT NULL,
    kind        TEXT NOT NULL,
    tool        TEXT NOT NULL,
    arguments   TEXT NOT NULL,
    key         TEXT NOT NULL,
    key_hash    TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    reason      TEXT NOT NULL,
    alternative TEXT NOT NULL,
    expires_in  BIGINT NOT NULL,
    created_at  BIGINT NOT NULL,
    status      TEXT NOT NULL,
    step        BIGINT NOT NULL,
    result      TEXT,
    error       TEXT,
    verdict     TEXT,
    proposal_id TEXT NOT NULL,
    question_id TEXT NOT NULL,
    edited      BOOLEAN NOT NULL,
    edited_to   TEXT,
    claimable   BOOLEAN NOT NULL,
    child_id    TEXT NOT NULL,
    script_id   TEXT NOT NULL,
    journalled  TEXT,
    library     BIGINT NOT NULL,
    memories    TEXT,
    acted       BIGINT NOT NULL,
    told        TEXT NOT NULL,
    untold      BOOLEAN NOT NULL,
    CONSTRAINT call_number_is_unique UNIQUE (run_id, number)
);
CREATE UNIQUE INDEX call_key_is_unique ON calls (owner_id, key_hash) WHERE key_hash <> '';
CREATE INDEX calls_by_script ON calls (script_id, number) WHERE script_id <> '';
CREATE INDEX calls_by_step ON calls (run_id, step);
CREATE INDEX calls_open ON calls (run_id, number) WHERE (status IN ('running', 'pending', 'unknown') OR untold);

CREATE TABLE proposals (
    id             TEXT PRIMARY KEY,
    tenant_id      TEXT NOT NULL,
    owner_id       TEXT NOT NULL,
    run_id         TEXT NOT NULL REFERENCES runs,
    call_id        TEXT NOT NULL REFERENCES calls,
    call_number    BIGINT NOT NULL,
    tool           TEXT NOT NULL,
    definition     TEXT NOT NULL,
    terms          TEXT NOT NULL,
    digest         TEXT NOT NULL,
    reason         TEXT NOT NULL,
    alternative    TEXT NOT NULL,
    verdict        TEXT NOT NULL,
    policy_version BIGINT NOT NULL,
    replaces       TEXT NOT NULL,
    expires_at     BIGINT NOT NULL,
    created_at     BIGINT NOT NULL,
    status         TEXT NOT NULL,
    warnings       TEXT NOT NULL,
    doubt          TEXT,
    decision       TEXT,
    approvals      TEXT,
    awaits         TEXT NOT NULL,
    grant_id       TEXT NOT NULL,
    undo_run_id    TEXT NOT NULL,
    claim          TEXT,
    settlement     TEXT,
    receipt        TEXT,
    error          TEXT,
    replaced_by    TEXT NOT NULL,
    CONSTRAINT no_approval_or_claim_without_a_decision CHECK (decision IS NOT NULL OR (status <> 'approved' AND claim IS NULL)),
    -- An action that is found after a restore has lost its claim.
    CONSTRAINT no_attempt_without_a_claim CHECK ((status IN ('executing', 'executed', 'failed', 'unknown')) = (claim IS NOT NULL)
        OR status = 'executed' AND doubt IS NOT NULL),
    CONSTRAINT executed_has_a_receipt CHECK ((status = 'executed') = (receipt IS NOT NULL))
);
CREATE INDEX proposals_by_owner ON proposals (owner_id, created_at, id);
CREATE INDEX proposals_by_status ON proposals (owner_id, status, created_at, id);
CREATE INDEX proposals_by_expiry ON proposals (owner_id, status, awaits, expires_at, created_at, id, run_id) WHERE status = 'pending';
CREATE INDEX proposals_by_tenant ON proposals (tenant_id, created_at, id);
CREATE INDEX proposals_by_tenant_status ON proposals (tenant_id, status, created_at, id);
CREATE INDEX proposals_with_a_quorum ON proposals (tenant_id, status, expires_at) WHERE awaits <> '';
CREATE INDEX proposals_by_grant ON proposals (grant_id, created_at, id) WHERE grant_id <> '';
CREATE INDEX proposals_by_run ON proposals (run_id, created_at, id);
CREATE INDEX proposals_open ON proposals (run_id, created_at, id) WHERE status IN ('pending', 'approved', 'executing', 'unknown');

CREATE TABLE proposal_traits (
    tenant_id   TEXT NOT NULL,
    owner_id    TEXT NOT NULL,
    kind        TEXT NOT NULL,
    value       TEXT NOT NULL,
    proposal_id TEXT NOT NULL REFERENCES proposals,
    PRIMARY KEY (proposal_id, kind, value)
);
CREATE INDEX proposal_traits_by_value ON proposal_traits (owner_id, value);

CREATE TABLE grants (
    id           TEXT PRIMARY KEY,
    tenant_id    TEXT NOT NULL REFERENCES tenants,
    owner_id     TEXT NOT NULL REFERENCES people,
    tool         TEXT NOT NULL,
    definition   TEXT NOT NULL,
    condition    TEXT NOT NULL,
    scope        TEXT NOT NULL,
    run_id       TEXT NOT NULL,
    work_item_id TEXT NOT NULL,
    holder       TEXT NOT NULL,
    target       TEXT NOT NULL,
    inherit      BOOLEAN NOT NULL,
    max_uses     BIGINT NOT NULL,
    expires_at   BIGINT NOT NULL,
    created_by   TEXT NOT NULL,
    created_at   BIGINT NOT NULL,
    uses         BIGINT NOT NULL,
    status       TEXT NOT NULL,
    ended_by     TEXT,
    ended_at     BIGINT,
    CONSTRAINT a_grant_is_not_overdrawn CHECK (max_uses = 0 OR uses <= max_uses)
);
CREATE INDEX grants_by_owner ON grants (owner_id, created_at, id);
CREATE INDEX grants_active ON grants (owner_id, tool, expires_at) WHERE status = 'active';

-- run_id is the run that an entry came from, and terms its text as it is indexed. Each database has its own index.
CREATE TABLE memories (
    id             TEXT PRIMARY KEY,
    tenant_id      TEXT NOT NULL REFERENCES tenants,
    owner_id       TEXT NOT NULL REFERENCES people,
    kind           TEXT NOT NULL,
    scope          TEXT NOT NULL,
    work_item_id   TEXT NOT NULL,
    holder         TEXT NOT NULL,
    run_id         TEXT NOT NULL,
    created_at     BIGINT NOT NULL,
    version        BIGINT NOT NULL,
    text           TEXT NOT NULL,
    terms          TEXT NOT NULL,
    reason         TEXT NOT NULL,
    confidence     DOUBLE PRECISION NOT NULL,
    classification TEXT NOT NULL,
    source         TEXT NOT NULL,
    retention      BIGINT NOT NULL,
    expires_at     BIGINT,
    corrected_by   TEXT,
    corrected_at   BIGINT,
    CONSTRAINT working_memory_stays_in_its_run CHECK ((kind = 'working') = (scope = 'run'))
);
CREATE INDEX memories_by_owner ON memories (owner_id, created_at, id);
CREATE INDEX memories_by_run ON memories (run_id);
CREATE INDEX memories_by_expiry ON memories (expires_at) WHERE expires_at IS NOT NULL;

CREATE TABLE questions (
    id          TEXT PRIMARY KEY,
    tenant_id   TEXT NOT NULL,
    owner_id    TEXT NOT NULL,
    run_id      TEXT NOT NULL REFERENCES runs,
    call_id     TEXT NOT NULL REFERENCES calls,
    chain       TEXT,
    ask         TEXT NOT NULL,
    created_at  BIGINT NOT NULL,
    status      TEXT NOT NULL,
    answer      TEXT NOT NULL,
    answered_by TEXT,
    answered_at BIGINT,
    CONSTRAINT an_answer_has_an_author CHECK ((status = 'answered') = (answered_by IS NOT NULL))
);
CREATE INDEX questions_by_owner ON questions (owner_id, status, created_at, id);
CREATE INDEX questions_by_tenant ON questions (tenant_id, status, created_at, id);
CREATE INDEX questions_by_run ON questions (run_id, status);

CREATE TABLE messages (
    run_id    TEXT NOT NULL REFERENCES runs,
    number    BIGINT NOT NULL,
    tenant_id TEXT NOT NULL,
    owner_id  TEXT NOT NULL,
    step      BIGINT NOT NULL,
    memo      TEXT,
    pinned    BOOLEAN NOT NULL,
    message   TEXT NOT NULL,
    result_of TEXT,
    PRIMARY KEY (run_id, number)
);
CREATE INDEX messages_pinned ON messages (run_id, number) WHERE pinned;
CREATE INDEX messages_by_step ON messages (run_id, step);

CREATE TABLE functions (
    run_id    TEXT NOT NULL REFERENCES runs,
    number    BIGINT NOT NULL,
    tenant_id TEXT NOT NULL,
    owner_id  TEXT NOT NULL,
    name      TEXT NOT NULL,
    source    TEXT NOT NULL,
    PRIMARY KEY (run_id, number)
);

CREATE TABLE events (
    run_id    TEXT NOT NULL REFERENCES runs,
    seq       BIGINT NOT NULL,
    tenant_id TEXT NOT NULL,
    owner_id  TEXT NOT NULL,
    header    TEXT NOT NULL,
    hash      TEXT NOT NULL,
    salt      TEXT NOT NULL,
    content   TEXT,
    result_of TEXT,
    PRIMARY KEY (run_id, seq)
);

-- What the model has written so far in a turn. It is no record: the reply is, once it is whole.
CREATE TABLE streams (
    run_id    TEXT PRIMARY KEY REFERENCES runs,
    tenant_id TEXT NOT NULL,
    owner_id  TEXT NOT NULL,
    step      BIGINT NOT NULL,
    text      TEXT NOT NULL
);

CREATE TABLE spending (
    run_id    TEXT NOT NULL REFERENCES runs,
    step      BIGINT NOT NULL,
    attempt   BIGINT NOT NULL,
    route     BIGINT NOT NULL,
    tenant_id TEXT NOT NULL,
    owner_id  TEXT NOT NULL,
    at        BIGINT NOT NULL,
    tokens    BIGINT NOT NULL,
    cost_usd  DOUBLE PRECISION NOT NULL,
    in_flight BOOLEAN NOT NULL,
    PRIMARY KEY (run_id, step, attempt, route)
);
CREATE INDEX spending_by_owner ON spending (owner_id, at);

CREATE TABLE profiles (
    tenant_id    TEXT NOT NULL REFERENCES tenants,
    owner_id     TEXT NOT NULL REFERENCES people,
    name         TEXT NOT NULL,
    version      BIGINT NOT NULL,
    instructions TEXT NOT NULL,
    functions    TEXT NOT NULL,
    defaults     TEXT NOT NULL,
    digest       TEXT NOT NULL,
    created_at   BIGINT NOT NULL,
    PRIMARY KEY (owner_id, name, version)
);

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

-- Rows are only ever added. A profile's last one says which version is current.
CREATE TABLE profile_admissions (
    tenant_id   TEXT NOT NULL REFERENCES tenants,
    owner_id    TEXT NOT NULL REFERENCES people,
    name        TEXT NOT NULL,
    number      BIGINT NOT NULL,
    version     BIGINT NOT NULL,
    kind        TEXT NOT NULL,
    replaces    BIGINT NOT NULL,
    proposal_id TEXT NOT NULL,
    admitted_by TEXT NOT NULL,
    at          BIGINT NOT NULL,
    PRIMARY KEY (owner_id, name, number),
    CONSTRAINT an_admission_is_of_a_version FOREIGN KEY (owner_id, name, version) REFERENCES profiles
);
CREATE UNIQUE INDEX a_proposal_admits_once ON profile_admissions (proposal_id) WHERE proposal_id <> '';

-- A deleted case keeps its row, without content, so that erasing its run still finds its trials.
CREATE TABLE cases (
    id           TEXT PRIMARY KEY,
    tenant_id    TEXT NOT NULL REFERENCES tenants,
    owner_id     TEXT NOT NULL REFERENCES people,
    run_id       TEXT NOT NULL REFERENCES runs,
    work_item_id TEXT NOT NULL,
    revision     BIGINT NOT NULL,
    name         TEXT NOT NULL,
    profile      TEXT NOT NULL,
    recorded     BIGINT NOT NULL,
    wanted       BIGINT NOT NULL,
    rejected     BIGINT NOT NULL,
    rulings      TEXT,
    created_at   BIGINT NOT NULL,
    deleted_at   BIGINT
);
CREATE INDEX cases_by_owner ON cases (owner_id, created_at, id);
CREATE INDEX cases_by_run ON cases (run_id);

CREATE TABLE recordings (
    case_id   TEXT NOT NULL REFERENCES cases,
    number    BIGINT NOT NULL,
    tenant_id TEXT NOT NULL,
    owner_id  TEXT NOT NULL,
    tool      TEXT NOT NULL,
    arguments TEXT NOT NULL,
    error     TEXT,
    result    TEXT,
    PRIMARY KEY (case_id, number)
);

CREATE TABLE evaluations (
    id                TEXT PRIMARY KEY,
    tenant_id         TEXT NOT NULL REFERENCES tenants,
    owner_id          TEXT NOT NULL REFERENCES people,
    profile           TEXT NOT NULL,
    current_version   BIGINT NOT NULL,
    candidate_version BIGINT NOT NULL,
    created_at        BIGINT NOT NULL,
    CONSTRAINT a_candidate_is_a_version FOREIGN KEY (owner_id, profile, candidate_version) REFERENCES profiles
);
CREATE INDEX evaluations_by_owner ON evaluations (owner_id, created_at, id);

-- The report of each ended root, with its numbers again as columns that can be added up. The ledger is the truth.
CREATE TABLE run_reports (
    run_id                TEXT PRIMARY KEY REFERENCES runs,
    tenant_id             TEXT NOT NULL,
    owner_id              TEXT NOT NULL,
    ended_at              BIGINT NOT NULL,
    report                TEXT NOT NULL,
    profile               TEXT NOT NULL,
    profile_version       BIGINT NOT NULL,
    runs                  BIGINT NOT NULL,
    completed             BIGINT NOT NULL,
    evidence_complete     BIGINT NOT NULL,
    rules                 BIGINT NOT NULL,
    rules_met             BIGINT NOT NULL,
    answers_refused       BIGINT NOT NULL,
    calls                 BIGINT NOT NULL,
    calls_denied          BIGINT NOT NULL,
    calls_failed          BIGINT NOT NULL,
    proposals             BIGINT NOT NULL,
    warnings              BIGINT NOT NULL,
    approved              BIGINT NOT NULL,
    granted               BIGINT NOT NULL,
    edited                BIGINT NOT NULL,
    rejected              BIGINT NOT NULL,
    lapsed                BIGINT NOT NULL,
    tokens                BIGINT NOT NULL,
    cost_usd              DOUBLE PRECISION NOT NULL,
    working_seconds       DOUBLE PRECISION NOT NULL,
    waiting_owner_seconds DOUBLE PRECISION NOT NULL,
    waiting_other_seconds DOUBLE PRECISION NOT NULL,
    lost_leases           BIGINT NOT NULL,
    retries               BIGINT NOT NULL,
    model_failures        BIGINT NOT NULL,
    reconciled            BIGINT NOT NULL
);
CREATE INDEX run_reports_by_owner ON run_reports (owner_id, ended_at);

-- An erasure whose bytes may still be in the SQLite file or its log. The row outlasts a crash, so the wipe does too.
CREATE TABLE unwiped (
    id TEXT PRIMARY KEY
);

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

-- Who each person is at an identity provider, from their first sign-in there.
CREATE TABLE identities (
    tenant_id TEXT NOT NULL REFERENCES tenants,
    owner_id  TEXT NOT NULL REFERENCES people,
    issuer    TEXT NOT NULL,
    subject   TEXT NOT NULL,
    PRIMARY KEY (owner_id, issuer),
    CONSTRAINT identity_is_one_person UNIQUE (issuer, subject, tenant_id)
);
