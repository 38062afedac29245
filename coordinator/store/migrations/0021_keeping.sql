-- Each time that this database was filled from a backup. Work that was due by `restored_at` may have been done
-- by the installation that the backup came from.
CREATE TABLE restores (
    backup      uuid NOT NULL,
    taken_at    timestamptz NOT NULL,
    restored_at timestamptz NOT NULL
);

ALTER TABLE turns
    -- When the backup was taken, for a turn that was unfinished in it and has not yet gone on.
    ADD held_since timestamptz,
    -- A message with a higher ordinal was written since the turn last said that it is held.
    ADD held_after bigint,
    ADD released   boolean NOT NULL DEFAULT false;
CREATE INDEX turns_held ON turns (ordinal) WHERE held_since IS NOT NULL;

-- It may have run since the backup, with no record here or on an executor to attach to.
ALTER TABLE calls ADD doubtful boolean NOT NULL DEFAULT false;

-- Authorities that were replaced, and are honoured until they are retired.
CREATE TABLE former_authorities (
    certificate bytea PRIMARY KEY,
    sealed_key  bytea NOT NULL,
    replaced_at timestamptz NOT NULL DEFAULT now()
);
-- The fingerprint of the authority that each one trusts. An invite that a pool's secret opens has none.
ALTER TABLE executors ADD authority bytea;
ALTER TABLE invites ADD authority bytea;

-- A sealed value names its key in bytes 2 to 9. These are such ids.
ALTER TABLE key_check ADD former_keys bytea[] NOT NULL DEFAULT '{}';
ALTER TABLE replicas ADD keys bytea[] NOT NULL DEFAULT '{}';

-- A replica hears of a rotation a moment after it, and must not store a value under the old key meanwhile.
CREATE FUNCTION is_under_former_key(value bytea) RETURNS boolean LANGUAGE sql AS
    'SELECT EXISTS (SELECT FROM key_check WHERE substring($1 FROM 2 FOR 8) = ANY(former_keys))';
CREATE FUNCTION refuse_former_key() RETURNS trigger LANGUAGE plpgsql AS
    $$BEGIN RAISE 'the secret key has been rotated' USING ERRCODE = 'serialization_failure'; END$$;

CREATE TRIGGER current_key BEFORE INSERT OR UPDATE OF sealed_key ON authority
    FOR EACH ROW WHEN (is_under_former_key(NEW.sealed_key)) EXECUTE FUNCTION refuse_former_key();
CREATE TRIGGER current_key BEFORE INSERT OR UPDATE OF sealed_key ON former_authorities
    FOR EACH ROW WHEN (is_under_former_key(NEW.sealed_key)) EXECUTE FUNCTION refuse_former_key();
CREATE TRIGGER current_key BEFORE INSERT OR UPDATE OF webhook ON automations
    FOR EACH ROW WHEN (is_under_former_key(NEW.webhook)) EXECUTE FUNCTION refuse_former_key();
CREATE TRIGGER current_key BEFORE INSERT OR UPDATE OF sealed ON custom_tools
    FOR EACH ROW WHEN (is_under_former_key(NEW.sealed)) EXECUTE FUNCTION refuse_former_key();
CREATE TRIGGER current_key BEFORE INSERT OR UPDATE OF sealed ON kept_replies
    FOR EACH ROW WHEN (is_under_former_key(NEW.sealed)) EXECUTE FUNCTION refuse_former_key();
CREATE TRIGGER current_key BEFORE INSERT OR UPDATE OF sealed ON mcp_logins
    FOR EACH ROW WHEN (is_under_former_key(NEW.sealed)) EXECUTE FUNCTION refuse_former_key();
CREATE TRIGGER current_key BEFORE INSERT OR UPDATE OF sealed ON secrets
    FOR EACH ROW WHEN (is_under_former_key(NEW.sealed)) EXECUTE FUNCTION refuse_former_key();
