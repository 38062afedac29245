use super::*;
use crate::testing::{TestDb, next_signal};

async fn live(store: &Store) -> Vec<ReplicaId> {
    store.live_replicas().await.unwrap().iter().map(|replica| replica.id).collect()
}

#[tokio::test]
async fn a_replica_that_retires_is_announced() {
    let first = TestDb::new().await;
    assert!(!first.store.has_peers());
    let second = first.peer().await;
    assert!(second.store.has_peers());

    let (mut signals, leaver) = (first.store.signals(), second.store.replica());
    second.retire().await;
    next_signal(&mut signals, |signal| *signal == Signal::ReplicaGone(leaver)).await;
    assert_eq!(live(&first.store).await, [first.store.replica()]);
}

#[tokio::test]
async fn a_silent_replica_is_declared_dead_but_not_by_one_that_just_arrived() {
    let crashed = TestDb::new().await;
    let survivor = crashed.peer().await;
    let (mut signals, dead) = (survivor.store.signals(), crashed.store.replica());
    drop(crashed);
    let (age, aged_at) = ("UPDATE replicas SET heartbeat_at = now() - interval '1 hour'", Instant::now());
    survivor.store.execute("age", age, &[]).await.unwrap();
    assert!(live(&survivor.store).await.contains(&dead) || aged_at.elapsed() > GRACE - BEAT);

    next_signal(&mut signals, |signal| *signal == Signal::ReplicaGone(dead)).await;
    assert_eq!(live(&survivor.store).await, [survivor.store.replica()]);
}

#[tokio::test]
async fn a_restart_retires_its_predecessor_at_once() {
    let db = TestDb::new().await;
    let (old, new) = (db.unjoined().await, db.unjoined().await);
    drop(old.join("seat").await.unwrap());
    let _membership = new.join("seat").await.unwrap();
    assert_eq!(live(&db.store).await, [db.store.replica(), new.replica()]);
}

#[tokio::test]
async fn a_replica_that_was_declared_dead_comes_back_and_is_told() {
    let db = TestDb::new().await;
    let mut signals = db.store.signals();
    db.store.execute("bury", "DELETE FROM replicas", &[]).await.unwrap();
    next_signal(&mut signals, |signal| *signal == Signal::Rejoined).await;
    assert_eq!(live(&db.store).await, [db.store.replica()]);
}
