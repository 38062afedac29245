//! Draining executors, and moving, expiring and removing workspaces.
//!
//! A move is three steps. [`Store::begin_move`] closes the source to calls and records the copy as
//! something to remove. The files are copied. [`Store::finish_move`] swaps the two roles. A crash at any
//! point therefore leaves one workspace in use, and one row that says what to clean up.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::workspaces::unfinished_calls;
use crate::{Store, StoreError, Workspace};

/// How far the drain of one executor has come.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DrainProgress {
    pub moved: u32,
    /// Workspaces that a selector still leads to.
    pub remaining: u32,
    /// Whether a call that was sent there has no result yet, or a moved workspace is still to be deleted.
    pub busy: bool,
    pub obstacle: Option<String>,
}

/// A condition on the row `w`: no call is using it or is on its way to it.
macro_rules! quiet {
    () => {
        concat!("NOT EXISTS (", unfinished_calls!(), ")")
    };
}

impl Store {
    /// A repeat does nothing. A drain that the executor began as it stopped becomes one that lasts.
    pub async fn start_drain(&self, executor: &str) -> Result<(), StoreError> {
        const SQL: &str =
            "INSERT INTO drains (executor) VALUES ($1) ON CONFLICT (executor) DO UPDATE SET instance = NULL";
        self.execute("start a drain", SQL, &[&executor]).await.map(drop)
    }

    pub async fn cancel_drain(&self, executor: &str) -> Result<(), StoreError> {
        self.execute("cancel a drain", "DELETE FROM drains WHERE executor = $1", &[&executor]).await.map(drop)
    }

    pub async fn draining(&self) -> Result<BTreeSet<String>, StoreError> {
        let rows = self.query("list drains", "SELECT executor FROM drains", &[]).await?;
        Ok(rows.iter().map(|row| row.get(0)).collect())
    }

    /// `None`: the executor is not draining.
    pub async fn drain_progress(&self, executor: &str) -> Result<Option<DrainProgress>, StoreError> {
        const SQL: &str = "
            SELECT moved, obstacle,
                (SELECT count(*)::int FROM workspaces WHERE executor = $1 AND $1 <> ANY (targets)) AS remaining,
                EXISTS (SELECT FROM calls WHERE result IS NULL AND $1 = ANY (executors))
                    OR EXISTS (SELECT FROM workspaces WHERE executor = $1 AND state <> 'ready') AS busy
            FROM drains WHERE executor = $1";
        Ok(self.query_opt("read a drain", SQL, &[&executor]).await?.map(|row| DrainProgress {
            moved: row.get::<_, i32>("moved").unsigned_abs(),
            remaining: row.get::<_, i32>("remaining").unsigned_abs(),
            busy: row.get("busy"),
            obstacle: row.get("obstacle"),
        }))
    }

    pub async fn note_drain_obstacle(
        &self,
        executor: &str,
        obstacle: Option<&str>,
    ) -> Result<(), StoreError> {
        const SQL: &str =
            "UPDATE drains SET obstacle = $2 WHERE executor = $1 AND obstacle IS DISTINCT FROM $2";
        self.execute("update a drain", SQL, &[&executor, &obstacle]).await.map(drop)
    }

    /// Up to `limit` of an executor's workspaces that could move now. The order is random, so that those
    /// that cannot be moved do not hide the rest.
    pub async fn movable_workspaces(&self, executor: &str, limit: i64) -> Result<Vec<Workspace>, StoreError> {
        const SQL: &str = concat!(
            "SELECT * FROM workspaces w WHERE executor = $1 AND $1 <> ANY (targets) AND state = 'ready' AND ",
            quiet!(),
            " ORDER BY random() LIMIT $2"
        );
        let rows = self.query("find workspaces to move", SQL, &[&executor, &limit]).await?;
        Ok(rows.iter().map(Workspace::from_row).collect())
    }

