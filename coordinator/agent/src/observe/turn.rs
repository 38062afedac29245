//! A turn's span, from its first message to its end, on however many replicas.

use longarm_store::{ConversationId, OpenTurn, TurnId, TurnStatus};
use longarm_telemetry::{
    Lasting,
    metrics::{Counter, Timer, start_at_zero},
};

use super::{OPERATION, OUTCOME, stored_trace};
use crate::Entry;

static TURNS: Counter<1> = Counter::new("longarm_turns_total", "Turns that ended.", ["status"]);
static DURATION: Timer<0> = Timer::new(
    "longarm_turn_duration_seconds",
    "Time from a turn's first message to its end, with any wait for a person.",
    [],
);
static TAKEOVERS: Counter<0> = Counter::new(
    "longarm_turn_takeovers_total",
    "Conversations that were taken up after a replica or its worker died.",
    [],
);

pub(super) fn start_metrics() {
    start_at_zero(
        &TURNS,
        [TurnStatus::Done, TurnStatus::Failed, TurnStatus::Cancelled].map(TurnStatus::as_str),
    );
    TAKEOVERS.with([]);
}

pub fn claimed(resumes: u32) {
    if resumes > 0 {
        TAKEOVERS.with([]).inc();
    }
}

pub fn span_of(turn: &OpenTurn) -> Lasting {
    Lasting::of("turn", turn.id.uuid().as_u128(), stored_trace(&turn.trace))
}

/// Reports the turn if these entries, which are committed, end it.
pub fn appended(
    conversation: ConversationId,
    agent: Option<&str>,
    open: &[OpenTurn],
    id: TurnId,
    entries: &[Entry],
) {
    if let Some(Entry::TurnEnded { status, .. }) = entries.last()
        && let Some(turn) = open.iter().find(|turn| turn.id == id)
    {
        ended(conversation, agent, turn, *status);
    }
}

pub fn ended(conversation: ConversationId, agent: Option<&str>, turn: &OpenTurn, status: TurnStatus) {
    TURNS.with([status.as_str()]).inc();
    DURATION.record([], turn.began.elapsed().unwrap_or_default());
    let mut span = match agent {
        Some(agent) => span_of(turn).ended(format_args!("invoke_agent {agent}"), turn.began),
        None => span_of(turn).ended("invoke_agent", turn.began),
    };
    span.set(OPERATION, "invoke_agent");
    agent.into_iter().for_each(|agent| span.text("gen_ai.agent.name", agent));
    span.text("gen_ai.conversation.id", conversation);
    span.text("longarm.turn.id", turn.id);
    span.set(OUTCOME, status.as_str());
    if status == TurnStatus::Failed {
        span.fail(status.as_str());
    }
}
