//! Automations and reminders, as their owners make and change them.

mod history;
mod runs;

use std::time::SystemTime;

pub use history::{RunCounts, ScheduleSummary};
use jiff::Timestamp;
pub use runs::{Cause, ClaimedRun, Delivery, Firing, Queued, RunEnd, RunStatus, StoredRun};

use crate::{
    AutomationId, ConversationId, Store, StoreError,
    conversations::words,
    sql::{Row, time},
};

words!(AutomationKind { Automation = "automation", Reminder = "reminder", Heartbeat = "heartbeat", Wake = "wake" });

words!(AutomationState {
    Active = "active",
    /// By its owner, or for failing.
    Disabled = "disabled",
    /// Its last time has passed, or its condition was met.
    Ended = "ended",
    Deleted = "deleted",
});

#[derive(Clone, Debug, PartialEq)]
pub struct Automation {
    pub id: AutomationId,
    pub owner: String,
    pub kind: AutomationKind,
    pub name: String,
    pub schedule: String,
    pub job: String,
    pub home: ConversationId,
    pub deliver_to: ConversationId,
    pub approvals: Vec<String>,
    pub state: AutomationState,
    /// Why it is not active.
    pub why: Option<String>,
    pub next_at: Option<Timestamp>,
    /// In a row.
    pub failures: i32,
    /// The sealed secret of its webhook.
    pub webhook: Option<Vec<u8>>,
    /// Raised by every change but a firing.
    pub revision: i32,
}

fn automation(row: &Row) -> Automation {
    Automation {
        id: row.get("id"),
        owner: row.get("owner"),
        kind: row.get("kind"),
        name: row.get("name"),
        schedule: row.get("schedule"),
        job: row.get("job"),
        home: row.get("home"),
        deliver_to: row.get("deliver_to"),
        approvals: row.get("approvals"),
        state: row.get("state"),
        why: row.get("why"),
        next_at: row.get::<_, Option<_>>("next_at").map(time),
        failures: row.get("failures"),
        webhook: row.get("webhook"),
        revision: row.get("revision"),
    }
}

/// A time as a `timestamptz` parameter.
fn column(at: Timestamp) -> Option<SystemTime> {
    at.try_into().ok()
}

impl Store {
    /// Stores a new automation, unless its owner has `max_active`. A repeat returns the first one as it now is.
    pub async fn create_automation(
        &self,
        new: &Automation,
        max_active: u32,
    ) -> Result<Option<Automation>, StoreError> {
        const SQL: &str = "INSERT INTO automations (id, owner, kind, name, schedule, job, home, deliver_to, approvals, next_at)
            SELECT $1, $2, $3, $4, $5, $6, $7, $8, $9, $10
            WHERE $11 > (SELECT count(*) FROM automations WHERE owner = $2 AND state = 'active')
            ON CONFLICT DO NOTHING";
        let Automation { id, owner, kind, name, schedule, job, home, deliver_to, approvals, .. } = new;
        let (next_at, max) = (new.next_at.and_then(column), i64::from(max_active));
        self.execute(
            "create an automation",
            SQL,
            &[id, owner, &kind.as_str(), name, schedule, job, home, deliver_to, approvals, &next_at, &max],
        )
        .await?;
        self.automation(*id).await
    }

    /// Changes an automation from `old` to `new`, unless it has been changed or has fired since `old` was read.
    pub async fn change_automation(&self, old: &Automation, new: &Automation) -> Result<bool, StoreError> {
        const SQL: &str = "UPDATE automations
            SET name = $4, schedule = $5, job = $6, deliver_to = $7, approvals = $8, state = $9, why = $10,
                next_at = $11, failures = $12, revision = revision + 1, changed_at = now()
            WHERE id = $1 AND revision = $2 AND next_at IS NOT DISTINCT FROM $3";
        let Automation { name, schedule, job, deliver_to, approvals, state, why, failures, .. } = new;
        let [was_due, due] = [old.next_at, new.next_at].map(|at| at.and_then(column));
        let changed = self
            .execute(
                "change an automation",
                SQL,
                &[
                    &old.id,
                    &old.revision,
                    &was_due,
                    name,
                    schedule,
                    job,
                    deliver_to,
                    approvals,
                    &state.as_str(),
                    why,
                    &due,
                    failures,
                ],
            )
            .await?;
        Ok(changed > 0)
    }

    /// Replaces the secret of its webhook, or with `None` closes the webhook.
    pub async fn set_webhook(&self, id: AutomationId, sealed: Option<&[u8]>) -> Result<(), StoreError> {
        const SQL: &str = "UPDATE automations SET webhook = $2 WHERE id = $1";
        self.execute("set a webhook", SQL, &[&id, &sealed]).await.map(drop)
    }

    /// Whoever owns it, and even if it is deleted.
    pub async fn automation(&self, id: AutomationId) -> Result<Option<Automation>, StoreError> {
        const SQL: &str = "SELECT * FROM automations WHERE id = $1";
        Ok(self.query_opt("read an automation", SQL, &[&id]).await?.as_ref().map(automation))
    }

    /// An owner's automations and reminders: the active ones first, and of those the soonest.
    pub async fn automations(&self, owner: &str, inactive_too: bool) -> Result<Vec<Automation>, StoreError> {
        const SQL: &str =
            "SELECT * FROM automations WHERE owner = $1 AND (state = 'active' OR $2 AND state <> 'deleted')
            ORDER BY state, next_at, changed_at DESC LIMIT 20000";
        Ok(self
            .query("list automations", SQL, &[&owner, &inactive_too])
            .await?
            .iter()
            .map(automation)
            .collect())
    }

    /// The subjects that were approved for the whole of a conversation.
    pub async fn standing_approvals(&self, conversation: ConversationId) -> Result<Vec<String>, StoreError> {
        const SQL: &str = "SELECT subject FROM calls WHERE conversation = $1 AND decision = 'conversation'
            UNION SELECT rule_subject FROM calls WHERE conversation = $1 AND rule_decision = 'conversation' LIMIT 100";
        Ok(self
            .query("list standing approvals", SQL, &[&conversation])
            .await?
            .iter()
            .map(|row| row.get(0))
            .collect())
    }

    /// Forgets automations a day after they are deleted, and 30 days after they end.
    pub async fn expire_automations(&self) -> Result<u64, StoreError> {
        const SQL: &str = "DELETE FROM automations WHERE id IN (
            SELECT id FROM automations a
            WHERE changed_at < now() - CASE state WHEN 'deleted' THEN interval '1 day' WHEN 'ended' THEN interval '30 days' END
                AND NOT EXISTS (SELECT FROM automation_runs WHERE automation = a.id AND check_at IS NOT NULL)
            LIMIT 500 FOR UPDATE SKIP LOCKED)";
        self.execute("expire automations", SQL, &[]).await
    }
}
