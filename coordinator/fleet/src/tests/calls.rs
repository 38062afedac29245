//! Calls over direct and relayed links.

use longarm_proto::RunRequest;
use tokio::sync::mpsc;

use super::{stand_in::CLOCK_AHEAD_MS, *};
use crate::{FleetError, FleetEvent, Outcome};

fn print(chunks: u64) -> RunRequest {
    RunRequest { call_id: "call".into(), tool: chunks.to_string(), ..RunRequest::default() }
}

#[tokio::test]
async fn output_arrives_once_and_in_order_while_the_link_breaks_and_moves_between_replicas() {
    const CHUNKS: u64 = 1000;
    let here = Replica::new().await;
    let there = here.peer().await;
    let (executor, mut link) = here.join("home").await;
    let binding = here.connect("home", PATIENCE).await.unwrap().binding();

    let (sender, mut output) = mpsc::channel(1);
    let run = here.run(&binding, print(CHUNKS), PATIENCE, Some(&sender));
    let read = async {
        for (expected, replica) in (1..=CHUNKS).zip([&there, &here, &there].into_iter().cycle()) {
            assert_eq!(output.recv().await.unwrap().next_offset, expected);
            if expected % 200 == 0 && expected < CHUNKS {
                link.abort();
                link = executor.attach(replica).await.unwrap();
            }
        }
    };
    let (outcome, ()) = soon(async { tokio::join!(run, read) }).await;
    assert!(matches!(outcome, Ok(Outcome::Result(result)) if result.ok));
    assert!(output.is_empty());

    let runs = &executor.heard.borrow().runs;
    assert_eq!(runs.len(), 5);
    assert!(runs.iter().all(|run| (&*run.incarnation, run.start_by_ms) == ("one", binding.start_by_ms)));
}

#[tokio::test]
async fn streams_that_nobody_reads_do_not_stall_another_call() {
    let here = Replica::new().await;
    let there = here.peer().await;
    let _executor = here.join("home").await;
    for replica in [&here, &there] {
        let link = replica.connect("home", PATIENCE).await.unwrap();
        let mut unread = Vec::new();
        for _ in 0..24 {
            unread.push(link.client().run(print(u64::MAX)).await.unwrap());
        }
        let outcome = soon(replica.run(&link.binding(), print(100), Duration::ZERO, None)).await;
        assert!(matches!(outcome, Ok(Outcome::Result(_))) && !link.is_closed());
    }
}

#[tokio::test]
async fn an_error_says_whether_the_call_may_have_started() {
    let replica = Replica::new().await;
    let (executor, link) = replica.join("home").await;
    let binding = replica.connect("home", PATIENCE).await.unwrap().binding();

    let rejected = replica.run(&binding, RunRequest::default(), PATIENCE, None).await;
    assert!(matches!(rejected, Err(FleetError::Rejected { message, .. }) if message == "not a number"));

    let cut = async {
        executor.until_heard(|heard| heard.runs.len() == 2).await;
        drop(link);
    };
    let (cut_short, ()) = tokio::join!(replica.run(&binding, print(u64::MAX), Duration::ZERO, None), cut);
    assert!(matches!(cut_short, Err(FleetError::Offline { sent: true, .. })));
    let never_sent = replica.run(&binding, print(1), Duration::ZERO, None).await;
    assert!(matches!(never_sent, Err(FleetError::Offline { sent: false, .. })));
}

#[tokio::test]
async fn a_binding_is_on_the_executors_clock() {
    let here = Replica::new().await;
    let _executor = here.join("home").await;
    for replica in [&here, &here.peer().await] {
        let start_by = replica.connect("home", PATIENCE).await.unwrap().binding().start_by_ms;
        let left = start_by - jiff::Timestamp::now().as_millisecond() - CLOCK_AHEAD_MS;
        assert!((3_500_000..=3_600_000).contains(&left), "{left}");
    }
}

#[tokio::test]
async fn an_ended_process_is_reported_until_acknowledged_and_acknowledgements_share_a_message() {
    let replica = Replica::new().await;
    let (executor, _link) = replica.join("home").await;
    let mut events = replica.subscribe();
    for _ in 0..2 {
        let event = soon(events.recv()).await.unwrap();
        assert!(matches!(event, FleetEvent::ProcessEnded { event, .. } if event.process_id == "build"));
    }

    replica.acknowledge_process("home", "build");
    (0..100).for_each(|call| replica.acknowledge("home", &call.to_string()));
    executor.until_heard(|heard| !heard.acknowledged.is_empty()).await;
    let batch = executor.heard.borrow().acknowledged[0].clone();
    assert_eq!((batch.call_ids.len(), batch.process_ids), (100, vec!["build".to_owned()]));
    assert!(replica.connect("home", PATIENCE).await.unwrap().ended().is_empty());
}
