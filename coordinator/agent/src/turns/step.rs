//! What a conversation does next: a pure function of its journal and inbox, so that resuming and running
//! are the same code.

use longarm_store::{OpenTurn, TurnId, TurnStatus};

use super::{Entry, command_in, journal::Journal};

#[derive(Clone, Copy, Debug)]
pub(super) struct Limits {
    pub rounds: u32,
    /// The turn that has been resumed too often, and the limit that it passed.
    pub crashing: Option<(TurnId, u32)>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Step {
    /// Journal the turn's unread messages.
    Read,
    AskModel,
    /// Plan the user's own command.
    Command(String),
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
        Step::End(Ending::failed(format!(
            "the coordinator stopped over and over during this turn, so it was given up (`cognition.max_resumes` \
             is {limit})\n  The coordinator's log shows why it stopped."
        )))
    } else if turn.command {
        command_step(journal, turn.id)
    } else {
        model_step(journal, turn.id, limits.rounds)
    };
    Some((turn, step))
}

fn command_step(journal: &Journal, turn: TurnId) -> Step {
    if let Some((_, _, output)) = journal.results(turn).next() {
        return Step::End(Ending::done(output.text.clone()));
    }
    let command = journal.of(turn).find_map(|entry| match entry {
        Entry::Message { text, .. } => command_in(text),
        _ => None,
    });
    Step::Command(command.unwrap_or_default().trim().to_owned())
}

fn model_step(journal: &Journal, turn: TurnId, max_rounds: u32) -> Step {
    let last = journal.of(turn).rfind(|entry| matches!(entry, Entry::Message { .. } | Entry::Reply(_)));
    if matches!(last, Some(Entry::Reply(reply)) if reply.calls.is_empty()) {
        // A message that arrived during the last reply gets an answer of its own in the same turn.
        let answers = journal.replies(turn).filter(|reply| reply.calls.is_empty() && !reply.text.is_empty());
        return Step::End(Ending::done(
            answers.map(|reply| reply.text.as_str()).collect::<Vec<_>>().join("\n\n"),
        ));
    }
    if journal.replies(turn).filter(|reply| !reply.calls.is_empty()).count() < max_rounds as usize {
        return Step::AskModel;
    }
    let (calls, failed) =
        journal.results(turn).fold((0, 0), |(all, bad), (_, _, it)| (all + 1, bad + u32::from(!it.ok)));
    Step::End(Ending::failed(format!(
        "the turn reached its limit of {max_rounds} rounds of tool calls (`cognition.tool_continuation_rounds`), \
         after {calls} calls of which {failed} failed\n  Say \"continue\" to go on, or raise the setting."
    )))
}
