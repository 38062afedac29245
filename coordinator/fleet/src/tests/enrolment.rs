//! Invites, names and certificates.

use std::time::SystemTime;

use futures_util::future::join_all;
use longarm_link::{LinkError, certificate::Claims};
use longarm_proto::RefusalReason::{self, BadInvite, NameInUse, NotEnrolled, Revoked};

use super::*;
use crate::FleetError;

fn refusal<T>(result: Result<T, LinkError>) -> Option<RefusalReason> {
    result.err()?.refusal()
}

fn pool(name: &str) -> InviteRequest {
    InviteRequest { name: name.to_owned(), pool: true, ..InviteRequest::default() }
}

async fn until_past(time: SystemTime) {
    // A certificate is valid through its last second.
    tokio::time::sleep(time.duration_since(SystemTime::now()).unwrap_or_default() + Duration::from_secs(1))
        .await;
}

#[tokio::test]
async fn replicas_that_start_together_share_one_authority() {
    let db = TestDb::new().await;
    let peers = join_all((0..4).map(|_| db.peer())).await;
    let replicas = join_all(peers.into_iter().map(|db| Replica::on(db, FleetConfig::default()))).await;
    let invite = replicas[0].invite_for("home").await;
    assert!(replicas.iter().all(|replica| replica.trust().current.fingerprint() == invite.authority));

    let mut executor = StandIn::new();
    executor.redeem(&replicas[1], &invite).await.unwrap();
    let _link = executor.attach(&replicas[2]).await.unwrap();
    replicas[3].until_online("home", true).await;
}

#[tokio::test]
async fn of_machines_that_redeem_one_invite_together_one_wins_and_may_ask_again() {
    let replica = Replica::new().await;
    let invite = replica.invite_for("home").await;
    let mut executors: Vec<_> = (0..6).map(|_| StandIn::new()).collect();
    let first = join_all(executors.iter_mut().map(|it| it.redeem(&replica, &invite))).await;
    assert_eq!(first.iter().flatten().count(), 1);

    for (executor, first) in executors.iter_mut().zip(first) {
        match executor.redeem(&replica, &invite).await {
            Ok(name) => assert_eq!(name, first.unwrap()),
            Err(error) => assert!(first.is_err() && error.to_string().contains("already used"), "{error}"),
        }
    }
}

#[tokio::test]
async fn an_invite_that_expired_or_was_revoked_is_refused() {
    let replica = Replica::new().await;
    let brief = replica.invite(InviteRequest { expires_in: Some(1), ..pool("build") }).await.unwrap();
    until_past(SystemTime::UNIX_EPOCH + brief.expires_at.as_duration().unsigned_abs()).await;
    let error =
        StandIn::new().redeem(&replica, &brief.invite.parse().unwrap()).await.unwrap_err().to_string();
    assert!(
        error.contains("expired at") && error.contains("longarm executors invite build --pool"),
        "{error}"
    );

    let invite = replica.invite_for("home").await;
    replica.revoke("home").await.unwrap();
    assert_eq!(refusal(StandIn::new().redeem(&replica, &invite).await), Some(BadInvite));
    assert!(matches!(replica.revoke("home").await, Err(FleetError::Unknown { .. })));
}

#[tokio::test]
async fn a_new_invite_takes_a_name_only_once_its_holder_is_gone_and_shuts_the_old_key_out() {
    let replica = Replica::new().await;
    let (first_invite, second_invite) = (replica.invite_for("home").await, replica.invite_for("home").await);
    let (mut old, mut new) = (StandIn::new(), StandIn::new());
    old.redeem(&replica, &first_invite).await.unwrap();
    let link = old.attach(&replica).await.unwrap();
    replica.until_online("home", true).await;
    assert_eq!(refusal(new.redeem(&replica, &second_invite).await), Some(NameInUse));

    drop(link);
    replica.until_online("home", false).await;
    new.redeem(&replica, &second_invite).await.unwrap();
    assert_eq!(refusal(old.attach(&replica).await), Some(NotEnrolled));
    assert_eq!(refusal(old.renew(&replica).await), Some(NotEnrolled));
    assert_eq!(refusal(old.redeem(&replica, &first_invite).await), Some(BadInvite));
}

