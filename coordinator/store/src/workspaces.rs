//! Which executor holds each conversation's workspace.

use std::collections::HashMap;

use crate::sql::Row;
use crate::{CallId, ConversationId, Store, StoreError};

/// Selects the calls in the row `w` that have no result. One that is still not journalled a minute after
/// the workspace's last use is taken to have been dropped.
macro_rules! unfinished_calls {
    () => {
        "SELECT listed.id FROM unnest(w.calls) listed (id) LEFT JOIN calls c ON c.id = listed.id
         WHERE c.result IS NULL AND (c.id IS NOT NULL OR w.last_used > now() - interval '1 minute')"
    };
}
pub(crate) use unfinished_calls;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Workspace {
    pub conversation: ConversationId,
    pub executor: String,
    /// The selectors, and the executor's own name, that lead here.
    pub targets: Vec<String>,
    /// Whether the folder is the conversation's own, and so may be moved or deleted.
    pub private: bool,
    /// The executor's incarnation at the last use.
    pub incarnation: String,
    /// False while it is being moved or removed.
    pub ready: bool,
}

/// A conversation's use of an executor, reached through one target.
#[derive(Clone, Copy, Debug)]
pub struct WorkspaceUse<'a> {
    pub conversation: ConversationId,
    pub target: &'a str,
    pub executor: &'a str,
    pub incarnation: &'a str,
    pub private: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum WorkspaceEntry {
    Entered(Option<WorkspaceNotice>),
    /// The workspace is being moved or removed, or the target leads elsewhere by now.
    Changed,
}

/// What has become of the workspace that a target used to lead to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WorkspaceNotice {
    pub reason: String,
    /// False where the target still leads to its files.
    pub lost: bool,
}

impl Workspace {
    pub(crate) fn from_row(row: &Row) -> Self {
        Self {
            conversation: row.get("conversation"),
            executor: row.get("executor"),
            targets: row.get("targets"),
            private: row.get("private"),
            incarnation: row.get("incarnation"),
            ready: row.get::<_, &str>("state") == "ready",
        }
    }

    /// The targets that leave the choice of executor open.
    pub fn selectors(&self) -> impl Iterator<Item = &str> {
        self.targets.iter().map(String::as_str).filter(|target| *target != self.executor)
    }
}

impl Store {
    /// A conversation's workspaces, the most recently used first.
    pub async fn workspaces(&self, conversation: ConversationId) -> Result<Vec<Workspace>, StoreError> {
        const SQL: &str = "SELECT * FROM workspaces WHERE conversation = $1 ORDER BY last_used DESC";
        Ok(self
            .query("read workspaces", SQL, &[&conversation])
            .await?
            .iter()
            .map(Workspace::from_row)
            .collect())
    }

    /// How many workspaces are in use on each executor.
    pub async fn workspace_counts(&self) -> Result<HashMap<String, u32>, StoreError> {
        const SQL: &str =
            "SELECT executor, count(*)::int FROM workspaces WHERE targets <> '{}' GROUP BY executor";
        let rows = self.query("count workspaces", SQL, &[]).await?;
        Ok(rows.iter().map(|row| (row.get(0), row.get::<_, i32>(1).unsigned_abs())).collect())
    }

    /// Makes a target lead to an executor. False if it leads somewhere already, if the conversation's
    /// workspace there is not ready, or if a selector would start a new one on a draining executor.
    pub async fn claim_workspace(&self, claim: WorkspaceUse<'_>) -> Result<bool, StoreError> {
        const LOCK: &str = "SELECT pg_advisory_xact_lock(hashtextextended($1::uuid::text, 3))";
        const CLAIM: &str = "
            INSERT INTO workspaces AS w (conversation, targets, executor, incarnation, private)
            SELECT $1::uuid, ARRAY[$2::text], $3::text, $4::text, $5::boolean
            WHERE NOT EXISTS (SELECT FROM workspaces WHERE conversation = $1 AND $2 = ANY (targets))
              AND ($2 = $3
                   OR NOT EXISTS (SELECT FROM drains WHERE executor = $3)
                   OR EXISTS (SELECT FROM workspaces WHERE conversation = $1 AND executor = $3))
            ON CONFLICT (conversation, executor) DO UPDATE
            SET targets = w.targets || excluded.targets, last_used = now() WHERE w.state = 'ready'";
        let WorkspaceUse { conversation, target, executor, incarnation, private } = claim;
        let tx = self.begin("place a workspace").await?;
        tx.execute(LOCK, &[&conversation]).await?;
        let claimed = tx.execute(CLAIM, &[&conversation, &target, &executor, &incarnation, &private]).await?;
        tx.commit().await?;
        Ok(claimed == 1)
    }

