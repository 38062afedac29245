use std::time::Duration;

use super::*;
use crate::{CallId, MessageId, TurnId, testing::TestDb};

const HOUR: Duration = Duration::from_secs(3600);

async fn conversation(store: &Store) -> ConversationId {
    let id = ConversationId::new();
    store.create_conversation(id, "{}").await.unwrap();
    id
}

fn message(conversation: ConversationId, text: &str) -> NewMessage<'_> {
    NewMessage {
        id: MessageId::new(),
        conversation,
        role: Role::User,
        text,
        command: text.starts_with('!'),
        trace: None,
    }
}

async fn post(store: &Store, conversation: ConversationId, text: &str) -> TurnId {
    match store.post_message(message(conversation, text), 10).await.unwrap() {
        Posted::For(turn) => turn,
        other => panic!("not stored: {other:?}"),
    }
}

/// A conversation with one message, claimed by `store`.
async fn claimed(store: &Store) -> (Lease, TurnId) {
    let turn = post(store, conversation(store).await, "hello").await;
    (store.claim_conversations(&[], 10).await.unwrap()[0].lease, turn)
}

async fn append(
    store: &Store,
    lease: Lease,
    after: i64,
    turn: TurnId,
    change: Change<'_>,
) -> Result<bool, StoreError> {
    store.append(lease, Append { after, turn, entries: &["{}".into()], change }).await.map(|it| it.is_some())
}

fn plan(calls: &[NewCall]) -> Change<'_> {
    Change::Plan { calls, settled: None }
}

fn new_call() -> NewCall {
    NewCall {
        id: CallId::new(),
        tool: "run_command".into(),
        request: "{}".into(),
        user: Default::default(),
        agent: None,
        summary: String::new(),
        trace: None,
    }
}

fn finished(result: &str) -> Finished<'_> {
    Finished { result, outcome: "ok" }
}

fn approval(call: CallId, subject: &str, lifetime: Duration) -> NewApproval<'_> {
    NewApproval { id: call.uuid().into(), call, subject, question: "?", lifetime }
}

#[tokio::test]
async fn a_repeated_message_is_stored_once_and_keeps_its_bytes() {
    let db = TestDb::new().await;
    let first = message(conversation(&db.store).await, "a\0b");
    let posted = db.store.post_message(first, 1).await.unwrap();
    assert_eq!(db.store.post_message(first, 1).await.unwrap(), posted);
    assert_eq!(
        db.store.post_message(NewMessage { text: "other", ..first }, 1).await.unwrap(),
        Posted::Conflict
    );
    assert_eq!(
        db.store.post_message(message(first.conversation, "c"), 1).await.unwrap(),
        Posted::TooManyUnread
    );
    let stored = db.store.messages(first.conversation, 0, 10).await.unwrap();
    assert_eq!(stored.iter().map(|message| message.text.as_str()).collect::<Vec<_>>(), ["a\0b"]);
}

#[tokio::test]
async fn a_message_joins_the_last_turn_unless_that_is_a_command_or_cancelled() {
    let db = TestDb::new().await;
    let id = conversation(&db.store).await;
    let first = post(&db.store, id, "one").await;
    assert_eq!(post(&db.store, id, "two").await, first);
    let (command, third) = (post(&db.store, id, "!ls").await, post(&db.store, id, "three").await);
    db.store.request_turn_cancel(third).await.unwrap();
    let fourth = post(&db.store, id, "four").await;
    let turns = db.store.inbox(id).await.unwrap().turns;
    let seen: Vec<_> = turns.iter().map(|turn| (turn.id, turn.unread.len(), turn.cancel_requested)).collect();
    assert_eq!(seen, [(first, 2, false), (command, 1, false), (third, 1, true), (fourth, 1, false)]);
}

