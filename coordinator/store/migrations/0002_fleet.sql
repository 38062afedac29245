-- The certificate authority that every replica shares.
CREATE TABLE authority (
    only_row    boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    certificate bytea NOT NULL,
    sealed_key  bytea NOT NULL
);

CREATE TABLE invites (
    -- SHA-256 of the secret, which is not stored.
    id         bytea PRIMARY KEY,
    -- The executor's name, or the pool's.
    name       text NOT NULL,
    pool       boolean NOT NULL,
    local      boolean NOT NULL,
    -- Where the invited executor listens, if it does.
    dial       text,
    expires_at timestamptz NOT NULL,
    used_at    timestamptz
);

CREATE TABLE executors (
    name       text PRIMARY KEY,
    -- NULL while a local executor has its name but has not yet enrolled.
    public_key bytea UNIQUE,
    pool       text,
    -- The coordinator home whose child it is.
    seat       text UNIQUE,
    dial       text,
    revoked_at timestamptz,
    -- Its one link, the replica that holds it, and the executor process at its far end. The executor is
    -- online while there is a link and that replica is live.
    link       uuid,
    replica    uuid,
    instance   bytea,
    -- Its last HelloReply, as protobuf.
    hello      bytea,
    last_seen  timestamptz,
    CHECK ((link IS NULL) = (replica IS NULL))
-- A replica moves `last_seen` on for all its executors at once. With room in its page, a row is not copied
-- to the write-ahead log for that, and no index changes.
) WITH (fillfactor = 45);

-- Where each replica takes links.
CREATE TABLE replica_addresses (
    replica       uuid PRIMARY KEY,
    for_executors text[] NOT NULL,
    for_peers     text[] NOT NULL
);
