//! Carries out a conversation's steps while this replica holds its lease.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use longarm_store::{
    Append, CallId, Change, Claim, Inbox, Lease, MessageId, OpenTurn, Rest, Settlement, StoreError,
    StoredCall, TurnId, TurnStatus,
};
use longarm_toolspec::Effect;
use tokio::sync::Notify;

use super::{
    Entry, abandon,
    journal::Journal,
    step::{Ending, Limits, Step, next_step},
};
use crate::{
    Output, Scope, Settings, TURN_DUE,
    agent::{Shared, persist},
    error::{decode, encode},
    observe,
};

pub(super) struct Worker {
    pub shared: Arc<Shared>,
    pub lease: Lease,
    pub journal: Journal,
    /// Whether `journal` reaches back to its checkpoint.
    pub recalled: bool,
    pub inbox: Inbox,
    /// Whether `inbox` is known to be out of date. Each append finds that out in passing.
    outdated: AtomicBool,
    /// The inbox may have changed.
    pub wake: Arc<Notify>,
    pub limits: Limits,
    /// As they are stored.
    settings: Settings,
    /// As of the last [`Self::reorient`].
    pub scope: Scope,
    /// Whether `scope` was read a moment ago, for the step that follows.
    pub oriented: bool,
    /// A model request that has ended, and is recorded with the next write.
    pub unsettled: Option<Settlement>,
    /// The calls that this worker has just planned, and has yet to attempt.
    pub planned: HashMap<CallId, StoredCall>,
    /// How many of the deliberate profile's fallbacks have been turned to.
    pub fallbacks_used: usize,
}

impl Worker {
    /// Works until nothing more can be done now, and lets go of the lease.
    pub async fn run(shared: Arc<Shared>, claim: Claim, wake: Arc<Notify>) -> Result<(), StoreError> {
        observe::turn::claimed(claim.resumes);
        if abandon::is_due(&shared, &claim) {
            return Box::pin(abandon::abandon(&shared, claim)).await;
        }
        let mut worker = Box::pin(Self::load(shared, claim, wake)).await?;
        // A stop waits for every step, up to letting go, but for calls: those that matter speak for themselves.
        let mut fragile = Some(worker.shared.line.fragile.token());
        loop {
            if worker.needs_history() {
                worker.recall().await?;
            }
            let gives_way = worker.shared.retired.is_cancelled();
            let rest = match next_step(&worker.journal, &worker.inbox.turns, worker.limits) {
                Some((_, step)) if gives_way && !matches!(step, Step::End(_)) => {
                    Some(Rest { due_in: Some(Duration::ZERO), ..Rest::default() })
                }
                Some((turn, step)) => {
                    let (turn, context) = (turn.clone(), observe::turn::span_of(turn).context());
                    fragile.take_if(|_| matches!(step, Step::Run { .. }));
                    let rest = longarm_telemetry::within(context, Box::pin(worker.take(turn, step))).await?;
                    fragile.get_or_insert_with(|| worker.shared.line.fragile.token());
                    rest
                }
                None => Some(Rest::default()),
            };
            let Shared { store, news, .. } = &*worker.shared;
            if let Some(rest) = rest
                && persist(store, || store.release(worker.lease, worker.inbox.signal, rest)).await?
            {
                news.changed(worker.lease.conversation);
                if gives_way {
                    store.signal(TURN_DUE, "");
                }
                return Ok(());
            }
            if rest.is_some() || *worker.outdated.get_mut() {
                worker.refresh().await?;
            }
        }
    }

    async fn load(shared: Arc<Shared>, claim: Claim, wake: Arc<Notify>) -> Result<Self, StoreError> {
        let (store, conversation, cognition) =
            (&shared.store, claim.lease.conversation, &shared.config.cognition);
        let settings: Settings = decode("a conversation's settings", &claim.settings)?;
        let (inbox, scope) = tokio::try_join!(
            persist(store, || store.inbox(conversation)),
            persist(store, || shared.scope(conversation, None, settings.clone())),
        )?;
        let crashing = inbox.turns.first().filter(|_| claim.resumes > cognition.max_resumes);
        let limits = Limits {
            rounds: cognition.tool_continuation_rounds.get(),
            own_rounds: settings.rounds,
            gates: cognition.completion_retries,
            unattended: cognition.max_unattended_turns.get(),
            crashing: crashing.map(|turn| (turn.id, cognition.max_resumes)),
        };
        Ok(Self {
            scope,
            oriented: true,
            shared,
            lease: claim.lease,
            journal: Journal::after(claim.last_seq, None),
            recalled: claim.last_seq == 0,
            inbox,
            outdated: false.into(),
            unsettled: None,
            planned: HashMap::new(),
            wake,
            limits,
            settings,
            fallbacks_used: 0,
        })
    }

    pub async fn refresh(&mut self) -> Result<(), StoreError> {
        (self.inbox, self.outdated) = (self.read_inbox().await?, false.into());
        Ok(())
    }

    async fn read_inbox(&self) -> Result<Inbox, StoreError> {
        persist(&self.shared.store, || self.shared.store.inbox(self.lease.conversation)).await
    }

    /// Resolves once the turn is asked to stop.
    pub async fn cancelled(&self, turn: TurnId) -> Result<(), StoreError> {
        loop {
            self.wake.notified().await;
            if self.is_cancelled(turn).await? {
                return Ok(());
            }
        }
    }

