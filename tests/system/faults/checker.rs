//! Holds a run's history against the promises: nothing lost, nothing twice, nothing elsewhere.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::Range;
use std::time::Instant;

use longarm_tests::prelude::*;

use super::history::{Conversation, History};
use super::nemesis::Fault;
use super::script::{Job, POOL, Speech};

/// A silent link is given up after 10 s. Until then, calls may still be bound to a ledger that is gone.
const NOTICED_WITHIN: Duration = Duration::from_secs(12);

struct Call<'a> {
    job: Job,
    result: &'a Value,
    span: Option<Range<Instant>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rule {
    /// Every acknowledged message was read once, by the turn that the API named.
    ReadOnce,
    /// Every turn ended once, with one reply to its last message, which is what its client saw.
    RepliedOnce,
    /// Events are numbered without gaps, and each answer of the model follows from exactly those before it.
    OneHistory,
    /// No id was appended twice, on one executor or on two.
    RanOnce,
    /// Every call has one result, which matches what ran and where. Nothing ran without a call.
    ResultMatches,
}

#[derive(Debug, Default)]
pub struct Report {
    pub messages: usize,
    pub turns: usize,
    pub calls: usize,
    /// Calls that were reported as "outcome unknown".
    pub unknown: usize,
    pub violations: Vec<(Rule, String)>,
}

impl Report {
    pub fn broken_rules(&self) -> BTreeSet<Rule> {
        self.violations.iter().map(|(rule, _)| *rule).collect()
    }

