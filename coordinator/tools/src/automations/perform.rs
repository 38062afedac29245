//! Carries out runs. Every conversation, message and call has an id derived from the run's, so a repeat finds
//! them where they are.

use std::time::Duration;

use longarm_agent::{Agent, AgentError, Approval, CallState, DirectCall, Request, Settings};
use longarm_schedule::{Delivered, Outcome, Performer, Progress, Schedule, show};
use longarm_store::{
    AutomationState, CallId, Cause, ClaimedRun, ConversationId, MessageId, StoreError, TurnId, TurnStatus,
    derived_id,
};
use longarm_toolspec::Arguments;

use super::{
    Schedules,
    job::{Job, Task, read_reply},
    refusal,
    tell::Kind,
    vet::RUN_COMMAND,
};

/// How long a step waits in place, so that a quick run is reported at once.
const WAIT: Duration = Duration::from_secs(1);

pub(super) struct Runner {
    pub schedules: Schedules,
    pub agent: Agent,
}

/// One step of one run.
pub(super) struct Step<'a> {
    pub schedules: &'a Schedules,
    pub agent: &'a Agent,
    pub claimed: &'a ClaimedRun,
}

/// What cuts a step short.
pub(super) enum Halt {
    At(Progress),
    Agent(AgentError),
}

impl From<AgentError> for Halt {
    fn from(error: AgentError) -> Self {
        Self::Agent(error)
    }
}

impl From<StoreError> for Halt {
    fn from(error: StoreError) -> Self {
        Self::Agent(error.into())
    }
}

/// The id of a part of the run that has this conversation.
pub(super) fn id_in<Id: From<uuid::Uuid>>(run: ConversationId, part: &str) -> Id {
    derived_id(&["run", &run.to_string(), part]).into()
}

pub(super) fn skip<T>(why: impl Into<String>) -> Result<T, Halt> {
    Err(Halt::At(Progress::Ended(Outcome::Skipped(why.into()))))
}

fn fail<T>(why: impl Into<String>) -> Result<T, Halt> {
    Err(Halt::At(Progress::Ended(Outcome::Failed(why.into()))))
}

impl Performer for Runner {
    async fn perform(&self, claimed: &ClaimedRun) -> Result<Progress, StoreError> {
        match (Step { schedules: &self.schedules, agent: &self.agent, claimed }).take().await {
            Ok(outcome) => Ok(Progress::Ended(outcome)),
            Err(Halt::At(progress)) => Ok(progress),
            Err(Halt::Agent(AgentError::Store(error))) => Err(error),
            Err(Halt::Agent(AgentError::Stopping)) => Ok(Progress::Working),
            Err(Halt::Agent(AgentError::Overloaded { why, .. })) => Ok(Progress::Waiting(why)),
            Err(Halt::Agent(refusal)) => Ok(Progress::Ended(Outcome::Failed(refusal.to_string()))),
        }
    }

    async fn deliver(&self, claimed: &ClaimedRun, message: &str) -> Result<Delivered, StoreError> {
        let step = Step { schedules: &self.schedules, agent: &self.agent, claimed };
        Ok(match refusal(step.tell("result", message, Kind::Result).await)? {
            Ok(delivered) => delivered,
            Err(AgentError::Overloaded { why, .. }) => Delivered::Later(why),
            Err(refusal) => Delivered::Never(refusal.to_string()),
        })
    }
}

