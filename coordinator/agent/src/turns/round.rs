//! Runs the calls of one round at the same time, and journals each result as it comes.

use std::{collections::HashMap, sync::Arc, time::Duration};

use longarm_store::{CallId, Change, Owed, Rest, StoreError, TurnId};
use tokio::{
    task::JoinSet,
    time::{Instant, sleep_until},
};
use tokio_util::sync::CancellationToken;

use super::{
    Entry,
    step::{Step, next_step},
    worker::Worker,
};
use crate::{
    AgentError, Call, Output, Request,
    agent::persist,
    calls::{self, Home, Settled},
    error::encode,
    news::CALL_DUE,
};

enum State {
    /// `signal` is the inbox's when the attempt began.
    Running { signal: i64 },
    /// Worth another attempt at `until`, or once the inbox's signal is no longer `signal`.
    Resting { until: Instant, signal: i64, for_person: bool },
}

/// A call, how long it has run, and how far it got.
type Attempt = (Call, Duration, Result<Settled, AgentError>);

impl Worker {
    /// Returns `None` once every call has its result, or how to rest if those that are left can only wait.
    pub async fn run_calls(&mut self, turn: TurnId, stop: bool) -> Result<Option<Rest>, StoreError> {
        let cancel = CancellationToken::new();
        if stop {
            cancel.cancel();
        }
        let mut states = HashMap::new();
        let mut running = JoinSet::<Attempt>::new();
        loop {
            let (now, signal) = (Instant::now(), self.inbox.signal);
            let room = self.shared.config.cognition.parallel_calls.get() as usize - running.len();
            let ready = self.journal.unfinished(turn).into_iter().filter(|(id, _)| match states.get(id) {
                Some(State::Running { .. }) => false,
                Some(State::Resting { until, signal: seen, .. }) => *until <= now || *seen != signal,
                None => true,
            });
            for (id, request) in ready.take(room).collect::<Vec<_>>() {
                states.insert(id, State::Running { signal });
                running.spawn(self.attempt(turn, id, request.clone(), cancel.clone()));
            }

            let resting = states.values().filter_map(|state| match state {
                State::Resting { until, for_person, .. } => Some((*until, *for_person)),
                State::Running { .. } => None,
            });
            let next = resting.clone().map(|(until, _)| until).min();
            if running.is_empty() {
                let waiting = resting.clone().any(|(_, for_person)| for_person).then_some(turn);
                return Ok(next.map(|next| Rest { due_in: Some(next - now), waiting }));
            }

            let wake = Arc::clone(&self.wake);
            tokio::select! {
                Some(joined) = running.join_next() => {
                    let attempt = joined.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()));
                    let id = attempt.0.id;
                    let began = if let Some(State::Running { signal }) = states.remove(&id) { signal } else { signal };
                    if let Some((wait, for_person)) = self.record(turn, attempt).await? {
                        states.insert(id, State::Resting { until: Instant::now() + wait, signal: began, for_person });
                    }
                }
                () = wake.notified() => self.look_up(&cancel).await?,
                () = sleep_until(next.unwrap_or(now)), if next.is_some_and(|next| next > now) => {}
            }
        }
    }

    fn attempt(
        &self,
        turn: TurnId,
        id: CallId,
        request: Request,
        cancel: CancellationToken,
    ) -> impl Future<Output = Attempt> + use<> {
        let shared = self.shared.clone();
        let call = Call::new(shared.clone(), id, self.scope(turn), request, Home::Turn(self.lease))
            .cancelled_by(cancel);
        async move {
            let began = Instant::now();
            if let Err(error) = persist(&shared.store, || call.reload()).await {
                return (call, Duration::ZERO, Err(error.into()));
            }
            // A call that was under way before has run since then, unless it was waiting for a person.
            let earlier =
                call.read(|it| (it.progress.is_some() && it.question.is_none()).then_some(it.age)).flatten();
            let settled = calls::drive(&call).await;
            (call, earlier.unwrap_or_default() + began.elapsed(), settled)
        }
    }

    /// Acts on what arrived while calls run: a cancel of this turn, or of one queued behind it.
    async fn look_up(&mut self, cancel: &CancellationToken) -> Result<(), StoreError> {
        loop {
            self.refresh().await?;
            match next_step(&self.journal, &self.inbox.turns, self.limits) {
                Some((queued, Step::End(ending))) => self.end(queued.id, ending).await?,
                Some((_, Step::Run { stop: true })) => break cancel.cancel(),
                _ => break,
            }
        }
        Ok(())
    }

    /// Journals where an attempt got to. For a call that must wait, returns how long and whether for a person.
    async fn record(
        &mut self,
        turn: TurnId,
        attempt: Attempt,
    ) -> Result<Option<(Duration, bool)>, StoreError> {
        let (call, took, settled) = attempt;
        let (output, owed) = match settled {
            Ok(Settled::Done { output, owed }) => (output, owed),
            Ok(Settled::Asking { approval, expires_in }) => {
                if !self
                    .journal
                    .of(turn)
                    .any(|it| matches!(it, Entry::ApprovalAsked(asked) if asked.call == call.id))
                {
                    self.append(turn, vec![Entry::ApprovalAsked(approval)], Change::None).await?;
                }
                return Ok(Some((expires_in, true)));
            }
            Ok(Settled::Parked { why, retry_in }) => {
                let notice = Entry::Notice(why);
                if self.journal.of(turn).all(|entry| *entry != notice) {
                    self.append(turn, vec![notice], Change::None).await?;
                }
                return Ok(Some((retry_in, false)));
            }
            Err(AgentError::Store(error)) => return Err(error),
            Err(error) => (Output::failure(error.to_string()), None),
        };
        let result = encode(&Output { images: Vec::new(), ..output.clone() });
        let tool = call.read(|stored| stored.tool.clone()).unwrap_or_default();
        let millis = took.as_millis() as u64;
        let notices = output.notices.iter().cloned().map(Entry::Notice).collect::<Vec<_>>();
        let entries =
            [Entry::CallFinished { call: call.id, tool, output, millis }].into_iter().chain(notices);
        self.append(turn, entries.collect(), Change::Finish { call: call.id, result: &result, owed }).await?;
        self.shared.news.changed(call.id);
        match owed {
            Some(Owed::Stop) => self.shared.store.signal(CALL_DUE, ""),
            _ => drop(call.read(|stored| calls::release(&self.shared.registry, stored))),
        }
        Ok(None)
    }
}