#[tokio::test]
async fn neither_a_turn_nor_a_lease_ends_over_a_message_that_it_has_not_seen() {
    let db = TestDb::new().await;
    let (lease, turn) = claimed(&db.store).await;
    let signal = db.store.inbox(lease.conversation).await.unwrap().signal;
    post(&db.store, lease.conversation, "and this").await;
    let end = |signal| Change::End { signal, status: TurnStatus::Done, text: Some("done"), error: None };
    assert!(!append(&db.store, lease, 0, turn, end(signal)).await.unwrap());
    assert!(!db.store.release(lease, signal, Rest::default()).await.unwrap());

    assert!(append(&db.store, lease, 0, turn, end(signal + 1)).await.unwrap());
    assert!(db.store.release(lease, signal + 1, Rest::default()).await.unwrap());
    assert_eq!(db.store.turn(turn).await.unwrap().unwrap().text.as_deref(), Some("done"));
    assert!(db.store.claim_conversations(&[], 10).await.unwrap().is_empty());
}

#[tokio::test]
async fn a_repeated_append_writes_once() {
    let db = TestDb::new().await;
    let (lease, turn) = claimed(&db.store).await;
    let calls = [new_call()];
    for _ in 0..2 {
        assert!(append(&db.store, lease, 0, turn, plan(&calls)).await.unwrap());
    }
    assert_eq!(db.store.journal(lease.conversation, 0, 10).await.unwrap().len(), 1);
}

#[tokio::test]
async fn a_planned_call_is_stored_as_its_planner_takes_it_to_be() {
    let db = TestDb::new().await;
    let ((lease, turn), calls) = (claimed(&db.store).await, [new_call()]);
    append(&db.store, lease, 0, turn, plan(&calls)).await.unwrap();
    let stored = db.store.call(calls[0].id).await.unwrap().unwrap();
    assert_eq!(
        StoredCall { age: Duration::ZERO, ..stored },
        calls[0].clone().planned(lease.conversation, turn)
    );
}

#[tokio::test]
async fn an_append_shows_whether_anything_has_arrived() {
    let db = TestDb::new().await;
    let (lease, turn) = claimed(&db.store).await;
    let signal = async |after| {
        let append = Append { after, turn, entries: &["{}".into()], change: Change::None };
        db.store.append(lease, append).await.unwrap().unwrap().signal
    };
    let seen = db.store.inbox(lease.conversation).await.unwrap().signal;
    assert_eq!(signal(0).await, Some(seen));
    assert_eq!(signal(0).await, None);
    db.store.request_turn_cancel(turn).await.unwrap();
    assert_eq!(signal(1).await, Some(seen + 1));
}

#[tokio::test]
async fn a_replica_that_lost_its_lease_cannot_write() {
    let db = TestDb::new().await;
    let (old, peer) = (db.store.clone(), db.peer().await);
    let (lease, turn) = claimed(&old).await;
    let calls = [new_call()];
    append(&old, lease, 0, turn, plan(&calls)).await.unwrap();
    assert!(peer.store.claim_conversations(&[], 10).await.unwrap().is_empty());

    db.retire().await;
    assert_eq!(peer.store.claim_conversations(&[], 10).await.unwrap()[0].resumes, 1);
    assert!(matches!(append(&old, lease, 1, turn, Change::None).await, Err(StoreError::LeaseLost)));
    assert!(matches!(
        old.advance_call(calls[0].id, Some(lease), None, "x", &[]).await,
        Err(StoreError::LeaseLost)
    ));
    assert!(matches!(old.release(lease, 1, Rest::default()).await, Err(StoreError::LeaseLost)));
}

