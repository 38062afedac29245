//! Records each request to a model before it is sent, and admits it only under every cap.

use uuid::Uuid;

use super::UserName;
use crate::{ConversationId, Lease, Store, StoreError, TurnId, connect::Connection};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Amount {
    pub tokens: u64,
    pub dollars: f64,
}

/// The requests that a cap adds up: those that share this with the new one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Account {
    Turn,
    Conversation,
    UserDay,
    Day,
}

#[derive(Clone, Copy, Debug)]
pub struct Cap {
    pub account: Account,
    pub tokens: Option<u64>,
    pub dollars: Option<f64>,
}

impl Cap {
    fn is_reached_by(&self, amount: Amount) -> bool {
        self.tokens.is_some_and(|cap| amount.tokens >= cap)
            || self.dollars.is_some_and(|cap| amount.dollars >= cap)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct ModelRequest<'a> {
    pub id: Uuid,
    pub lease: Lease,
    pub day: &'a str,
    pub user: &'a UserName,
    pub agent: &'a str,
    pub conversation: ConversationId,
    pub turn: TurnId,
    pub model: &'a str,
    pub purpose: &'a str,
    /// The most that it is expected to use, which is held for it while it runs.
    pub reserved: Amount,
    /// What it counts as if it is never settled.
    pub prompt: Spent,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Spent {
    pub input_tokens: u64,
    pub cached_tokens: u64,
    pub output_tokens: u64,
    /// `None` for a model with no price.
    pub dollars: Option<f64>,
    /// Whether any of it is not the provider's own count.
    pub estimated: bool,
}

impl Spent {
    /// The input, cached and output tokens, as they are stored.
    pub(crate) fn counts(&self) -> [i64; 3] {
        [self.input_tokens, self.cached_tokens, self.output_tokens].map(count)
    }
}

/// How a request ended, and what it used.
#[derive(Clone, Copy, Debug, Default)]
pub struct Settlement {
    pub id: Uuid,
    pub outcome: &'static str,
    pub spent: Spent,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Admission {
    Admitted,
    /// Requests that are under way may use up a cap. Ask again when they have ended.
    Wait,
    /// `cap` is an index into those given.
    Refused {
        cap: usize,
        spent: Amount,
    },
}

/// A request runs for as long as it has no outcome and its lease, or its episode's claim, is held by a live replica.
macro_rules! sums {
    ($account:literal) => {
        concat!(
            "SELECT coalesce(sum(input_tokens + output_tokens) FILTER (WHERE NOT running), 0)::int8,
                coalesce(sum(dollars) FILTER (WHERE NOT running), 0),
                coalesce(sum(reserved_tokens) FILTER (WHERE running), 0)::int8,
                coalesce(sum(reserved_dollars) FILTER (WHERE running), 0)
             FROM (SELECT m.*, outcome IS NULL AND EXISTS (
                    SELECT FROM conversations c JOIN live_replicas r ON r.id = c.owner
                    WHERE c.id = m.made_in AND c.epoch = m.epoch
                    UNION ALL SELECT FROM episode_claims e JOIN live_replicas r ON r.id = e.owner
                    WHERE e.conversation = m.made_in AND e.epoch = m.epoch) AS running
                FROM model_requests m WHERE ",
            $account,
            ") m"
        )
    };
}

/// What an account has spent, and what is held for its requests that are running.
async fn balance(
    connection: &Connection,
    account: Account,
    request: &ModelRequest<'_>,
) -> Result<(Amount, Amount), StoreError> {
    let ModelRequest { conversation, turn, day, user, .. } = request;
    let row = match account {
        Account::Turn => {
            connection.query_one(sums!("conversation = $1 AND turn = $2"), &[conversation, turn]).await
        }
        Account::Conversation => connection.query_one(sums!("conversation = $1"), &[conversation]).await,
        Account::UserDay => {
            connection.query_one(sums!("day = $1 AND user_name = $2"), &[day, &user.as_str()]).await
        }
        Account::Day => connection.query_one(sums!("day = $1"), &[day]).await,
    }?;
    let amount = |at: usize| Amount { tokens: row.get::<_, i64>(at) as u64, dollars: row.get(at + 1) };
    Ok((amount(0), amount(2)))
}

/// A server can report any count, and the sums must not overflow.
fn count(tokens: u64) -> i64 {
    tokens.min(u32::MAX.into()) as i64
}

impl Store {
    /// Records a request, unless a cap stands in its way. A repeat of one that was admitted is admitted.
    pub async fn admit_model_request(
        &self,
        request: &ModelRequest<'_>,
        caps: &[Cap],
    ) -> Result<Admission, StoreError> {
        const OPERATION: &str = "record a model request";
        // Admissions take turns, so each sees what those before it reserved.
        const LOCK: &str = "SELECT pg_advisory_xact_lock(hashtext('caps'), 0)";
        const KNOWN: &str = "SELECT FROM model_requests WHERE id = $1";
        if caps.is_empty() {
            return insert(&self.database().connection(OPERATION).await?, request)
                .await
                .map(|()| Admission::Admitted);
        }
        let tx = self.begin(OPERATION).await?;
        tx.execute(LOCK, &[]).await?;
        let mut admission = Admission::Admitted;
        if tx.query_opt(KNOWN, &[&request.id]).await?.is_none() {
            for (index, cap) in caps.iter().enumerate() {
                let (spent, held) = balance(&tx, cap.account, request).await?;
                if cap.is_reached_by(spent) {
                    admission = Admission::Refused { cap: index, spent };
                    break;
                }
                if cap.is_reached_by(Amount {
                    tokens: spent.tokens + held.tokens,
                    dollars: spent.dollars + held.dollars,
                }) {
                    admission = Admission::Wait;
                }
            }
        }
        if admission == Admission::Admitted {
            insert(&tx, request).await?;
        }
        tx.commit().await.map(|()| admission)
    }

    /// Records what a request used. It needs no lease, since the money is spent whoever holds that now.
    /// A repeat writes the same.
    pub async fn settle_model_request(
        &self,
        Settlement { id, outcome, spent }: Settlement,
    ) -> Result<(), StoreError> {
        const SQL: &str = "UPDATE model_requests
            SET outcome = $2, input_tokens = $3, cached_tokens = $4, output_tokens = $5, dollars = $6, estimated = $7,
                ended_at = coalesce(ended_at, now())
            WHERE id = $1";
        let [input, cached, output] = spent.counts();
        let operation = "record what a model request used";
        self.execute(
            operation,
            SQL,
            &[&id, &outcome, &input, &cached, &output, &spent.dollars, &spent.estimated],
        )
        .await
        .map(drop)
    }
}

async fn insert(connection: &Connection, request: &ModelRequest<'_>) -> Result<(), StoreError> {
    const SQL: &str =
        "INSERT INTO model_requests (id, day, user_name, agent, conversation, turn, model, purpose,
            made_in, epoch, reserved_tokens, reserved_dollars, input_tokens, dollars)
        VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14) ON CONFLICT DO NOTHING";
    let ModelRequest { id, lease, day, user, agent, conversation, turn, model, purpose, reserved, prompt } =
        request;
    let (user, held, input) = (user.as_str(), count(reserved.tokens), count(prompt.input_tokens));
    let Lease { conversation: made_in, epoch } = lease;
    let (held_dollars, dollars) = (&reserved.dollars, &prompt.dollars);
    connection
        .execute(
            SQL,
            &[
                id,
                day,
                &user,
                agent,
                conversation,
                turn,
                model,
                purpose,
                made_in,
                epoch,
                &held,
                held_dollars,
                &input,
                dollars,
            ],
        )
        .await
        .map(drop)
}