#[tokio::test]
async fn a_pool_names_and_labels_its_members_and_takes_back_those_it_forgot() {
    let replica = Replica::new().await;
    let invite = replica.invite_with(pool("build")).await;
    let (mut one, mut two) = (StandIn::new(), StandIn::new());
    let name = one.redeem(&replica, &invite).await.unwrap();
    assert!(name.starts_with("build-") && name != two.redeem(&replica, &invite).await.unwrap());

    assert!(replica.forget(&name).await.unwrap());
    assert_eq!(refusal(one.attach(&replica).await), Some(NotEnrolled));
    assert_eq!(one.redeem(&replica, &invite).await.unwrap(), name);
    let _link = one.attach(&replica).await.unwrap();
    replica.until_online(&name, true).await;
    assert_eq!(replica.roster()[&name].labels["pool"], "build");
    assert!(!replica.forget(&name).await.unwrap(), "it is online");

    replica.revoke(&name).await.unwrap();
    assert!(!replica.forget(&name).await.unwrap());
    assert_eq!(refusal(one.redeem(&replica, &invite).await), Some(Revoked));
    replica.revoke("build").await.unwrap();
    assert_eq!(refusal(two.attach(&replica).await), Some(Revoked));
    assert_eq!(refusal(StandIn::new().redeem(&replica, &invite).await), Some(BadInvite));
}

#[tokio::test]
async fn a_certificate_is_renewed_after_expiry_by_its_key_and_then_on_the_live_link() {
    let config = FleetConfig { certificate_lifetime: 3, ..FleetConfig::default() };
    let replica = Replica::on(TestDb::new().await, config).await;
    let mut executor = StandIn::new();
    executor.redeem(&replica, &replica.invite_for("home").await).await.unwrap();
    until_past(executor.claims().expires).await;
    assert!(matches!(executor.attach(&replica).await, Err(LinkError::Expired)));
    assert_eq!(refusal(StandIn::new().renew(&replica).await), Some(NotEnrolled));

    assert_eq!(executor.renew(&replica).await.unwrap(), "home");
    let link = executor.attach(&replica).await.unwrap();
    let old = executor.claims();
    let is_later = |new: Claims| {
        new.expires > old.expires && (&new.role, &new.public_key) == (&old.role, &old.public_key)
    };
    executor
        .until_heard(|heard| {
            heard.refreshes.iter().any(|it| Claims::read(&it.certificate).is_ok_and(is_later))
        })
        .await;
    assert!(!link.is_finished());
}

#[tokio::test]
async fn each_coordinator_home_keeps_a_local_name_of_its_own() {
    let (first, homes) = (Replica::new().await, tempfile::tempdir().unwrap());
    let replicas = [first.peer().await, first.peer().await, first];
    let invite = async |index: usize| {
        replicas[index].local_invite(&homes.path().join(index.to_string())).await.unwrap()
    };
    let mut names: Vec<_> = join_all((0..3).map(invite)).await.into_iter().map(|it| it.name).collect();

    // Each key is new, as after the child's home was wiped.
    for index in [2, 2, 0] {
        let invite = invite(index).await.invite.parse().unwrap();
        assert_eq!(StandIn::new().redeem(&replicas[index], &invite).await.unwrap(), names[index]);
    }
    names.sort();
    assert_eq!(names, ["local", "local-2", "local-3"]);
    assert!(replicas[0].list().await.unwrap().iter().all(|member| member.local));
    let taken = replicas[0].invite(InviteRequest { name: "local".into(), ..InviteRequest::default() }).await;
    assert!(matches!(taken, Err(FleetError::Invalid(_))));

    replicas[0].revoke("local").await.unwrap();
    let newcomer = replicas[0].peer().await;
    assert_eq!(newcomer.local_invite(&homes.path().join("new")).await.unwrap().name, "local");
}

#[tokio::test]
async fn a_request_that_makes_no_sense_is_refused_with_the_fix() {
    let replica = Replica::new().await;
    for (request, fix) in [
        (pool(""), "letters"),
        (pool("a=b"), "letters"),
        (pool("-a"), "letters"),
        (pool(&"a".repeat(49)), "up to 48"),
        (InviteRequest { expires_in: Some(u64::MAX), ..pool("a") }, "--expires-in"),
        (InviteRequest { addresses: vec!["host".into()], ..pool("a") }, "HOST:PORT"),
        (InviteRequest { dial: Some("localhost:1".into()), ..pool("a") }, "Leave out"),
    ] {
        assert!(
            matches!(replica.invite(request).await, Err(FleetError::Invalid(text)) if text.contains(fix)),
            "{fix}"
        );
    }
}
