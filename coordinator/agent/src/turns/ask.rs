//! Gets the turn's next reply: the right profile, its fallbacks, and a prompt that fits.

use longarm_models::{Fault, Model, ModelError, Reply, Request, Stop};
use longarm_store::{Change, Role, StoreError, TurnId};

use super::{
    Entry, Steer,
    compaction::{self, Room},
    meter::Purpose,
    profile, prompt,
    size::{self, BYTES_PER_TOKEN},
    step::{Ending, account},
    worker::Worker,
};
use crate::Directive;

const REFLEX: &str = "reflex";
/// For a model with no `context_tokens`, until an overflow shows better.
const USUAL_WINDOW: usize = 128_000;
/// How often one step compacts because its request was too large.
const MAX_OVERFLOWS: usize = 2;
/// No server's window is smaller, so a lower count of prompt tokens is no sign of one.
const SMALLEST_WINDOW: usize = 1500;

/// `None` if the turn was cancelled first.
pub(super) type Asked<T> = Result<Option<Result<T, Failure>>, StoreError>;

#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error("{0}")]
    Capped(String),
    #[error("{0}")]
    Other(String),
}

impl Failure {
    pub fn is(&self, fault: Fault) -> bool {
        matches!(self, Self::Model(error) if error.fault() == Some(fault))
    }
}

impl Worker {
    /// Journals a reply, or else whatever must come before one. With `last`, no call in it is made.
    pub async fn ask_model(&mut self, turn: TurnId, last: bool) -> Result<(), StoreError> {
        if self.journal.directives(turn).any(|directive| *directive == Directive::Rebrief)
            && let Some(briefed) = self.brief(turn).await?
        {
            self.append(turn, vec![briefed], Change::None).await?;
        }
        if let Some(why) = self.scope.persona.broken.clone() {
            return self.end(turn, Ending::failed(why)).await;
        }
        let prompt = prompt::build(&self.journal);
        let tools =
            Vec::from_iter(self.shared.registry.declarations(&prompt.core, &prompt.declared).cloned());
        let request = Request { system: &prompt.system, tools: &tools, messages: &prompt.messages };
        let (fixed, history) =
            (size::of_text(&prompt.system) + size::of_tools(&tools), size::of_messages(&prompt.messages));
        if self.ask_reflex(turn, request, fixed + history).await? {
            return Ok(());
        }
        // The provider's own count is the better one where it is higher.
        let counted = self.journal.counted_tokens().saturating_sub(fixed);
        if self.room(None).await.is_filled_by(history.max(counted))
            && compaction::is_worth_trying(&self.journal)
        {
            return self.compact(turn, false, None).await;
        }
        let may_shrink = self.journal.compactions_in_a_row() < MAX_OVERFLOWS;
        match self.deliberate(turn, request, Purpose::Deliberate).await? {
            None => Ok(()),
            Some(Ok(reply)) if may_shrink && was_cut(&reply, fixed + history) => {
                let read = reply.usage.input_tokens as usize;
                let warning = format!(
                    "The model read only {read} of about {} tokens, so its server cuts prompts short. Give the \
                     server a larger window, and set the model's `context_tokens` to it.",
                    fixed + history
                );
                self.append(turn, vec![Entry::Notice(warning)], Change::None).await?;
                self.compact(turn, true, Some(read * 4 / 3)).await
            }
            Some(Err(why)) if may_shrink && why.is(Fault::ContextOverflow) => {
                self.compact(turn, true, Some(fixed + history)).await
            }
            Some(Err(Failure::Capped(why))) => self.end(turn, Ending::failed(why)).await,
            Some(reply) if last => {
                let said = reply.ok().filter(|reply| reply.calls.is_empty() && !reply.text.trim().is_empty());
                self.record_reply(turn, said.unwrap_or_else(|| Reply::text(account(&self.journal, turn))))
                    .await
            }
            Some(Ok(reply)) => self.record_reply(turn, reply).await,
            Some(Err(why)) => self.end(turn, self.without_model(turn, &why)).await,
        }
    }

