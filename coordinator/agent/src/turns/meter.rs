//! Makes every request to a model: admits it under the caps, sends it, and records what it used.

use std::time::Duration;

use jiff::tz::TimeZone;
use longarm_models::{Delta, Message, Model, Reply, Request, Usage};
use longarm_store::{
    Admission, Amount, ConversationId, Lease, ModelRequest, Settlement, Spent, Store, StoreError, TurnId,
    UserName,
};
use uuid::Uuid;

use super::{
    ask::{Asked, Failure},
    size::{self, BYTES_PER_TOKEN},
    worker::Worker,
};
use crate::{
    Preview,
    agent::persist,
    observe::{self, model::Asking},
    people::Named,
};

/// What is held for the reply of a model with no `max_output_tokens`.
const USUAL_OUTPUT_TOKENS: u32 = 32_000;
/// How often a request that waits for others under the same cap looks again.
pub(super) const CAP_POLL: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Deliberate,
    Reflex,
    /// Its text is not shown as it comes.
    Summary,
}

impl Purpose {
    fn as_str(self) -> &'static str {
        match self {
            Self::Deliberate => "deliberate",
            Self::Reflex => "reflex",
            Self::Summary => "summary",
        }
    }
}

/// What one request has used over all its tries. Only a whole reply comes with the provider's count.
pub(super) struct Tally {
    prompt_tokens: u64,
    pub used: Usage,
    estimated: bool,
}

impl Tally {
    pub fn new(prompt_tokens: usize) -> Self {
        Self { prompt_tokens: prompt_tokens as u64, used: Usage::default(), estimated: false }
    }

    pub fn settlement(&self, id: Uuid, model: &Model, outcome: &'static str) -> Settlement {
        Settlement { id, outcome, spent: spent(model, &self.used, self.estimated) }
    }

    /// Adds a try that the provider worked on and did not count.
    pub fn estimate(&mut self, output_tokens: usize) {
        self.used += Usage {
            input_tokens: self.prompt_tokens,
            output_tokens: output_tokens as u64,
            ..Usage::default()
        };
        self.estimated = true;
    }

    /// Adds a try that failed after `bytes` of text. One that failed before any is taken to be free.
    pub fn broke_off(&mut self, bytes: usize) {
        if bytes > 0 {
            self.estimate(bytes.div_ceil(BYTES_PER_TOKEN));
        }
    }

    pub fn answered(&mut self, reply: &Reply) {
        match reply.usage == Usage::default() {
            true => self.estimate(size::of_messages(&[Message::Assistant(reply.clone())])),
            false => self.used += reply.usage,
        }
    }
}

fn spent(model: &Model, usage: &Usage, estimated: bool) -> Spent {
    let Usage { input_tokens, cached_tokens, output_tokens, .. } = *usage;
    Spent { input_tokens, cached_tokens, output_tokens, dollars: model.cost(usage), estimated }
}

/// Whose a request is, and the most that it is expected to use.
pub(super) struct Bill<'a> {
    pub id: Uuid,
    pub lease: Lease,
    pub user: &'a UserName,
    pub agent: &'a str,
    pub conversation: ConversationId,
    pub turn: TurnId,
    pub purpose: &'a str,
    pub most: Usage,
}

pub(super) enum Entrance {
    Admitted,
    Wait,
    Refused(String),
}

impl Bill<'_> {
    pub fn most(model: &Model, tally: &Tally) -> Usage {
        let output_tokens = model.max_output_tokens().unwrap_or(USUAL_OUTPUT_TOKENS).into();
        Usage { input_tokens: tally.prompt_tokens, output_tokens, ..Usage::default() }
    }

    /// Records the request, if the caps leave room for it now.
    pub async fn present(
        &self,
        store: &Store,
        named: &[Named],
        timezone: &TimeZone,
        model: &Model,
    ) -> Result<Entrance, StoreError> {
        let Self { id, lease, user, agent, conversation, turn, purpose, most } = *self;
        let caps: Vec<_> = named.iter().map(|it| it.cap).collect();
        let dearest =
            [most, Usage { cache_write_tokens: most.input_tokens, ..most }].map(|usage| model.cost(&usage));
        let request = ModelRequest {
            id,
            lease,
            day: &jiff::Timestamp::now().to_zoned_datetime(timezone.clone()).date().to_string(),
            user,
            agent,
            conversation,
            turn,
            model: model.id(),
            purpose,
            reserved: Amount {
                tokens: most.input_tokens + most.output_tokens,
                dollars: dearest.into_iter().flatten().fold(0.0, f64::max),
            },
            prompt: spent(model, &Usage { output_tokens: 0, ..most }, true),
        };
        Ok(match persist(store, || store.admit_model_request(&request, &caps)).await? {
            Admission::Admitted => Entrance::Admitted,
            Admission::Wait => Entrance::Wait,
            Admission::Refused { cap, spent } => {
                observe::model::capped();
                Entrance::Refused(named[cap].refusal(spent))
            }
        })
    }
}

