//! Makes every request to a model: admits it under the caps, sends it, and records what it used.

use std::time::Duration;

use longarm_models::{Delta, Message, Model, Reply, Request, Usage};
use longarm_store::{Admission, Amount, ModelRequest, Spent, StoreError, TurnId};
use uuid::Uuid;

use super::{
    ask::{Asked, Failure},
    size::{self, BYTES_PER_TOKEN},
    worker::Worker,
};
use crate::{Preview, agent::persist};

/// What is held for the reply of a model with no `max_output_tokens`.
const USUAL_OUTPUT_TOKENS: u32 = 32_000;
/// How often a request that waits for others under the same cap looks again.
const CAP_POLL: Duration = Duration::from_millis(250);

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
struct Tally {
    prompt_tokens: u64,
    used: Usage,
    estimated: bool,
}

impl Tally {
    /// Adds a try that the provider worked on and did not count.
    fn estimate(&mut self, output_tokens: usize) {
        self.used += Usage {
            input_tokens: self.prompt_tokens,
            output_tokens: output_tokens as u64,
            ..Usage::default()
        };
        self.estimated = true;
    }

    /// Adds a try that failed after `bytes` of text. One that failed before any is taken to be free.
    fn broke_off(&mut self, bytes: usize) {
        if bytes > 0 {
            self.estimate(bytes.div_ceil(BYTES_PER_TOKEN));
        }
    }

    fn answered(&mut self, reply: &Reply) {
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

impl Worker {
    pub async fn complete(
        &self,
        turn: TurnId,
        model: &Model,
        request: Request<'_>,
        purpose: Purpose,
    ) -> Asked<Reply> {
        let prompt_tokens = (size::of_text(request.system)
            + size::of_tools(request.tools)
            + size::of_messages(request.messages)) as u64;
        let id = match self.admit(turn, model, prompt_tokens, purpose).await? {
            Some(Ok(id)) => id,
            Some(Err(why)) => return Ok(Some(Err(why))),
            None => return Ok(None),
        };
        let mut tally = Tally { prompt_tokens, used: Usage::default(), estimated: false };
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
        let (store, spent) = (&self.shared.store, spent(model, &tally.used, tally.estimated));
        persist(store, || store.settle_model_request(id, outcome, spent)).await?;
        asked
    }

    /// Records a request before it is sent, once those that are under way leave room for it.
    async fn admit(&self, turn: TurnId, model: &Model, prompt_tokens: u64, purpose: Purpose) -> Asked<Uuid> {
        let (store, config, scope) = (&self.shared.store, &self.shared.config, self.scope(turn));
        let named = config.caps.on(&scope.user.name);
        let caps: Vec<_> = named.iter().map(|it| it.cap).collect();
        let prompt = Usage { input_tokens: prompt_tokens, ..Usage::default() };
        let most = Usage {
            output_tokens: model.max_output_tokens().unwrap_or(USUAL_OUTPUT_TOKENS).into(),
            ..prompt
        };
        let dearest =
            [most, Usage { cache_write_tokens: prompt_tokens, ..most }].map(|usage| model.cost(&usage));
        let reserved = Amount {
            tokens: most.input_tokens + most.output_tokens,
            dollars: dearest.into_iter().flatten().fold(0.0, f64::max),
        };
        let id = Uuid::now_v7();
        loop {
            let day = jiff::Timestamp::now().to_zoned_datetime(config.timezone.clone()).date().to_string();
            let request = ModelRequest {
                id,
                lease: self.lease,
                day: &day,
                user: &scope.user.name,
                agent: scope.persona.agent.as_deref().unwrap_or_default(),
                conversation: scope.workspace().unwrap_or(self.lease.conversation),
                turn: scope.workspace_turn().unwrap_or(turn),
                model: model.id(),
                purpose: purpose.as_str(),
                reserved,
                prompt: spent(model, &prompt, true),
            };
            match persist(store, || store.admit_model_request(&request, &caps)).await? {
                Admission::Admitted => return Ok(Some(Ok(id))),
                Admission::Refused { cap, spent } => {
                    return Ok(Some(Err(Failure::Capped(named[cap].refusal(spent)))));
                }
                Admission::Wait if self.is_cancelled_after(turn, CAP_POLL).await? => return Ok(None),
                Admission::Wait => {}
            }
        }
    }

    async fn is_cancelled_after(&self, turn: TurnId, pause: Duration) -> Result<bool, StoreError> {
        tokio::time::sleep(pause).await;
        self.is_cancelled(turn).await
    }
}
