//! `list_automations`, and an automation as every listing shows it.

use longarm_agent::{Call, Output, Tool, ToolError};
use longarm_schedule::{Schedule, show};
use longarm_store::{
    Automation, AutomationId, AutomationKind, AutomationState, ChatId, ConversationId, StoreError,
};
use longarm_toolspec::{Effect, Spec, ToolArgs};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Schedules, job::Job, title};

/// How many a model is shown.
const MAX_LINES: usize = 100;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Automation")]
pub struct Listed {
    pub id: AutomationId,
    pub kind: AutomationKind,
    pub name: String,
    /// The prompt, or a reminder's text.
    pub description: String,
    pub command: Option<String>,
    pub executor: Option<String>,
    /// As it was written.
    pub schedule: String,
    pub enabled: bool,
    pub state: AutomationState,
    /// Why it is not active.
    pub why: Option<String>,
    /// RFC 3339, in the schedule's zone.
    pub next: Option<String>,
    /// That and the two times after it.
    pub times: Vec<String>,
    /// In a row.
    pub failures: i32,
    pub deliver_to: ConversationId,
    /// The chat that it reports to, in place of that conversation's.
    pub chat: Option<ChatId>,
    pub webhook: bool,
}

impl Schedules {
    pub fn listed(&self, automation: &Automation) -> Result<Listed, StoreError> {
        let schedule = Schedule::of(automation)?;
        self.listed_at(automation, &schedule, &self.next_times(automation, &schedule))
    }

    pub(super) fn listed_at(
        &self,
        automation: &Automation,
        schedule: &Schedule,
        times: &[jiff::Timestamp],
    ) -> Result<Listed, StoreError> {
        let Automation { id, kind, name, state, why, failures, deliver_to, webhook, .. } = automation.clone();
        let enabled = state == AutomationState::Active;
        let job = Job::read(&automation.job)?;
        let chat = job.chat();
        let (description, command, executor) = match job {
            Job::Reminder(text) | Job::Message { text, .. } => (text, None, None),
            Job::Task(task) => (task.prompt, task.command, task.settings.executor),
            Job::Heartbeat | Job::Wake => Default::default(),
        };
        let zone = schedule.zone(&self.zone);
        let times: Vec<_> = times.iter().map(|at| show(*at, &zone)).collect();
        Ok(Listed {
            next: times.first().cloned(),
            times,
            schedule: schedule.text.clone(),
            webhook: webhook.is_some(),
            id,
            kind,
            name,
            description,
            command,
            executor,
            enabled,
            state,
            why,
            failures,
            deliver_to,
            chat,
        })
    }

    /// The caller's reminders, or else all that is not a reminder.
    pub(super) async fn list(
        &self,
        call: &Call,
        reminders: bool,
        inactive_too: bool,
    ) -> Result<Output, ToolError> {
        let all = self.visible(call, inactive_too).await?;
        let wanted = all.iter().filter(|it| (it.kind == AutomationKind::Reminder) == reminders);
        let listed = wanted.map(|it| self.listed(it)).collect::<Result<Vec<_>, _>>()?;
        let key = if reminders { "reminders" } else { "automations" };
        let text = if listed.is_empty() { format!("There are no {key}.") } else { lines(&listed) };
        Ok(Output::new(text, json!({ key: listed })))
    }
}

pub(super) fn lines(listed: &[Listed]) -> String {
    let line = |it: &Listed| {
        let mut line = format!("{} {:?}, {}, ", it.id, it.name, it.schedule);
        line += &it.next.as_ref().map_or(it.state.as_str().into(), |next| format!("next {next}"));
        line.extend(it.why.iter().map(|why| format!(": {why}")));
        line.extend((it.failures > 0).then(|| format!(" ({} failures in a row)", it.failures)));
        let does = title(it.command.as_ref().unwrap_or(&it.description));
        line.extend((!does.is_empty() && does != it.name).then(|| format!("\n  {does}")));
        line
    };
    let more = listed.len().checked_sub(MAX_LINES + 1).map(|more| format!("and {} more", more + 1));
    listed.iter().take(MAX_LINES).map(line).chain(more).collect::<Vec<_>>().join("\n")
}

/// List your automations, with their ids and next times.
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    #[serde(default)]
    include_inactive: bool,
}

impl ToolArgs for Args {
    const SPEC: Spec =
        Spec::new("list_automations", "automations", Effect::Read).aliases(&["list_schedules"]);
}

pub struct List(pub Schedules);

impl Tool for List {
    type Args = Args;

    async fn call(&self, call: &Call, Args { include_inactive }: Args) -> Result<Output, ToolError> {
        self.0.list(call, false, include_inactive).await
    }
}
