-- Where each conversation's work goes. A row outlives its executor, so that the conversation can be
-- told what became of its files.
CREATE TABLE workspaces (
    conversation uuid NOT NULL,
    executor text NOT NULL,
    -- The selectors, and the executor's own name, that lead here. Each is in one row of a conversation.
    targets text[] NOT NULL,
    -- Whether the folder is the conversation's own, and so may be moved or deleted.
    private boolean NOT NULL,
    -- The executor's incarnation at the last use. Under another, the folder may have been lost.
    incarnation text NOT NULL,
    state text NOT NULL DEFAULT 'ready' CHECK (state IN ('ready', 'moving', 'removing')),
    -- The replica that is moving or removing it.
    worker uuid,
    last_used timestamptz NOT NULL DEFAULT now(),
    -- Every call that was sent here and may not have ended, a sub-agent's too.
    calls uuid[] NOT NULL DEFAULT '{}',
    PRIMARY KEY (conversation, executor)
);
CREATE INDEX workspaces_by_executor ON workspaces (executor);
CREATE INDEX workspaces_in_transit ON workspaces (state) WHERE state <> 'ready';

-- Why a target no longer leads to the workspace that it used to. The next call is told.
CREATE TABLE workspace_notices (
    conversation uuid NOT NULL,
    target text NOT NULL,
    reason text NOT NULL,
    -- False where the target still leads to the files, which have been copied elsewhere.
    lost boolean NOT NULL DEFAULT true,
    -- The call that was told. It is told again if it is placed again after a crash.
    call uuid,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (conversation, target)
);

CREATE TABLE drains (
    executor text PRIMARY KEY REFERENCES executors ON DELETE CASCADE,
    moved integer NOT NULL DEFAULT 0,
    -- What held up the latest attempt to move a workspace.
    obstacle text
);
