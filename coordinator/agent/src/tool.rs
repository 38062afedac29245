//! What a tool implements, and what it answers.

use std::{fmt, time::Duration};

use futures_util::future::BoxFuture;
use longarm_models::Image;
use longarm_store::{CallId, MessageId, StoreError};
use longarm_toolspec::{ArgumentError, Arguments, Descriptor, ToolArgs};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Approval, Call, Scope};

/// A tool that the coordinator carries out. Its argument type gives its name, schema and help.
pub trait Tool: Send + Sync + 'static {
    type Args: ToolArgs + Send;

    /// As [`Handler::claims_its_run`].
    const CLAIMS_ITS_RUN: bool = false;

    fn call(&self, call: &Call, args: Self::Args) -> impl Future<Output = Result<Output, ToolError>> + Send;

    /// Follows the storing of the result of a call that saved `progress`, unless the process dies first.
    fn release(&self, _progress: &str) {}
}

/// A tool without its argument type. Implement it in place of [`Tool`] for work that outlives the future.
pub trait Handler: Send + Sync + 'static {
    /// Validates arguments, and gives them in the tool's own spelling. Those of a source's tool already fit its schema.
    fn accept(&self, _called_as: &str, given: Arguments) -> Result<Arguments, ArgumentError> {
        Ok(given)
    }

    /// Arguments to leave out of the schema that every request declares. They are accepted all the same.
    fn undeclared(&self) -> &[&str] {
        &[]
    }

    /// What it cannot work without just now, as for [`Registry::lacks`](crate::Registry::lacks).
    fn lacks(&self) -> Option<String> {
        None
    }

    /// An `Effect::Once` tool's only run is claimed before it is called, unless it says that it calls
    /// [`Call::claim`] itself. It can then ask for approval, or wait for an executor, first.
    fn claims_its_run(&self) -> bool {
        false
    }

    /// Made again after a crash, an approval or a wait, with [`Call::progress`] as it was last saved.
    fn call<'a>(&'a self, call: &'a Call, arguments: Arguments) -> BoxFuture<'a, Result<Output, ToolError>>;

    /// Ends the work that `progress` describes. Fails with [`ToolError::Later`] while that is out of reach.
    fn stop<'a>(&'a self, _call: CallId, _progress: &'a str) -> BoxFuture<'a, Result<(), ToolError>> {
        Box::pin(async { Ok(()) })
    }

    /// The call's result is stored, so whatever was kept for a repeat can go.
    fn release(&self, _call: CallId, _progress: &str) {}
}

/// Runs before the end of a turn that called anything but `Read` tools. It may run again after a crash.
pub trait TurnHook: Send + Sync + 'static {
    fn turn_ending<'a>(&'a self, scope: &'a Scope) -> BoxFuture<'a, ()>;
}

pub(crate) struct Typed<T> {
    pub tool: T,
    pub schema: Value,
}

impl<T: Tool> Handler for Typed<T> {
    fn accept(&self, called_as: &str, given: Arguments) -> Result<Arguments, ArgumentError> {
        Descriptor::of::<T::Args>().accept(called_as, &self.schema, given)
    }

    fn claims_its_run(&self) -> bool {
        T::CLAIMS_ITS_RUN
    }

    fn call<'a>(&'a self, call: &'a Call, arguments: Arguments) -> BoxFuture<'a, Result<Output, ToolError>> {
        Box::pin(async move {
            let args = serde_json::from_value(Value::Object(arguments)).map_err(ToolError::for_model)?;
            self.tool.call(call, args).await
        })
    }

    fn release(&self, _: CallId, progress: &str) {
        self.tool.release(progress);
    }
}

/// A call's result.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Output {
    pub ok: bool,
    /// What a model reads.
    pub text: String,
    /// What a program reads.
    pub data: Value,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
    /// Where it ran.
    pub executors: Vec<String>,
    /// What the user should be told as well as the model.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub directive: Option<Directive>,
}

/// What a call asks of its turn. It is journalled with the result, so it takes effect exactly once.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Directive {
    /// Show this to the user, as part of the turn's answer.
    Say(String),
    /// End once this round's calls have.
    EndTurn,
    Compact {
        aggressive: bool,
    },
    /// Something that the prompt holds has changed.
    Rebrief,
    /// The result passes these messages on, so the model need not see them twice.
    Heard(Vec<MessageId>),
}

