//! Questions to a person about a call. They live on the call's row, so one lock orders asking, deciding
//! and cancelling.

use std::time::Duration;

use super::{
    StoredCall,
    calls::{call, with_columns},
    faults::crash_point,
    words,
};
use crate::{ApprovalId, CallId, ConversationId, Store, StoreError, UserName, sql::time};

words!(Decision {
    Once = "once",
    /// Also every later call in the conversation that has the same subject.
    Conversation = "conversation",
    Denied = "denied",
    Expired = "expired",
});

impl Decision {
    pub fn approves(self) -> bool {
        matches!(self, Self::Once | Self::Conversation)
    }
}

#[derive(Clone, Debug)]
pub struct StoredApproval {
    pub call: CallId,
    pub conversation: Option<ConversationId>,
    pub user: UserName,
    pub subject: String,
    pub question: String,
    pub expires_at: jiff::Timestamp,
}

#[derive(Clone, Copy, Debug)]
pub struct NewApproval<'a> {
    pub id: ApprovalId,
    pub call: CallId,
    pub subject: &'a str,
    pub question: &'a str,
    pub lifetime: Duration,
}

impl Store {
    /// Asks about a call, or approves it if its conversation or automation has a standing approval of
    /// `subject`. A repeat keeps the first question, and turns one that is past its time into `Expired`. It changes
    /// nothing while the call has another question, or once this one was passed.
    pub async fn ask_approval(&self, new: NewApproval<'_>) -> Result<StoredCall, StoreError> {
        const SQL: &str = with_columns!(
            "WITH standing AS (
                SELECT CASE WHEN s.rule_subject = $2 THEN s.rule_decided_by ELSE s.decided_by END AS given_by
                FROM calls s WHERE s.conversation = (SELECT conversation FROM calls WHERE id = $1) AND (
                    s.decision = 'conversation' AND s.subject = $2 OR s.rule_decision = 'conversation' AND s.rule_subject = $2)
                LIMIT 1)
             UPDATE calls c SET approval = $5, subject = coalesce(subject, $2), question = coalesce(question, $3),
                expires_at = coalesce(expires_at, now() + make_interval(secs => $4)),
                decided_by = coalesce(decided_by, (SELECT given_by FROM standing)),
                decision = CASE
                    WHEN decision IS NOT NULL THEN decision
                    WHEN expires_at <= now() THEN 'expired'
                    WHEN EXISTS (SELECT FROM standing) OR EXISTS (
                        SELECT FROM automation_runs r JOIN automations a ON a.id = r.automation
                        WHERE r.id = c.conversation AND $2 = ANY(a.approvals)) THEN 'once' END
             WHERE id = $1 AND coalesce(approval, $5) = $5 AND rule_approval IS DISTINCT FROM $5 RETURNING"
        );
        const REST: &str = "UPDATE calls SET owner = NULL, due_at = expires_at
            WHERE id = $1 AND approval = $2 AND turn IS NULL AND decision IS NULL AND result IS NULL AND NOT cancel_requested";
        let NewApproval { id, call: about, subject, question, lifetime } = new;
        let lifetime = lifetime.as_secs_f64();
        let row = crash_point(async {
            self.query_opt("ask for approval", SQL, &[&about, &subject, &question, &lifetime, &id]).await
        });
        let Some(row) = row.await? else { return self.call(about).await?.ok_or(StoreError::LeaseLost) };
        self.execute("put a call aside", REST, &[&about, &id]).await?;
        Ok(call(&row))
    }

    /// Files away a rule's approval that was given, so that it answers no other question about the call.
    /// A repeat changes nothing.
    pub async fn pass_rule(&self, id: ApprovalId) -> Result<(), StoreError> {
        const SQL: &str = "UPDATE calls
            SET rule_approval = approval, rule_subject = subject, rule_decision = decision, rule_decided_by = decided_by,
                approval = NULL, subject = NULL, question = NULL, expires_at = NULL, decision = NULL, decided_by = NULL
            WHERE approval = $1 AND decision IN ('once', 'conversation')";
        crash_point(async { self.execute("pass a rule", SQL, &[&id]).await }).await.map(drop)
    }

    /// Decides a pending approval and makes its call due. A repeat keeps the first decision.
    /// Returns the call with that approval's decision, if it was ever asked for.
    pub async fn decide_approval(
        &self,
        id: ApprovalId,
        decision: Decision,
        by: &UserName,
    ) -> Result<Option<StoredCall>, StoreError> {
        // The conversation is locked before the call, as in every write by its owner.
        const WAKE: &str = "UPDATE conversations SET signal = signal + 1, due_at = least(due_at, now())
            WHERE id = (SELECT conversation FROM calls WHERE approval = $1 AND turn IS NOT NULL)";
        const DECIDE: &str = "WITH decided AS (
                UPDATE calls SET decision = CASE WHEN expires_at > now() THEN $2 ELSE 'expired' END,
                    decided_at = now(), decided_by = $3, due_at = CASE WHEN turn IS NULL THEN now() END
                WHERE approval = $1 AND decision IS NULL AND result IS NULL RETURNING turn)
            UPDATE turns SET status = 'running' FROM decided WHERE id = decided.turn AND status = 'waiting'";
        const READ: &str = with_columns!(
            "SELECT CASE WHEN rule_approval = $1 THEN rule_decision ELSE decision END AS decided,",
            "FROM calls c WHERE approval = $1 OR rule_approval = $1"
        );
        let tx = self.begin("decide an approval").await?;
        tx.execute(WAKE, &[&id]).await?;
        tx.execute(DECIDE, &[&id, &decision.as_str(), &by.as_str()]).await?;
        let row = tx.query_opt(READ, &[&id]).await?;
        crash_point(tx.commit()).await?;
        Ok(row.map(|row| StoredCall { decision: row.get("decided"), ..call(&row) }))
    }

    /// The approvals that can still be decided, oldest first: all, or only one, or those of one call,
    /// conversation or user.
    pub async fn pending_approvals(
        &self,
        only: Option<uuid::Uuid>,
        conversation: Option<ConversationId>,
        user: Option<&UserName>,
        limit: u32,
    ) -> Result<Vec<StoredApproval>, StoreError> {
        const SQL: &str = "SELECT id, conversation, user_name, subject, question, expires_at FROM calls
            WHERE question IS NOT NULL AND decision IS NULL AND result IS NULL AND expires_at > now()
                AND NOT cancel_requested AND ($1::uuid IS NULL OR $1 IN (id, approval))
                AND ($3::uuid IS NULL OR conversation = $3) AND user_name = coalesce($4, user_name)
            ORDER BY created_at LIMIT $2";
        let rows = self
            .query(
                "list approvals",
                SQL,
                &[&only, &i64::from(limit), &conversation, &user.map(UserName::as_str)],
            )
            .await?;
        let approvals = rows.iter().map(|row| StoredApproval {
            call: row.get("id"),
            conversation: row.get("conversation"),
            user: UserName::read(row, "user_name"),
            subject: row.get("subject"),
            question: row.get("question"),
            expires_at: time(row.get("expires_at")),
        });
        Ok(approvals.collect())
    }
}
