//! `ask_user`: suspends the turn until the user's next message, or a timeout.

use std::time::Duration;

use longarm_agent::{Call, Directive, Output, Question, Tool, ToolError};
use longarm_store::Role;
use longarm_toolspec::{Arguments, Effect, Spec, ToolArgs, rename};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{require_turn, time_left};

const DEFAULT_MINUTES: f64 = 24.0 * 60.0;
const MAX_MINUTES: f64 = 30.0 * DEFAULT_MINUTES;
const MAX_CHOICES: usize = 20;

/// Ask the user something that you cannot find out, and wait for the answer.
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    question: String,
    #[serde(default)]
    choices: Vec<String>,
    /// Default: a day.
    timeout_minutes: Option<f64>,
}

impl ToolArgs for Args {
    const SPEC: Spec =
        Spec::new("ask_user", "flow", Effect::Read).aliases(&["ask_clarification"]).top_level();

    fn respell(_: &str, arguments: &mut Arguments) -> Result<(), String> {
        rename(arguments, "options", "choices");
        arguments.shift_remove("clarification_type");
        if let (Some(Value::String(context)), Some(Value::String(question))) =
            (arguments.shift_remove("context"), arguments.get_mut("question"))
        {
            *question = format!("{context}\n\n{question}");
        }
        Ok(())
    }
}

pub struct AskUser;

impl Tool for AskUser {
    type Args = Args;

    async fn call(
        &self,
        call: &Call,
        Args { question, choices, timeout_minutes }: Args,
    ) -> Result<Output, ToolError> {
        require_turn(call)?;
        let minutes = timeout_minutes.unwrap_or(DEFAULT_MINUTES);
        if !(minutes > 0.0 && minutes <= MAX_MINUTES)
            || choices.len() > MAX_CHOICES
            || question.trim().is_empty()
        {
            return Err(ToolError::for_model(format!(
                "give a question, at most {MAX_CHOICES} choices, and a timeout_minutes over 0 and at most {MAX_MINUTES}"
            )));
        }
        let heard: Vec<_> = call.unread.iter().filter(|message| message.role == Role::User).collect();
        if !heard.is_empty() && call.progress().is_none() {
            return Err(ToolError::for_model(
                "Not asked, since the user has just written. Read their message first.",
            ));
        }
        let left = time_left(call, Duration::from_secs_f64(minutes * 60.0)).await?;
        if !heard.is_empty() {
            let said = heard.iter().map(|message| message.text.as_str()).collect::<Vec<_>>().join("\n");
            let answer = chosen(&said, &choices).unwrap_or(&said);
            let heard = Directive::Heard(heard.iter().map(|message| message.id).collect());
            return Ok(Output {
                data: json!({ "answer": answer }),
                ..Output::directing(heard, format!("The user answered: {answer}"))
            });
        }
        if left.is_zero() {
            let text = format!(
                "No answer came before the timeout of {minutes} minutes. Go on without one, or stop."
            );
            return Ok(Output { data: json!({"timed_out": true}), ..Output::failure(text) });
        }
        Err(ToolError::Wait { retry_in: left, question: Some(Question { text: question, choices }) })
    }
}

/// The choice that an answer gives by its number, unless the answer is itself a choice.
fn chosen<'a>(said: &str, choices: &'a [String]) -> Option<&'a String> {
    let said = said.trim();
    choices
        .iter()
        .find(|choice| *choice == said)
        .or_else(|| choices.get(said.parse::<usize>().ok()?.checked_sub(1)?))
}