    /// Returns whether the reflex profile took this step.
    async fn ask_reflex(
        &mut self,
        turn: TurnId,
        request: Request<'_>,
        tokens: usize,
    ) -> Result<bool, StoreError> {
        let (shared, scope) = (self.shared.clone(), self.scope(turn));
        let config = &shared.config.cognition.reflex;
        let offered = scope.settings.model.is_none()
            && scope.settings.parent.is_none()
            && shared.models.names().iter().any(|name| name == REFLEX);
        if !offered || !profile::is_reflex(&self.journal, turn, config.rounds) {
            return Ok(false);
        }
        for name in [REFLEX].into_iter().chain(config.fallback.iter().map(String::as_str)) {
            let Ok(model) = shared.models.get(Some(name)).await else { continue };
            if Room::new(window_of(&model), 0).is_filled_by(tokens) {
                continue;
            }
            match self
                .complete(
                    turn,
                    &model.with_output_limit(config.max_output_tokens.get()),
                    request,
                    Purpose::Reflex,
                )
                .await?
            {
                Some(Ok(reply)) if reply.stop == Stop::End => {
                    return self.record_reply(turn, reply).await.map(|()| true);
                }
                Some(Ok(_) | Err(Failure::Capped(_))) => break,
                Some(Err(why)) => tracing::warn!("models.{name} did not answer: {why}"),
                None => return Ok(true),
            }
        }
        self.append(turn, vec![Entry::Steer(Steer::HandOver)], Change::None).await.map(|()| true)
    }

    /// Asks the conversation's model, or else the fallbacks in order. One that fails is passed over for as
    /// long as this worker lasts.
    pub async fn deliberate(&mut self, turn: TurnId, request: Request<'_>, purpose: Purpose) -> Asked<Reply> {
        loop {
            let asked = match self.model().await {
                Ok(model) => self.complete(turn, &model, request, purpose).await?,
                Err(error) => Some(Err(error.into())),
            };
            let next = self.shared.config.cognition.deliberate.fallback.get(self.fallbacks_used);
            let (Some(Err(why @ Failure::Model(_))), Some(next)) = (&asked, next) else { return Ok(asked) };
            if why.is(Fault::ContextOverflow) {
                return Ok(asked);
            }
            let notice = format!(
                "Going on with models.{next}, since {}",
                why.to_string().lines().next().unwrap_or_default()
            );
            self.fallbacks_used += 1;
            self.append(turn, vec![Entry::Notice(notice)], Change::None).await?;
        }
    }

    async fn model(&self) -> Result<Model, ModelError> {
        let fallback = self
            .fallbacks_used
            .checked_sub(1)
            .map(|used| &self.shared.config.cognition.deliberate.fallback[used]);
        self.shared.models.get(fallback.or(self.scope.settings.model.as_ref()).map(String::as_str)).await
    }

    async fn window(&self, learned: Option<usize>) -> usize {
        let stated = self.model().await.map_or(USUAL_WINDOW, |model| window_of(&model));
        stated.min(learned.or_else(|| self.journal.last_compaction()?.1.window).unwrap_or(stated))
    }

    /// `learned` is a window that the model has just been found not to exceed.
    pub async fn room(&self, learned: Option<usize>) -> Room {
        let briefing = self.journal.briefing(self.journal.entries().len());
        let fixed = size::of_text(&prompt::system(&briefing))
            + size::of_tools(self.shared.registry.declarations(briefing.core, briefing.declared));
        Room::new(self.window(learned).await, fixed)
    }

    /// The bytes in one of `parts` equal parts of the model's window.
    pub async fn share_of_window(&self, parts: usize) -> usize {
        self.window(None).await.max(SMALLEST_WINDOW * 4) * BYTES_PER_TOKEN / parts
    }

    /// News needs no model to be worth passing on.
    fn without_model(&self, turn: TurnId, why: &Failure) -> Ending {
        let messages = self.journal.of(turn).filter_map(|entry| match entry {
            Entry::Message { role, text, .. } => Some((*role == Role::System).then_some(text.as_str())),
            _ => None,
        });
        match (why, messages.collect::<Option<Vec<_>>>()) {
            (Failure::Model(ModelError::NoModel { .. }), Some(news)) => Ending::done(news.join("\n\n")),
            _ => Ending::failed(why.to_string()),
        }
    }
}

fn window_of(model: &Model) -> usize {
    model.context_tokens().map_or(USUAL_WINDOW, |tokens| tokens as usize)
}

/// Some servers drop the start of a prompt that is too long, and say nothing.
fn was_cut(reply: &Reply, estimate: usize) -> bool {
    (SMALLEST_WINDOW..estimate / 3).contains(&(reply.usage.input_tokens as usize))
}