    pub async fn is_cancelled(&self, turn: TurnId) -> Result<bool, StoreError> {
        let inbox = self.read_inbox().await?;
        self.outdated.fetch_or(inbox.signal != self.inbox.signal, Relaxed);
        Ok(inbox.turns.iter().any(|open| open.id == turn && open.cancel_requested))
    }

    pub fn scope(&self, turn: TurnId) -> Scope {
        Scope { turn: Some(turn), ..self.scope.clone() }
    }

    /// Reads the conversation's agent, project and grants again.
    pub async fn reorient(&mut self) -> Result<(), StoreError> {
        if let Some(scope) = self.read_scope().await? {
            self.scope = scope;
        }
        self.oriented = false;
        Ok(())
    }

    /// `None` if `scope` is as good as new.
    pub fn read_scope(&self) -> impl Future<Output = Result<Option<Scope>, StoreError>> + use<> {
        let (shared, conversation) = (self.shared.clone(), self.lease.conversation);
        let settings = (!self.oriented).then(|| self.settings.clone());
        async move {
            let Some(settings) = settings else { return Ok(None) };
            persist(&shared.store, || shared.scope(conversation, None, settings.clone())).await.map(Some)
        }
    }

    /// Takes one step. `Some` says that the conversation can only wait. The long steps are boxed, since every
    /// turn would otherwise hold room for the largest, and copy that across the stack.
    async fn take(&mut self, turn: OpenTurn, step: Step) -> Result<Option<Rest>, StoreError> {
        if self.is_held(&turn, &step) {
            return self.hold(&turn).await;
        }
        match step {
            Step::Read => {
                let begins =
                    !turn.command && !turn.cancel_requested && self.journal.of(turn.id).next().is_none();
                let briefed = if begins { self.brief(turn.id).await? } else { None };
                let ids: Vec<_> = turn.unread.iter().map(|message| message.id).collect();
                let mut entries = Vec::from_iter(briefed);
                for message in turn.unread {
                    let shown = self.images_of(message.id).await?;
                    entries.push(Entry::Message { id: message.id, role: message.role, text: message.text });
                    entries.extend(shown);
                }
                self.append(turn.id, entries, Change::Read(&ids)).await?;
            }
            Step::Command(request) => self.plan(turn.id, Vec::new(), vec![(None, request)]).await?,
            Step::AskModel { last } => Box::pin(self.ask_model(turn.id, last)).await?,
            Step::Steer(steer) => self.append(turn.id, vec![Entry::Steer(steer)], Change::None).await?,
            Step::Compact { aggressive } => Box::pin(self.compact(turn.id, aggressive, None)).await?,
            Step::Run { stop } => return Box::pin(self.run_calls(turn.id, stop)).await,
            Step::End(ending) => self.end(turn.id, ending).await?,
        }
        Ok(None)
    }

    async fn images_of(&self, message: MessageId) -> Result<Option<Entry>, StoreError> {
        if self.settings.caller.is_none() {
            return Ok(None);
        }
        let store = &self.shared.store;
        let stored = persist(store, || store.message_images(self.lease.conversation, message)).await?;
        stored.map(|images| decode("a message's images", &images).map(Entry::Shown)).transpose()
    }

    pub async fn append(
        &mut self,
        turn: TurnId,
        entries: Vec<Entry>,
        change: Change<'_>,
    ) -> Result<(), StoreError> {
        if !matches!(change, Change::Plan { .. }) {
            self.settle().await?;
        }
        let (store, encoded) = (&self.shared.store, entries.iter().map(encode).collect::<Vec<_>>());
        let append = Append { after: self.journal.last_seq(), turn, entries: &encoded, change };
        let concerns_parent =
            entries.iter().any(|it| matches!(it, Entry::ApprovalAsked(_) | Entry::TurnEnded { .. }));
        let appended = persist(store, || store.append(self.lease, append)).await?;
        *self.outdated.get_mut() |= appended.and_then(|it| it.signal) != Some(self.inbox.signal);
        if appended.is_some() {
            let agent = self.scope.persona.agent.as_deref();
            observe::turn::appended(self.lease.conversation, agent, &self.inbox.turns, turn, &entries);
            if concerns_parent && self.settings.parent.is_some() {
                persist(store, || self.shared.wake_parent(self.lease.conversation)).await?;
            }
            self.inbox.apply(turn, change);
            self.journal.extend(entries.into_iter().map(|entry| (turn, entry)));
            self.shared.news.changed(self.lease.conversation);
        }
        Ok(())
    }

    /// The store refuses this if anything arrived since the inbox was read, and the next step sees why.
    pub async fn end(
        &mut self,
        turn: TurnId,
        Ending { status, text, error }: Ending,
    ) -> Result<(), StoreError> {
        let registry = &self.shared.registry;
        if status == TurnStatus::Cancelled {
            self.stop_processes(turn).await?;
        }
        let changes = |tool, output: &Output| match registry.built_in(tool) {
            Some(tool) => tool.spec().effect != Effect::Read,
            None => !output.executors.is_empty(),
        };
        // A sub-agent's changes are part of its parent's turn.
        if self.settings.parent.is_none()
            && self.journal.results(turn).any(|(_, tool, output)| changes(tool, output))
        {
            for hook in &registry.hooks {
                hook.turn_ending(&self.scope(turn)).await;
            }
        }
        let change =
            Change::End { signal: self.inbox.signal, status, text: text.as_deref(), error: error.as_deref() };
        self.append(turn, vec![Entry::TurnEnded { status, text: text.clone(), error: error.clone() }], change)
            .await
    }
}