impl Worker {
    pub async fn complete(
        &mut self,
        turn: TurnId,
        model: &Model,
        request: Request<'_>,
        purpose: Purpose,
    ) -> Asked<Reply> {
        let mut tally = Tally::new(
            size::of_text(request.system)
                + size::of_tools(request.tools)
                + size::of_messages(request.messages),
        );
        self.settle().await?;
        // The reply takes its time, in which grants may change.
        self.oriented = false;
        let id = match self.admit(turn, model, &tally, purpose).await? {
            Some(Ok(id)) => id,
            Some(Err(why)) => return Ok(Some(Err(why))),
            None => return Ok(None),
        };
        let (after, mut sent) = (self.journal.last_seq(), 0);
        let show = |delta: Delta<'_>| match delta {
            Delta::Text(text) => {
                if purpose != Purpose::Summary {
                    let preview = |start, text| Preview::Reply { turn, after, offset: sent + start, text };
                    self.shared.news.preview(self.lease.conversation, text, preview);
                }
                sent += text.len();
            }
            Delta::Restart { reason, wait } => {
                tracing::warn!("asking the model again in {wait:.1?}: {reason}");
                tally.broke_off(std::mem::take(&mut sent));
            }
        };
        let mut asking = Asking::chat(model, purpose.as_str(), &self.scope);
        let asked: Asked<Reply> = tokio::select! {
            reply = model.complete(request, show) => Ok(Some(reply.map_err(Into::into))),
            cancelled = self.cancelled(turn) => cancelled.map(|()| None),
        };
        let outcome = match &asked {
            Ok(Some(Ok(reply))) => {
                tally.answered(reply);
                "answered"
            }
            Ok(Some(Err(_))) => {
                tally.broke_off(sent);
                "failed"
            }
            Ok(None) | Err(_) => {
                tally.estimate(sent.div_ceil(BYTES_PER_TOKEN));
                "cancelled"
            }
        };
        let answer = match &asked {
            Ok(Some(Ok(reply))) => Some(Ok(reply)),
            Ok(Some(Err(Failure::Model(error)))) => Some(Err(error)),
            _ => None,
        };
        asking.capture(&self.shared.registry, request, answer.and_then(Result::ok)).await;
        asking.replied(&tally.used, answer);
        self.unsettled = Some(tally.settlement(id, model, outcome));
        // A reply is journalled next, and shares that commit.
        if purpose == Purpose::Summary || !matches!(asked, Ok(Some(Ok(_)))) {
            self.settle().await?;
        }
        asked
    }

    /// Records what the last request used, unless that is done.
    pub async fn settle(&mut self) -> Result<(), StoreError> {
        let (store, Some(settlement)) = (&self.shared.store, self.unsettled.take()) else { return Ok(()) };
        persist(store, || store.settle_model_request(settlement)).await
    }

    /// Records a request before it is sent, once those that are under way leave room for it.
    async fn admit(&self, turn: TurnId, model: &Model, tally: &Tally, purpose: Purpose) -> Asked<Uuid> {
        let (store, config, scope) = (&self.shared.store, &self.shared.config, self.scope(turn));
        let caps = config.caps.on(&scope.user.name);
        let bill = Bill {
            id: Uuid::now_v7(),
            lease: self.lease,
            user: &scope.user.name,
            agent: scope.persona.agent.as_deref().unwrap_or_default(),
            conversation: scope.workspace().unwrap_or(self.lease.conversation),
            turn: scope.workspace_turn().unwrap_or(turn),
            purpose: purpose.as_str(),
            most: Bill::most(model, tally),
        };
        loop {
            match bill.present(store, &caps, &config.timezone, model).await? {
                Entrance::Admitted => return Ok(Some(Ok(bill.id))),
                Entrance::Refused(why) => return Ok(Some(Err(Failure::Capped(why)))),
                Entrance::Wait if self.is_cancelled_after(turn, CAP_POLL).await? => return Ok(None),
                Entrance::Wait => {}
            }
        }
    }

    async fn is_cancelled_after(&self, turn: TurnId, pause: Duration) -> Result<bool, StoreError> {
        tokio::time::sleep(pause).await;
        self.is_cancelled(turn).await
    }
}
