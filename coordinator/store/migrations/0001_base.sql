-- One row for each running coordinator process. A peer deletes the row of one that fell silent, and
-- that replica may come back under the same id, so no foreign key points here.
CREATE TABLE replicas (
    id           uuid PRIMARY KEY,
    -- The place that the process occupies. A newcomer in the same seat is its restart.
    seat         text NOT NULL,
    version      text NOT NULL,
    started_at   timestamptz NOT NULL DEFAULT now(),
    heartbeat_at timestamptz NOT NULL DEFAULT now()
);

-- Death is the deletion of a row, not the age of a heartbeat: after an outage of the database every
-- heartbeat is old, and no replica has died.
CREATE VIEW live_replicas AS SELECT id, version, started_at FROM replicas;

-- A known text sealed under the secret key, which tells a right key from a wrong one.
CREATE TABLE key_check (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    sealed   bytea NOT NULL
);

CREATE TABLE secrets (
    name       text PRIMARY KEY,
    sealed     bytea NOT NULL,
    updated_at timestamptz NOT NULL DEFAULT now()
);