#[tokio::test]
async fn the_first_progress_and_the_first_result_win() {
    let db = TestDb::new().await;
    let (store, new) = (&db.store, new_call());
    store.open_call(&new, None, Some("a"), &[]).await.unwrap();
    assert_eq!(store.open_call(&new, None, Some("b"), &[]).await.unwrap().progress.as_deref(), Some("a"));
    assert_eq!(
        store.advance_call(new.id, None, None, "c", &[]).await.unwrap().progress.as_deref(),
        Some("a")
    );
    assert_eq!(
        store.advance_call(new.id, None, Some("a"), "d", &[]).await.unwrap().progress.as_deref(),
        Some("d")
    );
    assert!(store.claim_calls(&[new.id], 10).await.unwrap().is_empty());
    assert_eq!(store.claim_calls(&[], 10).await.unwrap().len(), 1);

    store.finish_call(new.id, finished("first"), None).await.unwrap();
    assert_eq!(store.finish_call(new.id, finished("second"), None).await.unwrap().as_deref(), Some("first"));
    assert!(store.claim_calls(&[], 10).await.unwrap().is_empty());
}

#[tokio::test]
async fn a_standing_approval_covers_the_same_call_in_the_same_conversation_only() {
    let db = TestDb::new().await;
    let (here, elsewhere) = (conversation(&db.store).await, conversation(&db.store).await);
    let ask = async |conversation, subject| {
        let call = db.store.open_call(&new_call(), Some(conversation), None, &[]).await.unwrap();
        db.store.ask_approval(approval(call.id, subject, HOUR)).await.unwrap()
    };
    let first = ask(here, "docker ps").await.id;
    db.store.decide_approval(first.uuid().into(), Decision::Conversation, &Default::default()).await.unwrap();
    let again = db
        .store
        .decide_approval(first.uuid().into(), Decision::Denied, &Default::default())
        .await
        .unwrap()
        .unwrap();
    assert_eq!(again.decision, Some(Decision::Conversation));

    assert_eq!(ask(here, "docker ps").await.decision, Some(Decision::Once));
    assert_eq!(ask(here, "docker rm").await.decision, None);
    assert_eq!(ask(elsewhere, "docker ps").await.decision, None);
    assert_eq!(db.store.pending_approvals(None, None, None, 10).await.unwrap().len(), 2);
}

#[tokio::test]
async fn an_approval_past_its_time_cannot_be_granted() {
    let db = TestDb::new().await;
    let id = db.store.open_call(&new_call(), None, None, &[]).await.unwrap().id;
    db.store.ask_approval(approval(id, "docker ps", Duration::ZERO)).await.unwrap();
    assert_eq!(
        db.store
            .decide_approval(id.uuid().into(), Decision::Once, &Default::default())
            .await
            .unwrap()
            .unwrap()
            .decision,
        Some(Decision::Expired)
    );
}

#[tokio::test]
async fn retention_keeps_whatever_has_work_left() {
    let db = TestDb::new().await;
    let (idle, (busy, _)) = (conversation(&db.store).await, claimed(&db.store).await);
    let (done, running) = (new_call(), new_call());
    for call in [&done, &running] {
        db.store.open_call(call, None, None, &[]).await.unwrap();
    }
    db.store.finish_call(done.id, finished("{}"), None).await.unwrap();
    assert_eq!(
        db.store.expire_conversations(HOUR).await.unwrap() + db.store.expire_calls(HOUR).await.unwrap(),
        0
    );

    db.store.expire_conversations(Duration::ZERO).await.unwrap();
    db.store.expire_calls(Duration::ZERO).await.unwrap();
    assert!(db.store.conversation_settings(idle).await.unwrap().is_none());
    assert!(db.store.conversation_settings(busy.conversation).await.unwrap().is_some());
    assert!(db.store.call(done.id).await.unwrap().is_none());
    assert!(db.store.call(running.id).await.unwrap().is_some());
}

#[tokio::test]
async fn a_call_that_is_cancelled_as_it_is_put_aside_stays_due() {
    let (db, call) = (TestDb::new().await, new_call());
    db.store.open_call(&call, None, None, &[]).await.unwrap();
    db.store.request_call_cancel(call.id).await.unwrap();
    db.store.park_call(call.id, None, Duration::ZERO, HOUR).await.unwrap();
    assert_eq!(db.store.claim_calls(&[], 10).await.unwrap().len(), 1);
}
