//! Drives the state machine against a random model and user, rebuilding the journal from its stored form
//! before every step, as a resume would.

use longarm_models::{Message, Reply, ToolCall};
use longarm_store::{CallId, MessageId, OpenTurn, Role, StoredMessage, TurnId, TurnStatus};
use proptest::{prelude::*, test_runner::RngSeed};

use super::{
    Entry, command_in,
    compaction::{self, Room},
    journal::Journal,
    profile::is_reflex,
    prompt::build,
    step::{Limits, Step, next_step},
};
use crate::{Output, Request, error::encode};

const LIMITS: Limits = Limits { rounds: 3, own_rounds: None, gates: 1, unattended: 1, crashing: None };

#[derive(Default)]
struct Conversation {
    stored: Vec<(TurnId, String)>,
    turns: Vec<OpenTurn>,
    posted: Vec<(TurnId, MessageId)>,
    last_request: Vec<Message>,
    checkpoint: Option<(i64, Entry)>,
}

impl Conversation {
    fn journal(&self) -> Journal {
        self.read_on(Journal::default())
    }

    fn read_on(&self, mut journal: Journal) -> Journal {
        let rest = &self.stored[journal.last_seq() as usize..];
        journal.extend(rest.iter().map(|(turn, entry)| (*turn, serde_json::from_str(entry).unwrap())));
        journal
    }

    /// The journal as it is read from its checkpoint.
    fn tail(&self) -> Journal {
        self.read_on(
            self.checkpoint.clone().map(|(after, it)| Journal::after(after, Some(it))).unwrap_or_default(),
        )
    }

    /// Compacts, if the model is about to be asked.
    fn compact(&mut self, number: usize) {
        let tail = self.tail();
        let Some((turn, Step::AskModel { .. })) = next_step(&tail, &self.turns, LIMITS) else { return };
        let (kept, _) = compaction::plan(&tail, Room::new(0, 0), false);
        let sections = [(format!("section {number}"), self.stored.len().to_string())].into();
        let core = number.is_multiple_of(2).then(|| vec![number.to_string()]);
        let entries = [Entry::Compacted(kept), Entry::Briefed { sections, core, declared: Vec::new() }];
        self.checkpoint = Some(tail.checkpoint(turn.id));
        self.stored.extend(entries.iter().map(|entry| (turn.id, encode(entry))));
        self.last_request.clear();
    }

    fn post(&mut self, text: &str) {
        let command = command_in(text).is_some();
        if command || self.turns.last().is_none_or(|turn| turn.command || turn.cancel_requested) {
            self.turns.push(OpenTurn {
                id: TurnId::new(),
                command,
                cancel_requested: false,
                held: false,
                unread: Vec::new(),
                began: std::time::UNIX_EPOCH,
                trace: None,
            });
        }
        let (turn, id) = (self.turns.last_mut().unwrap(), MessageId::new());
        turn.unread.push(StoredMessage {
            id,
            turn: turn.id,
            ordinal: 0,
            role: Role::User,
            text: text.into(),
        });
        self.posted.push((turn.id, id));
    }

    /// Takes one step, in which `choice` decides what the model says or which call ends.
    fn step(&mut self, choice: usize, limits: Limits) -> bool {
        let journal = self.journal();
        let Some((turn, step)) = next_step(&journal, &self.turns, limits) else { return false };
        let (id, place) = (turn.id, self.turns.iter().position(|open| open == turn).unwrap());
        let started = |index| Entry::CallStarted {
            call: CallId::new(),
            index,
            tool: "t".into(),
            summary: String::new(),
            request: Request::default(),
        };
        let entries: Vec<_> = match step {
            Step::Read => {
                let unread = self.turns[place].unread.drain(..);
                unread.map(|it| Entry::Message { id: it.id, role: it.role, text: it.text }).collect()
            }
            Step::Command(_) => vec![started(None)],
            Step::Steer(steer) => vec![Entry::Steer(steer)],
            Step::Compact { .. } => vec![Entry::NotCompacted(String::new())],
            Step::AskModel { last } => {
                let text = if choice == 3 { "On it." } else { "said" };
                let choice = if last { 0 } else { choice };
                let request = build(&journal).messages;
                assert!(request.starts_with(&self.last_request), "a request only grows at its end");
                assert_paired(&request);
                self.last_request = request;
                let call =
                    ToolCall { id: String::new(), name: "t".into(), arguments: Ok(Default::default()) };
                let reply = Reply { calls: vec![call; choice % 3], ..Reply::text(text) };
                [Entry::Reply(reply)]
                    .into_iter()
                    .chain((0..choice % 3).map(|index| started(Some(index))))
                    .collect()
            }
            Step::Run { .. } => {
                let unfinished = journal.unfinished(id);
                let call = unfinished[choice % unfinished.len()].0;
                vec![Entry::CallFinished {
                    call,
                    tool: "t".into(),
                    output: Output::failure("result"),
                    millis: 0,
                    shown: Some(choice),
                }]
            }
            Step::End(ending) => {
                self.turns.remove(place);
                vec![Entry::TurnEnded { status: ending.status, text: ending.text, error: ending.error }]
            }
        };
        self.stored.extend(entries.iter().map(|entry| (id, encode(entry))));
        true
    }

