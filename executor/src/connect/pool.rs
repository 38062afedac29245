//! Joins a pool with `connect.pool_secret` in place of an invite, and joins again whenever that is needed.

use std::{convert::Infallible, path::Path};

use longarm_config::Railway;
use longarm_link::{Invite, LinkError, PoolSecret, Services, certificate::Key, greeting, tls};
use longarm_proto::RefusalReason;

use super::{ConnectConfig, ConnectError, Setback, identity::Identity, serve_invited, ways::Ways};

/// The secret to join with, if the settings have one.
pub fn secret(config: &ConnectConfig) -> Result<Option<PoolSecret>, ConnectError> {
    let Some(secret) = config.pool_secret.as_ref().filter(|secret| !secret.is_empty()) else {
        return Ok(None);
    };
    if config.addresses.is_empty() || config.listen.is_some() {
        return Err(ConnectError::PoolWithoutAddress);
    }
    Ok(Some(PoolSecret::new(secret.expose())?))
}

/// A member that has an identity does not depend on the secret, which may have been changed since.
pub async fn serve(
    home: &Path,
    config: &ConnectConfig,
    secret: &PoolSecret,
    services: Services,
) -> Result<Infallible, ConnectError> {
    let mut ways = Ways::new(config, false).await?;
    let mut pinned = Identity::load(home).await?.map(|known| known.authority);
    let mut may_be_enrolled = pinned.is_some();
    loop {
        let mut is_behind = false;
        let invite = match ask(secret, &mut ways).await {
            // The authority may have been rotated, and then the old one still leads to this member's name.
            Ok(invite) if pinned.take().is_some_and(|pinned| pinned != invite.authority) => {
                is_behind = true;
                None
            }
            Ok(invite) => Some(invite.encode()),
            Err(setback) => {
                ways.after_setback(&setback).await;
                if !may_be_enrolled {
                    continue;
                }
                None
            }
        };
        let Err(error) = serve_invited(home, config, invite.as_deref(), services.clone(), true).await;
        may_be_enrolled = match error {
            // The pool forgot this member while it was away.
            ConnectError::Refused {
                reason: RefusalReason::BadInvite | RefusalReason::NotEnrolled, ..
            } => false,
            // The coordinator has a new database, or something else is at its address for a while.
            ConnectError::OtherAuthority(_) => Identity::load(home).await?.is_some(),
            ConnectError::Refused { reason: RefusalReason::Revoked, .. } if is_behind => false,
            error => return Err(error),
        };
        if invite.is_some() {
            ways.after_link(false).await;
        }
    }
}

/// Whoever answers is a stranger until its proof has been checked, so no refusal of its is final.
async fn ask(secret: &PoolSecret, ways: &mut Ways) -> Result<Invite, Setback> {
    let key = Key::generate()?;
    let mut stream = ways.open(&[], &tls::Client::unpinned(&key)?).await?;
    let answer = greeting::request_introduction(&mut stream, secret.ask(&key.public_key())).await?;
    let unproved = || LinkError::Protocol("what answered does not know the pool's secret".into());
    Ok(secret.accept(&answer, &key.public_key()).ok_or_else(unproved)?)
}

/// An invite that works once must not be spent on an identity that the next deployment will not have.
pub fn check_identity_lasts(home: &Path, invite: &Invite) -> Result<(), ConnectError> {
    match Railway::detect().filter(|_| !invite.local && invite.pool.is_none()) {
        Some(railway) if !railway.keeps(home) => Err(ConnectError::Vanishing {
            marker: railway.marker,
            advice: railway.advice("LONGARM_EXECUTOR_HOME", home),
        }),
        _ => Ok(()),
    }
}
