//! Files in workspaces, files that were sent to the user, and undo.

use longarm_store::{ConversationId, FileId};
use longarm_transfer::Algorithm;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The query of every route under `/v1/workspace`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct FileQuery {
    pub path: String,
    /// A name or a label selector. Absent: the conversation's, or the default.
    pub executor: Option<String>,
    /// Use this conversation's workspace.
    pub conversation: Option<ConversationId>,
    /// Where the owner's CLI was run. It applies on a local executor, and nowhere else.
    pub shell_folder: Option<String>,
    /// For a listing: also everything below a folder.
    pub recursive: bool,
    /// For a listing: also what is directly in a folder.
    pub children: bool,
    /// For an upload: the whole file's SHA-256 in hex. It is verified, and lets the upload be resumed.
    pub sha256: Option<String>,
    /// The body ends with the whole file's checksum of this kind, so that its sender can work that out meanwhile.
    pub checksum_follows: Option<Algorithm>,
    /// For an upload with `checksum_follows`: any name. The same name and path go on with the same upload.
    pub upload_id: Option<String>,
    /// For an upload, and for a download with `checksum_follows`: where in the file the body begins.
    pub offset: u64,
    /// For an upload.
    pub executable: bool,
}

/// `GET /v1/workspace/entries`: what is at the path, first.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Entries {
    pub executor: String,
    pub entries: Vec<Entry>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Entry {
    /// Relative to the workspace.
    pub path: String,
    pub kind: EntryKind,
    pub size: u64,
    pub executable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EntryKind {
    File,
    Folder,
    /// A link, FIFO, socket or device.
    Other,
}

/// `GET /v1/workspace/checksum`: of the file's first `size` bytes, which were all of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Checksum {
    pub size: u64,
    pub sha256: String,
}

/// `PUT /v1/workspace/file`, `PUT /v1/conversations/{id}/uploads/{name}` and `GET /v1/workspace/upload`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Upload {
    pub executor: String,
    pub path: String,
    /// The `offset` to go on from.
    pub received: u64,
    /// Whether the file is in place.
    pub complete: bool,
    /// Set once it is, unless it came with another kind of checksum.
    pub sha256: Option<String>,
}

/// `GET /v1/conversations/{id}/files`: the newest first.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SentFiles {
    pub files: Vec<SentFile>,
}

/// `GET /v1/files/{id}/about`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SentFile {
    pub id: FileId,
    pub name: String,
    pub media_type: String,
    pub caption: Option<String>,
    #[serde(flatten)]
    pub checksum: Checksum,
    /// The path that serves its bytes.
    pub url: String,
    #[schemars(with = "longarm_store::schema::Time")]
    pub created_at: jiff::Timestamp,
}

/// `POST /v1/turns/{id}/undo`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Undo {
    /// Only list the changes.
    pub dry_run: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Undone {
    /// False for a dry run.
    pub reverted: bool,
    pub changes: Vec<UndoChange>,
    /// What the turn changed that has no copy, being ignored or too large, as `EXECUTOR:PATH`.
    pub not_covered: Vec<String>,
    /// What undo never covers, in words.
    pub limits: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct UndoChange {
    pub executor: String,
    /// A folder's ends in `/`.
    pub path: String,
    /// `restore`, `recreate` or `remove`.
    pub action: String,
    /// It was changed again after the turn, which stops the undo.
    pub conflict: bool,
}