    /// False if the workspace is in use or has changed, or the conversation has one at `destination`.
    pub async fn begin_move(&self, source: &Workspace, destination: &str) -> Result<bool, StoreError> {
        const CLOSE: &str = concat!(
            "UPDATE workspaces w SET state = 'moving', worker = $3
             WHERE conversation = $1 AND executor = $2 AND targets = $4 AND state = 'ready' AND ",
            quiet!()
        );
        const RESERVE: &str = "
            INSERT INTO workspaces (conversation, executor, targets, private, incarnation, state, worker)
            VALUES ($1, $2, '{}', true, '', 'removing', $3) ON CONFLICT DO NOTHING";
        let Workspace { conversation, executor, targets, .. } = source;
        let tx = self.begin("begin moving a workspace").await?;
        let begun = tx.execute(CLOSE, &[conversation, executor, &self.replica(), targets]).await? == 1
            && tx.execute(RESERVE, &[conversation, &destination, &self.replica()]).await? == 1;
        if begun {
            tx.commit().await?;
        }
        Ok(begun)
    }

    /// Whether this replica is alive and still the one that moves or removes the workspace.
    pub async fn holds_workspace(&self, workspace: &Workspace) -> Result<bool, StoreError> {
        const SQL: &str = "
            SELECT FROM workspaces w JOIN live_replicas r ON r.id = w.worker
            WHERE conversation = $1 AND executor = $2 AND worker = $3";
        let Workspace { conversation, executor, .. } = workspace;
        Ok(self
            .query_opt("check a workspace", SQL, &[conversation, executor, &self.replica()])
            .await?
            .is_some())
    }

    /// Leads the source's selectors to the copy, and keeps `reason` for the next call that names the
    /// source's executor. The source is left to be removed, unless calls have reached it by that name.
    /// False if another replica has taken the move away.
    pub async fn finish_move(
        &self,
        source: &Workspace,
        destination: &str,
        incarnation: &str,
        reason: &str,
    ) -> Result<bool, StoreError> {
        const LEAVE: &str = "
            UPDATE workspaces SET worker = NULL,
                state = CASE WHEN executor = ANY (targets) THEN 'ready' ELSE 'removing' END,
                targets = CASE WHEN executor = ANY (targets) THEN ARRAY[executor] ELSE '{}' END
            WHERE conversation = $1 AND executor = $2 AND worker = $3 AND state = 'moving'";
        const ARRIVE: &str = "
            UPDATE workspaces SET worker = NULL, state = 'ready', targets = $4, incarnation = $5
            WHERE conversation = $1 AND executor = $2 AND worker = $3";
        const TELL: &str = "
            INSERT INTO workspace_notices (conversation, target, reason, lost) VALUES ($1, $2, $3, $4)
            ON CONFLICT (conversation, target) DO UPDATE
            SET reason = excluded.reason, lost = excluded.lost, call = NULL, created_at = now()";
        let Workspace { conversation, executor, targets, .. } = source;
        let (worker, selectors) = (self.replica(), source.selectors().collect::<Vec<_>>());
        let tx = self.begin("finish moving a workspace").await?;
        if tx.execute(LEAVE, &[conversation, executor, &worker]).await? == 0
            || tx.execute(ARRIVE, &[conversation, &destination, &worker, &selectors, &incarnation]).await?
                == 0
        {
            return Ok(false);
        }
        tx.execute(TELL, &[conversation, executor, &reason, &!targets.contains(executor)]).await?;
        tx.execute("UPDATE drains SET moved = moved + 1 WHERE executor = $1", &[executor]).await?;
        tx.commit().await?;
        Ok(true)
    }

    /// Takes back the unfinished moves and removals of this replica and of dead ones. Returns how many.
    pub async fn release_workspaces(&self) -> Result<u64, StoreError> {
        const SQL: &str = "
            UPDATE workspaces w SET worker = NULL, state = CASE state WHEN 'moving' THEN 'ready' ELSE state END
            WHERE state <> 'ready' AND worker IS NOT NULL
              AND (worker = $1 OR NOT EXISTS (SELECT FROM live_replicas r WHERE r.id = w.worker))";
        self.execute("release workspaces", SQL, &[&self.replica()]).await
    }

