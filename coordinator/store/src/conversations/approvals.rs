//! Questions to a person about a call. They live on the call's row, so one lock orders asking, deciding
//! and cancelling.

use std::time::Duration;

use super::{
    StoredCall,
    calls::{call, with_columns},
    faults::crash_point,
    words,
};
use crate::{CallId, ConversationId, Store, StoreError, sql::time};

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
    pub subject: String,
    pub question: String,
    pub expires_at: jiff::Timestamp,
}

impl Store {
    /// Asks about a call, or approves it if its conversation has a standing approval of `subject`.
    /// A repeat keeps the first question, and turns one that is past its time into `Expired`.
    pub async fn ask_approval(
        &self,
        id: CallId,
        subject: &str,
        question: &str,
        lifetime: Duration,
    ) -> Result<StoredCall, StoreError> {
        const SQL: &str = with_columns!(
            "UPDATE calls c SET subject = coalesce(subject, $2), question = coalesce(question, $3),
                expires_at = coalesce(expires_at, now() + make_interval(secs => $4)),
                decision = CASE
                    WHEN decision IS NOT NULL THEN decision
                    WHEN expires_at <= now() THEN 'expired'
                    WHEN EXISTS (SELECT FROM calls s
                        WHERE s.conversation = c.conversation AND s.decision = 'conversation' AND s.subject = $2)
                    THEN 'once' END
             WHERE id = $1 RETURNING"
        );
        const REST: &str = "UPDATE calls SET owner = NULL, due_at = expires_at
            WHERE id = $1 AND turn IS NULL AND decision IS NULL AND result IS NULL AND NOT cancel_requested";
        let lifetime = lifetime.as_secs_f64();
        let row = crash_point(async {
            self.query_one("ask for approval", SQL, &[&id, &subject, &question, &lifetime]).await
        });
        let call = call(&row.await?);
        self.execute("put a call aside", REST, &[&id]).await?;
        Ok(call)
    }

    /// Decides a pending approval and makes its call due. A repeat keeps the first decision.
    /// Returns the call as it is stored, if a question was ever asked about it.
    pub async fn decide_approval(
        &self,
        id: CallId,
        decision: Decision,
    ) -> Result<Option<StoredCall>, StoreError> {
        // The conversation is locked before the call, as in every write by its owner.
        const WAKE: &str = "UPDATE conversations SET signal = signal + 1, due_at = least(due_at, now())
            WHERE id = (SELECT conversation FROM calls WHERE id = $1 AND turn IS NOT NULL)";
        const DECIDE: &str = "WITH decided AS (
                UPDATE calls SET decision = CASE WHEN expires_at > now() THEN $2 ELSE 'expired' END,
                    decided_at = now(), due_at = CASE WHEN turn IS NULL THEN now() END
                WHERE id = $1 AND question IS NOT NULL AND decision IS NULL AND result IS NULL RETURNING turn)
            UPDATE turns SET status = 'running' FROM decided WHERE id = decided.turn AND status = 'waiting'";
        const READ: &str = with_columns!("SELECT", "FROM calls c WHERE id = $1 AND question IS NOT NULL");
        let tx = self.begin("decide an approval").await?;
        tx.execute(WAKE, &[&id]).await?;
        tx.execute(DECIDE, &[&id, &decision.as_str()]).await?;
        let row = tx.query_opt(READ, &[&id]).await?;
        crash_point(tx.commit()).await?;
        Ok(row.as_ref().map(call))
    }

    /// The approvals that can still be decided, oldest first: all, or only those of one call or conversation.
    pub async fn pending_approvals(
        &self,
        only: Option<CallId>,
        conversation: Option<ConversationId>,
        limit: u32,
    ) -> Result<Vec<StoredApproval>, StoreError> {
        const SQL: &str = "SELECT id, conversation, subject, question, expires_at FROM calls
            WHERE question IS NOT NULL AND decision IS NULL AND result IS NULL AND expires_at > now()
                AND NOT cancel_requested AND id = coalesce($1, id) AND ($3::uuid IS NULL OR conversation = $3)
            ORDER BY created_at LIMIT $2";
        let rows = self.query("list approvals", SQL, &[&only, &i64::from(limit), &conversation]).await?;
        let approvals = rows.iter().map(|row| StoredApproval {
            call: row.get("id"),
            conversation: row.get("conversation"),
            subject: row.get("subject"),
            question: row.get("question"),
            expires_at: time(row.get("expires_at")),
        });
        Ok(approvals.collect())
    }
}