    fn ending(&self) -> (TurnStatus, String) {
        match self.journal().entries().last().cloned() {
            Some((_, Entry::TurnEnded { status, text, error })) => {
                (status, text.or(error).unwrap_or_default())
            }
            other => panic!("the turn has not ended: {other:?}"),
        }
    }
}

fn assert_paired(request: &[Message]) {
    let mut open = Vec::new();
    for message in request {
        match message {
            Message::Result(result) => {
                open.remove(open.iter().position(|call| *call == result.call).unwrap());
            }
            Message::Assistant(reply) if open.is_empty() => open.extend(0..reply.calls.len()),
            _ => assert!(open.is_empty(), "something came between a call and its result"),
        }
    }
    assert!(open.is_empty(), "a call has no result");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_turn_ends_once_having_read_its_messages(events in prop::collection::vec((0..12, 0..6usize), 0..50)) {
        let mut conversation = Conversation::default();
        for (event, choice) in events {
            match event {
                0 | 1 => conversation.post("do it"),
                2 => conversation.post("!ls"),
                3 => conversation.turns.iter_mut().skip(choice % 3).take(1).for_each(|turn| turn.cancel_requested = true),
                _ => drop(conversation.step(choice, LIMITS)),
            }
        }
        prop_assert!((0..2000).any(|_| !conversation.step(1, LIMITS)), "a model that never stops is stopped");

        let journal = conversation.journal();
        for (turn, message) in conversation.posted {
            let ends = journal.of(turn).filter(|entry| matches!(entry, Entry::TurnEnded { .. })).count();
            let reads = journal.of(turn).filter(|entry| matches!(entry, Entry::Message { id, .. } if *id == message));
            let never_began = matches!(journal.of(turn).next(), Some(Entry::TurnEnded { status: TurnStatus::Cancelled, .. }));
            prop_assert_eq!((ends, reads.count()), (1, usize::from(!never_began)));
            prop_assert!(journal.unfinished(turn).is_empty());
            prop_assert!(journal.replies(turn).filter(|reply| !reply.calls.is_empty()).count() <= 3);
        }
    }

    #[test]
    fn what_follows_the_checkpoint_decides_as_the_whole_journal_would(
        events in prop::collection::vec((0..16, 0..6usize), 0..80),
    ) {
        let mut conversation = Conversation::default();
        for (event, choice) in events {
            match event {
                0 | 1 => conversation.post(["fix it", "yes", "thanks"][choice % 3]),
                2 => conversation.post("!ls"),
                3 => conversation.turns.iter_mut().skip(choice % 3).take(1).for_each(|turn| turn.cancel_requested = true),
                4..7 => conversation.compact(choice),
                7 | 8 if conversation.turns.is_empty() => {
                    conversation.post("a process ended");
                    conversation.turns[0].unread[0].role = Role::System;
                }
                _ => drop(conversation.step(choice, LIMITS)),
            }
            let decide = |journal: Journal| {
                let (prompt, turns) = (build(&journal), &conversation.turns);
                let reflex = turns.first().map(|turn| is_reflex(&journal, turn.id, 3));
                let alone = turns.first().map(|turn| journal.unattended_before(turn.id));
                let step = next_step(&journal, turns, LIMITS).map(|(_, step)| step);
                (journal.last_seq(), prompt.system, prompt.core, prompt.messages, reflex, alone, step)
            };
            prop_assert_eq!(decide(conversation.tail()), decide(conversation.journal()));
        }
    }
}

#[test]
fn a_compaction_leaves_only_the_last_two_turns_to_be_read() {
    let mut conversation = Conversation::default();
    for _ in 0..50 {
        conversation.post("one");
        while conversation.step(0, LIMITS) {}
    }
    conversation.post("two");
    conversation.step(0, LIMITS);
    conversation.compact(0);
    assert_eq!((conversation.stored.len(), conversation.tail().entries().len()), (153, 6));
}

#[test]
fn a_message_that_arrives_during_the_last_reply_is_answered_by_the_same_turn() {
    let mut conversation = Conversation::default();
    conversation.post("one");
    conversation.step(0, LIMITS);
    conversation.step(0, LIMITS);
    conversation.post("two");
    while conversation.step(0, LIMITS) {}
    assert_eq!(conversation.ending(), (TurnStatus::Done, "said\n\nsaid".into()));
}

#[test]
fn a_turn_that_keeps_crashing_stops_its_calls_and_fails_naming_the_setting() {
    let mut conversation = Conversation::default();
    conversation.post("one");
    conversation.step(0, LIMITS);
    conversation.step(1, LIMITS);
    let limits = Limits { crashing: Some((conversation.turns[0].id, 10)), ..LIMITS };
    assert_eq!(
        next_step(&conversation.journal(), &conversation.turns, limits).unwrap().1,
        Step::Run { stop: true }
    );
    while conversation.step(1, limits) {}
    let (status, error) = conversation.ending();
    assert!(status == TurnStatus::Failed && error.contains("cognition.max_resumes"), "{error}");
}
