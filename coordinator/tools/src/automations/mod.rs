//! The `automations` and `reminders` families, and what their runs do.

mod change;
mod courier;
mod create;
mod job;
mod list;
mod perform;
mod reminders;
mod tell;
mod unprompted;
mod vet;

use std::{ops::Deref, sync::Arc};

pub use courier::{Courier, Parcel, Recipient};
use jiff::{Timestamp, tz::TimeZone};
pub use list::Listed;
use longarm_agent::{Agent, AgentError, Call, Output, Registry, Scope, ToolError};
use longarm_schedule::{DUE, HeartbeatConfig, Schedule, SchedulesConfig, WakeConfig, show};
use longarm_store::{
    Automation, AutomationId, AutomationKind, AutomationState, Cause, ConversationId, Queued, RunId, Store,
    StoreError,
};
use serde_json::json;
pub use unprompted::require_message_allowance;

use self::job::Job;
use crate::{Executors, Secrets};

/// How many of its next times a reply shows.
const SHOWN_TIMES: usize = 3;

pub struct ScheduleParts {
    pub executors: Executors,
    pub secrets: Secrets,
    pub courier: Box<dyn Courier>,
    pub config: SchedulesConfig,
    pub heartbeat: HeartbeatConfig,
    pub wake: WakeConfig,
    pub zone: TimeZone,
}

#[derive(Clone)]
pub struct Schedules(Arc<ScheduleParts>);

impl Deref for Schedules {
    type Target = ScheduleParts;

    fn deref(&self) -> &ScheduleParts {
        &self.0
    }
}

/// Whose automations a scope sees and makes.
pub(crate) fn owner(scope: &Scope) -> &str {
    scope.user.name.as_str()
}

/// Others read along in a group chat, so it sees only what was made there or reports there.
fn sees(scope: &Scope, it: &Automation) -> bool {
    let is_here = scope.workspace().is_some_and(|here| here == it.home || here == it.deliver_to);
    it.owner == owner(scope) && (scope.settings.group.is_none() || is_here)
}

impl Schedules {
    pub fn new(parts: ScheduleParts) -> Self {
        Self(Arc::new(parts))
    }

    pub fn register(&self, registry: &mut Registry) {
        registry.add(create::Create(self.clone()));
        registry.add(change::Edit(self.clone()));
        registry.add(change::Toggle(self.clone()));
        registry.add(change::RunNow(self.clone()));
        registry.add(change::Delete(self.clone()));
        registry.add(list::List(self.clone()));
        registry.add(reminders::Set(self.clone()));
        registry.add(reminders::List(self.clone()));
        registry.add(reminders::Cancel(self.clone()));
        registry.add(unprompted::EndWakeSession(self.clone()));
    }

    /// Brings the heartbeat and wake into line with the settings, and returns the scheduler for the caller to run.
    pub async fn start(&self, agent: Agent) -> Result<impl Future<Output = ()> + Send + use<>, AgentError> {
        self.install_unprompted(&agent).await?;
        let performer = perform::Runner { schedules: self.clone(), agent };
        Ok(longarm_schedule::run(self.store().clone(), self.config.clone(), self.zone.clone(), performer))
    }

    fn store(&self) -> &Store {
        &self.executors.store
    }

    /// Queues a run outside the schedule. A repeat with the same id queues nothing.
    pub async fn queue(
        &self,
        automation: AutomationId,
        id: RunId,
        cause: Cause,
        input: Option<&[u8]>,
    ) -> Result<(), AgentError> {
        let max = self.config.max_queued;
        if self.store().queue_run(automation, id, cause, input, max.get()).await? == Queued::TooMany {
            return Err(AgentError::Overloaded {
                why: format!(
                    "too many of its runs are waiting (`schedules.max_queued` is {max})\n  Try again later."
                ),
                retry_after: std::time::Duration::from_secs(30),
            });
        }
        self.store().signal(DUE, "");
        Ok(())
    }

    /// One of the caller's own, even if it is deleted. Another user's is no different from none.
    async fn find(&self, call: &Call, id: &str) -> Result<Automation, ToolError> {
        let found = match id.trim().parse() {
            Ok(id) => self.store().automation(id).await?,
            Err(_) => None,
        };
        found.filter(|it| sees(&call.scope, it)).ok_or_else(|| missing(id))
    }

    async fn visible(&self, call: &Call, inactive_too: bool) -> Result<Vec<Automation>, StoreError> {
        let mut all = self.store().automations(owner(&call.scope), inactive_too).await?;
        all.retain(|it| sees(&call.scope, it));
        Ok(all)
    }

