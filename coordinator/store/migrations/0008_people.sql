-- A removed user keeps their row, so that nobody new takes their name and with it their conversations.
CREATE TABLE users (
    name      text PRIMARY KEY,
    role      text NOT NULL CHECK (role IN ('owner', 'member', 'guest')),
    executors text[] NOT NULL DEFAULT '{}',
    secrets   text[] NOT NULL DEFAULT '{}',
    removed   boolean NOT NULL DEFAULT false
);
INSERT INTO users (name, role) VALUES ('owner', 'owner');

CREATE TABLE tokens (
    id         uuid PRIMARY KEY,
    user_name  text NOT NULL REFERENCES users,
    label      text NOT NULL,
    -- SHA-256. A token is 256 random bits, so a slow hash would add nothing.
    hash       bytea NOT NULL UNIQUE,
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz,
    revoked    boolean NOT NULL DEFAULT false
);
CREATE INDEX tokens_of_user ON tokens (user_name);
CREATE VIEW live_tokens AS
    SELECT t.* FROM tokens t JOIN users u ON u.name = t.user_name
    WHERE NOT t.revoked AND NOT u.removed AND coalesce(t.expires_at > now(), true);

-- A conversation's user is in its settings. These can exist outside any conversation.
ALTER TABLE todos ADD user_name text NOT NULL DEFAULT 'owner';
ALTER TABLE sent_files ADD user_name text NOT NULL DEFAULT 'owner';
ALTER TABLE calls
    ADD user_name       text NOT NULL DEFAULT 'owner',
    ADD agent           text,
    ADD summary         text NOT NULL DEFAULT '',
    ADD outcome         text,
    -- The id of the question in `question`: the call's own, unless a rule asks.
    ADD approval        uuid,
    ADD decided_by      text,
    -- A rule's approval moves here once it is given, which leaves room for the tool's own question.
    ADD rule_approval   uuid,
    ADD rule_subject    text,
    ADD rule_decision   text,
    ADD rule_decided_by text;
UPDATE calls SET approval = id WHERE question IS NOT NULL;
CREATE INDEX calls_by_approval ON calls (approval) WHERE approval IS NOT NULL;
CREATE INDEX calls_by_rule_approval ON calls (rule_approval) WHERE rule_approval IS NOT NULL;
CREATE INDEX calls_in_order ON calls (created_at, id);

-- Administrative acts. One is written before it is carried out, and gets its outcome afterwards.
CREATE TABLE acts (
    id         uuid PRIMARY KEY,
    created_at timestamptz NOT NULL DEFAULT now(),
    user_name  text NOT NULL,
    action     text NOT NULL,
    summary    text NOT NULL DEFAULT '',
    outcome    text
);
CREATE INDEX acts_in_order ON acts (created_at, id);

-- One row for each request to a model, written before it is sent. It outlives its conversation.
CREATE TABLE model_requests (
    id               uuid PRIMARY KEY,
    created_at       timestamptz NOT NULL DEFAULT now(),
    -- The date in the owner's time zone.
    day              text NOT NULL,
    user_name        text NOT NULL,
    agent            text NOT NULL,
    -- A sub-agent's requests count under its parent's conversation and turn.
    conversation     uuid NOT NULL,
    turn             uuid NOT NULL,
    model            text NOT NULL,
    purpose          text NOT NULL,
    -- The lease that it was made under. Once that has ended, nobody will settle it.
    made_in          uuid NOT NULL,
    epoch            bigint NOT NULL,
    reserved_tokens  bigint NOT NULL,
    reserved_dollars double precision NOT NULL,
    -- Until it has an outcome, these are an estimate of its prompt.
    input_tokens     bigint NOT NULL,
    cached_tokens    bigint NOT NULL DEFAULT 0,
    output_tokens    bigint NOT NULL DEFAULT 0,
    dollars          double precision,
    estimated        boolean NOT NULL DEFAULT true,
    outcome          text
);
CREATE INDEX model_requests_of_day ON model_requests (day, user_name);
CREATE INDEX model_requests_of_conversation ON model_requests (conversation, turn);
CREATE INDEX model_requests_by_age ON model_requests (created_at);
