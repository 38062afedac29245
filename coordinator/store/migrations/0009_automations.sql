-- Whatever fires on time: automations, reminders, the heartbeat and autonomous wake.
CREATE TABLE automations (
    id         uuid PRIMARY KEY,
    owner      text NOT NULL,
    kind       text NOT NULL CHECK (kind IN ('automation', 'reminder', 'heartbeat', 'wake')),
    name       text NOT NULL,
    schedule   text NOT NULL,
    job        text NOT NULL,
    -- The conversation whose workspace it uses, and the one that hears from it. Neither expires before it does.
    home       uuid NOT NULL,
    deliver_to uuid NOT NULL,
    -- The subjects of the calls that its runs may make without asking.
    approvals  text[] NOT NULL DEFAULT '{}',
    -- A deleted one keeps its row a while, so that its run is stopped and a repeated call finds it.
    state      text NOT NULL DEFAULT 'active' CHECK (state IN ('active', 'disabled', 'ended', 'deleted')),
    why        text,
    next_at    timestamptz,
    failures   integer NOT NULL DEFAULT 0,
    webhook    bytea,
    revision   integer NOT NULL DEFAULT 0,
    created_at timestamptz NOT NULL DEFAULT now(),
    changed_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX automations_due ON automations (next_at) WHERE state = 'active';
CREATE INDEX automations_of_owner ON automations (owner, state);

-- The queue and the history. A run that uses tools has a conversation with the run's id.
CREATE TABLE automation_runs (
    id             uuid PRIMARY KEY,
    automation     uuid NOT NULL REFERENCES automations ON DELETE CASCADE,
    -- Taken under the lock of the automation's row, so runs commit in this order.
    ordinal        bigint GENERATED ALWAYS AS IDENTITY,
    cause          text NOT NULL CHECK (cause IN ('schedule', 'manual', 'webhook')),
    due_at         timestamptz NOT NULL,
    -- As it was when the run was queued: an edit does not change a run half-way.
    job            text NOT NULL,
    input          bytea,
    status         text NOT NULL DEFAULT 'queued'
                   CHECK (status IN ('queued', 'running', 'waiting', 'done', 'failed', 'skipped')),
    output         bytea,
    message        bytea,
    delivery       text NOT NULL DEFAULT 'none' CHECK (delivery IN ('none', 'pending', 'delivered', 'failed')),
    delivery_error text,
    -- Who works on it, and when it is next looked at. With no `check_at`, nothing is left to do.
    replica        uuid,
    check_at       timestamptz DEFAULT now(),
    -- When it started, or last waited for an executor or a person.
    active_since   timestamptz,
    ended_at       timestamptz
);
CREATE INDEX automation_runs_in_order ON automation_runs (automation, ordinal);
CREATE INDEX automation_runs_open ON automation_runs (automation, ordinal) WHERE check_at IS NOT NULL;
