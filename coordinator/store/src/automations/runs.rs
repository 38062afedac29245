//! The queue of runs. A due time becomes a row in the statement that moves the automation's next time on, so it
//! fires once. Everything after that may be repeated under the run's id.

use std::time::Duration;

use jiff::Timestamp;

use super::{Automation, AutomationState, automation, column};
use crate::{
    AutomationId, RunId, Store, StoreError,
    conversations::{text, words},
    sql::{Row, time},
};

words!(Cause { Schedule = "schedule", Manual = "manual", Webhook = "webhook" });

words!(RunStatus {
    Queued = "queued",
    Running = "running",
    /// For an executor or an approval.
    Waiting = "waiting",
    Done = "done",
    Failed = "failed",
    /// Nothing ran, and that is no failure.
    Skipped = "skipped",
});

words!(Delivery {
    /// There is nothing to say, or nothing yet.
    None = "none",
    Pending = "pending",
    Delivered = "delivered",
    Failed = "failed",
});

#[derive(Clone, Debug)]
pub struct StoredRun {
    pub id: RunId,
    pub cause: Cause,
    pub due_at: Timestamp,
    pub job: String,
    /// A webhook's body.
    pub input: Option<String>,
    pub status: RunStatus,
    /// Its result, or what it waits for.
    pub output: Option<String>,
    /// What is to be delivered.
    pub message: Option<String>,
    pub delivery: Delivery,
    pub delivery_error: Option<String>,
    pub active_since: Option<Timestamp>,
    pub ended_at: Option<Timestamp>,
}

#[derive(Clone, Debug)]
pub struct ClaimedRun {
    pub automation: Automation,
    pub run: StoredRun,
    /// On the database's clock, which is the only one that replicas share.
    pub now: Timestamp,
    /// It was due before a restore, so the installation that the backup came from may have carried it out.
    pub doubtful: bool,
}

/// An automation that is due, as it was read, and its time after this one.
#[derive(Clone, Debug)]
pub struct Firing {
    pub automation: Automation,
    pub next_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Queued {
    /// Now, or by an earlier attempt.
    Yes,
    TooMany,
}

#[derive(Clone, Copy, Debug)]
pub struct RunEnd<'a> {
    pub status: RunStatus,
    pub output: &'a str,
    pub message: Option<&'a str>,
    /// What becomes of the automation if it is active, and why.
    pub stop: Option<(AutomationState, &'a str)>,
}

pub(super) fn run(row: &Row) -> StoredRun {
    let at = |column| row.get::<_, Option<_>>(column).map(time);
    StoredRun {
        id: row.get("run"),
        cause: row.get("cause"),
        due_at: time(row.get("due_at")),
        job: row.get("run_job"),
        input: text(row, "input"),
        status: row.get("status"),
        output: text(row, "output"),
        message: text(row, "message"),
        delivery: row.get("delivery"),
        delivery_error: row.get("delivery_error"),
        active_since: at("active_since"),
        ended_at: at("ended_at"),
    }
}

/// The columns that [`run`] reads, of the run `r`.
macro_rules! run_columns {
    () => {
        " r.id AS run, cause, due_at, r.job AS run_job, input, status, output, message, delivery, delivery_error,
            active_since, ended_at "
    };
}
pub(super) use run_columns;

/// That the automation `a` is active and has no run open: runs never overlap.
macro_rules! is_free {
    () => {
        " state = 'active' AND NOT EXISTS (SELECT FROM automation_runs WHERE automation = a.id AND check_at IS NOT NULL) "
    };
}

/// That the run `r` is open, and the oldest of its automation's that is.
macro_rules! is_first {
    () => {
        " check_at IS NOT NULL AND NOT EXISTS (SELECT FROM automation_runs e
            WHERE e.automation = r.automation AND e.ordinal < r.ordinal AND e.check_at IS NOT NULL) "
    };
}

impl Store {
    /// Automations whose time has come, each with the time now.
    pub async fn due_automations(&self, limit: u32) -> Result<Vec<(Automation, Timestamp)>, StoreError> {
        const SQL: &str = concat!(
            "SELECT *, now() FROM automations a WHERE next_at <= now() AND",
            is_free!(),
            "ORDER BY next_at LIMIT $1"
        );
        let rows = self.query("find due automations", SQL, &[&i64::from(limit)]).await?;
        Ok(rows.iter().map(|row| (automation(row), time(row.get("now")))).collect())
    }