    fn require(&mut self, holds: bool, rule: Rule, detail: impl FnOnce() -> String) {
        if !holds {
            self.violations.push((rule, detail()));
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { messages, turns, calls, unknown, violations } = self;
        write!(f, "{messages} messages, {turns} turns, {calls} calls ({unknown} with an unknown outcome), ")?;
        write!(f, "{} violations", violations.len())?;
        violations.iter().take(20).try_for_each(|(rule, detail)| write!(f, "\n  {rule:?}: {detail}"))
    }
}

pub fn check(history: &History) -> Report {
    let mut report = Report::default();
    let mut runs: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for (executor, ids) in &history.ran {
        ids.iter().for_each(|id| runs.entry(id).or_default().push(executor));
    }
    for (id, executors) in &runs {
        report.require(executors.len() == 1, Rule::RanOnce, || format!("{id} ran on {executors:?}"));
    }
    let direct = history.direct_calls.iter();
    let mut calls: Vec<_> = direct
        .map(|call| Call { job: Job::new(&call.job), result: &call.result, span: Some(call.span.clone()) })
        .collect();
    for conversation in &history.conversations {
        check_messages(conversation, &mut report);
        check_turns(conversation, &mut report);
        check_order(conversation, &mut report);
        calls.extend(pair_calls(conversation, &mut report));
    }
    for call in calls {
        let ran_on = runs.remove(call.job.id()).unwrap_or_default();
        check_result(&call, &ran_on, history, &mut report);
    }
    for id in runs.keys() {
        report.violations.push((Rule::ResultMatches, format!("{id} ran, but no call accounts for it")));
    }
    report
}

fn events<'a>(conversation: &'a Conversation, kind: &'a str) -> impl Iterator<Item = &'a Value> {
    conversation.events.iter().map(|(_, event)| event).filter(move |event| event["type"] == kind)
}

fn check_messages(conversation: &Conversation, report: &mut Report) {
    let id = &conversation.id;
    for message in &conversation.acknowledged {
        report.messages += 1;
        let is_it = |said: &&Value| said["text"] == *message.text;
        let readers: Vec<_> =
            events(conversation, "message").filter(is_it).map(|event| &event["turn_id"]).collect();
        let copies = conversation.transcript.iter().filter(is_it).count();
        report.require(readers == [&json!(message.turn)] && copies == 1, Rule::ReadOnce, || {
            format!("in {id}, {message:?} was read by {readers:?}, and is in the transcript {copies} times")
        });
    }
}

fn check_turns(conversation: &Conversation, report: &mut Report) {
    let turns: BTreeSet<_> = conversation.acknowledged.iter().map(|message| message.turn.as_str()).collect();
    report.turns += turns.len();
    for turn in turns {
        let own: Vec<_> = conversation
            .events
            .iter()
            .map(|(_, event)| event)
            .filter(|event| event["turn_id"] == turn)
            .collect();
        let endings: Vec<_> = own.iter().filter(|event| event["type"] == "turn_ended").collect();
        let [ending] = endings[..] else {
            report.violations.push((Rule::RepliedOnce, format!("turn {turn} ended {} times", endings.len())));
            continue;
        };
        report.require(ending["status"] == "done", Rule::RepliedOnce, || {
            format!("turn {turn} ended as {ending}")
        });

        let since_last_message = own.iter().rev().take_while(|event| event["type"] != "message");
        let replies =
            since_last_message.filter(|event| speech(event).is_some_and(|speech| speech.last)).count();
        let in_transcript: Vec<_> = conversation
            .transcript
            .iter()
            .filter(|said| said["turn_id"] == turn && said["role"] == "assistant")
            .collect();
        report.require(replies == 1 && in_transcript.len() == 1, Rule::RepliedOnce, || {
            format!(
                "turn {turn} has {replies} replies in its journal and {} in the transcript",
                in_transcript.len()
            )
        });
        let seen = conversation.seen_turns.iter().map(|(seen, _)| seen).filter(|seen| seen["id"] == turn);
        for copy in seen.chain(in_transcript) {
            report.require(copy["text"] == ending["text"], Rule::RepliedOnce, || {
                format!("turn {turn} ended with {}, but was also seen as {copy}", ending["text"])
            });
        }
    }
}

fn speech(event: &Value) -> Option<Speech> {
    Speech::parse(event["text"].as_str().filter(|_| event["type"] == "reply")?)
}

fn check_order(conversation: &Conversation, report: &mut Report) {
    let id = &conversation.id;
    let (mut answers, mut messages) = (0, 0);
    for ((number, event), expected) in conversation.events.iter().zip(1..) {
        report.require(*number == expected, Rule::OneHistory, || {
            format!("in {id}, event {expected} has id {number}")
        });
        if event["type"] == "message" {
            messages += 1;
        } else if event["type"] == "reply" {
            let follows = speech(event)
                .is_some_and(|said| (said.answers_seen, said.messages_seen) == (answers, messages));
            report.require(follows, Rule::OneHistory, || {
                format!("in {id}, {} comes after {answers} answers and {messages} messages", event["text"])
            });
            answers += 1;
        }
    }
}

fn pair_calls<'a>(conversation: &'a Conversation, report: &mut Report) -> Vec<Call<'a>> {
    let mut pairs = Vec::new();
    for started in events(conversation, "call_started") {
        let results: Vec<_> = events(conversation, "call_finished")
            .filter(|end| end["call_id"] == started["call_id"])
            .collect();
        report.require(results.len() == 1, Rule::ResultMatches, || {
            format!("{started} has {} results", results.len())
        });
        if let Some((job, &result)) = Job::from_arguments(&started["arguments"]).zip(results.first()) {
            pairs.push(Call { job, result, span: conversation.span(&started["turn_id"]) });
        }
    }
    pairs
}

fn check_result(Call { job, result, span }: &Call, ran_on: &[&str], history: &History, report: &mut Report) {
    report.calls += 1;
    let (data, claimed) = (&result["data"], result["executors"][0].as_str().unwrap_or_default());
    let where_sent =
        (job.target == POOL || job.target == claimed) && ran_on.iter().all(|executor| *executor == claimed);
    let truthful = if data["outcome"] == "unknown" {
        report.unknown += 1;
        let explains = |(victim, fault, at): &(String, Fault, Instant)| {
            let could = match fault {
                Fault::LoseLedger => true,
                // It may fall between recording the id and handing the command to its runner.
                Fault::Kill => ran_on.is_empty(),
                _ => false,
            };
            let meanwhile = |span: &Range<Instant>| span.start < *at + NOTICED_WITHIN && *at < span.end;
            could && victim == claimed && span.as_ref().is_some_and(meanwhile)
        };
        result["ok"] == false && history.faults.iter().any(explains)
    } else {
        !ran_on.is_empty()
            && data["stdout"] == job.stdout()
            && data["exit_code"] == job.exit_code
            && result["ok"] == (job.exit_code == 0)
    };
    report.require(where_sent && truthful, Rule::ResultMatches, || {
        format!("{}, sent to {}, ran on {ran_on:?} with the result {result}", job.id(), job.target)
    });
}

#[cfg(test)]
mod tests;