    /// Up to `limit` private workspaces on `executors` that have not been used for `idle`.
    pub async fn idle_workspaces(
        &self,
        executors: &[&str],
        idle: Duration,
        limit: i64,
    ) -> Result<Vec<Workspace>, StoreError> {
        const SQL: &str = concat!(
            "SELECT * FROM workspaces w WHERE executor = ANY ($1) AND private AND state = 'ready'
               AND last_used < now() - make_interval(secs => $2) AND ",
            quiet!(),
            " ORDER BY random() LIMIT $3"
        );
        let rows =
            self.query("find idle workspaces", SQL, &[&executors, &idle.as_secs_f64(), &limit]).await?;
        Ok(rows.iter().map(Workspace::from_row).collect())
    }

    /// Marks a workspace for removal if it is still idle, and keeps any `reason` for its next calls.
    pub async fn expire_workspace(
        &self,
        workspace: &Workspace,
        idle: Duration,
        reason: Option<&str>,
    ) -> Result<(), StoreError> {
        const SQL: &str = concat!(
            "WITH expired AS (
                UPDATE workspaces w SET state = 'removing', targets = '{}'
                WHERE conversation = $1 AND executor = $2 AND targets = $3 AND state = 'ready'
                  AND last_used < now() - make_interval(secs => $4) AND ",
            quiet!(),
            "   RETURNING conversation
            )
            INSERT INTO workspace_notices (conversation, target, reason)
            SELECT conversation, unnest($3::text[]), $5::text FROM expired WHERE $5 IS NOT NULL
            ON CONFLICT (conversation, target) DO UPDATE
            SET reason = excluded.reason, lost = excluded.lost, call = NULL, created_at = now()"
        );
        let Workspace { conversation, executor, targets, .. } = workspace;
        let idle = idle.as_secs_f64();
        self.execute("expire a workspace", SQL, &[conversation, executor, targets, &idle, &reason])
            .await
            .map(drop)
    }

    /// Takes up to `limit` of the workspaces on `executors` that are to be removed.
    pub async fn claim_removals(&self, executors: &[&str], limit: i64) -> Result<Vec<Workspace>, StoreError> {
        const SQL: &str = "
            UPDATE workspaces SET worker = $2 WHERE (conversation, executor) IN (
                SELECT conversation, executor FROM workspaces
                WHERE state = 'removing' AND worker IS NULL AND executor = ANY ($1)
                ORDER BY random() LIMIT $3 FOR UPDATE SKIP LOCKED)
            RETURNING *";
        let rows =
            self.query("find workspaces to remove", SQL, &[&executors, &self.replica(), &limit]).await?;
        Ok(rows.iter().map(Workspace::from_row).collect())
    }

    pub async fn finish_removal(&self, workspace: &Workspace) -> Result<(), StoreError> {
        const SQL: &str = "DELETE FROM workspaces WHERE conversation = $1 AND executor = $2 AND worker = $3";
        let Workspace { conversation, executor, .. } = workspace;
        self.execute("forget a workspace", SQL, &[conversation, executor, &self.replica()]).await.map(drop)
    }

    /// Deletes notices older than `age`, and records as old that stand for no folder left to remove.
    pub async fn prune_workspaces(&self, age: Duration) -> Result<(), StoreError> {
        const SQL: &str = "
            WITH notices AS (DELETE FROM workspace_notices WHERE created_at < now() - make_interval(secs => $1))
            DELETE FROM workspaces w WHERE last_used < now() - make_interval(secs => $1)
              AND NOT (private AND EXISTS (SELECT FROM executors e WHERE e.name = w.executor))";
        self.execute("prune workspaces", SQL, &[&age.as_secs_f64()]).await.map(drop)
    }
}
