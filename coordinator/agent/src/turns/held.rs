//! A turn that was unfinished in a backup. After a restore it waits for an owner, since it may have gone on since.

use longarm_store::{Change, Finished, OpenTurn, Rest, StoreError, TurnId, User, backup::Hold, derived_id};
use longarm_toolspec::Effect;

use super::{Entry, step::Step, worker::Worker};
use crate::{
    Agent, AgentError, Output,
    agent::{Shared, persist},
    error::encode,
    news::TURN_DUE,
};

/// What the model reads when the turn goes on.
const WARNING: &str = "longarm was restored from a backup that was taken while this turn was unfinished. The turn \
    may have gone on after that, so steps that are missing here may have been carried out. Check before you do \
    anything that must not happen twice.";

impl Output {
    /// The result of a call that a backup shows as unfinished, and that cannot be attached to.
    pub fn unknown_since_backup() -> Self {
        Self::unknown("longarm was restored from a backup, and this call may have run since that was taken")
    }
}

impl Worker {
    /// Whether `step` must wait. A turn still reads its first message, which tells a chat whose turn it is.
    pub fn is_held(&self, turn: &OpenTurn, step: &Step) -> bool {
        turn.held && (*step != Step::Read || self.journal.of(turn.id).next().is_some())
    }

    /// Waits for an owner's word, or with that, or a cancel, makes the turn an ordinary one again.
    pub async fn hold(&mut self, turn: &OpenTurn) -> Result<Option<Rest>, StoreError> {
        let (shared, id) = (self.shared.clone(), turn.id);
        match persist(&shared.store, || shared.store.hold(id)).await? {
            Some(hold) if hold.released || turn.cancel_requested => {
                self.give_up_doubtful_calls(id, &hold).await?;
                persist(&shared.store, || shared.store.end_hold(id)).await?;
            }
            // Only an owner decides approvals. A command would run with no model to weigh the warning.
            Some(hold) if hold.decided || hold.spoken && !turn.command && self.scope.user.is_owner() => {
                persist(&shared.store, || shared.release_held(id)).await?;
            }
            Some(hold) => return self.say_that_it_is_held(turn, &hold).await.map(Some),
            None => {}
        }
        self.refresh().await.map(|()| None)
    }

    /// It says so once, and again whenever someone writes.
    async fn say_that_it_is_held(&mut self, turn: &OpenTurn, hold: &Hold) -> Result<Rest, StoreError> {
        let how = match (self.scope.user.is_owner(), turn.command) {
            (true, false) => "Send /resume or any message to let it go on, or /stop to end it.",
            (true, true) => "Send /resume to let it go on, or /stop to end it.",
            (false, _) => "An owner can let it go on, and /stop ends it.",
        };
        let text = format!(
            "This turn was unfinished in the backup of {}, which longarm has been restored from. It may have gone \
             on since, so it waits. {how} `longarm held` lists all such turns.",
            hold.since.strftime("%F %T UTC")
        );
        let (id, notice) =
            (derived_id(&["held", &turn.id.to_string(), &text]).into(), Entry::Notice(text.clone()));
        if hold.written.is_some() || self.journal.of(turn.id).all(|entry| *entry != notice) {
            self.append(turn.id, vec![notice], Change::Say { id, text: &text }).await?;
        }
        if let Some(written) = hold.written {
            let store = &self.shared.store;
            persist(store, || store.note_hold_told(turn.id, written)).await?;
        }
        Ok(Rest { due_in: None, waiting: Some(turn.id), question: Some(id) })
    }

    /// A call that only reads is left to run again.
    async fn give_up_doubtful_calls(&mut self, turn: TurnId, hold: &Hold) -> Result<(), StoreError> {
        let shared = self.shared.clone();
        for &call in &hold.doubtful {
            let Some(stored) = persist(&shared.store, || shared.store.call(call)).await? else { continue };
            if shared.registry.built_in(&stored.tool).is_some_and(|tool| tool.spec().effect == Effect::Read) {
                continue;
            }
            let output = Output { executors: stored.executors, ..Output::unknown_since_backup() };
            let (result, outcome) = (encode(&output), output.outcome());
            let notices = Vec::from_iter(output.notices.iter().cloned().map(Entry::Notice));
            let finished = Entry::CallFinished { call, tool: stored.tool, output, millis: 0, shown: None };
            let change = Change::Finish { call, finished: Finished { result: &result, outcome }, owed: None };
            self.append(turn, [finished].into_iter().chain(notices).collect(), change).await?;
            shared.news.changed(call);
        }
        Ok(())
    }
}

impl Shared {
    async fn release_held(&self, turn: TurnId) -> Result<(), StoreError> {
        for conversation in self.store.release_held(turn, WARNING).await? {
            self.store.signal(TURN_DUE, conversation.to_string());
        }
        Ok(())
    }
}

impl Agent {
    /// Lets a turn that is held after a restore go on, with its sub-agents. It does nothing to any other.
    pub async fn resume_turn(&self, by: &User, turn: TurnId) -> Result<(), AgentError> {
        if !by.is_owner() {
            let why = "only an owner resumes a turn that is held\n  Ask one to run `longarm held`.";
            return Err(AgentError::Forbidden(why.into()));
        }
        Ok(self.0.release_held(turn).await?)
    }
}
