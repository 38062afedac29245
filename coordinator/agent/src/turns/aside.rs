//! Model requests that no turn makes, such as an episode's. They are recorded and capped like any other.

use jiff::tz::TimeZone;
use longarm_models::{Delta, Model, ModelError, Reply, Request, Usage};
use longarm_store::{Account, Lease, Store, StoreError, TurnId, UserName};
use uuid::Uuid;

use super::{
    meter::{Bill, CAP_POLL, Entrance, Tally},
    size,
};
use crate::{AgentConfig, CapsConfig, Scope, agent::persist, observe::model::Asking};

#[derive(Clone)]
pub struct Meter {
    store: Store,
    caps: CapsConfig,
    timezone: TimeZone,
}

#[derive(Debug, thiserror::Error)]
pub enum MeterError {
    #[error("{0}")]
    Capped(String),
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl Meter {
    pub fn new(store: Store, config: &AgentConfig) -> Self {
        Self { store, caps: config.caps.clone(), timezone: config.timezone.clone() }
    }

    /// Asks for a reply about a conversation. Its reservation holds for as long as `lease` does.
    pub async fn complete(
        &self,
        scope: &Scope,
        lease: Lease,
        purpose: &str,
        model: &Model,
        request: Request<'_>,
    ) -> Result<Reply, MeterError> {
        let mut tally = Tally::new(size::of_text(request.system) + size::of_messages(request.messages));
        let bill = Bill {
            id: Uuid::now_v7(),
            lease,
            user: &scope.user.name,
            agent: scope.persona.agent.as_deref().unwrap_or_default(),
            conversation: lease.conversation,
            turn: TurnId::new(),
            purpose,
            most: Bill::most(model, &tally),
        };
        self.admit(&bill, model, |_| true).await?;
        let mut sent = 0;
        let count = |delta: Delta<'_>| match delta {
            Delta::Text(text) => sent += text.len(),
            Delta::Restart { .. } => tally.broke_off(std::mem::take(&mut sent)),
        };
        let asking = Asking::chat(model, purpose, scope);
        let reply = model.complete(request, count).await;
        match &reply {
            Ok(reply) => tally.answered(reply),
            Err(_) => tally.broke_off(sent),
        }
        asking.replied(&tally.used, Some(reply.as_ref()));
        self.settle(&bill, model, &tally, reply).await
    }

    /// Embeds texts. That belongs to no conversation, so only the caps on a day apply.
    pub async fn embed(
        &self,
        user: &UserName,
        model: &Model,
        texts: &[String],
    ) -> Result<Vec<Vec<f32>>, MeterError> {
        let mut tally = Tally::new(texts.iter().map(|text| size::of_text(text)).sum());
        let bill = Bill {
            id: Uuid::now_v7(),
            lease: Lease::NONE,
            user,
            agent: "",
            conversation: Lease::NONE.conversation,
            turn: Uuid::nil().into(),
            purpose: "embedding",
            most: Usage { output_tokens: 0, ..Bill::most(model, &tally) },
        };
        self.admit(&bill, model, |account| matches!(account, Account::UserDay | Account::Day)).await?;
        let asking = Asking::embeddings(model);
        let embedded = model.embed(texts).await;
        match embedded.as_ref().map(|it| it.tokens) {
            Ok(Some(tokens)) => tally.used.input_tokens = tokens,
            Ok(None) => tally.estimate(0),
            Err(_) => {}
        }
        asking.end(&tally.used, Some(embedded.as_ref()));
        self.settle(&bill, model, &tally, embedded.map(|it| it.vectors)).await
    }

    async fn admit(
        &self,
        bill: &Bill<'_>,
        model: &Model,
        applies: fn(Account) -> bool,
    ) -> Result<(), MeterError> {
        let mut caps = self.caps.on(bill.user);
        caps.retain(|named| applies(named.cap.account));
        loop {
            match bill.present(&self.store, &caps, &self.timezone, model).await? {
                Entrance::Admitted => return Ok(()),
                Entrance::Refused(why) => return Err(MeterError::Capped(why)),
                Entrance::Wait => tokio::time::sleep(CAP_POLL).await,
            }
        }
    }

    async fn settle<T>(
        &self,
        bill: &Bill<'_>,
        model: &Model,
        tally: &Tally,
        answer: Result<T, ModelError>,
    ) -> Result<T, MeterError> {
        let settlement = tally.settlement(bill.id, model, if answer.is_ok() { "answered" } else { "failed" });
        persist(&self.store, || self.store.settle_model_request(settlement)).await?;
        Ok(answer?)
    }
}
