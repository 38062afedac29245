-- A sub-agent is a conversation that a call started. `parent` is that call's conversation, if it has one.
ALTER TABLE conversations
    ADD parent      uuid REFERENCES conversations ON DELETE CASCADE,
    ADD parent_call uuid;
CREATE INDEX conversations_of_parent ON conversations (parent) WHERE parent IS NOT NULL;
CREATE INDEX conversations_of_call ON conversations (parent_call) WHERE parent_call IS NOT NULL;

-- A removed item keeps its row, so that its number is not used again and a repeated call finds it.
CREATE TABLE todos (
    added_by     uuid PRIMARY KEY,
    -- NULL is the list of calls made outside any conversation.
    conversation uuid REFERENCES conversations ON DELETE CASCADE,
    number       integer NOT NULL,
    text         bytea NOT NULL,
    done         boolean NOT NULL DEFAULT false,
    removed_by   uuid
);
CREATE INDEX todos_in_order ON todos (conversation, number);

-- The last restart that the agent asked for. There is one row.
CREATE TABLE last_restart (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    call     uuid NOT NULL,
    turn     uuid,
    at       timestamptz NOT NULL DEFAULT now()
);
