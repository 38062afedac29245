//! Runs the calls of one round at the same time, and journals each result as it comes.

use std::{collections::HashMap, sync::Arc, time::Duration};

use longarm_store::{CallId, Change, Finished, MessageId, Owed, Rest, StoreError, TurnId, derived_id};
use tokio::{
    task::JoinSet,
    time::{Instant, sleep_until},
};
use tokio_util::sync::CancellationToken;

use super::{
    Entry,
    compaction::RESULTS,
    step::{Step, next_step},
    worker::Worker,
};
use crate::{
    AgentError, Call, Directive, Output, Question, Request,
    agent::persist,
    calls::{self, Home, Settled},
    error::{decode, encode},
    news::CALL_DUE,
};

const MIN_RESULT_BYTES: usize = 800;

enum State {
    /// `signal` is the inbox's when the attempt began.
    Running { signal: i64 },
    /// Worth another attempt at `until`, or once the inbox's signal is no longer `signal`.
    Resting { until: Instant, signal: i64, on: On },
}

/// What a call waits on.
#[derive(Clone, Copy, PartialEq)]
enum On {
    Time,
    Approval,
    Caller,
    /// The question's place in the transcript.
    Answer(MessageId),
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
        self.reorient().await?;
        let shown = self.result_bytes(turn).await;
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
            for (id, request) in ready.take(room).map(|(id, it)| (id, it.clone())).collect::<Vec<_>>() {
                states.insert(id, State::Running { signal });
                running.spawn(self.attempt(turn, id, request, shown, cancel.clone()));
            }

            let resting = states.values().filter_map(|state| match state {
                State::Resting { until, on, .. } => Some((*until, *on)),
                State::Running { .. } => None,
            });
            let next = resting.clone().map(|(until, _)| until).min();
            if running.is_empty() {
                let waiting = resting.clone().any(|(_, on)| on != On::Time).then_some(turn);
                let question =
                    resting.clone().find_map(|(_, on)| if let On::Answer(id) = on { Some(id) } else { None });
                return Ok(next.map(|next| Rest { due_in: Some(next - now), waiting, question }));
            }