impl Step<'_> {
    async fn take(&self) -> Result<Outcome, Halt> {
        match Job::read(&self.claimed.run.job)? {
            Job::Reminder(text) | Job::Message { text, .. } => {
                self.require_wanted()?;
                Ok(Outcome::Done { output: text.clone(), message: Some(text), last: false })
            }
            // A message that comes twice does less harm than one that is lost. With tools it is the reverse.
            _ if self.claimed.doubtful => Ok(Outcome::Skipped(
                "it was due before longarm was restored from a backup, and may have run since that was taken"
                    .into(),
            )),
            Job::Task(task) => match task.arguments() {
                Some(arguments) => self.command(&task, arguments).await,
                None => self.prompt(&task).await,
            },
            Job::Heartbeat => self.heartbeat().await,
            Job::Wake => self.wake().await,
        }
    }

    pub fn id<Id: From<uuid::Uuid>>(&self, part: &str) -> Id {
        id_in(self.conversation(), part)
    }

    pub fn conversation(&self) -> ConversationId {
        self.claimed.run.id.uuid().into()
    }

    fn is_deleted(&self) -> bool {
        self.claimed.automation.state == AutomationState::Deleted
    }

    /// For a run that has not begun. A person may run an automation that is switched off.
    pub fn require_wanted(&self) -> Result<(), Halt> {
        match self.claimed.automation.state {
            AutomationState::Active => Ok(()),
            _ if self.claimed.run.cause == Cause::Manual && !self.is_deleted() => Ok(()),
            state => skip(format!("it was {} first", state.as_str())),
        }
    }

    async fn is_asleep(&self, task: &Task) -> Result<bool, AgentError> {
        let scope = self.agent.scope_of(self.conversation(), task.settings.clone()).await?;
        let (target, grants) = (scope.settings.executor.as_deref(), scope.executor_grants());
        Ok(self.schedules.executors.router.is_asleep(target, &grants).await)
    }

    /// Waits for an executor that is offline, until the next due time.
    async fn require_awake(&self, task: &Task) -> Result<(), Halt> {
        let ClaimedRun { automation, run, now, .. } = self.claimed;
        if !self.is_asleep(task).await? {
            return Ok(());
        }
        let target = task.settings.executor.as_ref();
        let who = target.map_or("the default executor".into(), |target| format!("executor {target:?}"));
        match automation.next_at.filter(|next| next <= now && run.cause == Cause::Schedule) {
            Some(_) => skip(format!("{who} was offline until the next due time")),
            None => Err(Halt::At(Progress::Waiting(format!("waiting for {who}, which is offline")))),
        }
    }

    /// Tells the owner of an approval, once. It is listed with the others even if they cannot be told.
    async fn ask<T>(&self, approval: &Approval) -> Result<T, Halt> {
        let (id, name, reason) = (approval.id(), &self.claimed.automation.name, &approval.ask.reason);
        let text = format!(
            "The automation {name:?} needs approval for {}: {reason}\n{}\n`longarm approvals approve {id}` allows it \
             once, and with `--conversation` in every run. It is denied at {}.",
            approval.tool,
            approval.arguments,
            show(approval.expires_at, &self.schedules.zone),
        );
        let _ = refusal(self.tell(&id.to_string(), &text, Kind::Approval(approval)).await)?;
        Err(Halt::At(Progress::Waiting(format!("waiting for approval {id}"))))
    }

    async fn open(&self, settings: &Settings) -> Result<(), AgentError> {
        match self.agent.create_conversation(self.conversation(), settings).await {
            Err(AgentError::KeyReused) => Ok(()),
            opened => opened,
        }
    }

    async fn command(&self, task: &Task, arguments: Arguments) -> Result<Outcome, Halt> {
        let id: CallId = self.id("command");
        let state = if self.schedules.store().call(id).await?.is_some() {
            if self.is_deleted() {
                self.agent.cancel_call(id).await?;
                return skip("it was deleted while it ran");
            }
            self.agent.call_state(id, WAIT).await?
        } else {
            self.require_wanted()?;
            self.require_awake(task).await?;
            self.open(&task.settings).await?;
            let request = Request { name: RUN_COMMAND.into(), arguments, ..Request::default() };
            let call = DirectCall { id, repeatable: true, conversation: Some(self.conversation()), request };
            self.agent.call_within(call, Some(WAIT)).await?
        };
        let output = match state {
            CallState::Done(output) => output,
            CallState::Asking(approval) => return self.ask(&approval).await,
            CallState::Unfinished(_) => return Err(Halt::At(Progress::Working)),
        };
        if output.data["outcome"] == "not_run" && self.is_asleep(task).await? {
            return skip(output.text);
        }
        let printed = output.data["stdout"].as_str().unwrap_or_default().trim_end();
        let last = output.data["exit_code"].is_number()
            && task.command_meets_condition(output.ok, printed) == Some(true);
        // Until a command that is meant to succeed one day does, its failing is no news.
        let awaited = task.condition.as_deref().map(str::trim) == Some("succeeds")
            && output.data["exit_code"].is_number();
        if !(output.ok || last || awaited) {
            return fail(output.text);
        }
        let said = Some(printed).filter(|printed| !printed.is_empty() && (output.ok || last));
        Ok(Outcome::Done { message: self.report(task, said), output: output.text, last })
    }

    fn report(&self, task: &Task, said: Option<&str>) -> Option<String> {
        said.filter(|_| !task.quiet).map(|said| format!("[{}] {said}", self.claimed.automation.name))
    }

    async fn prompt(&self, task: &Task) -> Result<Outcome, Halt> {
        let ClaimedRun { automation, run, .. } = self.claimed;
        let turn = match self.turn_of(0).await? {
            Some(turn) => turn,
            None => {
                self.require_wanted()?;
                if task.settings.executor.is_some() {
                    self.require_awake(task).await?;
                }
                let due = show(run.due_at, &Schedule::of(automation)?.zone(&self.schedules.zone));
                self.begin(0, &task.settings, &task.briefing(&automation.name, &due, run.input.as_deref()))
                    .await?
            }
        };
        let Some(reply) = self.reply(turn, task.timeout).await? else {
            return fail(format!("it was stopped at its timeout of {} s", task.timeout));
        };
        let (said, met) = read_reply(&reply);
        Ok(Outcome::Done {
            message: self.report(task, said),
            last: met && task.condition.is_some(),
            output: reply,
        })
    }

    /// The turn of a round, if that has begun.
    pub async fn turn_of(&self, round: u32) -> Result<Option<TurnId>, StoreError> {
        self.schedules.store().turn_of_message(self.id(&round.to_string())).await
    }

    pub async fn begin(&self, round: u32, settings: &Settings, text: &str) -> Result<TurnId, Halt> {
        self.open(settings).await?;
        let id: MessageId = self.id(&round.to_string());
        match self.agent.post(self.conversation(), id, text).await {
            // Another replica got there first, with other words.
            Err(AgentError::KeyReused) => Err(Halt::At(Progress::Working)),
            posted => Ok(posted?),
        }
    }

    pub fn has_taken(&self, seconds: u32) -> bool {
        let ClaimedRun { run, now, .. } = self.claimed;
        let waited = run.status == longarm_store::RunStatus::Waiting;
        !waited && run.active_since.is_some_and(|since| now.duration_since(since).as_secs() >= seconds.into())
    }

    /// A turn's reply, or `None` if it was stopped for taking over `timeout` seconds.
    pub async fn reply(&self, id: TurnId, timeout: u32) -> Result<Option<String>, Halt> {
        let turn = self.agent.turn(id, WAIT).await?;
        match turn.status {
            TurnStatus::Done => Ok(Some(turn.text.unwrap_or_default())),
            TurnStatus::Failed => fail(turn.error.unwrap_or_default()),
            TurnStatus::Cancelled if self.has_taken(timeout) => Ok(None),
            TurnStatus::Cancelled => skip("it was cancelled"),
            // The run ends only once its turn has, or the next could overlap it.
            _ if self.is_deleted() || self.has_taken(timeout) => {
                self.agent.cancel_turn(id).await?;
                Err(Halt::At(Progress::Working))
            }
            _ => match self.agent.approvals_in(self.conversation()).await?.first() {
                Some(approval) => self.ask(approval).await,
                None => Err(Halt::At(Progress::Working)),
            },
        }
    }
}
