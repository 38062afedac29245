//! An executor call's saved progress: where it is bound, and how far it got there. This is a stored format.

use std::fmt::Write;

use longarm_agent::{Ask, Output};
use longarm_fleet::{Binding, Link};
use longarm_store::StoreError;
use serde::{Deserialize, Serialize};
use serde_json::json;

/// The text of a fan-out is shared out among its executors, each of which gets at least the floor.
const FAN_OUT_BYTES: usize = 60_000;
const FAN_OUT_FLOOR: usize = 200;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Plan {
    /// Whether the caller asked for every match, and so expects a result for each.
    pub all: bool,
    pub members: Vec<Member>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Member {
    pub executor: String,
    /// Once saved, a call never moves to another executor: a paused replica could still send it here.
    pub binding: Option<Binding>,
    pub local: bool,
    pub notice: Option<String>,
    pub state: State,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum State {
    /// It may have been sent.
    Bound,
    /// The executor ran nothing, and wants approval.
    Asked(Ask),
    Done(Output),
}

impl Member {
    pub fn bound(link: &Link, notice: Option<String>) -> Self {
        let binding = Some(link.binding());
        Self {
            executor: link.name().into(),
            binding,
            local: crate::Executors::follows_owner(link),
            notice,
            state: State::Bound,
        }
    }

    fn output(&self) -> Option<Output> {
        let State::Done(output) = &self.state else { return None };
        let mut output = Output { executors: vec![self.executor.clone()], ..output.clone() };
        if let Some(notice) = &self.notice {
            output.text = format!("{notice}\n\n{}", output.text);
            output.notices.push(notice.clone());
        }
        Some(output)
    }
}

impl Plan {
    pub fn decode(progress: &str) -> Result<Self, StoreError> {
        longarm_store::decode("a call's progress", progress)
    }

    pub fn bindings(&self) -> impl Iterator<Item = &Binding> {
        self.members.iter().filter_map(|member| member.binding.as_ref())
    }

    /// One question for all the executors that ask.
    pub fn question(&self) -> Option<Ask> {
        let mut question = Ask { only_programs: true, ..Ask::default() };
        let mut reasons = Vec::new();
        for member in &self.members {
            let State::Asked(ask) = &member.state else { continue };
            question.executors.push(member.executor.clone());
            question.programs.extend(ask.programs.iter().cloned());
            question.only_programs &= ask.only_programs;
            reasons.push(ask.reason.as_str());
        }
        question.programs.sort();
        question.programs.dedup();
        reasons.sort_unstable();
        reasons.dedup();
        question.reason = reasons.join("; ");
        let others: Vec<_> = self.members.iter().filter_map(Member::output).collect();
        if !others.is_empty() {
            question.so_far = format!("These executors did not ask:\n{}", merge(others).text);
        }
        (!question.executors.is_empty()).then_some(question)
    }

    /// The call's result, once every executor is done.
    pub fn output(&self) -> Option<Output> {
        let mut outputs = self.members.iter().map(Member::output).collect::<Option<Vec<_>>>()?;
        if self.all { Some(merge(outputs)) } else { outputs.pop() }
    }
}

fn merge(outputs: Vec<Output>) -> Output {
    let share = (FAN_OUT_BYTES / outputs.len().max(1)).max(FAN_OUT_FLOOR);
    let (mut all, mut results) = (Output::new("", json!({})), Vec::new());
    for Output { ok, text, data, images, executors, notices, .. } in outputs {
        let executor = executors.concat();
        let shown = &text[..text.floor_char_boundary(share)];
        let _ =
            writeln!(all.text, "[{executor}: {}]\n{}", if ok { "ok" } else { "failed" }, shown.trim_end());
        if shown.len() < text.len() {
            let _ = writeln!(
                all.text,
                "({} more bytes, left out of a result from many executors)",
                text.len() - shown.len()
            );
        }
        all.ok &= ok;
        all.images.extend(images);
        all.notices.extend(notices.iter().map(|notice| format!("{executor}: {notice}")));
        all.executors.extend(executors);
        results.push(json!({"executor": executor, "ok": ok, "text": text, "data": data}));
    }
    Output { data: json!({ "results": results }), ..all }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plan(states: impl IntoIterator<Item = (&'static str, State)>) -> Plan {
        let member = |(name, state): (&str, _)| Member {
            executor: name.into(),
            binding: None,
            local: false,
            notice: None,
            state,
        };
        Plan { all: true, members: states.into_iter().map(member).collect() }
    }

    fn asked(program: &str, only_programs: bool) -> State {
        State::Asked(Ask { programs: vec![program.into()], only_programs, ..Ask::default() })
    }

    #[test]
    fn a_fan_out_asks_once_and_remembers_what_already_ran() {
        let ran = State::Done(Output::new("up 3 days", json!({})));
        let plan = plan([("a", asked("docker", true)), ("b", ran), ("c", asked("docker", false))]);
        let question = plan.question().unwrap();
        assert_eq!(
            (question.executors, question.programs),
            (vec!["a".into(), "c".into()], vec!["docker".into()])
        );
        assert!(!question.only_programs && question.so_far.contains("[b: ok]\nup 3 days"));
        assert!(plan.output().is_none());
    }

    #[test]
    fn a_fan_out_fails_if_any_executor_does_and_bounds_its_text() {
        let long = State::Done(Output::new("é".repeat(FAN_OUT_BYTES), json!({})));
        let output = plan([("a", long), ("b", State::Done(Output::failure("no")))]).output().unwrap();
        assert!(
            !output.ok && output.text.len() < FAN_OUT_BYTES && output.text.ends_with("[b: failed]\nno\n")
        );
        assert_eq!(output.data["results"][0]["text"].as_str().unwrap().len(), 2 * FAN_OUT_BYTES);
    }
}