            let wake = Arc::clone(&self.wake);
            tokio::select! {
                Some(joined) = running.join_next() => {
                    let attempt = joined.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()));
                    let id = attempt.0.id;
                    let began = if let Some(State::Running { signal }) = states.remove(&id) { signal } else { signal };
                    if let Some((wait, on)) = self.record(turn, attempt, shown).await? {
                        states.insert(id, State::Resting { until: Instant::now() + wait, signal: began, on });
                    }
                }
                () = wake.notified() => self.look_up(&cancel).await?,
                () = sleep_until(next.unwrap_or(now)), if next.is_some_and(|next| next > now) => {}
            }
        }
    }

    /// Ends the background processes that the turn and its sub-agents left.
    pub async fn stop_processes(&self, turn: TurnId) -> Result<(), StoreError> {
        let store = &self.shared.store;
        let own = self.journal.results(turn).filter(|(_, _, output)| output.left_a_process());
        let mut running: Vec<_> = own.map(|(call, ..)| call).collect();
        for (call, result) in
            persist(store, || store.delegated_results(self.lease.conversation, turn)).await?
        {
            running.extend(decode::<Output>("a call's result", &result)?.left_a_process().then_some(call));
        }
        persist(store, || store.owe(&running, Some(Owed::Stop))).await?;
        store.signal(CALL_DUE, "");
        Ok(())
    }

    /// How much of each of this round's results the model is shown.
    async fn result_bytes(&self, turn: TurnId) -> usize {
        let limit = self.shared.config.cognition.max_result_bytes.get() as usize;
        // A `!` command must not wait for a model to be found.
        let Some(reply) = self.journal.replies(turn).last() else { return limit };
        (self.room(None).await.bytes(RESULTS) / reply.calls.len().max(1)).max(MIN_RESULT_BYTES).min(limit)
    }

    fn attempt(
        &mut self,
        turn: TurnId,
        id: CallId,
        request: Request,
        result_bytes: usize,
        cancel: CancellationToken,
    ) -> impl Future<Output = Attempt> + use<> {
        let shared = self.shared.clone();
        let mut call = Call::new(shared.clone(), id, self.scope(turn), request, Home::Turn(self.lease))
            .cancelled_by(cancel);
        call.unread = self
            .inbox
            .turns
            .iter()
            .filter(|open| open.id == turn)
            .flat_map(|open| open.unread.clone())
            .collect();
        call.result_bytes = result_bytes;
        let planned = self.planned.remove(&id);
        async move {
            let began = Instant::now();
            if let Some(planned) = planned {
                call.remember(planned);
            } else if let Err(error) = persist(&shared.store, || call.reload()).await {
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

    /// A question's id in the transcript, and whether it is yet to be put. A call may ask several in turn.
    fn place_question(&self, turn: TurnId, call: CallId, question: &Question) -> (MessageId, bool) {
        let asked = Vec::from_iter(self.journal.of(turn).filter_map(|entry| match entry {
            Entry::Asked { call: by, question } if *by == call => Some(question),
            _ => None,
        }));
        let is_new = asked.last() != Some(&question);
        let id = match asked.len() - usize::from(!is_new) {
            0 => call.uuid(),
            earlier => derived_id(&["question", &call.to_string(), &earlier.to_string()]),
        };
        (id.into(), is_new)
    }

    /// Journals where an attempt got to. For a call that must wait, returns how long and on what.
    async fn record(
        &mut self,
        turn: TurnId,
        attempt: Attempt,
        shown: usize,
    ) -> Result<Option<(Duration, On)>, StoreError> {
        let (call, took, settled) = attempt;
        let (output, owed) = match settled {
            Ok(Settled::Done { output, owed }) => (output, owed),
            Ok(Settled::Asking { approval, expires_in }) => {
                if !self
                    .journal
                    .of(turn)
                    .any(|it| matches!(it, Entry::ApprovalAsked(asked) if asked.id() == approval.id()))
                {
                    self.append(turn, vec![Entry::ApprovalAsked(approval)], Change::None).await?;
                }
                return Ok(Some((expires_in, On::Approval)));
            }
            Ok(Settled::Parked { why, retry_in }) => {
                let notice = Entry::Notice(why);
                if self.journal.of(turn).all(|entry| *entry != notice) {
                    self.append(turn, vec![notice], Change::None).await?;
                }
                return Ok(Some((retry_in, On::Time)));
            }
            Ok(Settled::Handed { arguments, retry_in }) => {
                if !self
                    .journal
                    .of(turn)
                    .any(|it| matches!(it, Entry::Handed { call: id, .. } if *id == call.id))
                {
                    let handed = Entry::Handed { call: call.id, tool: call.request.name.clone(), arguments };
                    self.append(turn, vec![handed], Change::None).await?;
                }
                return Ok(Some((retry_in, On::Caller)));
            }
            Ok(Settled::Waiting { retry_in, question: None }) => return Ok(Some((retry_in, On::Time))),
            Ok(Settled::Waiting { retry_in, question: Some(question) }) => {
                let (id, is_new) = self.place_question(turn, call.id, &question);
                if is_new && self.journal.asking(turn).is_none_or(|asking| asking == call.id) {
                    let text = question.to_string();
                    let asked = Entry::Asked { call: call.id, question };
                    self.append(turn, vec![asked], Change::Say { id, text: &text }).await?;
                }
                if self.journal.asking(turn) == Some(call.id) {
                    return Ok(Some((retry_in, On::Answer(id))));
                }
                // The user's next message would be taken for the answer to both.
                (Output::failure("Not asked, since another question is open. Ask one at a time."), None)
            }
            Err(AgentError::Store(error)) => return Err(error),
            Err(error) => (Output::failure(error.to_string()), None),
        };
        let result = encode(&Output { images: Vec::new(), ..output.clone() });
        let finished = Finished { result: &result, outcome: output.outcome() };
        let tool = call.read(|stored| stored.tool.clone()).unwrap_or_default();
        let millis = took.as_millis() as u64;
        let mut notices: Vec<_> = output.notices.iter().cloned().map(Entry::Notice).collect();
        if let Some(Directive::Say(text)) = &output.directive {
            notices.push(Entry::Said(text.clone()));
        }
        let shown = Some(shown).filter(|shown| output.text.len() > *shown);
        let entries =
            [Entry::CallFinished { call: call.id, tool, output, millis, shown }].into_iter().chain(notices);
        self.append(turn, entries.collect(), Change::Finish { call: call.id, finished, owed }).await?;
        self.shared.news.changed(call.id);
        match owed {
            Some(Owed::Stop) => self.shared.store.signal(CALL_DUE, ""),
            _ => call.release(),
        }
        Ok(None)
    }
}
