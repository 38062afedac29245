-- JSON is kept as text and people's words as bytes: jsonb reorders keys, and text refuses NUL.

CREATE TABLE conversations (
    id         uuid PRIMARY KEY,
    settings   text NOT NULL,
    -- The lease. Every claim raises the epoch, and every write by the owner updates this row under it.
    owner      uuid,
    epoch      bigint NOT NULL DEFAULT 0,
    last_seq   bigint NOT NULL DEFAULT 0,
    -- When there is work to do. It stays in the past while a replica holds the lease.
    due_at     timestamptz,
    -- Raised by whatever the owner must notice: a message, a cancel, a decision.
    signal     bigint NOT NULL DEFAULT 0,
    -- Takeovers since the journal last grew.
    resumes    integer NOT NULL DEFAULT 0,
    created_at timestamptz NOT NULL DEFAULT now(),
    active_at  timestamptz NOT NULL DEFAULT now()
) WITH (fillfactor = 70);
CREATE INDEX conversations_due ON conversations (due_at) WHERE due_at IS NOT NULL;

CREATE TABLE turns (
    id               uuid PRIMARY KEY,
    conversation     uuid NOT NULL REFERENCES conversations ON DELETE CASCADE,
    ordinal          bigint GENERATED ALWAYS AS IDENTITY,
    -- A `!` command, which no later message joins.
    command          boolean NOT NULL,
    status           text NOT NULL DEFAULT 'queued'
                     CHECK (status IN ('queued', 'running', 'waiting', 'done', 'failed', 'cancelled')),
    cancel_requested boolean NOT NULL DEFAULT false,
    -- The message that a waiting turn wants answered.
    question         uuid,
    error            bytea,
    created_at       timestamptz NOT NULL DEFAULT now(),
    ended_at         timestamptz
);
CREATE INDEX turns_of_conversation ON turns (conversation, ended_at);

-- The inbox and the transcript. A turn's reply has the turn's id.
CREATE TABLE messages (
    id           uuid PRIMARY KEY,
    conversation uuid NOT NULL REFERENCES conversations ON DELETE CASCADE,
    turn         uuid NOT NULL,
    ordinal      bigint GENERATED ALWAYS AS IDENTITY,
    role         text NOT NULL CHECK (role IN ('user', 'assistant', 'system')),
    text         bytea NOT NULL,
    unread       boolean NOT NULL,
    created_at   timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX messages_in_order ON messages (conversation, ordinal);
CREATE INDEX messages_unread ON messages (conversation, ordinal) WHERE unread;

CREATE TABLE journal (
    conversation uuid NOT NULL REFERENCES conversations ON DELETE CASCADE,
    seq          bigint NOT NULL,
    turn         uuid NOT NULL,
    entry        text NOT NULL,
    created_at   timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (conversation, seq)
);

-- Where reading a journal can begin, since a compaction stands for the entries up to number `after`.
CREATE TABLE checkpoints (
    conversation uuid PRIMARY KEY REFERENCES conversations ON DELETE CASCADE,
    after        bigint NOT NULL,
    -- What still holds of those entries.
    carried      text NOT NULL
);

-- Every tool call, whoever made it. One with no turn is a direct call.
CREATE TABLE calls (
    id               uuid PRIMARY KEY,
    conversation     uuid REFERENCES conversations ON DELETE CASCADE,
    turn             uuid,
    tool             text NOT NULL,
    request          text NOT NULL,
    -- The tool's own record, written before it acts: for an executor tool, where the call is bound.
    progress         text,
    executors        text[] NOT NULL DEFAULT '{}',
    result           text,
    cancel_requested boolean NOT NULL DEFAULT false,
    -- What is left to do on the executor once the result is stored.
    owed             text CHECK (owed IN ('stop', 'release')),
    -- Who works on a direct call or on what is owed, and when. A turn's lease covers its other calls.
    owner            uuid,
    due_at           timestamptz,
    -- The executor whose return the call awaits, or '*' for any, and the seconds spent on that so far.
    waiting_for      text,
    waited           double precision NOT NULL DEFAULT 0,
    parked_at        timestamptz,
    -- An approval has its call's id. `subject` is the exact call that it is bound to.
    subject          text,
    question         text,
    expires_at       timestamptz,
    decision         text CHECK (decision IN ('once', 'conversation', 'denied', 'expired')),
    decided_at       timestamptz,
    created_at       timestamptz NOT NULL DEFAULT now(),
    finished_at      timestamptz
);
CREATE INDEX calls_due ON calls (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX calls_of_conversation ON calls (conversation, turn) WHERE conversation IS NOT NULL;
CREATE INDEX calls_waiting ON calls (waiting_for) WHERE waiting_for IS NOT NULL;
CREATE INDEX calls_asking ON calls (created_at) WHERE question IS NOT NULL AND decision IS NULL AND result IS NULL;
CREATE INDEX calls_by_age ON calls (created_at) WHERE conversation IS NULL;

-- Replies to requests with an Idempotency-Key, for routes that have no id of their own to repeat under.
CREATE TABLE kept_replies (
    key         uuid PRIMARY KEY,
    fingerprint uuid NOT NULL,
    sealed      bytea NOT NULL,
    created_at  timestamptz NOT NULL DEFAULT now()
);