    /// Stores what a call made, under the call's id.
    async fn add(&self, call: &Call, new: New<'_>) -> Result<Output, ToolError> {
        let New { kind, name, schedule, job, home, deliver_to, approvals } = new;
        let automation = Automation {
            id: call.id.uuid().into(),
            owner: owner(&call.scope).into(),
            kind,
            name,
            schedule: schedule.stored(),
            job: job.stored(),
            home,
            deliver_to,
            approvals,
            state: AutomationState::Active,
            why: None,
            // A time that has passed since it was read is due at once.
            next_at: schedule
                .has_times()
                .then(|| schedule.next_after(Timestamp::now(), &self.zone).unwrap_or_else(Timestamp::now)),
            failures: 0,
            webhook: None,
            revision: 0,
        };
        let max = self.config.max_active;
        let stored = self.store().create_automation(&automation, max.get()).await?.ok_or_else(|| {
            ToolError::for_model(format!(
                "you have {max} automations and reminders (`schedules.max_active`). Delete some first."
            ))
        })?;
        self.store().signal(DUE, "");
        self.reply(call, "Created", &stored)
    }

    /// The reply to a call that is a repeat. Its time may have passed since, so it is not read again.
    async fn made_before(&self, call: &Call) -> Result<Option<Output>, ToolError> {
        let made = self.store().automation(call.id.uuid().into()).await?;
        made.map(|made| self.reply(call, "Created", &made)).transpose()
    }

    fn next_times(&self, automation: &Automation, schedule: &Schedule) -> Vec<Timestamp> {
        let first = automation.next_at.filter(|_| automation.state == AutomationState::Active);
        let times =
            first.into_iter().flat_map(|first| [first].into_iter().chain(schedule.times(first, &self.zone)));
        times.take(SHOWN_TIMES).collect()
    }

    fn reply(&self, call: &Call, verb: &str, automation: &Automation) -> Result<Output, ToolError> {
        let schedule = Schedule::of(automation)?;
        let (zone, times) = (schedule.zone(&self.zone), self.next_times(automation, &schedule));
        let listed = self.listed_at(automation, &schedule, &times)?;
        let Listed { id, name, deliver_to, .. } = &listed;
        let mut text = format!("{verb} {} {id}: {name}", automation.kind.as_str());
        for at in &times {
            text += &format!("\nDue {} {}", zone.to_datetime(*at).strftime("%a"), show(*at, &zone));
        }
        let remains = automation.state != AutomationState::Deleted;
        if remains && !schedule.has_times() {
            text +=
                &format!("\nIt has no times. `longarm schedule webhook {id}` gives its address and secret.");
        }
        if remains && listed.chat.is_some() {
            text += "\nIt reports to that chat.";
        } else if remains && call.scope.conversation != Some(*deliver_to) {
            text += &format!("\nIt reports to conversation {deliver_to}.");
        }
        let key = if automation.kind == AutomationKind::Reminder { "reminder_id" } else { "automation_id" };
        let mut data = json!(listed);
        data[key] = json!(id);
        Ok(Output::new(text, data))
    }

    fn parse(&self, text: &str) -> Result<Schedule, ToolError> {
        Schedule::parse(text, &self.zone, Timestamp::now()).map_err(ToolError::for_model)
    }
}

struct New<'a> {
    kind: AutomationKind,
    name: String,
    schedule: &'a Schedule,
    job: Job,
    home: ConversationId,
    deliver_to: ConversationId,
    approvals: Vec<String>,
}

/// The call's conversation. A call outside any has its maker's main one.
async fn home(call: &Call) -> Result<ConversationId, ToolError> {
    match call.scope.conversation {
        Some(conversation) => Ok(conversation),
        None => call.agent().main_conversation(&call.scope.user.name).await.map_err(tool_error),
    }
}

/// The start of `text`, on one line.
fn title(text: &str) -> String {
    let words: Vec<_> =
        text.split(|it: char| it.is_whitespace() || it.is_control()).filter(|it| !it.is_empty()).collect();
    words.join(" ").chars().take(80).collect()
}

fn name(text: &str) -> Result<String, ToolError> {
    Some(title(text)).filter(|name| !name.is_empty()).ok_or_else(|| ToolError::for_model("the name is empty"))
}

fn missing(id: &str) -> ToolError {
    ToolError::for_model(format!(
        "you have no automation or reminder {id:?}. list_automations and list_reminders show the ids."
    ))
}

fn tool_error(error: AgentError) -> ToolError {
    match error {
        AgentError::Store(error) => error.into(),
        error => ToolError::for_model(error),
    }
}

/// Keeps an error of the database's apart from a refusal, which trying again would not change.
fn refusal<T>(result: Result<T, AgentError>) -> Result<Result<T, AgentError>, StoreError> {
    match result {
        Err(AgentError::Store(error)) => Err(error),
        other => Ok(other),
    }
}
