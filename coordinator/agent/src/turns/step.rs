//! What a conversation does next: a pure function of its journal and inbox, so that resuming and running
//! are the same code.

use longarm_store::{OpenTurn, Role, TurnId, TurnStatus};

use super::{
    Entry, Steer, command_in, gate,
    journal::Journal,
    repeats::{self, Repeats},
};
use crate::{Directive, Request};

/// How many of the last calls an account names.
const ACCOUNTED: usize = 10;

#[derive(Clone, Copy, Debug)]
pub(super) struct Limits {
    pub rounds: u32,
    /// A sub-agent's own limit on rounds.
    pub own_rounds: Option<u32>,
    /// How often a turn is sent back to work.
    pub gates: u32,
    /// How many turns may make calls with no word from the user.
    pub unattended: u32,
    /// The turn that has been resumed too often, and the limit that it passed.
    pub crashing: Option<(TurnId, u32)>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Step {
    /// Journal the turn's unread messages.
    Read,
    /// With `last`, the reply must be the turn's last.
    AskModel {
        last: bool,
    },
    Steer(Steer),
    /// Compact, because a call asked for that.
    Compact {
        aggressive: bool,
    },
    /// Plan the user's own command.
    Command(Request),
    /// Take the unfinished calls as far as they go, stopping them if `stop` is set.
    Run {
        stop: bool,
    },
    End(Ending),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Ending {
    pub status: TurnStatus,
    pub text: Option<String>,
    pub error: Option<String>,
}

impl Ending {
    pub fn done(text: String) -> Self {
        Self { status: TurnStatus::Done, text: Some(text), error: None }
    }

    pub fn failed(error: String) -> Self {
        Self { status: TurnStatus::Failed, text: None, error: Some(error) }
    }

    pub fn given_up(max_resumes: u32) -> Self {
        Self::failed(format!(
            "the coordinator stopped over and over during this turn, so it was given up (`cognition.max_resumes` \
             is {max_resumes})\n  The coordinator's log shows why it stopped."
        ))
    }

    fn cancelled() -> Self {
        Self { status: TurnStatus::Cancelled, text: None, error: None }
    }
}

/// The next step and the turn that takes it, or `None` if no turn is open.
pub(super) fn next_step<'a>(
    journal: &Journal,
    turns: &'a [OpenTurn],
    limits: Limits,
) -> Option<(&'a OpenTurn, Step)> {
    let (turn, queued) = turns.split_first()?;
    // It has not begun, so it can end without coming between another turn's call and result.
    if let Some(cancelled) = queued.iter().find(|turn| turn.cancel_requested) {
        return Some((cancelled, Step::End(Ending::cancelled())));
    }
    let crashing = limits.crashing.filter(|(crashing, _)| *crashing == turn.id);
    let step = if !journal.unfinished(turn.id).is_empty() {
        Step::Run { stop: turn.cancel_requested || crashing.is_some() }
    } else if !turn.unread.is_empty() {
        Step::Read
    } else if turn.cancel_requested {
        Step::End(Ending::cancelled())
    } else if let Some((_, limit)) = crashing {
        Step::End(Ending::given_up(limit))
    } else if let Some(aggressive) = compaction_asked(journal, turn.id) {
        Step::Compact { aggressive }
    } else if turn.command {
        command_step(journal, turn.id)
    } else if journal.unattended_before(turn.id) >= limits.unattended as usize {
        Step::End(unattended(journal, turn.id, limits.unattended))
    } else {
        model_step(journal, turn.id, limits)
    };
    Some((turn, step))
}

fn compaction_asked(journal: &Journal, turn: TurnId) -> Option<bool> {
    let mut since =
        journal.of(turn).rev().take_while(|it| !matches!(it, Entry::Compacted(_) | Entry::NotCompacted(_)));
    since.find_map(|entry| match entry {
        Entry::CallFinished { output, .. } => match output.directive {
            Some(Directive::Compact { aggressive }) => Some(aggressive),
            _ => None,
        },
        _ => None,
    })
}

/// An agent that starts a process whenever one ends would otherwise wake itself for ever.
fn unattended(journal: &Journal, turn: TurnId, limit: u32) -> Ending {
    let news = journal.of(turn).filter_map(|entry| match entry {
        Entry::Message { text, .. } => Some(format!("{text}\n\n")),
        _ => None,
    });
    Ending::done(format!(
        "{}The agent has worked for {limit} turns with no word from you (`cognition.max_unattended_turns`). \
         Say \"continue\" to go on.",
        news.collect::<String>()
    ))
}

fn command_step(journal: &Journal, turn: TurnId) -> Step {
    let step = journal.of(turn).rev().find_map(|entry| match entry {
        Entry::Compacted(_) => Some(Step::End(Ending::done("The conversation was compacted.".into()))),
        Entry::NotCompacted(why) => Some(Step::End(Ending::failed(why.clone()))),
        Entry::CallFinished { output, .. } => Some(Step::End(Ending::done(output.text.clone()))),
        // An announcement is its own reply.
        Entry::Message { role: Role::Assistant, .. } => {
            Some(Step::End(Ending { status: TurnStatus::Done, text: None, error: None }))
        }
        Entry::Message { text, .. } => command_in(text).map(Step::Command),
        _ => None,
    });
    step.unwrap_or_else(|| Step::End(Ending::failed("the turn has no command".into())))
}

fn model_step(journal: &Journal, turn: TurnId, limits: Limits) -> Step {
    let steers = || {
        journal.of(turn).filter_map(|entry| if let Entry::Steer(steer) = entry { Some(steer) } else { None })
    };
    let stopped = steers().any(|steer| matches!(steer, Steer::Stop(_)));
    let last =
        journal.of(turn).rfind(|it| matches!(it, Entry::Message { .. } | Entry::Reply(_) | Entry::Steer(_)));
    if let Some(Entry::Reply(reply)) = last {
        let gated = steers().filter(|steer| **steer == Steer::Gate).count();
        if reply.calls.is_empty() && !stopped && gated < limits.gates as usize && gate::is_thin(&reply.text) {
            return Step::Steer(Steer::Gate);
        }
        if reply.calls.is_empty()
            || journal.directives(turn).any(|directive| *directive == Directive::EndTurn)
        {
            return Step::End(Ending::done(answer(journal, turn)));
        }
    }
    if stopped {
        Step::AskModel { last: true }
    } else if let Some(steps) = limits.own_rounds.filter(|steps| journal.rounds(turn) >= *steps) {
        Step::Steer(Steer::Stop(format!("The sub-agent stopped at the {steps} steps that it was given.")))
    } else if journal.rounds(turn) >= limits.rounds {
        Step::Steer(Steer::Stop(format!(
            "The turn stopped at its limit of {} rounds of tool calls (`cognition.tool_continuation_rounds`).",
            limits.rounds
        )))
    } else if Repeats::of(journal, turn).worst >= repeats::STOP_AT {
        Step::Steer(Steer::Stop(format!(
            "The turn stopped because one call was repeated {} times.",
            repeats::STOP_AT
        )))
    } else {
        Step::AskModel { last: false }
    }
}

/// All that the turn said to the user, without its remarks on the way to a call. A message that arrived
/// during a reply gets an answer of its own, so there may be several.
fn answer(journal: &Journal, turn: TurnId) -> String {
    let (mut parts, mut remark, mut limit) = (Vec::new(), "", None);
    for entry in journal.of(turn) {
        match entry {
            Entry::Reply(reply) if reply.calls.is_empty() => parts.push(reply.text.as_str()),
            Entry::Reply(reply) => remark = &reply.text,
            Entry::Steer(Steer::Gate) => drop(parts.pop()),
            Entry::Steer(Steer::Stop(why)) => limit = Some(why.as_str()),
            Entry::Said(text) => parts.push(text),
            Entry::CallFinished { output, .. } if output.directive == Some(Directive::EndTurn) => {
                parts.push(std::mem::take(&mut remark));
            }
            _ => {}
        }
    }
    parts.extend(limit);
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n")
}

/// What was done, for a turn that was stopped and whose model gave no account.
pub(super) fn account(journal: &Journal, turn: TurnId) -> String {
    let started = journal.of(turn).rev().filter_map(|entry| match entry {
        Entry::CallStarted { call, tool, summary, .. } => {
            let worked = journal.results(turn).any(|(finished, _, output)| finished == *call && output.ok);
            Some(format!("- {tool} {summary}: {}", if worked { "done" } else { "failed" }))
        }
        _ => None,
    });
    let mut last: Vec<_> = started.take(ACCOUNTED).collect();
    last.reverse();
    let (calls, failed) =
        (journal.results(turn).count(), journal.results(turn).filter(|(.., it)| !it.ok).count());
    format!(
        "The work is not finished. Of {calls} calls, {failed} failed. The last were:\n{}\nSay \"continue\" to go on.",
        last.join("\n")
    )
}
