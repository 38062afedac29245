-- Agents and projects that were created through the API. Those in the configuration are not stored.
CREATE TABLE definitions (
    kind text NOT NULL,
    name text NOT NULL,
    body text NOT NULL,
    PRIMARY KEY (kind, name)
);

-- The agent and activity that a conversation has switched to. Its settings keep those that it began with.
ALTER TABLE conversations ADD switched text;