    /// Records that a call is about to use a workspace, which keeps it from being moved or expired.
    /// A repeat by the same call gets the same notice. With no call, it is kept for a minute and none is taken.
    pub async fn enter_workspace(
        &self,
        used: WorkspaceUse<'_>,
        call: Option<CallId>,
    ) -> Result<WorkspaceEntry, StoreError> {
        const SQL: &str = concat!(
            "WITH entered AS (
                UPDATE workspaces w SET last_used = now(), incarnation = $4, private = $5,
                    calls = coalesce($6::uuid, gen_random_uuid()) || ARRAY(",
            unfinished_calls!(),
            "           AND listed.id IS DISTINCT FROM $6 LIMIT 2000)
                WHERE conversation = $1 AND $2 = ANY (targets) AND executor = $3 AND state = 'ready'
                RETURNING executor
            ), told AS (
                UPDATE workspace_notices SET call = $6
                WHERE conversation = $1 AND target = $2 AND coalesce(call, $6) = $6
                  AND EXISTS (SELECT FROM entered)
                RETURNING reason, lost
            )
            SELECT reason, lost FROM entered LEFT JOIN told ON true"
        );
        let WorkspaceUse { conversation, target, executor, incarnation, private } = used;
        let row = self
            .query_opt(
                "enter a workspace",
                SQL,
                &[&conversation, &target, &executor, &incarnation, &private, &call],
            )
            .await?;
        let notice =
            |row: Row| Some(WorkspaceNotice { reason: row.get::<_, Option<_>>(0)?, lost: row.get(1) });
        Ok(row.map_or(WorkspaceEntry::Changed, |row| WorkspaceEntry::Entered(notice(row))))
    }

    /// Stops `targets` from leading to a workspace, and keeps `reason` for the next call through each.
    /// The folder stays until it expires. Does nothing if the workspace has changed since it was read.
    pub async fn abandon_workspace(
        &self,
        workspace: &Workspace,
        targets: &[&str],
        reason: &str,
    ) -> Result<(), StoreError> {
        const SQL: &str = "
            WITH abandoned AS (
                UPDATE workspaces SET targets = ARRAY(SELECT t FROM unnest(targets) t WHERE t <> ALL ($4))
                WHERE conversation = $1 AND executor = $2 AND incarnation = $3 AND targets @> $4 AND state = 'ready'
                RETURNING conversation
            )
            INSERT INTO workspace_notices (conversation, target, reason)
            SELECT conversation, unnest($4::text[]), $5 FROM abandoned
            ON CONFLICT (conversation, target) DO UPDATE
            SET reason = excluded.reason, lost = excluded.lost, call = NULL, created_at = now()";
        let Workspace { conversation, executor, incarnation, .. } = workspace;
        self.execute("abandon a workspace", SQL, &[conversation, executor, incarnation, &targets, &reason])
            .await?;
        Ok(())
    }

    /// Forgets a workspace whose folder no longer exists, and keeps `reason` for its next calls. Does
    /// nothing if it has been entered under another incarnation since it was read.
    pub async fn lose_workspace(&self, workspace: &Workspace, reason: &str) -> Result<(), StoreError> {
        const SQL: &str = "
            WITH lost AS (
                DELETE FROM workspaces
                WHERE conversation = $1 AND executor = $2 AND incarnation = $3 AND state = 'ready'
                RETURNING conversation, targets
            )
            INSERT INTO workspace_notices (conversation, target, reason)
            SELECT conversation, unnest(targets), $4 FROM lost
            ON CONFLICT (conversation, target) DO UPDATE
            SET reason = excluded.reason, lost = excluded.lost, call = NULL, created_at = now()";
        let Workspace { conversation, executor, incarnation, .. } = workspace;
        self.execute("forget a workspace", SQL, &[conversation, executor, incarnation, &reason])
            .await
            .map(drop)
    }
}
