//! Gets a certificate: for an invite, or for a key that is already enrolled.

use std::{path::Path, sync::Arc};

use longarm_link::{Invite, certificate::Key, greeting, tls};
use longarm_proto::{Redeem, RefusalReason, Renew, greeting::Purpose};

use super::{
    ConnectError, Setback,
    identity::{Identity, key_for},
    ways::Ways,
};

/// The identity to connect with, from what the home holds and what the command line gave.
pub async fn settle(
    home: &Path,
    known: Option<Identity>,
    invite: Option<&Invite>,
    ways: &mut Ways,
) -> Result<Identity, ConnectError> {
    let Some(invite) = invite else { return known.ok_or(ConnectError::NeverJoined) };
    let known = match known {
        Some(known) if known.invite == invite.id() => return Ok(known),
        known => known.filter(|known| known.authority == invite.authority),
    };
    match redeem_new(home, known.as_ref(), invite, ways).await {
        Err(ConnectError::Refused { reason: RefusalReason::BadInvite, message })
            if let Some(known) = known =>
        {
            let problem = message.lines().next().unwrap_or_default();
            tracing::warn!("{problem}; going on as {:?}", known.name());
            Ok(known)
        }
        result => result,
    }
}

/// A new invite gets a new key, so that a key which was revoked or copied stays behind. Only a member that is
/// handed its own pool's next invite keeps its key, and with it its name.
async fn redeem_new(
    home: &Path,
    known: Option<&Identity>,
    invite: &Invite,
    ways: &mut Ways,
) -> Result<Identity, ConnectError> {
    if let Some(member) = known.filter(|known| known.is_member_under(invite)) {
        match redeem(home, invite, member.key.clone(), ways).await {
            Err(ConnectError::Refused { reason: RefusalReason::Revoked, .. }) => {}
            result => return result,
        }
    }
    redeem(home, invite, key_for(home, invite).await?, ways).await
}

/// Tries until the coordinator answers. The secret is sent only after the handshake has checked the pin.
pub async fn redeem(
    home: &Path,
    invite: &Invite,
    key: Arc<Key>,
    ways: &mut Ways,
) -> Result<Identity, ConnectError> {
    ways.check_invite(invite)?;
    let client = tls::Client::enrolling(invite.authority, &key).map_err(ConnectError::Key)?;
    loop {
        let attempt = async {
            let mut stream = ways.open(&invite.addresses, &client).await?;
            let purpose = Purpose::Redeem(Redeem { secret: invite.secret.to_vec().into() });
            let certificate = greeting::request_certificate(&mut stream, purpose).await?;
            Ok::<_, Setback>(Identity::new(home, invite, key.clone(), &certificate)?)
        };
        match attempt.await {
            Ok(identity) => {
                identity.save_first().await?;

                return Ok(identity);
            }
            Err(Setback::Unreachable(failures)) if failures.met_other_authority() => {
                return Err(ConnectError::OtherAuthority(failures));
            }
            Err(setback) => ways.after_setback(&setback.unless_final()?).await,
        }
    }
}

/// Replaces a certificate that expired while there was no link, by proving its key.
pub async fn renew(identity: &mut Identity, ways: &mut Ways) -> Result<(), Setback> {
    let client = tls::Client::enrolling(identity.authority, &identity.key)?;
    let mut stream = ways.open(&identity.addresses(), &client).await?;
    identity.set_certificate(&greeting::request_certificate(&mut stream, Purpose::Renew(Renew {})).await?)?;
    identity.save_or_warn().await;
    tracing::info!("renewed the expired certificate");
    Ok(())
}