/// A question that the user's next message answers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub text: String,
    pub choices: Vec<String>,
}

impl fmt::Display for Question {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.text)?;
        self.choices.iter().zip(1..).try_for_each(|(choice, number)| write!(out, "\n{number}. {choice}"))
    }
}

/// Why a call has no result from its tool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    NotRun,
    Denied,
    Cancelled,
    /// It may have taken effect, and is not run again.
    Unknown,
}

impl Output {
    pub fn new(text: impl Into<String>, data: Value) -> Self {
        Self { ok: true, text: text.into(), data, ..Self::default() }
    }

    pub fn directing(directive: Directive, text: impl Into<String>) -> Self {
        Self { directive: Some(directive), ..Self::new(text, json!({})) }
    }

    pub fn failure(text: impl Into<String>) -> Self {
        Self { text: text.into(), data: json!({}), ..Self::default() }
    }

    pub fn verdict(verdict: Verdict, text: impl Into<String>) -> Self {
        Self { data: json!({ "outcome": verdict }), ..Self::failure(text) }
    }

    /// The word for it in the audit.
    pub(crate) fn outcome(&self) -> &'static str {
        let said = |verdict: &&str| self.data["outcome"] == **verdict;
        let verdict = ["not_run", "denied", "cancelled", "unknown"].into_iter().find(said);
        if self.ok { "ok" } else { verdict.unwrap_or("failed") }
    }

    /// Whether the call left a process running in the background, here or on any executor of a fan-out.
    pub(crate) fn left_a_process(&self) -> bool {
        let members = self.data["results"].as_array().into_iter().flatten().map(|member| &member["data"]);
        members.chain([&self.data]).any(|data| data["process_id"].is_string())
    }

    /// Tells both the model and the user that nobody can say whether the call took effect.
    pub fn unknown(why: &str) -> Self {
        let text =
            format!("outcome unknown: {why}. It was not run again. Check its effects before you repeat it.");
        Self { notices: vec![text.clone()], ..Self::verdict(Verdict::Unknown, text) }
    }
}

/// What a person is asked about a call.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ask {
    pub executors: Vec<String>,
    pub reason: String,
    pub programs: Vec<String>,
    /// Whether `programs` are the whole reason.
    pub only_programs: bool,
    /// What has already happened elsewhere, for the result of a call that is then denied.
    pub so_far: String,
    /// Whether a rule asks, rather than the tool. Its approval answers nothing that the tool goes on to ask.
    pub by_rule: bool,
}

/// Why a call has no result yet, typed by what happens next.
#[derive(Debug, thiserror::Error)]
pub enum ToolError {
    /// The call fails with this text, and the turn goes on.
    #[error("{0}")]
    ForModel(String),
    /// The call is made again once a person approves it.
    #[error("{}", .0.reason)]
    NeedsApproval(Ask),
    /// The call is made again when `executor` comes online (`None`: any), and now and then until it does.
    #[error("{why}")]
    Later { executor: Option<String>, why: String },
    /// The call is made again after `retry_in`, or as soon as anything reaches its conversation. Meanwhile it
    /// is only a row, and with a `question` its turn is `waiting`.
    #[error("waiting")]
    Wait { retry_in: Duration, question: Option<Question> },
    /// As `Wait`, with its turn `waiting` for the API's caller to carry the call out.
    #[error("waiting for the caller")]
    ForCaller { arguments: Arguments, retry_in: Duration },
    /// As `Wait`, for work that the call handed on and that needs this approval.
    #[error("waiting for approval")]
    Relay { approval: Box<Approval>, retry_in: Duration },
    /// Nothing ran. A direct caller is told to retry.
    #[error("{why}")]
    Overloaded { why: String, retry_after: Duration },
    /// Another request holds this call's id.
    #[error("the call's id is taken")]
    IdTaken,
    /// If the database is away, the call is made again when it is back.
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl ToolError {
    pub fn for_model(text: impl ToString) -> Self {
        Self::ForModel(text.to_string())
    }

    /// This replica is stopping, so the call is left for another or for the next start.
    pub fn restarting() -> Self {
        Self::Later { executor: None, why: "The coordinator is restarting.".into() }
    }
}