    /// Queues a run of each. A repeat, or another replica with the same reading, queues nothing.
    pub async fn fire_automations(&self, firings: &[Firing]) -> Result<u64, StoreError> {
        const SQL: &str = "WITH due AS (
                SELECT a.id, f.due_at, f.next_at
                FROM automations a JOIN unnest($1::uuid[], $2::int[], $3::timestamptz[], $4::timestamptz[])
                    f (id, revision, due_at, next_at) ON a.id = f.id AND a.revision = f.revision AND a.next_at = f.due_at
                FOR NO KEY UPDATE OF a SKIP LOCKED
            ), fired AS (UPDATE automations a SET next_at = due.next_at FROM due WHERE a.id = due.id RETURNING a.id, due_at, job)
            INSERT INTO automation_runs (id, automation, cause, due_at, job)
            SELECT gen_random_uuid(), id, 'schedule', due_at, job FROM fired";
        let (ids, revisions): (Vec<_>, Vec<_>) =
            firings.iter().map(|it| (it.automation.id, it.automation.revision)).unzip();
        let times = |it: &Firing| (it.automation.next_at.and_then(column), it.next_at.and_then(column));
        let (due, next): (Vec<_>, Vec<_>) = firings.iter().map(times).unzip();
        self.execute("fire automations", SQL, &[&ids, &revisions, &due, &next]).await
    }

    /// Queues a run outside the schedule, unless `max_queued` wait. A repeat with the same id queues nothing.
    pub async fn queue_run(
        &self,
        automation: AutomationId,
        id: RunId,
        cause: Cause,
        input: Option<&[u8]>,
        max_queued: u32,
    ) -> Result<Queued, StoreError> {
        const LOCK: &str = "SELECT FROM automations WHERE id = $1 FOR NO KEY UPDATE";
        const QUEUE: &str = "WITH new AS (
                INSERT INTO automation_runs (id, automation, cause, due_at, job, input)
                SELECT $2, id, $3, now(), job, $4 FROM automations WHERE id = $1
                    AND $5 >= (SELECT count(*) FROM automation_runs WHERE automation = $1 AND check_at IS NOT NULL)
                ON CONFLICT DO NOTHING RETURNING id)
            SELECT FROM new UNION ALL SELECT FROM automation_runs WHERE id = $2";
        let tx = self.begin("queue a run").await?;
        tx.execute(LOCK, &[&automation]).await?;
        let found =
            tx.query_opt(QUEUE, &[&automation, &id, &cause.as_str(), &input, &i64::from(max_queued)]).await?;
        tx.commit().await?;
        Ok(if found.is_some() { Queued::Yes } else { Queued::TooMany })
    }

    /// Claims runs that are due and that no live replica works on. `working` are the ones that this replica does
    /// work on, so a claim whose reply was lost is made again.
    pub async fn claim_runs(&self, working: &[RunId], limit: u32) -> Result<Vec<ClaimedRun>, StoreError> {
        const SQL: &str = concat!(
            "WITH due AS (
                SELECT id FROM automation_runs r
                WHERE check_at <= now() AND id <> ALL($2)
                    AND NOT EXISTS (SELECT FROM live_replicas l WHERE l.id = r.replica AND l.id <> $1) AND",
            is_first!(),
            "ORDER BY check_at LIMIT $3 FOR NO KEY UPDATE SKIP LOCKED)
            UPDATE automation_runs r SET replica = $1, active_since = coalesce(active_since, now()),
                status = CASE status WHEN 'queued' THEN 'running' ELSE status END
            FROM due, automations a WHERE r.id = due.id AND a.id = r.automation RETURNING a.*, now(),
                EXISTS (SELECT FROM restores WHERE restored_at >= r.due_at) AS doubtful,",
            run_columns!()
        );
        let rows = self.query("claim runs", SQL, &[&self.replica(), &working, &i64::from(limit)]).await?;
        let claimed = |row| ClaimedRun {
            automation: automation(row),
            run: run(row),
            now: time(row.get("now")),
            doubtful: row.get("doubtful"),
        };
        Ok(rows.iter().map(claimed).collect())
    }

    /// Lets go of a run until `retry_in` has passed. `waiting` says what it waits for, if it is not at work.
    pub async fn rest_run(
        &self,
        id: RunId,
        waiting: Option<&str>,
        retry_in: Duration,
    ) -> Result<(), StoreError> {
        const SQL: &str = "UPDATE automation_runs SET replica = NULL, check_at = now() + make_interval(secs => $4),
                status = CASE WHEN ended_at IS NOT NULL THEN status WHEN $3::bytea IS NULL THEN 'running' ELSE 'waiting' END,
                output = CASE WHEN ended_at IS NULL THEN $3 ELSE output END,
                active_since = CASE WHEN status = 'waiting' OR $3 IS NOT NULL THEN now() ELSE active_since END
            WHERE id = $1 AND replica = $2 AND check_at IS NOT NULL";
        let (waiting, retry_in) = (waiting.map(str::as_bytes), retry_in.as_secs_f64());
        self.execute("put a run aside", SQL, &[&id, &self.replica(), &waiting, &retry_in]).await.map(drop)
    }

    /// Records how a run ended, and counts it for or against its automation, which also keeps what was approved
    /// for the whole of the run. Returns false, and changes nothing, if the run had already ended.
    pub async fn end_run(&self, id: RunId, end: RunEnd<'_>) -> Result<bool, StoreError> {
        const SQL: &str = "WITH ended AS (
                UPDATE automation_runs SET status = $2, output = $3, message = $4, input = NULL, ended_at = now(),
                    delivery = CASE WHEN $4::bytea IS NULL THEN 'none' ELSE 'pending' END,
                    check_at = CASE WHEN $4 IS NOT NULL THEN check_at END
                WHERE id = $1 AND ended_at IS NULL RETURNING automation)
            UPDATE automations SET revision = revision + 1,
                failures = CASE $2 WHEN 'failed' THEN failures + 1 WHEN 'done' THEN 0 ELSE failures END,
                state = CASE state WHEN 'active' THEN coalesce($5, state) ELSE state END,
                why = CASE state WHEN 'active' THEN $6 ELSE why END,
                changed_at = CASE WHEN $5 IS NULL THEN changed_at ELSE now() END,
                approvals = approvals || ARRAY(
                    SELECT subject FROM calls WHERE conversation = $1 AND decision = 'conversation'
                    UNION SELECT rule_subject FROM calls WHERE conversation = $1 AND rule_decision = 'conversation')
            FROM ended WHERE id = ended.automation";
        let (output, message) = (end.output.as_bytes(), end.message.map(str::as_bytes));
        let (state, why) = end.stop.map(|(state, why)| (state.as_str(), why)).unzip();
        Ok(self
            .execute("end a run", SQL, &[&id, &end.status.as_str(), &output, &message, &state, &why])
            .await?
            > 0)
    }

    /// Records that a run's message arrived, or why it never will. A repeat changes nothing.
    pub async fn end_delivery(&self, id: RunId, error: Option<&str>) -> Result<(), StoreError> {
        const SQL: &str = "UPDATE automation_runs SET check_at = NULL, message = NULL, delivery_error = $2,
                delivery = CASE WHEN $2::text IS NULL THEN 'delivered' ELSE 'failed' END
            WHERE id = $1 AND delivery = 'pending'";
        self.execute("record a delivery", SQL, &[&id, &error]).await.map(drop)
    }

    /// How long until there is anything to fire or to claim. A run that is being worked on counts as `recheck`,
    /// since its replica may die.
    pub async fn until_next_run(&self, recheck: Duration) -> Result<Option<Duration>, StoreError> {
        const SQL: &str = concat!(
            "SELECT extract(epoch FROM least((SELECT next_at FROM automations a WHERE",
            is_free!(),
            "ORDER BY next_at LIMIT 1), (
                SELECT min(CASE WHEN replica IS NULL THEN check_at ELSE now() + make_interval(secs => $1) END)
                FROM automation_runs r WHERE",
            is_first!(),
            ")) - now())::float8"
        );
        let seconds: Option<f64> =
            self.query_one("find the next run", SQL, &[&recheck.as_secs_f64()]).await?.get(0);
        Ok(seconds.map(|seconds| Duration::try_from_secs_f64(seconds).unwrap_or_default()))
    }
}
