//! The checker passes a sound history, and catches each way of spoiling it.

use super::*;
use crate::faults::history::Acknowledged;
use crate::faults::script::EXECUTORS;

const JOB: &str = "job";

fn executor() -> &'static str {
    Some(Job::new(JOB).target).filter(|target| *target != POOL).unwrap_or(EXECUTORS[0])
}

/// One message, one call and a reply.
fn sound() -> History {
    let job = Job::new(JOB);
    let data = json!({"stdout": job.stdout(), "exit_code": job.exit_code});
    let events = [
        json!({"type": "message", "text": "hello"}),
        json!({"type": "reply", "text": "working 0 0 1"}),
        json!({"type": "call_started", "call_id": "c", "arguments": job.arguments()}),
        json!({"type": "call_finished", "call_id": "c", "executors": [executor()], "ok": job.exit_code == 0, "data": data}),
        json!({"type": "reply", "text": "reply 1 1 1"}),
        json!({"type": "turn_ended", "status": "done", "text": "bye"}),
    ];
    let in_turn = |mut event: Value| {
        event["turn_id"] = json!("t");
        event
    };
    let transcript = [json!({"role": "user", "text": "hello"}), json!({"role": "assistant", "text": "bye"})];
    let sent = Instant::now();
    let conversation = Conversation {
        id: "conversation".to_owned(),
        acknowledged: vec![Acknowledged { text: "hello".to_owned(), turn: "t".to_owned(), sent }],
        seen_turns: vec![(json!({"id": "t", "text": "bye"}), sent + Duration::from_secs(2))],
        events: (1..).zip(events.map(in_turn)).collect(),
        transcript: transcript.map(in_turn).into(),
    };
    let ran = [(executor().to_owned(), vec![JOB.to_owned()])].into();
    History { conversations: vec![conversation], ran, ..History::default() }
}

fn event(history: &mut History, index: usize) -> &mut Value {
    &mut history.conversations[0].events[index].1
}

fn repeat_event(history: &mut History, index: usize) {
    let copy = event(history, index).clone();
    history.conversations[0].events.push((7, copy));
}

fn run_on(history: &mut History, executor: &str, id: &str) {
    history.ran.entry(executor.to_owned()).or_default().push(id.to_owned());
}

#[test]
fn a_sound_history_passes() {
    let report = check(&sound());
    assert_eq!(report.to_string(), "1 messages, 1 turns, 1 calls (0 with an unknown outcome), 0 violations");
}

#[test]
fn an_unknown_outcome_passes_only_if_a_fault_at_the_time_explains_it() {
    let mut history = sound();
    event(&mut history, 3)["ok"] = json!(false);
    event(&mut history, 3)["data"] = json!({"outcome": "unknown"});
    assert_eq!(check(&history).broken_rules(), [Rule::ResultMatches].into());
    let during = history.conversations[0].acknowledged[0].sent + Duration::from_secs(1);
    let later = during + Duration::from_secs(5);
    history.faults = vec![
        ("other".to_owned(), Fault::LoseLedger, during),
        (executor().to_owned(), Fault::LoseLedger, later),
        (executor().to_owned(), Fault::Kill, during),
    ];
    assert_eq!(check(&history).broken_rules(), [Rule::ResultMatches].into());
    history.faults.push((executor().to_owned(), Fault::LoseLedger, during));
    assert_eq!(check(&history).broken_rules(), [].into());
}

#[test]
fn each_kind_of_damage_breaks_its_rule() {
    type Damage = fn(&mut History);
    let cases: [(&str, Rule, Damage); 15] = [
        ("a lost message", Rule::ReadOnce, |history| event(history, 0)["text"] = json!("other")),
        ("a message read twice", Rule::ReadOnce, |history| repeat_event(history, 0)),
        ("another turn read it", Rule::ReadOnce, |history| event(history, 0)["turn_id"] = json!("u")),
        ("two replies", Rule::RepliedOnce, |history| repeat_event(history, 4)),
        ("two endings", Rule::RepliedOnce, |history| repeat_event(history, 5)),
        ("a failed turn", Rule::RepliedOnce, |history| event(history, 5)["status"] = json!("failed")),
        ("a reply that changed", Rule::RepliedOnce, |history| event(history, 5)["text"] = json!("other")),
        ("a gap", Rule::OneHistory, |history| history.conversations[0].events[5].0 = 9),
        ("a fork", Rule::OneHistory, |history| event(history, 4)["text"] = json!("reply 1 0 1")),
        ("a second run", Rule::RanOnce, |history| run_on(history, executor(), JOB)),
        ("a run elsewhere too", Rule::RanOnce, |history| run_on(history, "other", JOB)),
        ("a run with no call", Rule::ResultMatches, |history| run_on(history, executor(), "stray")),
        ("a result with no run", Rule::ResultMatches, |history| history.ran.clear()),
        ("two results", Rule::ResultMatches, |history| repeat_event(history, 3)),
        ("cut output", Rule::ResultMatches, |history| {
            event(history, 3)["data"]["stdout"] = json!("end job\n")
        }),
    ];
    for (name, rule, damage) in cases {
        let mut history = sound();
        damage(&mut history);
        assert!(check(&history).broken_rules().contains(&rule), "{name}");
    }
}
