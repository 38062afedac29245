-- Files that were sent to the user. They are here so that any replica can serve them, and so that they
-- outlive their workspace.

CREATE TABLE sent_files (
    -- Derived from the call and the file's version, so a repeat of the call continues the same row.
    id           uuid PRIMARY KEY,
    conversation uuid REFERENCES conversations ON DELETE CASCADE,
    name         text NOT NULL,
    media_type   text NOT NULL,
    caption      text,
    size         bigint NOT NULL,
    -- Set once every piece is stored. Until then nobody sees the file.
    sha256       bytea,
    created_at   timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX sent_files_of_conversation ON sent_files (conversation, created_at);
CREATE INDEX sent_files_by_age ON sent_files (created_at);

CREATE TABLE sent_file_pieces (
    file  uuid NOT NULL REFERENCES sent_files ON DELETE CASCADE,
    start bigint NOT NULL,
    data  bytea NOT NULL,
    PRIMARY KEY (file, start)
);
-- Most such files are compressed already, and trying again costs more than it saves.
ALTER TABLE sent_file_pieces ALTER data SET STORAGE EXTERNAL;
