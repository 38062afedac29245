//! One link for each executor, seen alike from every replica.

use longarm_proto::{Attach, Forward, RefusalReason, greeting::Purpose};

use super::*;
use crate::{FleetError, FleetEvent};

#[tokio::test]
async fn every_replica_sees_an_executor_come_and_go() {
    let here = Replica::new().await;
    let there = here.peer().await;
    let mut events = there.subscribe();
    let (_executor, link) = here.join("home").await;
    assert!(matches!(soon(events.recv()).await, Ok(FleetEvent::Online(name)) if name == "home"));
    assert_eq!(there.roster()["home"].labels["os"], "linux");

    drop(link);
    there.until_online("home", false).await;
    let error = there.connect("home", Duration::ZERO).await.err().unwrap().to_string();
    assert!(
        error.contains(r#""home" is offline (last seen"#) && error.contains("nothing was run"),
        "{error}"
    );
    assert!(matches!(there.connect("other", PATIENCE).await, Err(FleetError::Unknown { .. })));
}

#[tokio::test]
async fn a_second_process_with_the_same_identity_is_refused_at_any_replica() {
    let here = Replica::new().await;
    let (mut copy, link) = here.join("home").await;
    copy.instance = b"second";
    for replica in [&here, &here.peer().await] {
        assert_eq!(copy.attach(replica).await.unwrap_err().refusal(), Some(RefusalReason::NameInUse));
    }
    assert!(!link.is_finished());
}

#[tokio::test]
async fn a_reconnect_replaces_the_link_that_still_looks_open() {
    let here = Replica::new().await;
    let there = here.peer().await;
    let (executor, mut stale) = here.join("home").await;
    for replica in [&here, &there] {
        let fresh = executor.attach(replica).await.unwrap();
        let _ = soon(std::mem::replace(&mut stale, fresh)).await;
    }
    assert!(here.connect("home", PATIENCE).await.unwrap().answers().await);
}

#[tokio::test]
async fn an_executor_cannot_relay_to_another_and_a_key_alone_cannot_attach() {
    let replica = Replica::new().await;
    let ((one, _link), _two) = (replica.join("one").await, replica.join("two").await);
    let link = replica.connect("two", PATIENCE).await.unwrap().id().uuid().as_bytes().to_vec().into();
    assert!(one.greet(&replica, Purpose::Forward(Forward { executor: "two".into(), link })).await.is_err());

    let key = longarm_link::certificate::Key::generate().unwrap();
    let client = longarm_link::tls::Client::enrolling(replica.trust().current.fingerprint(), &key).unwrap();
    let mut stream = stand_in::dial(&replica, client).await.unwrap();
    let attach = Purpose::Attach(Attach::default());
    assert!(longarm_link::greeting::request_admission(&mut stream, attach).await.is_err());
}

#[tokio::test]
async fn a_revocation_cuts_the_link_even_when_no_signal_is_sent() {
    let here = Replica::new().await;
    let there = here.peer().await;
    let (mut executor, link) = here.join("home").await;
    let relayed = there.connect("home", PATIENCE).await.unwrap();

    assert!(there.db.store.revoke_executors("home").await.unwrap());
    let _ = soon(link).await;
    soon(relayed.closed()).await;
    for replica in [&here, &there] {
        assert!(matches!(replica.connect("home", PATIENCE).await, Err(FleetError::Revoked { .. })));
        assert!(replica.list().await.unwrap().is_empty());
        assert_eq!(executor.attach(replica).await.unwrap_err().refusal(), Some(RefusalReason::Revoked));
        assert_eq!(executor.renew(replica).await.unwrap_err().refusal(), Some(RefusalReason::Revoked));
    }
}

#[tokio::test]
async fn an_executor_is_told_of_new_replicas_and_let_go_by_one_that_stops() {
    let here = Replica::new().await;
    let (executor, link) = here.join("home").await;
    let there = here.peer().await;
    let both = [here.address().to_string(), there.address().to_string()];
    executor.until_heard(|heard| heard.refreshes.last().is_some_and(|last| last.addresses == both)).await;

    here.stop().await;
    let _ = soon(link).await;
    assert!(!there.list().await.unwrap()[0].online);
    assert!(matches!(here.connect("home", PATIENCE).await, Err(FleetError::Stopping)));
}
